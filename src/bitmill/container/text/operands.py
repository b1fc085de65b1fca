"""The names of one function, and the operands of its instructions.

Bitcode states an operand's type only where the value is not yet defined, and the reader never sees the rest.
So the types that the text states are checked here, against those of the definitions.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes
from bitmill.container.text import lexer as token
from bitmill.container.text.context import Context
from bitmill.container.text.debug_layouts import ARGUMENT_LIST
from bitmill.container.text.listing import (
    ABSOLUTE,
    BLOCK,
    NAME,
    NODE,
    OWN,
    RELATIVE,
    TYPE,
    Listing,
    Part,
    tagged,
)
from bitmill.container.text.names import KEYWORDS, keyword
from bitmill.container.text.pool import Table
from bitmill.support.tables import NONE, Stack

LABEL: Final = keyword(b"label")
_ARGUMENT_LIST: Final = KEYWORDS.of_spelling(b"DIArgList")


@final
@mypyc_attr(acyclic=True)
class Operands:
    """A value or a block has an id from its first mention on, and a number from its definition on."""

    def __init__(self, context: Context) -> None:
        self.context: Final = context
        self.lexer: Final = context.lexer
        self.types: Final = context.types
        self.out: Final = Listing()
        self.type: i64 = NONE  # of the latest operand that stated one
        self.void: Final = context.types.simple(codes.TYPE_VOID)
        self.numbers: Final = Stack()  # by id
        self.names: Final = Stack()  # by id. Those of blocks are complemented
        self.value_count: i64 = 0
        self.block_count: i64 = 0
        self.own_nodes: Final = Listing()
        self._types: Final = Stack()  # by id; NONE for a block
        self._mentions: Final = Stack()  # by id: its first
        self._nodes: Final = Stack()  # by id: the value as metadata
        self._node_count: i64 = 0
        self._by_name: Final = Table()
        self._next_unnamed: i64 = 0

    def reset(self) -> None:
        """Forget the previous function."""
        for id in range(self.names.size):
            self._by_name.put(max(self.names[id], ~self.names[id]), NONE)
        self.numbers.size = self.names.size = self._types.size = self._mentions.size = self._nodes.size = 0
        self.value_count = self.block_count = self._node_count = self._next_unnamed = 0

    def define_value(self, name: i64, type: i64, offset: i64) -> None:
        """Define a parameter or a result. If the name is NONE, it is the next number."""
        self._define(name, type, self.value_count, offset)
        self.value_count += 1

    def define_block(self, name: i64, offset: i64) -> None:
        """Define a block, likewise."""
        self._define(name, NONE, self.block_count, offset)
        self.block_count += 1

    def check_defined(self) -> None:
        """Refuse a function that uses a name which it never defines."""
        for id in range(self.numbers.size):
            if self.numbers[id] == NONE:
                raise self.lexer.error_at(self._mentions[id], f"{self._shown(id)} is not defined")

    def name_records(self) -> Part:
        """Return the block that has the names of the values and blocks."""
        out = self.out
        for id in range(self.names.size):
            name = self.names[id]
            if self.lexer.names.number(max(name, ~name)) != NONE:
                continue
            if name >= 0:
                out.add_pair(codes.VALUE_NAME, 0, tagged(ABSOLUTE, id << 1 | OWN), tagged(NAME, name))
            else:
                out.add_pair(codes.BLOCK_NAME, 0, tagged(BLOCK, id), tagged(NAME, ~name))
        return out.take(codes.VALUE_NAMES_BLOCK)

    def parse_value(self, type: i64) -> i64:
        """Parse a value whose type is settled."""
        lexer = self.lexer
        if lexer.token != token.LOCAL:
            return self.context.constants.parse(type)
        id = self._find(lexer.value, type, lexer.start)
        lexer.advance()
        return id << 1 | OWN

    def parse_typed(self) -> i64:
        """Parse a type, and a value that has it."""
        self.type = self.types.parse()
        return self.parse_value(self.type)

    def parse_next(self) -> i64:
        """Do the same after a comma."""
        self.lexer.expect(ord(","))
        return self.parse_typed()

    def parse_next_of(self, type: i64) -> i64:
        """Do the same, where the type must be a certain one."""
        self.lexer.expect(ord(","))
        offset = self.lexer.start
        stated = self.types.parse()
        if stated != type:
            raise self.types.mismatch(offset, "the operand", stated, type)
        return self.parse_value(type)

    def parse_block(self) -> i64:
        """Parse the name of a block, and return its word."""
        lexer = self.lexer
        offset = lexer.start
        return tagged(BLOCK, self._find(lexer.take(token.LOCAL, "a block, such as %next"), NONE, offset))

    def parse_label(self) -> i64:
        """Do the same for `label %name`."""
        self.lexer.expect(LABEL)
        return self.parse_block()

    def parse_labels(self, words: Stack) -> i64:
        """Parse `[label %a, label %b]` onto a stack, and return how many there are."""
        start = words.size
        self.lexer.expect(ord("["))
        while self.lexer.has_item(ord("["), ord("]")):
            words.push(self.parse_label())
        return words.size - start

    def is_defined(self, value: i64) -> bool:
        """Whether the reader will know a value at this point."""
        return value & OWN == 0 or self.numbers[value >> 1] != NONE

    def push_typed(self, words: Stack, value: i64) -> None:
        """Add an operand, with its type if the reader cannot know that."""
        words.push(tagged(RELATIVE, value))
        if not self.is_defined(value):
            words.push(tagged(TYPE, self._types[value >> 1]))

    def add_typed(self, value: i64) -> None:
        """Do so in the current record."""
        self.push_typed(self.out.words, value)

    def parse_metadata(self) -> i64:
        """Parse metadata that may be, or list, the function's own values."""
        lexer, metadata = self.lexer, self.context.metadata
        offset = lexer.start
        if not metadata.starts_here():
            return self.as_metadata(self.parse_typed(), offset)
        if lexer.token != token.METADATA or lexer.value != _ARGUMENT_LIST:
            return metadata.parse_operand()
        scratch = self.context.scratch
        start = scratch.size
        lexer.advance()
        lexer.expect(ord("("))
        while lexer.has_item(ord("("), ord(")")):
            scratch.push(tagged(NODE, self.as_metadata(self.parse_typed(), offset)))
        self.own_nodes.add_record(ARGUMENT_LIST, offset, scratch, start)
        return self._new_node()

    def as_metadata(self, value: i64, offset: i64) -> i64:
        """Return the node that wraps a value."""
        if value & OWN == 0:
            return self.context.nodes.value(value, offset)
        id = value >> 1
        if self._nodes[id] == NONE:
            type = tagged(TYPE, self._types[id])
            self.own_nodes.add_pair(codes.METADATA_VALUE, offset, type, tagged(ABSOLUTE, value))
            self._nodes.items[id] = self._new_node()
        return self._nodes[id]

    def _new_node(self) -> i64:
        self._node_count += 1
        return (self._node_count - 1) << 1 | OWN

    def _find(self, name: i64, type: i64, offset: i64) -> i64:
        id = self._by_name[name]
        if id == NONE:
            id = self.numbers.size
            self._by_name.put(name, id)
            self.numbers.push(NONE)
            self.names.push(~name if type == NONE else name)
            self._types.push(type)
            self._mentions.push(offset)
            self._nodes.push(NONE)
        elif self._types[id] != type:
            raise self._misuse(id, self._types[id], type, offset)
        return id

    def _define(self, name: i64, type: i64, number: i64, offset: i64) -> None:
        names = self.lexer.names
        if name == NONE:
            name = names.of_number(self._next_unnamed)
        if (stated := names.number(name)) != NONE:
            if stated < self._next_unnamed:
                complaint = (
                    f"%{stated} is out of order: unnamed values and blocks have reached %{self._next_unnamed}"
                )
                raise self.lexer.error_at(offset, complaint)
            self._next_unnamed = stated + 1
        id = self._by_name[name]
        if id == NONE:
            id = self._find(name, type, offset)
        elif self.numbers[id] != NONE:
            raise self.lexer.error_at(offset, f"{self._shown(id)} is defined twice")
        elif self._types[id] != type:
            raise self._misuse(id, type, self._types[id], self._mentions[id])
        self.numbers.items[id] = number

    def _misuse(self, id: i64, actual: i64, wanted: i64, offset: i64) -> Exception:
        if actual != NONE and wanted != NONE:
            return self.types.mismatch(offset, self._shown(id), actual, wanted)
        complaint = "is a block, not a value" if actual == NONE else "is a value, not a block"
        return self.lexer.error_at(offset, f"{self._shown(id)} {complaint}")

    def _shown(self, id: i64) -> str:
        return self.lexer.shown("%", max(self.names[id], ~self.names[id]))
