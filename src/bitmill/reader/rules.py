"""The typing rules that instructions and constant expressions share."""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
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
from bitmill.ir.values import Value
from bitmill.support.tables import NONE

# Bitcode numbers integer operators and casts in the order of our opcodes, and has these besides.
_DIVIDE: Final = 4
_REMAINDER: Final = 6
_POINTER_TO_ADDRESS: Final = 13
_LARGEST_ALIGNMENT_EXPONENT: Final = 32


def require(condition: bool, complaint: str) -> None:
    """Refuse the input unless a condition holds."""
    if not condition:
        raise InvalidInputError(complaint)


def alignment(operand: i64) -> i64:
    """Decode an alignment into bytes, or 0 if none is stated."""
    require(0 <= operand <= _LARGEST_ALIGNMENT_EXPONENT + 1, "an alignment is out of range")
    return (1 << operand) >> 1


def binary_opcode(operator: i64, type: Type) -> i64:
    """Return the opcode for a binary operator of bitcode on operands of a type."""
    kind = type.scalar.kind
    if kind == INTEGER_KIND and 0 <= operator <= op.XOR - op.ADD:
        return op.ADD + operator
    if kind == FLOAT_KIND:
        if 0 <= operator <= op.FMUL - op.FADD:
            return op.FADD + operator
        if operator == _DIVIDE or operator == _REMAINDER:
            return op.FDIV if operator == _DIVIDE else op.FREM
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
    if operator < 0 or operator > _POINTER_TO_ADDRESS:
        raise unsupported(f"cast operator {operator}, from a newer LLVM,")
    opcode = op.TRUNC + operator if operator != _POINTER_TO_ADDRESS else i64(op.PTRTOINT)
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
    if opcode <= op.SEXT or opcode == op.FPTRUNC or opcode == op.FPEXT:
        kind: i64 = INTEGER_KIND if opcode <= op.SEXT else FLOAT_KIND
        narrows = opcode == op.TRUNC or opcode == op.FPTRUNC
        ordered = source.bits > target.bits if narrows else source.bits < target.bits
        return source.kind == kind and target.kind == kind and ordered
    if opcode <= op.FPTOSI:
        return source.kind == FLOAT_KIND and target.kind == INTEGER_KIND
    if opcode <= op.SITOFP:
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


def indexed_type(outer: Type, index: Value) -> Type:
    """Return the type that a further index of a `getelementptr` selects."""
    if outer.kind == ARRAY_KIND or outer.kind == VECTOR_KIND:
        return outer.element
    require(outer.kind == STRUCT_KIND, "a getelementptr has too many indices")
    field = field_number(index)
    require(0 <= field < len(outer.members), "a getelementptr selects no field of its struct")
    return outer.members[field]


def field_number(index: Value) -> i64:
    """Return the value of a constant i32 or of all the lanes of a vector of them, or else NONE."""
    if index.type.scalar is not I32:
        return NONE
    if index.op == op.INTEGER or index.op == op.ZERO:
        return index.imm
    if index.op == op.BITS and isinstance(index, Constant):
        lane = index.data[:4]
        if index.data.startswith(lane * index.type.count):
            return int.from_bytes(lane, "little")
    return NONE
