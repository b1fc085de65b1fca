"""Sort ids by a float. `sorted` would box every key and id."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NO_IDS, reserved

_RUN: Final = 8  # items that are kept sorted as they come


@final
@mypyc_attr(acyclic=True)
class Ranking:
    """Items in order of descending key, and equal ones in the order in which they were added."""

    def __init__(self) -> None:
        self.size: i64 = 0
        self._keys = vec[float]()
        self._items = NO_IDS
        self._order = NO_IDS  # positions in the two tables above
        self._spare = NO_IDS

    def clear(self) -> None:
        """Remove all items."""
        self.size = 0

    def add(self, item: i64, key: float) -> None:
        """Add an item."""
        position = self.size
        self.size = position + 1
        if position == len(self._items):
            self._keys = append(self._keys, key)
            self._items = append(self._items, item)
        else:
            self._keys[position] = key
            self._items[position] = item

    def sort(self) -> None:
        """Put the items in order."""
        size = self.size
        self._order = reserved(self._order, size)
        _sort_runs(self._keys, self._order, size)
        run: i64 = _RUN
        while run < size:
            merged = reserved(self._spare, size)
            _merge_runs(self._keys, self._order, merged, size, run)
            self._order, self._spare = merged, self._order
            run *= 2

    def item(self, rank: i64) -> i64:
        """Return one of the sorted items."""
        return self._items[self._order[rank]]

    def key(self, rank: i64) -> float:
        """Return the key of one of the sorted items."""
        return self._keys[self._order[rank]]


def _sort_runs(keys: vec[float], order: vec[i64], size: i64) -> None:
    for position in range(size):
        key, hole = keys[position], position
        while hole & (_RUN - 1) and keys[order[hole - 1]] < key:
            order[hole] = order[hole - 1]
            hole -= 1
        order[hole] = position


def _merge_runs(keys: vec[float], order: vec[i64], merged: vec[i64], size: i64, run: i64) -> None:
    start: i64 = 0
    while start < size:
        middle, end = min(start + run, size), min(start + 2 * run, size)
        left, right = start, middle
        while left < middle and right < end:
            first, second = order[left], order[right]
            takes_second = i64(keys[second] > keys[first])  # a number, so that no branch depends on it
            merged[start] = first + (second - first) * takes_second
            left += 1 - takes_second
            right += takes_second
            start += 1
        rest = left if left < middle else right
        for position in range(start, end):
            merged[position] = order[rest + position - start]
        start = end
