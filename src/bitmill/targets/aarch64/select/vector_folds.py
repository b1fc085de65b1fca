"""Emit a TARGET_OPERATION, together with an operand that has no other use where one instruction does both."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.mir.operands import DST, NO_ROLE, TIED, A, B
from bitmill.mir.registers import VECTOR_SIZE, WORD
from bitmill.support.bits import lowest
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon
from bitmill.targets.aarch64.select.builder import AArch64Builder

_VARIANT: Final = neon.FULL | neon.UNSIGNED | neon.SIZE
_PLAIN: Final = ~_VARIANT  # the rest of a word
_ONE_WIDER: Final = 1 << neon.SIZE_SHIFT

# By a sum or a difference and the instruction that makes its second operand, each without its variant:
# the instruction that does both, and how much wider the sum's lanes are than those that this is sized by.
_ACCUMULATING: Final = {
    (neon.ADD, neon.MUL & _PLAIN): (neon.MLA, 0),
    (neon.SUB, neon.MUL & _PLAIN): (neon.MLS, 0),
    (neon.ADD, neon.SMULL): (neon.SMLAL, _ONE_WIDER),
    (neon.SUB, neon.SMULL): (neon.SMLSL, _ONE_WIDER),
    (neon.SQADD, neon.SQDMULL): (neon.SQDMLAL, _ONE_WIDER),
    (neon.SQSUB, neon.SQDMULL): (neon.SQDMLSL, _ONE_WIDER),
    (neon.ADD, neon.SABD & _PLAIN): (neon.SABA, 0),
    (neon.ADD, neon.SADDLP & _PLAIN): (neon.SADALP, _ONE_WIDER),
}
_WORDS: Final = 2 << neon.SIZE_SHIFT
_DOUBLES: Final = 1 << neon.SIZE_SHIFT


def _by_element_forms() -> dict[int, tuple[i64, i64]]:
    """Return, for each product, the form that takes one lane of its second factor, and the size of that lane.

    Narrower lanes would have to be in the first sixteen registers.
    """
    forms: dict[int, tuple[i64, i64]] = {}
    for word, indexed in (
        (neon.FMUL, neon.FMUL_ELEMENT),
        (neon.FMLA, neon.FMLA_ELEMENT),
        (neon.FMLS, neon.FMLS_ELEMENT),
    ):
        forms[word], forms[word | _DOUBLES] = (indexed, 4), (indexed | _DOUBLES, WORD)
    for word, indexed in (
        (neon.MUL, neon.MUL_ELEMENT),
        (neon.MLA, neon.MLA_ELEMENT),
        (neon.MLS, neon.MLS_ELEMENT),
    ):
        forms[word | _WORDS] = (indexed | _WORDS, 4)
    for word, indexed in (
        (neon.SMULL, neon.SMULL_ELEMENT),
        (neon.SMLAL, neon.SMLAL_ELEMENT),
        (neon.SMLSL, neon.SMLSL_ELEMENT),
        (neon.SDOT, neon.SDOT_ELEMENT),
    ):
        for variant in (
            _WORDS,
            _WORDS | neon.FULL,
            _WORDS | neon.UNSIGNED,
            _WORDS | neon.FULL | neon.UNSIGNED,
        ):
            forms[word & _PLAIN | variant] = (indexed & _PLAIN | variant, 4)
    return forms


_BY_ELEMENT: Final = _by_element_forms()


def operate(builder: AArch64Builder, word: i64, result: i64, value: Value, third: i64) -> None:
    """Emit an instruction on a value's `a` and `b`. `third` is the destination's old value, or with ADDEND, fills Ra."""
    a, b = value.a, value.b
    if word in _BY_ELEMENT:
        indexed, size = _BY_ELEMENT[word]
        if _copied_lane(builder, b, size) is None:
            a, b = b, a
        if (copies := _copied_lane(builder, b, size)) is None:
            a, b = b, a
        else:
            word, b = (
                neon.by_element(indexed, (copies.aux & neon.LANE) // neon.SHIFT_UNIT // 2 & -size),
                copies.a,
            )
    first = builder.register(a)
    second = i64(NONE) if b == NONE else builder.register(b)
    old = i64(NONE) if third == NONE else builder.register(third)
    if old == NONE or value.imm == neon.ADDEND:
        builder.compute(word, VECTOR_SIZE, result, first, second, 0, old)
    else:
        update(builder, word, result, old, first, second)


def _copied_lane(builder: AArch64Builder, id: i64, size: i64) -> Value | None:
    """Return the DUP of this block that a register is, if it copies a lane of a size."""
    value = builder.values[id]
    if value.op == op.BITCAST and value.block == builder.block:
        value = builder.values[value.a]
    if value.op != op.TARGET_OPERATION or value.block != builder.block or value.aux & ~neon.LANE != neon.DUP:
        return None
    return value if _lane_size(value.aux) == size else None


def _lane_size(copy: i64) -> i64:
    field = (copy & neon.LANE) // neon.SHIFT_UNIT
    return field & -field


def accumulate(builder: AArch64Builder, result: i64, value: Value) -> bool:
    """Merge a sum or a difference with the making of a term."""
    kind = value.aux & ~neon.SIZE
    commutes = kind == neon.ADD or kind == neon.SQADD
    if not commutes and kind != neon.SUB and kind != neon.SQSUB:
        return False
    for total, id in [(value.a, value.b), (value.b, value.a)] if commutes else [(value.a, value.b)]:
        term = builder.values[id]
        if term.op == op.TARGET_OPERATION and builder.is_private(id):
            word = _accumulating(kind, value.aux & neon.SIZE, term.aux)
            if word != NONE:
                operate(builder, word, result, term, total)
                return True
    return False


def _accumulating(kind: i64, size: i64, term: i64) -> i64:
    shift = term & ~(neon.SHIFT_AMOUNT | neon.UNSIGNED) | neon.FULL
    if kind == neon.ADD and (shift == neon.SSHR or shift == neon.SRSHR):
        lane_bytes = (term & neon.SHIFT_AMOUNT) // neon.SHIFT_UNIT >> 3  # and some lower bits
        return term | neon.ACCUMULATES if lane_bytes >> (size >> neon.SIZE_SHIFT) == 1 else i64(NONE)
    both = _ACCUMULATING.get((kind, term & _PLAIN))
    if both is None or (term & neon.SIZE) + both[1] != size:
        return NONE
    if term & _PLAIN == neon.MUL & _PLAIN:
        return i64(NONE) if term & neon.UNSIGNED else both[0] | size  # that would be PMUL
    return both[0] & _PLAIN | term & _VARIANT


def load_copies(builder: AArch64Builder, result: i64, value: Value) -> bool:
    """Select a DUP of a scalar that was loaded just for it as `ld1r`."""
    if value.aux & ~neon.LANE != neon.DUP_GENERAL and value.aux & ~neon.LANE != neon.DUP:
        return False
    load, size = builder.values[value.a], _lane_size(value.aux)
    # The insertion that the DUP stands for is dead, but it counts as a use.
    if (
        load.op != op.LOAD
        or load.type.size != size
        or load.uses > 2
        or load.flags
        or load.block != builder.block
    ):
        return False
    if load.epoch != builder.epoch or load.is_wanted or builder.values[load.a].op == op.ADDRESS:
        return False
    builder.later_accesses.clear()  # no store may merge with one on the other side
    word = neon.LD1R | neon.FULL | lowest(size) << neon.STRUCTURE_SIZE_SHIFT
    builder.compute(word, VECTOR_SIZE, result, builder.register(load.a))
    return True


def update(builder: AArch64Builder, word: i64, result: i64, old: i64, first: i64, second: i64) -> None:
    """Emit an instruction that reads its destination."""
    instruction = builder.emit(word, VECTOR_SIZE)
    builder.use(instruction, old, NO_ROLE)
    builder.use(instruction, first, A)
    if second != NONE:
        builder.use(instruction, second, B)
    builder.define(instruction, result, DST | TIED)
