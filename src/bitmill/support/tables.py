"""Dense tables indexed by small integer ids.

A pass keeps its tables from one function to the next, so that compiling allocates next to nothing. Such a table
is usually longer than the part in use.
"""

from typing import Final, TypeAlias, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

Narrow: TypeAlias = "i64"
"""The type of a field that holds an id, a count or anything else within 32 bits, which is all that the build gives it."""

NONE: Final = -1
"""The absent id. Never index with it: that silently reads the last element."""

NO_IDS: Final = vec[i64]()
"""An empty table to start from. Making a new one costs a call, and appending never changes this one."""

_SMALLEST: Final = 64  # entries of a table that grows


def filled(value: i64, count: i64) -> vec[i64]:
    """Return a new table of `count` copies of `value`."""
    return vec[i64]([value] * count)


def table_of(items: list[i64]) -> vec[i64]:
    """Return a list as a table. The constructor would first try the buffer protocol, which is slow to fail."""
    table = filled(0, len(items))
    for index in range(len(table)):
        table[index] = items[index]
    return table


def grown(table: vec[i64], count: i64) -> vec[i64]:
    """Return a copy of a table with at least twice `count` entries, of which the new ones are NONE."""
    larger = filled(NONE, max(2 * count, _SMALLEST))
    for index in range(len(table)):
        larger[index] = table[index]
    return larger


def reserved(table: vec[i64], count: i64) -> vec[i64]:
    """Return the table if it has `count` entries, and otherwise a larger one of zeros."""
    return table if count <= len(table) else filled(0, max(count + (count >> 1), _SMALLEST))


def refilled(table: vec[i64], value: i64, count: i64) -> vec[i64]:
    """Return the table, or a larger one, with `value` in its first `count` entries."""
    table = reserved(table, count)
    for index in range(count):
        table[index] = value
    return table


def zeroed(table: vec[float], count: i64) -> vec[float]:
    """Return a table of floats, or a larger one, with zero in its first `count` entries."""
    if count > len(table):
        return vec[float]([0.0] * max(count + (count >> 1), _SMALLEST))
    for index in range(count):
        table[index] = 0.0
    return table


@final
@mypyc_attr(acyclic=True)
class Stack:
    """A list of integers that keeps its memory: they are `items[:size]`."""

    def __init__(self) -> None:
        self.items = NO_IDS
        self.size: i64 = 0

    def __getitem__(self, index: i64) -> i64:
        return self.items[index]

    def push(self, item: i64) -> None:
        """Add an item at the end."""
        size = self.size
        if 0 <= size < len(self.items):  # without the growth, it is small enough to inline
            self.size = size + 1
            self.items[size] = item
        else:
            self.extend(item, 1)

    def push_pair(self, first: i64, second: i64) -> None:
        """Add two items at the end."""
        size = self.size
        if 0 <= size < len(self.items) - 1:
            self.size = size + 2
            items = self.items
            items[size] = first
            items[size + 1] = second
        else:
            self.push(first)
            self.push(second)

    def push_all(self, table: vec[i64], start: i64, end: i64) -> None:
        """Add a range of a table at the end."""
        distance = self.size - start
        self.size = distance + end
        if self.size > len(self.items):
            self.items = grown(self.items, self.size)
        items = self.items
        for index in range(start, end):
            items[distance + index] = table[index]

    def pop(self) -> i64:
        """Remove and return the last item."""
        self.size -= 1
        return self.items[self.size]

    def extend(self, item: i64, count: i64) -> i64:
        """Add copies of an item, and return the position of the first."""
        start = self.size
        self.size = start + count
        if self.size > len(self.items):
            self.items = grown(self.items, self.size)
        items = self.items
        for index in range(start, start + count):
            items[index] = item
        return start

    def clear(self) -> None:
        """Remove all items."""
        self.size = 0

    def copy(self) -> vec[i64]:
        """Return the items in a table of their own."""
        return self.items[: self.size] if self.size else NO_IDS


@final
@mypyc_attr(acyclic=True)
class Links:
    """Many singly linked lists in one table. A list is known by its first link, and the empty one is NONE."""

    def __init__(self) -> None:
        self._pairs: Final = Stack()

    def prepend(self, item: i64, link: i64) -> i64:
        """Return the list that has an item before those of another."""
        self._pairs.push_pair(item, link)
        return self._pairs.size - 2

    def item(self, link: i64) -> i64:
        """Return the first item of a list."""
        return self._pairs.items[link]

    def next(self, link: i64) -> i64:
        """Return the rest of a list."""
        return self._pairs.items[link + 1]

    def join(self, link: i64, other: i64) -> i64:
        """Return one list for two, in time proportional to the first."""
        while link != NONE:
            rest = self.next(link)
            self._pairs.items[link + 1] = other
            other, link = link, rest
        return other

    def clear(self) -> None:
        """Forget all lists."""
        self._pairs.clear()
