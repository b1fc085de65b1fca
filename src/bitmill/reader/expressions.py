"""Constants that are made of others: aggregates and constant expressions."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.constant_parts import SHAPES, gep_operands
from bitmill.container.records import Records
from bitmill.errors import InvalidInputError
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.types import Type
from bitmill.reader import literals, rules
from bitmill.reader.rules import require
from bitmill.reader.type_table import TypeTable
from bitmill.support.tables import NONE

_UNSUPPORTED: Final = {
    codes.CONSTANT_SIGNED_POINTER: "a ptrauth constant",
    codes.CONSTANT_SIGNED_POINTER_2: "a ptrauth constant",
}
_ON_LANES: Final = {
    codes.CONSTANT_EXTRACT_ELEMENT: op.EXTRACT_ELEMENT,
    codes.CONSTANT_INSERT_ELEMENT: op.INSERT_ELEMENT,
    codes.CONSTANT_SHUFFLE: op.SHUFFLE,
    codes.CONSTANT_RESIZING_SHUFFLE: op.SHUFFLE,
}
_GEPS: Final[i64] = (
    1 << codes.CONSTANT_OLD_GEP
    | 1 << codes.CONSTANT_OLD_INBOUNDS_GEP
    | 1 << codes.CONSTANT_OLD_RANGED_GEP
    | 1 << codes.CONSTANT_RANGED_GEP
    | 1 << codes.CONSTANT_GEP
)
_SURELY_NATIVE: Final = 1 << 61
_MISTYPED: Final = "a constant expression has operands of the wrong type"


def keep_parts(records: Records, code: i64) -> i64:
    """Reduce the operands of an expression's record to the value numbers of its parts.

    Return its detail: an operator, a predicate, a block, or the number of a GEP's source type.
    """
    operands = records.operands
    count: i64 = 0
    detail: i64 = NONE
    shape = SHAPES.get(code)
    if shape is not None:
        detail = records.at(shape[1])
        for position in shape[0]:
            operands[count] = records.at(position)
            count += 1
        if code == codes.CONSTANT_BINARY and not rules.is_binary_operator(detail):
            raise InvalidInputError(
                "a constant has no operator (LLVM 14 writes a constant extractvalue or insertvalue so, "
                "and loses its indices)"
            )
    elif code not in _UNSUPPORTED:
        first = gep_operands(records, code)
        detail = records.at(0)
        for index in range(first + 1, records.count, 2):
            operands[count] = operands[index]
            count += 1
    records.count = count
    return detail


def build(code: i64, type: Type, detail: i64, parts: vec[Constant], table: TypeTable) -> Constant:
    """Check the types of a constant's parts and return it, folded where it is an address."""
    if code == codes.CONSTANT_AGGREGATE:
        return _aggregate(type, parts)
    if _GEPS >> code & 1:
        return _gep(type, table.at(detail), parts)
    if code == codes.CONSTANT_CAST:
        return _cast(type, rules.cast_opcode(detail, parts[0].type, type), parts)
    if code == codes.CONSTANT_BINARY:
        require(parts[0].type is type and parts[1].type is type, _MISTYPED)
        return _binary(type, rules.binary_opcode(detail, type), parts)
    if code in _ON_LANES:
        return _on_lanes(_ON_LANES[code], type, parts, table)
    if code in _UNSUPPORTED:
        refused = _expression(op.UNSUPPORTED, type, parts)
        refused.unsupported = _UNSUPPORTED[code]
        return refused
    if code in (codes.CONSTANT_UNARY, codes.CONSTANT_COMPARE, codes.CONSTANT_SELECT):
        return _old_expression(code, type, detail, parts, table)
    target = parts[0]
    require(target.op == op.SYMBOL and target.imm == 0 and target.type is type, _MISTYPED)
    if code == codes.CONSTANT_NO_CFI:
        return target
    if code == codes.CONSTANT_LOCAL_EQUIVALENT:
        address = literals.typed(op.SYMBOL, type, 0)
        address.flags = op.LOCAL_EQUIVALENT
    else:
        address = literals.typed(op.BLOCK_ADDRESS, type, detail)
    address.aux = target.aux
    return address


def _composite(opcode: i64, type: Type, parts: vec[Constant]) -> Constant:
    constant = literals.typed(opcode, type, 0)
    constant.parts = parts
    for part in parts:
        require(part.op != op.INLINE_ASSEMBLY, "inline assembly is part of a constant")
        if part.unsupported:
            constant.unsupported = part.unsupported
    return constant


def _expression(opcode: i64, type: Type, parts: vec[Constant]) -> Constant:
    expression = _composite(op.EXPRESSION, type, parts)
    expression.aux = opcode
    return expression


