"""Metadata by number. A node stays the record that it was read from, and a field is interpreted when asked for.

`debug_nodes` says which fields each kind of debug node has. Any number may be asked about: one that names nothing
has the kind NONE and no fields.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.constants import NO_CONSTANT, Constant
from bitmill.support.tables import NO_IDS, NONE, Stack, filled

# The kinds that are not debug information, numbered as their records are in bitcode.
OPAQUE: Final = 0  # its fields were not kept
STRING: Final = 1  # the blob, and a range in that
VALUE: Final = 2  # a value number
TUPLE: Final = 3  # references

HEADER_FIELDS: Final = 2  # in the pool, a node is its kind, its size and its fields
_REFERENCE_MASK: Final = 0xFFFFFFFF


class Constants:
    """Constants by value number."""

    def find(self, number: i64) -> Constant:
        """Return one, or something of type VOID if the number is not a constant's."""
        return NO_CONSTANT


_NO_CONSTANTS: Final = Constants()


@final
class Metadata:
    """A module's nodes, or those that only one function uses. A function's table answers for its module's too."""

    def __init__(self) -> None:
        self.outer: Metadata | None = None  # the module's
        self.first: i64 = 0  # its own nodes have the numbers from this one
        self.end: i64 = 0  # up to this one
        self.starts: Final = Stack()  # in the pool, of each node that is not omitted
        self.pool: Final = Stack()
        self.blobs: Final[list[bytes]] = []
        self.constants = _NO_CONSTANTS
        self.constant_count: i64 = 0  # the module's
        # The module's tables, for its first so many nodes: all of them, unless some are omitted.
        self._inherited: i64 = 0
        self._outer_starts = NO_IDS
        self._outer_pool = NO_IDS
        self._runs: Final = Stack()  # after each omission: the next number, and its place in `starts`

    def extend(self, outer: "Metadata") -> None:
        """Forget all nodes, and number new ones on from a module's, which is complete."""
        if outer is not self.outer:
            self.outer, self.constants, self.constant_count = outer, outer.constants, outer.constant_count
            self._inherited = i64(0) if outer._runs.size else outer.end
            self._outer_starts, self._outer_pool = outer.starts.items, outer.pool.items
        self.first = self.end = outer.end
        self.starts.size = self.pool.size = self._runs.size = 0
        if len(self.blobs):
            self.blobs.clear()

    def add(self, kind: i64, size: i64) -> None:
        """Give the next number to a node, whose fields the caller then pushes on the pool."""
        self.starts.push(self.pool.size)
        self.pool.push_pair(kind, size)
        self.end += 1

    def omit(self, count: i64) -> None:
        """Pass over some numbers."""
        self.end += count
        self._runs.push_pair(self.end, self.starts.size)

    def kind(self, node: i64) -> i64:
        """Return a node's kind."""
        if 0 <= node < self._inherited:
            return self._outer_pool[self._outer_starts[node]]
        return self._own_word(node, 0, NONE)

    def size(self, node: i64) -> i64:
        """Return how many fields a node has."""
        if 0 <= node < self._inherited:
            return self._outer_pool[self._outer_starts[node] + 1]
        return self._own_word(node, 1, 0)

    def field(self, node: i64, position: i64) -> i64:
        """Return a field that is a number. One that the node lacks is 0."""
        if 0 <= node < self._inherited:
            start = self._outer_starts[node]
            return (
                self._outer_pool[start + HEADER_FIELDS + position]
                if position < self._outer_pool[start + 1]
                else i64(0)
            )
        return self._own_word(node, HEADER_FIELDS + position, 0)

    def reference(self, node: i64, position: i64) -> i64:
        """Return the node that a field names, or NONE."""
        return (self.field(node, position) & _REFERENCE_MASK) - 1

    def members(self, node: i64) -> vec[i64]:
        """Return the nodes in a TUPLE. Anything else has none."""
        if self.kind(node) != TUPLE:
            return NO_IDS
        members = filled(NONE, self.size(node))
        for position in range(len(members)):
            members[position] = self.reference(node, position)
        return members

    def text(self, node: i64) -> bytes:
        """Return a STRING's characters. Anything else has none."""
        table = self._holder(node)
        start, pool = table.start(node), table.pool.items
        if start == NONE or pool[start] != STRING:
            return b""
        start += HEADER_FIELDS
        return table.blobs[pool[start]][pool[start + 1] : pool[start + 2]]

    def string(self, node: i64, position: i64) -> bytes:
        """Return the characters of the STRING that a field names."""
        return self.text(self.reference(node, position))

    def constant(self, node: i64) -> Constant:
        """Return what a VALUE holds if that is one of the module's constants, or else something of type VOID."""
        return self.module_constant(self.field(node, 0)) if self.kind(node) == VALUE else NO_CONSTANT

    def module_constant(self, number: i64) -> Constant:
        """As `constant`, by value number."""
        return self.constants.find(number) if number < self.constant_count else NO_CONSTANT

    def integer(self, node: i64, default: i64) -> i64:
        """Return the integer that a VALUE holds, sign-extended."""
        constant = self.constant(node)
        return constant.imm if constant.op == op.INTEGER else default

    def start(self, node: i64) -> i64:
        """Return where the pool has one of the table's own nodes, or NONE."""
        index = self._index(node) if self._runs.size else node - self.first
        return self.starts.items[index] if 0 <= index < self.starts.size else i64(NONE)

    def _own_word(self, node: i64, index: i64, default: i64) -> i64:
        start = self.start(node)
        if start != NONE:
            return (
                self.pool.items[start + index]
                if index < HEADER_FIELDS + self.pool.items[start + 1]
                else default
            )
        outer = self.outer
        return outer._own_word(node, index, default) if outer is not None and node < self.first else default

    def _holder(self, node: i64) -> "Metadata":
        outer = self.outer
        return outer if node < self.first and outer is not None else self

    def _index(self, node: i64) -> i64:
        runs = self._runs
        low: i64 = 0
        high = runs.size >> 1
        while low < high:
            middle = (low + high) >> 1
            if runs[2 * middle] <= node:
                low = middle + 1
            else:
                high = middle
        index = node - runs[2 * low - 2] + runs[2 * low - 1] if low else node - self.first
        return index if 2 * low == runs.size or index < runs[2 * low + 1] else i64(NONE)
