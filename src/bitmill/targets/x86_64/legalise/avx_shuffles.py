"""Fill a 256-bit register with lanes of others.

Most instructions keep lanes within their 128-bit half. So the general way is to bring the halves that are needed
into place first, and then shuffle within them. AVX2 can also permute lanes of 32 and 64 bits freely.

A mask's length gives the lane width, and it counts the lanes of all the sources in turn. A *piece* is one half of a
source, counted in the same way.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir.types import (
    FLOAT_KIND,
    I32,
    V2F64,
    V4I64,
    V8I32,
)
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import lanes, reloads
from bitmill.legalise.vector import shuffle_masks as patterns
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise import sse_shuffles
from bitmill.targets.x86_64.legalise.instructions import instruction

_HALVES: Final = 2
_MIDDLE_SWAPPED: Final = 0b11_01_10_00  # the selector of the quarters 0, 2, 1 and 3


def build(edit: Editor, sources: list[i64], mask: list[i64]) -> i64:
    """Return a wide register of any type, or NONE if it is best filled half by half."""
    count: i64 = len(mask)
    if not lanes.is_wide(edit.type(sources[0])):
        sources = [lanes.widen_registers(edit, [source])[0] for source in sources]
        mask = [
            i64(NONE) if selected == NONE else selected + selected // (count // 2) * (count // 2)
            for selected in mask
        ]
    if patterns.match(mask, patterns.consecutive(count, 0)) and len(sources) == 1:
        return sources[0]
    while len(mask) > _HALVES and (wider := patterns.widened(mask)) is not None:
        mask = wider
    if len(mask) == _HALVES:
        return _pair(edit, sources, mask[0], mask[1])
    has_avx2 = edit.has_feature(features.AVX2)
    if max(mask[len(mask) // 2 :]) == NONE or (len(mask) > V8I32.count and not has_avx2):
        return NONE
    if _stays_in_halves(mask):
        return _within_halves(edit, sources, mask)
    special = _across_halves(edit, sources, mask) if has_avx2 else i64(NONE)
    if special != NONE:
        return special
    lower, upper = _pieces(mask)
    placed = _placed(mask, lower, upper)
    is_simple = len(lower) <= 2 and _repeated(placed) is not None
    if has_avx2 and len(mask) <= V8I32.count and not is_simple:
        return _combine(edit, sources, mask)
    if not is_simple:
        lower, upper = _with_few_moves(lower, upper)
        placed = _placed(mask, lower, upper)
    return _within_halves(edit, [_pair(edit, sources, lower[n], upper[n]) for n in range(len(lower))], placed)


def _stays_in_halves(mask: list[i64]) -> bool:
    half = len(mask) // 2
    return all(mask[lane] == NONE or mask[lane] // half % 2 == lane // half for lane in range(len(mask)))


def _pieces(mask: list[i64]) -> tuple[list[i64], list[i64]]:
    """Return the pieces that the lower half needs, and as many for the upper, of which some may be NONE."""
    half = len(mask) // 2
    lower, upper = [
        sorted(patterns.distinct([i64(NONE) if selected == NONE else selected // half for selected in part]))
        for part in (mask[:half], mask[half:])
    ]
    return lower + [NONE] * (len(upper) - len(lower)), upper + [NONE] * (len(lower) - len(upper))


def _with_few_moves(lower: list[i64], upper: list[i64]) -> tuple[list[i64], list[i64]]:
    """Pair the pieces anew, so that those of one source go together."""
    together = [piece for piece in lower if piece != NONE and piece ^ 1 in upper]
    partners = [piece ^ 1 for piece in together]
    return (
        together + [piece for piece in lower if piece not in together],
        partners + [piece for piece in upper if piece not in partners],
    )


def _placed(mask: list[i64], lower: list[i64], upper: list[i64]) -> list[i64]:
    """Restate a mask on the registers that pair up those pieces."""
    count, half = len(mask), len(mask) // 2
    return [
        i64(NONE)
        if mask[lane] == NONE
        else (lower if lane < half else upper).index(mask[lane] // half) * count
        + lane // half * half
        + mask[lane] % half
        for lane in range(count)
    ]


def _pair(edit: Editor, sources: list[i64], lower: i64, upper: i64) -> i64:
    """Return the register that has two pieces."""
    lower, upper = upper & ~1 if lower == NONE else lower, lower | 1 if upper == NONE else upper
    first, second = sources[lower // 2], sources[upper // 2]
    if first == second and lower < upper:
        return first
    is_apart = first in edit.memo.halves or second in edit.memo.halves
    if lower % 2 == 0 and upper % 2 == 1 and not is_apart:
        return sse_shuffles.blend(edit, first, second, [0, 1])
    if _is_free(edit, first, lower % 2 == 1) and _is_free(edit, second, upper % 2 == 1):
        return lanes.concatenate(
            edit, lanes.half(edit, first, lower % 2 == 1), lanes.half(edit, second, upper % 2 == 1)
        )
    if first == second and edit.has_feature(features.AVX2):
        quarters = patterns.narrowed([lower % 2, upper % 2])
        return instruction(edit, sse.VPERMQ, edit.type(first), first, NONE, sse.selector(quarters))
    return edit.native(
        sse.VPERM2F128, edit.type(first), first, second, lower % 2 | (_HALVES + upper % 2) << 4
    )


def halves_in_order(edit: Editor, registers: list[i64]) -> list[i64]:
    """Return the registers that have all the lower halves of some, and then all the upper."""
    pieces = [2 * n + upper for upper in range(_HALVES) for n in range(len(registers))]
    return [_pair(edit, registers, pieces[n], pieces[n + 1]) for n in range(0, len(pieces), 2)]


def _is_free(edit: Editor, register: i64, upper: bool) -> bool:
    """Whether a half can be had with no shuffle."""
    return not upper or register in edit.memo.halves or edit.value(register).is_constant()


def _repeated(mask: list[i64]) -> list[i64] | None:
    """Return the mask for 128 bits that both halves follow, if there is one. No lane changes halves."""
    half = len(mask) // 2
    within = [
        i64(NONE) if selected == NONE else selected // len(mask) * half + selected % half for selected in mask
    ]
    merged = [max(within[lane], within[half + lane]) for lane in range(half)]
    return merged if all(within[lane] in (NONE, merged[lane % half]) for lane in range(len(mask))) else None


def _within_halves(edit: Editor, sources: list[i64], mask: list[i64]) -> i64:
    shared = _repeated(mask) if len(sources) <= 2 else None
    if shared is not None:
        return sse_shuffles.build(edit, sources[0], sources[1] if len(sources) > 1 else i64(NONE), shared)
    if len(sources) > 1:
        return _combine(edit, sources, mask)
    type, half = edit.type(sources[0]), len(mask) // 2
    within = [i64(NONE) if selected == NONE else selected % half for selected in mask]
    if len(mask) == V4I64.count:
        selector = sum([max(within[lane], 0) << lane for lane in range(len(mask))])
        return edit.native(sse.VPERMILPD_BY, type, sources[0], NONE, selector)
    if len(mask) == V8I32.count:
        return edit.native(sse.VPERMILPS, type, sources[0], _indices(edit, within))
    return _look_up(edit, sources[0], mask)


def _look_up(edit: Editor, source: i64, mask: list[i64]) -> i64:
    type = edit.type(source)
    within = [i64(NONE) if selected == NONE else selected % (len(mask) // 2) for selected in mask]
    return edit.native(
        sse.PSHUFB, type, source, edit.from_pattern(type, patterns.byte_indices(within, type.size))
    )


def _indices(edit: Editor, mask: list[i64]) -> i64:
    data = b"".join([int(max(selected, 0)).to_bytes(I32.size, "little") for selected in mask])
    return edit.from_pattern(V8I32, int.from_bytes(data, "little"))


def _combine(edit: Editor, sources: list[i64], mask: list[i64]) -> i64:
    """Blend and then permute, if no two sources are needed for one place. Else permute each and then blend."""
    count: i64 = len(mask)
    owners: list[i64] = [NONE] * count
    for selected in patterns.distinct(mask):
        owners[selected % count] = selected // count
    if all(selected == NONE or owners[selected % count] == selected // count for selected in mask):
        within = [i64(NONE) if selected == NONE else selected % count for selected in mask]
        return _permute(edit, blend_all(edit, sources, owners), within)
    if count > V8I32.count:  # a look-up leaves zeros, which are quicker to merge than to blend
        result = _look_up(edit, sources[0], patterns.from_source(mask, 0))
        for number in range(1, len(sources)):
            looked_up = _look_up(edit, sources[number], patterns.from_source(mask, number))
            result = instruction(edit, sse.POR, edit.type(result), result, looked_up)
        return result
    permuted = [_permute(edit, sources[n], patterns.from_source(mask, n)) for n in range(len(sources))]
    return blend_all(
        edit, permuted, [i64(NONE) if selected == NONE else selected // count for selected in mask]
    )


def blend_all(edit: Editor, sources: list[i64], owners: list[i64]) -> i64:
    """Take each lane, in its place, from the register that its owner numbers."""
    result = sources[0]
    for number in range(1, len(sources)):
        choices = [i64(1) if owner == number else i64(0) for owner in owners]
        result = sse_shuffles.blend(edit, result, sources[number], choices)
    return result


def _permute(edit: Editor, source: i64, mask: list[i64]) -> i64:
    if _stays_in_halves(mask):
        return _within_halves(edit, [source], mask)
    if len(mask) == V4I64.count:
        return instruction(edit, sse.VPERMQ, edit.type(source), source, NONE, sse.selector(mask))
    return instruction(edit, sse.VPERMD, edit.type(source), _indices(edit, mask), source)


def _across_halves(edit: Editor, sources: list[i64], mask: list[i64]) -> i64:
    """Use what AVX2 has for a broadcast, a permutation, an interleaving or its inverse, or return NONE."""
    count: i64 = len(mask)
    if len(sources) == 1:
        for which in range(2):
            if count > V8I32.count and patterns.match(mask, patterns.interleaved(count, which), True):
                within = [selected % (count // 2) for selected in patterns.interleaved(count // 2, which)]
                return sse_shuffles.build(edit, swap_middle(edit, sources[0]), NONE, within)
        broadcast = _broadcast(edit, sources[0], mask)
        return _permute(edit, sources[0], mask) if broadcast == NONE and count <= V8I32.count else broadcast
    if len(sources) > 2:
        return NONE
    for a, b, order in ((sources[0], sources[1], mask), (sources[1], sources[0], patterns.exchanged(mask))):
        for which in range(2):
            if patterns.match(order, patterns.interleaved(count, which)):
                within = patterns.interleaved(count // 2, which)
                return sse_shuffles.build(edit, swap_middle(edit, a), swap_middle(edit, b), within)
            if patterns.match(order, patterns.alternate(count, which)):
                return swap_middle(
                    edit, sse_shuffles.build(edit, a, b, patterns.alternate(count // 2, which))
                )
    return NONE


def swap_middle(edit: Editor, register: i64) -> i64:
    """Exchange the second and third quarters of a register. This needs AVX2."""
    return instruction(edit, sse.VPERMQ, edit.type(register), register, NONE, _MIDDLE_SWAPPED)


def _broadcast(edit: Editor, source: i64, mask: list[i64]) -> i64:
    type, lane, half = edit.type(source), max(mask), len(mask) // 2
    if len(patterns.distinct(mask)) > 1:
        return NONE
    size = type.size // len(mask)
    scalar = reloads.piece(edit, source, lane * size, size)
    if scalar == NONE:
        if lane % half or not _is_free(edit, source, lane >= half):
            return NONE
        scalar = lanes.half(edit, source, lane >= half)
    is_double = half == V2F64.count and type.element.kind == FLOAT_KIND
    return instruction(edit, sse.VBROADCASTSD if is_double else sse_shuffles.BROADCASTS[half], type, scalar)
