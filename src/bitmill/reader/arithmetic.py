"""Read the instructions that only compute. Each reader checks its operands' types."""

from typing import Final

from librt.strings import read_i32_le
from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.reader import rules
from bitmill.reader.operands import Operands
from bitmill.reader.rules import require
from bitmill.support.tables import NONE, filled

# The optional flags of bitcode.
_WRAP_FLAGS: Final = op.NO_UNSIGNED_WRAP | op.NO_SIGNED_WRAP  # the same bits as ours
_ALL_FAST: Final = 1 << 0
_NO_NANS: Final = 1 << 1
_REASSOCIATE: Final = 1 << 7


def fast_math(flags: i64) -> i64:
    """Return our flags for the fast-math flags of bitcode."""
    no_nans: i64 = op.NO_NANS if flags & (_NO_NANS | _ALL_FAST) != 0 else 0
    return no_nans | (op.REASSOCIATE if flags & (_REASSOCIATE | _ALL_FAST) != 0 else 0)


def _flags(opcode: i64, flags: i64) -> i64:
    if flags == 0:
        return 0
    if opcode in (op.ADD, op.SUB, op.MUL, op.SHL, op.TRUNC):
        return flags & _WRAP_FLAGS
    if opcode in (op.UDIV, op.SDIV, op.LSHR, op.ASHR):
        return op.EXACT * (flags & 1)
    if opcode == op.OR:
        return op.DISJOINT * (flags & 1)
    if opcode == op.ZEXT or opcode == op.UITOFP:
        return op.NON_NEGATIVE * (flags & 1)
    return fast_math(flags) if op.FADD <= opcode <= op.FREM or opcode == op.FCMP else i64(0)


def read_binary(operands: Operands) -> Value:
    """[left, right, operator, flags]"""
    left = operands.take_value()
    type = operands.type_of(left)
    right = operands.take_value_of(type)
    value = Value(rules.binary_opcode(operands.take(), type), type, left, right)
    value.flags = _flags(value.op, operands.take_optional())
    return value


def read_compare(operands: Operands) -> Value:
    """[left, right, predicate, flags]"""
    left = operands.take_value()
    type = operands.type_of(left)
    right = operands.take_value_of(type)
    predicate = operands.take()
    value = Value(
        rules.compare_opcode(predicate, type), operands.types.shaped_like(type, types.I1), left, right
    )
    value.imm = predicate
    value.flags = _flags(value.op, operands.take_optional())
    return value


def read_cast(operands: Operands) -> Value:
    """[value, type, operator, flags]"""
    source = operands.take_value()
    type = operands.take_type()
    value = Value(rules.cast_opcode(operands.take(), operands.type_of(source), type), type, source)
    value.flags = _flags(value.op, operands.take_optional())
    return value


def read_unary(operands: Operands) -> Value:
    """[value, operator, flags]"""
    source = operands.take_value()
    value = Value(op.FNEG, operands.type_of(source), source)
    require(operands.take() == 0 and value.type.scalar.kind == types.FLOAT_KIND, "an fneg is malformed")
    value.flags = fast_math(operands.take_optional())
    return value


def read_freeze(operands: Operands) -> Value:
    """[value]"""
    source = operands.take_value()
    require(operands.type_of(source).sized, "a freeze has an operand that is not data")
    return Value(op.FREEZE, operands.type_of(source), source)


def read_select(operands: Operands) -> Value:
    """[if true, if false, condition, flags]"""
    chosen = operands.take_value()
    type = operands.type_of(chosen)
    other = operands.take_value_of(type)
    condition = operands.take_value()
    require(type.sized, "a select has operands that are not data")
    rules.check_condition(operands.type_of(condition), type)
    value = Value(op.SELECT, type, condition, chosen, other)
    value.flags = fast_math(operands.take_optional())
    return value


def read_phi(operands: Operands) -> Value:
    """[type, (signed value, block)..., flags]"""
    phi = Value(op.PHI, operands.take_type())
    require(phi.type.sized, "a phi has a type that is not data")
    count = operands.remaining() >> 1
    phi.args = filled(0, count)
    phi.numbers = filled(0, count)
    for index in range(count):
        phi.args[index] = operands.take_incoming(phi.type)
        phi.numbers[index] = operands.take_block()
    return phi


