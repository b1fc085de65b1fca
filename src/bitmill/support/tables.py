"""Dense tables indexed by small integer ids."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

NONE: Final = -1
"""The absent id. Never index with it: that silently reads the last element."""


_SHORT_RUN: Final = 8

NO_IDS: Final = vec[i64]()
"""An empty table to start from. Making a new one costs a call, and appending never changes this one."""


def filled(value: i64, count: i64) -> vec[i64]:
    """Return a table of `count` copies of `value`."""
    return vec[i64]([value] * count)


def table_of(items: list[i64]) -> vec[i64]:
    """Return a list as a table. The constructor would first try the buffer protocol, which is slow to fail."""
    table = filled(0, len(items))
    for index in range(len(table)):
        table[index] = items[index]
    return table


def identities(count: i64) -> vec[i64]:
    """Return the table that maps each index to itself."""
    table = filled(0, count)
    for index in range(count):
        table[index] = index
    return table


def zeros(count: i64) -> vec[float]:
    """Return a table of `count` floats."""
    return vec[float]([0.0] * count)


@final
@mypyc_attr(acyclic=True)
class Lists:
    """A list for each key, all in one table: that of key k is `items[first[k]:first[k + 1]]`."""

    def __init__(self, first: vec[i64], items: vec[i64]) -> None:
        self.first = first
        self.items = items


def group(keys: vec[i64], items: vec[i64], key_count: i64) -> Lists:
    """List items under their keys, keeping their order."""
    first = filled(0, key_count + 1)
    for key in keys:
        first[key] += 1
    for key in range(key_count):
        first[key + 1] += first[key]
    grouped = filled(0, len(items))
    index = len(items)
    while index > 0:
        index -= 1
        first[keys[index]] -= 1
        grouped[first[keys[index]]] = items[index]
    return Lists(first, grouped)


def descending(keys: vec[float]) -> vec[i64]:
    """Return the positions of the keys from greatest to least, equal ones in their own order.

    This is a merge sort, because `sorted` would box every key and position.
    """
    size = len(keys)
    order = identities(size)
    for position in range(1, size):  # short runs are sorted by insertion
        hole = position
        while hole % _SHORT_RUN and keys[order[hole - 1]] < keys[position]:
            order[hole] = order[hole - 1]
            hole -= 1
        order[hole] = position
    if size <= _SHORT_RUN:
        return order
    merged = order[:]
    run: i64 = _SHORT_RUN
    while run < size:
        start: i64 = 0
        while start < size:
            middle, end = min(start + run, size), min(start + 2 * run, size)
            left, right = start, middle
            for position in range(start, end):
                if right == end or (left < middle and keys[order[left]] >= keys[order[right]]):
                    merged[position] = order[left]
                    left += 1
                else:
                    merged[position] = order[right]
                    right += 1
            start = end
        order, merged = merged, order
        run *= 2
    return order


def grown(table: vec[i64], count: i64) -> vec[i64]:
    """Return a copy of a table with twice `count` entries, of which the new ones are NONE."""
    larger = filled(NONE, 2 * count)
    for index in range(len(table)):
        larger[index] = table[index]
    return larger
