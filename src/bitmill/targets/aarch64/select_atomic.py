"""Select atomic operations: single instructions where the function may use LSE, else exclusive loops."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.machine import BASE, DST, EARLY, NO_ROLE, TIED, A, B
from bitmill.codegen.registers import lowest
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.tables import NONE
from bitmill.targets.aarch64 import features
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.builder import ZERO, AArch64Builder

_SINGLE_UPDATES: Final = {
    op.RMW_XCHG: a64.SWP,
    op.RMW_ADD: a64.LDADD,
    op.RMW_SUB: a64.LDADD,  # of the negative
    op.RMW_AND: a64.LDCLR,  # of the complement
    op.RMW_OR: a64.LDSET,
    op.RMW_XOR: a64.LDEOR,
    op.RMW_MAX: a64.LDSMAX,
    op.RMW_MIN: a64.LDSMIN,
    op.RMW_UMAX: a64.LDUMAX,
    op.RMW_UMIN: a64.LDUMIN,
}


def select_acquiring_load(builder: AArch64Builder, identity: i64, value: Value) -> None:
    """Select a LOAD that acquires."""
    size, pointer = value.type.size, builder.register(value.a)
    builder.compute(a64.LDAR, size, builder.result(identity), pointer, NONE, lowest(size) << a64.SIZE_SHIFT)


def select_releasing_store(builder: AArch64Builder, value: Value) -> None:
    """Select a STORE that releases."""
    size, pointer = builder.values[value.b].type.size, builder.register(value.a)
    variable = builder.register_or_zero(value.b)
    instruction = builder.emit(a64.STLR, size)
    instruction.imm = lowest(size) << a64.SIZE_SHIFT
    builder.use(instruction, pointer, A)
    builder.read(instruction, variable, DST, 0)


def select_atomic_update(builder: AArch64Builder, identity: i64, value: Value) -> None:
    """Select an ATOMIC_RMW."""
    size, operation, pointer = value.type.size, value.aux, builder.register(value.a)
    if builder.has_feature(features.LSE) and operation in _SINGLE_UPDATES:
        variable = builder.register(value.b)
        if operation == op.RMW_SUB:
            variable = builder.compute(a64.SUB, 8, builder.temporary(8), ZERO, variable)
        elif operation == op.RMW_AND:
            variable = builder.compute(a64.ORR, 8, builder.temporary(8), ZERO, variable, a64.INVERTED)
        fields = lowest(size) << a64.SIZE_SHIFT | (a64.UPDATE_ACQUIRES if value.flags & op.ACQUIRE else 0)
        fields |= a64.UPDATE_RELEASES if value.flags & op.RELEASE else 0
        builder.compute(_SINGLE_UPDATES[operation], size, builder.result(identity), pointer, variable, fields)
        return
    if size < 4 and operation >= op.RMW_MAX:
        variable = builder.extended(value.b, operation <= op.RMW_MIN)
    else:
        variable = builder.register(value.b)
    instruction = builder.emit(a64.UPDATE_LOOP, size)
    instruction.condition = operation
    instruction.imm = value.flags
    builder.use(instruction, pointer, BASE)
    builder.use(instruction, variable, A)
    builder.define(instruction, builder.result(identity), DST | EARLY)
    builder.define(instruction, builder.temporary(8), B | EARLY)


def select_compare_exchange(builder: AArch64Builder, identity: i64, value: Value) -> None:
    """Select a CMPXCHG."""
    size, pointer, replacement = value.type.size, builder.register(value.a), builder.register(value.c)
    if builder.has_feature(features.LSE):
        expected = builder.register(value.b)
        instruction = builder.emit(a64.CAS, size)
        instruction.imm = lowest(size) << a64.SIZE_SHIFT | (
            a64.CAS_ACQUIRES if value.flags & op.ACQUIRE else 0
        )
        instruction.imm |= a64.EXCLUSIVE_ORDERS if value.flags & op.RELEASE else 0
        builder.use(instruction, expected, NO_ROLE)
        builder.use(instruction, pointer, A)
        builder.use(instruction, replacement, DST)
        builder.define(instruction, builder.result(identity), B | TIED)
        return
    expected = builder.extended(value.b, False) if size < 4 else builder.register(value.b)
    instruction = builder.emit(a64.EXCHANGE_LOOP, size)
    instruction.imm = value.flags
    builder.use(instruction, pointer, BASE)
    builder.use(instruction, expected, A)
    builder.use(instruction, replacement, B)
    builder.define(instruction, builder.result(identity), DST | EARLY)


def select_fence(builder: AArch64Builder, value: Value) -> None:
    """Select a FENCE."""
    if not value.flags & op.SINGLE_THREAD:
        builder.emit(a64.DMB_ISH if value.flags & op.RELEASE else a64.DMB_ISHLD, 0)