def _aggregate(type: Type, parts: vec[Constant]) -> Constant:
    is_struct = type.kind == types.STRUCT_KIND
    require(types.VECTOR_KIND <= type.kind <= types.STRUCT_KIND, "an aggregate constant has another type")
    require(
        len(parts) == (i64(len(type.members)) if is_struct else type.count),
        "an aggregate has the wrong length",
    )
    members = type.members
    for index in range(i64(len(parts))):
        expected = members[index if is_struct else i64(0)]
        require(parts[index].type is expected, "an aggregate has an element of the wrong type")
    return _composite(op.AGGREGATE, type, parts)


def _is_address(constant: Constant) -> bool:
    is_word = constant.type is types.PTR or constant.type is types.I64
    return is_word and (constant.op == op.SYMBOL or constant.op == op.INTEGER)


def _moved(address: Constant, type: Type, distance: int) -> Constant:
    number = int(address.imm) + distance
    if not -_SURELY_NATIVE < number < _SURELY_NATIVE:  # 64-bit masks are slow, as they are Python objects
        number = int.from_bytes((number % (1 << 64)).to_bytes(8, "little"), "little", signed=True)
    moved = Constant(address.op, type, number)
    moved.aux, moved.flags = address.aux, address.flags
    return moved


def _cast(type: Type, opcode: i64, parts: vec[Constant]) -> Constant:
    source = parts[0]
    if source.type is type:
        return source
    if (type is types.PTR or type is types.I64) and _is_address(source):
        return _moved(source, type, 0)
    return _expression(opcode, type, parts)


def _binary(type: Type, opcode: i64, parts: vec[Constant]) -> Constant:
    left, right = parts[0], parts[1]
    if (opcode == op.ADD or opcode == op.SUB) and _is_address(left) and right.op == op.INTEGER:
        return _moved(left, type, int(right.imm) if opcode == op.ADD else -int(right.imm))
    return _expression(opcode, type, parts)


def _gep(type: Type, source: Type, parts: vec[Constant]) -> Constant:
    require(len(parts) > 0 and type.scalar.kind == types.POINTER_KIND and source.sized, _MISTYPED)
    require(parts[0].type.scalar is type.scalar, _MISTYPED)
    lanes = rules.lanes(parts[0].type)
    foldable = _is_address(parts[0]) and not source.unsupported
    offset = 0
    inner = source
    for position in range(1, len(parts)):
        index = parts[position]
        require(index.type.scalar.kind == types.INTEGER_KIND, _MISTYPED)
        require(rules.lanes(index.type) in (0, rules.lanes(type)), _MISTYPED)
        lanes = lanes or rules.lanes(index.type)
        foldable = foldable and index.op == op.INTEGER and index.type is not types.I1
        outer = inner
        if position > 1:
            inner = rules.indexed_type(outer, index)
        if position > 1 and outer.kind == types.STRUCT_KIND:
            offset += int(outer.offsets[rules.field_number(index)])
        else:
            offset += int(index.imm) * int(inner.size)
    require(lanes == rules.lanes(type), _MISTYPED)
    if foldable:
        return _moved(parts[0], type, offset)
    expression = _expression(op.GEP, type, parts)
    expression.subject = source
    expression.unsupported = expression.unsupported or source.unsupported
    return expression


def _on_lanes(opcode: i64, type: Type, parts: vec[Constant], table: TypeTable) -> Constant:
    """The last part is the lane's number, or a shuffle's mask."""
    vector, second, last = parts[0].type, parts[1].type, parts[len(parts) - 1].type
    require(vector.kind == types.VECTOR_KIND, _MISTYPED)
    if opcode == op.SHUFFLE:
        require(second is vector and last.kind == types.VECTOR_KIND and last.element is types.I32, _MISTYPED)
        require(type is table.shaped_like(last, vector.element), _MISTYPED)
    else:
        element = type if opcode == op.EXTRACT_ELEMENT else second
        require(element is vector.element and last.kind == types.INTEGER_KIND, _MISTYPED)
        require(opcode == op.EXTRACT_ELEMENT or type is vector, _MISTYPED)
    return _expression(opcode, type, parts)


def _old_expression(code: i64, type: Type, detail: i64, parts: vec[Constant], table: TypeTable) -> Constant:
    first = parts[0].type
    if code == codes.CONSTANT_UNARY:
        require(first is type and type.scalar.kind == types.FLOAT_KIND, _MISTYPED)
        return _expression(op.FNEG, type, parts)
    if code == codes.CONSTANT_SELECT:
        require(parts[1].type is type and parts[2].type is type, _MISTYPED)
        rules.check_condition(first, type)
        return _expression(op.SELECT, type, parts)
    require(parts[1].type is first and type is table.shaped_like(first, types.I1), _MISTYPED)
    comparison = _expression(rules.compare_opcode(detail, first), type, parts)
    comparison.imm = detail
    return comparison
