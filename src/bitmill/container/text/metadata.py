"""Parse metadata: tuples, debug nodes, named lists and attachments."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes
from bitmill.container.text import debug_layouts as field
from bitmill.container.text import lexer as token
from bitmill.container.text import numbers
from bitmill.container.text.constants import NULL, Constants
from bitmill.container.text.debug_layouts import Layout, layout_of
from bitmill.container.text.debug_words import number_of
from bitmill.container.text.lexer import Lexer
from bitmill.container.text.listing import (
    ABSOLUTE,
    NAME,
    NODE,
    OPTIONAL_NODE,
    PLAIN,
    Listing,
    Part,
    push_number,
    tagged,
)
from bitmill.container.text.names import FIRST_WORD, KEYWORDS, keyword
from bitmill.container.text.nodes import AS_NODE, Nodes
from bitmill.container.text.pool import Table
from bitmill.container.text.types import Types
from bitmill.container.text.values import Values
from bitmill.support.bits import bit
from bitmill.support.tables import NONE, Stack

DEBUG: Final = KEYWORDS.of_spelling(b"dbg")
_DISTINCT: Final = keyword(b"distinct")
_SIGNED_CONSTANT: Final = 0x11  # DW_OP_consts
_EXPRESSION_VERSION: Final = 6
_SIZE_BITS: Final = 64
_HIGHEST_BIT: Final[i64] = -0x7FFF_FFFF_FFFF_FFFF - 1


@final
@mypyc_attr(acyclic=True)
class Metadata:
    """While a debug node is parsed, the scratch stack has a tag and a payload for each of its fields."""

    def __init__(
        self, lexer: Lexer, scratch: Stack, types: Types, values: Values, constants: Constants, nodes: Nodes
    ) -> None:
        self._lexer: Final = lexer
        self._scratch: Final = scratch
        self._types: Final = types
        self._values: Final = values
        self._constants: Final = constants
        self._nodes: Final = nodes
        self._layouts: Final[list[Layout]] = []
        self._layout_indices: Final = Table()  # by name
        self._word_numbers: Final = Table()  # by token
        self._wide: Final[list[int]] = []  # the payloads of WIDE fields index it
        self._kinds: Final = Listing()
        self._kind_numbers: Final = Table()  # by name
        self._kind_count: i64 = 0
        self._lists: Final[dict[int, list[int]]] = {}  # by name
        self._attachments: Final = Listing()  # to globals

    def parse_definition(self) -> None:
        """Parse `!1 = ...`."""
        lexer = self._lexer
        offset = lexer.start
        name = lexer.take(token.NODE, "")
        lexer.expect(ord("="))
        self._nodes.define(name, self._parse_content(lexer.accept(_DISTINCT)), offset)

    def parse_list(self) -> None:
        """Parse `!name = !{...}`. A second list of one name continues the first."""
        lexer = self._lexer
        members = self._lists.setdefault(lexer.take(token.METADATA, ""), [])
        for punctuation in b"=!{":
            lexer.expect(punctuation)
        while lexer.has_item(ord("{"), ord("}")):
            members.append(self.parse_node(AS_NODE))

    def parse_node(self, use: i64) -> i64:
        """Parse a node, or its number."""
        lexer = self._lexer
        offset = lexer.start
        if lexer.token == token.NODE:
            return self._nodes.numbered(lexer.take(token.NODE, ""), use, offset)
        is_distinct = lexer.accept(_DISTINCT)
        node = self._nodes.inline(self._parse_content(is_distinct), is_distinct, offset)
        self._nodes.use(node, use)
        return node

    def starts_here(self) -> bool:
        """Whether the token starts a node or a string, rather than a value."""
        current = self._lexer.token
        return (
            current == token.NODE or current == ord("!") or current == token.METADATA or current == _DISTINCT
        )

    def parse_operand(self) -> i64:
        """Parse a node, a string or a constant."""
        lexer = self._lexer
        offset = lexer.start
        if not self.starts_here():
            return self._nodes.value(self._constants.parse_typed(), offset)
        if lexer.token == ord("!") and lexer.text[lexer.end] == ord('"'):
            lexer.advance()
            return self._nodes.string(lexer.take_string(), offset)
        return self.parse_node(AS_NODE)

    def parse_attachment(self, out: Stack) -> None:
        """Parse `!kind !node`, and add their words to a stack."""
        kind = self._kind(self._lexer.take(token.METADATA, "metadata, such as !dbg"))
        node = self.parse_node(AS_NODE)
        out.push_pair(tagged(PLAIN, kind), tagged(NODE, node))

    def attach(self, value: i64, pairs: Stack, offset: i64) -> None:
        """Take all of a stack as the attachments of a variable or a declaration."""
        if pairs.size:
            self._attachments.begin(offset)
            self._attachments.add(ABSOLUTE, value)
            self._attachments.extend(pairs, 0, pairs.size)
            self._attachments.end(codes.METADATA_GLOBAL_ATTACHMENT)
            pairs.clear()

    def finish(self) -> list[Part]:
        """Return the blocks of the kinds and of the metadata."""
        self._nodes.finish()
        out = self._nodes.listing
        for name, members in self._lists.items():
            out.add_single(codes.METADATA_NAME, 0, tagged(NAME, name))
            out.begin(0)
            for member in members:
                out.add(NODE, member)
            out.end(codes.METADATA_NAMED_NODE)
        out.add_listing(self._attachments)
        return [self._kinds.as_part(codes.METADATA_KINDS_BLOCK), out.as_part(codes.METADATA_BLOCK)]

    def _kind(self, name: i64) -> i64:
        """As in LLVM, `dbg` is 0."""
        if self._kind_numbers[name] == NONE:
            if self._kind_count == 0 and name != DEBUG:
                self._kind(DEBUG)
            self._kinds.add_pair(codes.METADATA_KIND, 0, tagged(PLAIN, self._kind_count), tagged(NAME, name))
            self._kind_numbers.put(name, self._kind_count)
            self._kind_count += 1
        return self._kind_numbers[name]

    def _parse_content(self, is_distinct: bool) -> i64:
        """Leave a node's code and words on the scratch stack, and return where."""
        lexer, scratch = self._lexer, self._scratch
        start = scratch.size
        lexer.descend()
        if lexer.accept(ord("!")):
            scratch.push(codes.METADATA_DISTINCT_NODE if is_distinct else codes.METADATA_NODE)
            lexer.expect(ord("{"))
            while lexer.has_item(ord("{"), ord("}")):
                scratch.push(i64(0) if lexer.accept(NULL) else tagged(OPTIONAL_NODE, self.parse_operand()))
        else:
            offset, layout = lexer.start, self._take_layout()
            lexer.expect(ord("("))
            if layout.code == field.EXPRESSION:
                scratch.push_pair(layout.code, tagged(PLAIN, layout.defaults[0] | i64(is_distinct)))
                while lexer.has_item(ord("("), ord(")")):
                    push_number(scratch, self._parse_number())
            else:
                self._parse_fields(layout, is_distinct)
                self._encode(layout, start, offset)
        lexer.ascend()
        return start

    def _take_layout(self) -> Layout:
        lexer = self._lexer
        if lexer.token != token.METADATA:
            raise lexer.expected("a metadata node")
        if self._layout_indices[lexer.value] == NONE:
            layout = layout_of(lexer.value, lexer.names)
            if layout is None:
                raise lexer.expected("a known kind of metadata node")
            self._layout_indices.put(lexer.value, len(self._layouts))
            self._layouts.append(layout)
        return self._layouts[self._layout_indices[lexer.take(token.METADATA, "")]]

    def _parse_fields(self, layout: Layout, is_distinct: bool) -> None:
        lexer, scratch = self._lexer, self._scratch
        start = scratch.size
        for index in range(layout.count):
            scratch.push_pair(PLAIN, layout.defaults[index])
        scratch.items[start + 1] |= i64(is_distinct)
        index = seen = 0
        while lexer.has_item(ord("("), ord(")")):
            index = layout.find(lexer.value, index) if lexer.token == token.LABEL else i64(NONE)
            if index == NONE or seen & bit(index) or lexer.text[lexer.start] == ord("_"):
                raise lexer.expected("another field of the node")
            seen |= bit(index)
            lexer.advance()
            if index < layout.count:
                self._parse_field(layout, layout.kinds[index], start + 2 * index)
            else:
                self._parse_bits(layout, index, start + 2 * layout.holders[index] + 1)

    def _parse_field(self, layout: Layout, kind: i64, place: i64) -> None:
        lexer = self._lexer
        offset = lexer.start
        is_literal = lexer.token == token.INTEGER or lexer.token == token.LONG_INTEGER
        tag: i64 = OPTIONAL_NODE
        if kind == field.NUMBER or (kind == field.SIZE and is_literal):
            tag, payload = PLAIN, self._parse_number()
        elif kind == field.SCOPE:
            tag, payload = NODE, self.parse_node(AS_NODE)
        elif kind == field.STRING:
            if not (text := lexer.take_string()):
                return
            payload = self._nodes.string(text, offset)
        elif kind == field.SUCCESSOR:
            tag, payload = PLAIN, lexer.take_count(codes.VALUE_NUMBER_MASK) + 1
        elif kind == field.WIDE:
            self._wide.append(numbers.take_integer(lexer))
            tag, payload = PLAIN, len(self._wide)
        elif kind == field.BOUND and is_literal:
            payload = self._bound(layout, numbers.take_word(lexer), offset)
        elif lexer.accept(NULL):
            return
        else:
            payload = self.parse_operand()
        self._scratch.items[place], self._scratch.items[place + 1] = tag, payload

    def _parse_bits(self, layout: Layout, index: i64, place: i64) -> None:
        number, shift = self._parse_number(), layout.shifts[index]
        others = self._scratch[place] & ~bit(shift)
        mark = _HIGHEST_BIT if layout.kinds[index] == field.LANGUAGE_NAME else i64(0)
        self._scratch.items[place] = others | (number & codes.VALUE_NUMBER_MASK) << shift | mark

    def _parse_number(self) -> i64:
        lexer = self._lexer
        number: i64 = 0
        while True:
            if lexer.token < FIRST_WORD:
                number |= numbers.take_word(lexer)
            else:
                if (
                    self._word_numbers[lexer.token] == NONE
                    and (known := number_of(lexer.spelling())) is not None
                ):
                    self._word_numbers.put(lexer.token, known)
                number |= lexer.choose(self._word_numbers, "a number, or a known word for one")
            if not lexer.accept(ord("|")):
                return number

    def _bound(self, layout: Layout, number: i64, offset: i64) -> i64:
        if layout.code != field.GENERIC_SUBRANGE:
            return self._nodes.value(
                self._values.number(self._types.integer(_SIZE_BITS), number, offset), offset
            )
        scratch = self._scratch
        start = scratch.size
        scratch.push_pair(field.EXPRESSION, tagged(PLAIN, _EXPRESSION_VERSION))
        scratch.push(tagged(PLAIN, _SIGNED_CONSTANT))
        push_number(scratch, number)
        node = self._nodes.inline(start, False, offset)
        self._nodes.use(node, AS_NODE)
        return node

    def _encode(self, layout: Layout, start: i64, offset: i64) -> None:
        """Put a node's code and words in place of its fields."""
        scratch = self._scratch
        if layout.code != field.LOCATION:
            self._settle_sizes(layout, start, offset)
        end = scratch.size
        scratch.push(layout.code)
        for index in range(layout.count):
            tag, payload, kind = (
                scratch[start + 2 * index],
                scratch[start + 2 * index + 1],
                layout.kinds[index],
            )
            if tag != PLAIN:
                scratch.push(tagged(tag, payload))
            elif kind == field.SCOPE:
                raise self._lexer.error_at(offset, "the node has no scope")
            elif kind == field.WIDE:
                self._encode_wide(layout, self._wide[payload - 1] if payload else 0, end)
            else:
                push_number(scratch, payload)
        items = scratch.items
        for index in range(end, scratch.size):
            items[start + index - end] = items[index]
        scratch.size -= end - start

    def _settle_sizes(self, layout: Layout, start: i64, offset: i64) -> None:
        """If one of a type's size and offset is a node, both must be."""
        scratch = self._scratch
        has_node = False
        for index in range(layout.count):
            has_node = has_node or (layout.kinds[index] == field.SIZE and scratch[start + 2 * index] != PLAIN)
        if not has_node:
            return
        scratch.items[start + 1] |= layout.size_flag()
        for index in range(layout.count):
            place = start + 2 * index
            if layout.kinds[index] == field.SIZE and scratch[place] == PLAIN:
                node = self._bound(layout, scratch[place + 1], offset)
                scratch.items[place], scratch.items[place + 1] = OPTIONAL_NODE, node

    def _encode_wide(self, layout: Layout, number: int, record: i64) -> None:
        """An enumerator has the width in its second operand. Elsewhere it comes first, with the count of words."""
        bits = max(((~number).bit_length() + 64 if number < 0 else number.bit_length() + 63) // 64, 1) * 64
        if layout.code == field.ENUMERATOR:
            self._scratch.items[record + 2] = tagged(PLAIN, bits)
        else:
            push_number(self._scratch, numbers.word_count(number, bits) << 32 | bits)
        numbers.push_wide(self._scratch, number, bits)