def read_gep(operands: Operands) -> Value:
    """[flags, source type, base, indices...]"""
    operands.take()
    source = operands.take_type()
    base = operands.take_value()
    gep = Value(op.GEP, operands.type_of(base), base)
    require(gep.type.scalar.kind == types.POINTER_KIND and source.sized, "a getelementptr is malformed")
    if not source.legal:
        operands.mark_foreign(source.foreign)
    gep.subject = source
    indices = vec[i64](capacity=operands.remaining())
    inner = source
    while operands.remaining() > 0:
        id = operands.take_value()
        index = operands.function.values[id]
        if index.type.kind != types.INTEGER_KIND:
            gep.type = _widened(operands, gep.type, index.type)
        if len(indices) > 0:
            inner = rules.indexed_type(inner, index)
        indices = append(indices, id)
    gep.args = indices
    return gep


def _widened(operands: Operands, pointer: Type, index: Type) -> Type:
    suits = index.scalar.kind == types.INTEGER_KIND and rules.lanes(pointer) in (0, index.count)
    require(suits, "a getelementptr has an index of the wrong type")
    return operands.types.shaped_like(index, pointer.scalar)


def read_extract_value(operands: Operands) -> Value:
    """[aggregate, path...]"""
    aggregate = operands.take_value()
    value = Value(op.EXTRACT_VALUE, types.VOID, aggregate)
    value.type = _follow_path(operands, value)
    return value


def read_insert_value(operands: Operands) -> Value:
    """[aggregate, member, path...]"""
    aggregate = operands.take_value()
    value = Value(op.INSERT_VALUE, operands.type_of(aggregate), aggregate, operands.take_value())
    require(_follow_path(operands, value) is operands.type_of(value.b), "an insertvalue has the wrong type")
    return value


def _follow_path(operands: Operands, value: Value) -> Type:
    type = operands.type_of(value.a)
    require(operands.remaining() > 0, "an extractvalue or insertvalue has no index")
    while operands.remaining() > 0:
        index = operands.take()
        if type.kind == types.ARRAY_KIND and 0 <= index < type.count:
            type = type.element
        else:
            is_field = type.kind == types.STRUCT_KIND and 0 <= index < len(type.members)
            require(is_field, "an extractvalue or insertvalue selects no member")
            type = type.members[index]
        value.numbers = append(value.numbers, index)
    return type


def _take_vector(operands: Operands) -> i64:
    vector = operands.take_value()
    require(operands.type_of(vector).kind == types.VECTOR_KIND, "a vector instruction has no vector")
    return vector


def _take_lane(operands: Operands) -> i64:
    lane = operands.take_value()
    require(operands.type_of(lane).kind == types.INTEGER_KIND, "the index of a lane is not an integer")
    return lane


def read_extract_element(operands: Operands) -> Value:
    """[vector, lane]"""
    vector = _take_vector(operands)
    return Value(op.EXTRACT_ELEMENT, operands.type_of(vector).element, vector, _take_lane(operands))


def read_insert_element(operands: Operands) -> Value:
    """[vector, element, lane]"""
    vector = _take_vector(operands)
    type = operands.type_of(vector)
    element = operands.take_value_of(type.element)
    return Value(op.INSERT_ELEMENT, type, vector, element, _take_lane(operands))


def read_shuffle(operands: Operands) -> Value:
    """[left, right, mask]"""
    left = _take_vector(operands)
    source = operands.type_of(left)
    right = operands.take_value_of(source)
    mask = operands.take_constant()
    is_mask = mask.type.kind == types.VECTOR_KIND and mask.type.element is types.I32
    require(is_mask, "a shuffle's mask is not a vector of i32")
    shuffle = Value(op.SHUFFLE, operands.types.shaped_like(mask.type, source.element), left, right)
    shuffle.numbers = filled(NONE, mask.type.count)
    for lane in range(mask.type.count):
        part = mask.parts[lane] if mask.op == op.AGGREGATE else mask
        if part.op != op.UNDEFINED:
            shuffle.numbers[lane] = _mask_lane(part, lane)
            require(0 <= shuffle.numbers[lane] < 2 * source.count, "a shuffle's mask selects no lane")
    return shuffle


def _mask_lane(mask: Constant, lane: i64) -> i64:
    if mask.op == op.BITS:
        return i64(read_i32_le(mask.data, 4 * lane))
    return mask.imm if mask.op == op.INTEGER or mask.op == op.ZERO else i64(NONE)
