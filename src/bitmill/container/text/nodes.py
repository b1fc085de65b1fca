"""The module's metadata: strings, values and nodes, numbered in the order of their definitions."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes
from bitmill.container.text.debug_layouts import LOCATION
from bitmill.container.text.lexer import Lexer
from bitmill.container.text.listing import (
    ABSOLUTE,
    CODE_MASK,
    OMITTED,
    TYPE,
    Listing,
    Strings,
    tagged,
)
from bitmill.container.text.pool import Pool, Table
from bitmill.container.text.values import Values
from bitmill.support.tables import NONE, Stack

# How a node is used.
AS_NODE: Final = 1
AS_LOCATION: Final = 2  # an instruction's record has the fields themselves


@final
@mypyc_attr(acyclic=True)
class Nodes:
    """A piece of metadata is a reference, which it has from its first mention on. What nothing uses is left out."""

    def __init__(self, lexer: Lexer, scratch: Stack, strings: Strings, values: Values) -> None:
        self._lexer: Final = lexer
        self._scratch: Final = scratch
        self._strings: Final = strings
        self._values: Final = values
        self.listing: Final = Listing()
        self.heads: Final = Stack()  # by id: of its record
        self.numbers: Final = Stack()  # by id. Until `finish`, how it is used
        self.count: i64 = 0  # of those that have a number
        self._mentions: Final = Stack()  # by id: its first
        self._order: Final = Stack()
        self._by_name: Final = Table()
        self._by_string: Final = Table()
        self._by_value: Final = Table()
        self._inline: Final = Pool()  # the nodes that are written where they are used
        self._by_inline: Final = Stack()

    def numbered(self, name: i64, use: i64, offset: i64) -> i64:
        """Return the node `!name`, which need not be defined yet."""
        node = self._by_name[name]
        if node == NONE:
            node = self._new(offset)
            self._by_name.put(name, node)
        self.use(node, use)
        return node

    def use(self, node: i64, use: i64) -> None:
        """Note how a node is used."""
        self.numbers.items[node >> 1] |= use

    def define(self, name: i64, start: i64, offset: i64) -> None:
        """Make `!name` the node on the scratch stack: its code, and then its words."""
        node = self.numbered(name, 0, offset)
        if self.heads[node >> 1] != NONE:
            raise self._lexer.error_at(offset, f"{self._lexer.shown('!', name)} is defined twice")
        self._add(node, start, offset)

    def inline(self, start: i64, is_distinct: bool, offset: i64) -> i64:
        """Return the node on the scratch stack."""
        scratch = self._scratch
        if not is_distinct:
            end = scratch.size
            id = self._inline.intern(scratch, start)
            if id < self._by_inline.size:
                return self._by_inline[id]
            scratch.size = end
        node = self._add(self._new(offset), start, offset)
        if not is_distinct:
            self._by_inline.push(node)
        return node

    def string(self, text: bytes, offset: i64) -> i64:
        """Return a string."""
        index = self._strings.index(text)
        if self._by_string[index] == NONE:
            self.listing.add_single(codes.METADATA_OLD_STRING, offset, self._strings.word(text))
            self._by_string.put(index, self._leaf(offset))
        return self._by_string[index]

    def value(self, value: i64, offset: i64) -> i64:
        """Return a constant as metadata."""
        if self._by_value[value >> 1] == NONE:
            type = tagged(TYPE, self._values.type(value))
            self.listing.add_pair(codes.METADATA_VALUE, offset, type, tagged(ABSOLUTE, value))
            self._by_value.put(value >> 1, self._leaf(offset))
        return self._by_value[value >> 1]

    def finish(self) -> None:
        """Give the numbers."""
        words, numbers = self.listing.words.items, self.numbers.items
        for id in range(self.heads.size):
            if self.heads[id] == NONE:
                raise self._lexer.error_at(self._mentions[id], "the metadata is not defined")
            if numbers[id] & AS_LOCATION and words[self.heads[id]] & CODE_MASK != LOCATION:
                raise self._lexer.error_at(self._mentions[id], "an instruction's !dbg is not a DILocation")
        for index in range(self._order.size):
            id = self._order[index]
            if numbers[id] & AS_NODE:
                numbers[id] = self.count
                self.count += 1
            else:
                words[self.heads[id]] |= OMITTED

    def _new(self, offset: i64) -> i64:
        self.heads.push(NONE)
        self.numbers.push(0)
        self._mentions.push(offset)
        return (self.heads.size - 1) << 1

    def _add(self, node: i64, start: i64, offset: i64) -> i64:
        self.listing.add_record(self._scratch[start], offset, self._scratch, start + 1)
        self._scratch.size = start
        return self._place(node)

    def _leaf(self, offset: i64) -> i64:
        node = self._place(self._new(offset))
        self.use(node, AS_NODE)
        return node

    def _place(self, node: i64) -> i64:
        self.heads.items[node >> 1] = self.listing.head
        self._order.push(node >> 1)
        return node
