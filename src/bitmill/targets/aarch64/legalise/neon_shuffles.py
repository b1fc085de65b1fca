"""Choose the instructions for a shuffle of one or two registers."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND, I8, I64, V2I64, V16I8, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import shuffle_masks as patterns
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon

_REVERSALS: Final = {2: neon.REV16, 4: neon.REV32, 8: neon.REV64}  # by the bytes in each group
_UPPER_HALF: Final[i64] = neon.source_lane(neon.EXT, shapes.WORD_BYTES, 1)


def build(edit: Editor, a: i64, b: i64, shuffle_mask: list[i64]) -> i64:
    """Pick lanes from `a` and then `b`, which is NONE if unused."""
    if b != NONE and (joined := _narrow_into_upper_half(edit, a, b, shuffle_mask)) != NONE:
        return joined
    lanes_now: list[i64] | None = shuffle_mask
    while lanes_now is not None:
        single = _one_instruction(edit, a, b, lanes_now)
        if single == NONE and b != NONE:
            single = _one_instruction(edit, b, a, patterns.exchanged(lanes_now))
        if single != NONE:
            return single
        lanes_now = patterns.widened(lanes_now) if len(lanes_now) > V2I64.count else None
    first = edit.native(
        neon.TBL, edit.type(a), a, _table_indices(edit, patterns.from_source(shuffle_mask, 0))
    )
    if b == NONE:
        return first
    return edit.native(
        neon.TBX, edit.type(a), b, _table_indices(edit, patterns.from_source(shuffle_mask, 1)), 0, first
    )


def source_of_upper_half(edit: Editor, id: i64) -> i64:
    """Return the register whose upper half a register starts with, or an I64 is; or else NONE."""
    value = _without_casts(edit, id)
    is_word = value.op == op.EXTRACT_ELEMENT and value.type is I64 and edit.is_integer(value.b, 1)
    return value.a if is_word or (edit.is_native(value.id, _UPPER_HALF) and value.a == value.b) else i64(NONE)


def upper_halves(edit: Editor, a: i64, b: i64) -> list[i64]:
    """Return the registers whose upper halves two operands are, or nothing. One may be the same in both halves."""
    wholes = [source_of_upper_half(edit, a), source_of_upper_half(edit, b)]
    if wholes[0] == NONE and wholes[1] != NONE and has_equal_halves(edit, a):
        return [a, wholes[1]]
    if wholes[1] == NONE and wholes[0] != NONE and has_equal_halves(edit, b):
        return [wholes[0], b]
    return [] if NONE in wholes else wholes


def has_equal_halves(edit: Editor, id: i64) -> bool:
    """Whether a value is a register of which either half will do."""
    register = _without_casts(edit, id)
    if register.op == op.TARGET_OPERATION:
        return register.aux & ~neon.LANE in (neon.DUP, neon.DUP_GENERAL)
    if register.op != op.BITS or not shapes.is_vector(register.type):
        return False
    return register.constant.data[: I64.size] == register.constant.data[I64.size :]


def _without_casts(edit: Editor, id: i64) -> Value:
    value = edit.value(id)
    while value.op == op.BITCAST and shapes.is_vector(value.type):
        value = edit.value(value.a)
    return value


def _narrow_into_upper_half(edit: Editor, a: i64, b: i64, shuffle_mask: list[i64]) -> i64:
    """An instruction that narrows into a lower half can instead fill the upper half of the other register."""
    upper = _without_casts(edit, b)
    if upper.op != op.TARGET_OPERATION or upper.imm != neon.NARROWS:
        return NONE
    count, half = len(shuffle_mask), len(shuffle_mask) // 2
    if not patterns.match(shuffle_mask, patterns.consecutive(half, 0) + patterns.consecutive(half, count)):
        return NONE
    return edit.native(upper.aux | neon.FULL, edit.type(a), upper.a, upper.b, 0, a)


def _one_instruction(edit: Editor, a: i64, b: i64, shuffle_mask: list[i64]) -> i64:
    count: i64 = len(shuffle_mask)
    size = shapes.REGISTER_BYTES // count
    element = shapes.integer_type(I8.bits * size)
    type = edit.type(a)
    if b == NONE and len(patterns.distinct(shuffle_mask)) == 1:
        return _duplicate(edit, a, size, max(shuffle_mask))
    moved_together = _permute(edit, a, b, shuffle_mask, element, neon.FULL)
    if moved_together == NONE and (lower := _within_lower_halves(shuffle_mask)):
        moved_together = _permute(edit, a, b, lower, element, 0)
    if moved_together != NONE:
        return moved_together
    for group, word in _REVERSALS.items():
        if group > size and patterns.match(
            shuffle_mask, [lane ^ (group // size - 1) for lane in range(count)]
        ):
            return edit.native(neon.sized(word, element), type, a)
    moved = [lane for lane in range(count) if shuffle_mask[lane] != NONE and shuffle_mask[lane] != lane]
    if len(moved) != 1:
        return NONE
    selected = shuffle_mask[moved[0]]
    word = neon.source_lane(neon.lane(neon.INS, size, moved[0]), size, selected % count)
    return edit.native(word, type, a if selected < count else b, NONE, 0, a)


def _within_lower_halves(shuffle_mask: list[i64]) -> list[i64]:
    """Return the same shuffle of 64-bit registers, or nothing."""
    count, half = len(shuffle_mask), len(shuffle_mask) // 2
    if half < 2 or max(shuffle_mask[half:]) != NONE:
        return []
    if any(lane != NONE and lane % count >= half for lane in shuffle_mask):
        return []
    return [lane - half if lane >= count else lane for lane in shuffle_mask[:half]]


def _permute(edit: Editor, a: i64, b: i64, shuffle_mask: list[i64], element: Type, width: i64) -> i64:
    """Find a ZIP, UZP, TRN or EXT. `width` is FULL, or 0 for the lower halves."""
    count: i64 = len(shuffle_mask)
    type, alone = edit.type(a), b == NONE
    other = a if alone else b
    for half in range(2):
        transposed = [lane - lane % 2 + half + lane % 2 * count for lane in range(count)]
        for word, pattern in (
            (neon.ZIP1, patterns.interleaved(count, half)),
            (neon.UZP1, patterns.alternate(count, half)),
            (neon.TRN1, transposed),
        ):
            if patterns.match(shuffle_mask, pattern, alone):
                chosen = neon.sized(word | half * neon.SECOND_HALF, element)
                return edit.native(chosen & ~neon.FULL | width, type, a, other)
    start = patterns.distance(shuffle_mask) % count
    if start and patterns.match(shuffle_mask, patterns.consecutive(count, start), alone):
        return edit.native(
            neon.source_lane(neon.EXT, element.size, start) & ~neon.FULL | width, type, a, other
        )
    return NONE


def _duplicate(edit: Editor, register: i64, size: i64, index: i64) -> i64:
    source = edit.value(register)
    element = source.type.element
    inserted = source.op == op.INSERT_ELEMENT and element.size == size and edit.is_integer(source.c, index)
    if inserted and element.kind == FLOAT_KIND:
        return edit.native(neon.lane(neon.DUP, size, 0), source.type, source.b)
    if inserted:
        return edit.native(neon.lane(neon.DUP_GENERAL, size, 0), source.type, source.b)
    return edit.native(neon.lane(neon.DUP, size, index), source.type, register)


def _table_indices(edit: Editor, shuffle_mask: list[i64]) -> i64:
    return edit.from_pattern(V16I8, patterns.byte_indices(shuffle_mask))
