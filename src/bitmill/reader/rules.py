"""The typing rules that instructions and constant expressions share."""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.constants import Constant
from bitmill.ir.properties import has
from bitmill.ir.types import (
    ARRAY_KIND,
    FLOAT_KIND,
    I1,
    I32,
    INTEGER_KIND,
    POINTER_KIND,
    STRUCT_KIND,
    VECTOR_KIND,
    Type,
)
from bitmill.support.tables import NONE, table_of

# Bitcode numbers integer operators and casts in the order of our opcodes, and has these besides.
_LARGEST_ALIGNMENT_EXPONENT: Final = 32
# By bitcode's number for each operator.
_INTEGER_OPERATORS: Final = table_of(
    [
        op.ADD,
        op.SUB,
        op.MUL,
        op.UDIV,
        op.SDIV,
        op.UREM,
        op.SREM,
        op.SHL,
        op.LSHR,
        op.ASHR,
        op.AND,
        op.OR,
        op.XOR,
    ]
)
_FLOAT_OPERATORS: Final = table_of([op.FADD, op.FSUB, op.FMUL, NONE, op.FDIV, NONE, op.FREM])
_CASTS: Final = table_of(
    [op.TRUNC, op.ZEXT, op.SEXT, op.FPTOUI, op.FPTOSI, op.UITOFP, op.SITOFP, op.FPTRUNC, op.FPEXT]
    + [op.PTRTOINT, op.INTTOPTR, op.BITCAST, op.ADDRSPACECAST, op.PTRTOINT]  # the last is `ptrtoaddr`
)


def require(condition: bool, complaint: str) -> None:
    """Refuse the input unless a condition holds."""
    if not condition:
        raise InvalidInputError(complaint)


def alignment(operand: i64) -> i64:
    """Decode an alignment into bytes, or 0 if none is stated."""
    require(0 <= operand <= _LARGEST_ALIGNMENT_EXPONENT + 1, "an alignment is out of range")
    return (1 << operand) >> 1


def is_binary_operator(operator: i64) -> bool:
    """Whether bitcode has a binary operator of this number."""
    return 0 <= operator < len(_INTEGER_OPERATORS)


def binary_opcode(operator: i64, type: Type) -> i64:
    """Return the opcode for a binary operator of bitcode on operands of a type."""
    kind = type.scalar.kind
    if kind == INTEGER_KIND and is_binary_operator(operator):
        return _INTEGER_OPERATORS[operator]
    if kind == FLOAT_KIND and 0 <= operator < len(_FLOAT_OPERATORS) and _FLOAT_OPERATORS[operator] != NONE:
        return _FLOAT_OPERATORS[operator]
    raise InvalidInputError("a binary operator does not suit its operands' type")


def compare_opcode(predicate: i64, type: Type) -> i64:
    """Return the opcode for a comparison of operands of a type."""
    kind = type.scalar.kind
    if (kind == INTEGER_KIND or kind == POINTER_KIND) and op.EQ <= predicate <= op.SLE:
        return op.ICMP
    require(kind == FLOAT_KIND and 0 <= predicate <= op.FLOAT_ANY, "a comparison does not suit its operands")
    return op.FCMP


def cast_opcode(operator: i64, source: Type, target: Type) -> i64:
    """Return the opcode for a cast operator of bitcode between two types."""
    if operator < 0 or operator >= len(_CASTS):
        raise unsupported(f"cast operator {operator}, from a newer LLVM,")
    opcode = _CASTS[operator]
    if opcode == op.BITCAST:
        valid = _can_reinterpret(source, target)
    else:
        valid = lanes(source) == lanes(target) and _can_convert(opcode, source.scalar, target.scalar)
    require(valid, "a cast does not suit its types")
    return opcode


def lanes(type: Type) -> i64:
    """Return the number of lanes of a vector, and 0 for any other type."""
    return type.count if type.kind == VECTOR_KIND else i64(0)


def _can_reinterpret(source: Type, target: Type) -> bool:
    if source.scalar.kind == POINTER_KIND or target.scalar.kind == POINTER_KIND:
        return source.scalar is target.scalar and source.bits == target.bits
    return source.bits == target.bits and source.bits != 0


def _can_convert(opcode: i64, source: Type, target: Type) -> bool:
    if has(opcode, properties.RESIZE | properties.FLOAT_RESIZE):
        kind: i64 = INTEGER_KIND if has(opcode, properties.RESIZE) else FLOAT_KIND
        narrows = opcode == op.TRUNC or opcode == op.FPTRUNC
        ordered = source.bits > target.bits if narrows else source.bits < target.bits
        return source.kind == kind and target.kind == kind and ordered
    if has(opcode, properties.FROM_FLOAT):
        return source.kind == FLOAT_KIND and target.kind == INTEGER_KIND
    if has(opcode, properties.TO_FLOAT):
        return source.kind == INTEGER_KIND and target.kind == FLOAT_KIND
    if opcode == op.PTRTOINT:
        return source.kind == POINTER_KIND and target.kind == INTEGER_KIND
    if opcode == op.INTTOPTR:
        return source.kind == INTEGER_KIND and target.kind == POINTER_KIND
    return source.kind == POINTER_KIND and target.kind == POINTER_KIND and source is not target


def check_condition(condition: Type, chosen: Type) -> None:
    """Check the types of a `select`."""
    suits = condition is I1 or (condition.scalar is I1 and condition.count == lanes(chosen))
    require(suits, "the condition of a select is not an i1 or a matching vector of i1")


def indexed_type(outer: Type, index: Constant) -> Type:
    """Return the type that a further index of a `getelementptr` selects."""
    if outer.kind == ARRAY_KIND or outer.kind == VECTOR_KIND:
        return outer.element
    require(outer.kind == STRUCT_KIND, "a getelementptr has too many indices")
    field = field_number(index)
    require(0 <= field < len(outer.members), "a getelementptr selects no field of its struct")
    return outer.members[field]


def field_number(index: Constant) -> i64:
    """Return the value of a constant i32 or of all the lanes of a vector of them, or else NONE."""
    if index.type.scalar is not I32:
        return NONE
    if index.op == op.INTEGER or index.op == op.ZERO:
        return index.imm
    if index.op == op.BITS:
        lane = index.data[:4]
        if index.data.startswith(lane * index.type.count):
            return int.from_bytes(lane, "little")
    return NONE
