"""Recognise the shapes of IR that every target has instructions for."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import Builder, operation_size
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.support.tables import NONE

_TWIN_DISTANCE: Final = 16  # instructions


def is_integer(builder: Builder, identity: i64, constant: i64) -> bool:
    """Whether a value is a given integer."""
    value = builder.values[identity]
    return value.op == op.INTEGER and value.imm == constant


def inverse_of(builder: Builder, identity: i64) -> i64:
    """Return x if a value is `~x` and has no other use, else NONE."""
    value = builder.values[identity]
    if value.op != op.XOR or not builder.is_private(identity):
        return NONE
    return value.a if is_integer(builder, value.b, -1) else i64(NONE)


def second_of(builder: Builder, value: Value, connective: i64) -> i64:
    """Return the second operand of an AND or OR of conditions, in either spelling, or NONE."""
    if value.op == connective:
        return value.b
    if value.op != op.SELECT:
        return NONE
    if connective == op.AND:
        return value.b if is_integer(builder, value.c, 0) else i64(NONE)
    return value.c if is_integer(builder, value.b, 1) else i64(NONE)


def single_bit_position(builder: Builder, identity: i64) -> i64:
    """Return n if a value is `1 << n` and has no other use, else NONE."""
    shift = builder.values[identity]
    if shift.op != op.SHL or not builder.is_private(identity):
        return NONE
    return shift.b if is_integer(builder, shift.a, 1) else i64(NONE)


def shift_count(builder: Builder, shift: Value) -> i64:
    """Return a register whose low bits are a shift's count. The instruction ignores the others."""
    identity, counted = shift.b, 8 * operation_size(shift.type) - 1
    for _ in range(3):
        value = builder.values[identity]
        if value.op == op.AND:
            mask = builder.values[value.b]
            if mask.op != op.INTEGER or mask.imm & counted != counted:
                break
        elif not op.TRUNC <= value.op <= op.SEXT or builder.values[value.a].type.bits == 1:
            break
        identity = value.a
    return builder.register(identity)


def defer_to_twin(builder: Builder, identity: i64, value: Value, code: i64) -> bool:
    """Leave an instruction to one just before it that has the same operands and a given opcode, if any."""
    instructions = builder.function.blocks[builder.source_block].instructions
    for position in range(max(builder.position - _TWIN_DISTANCE, 0), builder.position):
        twin = instructions[position]
        other = builder.values[twin]
        if other.op != code or not builder.usage.uses[twin] or twin in builder.twins:
            continue
        commutes = code == op.MUL and other.a == value.b and other.b == value.a
        if commutes or (other.a == value.a and other.b == value.b):
            builder.result(twin)
            builder.twins[twin] = identity
            return True
    return False


def borrow_of(builder: Builder, identity: i64) -> i64:
    """Return the comparison if a value is an unsigned `a < b` widened to 0 or 1 for one use, else NONE."""
    value = builder.values[identity]
    if value.op != op.ZEXT or not builder.is_private(identity):
        return NONE
    test = builder.values[value.a]
    return value.a if test.op == op.ICMP and test.imm == op.ULT and builder.is_private(value.a) else i64(NONE)
