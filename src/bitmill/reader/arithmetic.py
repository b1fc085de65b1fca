"""Read the instructions that only compute. Each reader checks its operands' types."""

from typing import Final

from librt.strings import read_i32_le
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties, types
from bitmill.ir.constants import NO_CONSTANT, Constant
from bitmill.ir.properties import has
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
_CONTRACT: Final = 1 << 5
_REASSOCIATE: Final = 1 << 7

_SMALL: Final = 1 << 30  # so that a product cannot overflow


def fast_math(flags: i64) -> i64:
    """Return our flags for the fast-math flags of bitcode."""
    no_nans: i64 = op.NO_NANS if flags & (_NO_NANS | _ALL_FAST) != 0 else 0
    contract: i64 = op.CONTRACT if flags & (_CONTRACT | _ALL_FAST) != 0 else 0
    return no_nans | contract | (op.REASSOCIATE if flags & (_REASSOCIATE | _ALL_FAST) != 0 else 0)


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
    return fast_math(flags) if has(opcode, properties.FLOAT_BINARY) or opcode == op.FCMP else i64(0)


def read_binary(operands: Operands) -> Value:
    """[left, right, operator, flags]"""
    left = operands.take_value()
    right = operands.take_value_of(left.type)
    value = operands.function.new(
        rules.binary_opcode(operands.take(), left.type), left.type, left.id, right.id
    )
    value.flags = _flags(value.op, operands.take_optional())
    return value


def read_compare(operands: Operands) -> Value:
    """[left, right, predicate, flags]"""
    left = operands.take_value()
    right = operands.take_value_of(left.type)
    predicate = operands.take()
    type = operands.types.shaped_like(left.type, types.I1)
    value = operands.function.new(rules.compare_opcode(predicate, left.type), type, left.id, right.id)
    value.imm = predicate
    value.flags = _flags(value.op, operands.take_optional())
    return value


def read_cast(operands: Operands) -> Value:
    """[value, type, operator, flags]"""
    source = operands.take_value()
    type = operands.take_type()
    value = operands.function.new(rules.cast_opcode(operands.take(), source.type, type), type, source.id)
    value.flags = _flags(value.op, operands.take_optional())
    return value


def read_unary(operands: Operands) -> Value:
    """[value, operator, flags]"""
    source = operands.take_value()
    require(operands.take() == 0 and source.type.scalar.kind == types.FLOAT_KIND, "an fneg is malformed")
    value = operands.function.new(op.FNEG, source.type, source.id)
    value.flags = fast_math(operands.take_optional())
    return value


def read_freeze(operands: Operands) -> Value:
    """[value]"""
    source = operands.take_value()
    require(source.type.sized, "a freeze has an operand that is not data")
    return operands.function.new(op.FREEZE, source.type, source.id)


def read_select(operands: Operands) -> Value:
    """[if true, if false, condition, flags]"""
    chosen = operands.take_value()
    other = operands.take_value_of(chosen.type)
    condition = operands.take_value()
    require(chosen.type.sized, "a select has operands that are not data")
    rules.check_condition(condition.type, chosen.type)
    value = operands.function.new(op.SELECT, chosen.type, condition.id, chosen.id, other.id)
    value.flags = fast_math(operands.take_optional())
    return value


def read_phi(operands: Operands) -> Value:
    """[type, (signed value, block)..., flags]. Its inputs wait until the edges are known."""
    type, inputs = operands.take_type(), operands.phi_inputs
    require(type.sized, "a phi has a type that is not data")
    first = inputs.size
    while operands.remaining() > 1:
        inputs.push_pair(operands.take_incoming(type).id, operands.take_block())
    phi = operands.function.new(op.PHI, type)
    phi.imm, phi.aux = first, (inputs.size - first) >> 1
    return phi


def read_gep(operands: Operands) -> Value:
    """[flags, source type, base, indices...]"""
    operands.take()
    source = operands.take_type()
    base = operands.take_value()
    is_plain = base.type is types.PTR
    require(
        source.sized and (is_plain or base.type.scalar.kind == types.POINTER_KIND),
        "a getelementptr is malformed",
    )
    if not source.legal and source.unsupported:
        operands.mark_unsupported(source.unsupported)
    first_index = operands.index
    if is_plain and not operands.is_raw and (address := _take_address(operands, base, source)) is not None:
        return address
    operands.index = first_index
    operands.scratch.clear()
    type, inner = base.type, source
    while operands.remaining() > 0:
        index = operands.take_value()
        if index.type.kind != types.INTEGER_KIND:
            type = _widened(operands, type, index.type)
        if operands.scratch.size:
            inner = rules.indexed_type(inner, index.constant if index.is_constant() else NO_CONSTANT)
        operands.scratch.push(index.id)
    gep = operands.function.new(op.GEP, type, base.id)
    gep.args, gep.subject = operands.scratch.copy(), source
    return gep


