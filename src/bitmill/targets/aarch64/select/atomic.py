"""Select atomic operations: single instructions where the function may use LSE, else exclusive loops."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED, Instruction
from bitmill.mir.operands import BASE, DST, EARLY, NO_ROLE, TIED, A, B, fixed
from bitmill.mir.registers import WORD
from bitmill.support.bits import lowest
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import features
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.select.builder import ZERO, AArch64Builder

# The first of two registers for each operand of an exchange of two words. `casp` needs them to be even.
_EXPECTED_PAIR: Final = 2
_WANTED_PAIR: Final = 4
_OLD_PAIR: Final = 6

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


def select_acquiring_load(builder: AArch64Builder, value: Value) -> None:
    """Select a LOAD that acquires."""
    size, pointer = value.type.size, builder.register(value.a)
    builder.compute(a64.LDAR, size, builder.result(value), pointer, NONE, lowest(size) << a64.SIZE_SHIFT)


def select_releasing_store(builder: AArch64Builder, value: Value) -> None:
    """Select a STORE that releases."""
    size, pointer = builder.values[value.b].type.size, builder.register(value.a)
    vreg = builder.register_or_zero(value.b)
    instruction = builder.emit(a64.STLR, size)
    instruction.variant = lowest(size) << a64.SIZE_SHIFT
    builder.use(instruction, pointer, A)
    builder.read(instruction, vreg, DST, 0)


def select_atomic_update(builder: AArch64Builder, value: Value) -> None:
    """Select an ATOMIC_RMW."""
    size, operation, pointer = value.type.size, value.aux, builder.register(value.a)
    if builder.has_feature(features.LSE) and operation in _SINGLE_UPDATES:
        vreg = builder.register(value.b)
        if operation == op.RMW_SUB:
            vreg = builder.compute(a64.SUB, 8, builder.temporary(8), ZERO, vreg)
        elif operation == op.RMW_AND:
            vreg = builder.compute(a64.ORR, 8, builder.temporary(8), ZERO, vreg, a64.INVERTED)
        fields = lowest(size) << a64.SIZE_SHIFT | (a64.UPDATE_ACQUIRES if value.flags & op.ACQUIRE else 0)
        fields |= a64.UPDATE_RELEASES if value.flags & op.RELEASE else 0
        builder.compute(_SINGLE_UPDATES[operation], size, builder.result(value), pointer, vreg, fields)
        return
    if size < 4 and operation >= op.RMW_MAX:
        vreg = builder.extended(value.b, operation <= op.RMW_MIN)
    else:
        vreg = builder.register(value.b)
    instruction = builder.emit(a64.UPDATE_LOOP, size)
    instruction.variant = operation | _loop_ordering(value)
    builder.use(instruction, pointer, BASE)
    builder.use(instruction, vreg, A)
    builder.define(instruction, builder.result(value), DST | EARLY)
    builder.define(instruction, builder.temporary(8), B | EARLY)


def select_compare_exchange(builder: AArch64Builder, value: Value) -> None:
    """Select a CMPXCHG."""
    size, pointer, replacement = value.type.size, builder.register(value.a), builder.register(value.c)
    if builder.has_feature(features.LSE):
        expected = builder.register(value.b)
        instruction = builder.emit(a64.CAS, size)
        instruction.variant = lowest(size) << a64.SIZE_SHIFT | _cas_ordering(value)
        builder.use(instruction, expected, NO_ROLE)
        builder.use(instruction, pointer, A)
        builder.use(instruction, replacement, DST)
        builder.define(instruction, builder.result(value), B | TIED)
        return
    expected = builder.extended(value.b, False) if size < 4 else builder.register(value.b)
    instruction = builder.emit(a64.EXCHANGE_LOOP, size)
    instruction.variant = _loop_ordering(value)
    builder.use(instruction, pointer, BASE)
    builder.use(instruction, expected, A)
    builder.use(instruction, replacement, B)
    builder.define(instruction, builder.result(value), DST | EARLY)


def _loop_ordering(value: Value) -> i64:
    acquires: i64 = a64.ACQUIRES if value.flags & op.ACQUIRE else 0
    return acquires | (a64.RELEASES if value.flags & op.RELEASE else 0)


def _cas_ordering(value: Value) -> i64:
    acquires: i64 = a64.CAS_ACQUIRES if value.flags & op.ACQUIRE else 0
    return acquires | (a64.EXCLUSIVE_ORDERS if value.flags & op.RELEASE else 0)


def select_atomic_pair(builder: AArch64Builder, pair: Value) -> None:
    """Select an ATOMIC_PAIR. With LSE2 an aligned `ldp` or `stp` is atomic, and barriers order it."""
    pointer = builder.register(pair.a)
    words = [builder.register(word) for word in pair.args]
    if pair.aux == op.CMPXCHG:
        _exchange_pair(builder, pair, pointer, words)
    elif pair.aux == op.LOAD:
        if pair.flags & op.SEQUENTIAL:  # a plain load could pass an earlier `stlr`
            builder.compute(
                a64.LDAR, WORD, builder.temporary(WORD), pointer, NONE, lowest(WORD) << a64.SIZE_SHIFT
            )
        instruction = _access_pair(builder, a64.LOAD, pointer)
        builder.define(instruction, builder.result(builder.values[pair.results[0]]), DST)
        builder.define(instruction, builder.result(builder.values[pair.results[1]]), B)
        if pair.flags & op.ACQUIRE:
            builder.emit(a64.DMB_ISHLD, 0)
    else:
        if pair.flags & op.RELEASE:
            builder.emit(a64.DMB_ISH, 0)
        instruction = _access_pair(builder, a64.STORE, pointer)
        builder.use(instruction, words[0], A)
        builder.use(instruction, words[1], B)
        if pair.flags & op.SEQUENTIAL:
            builder.emit(a64.DMB_ISH, 0)


def _access_pair(builder: AArch64Builder, opcode: i64, pointer: i64) -> Instruction:
    instruction = builder.emit(opcode | a64.PAIR, WORD)
    instruction.variant = a64.ORDERED
    builder.use(instruction, pointer, BASE)
    return instruction


def _exchange_pair(builder: AArch64Builder, pair: Value, pointer: i64, words: list[i64]) -> None:
    is_single = builder.has_feature(features.LSE)
    instruction = builder.emit(a64.CASP if is_single else a64.PAIR_EXCHANGE_LOOP, WORD)
    instruction.kind = CONSTRAINED
    if is_single:
        instruction.variant = _cas_ordering(pair)
        instruction.b, instruction.dst = _EXPECTED_PAIR, _WANTED_PAIR
    else:
        instruction.variant = _loop_ordering(pair)
        instruction.a, instruction.b, instruction.dst = _EXPECTED_PAIR, _WANTED_PAIR, _OLD_PAIR
    builder.use(instruction, pointer, A if is_single else BASE)
    for half in range(2):
        builder.use(instruction, words[half], fixed(_EXPECTED_PAIR + half))
        builder.use(instruction, words[2 + half], fixed(_WANTED_PAIR + half))
    old = _EXPECTED_PAIR if is_single else _OLD_PAIR
    for half in range(2):
        builder.define(instruction, builder.result(builder.values[pair.results[half]]), fixed(old + half))


def select_fence(builder: AArch64Builder, value: Value) -> None:
    """Select a FENCE."""
    if not value.flags & op.SINGLE_THREAD:
        builder.emit(a64.DMB_ISH if value.flags & op.RELEASE else a64.DMB_ISHLD, 0)
