"""Select lane accesses, and the instructions that `neon_unit` chose during legalisation."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND, VOID
from bitmill.ir.values import Value
from bitmill.mir.operands import DST, NO_ROLE, TIED, A, B
from bitmill.mir.registers import VECTOR_SIZE, WORD
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.select.builder import AArch64Builder

_LONG_VARIANT: Final = neon.FULL | neon.UNSIGNED | neon.SIZE


def select_vector(builder: AArch64Builder, value: Value) -> None:
    """Select a lane access, a TARGET_OPERATION or a TARGET_EFFECT."""
    result = i64(NONE) if value.type is VOID else builder.result(value)
    if value.op == op.TARGET_EFFECT:
        builder.compute(value.aux, WORD, result, NONE)
    elif value.op == op.EXTRACT_ELEMENT:
        _extract(builder, result, value)
    elif value.op == op.INSERT_ELEMENT:
        _insert(builder, result, value)
    elif not _accumulate(builder, result, value):
        first = builder.register(value.a)
        second = i64(NONE) if value.b == NONE else builder.register(value.b)
        third = i64(NONE) if value.c == NONE else builder.register(value.c)
        if third == NONE or value.imm == neon.ADDEND:
            builder.compute(value.aux, VECTOR_SIZE, result, first, second, 0, third)
        else:
            _update(builder, value.aux, result, third, first, second)


def _accumulate(builder: AArch64Builder, result: i64, value: Value) -> bool:
    """Merge a sum or a difference with a product that has no other use."""
    adds = value.aux & ~neon.SIZE == neon.ADD
    if not adds and value.aux & ~neon.SIZE != neon.SUB:
        return False
    for total, term in [(value.a, value.b), (value.b, value.a)] if adds else [(value.a, value.b)]:
        product = builder.values[term]
        if product.op != op.TARGET_OPERATION or not builder.is_private(term):
            continue
        if product.aux == neon.MUL | value.aux & neon.SIZE:
            word = (neon.MLA if adds else neon.MLS) | value.aux & neon.SIZE
        elif product.aux & ~_LONG_VARIANT == neon.SMULL and _doubles_into(product.aux, value.aux):
            word = (neon.SMLAL if adds else neon.SMLSL) | product.aux & _LONG_VARIANT
        else:
            continue
        _update(
            builder,
            word,
            result,
            builder.register(total),
            builder.register(product.a),
            builder.register(product.b),
        )
        return True
    return False


def _doubles_into(narrow: i64, wide: i64) -> bool:
    return (narrow & neon.SIZE) + (1 << neon.SIZE_SHIFT) == wide & neon.SIZE


def _update(builder: AArch64Builder, word: i64, result: i64, old: i64, first: i64, second: i64) -> None:
    """Emit an instruction that reads its destination."""
    instruction = builder.emit(word, VECTOR_SIZE)
    builder.use(instruction, old, NO_ROLE)
    builder.use(instruction, first, A)
    if second != NONE:
        builder.use(instruction, second, B)
    builder.define(instruction, result, DST | TIED)


def _extract(builder: AArch64Builder, result: i64, value: Value) -> None:
    vector, lane, size = builder.register(value.a), builder.values[value.b].imm, value.type.size
    if value.type.kind != FLOAT_KIND:
        builder.compute(
            neon.lane(neon.UMOV | (neon.FULL if size == WORD else 0), size, lane), size, result, vector
        )
    elif lane:
        builder.compute(neon.lane(neon.DUP_SCALAR, size, lane), size, result, vector)
    else:
        builder.copy(result, vector)


def _insert(builder: AArch64Builder, result: i64, value: Value) -> None:
    scalar, lane, element = builder.register(value.b), builder.values[value.c].imm, value.type.element
    is_float = element.kind == FLOAT_KIND
    if lane or builder.values[value.a].op != op.UNDEFINED:
        word = neon.lane(neon.INS if is_float else neon.INS_GENERAL, element.size, lane)
        _update(builder, word, result, builder.register(value.a), scalar, NONE)
    elif is_float:
        builder.copy(result, scalar)
    else:
        builder.compute(a64.FMOV_FROM_INTEGER, element.size, result, scalar)