def _take_address(operands: Operands, base: Value, type: Type) -> Value | None:
    """Take indices of the usual kind as an ADDRESS, which is legal already: small constants, and at most one i64."""
    offset: i64 = 0
    variable: i64 = NONE
    scale: i64 = 0
    first = operands.index
    while operands.remaining() > 0:
        index = operands.peek_constant()
        is_small = index.op == op.INTEGER and 1 < index.type.bits <= 64 and -_SMALL < index.imm < _SMALL
        if operands.index != first:
            if type.kind == types.STRUCT_KIND:
                if not is_small or index.type is not types.I32 or not 0 <= index.imm < len(type.offsets):
                    return None
                offset += type.offsets[index.imm]
                if offset >= _SMALL:
                    return None
                type = type.members[index.imm]
                operands.index += 1
                continue
            if type.kind != types.ARRAY_KIND:
                return None
            type = type.element
        if type.size >= _SMALL:
            return None
        if is_small:
            offset += index.imm * type.size
            operands.index += 1
        elif variable == NONE and type.size and (value := operands.take_value()).type is types.I64:
            variable, scale = value.id, type.size
        else:
            return None
        if not -_SMALL < offset < _SMALL:
            return None
    address = operands.function.new(op.ADDRESS, base.type, base.id, variable)
    address.imm, address.aux = offset, scale
    return address


def _widened(operands: Operands, pointer: Type, index: Type) -> Type:
    suits = index.scalar.kind == types.INTEGER_KIND and rules.lanes(pointer) in (0, index.count)
    require(suits, "a getelementptr has an index of the wrong type")
    return operands.types.shaped_like(index, pointer.scalar)


def read_extract_value(operands: Operands) -> Value:
    """[aggregate, path...]"""
    aggregate = operands.take_value()
    value = operands.function.new(op.EXTRACT_VALUE, types.VOID, aggregate.id)
    value.type = _follow_path(operands, value, aggregate.type)
    return value


def read_insert_value(operands: Operands) -> Value:
    """[aggregate, member, path...]"""
    aggregate = operands.take_value()
    member = operands.take_value()
    value = operands.function.new(op.INSERT_VALUE, aggregate.type, aggregate.id, member.id)
    require(_follow_path(operands, value, aggregate.type) is member.type, "an insertvalue has the wrong type")
    return value


def _follow_path(operands: Operands, value: Value, type: Type) -> Type:
    require(operands.remaining() > 0, "an extractvalue or insertvalue has no index")
    value.numbers = filled(0, operands.remaining())
    for position in range(len(value.numbers)):
        index = value.numbers[position] = operands.take()
        if type.kind == types.ARRAY_KIND and 0 <= index < type.count:
            type = type.element
        else:
            is_field = type.kind == types.STRUCT_KIND and 0 <= index < len(type.members)
            require(is_field, "an extractvalue or insertvalue selects no member")
            type = type.members[index]
    return type


def _take_vector(operands: Operands) -> Value:
    vector = operands.take_value()
    require(vector.type.kind == types.VECTOR_KIND, "a vector instruction has no vector")
    return vector


def _take_lane(operands: Operands) -> i64:
    lane = operands.take_value()
    require(lane.type.kind == types.INTEGER_KIND, "the index of a lane is not an integer")
    return lane.id


def read_extract_element(operands: Operands) -> Value:
    """[vector, lane]"""
    vector = _take_vector(operands)
    return operands.function.new(op.EXTRACT_ELEMENT, vector.type.element, vector.id, _take_lane(operands))


def read_insert_element(operands: Operands) -> Value:
    """[vector, element, lane]"""
    vector = _take_vector(operands)
    element = operands.take_value_of(vector.type.element)
    return operands.function.new(op.INSERT_ELEMENT, vector.type, vector.id, element.id, _take_lane(operands))


def read_shuffle(operands: Operands) -> Value:
    """[left, right, mask]"""
    left = _take_vector(operands)
    source = left.type
    right = operands.take_value_of(source)
    mask = operands.take_constant()
    is_mask = mask.type.kind == types.VECTOR_KIND and mask.type.element is types.I32
    require(is_mask, "a shuffle's mask is not a vector of i32")
    shuffle = operands.function.new(
        op.SHUFFLE, operands.types.shaped_like(mask.type, source.element), left.id, right.id
    )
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
