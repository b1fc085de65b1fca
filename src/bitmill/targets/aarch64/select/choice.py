"""Select a SELECT, as the conditional select that also computes one of its choices where there is one."""

from mypy_extensions import i64

from bitmill.codegen.select.builder import operation_size
from bitmill.codegen.select.patterns import (
    inverse_of,
    is_integer,
)
from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND
from bitmill.ir.values import Value
from bitmill.mir.operands import DST, NO_ROLE, TIED, B
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.select.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.select.flags import choose, is_compound_test, select_boolean, set_flags


def _absorbing(builder: AArch64Builder, id: i64) -> tuple[i64, i64]:
    """Return the conditional select that can compute a value as its second choice, and from what."""
    value = builder.values[id]
    if value.op == op.INTEGER and (value.imm == 1 or value.imm == -1):
        return a64.CSINC if value.imm == 1 else a64.CSINV, NONE
    if builder.is_private(id):
        if value.op == op.ADD and is_integer(builder, value.b, 1):
            return a64.CSINC, value.a
        if value.op == op.SUB and is_integer(builder, value.a, 0):
            return a64.CSNEG, value.b
        if inverse_of(builder, id) != NONE:
            return a64.CSINV, value.a
    return a64.CSEL, id


def select_choice(builder: AArch64Builder, value: Value) -> None:
    """Select a SELECT."""
    if is_compound_test(builder, value):
        select_boolean(builder, value)
        return
    test, first, second, result = value.a, value.b, value.c, builder.result(value)
    negated: i64 = 0
    if builder.values[test].op == op.XOR and is_integer(builder, builder.values[test].b, 1):
        test, negated = builder.values[test].a, 1
    if value.type.kind >= FLOAT_KIND:
        _choose_vector(
            builder, value.type.size, result, test, negated, builder.register(first), builder.register(second)
        )
        return
    if _absorbing(builder, first)[0] != a64.CSEL or _is_successor(builder, first, second):
        first, second, negated = second, first, negated ^ 1
    kept = builder.register_or_zero(first)
    opcode, source = _absorbing(builder, second)
    if _is_successor(builder, second, first):
        opcode, other = a64.CSINC, kept
    else:
        other = i64(ZERO) if source == NONE else builder.register_or_zero(source)
    choose(builder, opcode, operation_size(value.type), result, test, negated, kept, other)


def _is_successor(builder: AArch64Builder, id: i64, of: i64) -> bool:
    value = builder.values[id]
    return value.op == op.INTEGER and fits_signed(value.imm, 32) and is_integer(builder, of, value.imm - 1)


def _choose_vector(
    builder: AArch64Builder, size: i64, result: i64, test: i64, negated: i64, a: i64, b: i64
) -> None:
    if size <= 8:
        choose(builder, a64.FCSEL, size, result, test, negated, a, b)
        return
    condition = set_flags(builder, test) ^ negated
    instruction = builder.emit(a64.VECTOR_CSEL, size)
    instruction.condition = condition
    builder.use(instruction, b, NO_ROLE)
    builder.use(instruction, a, B)
    builder.define(instruction, result, DST | TIED)
