"""Keep one copy of each list of ranges.

A value that is passed down through inlined calls is the same list of locations in each, and a call that only makes
another covers the same code.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.debug.description import RANGE_FIELDS
from bitmill.codegen.debug.expressions import ExpressionWriter
from bitmill.support.pairs import PairTable
from bitmill.support.tables import NONE, Stack

_MULTIPLIER: Final = 1021
_HASH_MASK: Final = (1 << 48) - 1


@final
class ListSharer:
    """Knows one function's lists at a time."""

    def __init__(self, ranges: Stack, writer: ExpressionWriter) -> None:
        self._ranges: Final = ranges
        self._writer: Final = writer
        self._known: Final = PairTable()  # by hash and length: the first such list

    def reset(self) -> None:
        """Start on another function."""
        self._known.clear()

    def share(self, first: i64) -> i64:
        """Return where the list that ends the ranges starts. If it repeats another, it is taken back for that one."""
        ranges = self._ranges
        length, hash = ranges.size - first, self._hash(first)
        earlier = self._known.get(hash, length)
        if earlier == NONE:
            self._known.put(hash, length, first)
        if earlier == NONE or not self._is_same(earlier, first):
            return first
        if ranges[first + 2] < ranges[first + 3]:
            self._writer.retract(ranges[first + 2])
        ranges.size = first
        return earlier

    def _hash(self, first: i64) -> i64:
        ranges, out = self._ranges.items, self._writer.out
        hash: i64 = 0
        for row in range(first, self._ranges.size, RANGE_FIELDS):
            hash = (hash * _MULTIPLIER + ranges[row] + ranges[row + 1]) & _HASH_MASK
        for place in range(ranges[first + 2], ranges[first + 3]):
            hash = (hash * _MULTIPLIER + i64(out[place])) & _HASH_MASK
        return hash

    def _is_same(self, other: i64, first: i64) -> bool:
        ranges = self._ranges.items
        for row in range(first, self._ranges.size, RANGE_FIELDS):
            if ranges[row] != ranges[other] or ranges[row + 1] != ranges[other + 1]:
                return False
            if not self._writer.repeats(
                ranges[other + 2], ranges[other + 3], ranges[row + 2], ranges[row + 3]
            ):
                return False
            other += RANGE_FIELDS
        return True
