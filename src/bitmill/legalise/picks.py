"""Recognise patterns in a shuffle's picks: for each lane of the result, a lane of two registers, or NONE."""

from typing import Final

from mypy_extensions import i64

from bitmill.legalise.shapes import REGISTER_BYTES
from bitmill.support.tables import NONE

_OUT_OF_RANGE: Final = 0xFF


def match(picks: list[i64], pattern: list[i64], one_source: bool = False) -> bool:
    """Whether picks follow a pattern wherever they matter. With `one_source`, both registers are the same."""
    limit = len(picks) if one_source else 2 * len(picks)
    return all(picks[lane] == NONE or picks[lane] == pattern[lane] % limit for lane in range(len(picks)))


def exchanged(picks: list[i64]) -> list[i64]:
    """Return the picks that give the same result when the registers trade places."""
    return [i64(NONE) if pick == NONE else pick ^ len(picks) for pick in picks]


def from_source(picks: list[i64], source: i64) -> list[i64]:
    """Return the picks from one of the registers, counted within it."""
    count = len(picks)
    return [pick % count if pick != NONE and pick // count == source else i64(NONE) for pick in picks]


def widened(picks: list[i64]) -> list[i64] | None:
    """Return the same shuffle on lanes twice as wide, if there is one."""
    wide: list[i64] = []
    for lane in range(0, len(picks), 2):
        even, odd = picks[lane], picks[lane + 1]
        pair = i64(NONE) if even == odd == NONE else max(even, odd) // 2
        if not (even == NONE or even == 2 * pair) or not (odd == NONE or odd == 2 * pair + 1):
            return None
        wide.append(pair)
    return wide


def byte_indices(picks: list[i64]) -> int:
    """Return the register of byte numbers for a table look-up. Lanes that do not matter come out zero."""
    size = REGISTER_BYTES // len(picks)
    indices = [
        i64(_OUT_OF_RANGE) if pick == NONE else pick * size + byte for pick in picks for byte in range(size)
    ]
    return int.from_bytes(bytes(indices), "little")


def distinct(picks: list[i64]) -> list[i64]:
    """Return the lanes that are picked, each once, in order of appearance."""
    return [pick for pick in dict.fromkeys(picks) if pick != NONE]


def distance(picks: list[i64]) -> i64:
    """Return how far down the first lane that matters is moved."""
    for lane in range(len(picks)):
        if picks[lane] != NONE:
            return picks[lane] - lane
    return 0


def consecutive(count: i64, start: i64) -> list[i64]:
    """Return the pattern that takes lanes in order."""
    return [start + lane for lane in range(count)]


def interleaved(count: i64, half: i64) -> list[i64]:
    """Return the pattern that alternates between the lower, or the upper, halves of the registers."""
    return [half * count // 2 + lane // 2 + lane % 2 * count for lane in range(count)]


def alternate(count: i64, parity: i64) -> list[i64]:
    """Return the pattern that takes the even lanes, or the odd ones."""
    return [2 * lane + parity for lane in range(count)]
