"""Recognise the shapes of IR that every target has instructions for."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import Builder, operation_size
from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.properties import has
from bitmill.ir.values import Value
from bitmill.support.tables import NONE

_TWIN_DISTANCE: Final = 16  # instructions


def is_integer(builder: Builder, id: i64, constant: i64) -> bool:
    """Whether a value is a given integer."""
    value = builder.values[id]
    return value.op == op.INTEGER and value.imm == constant


def inverse_of(builder: Builder, id: i64) -> i64:
    """Return x if a value is `~x` and has no other use, else NONE."""
    value = builder.values[id]
    if value.op != op.XOR or not builder.is_private(id):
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


def single_bit_position(builder: Builder, id: i64) -> i64:
    """Return n if a value is `1 << n` and has no other use, else NONE."""
    shift = builder.values[id]
    if shift.op != op.SHL or not builder.is_private(id):
        return NONE
    return shift.b if is_integer(builder, shift.a, 1) else i64(NONE)


def shift_count(builder: Builder, shift: Value) -> i64:
    """Return a register whose low bits are a shift's count. The instruction ignores the others."""
    id, counted = shift.b, 8 * operation_size(shift.type) - 1
    for _step in range(3):
        value = builder.values[id]
        if value.op == op.AND:
            mask = builder.values[value.b]
            if mask.op != op.INTEGER or mask.imm & counted != counted:
                break
        elif not has(value.op, properties.RESIZE) or builder.values[value.a].type.bits == 1:
            break
        id = value.a
    return builder.register(id)


def defer_to_twin(builder: Builder, value: Value, code: i64) -> bool:
    """Leave an instruction to one just before it that has the same operands and a given opcode, if any."""
    twin = value
    for _step in range(_TWIN_DISTANCE):
        if twin.previous == NONE:
            break
        twin = builder.values[twin.previous]
        if twin.op != code or not twin.uses or twin.id in builder.twins:
            continue
        commutes = code == op.MUL and twin.a == value.b and twin.b == value.a
        if commutes or (twin.a == value.a and twin.b == value.b):
            builder.result(twin)
            builder.twins[twin.id] = value.id
            return True
    return False


def borrow_of(builder: Builder, id: i64) -> i64:
    """Return the comparison if a value is an unsigned `a < b` widened to 0 or 1 for one use, else NONE."""
    value = builder.values[id]
    if value.op != op.ZEXT or not builder.is_private(id):
        return NONE
    test = builder.values[value.a]
    return value.a if test.op == op.ICMP and test.imm == op.ULT and builder.is_private(value.a) else i64(NONE)
