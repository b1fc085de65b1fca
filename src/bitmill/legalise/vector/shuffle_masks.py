"""Recognise patterns in a shuffle mask: for each lane of the result, a lane of two registers, or NONE."""

from typing import Final

from mypy_extensions import i64

from bitmill.legalise.shapes import REGISTER_BYTES
from bitmill.support.tables import NONE

_OUT_OF_RANGE: Final = 0xFF


def match(mask: list[i64], pattern: list[i64], one_source: bool = False) -> bool:
    """Whether a mask follows a pattern wherever it matters. With `one_source`, both registers are the same."""
    limit = len(mask) if one_source else 2 * len(mask)
    return all(mask[lane] == NONE or mask[lane] == pattern[lane] % limit for lane in range(len(mask)))


def is_blend(mask: list[i64]) -> bool:
    """Whether every lane keeps its place."""
    return all(mask[lane] == NONE or mask[lane] % len(mask) == lane for lane in range(len(mask)))


def exchanged(mask: list[i64]) -> list[i64]:
    """Return the mask that gives the same result when the registers trade places."""
    return [i64(NONE) if selected == NONE else selected ^ len(mask) for selected in mask]


def from_source(mask: list[i64], source: i64) -> list[i64]:
    """Return a mask's lanes from one of the registers, counted within it."""
    count = len(mask)
    return [
        selected % count if selected != NONE and selected // count == source else i64(NONE)
        for selected in mask
    ]


def widened(mask: list[i64]) -> list[i64] | None:
    """Return the same shuffle on lanes twice as wide, if there is one."""
    wide: list[i64] = []
    for lane in range(0, len(mask), 2):
        even, odd = mask[lane], mask[lane + 1]
        pair = i64(NONE) if even == odd == NONE else max(even, odd) // 2
        if not (even == NONE or even == 2 * pair) or not (odd == NONE or odd == 2 * pair + 1):
            return None
        wide.append(pair)
    return wide


def byte_indices(mask: list[i64], width: i64 = REGISTER_BYTES) -> int:
    """Return the register of byte numbers for a table look-up. Lanes that do not matter come out zero."""
    size = width // len(mask)
    indices = [
        i64(_OUT_OF_RANGE) if selected == NONE else selected * size + byte
        for selected in mask
        for byte in range(size)
    ]
    return int.from_bytes(bytes(indices), "little")


def distinct(mask: list[i64]) -> list[i64]:
    """Return the lanes that are picked, each once, in order of appearance."""
    return [selected for selected in dict.fromkeys(mask) if selected != NONE]


def sources_used(sources: list[i64], mask: list[i64], count: i64) -> list[i64]:
    """Return the registers, of so many lanes each, that a mask picks from."""
    return distinct([i64(NONE) if selected == NONE else sources[selected // count] for selected in mask])


def renumbered(sources: list[i64], kept: list[i64], mask: list[i64], count: i64) -> list[i64]:
    """Return the mask that picks the same from another list of registers. Lanes of any that it lacks are NONE."""
    origins = [i64(NONE) if selected == NONE else sources[selected // count] for selected in mask]
    return [
        kept.index(origins[lane]) * count + mask[lane] % count if origins[lane] in kept else i64(NONE)
        for lane in range(len(mask))
    ]


def narrowed(mask: list[i64], factor: i64 = 2) -> list[i64]:
    """Return the same shuffle on lanes that are each split into several."""
    return [
        i64(NONE) if selected == NONE else factor * selected + part
        for selected in mask
        for part in range(factor)
    ]


def distance(mask: list[i64]) -> i64:
    """Return how far down the first lane that matters is moved."""
    for lane in range(len(mask)):
        if mask[lane] != NONE:
            return mask[lane] - lane
    return 0


def start_of(mask: list[i64], stride: i64) -> i64:
    """Return the lane from which a mask goes on in equal steps, or NONE."""
    starts = {mask[n] - n * stride for n in range(len(mask)) if mask[n] != NONE}
    return max(i64(starts.pop()), i64(NONE)) if len(starts) == 1 else i64(NONE)


def consecutive(count: i64, start: i64) -> list[i64]:
    """Return the pattern that takes lanes in order."""
    return [start + lane for lane in range(count)]


def interleaved(count: i64, half: i64) -> list[i64]:
    """Return the pattern that alternates between the lower, or the upper, halves of the registers."""
    return [half * count // 2 + lane // 2 + lane % 2 * count for lane in range(count)]


def alternate(count: i64, parity: i64) -> list[i64]:
    """Return the pattern that takes the even lanes, or the odd ones."""
    return [2 * lane + parity for lane in range(count)]
