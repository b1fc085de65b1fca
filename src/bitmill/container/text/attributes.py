"""Parse attributes. A group is those of one position, and a list is the groups of a function or a call.

`#0` may be defined after its uses, so it stays a group of its own, beside any that is written in place.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container import attribute_codes as form
from bitmill.container import codes
from bitmill.container.text import lexer as token
from bitmill.container.text import numbers
from bitmill.container.text.lexer import Lexer
from bitmill.container.text.listing import (
    PLAIN,
    TYPE,
    Listing,
    Part,
    Strings,
    push_number,
    sign_in_lowest_bit,
    tagged,
)
from bitmill.container.text.names import enumeration, keyword, vocabulary, word_token
from bitmill.container.text.pool import Pool, Table
from bitmill.container.text.types import Types
from bitmill.support.bits import exponent_of
from bitmill.support.tables import NONE, Stack

ALIGN: Final = keyword(b"align")
_ALIGN_STACK: Final = keyword(b"alignstack")
_KINDS: Final = vocabulary(b"align=1 " + b" ".join(form.KIND_NAMES[2:]))

# What follows an attribute's word, if anything does.
_TYPE: Final = 0
_COUNT: Final = 1
_MEMORY: Final = 2
_CAPTURES: Final = 3
_CLASSES: Final = 4
_ALLOCATION_KIND: Final = 5
_ALLOCATION_SIZE: Final = 6
_SCALE_RANGE: Final = 7
_UNWIND_TABLE: Final = 8
_RANGE: Final = 9
_RANGES: Final = 10
_ARGUMENTS: Final = vocabulary(
    b"byval=0 byref=0 sret=0 inalloca=0 preallocated=0 elementtype=0 dereferenceable=1 dereferenceable_or_null=1 "
    b"memory=2 captures nofpclass allockind allocsize vscale_range uwtable range initializes"
)

_ACCESSES: Final = vocabulary(b"none read write readwrite")
_LOCATIONS: Final = vocabulary(b"argmem inaccessiblemem errnomem target_mem0=4 target_mem1")
_ACCESS_BITS: Final = 2
_EVERY_LOCATION: Final = 0b010101010101
_MEMORY_VERSION: Final = 1 << 56  # that which knows errnomem
_COMPONENTS: Final = vocabulary(b"none address_is_null=1 address=3 read_provenance=4 provenance=12")
_COMPONENT_BITS: Final = 4
_FLOAT_CLASSES: Final = vocabulary(
    b"snan=1 qnan=2 nan=3 ninf=4 nnorm=8 nsub=16 nzero=32 pzero=64 psub=128 pnorm=256 pinf=512 "
    b"inf=516 norm=264 sub=144 zero=96 all=1023"
)
_ALL_FLOAT_CLASSES: Final = 1023
_ALLOCATION_KINDS: Final = b"alloc=1 realloc=2 free=4 uninitialized=8 zeroed=16 aligned=32"
_UNWIND_TABLES: Final = vocabulary(b"sync=1 async=2")
_DEFAULT_UNWIND_TABLE: Final = 2
_HALF_MASK: Final = 0xFFFFFFFF
_OFFSET_BITS: Final = 64  # of the bounds in `initializes`
_LARGEST_ALIGNMENT: Final = 1 << 32


def take_alignment(lexer: Lexer) -> i64:
    """Take the number after `align`."""
    if lexer.token != token.INTEGER or exponent_of(lexer.value) == NONE or lexer.value > _LARGEST_ALIGNMENT:
        raise lexer.expected("a power of two up to 2**32")
    return lexer.take(token.INTEGER, "")


def encoded_alignment(alignment: i64) -> i64:
    """Return the operand for an alignment, where 0 is none."""
    return exponent_of(alignment) + 1


@final
@mypyc_attr(acyclic=True)
class Attributes:
    """The groups of a list pile up on a stack of their own, so the scratch stack is free for its owner."""

    def __init__(self, lexer: Lexer, scratch: Stack, strings: Strings, types: Types) -> None:
        self._lexer: Final = lexer
        self._scratch: Final = scratch
        self._strings: Final = strings
        self._types: Final = types
        self._groups: Final = Pool()  # a position, and then the attributes
        self.offsets: Final = Stack()  # by group
        self._lists: Final = Pool()  # ids of groups, and the complemented names of numbered ones
        self._pending: Final = Stack()
        self._by_name: Final = Table()
        self._alignments: Final = Table()  # that a numbered group gives to functions, by name
        self.alignment: i64 = 0  # that the latest group for a function gave

    def parse(self, position: i64) -> None:
        """Parse any attributes of a result or a parameter, for the list that is being built."""
        if _KINDS[self._lexer.token] != NONE or self._lexer.token == token.STRING:
            self._pending.push(self._parse_group(position))

    def end_list(self) -> i64:
        """Parse any attributes of the function itself, and return the number of the whole list."""
        lexer, pending = self._lexer, self._pending
        self.alignment = 0
        while lexer.token == token.GROUP or lexer.token == token.STRING or _KINDS[lexer.token] != NONE:
            if lexer.token == token.GROUP:
                pending.push(~lexer.take(token.GROUP, ""))
            elif (group := self._parse_group(form.FUNCTION_POSITION)) != NONE:
                pending.push(group)
        return self._lists.intern(pending, 0) + 1 if pending.size else i64(0)

    def parse_definition(self) -> None:
        """Parse what follows `attributes`."""
        lexer = self._lexer
        name = lexer.take(token.GROUP, "the number of a group, such as #0")
        if self._by_name[name] != NONE:
            raise lexer.error(f"the attributes {lexer.shown('#', name)} are defined twice")
        lexer.expect(ord("="))
        lexer.expect(ord("{"))
        self.alignment = 0
        self._by_name.put(name, self._parse_group(form.FUNCTION_POSITION))
        self._alignments.put(name, self.alignment)
        if not lexer.accept(ord("}")):
            raise lexer.expected("an attribute or '}'")

    def alignment_in(self, number: i64) -> i64:
        """Return the alignment that a list's numbered groups give a function, or 0."""
        alignment: i64 = 0
        for index in range(self._lists.start(number - 1), self._lists.end(number - 1)):
            if self._lists.words[index] < 0:
                alignment = max(alignment, self._alignments[~self._lists.words[index]])
        return alignment

    def finish(self) -> list[Part]:
        """Return the blocks. As in LLVM, a numbered group that is never defined is empty."""
        groups, lists = Listing(), Listing()
        for group in range(self._groups.count):
            groups.begin(self.offsets[group])
            groups.plain(group + 1)
            groups.extend(self._groups.words, self._groups.start(group), self._groups.end(group))
            groups.end(codes.ATTRIBUTE_GROUP)
        for id in range(self._lists.count):
            lists.begin(0)
            for index in range(self._lists.start(id), self._lists.end(id)):
                word = self._lists.words[index]
                group = word if word >= 0 else self._by_name[~word]
                if group != NONE:
                    lists.plain(group + 1)
            lists.end(codes.ATTRIBUTE_LIST)
        return [groups.as_part(codes.ATTRIBUTE_GROUP_BLOCK), lists.as_part(codes.ATTRIBUTE_LIST_BLOCK)]

    def _parse_group(self, position: i64) -> i64:
        """Return NONE for one that is empty."""
        lexer, scratch = self._lexer, self._scratch
        start, offset = scratch.size, lexer.start
        self._push(position)
        while _KINDS[lexer.token] != NONE or lexer.token == token.STRING:
            if lexer.token == token.STRING:
                self._parse_string()
            else:
                self._parse_word(position)
        if scratch.size == start + 1:
            scratch.size = start
            return NONE
        group = self._groups.intern(scratch, start)
        if group == self.offsets.size:
            self.offsets.push(offset)
        return group

    def _push(self, number: i64) -> None:
        push_number(self._scratch, number)

    def _parse_string(self) -> None:
        key = self._parse_text()
        has_value = self._lexer.accept(ord("="))
        self._push(form.KEY_AND_VALUE if has_value else form.KEY)
        self._scratch.push(key)
        if has_value:
            self._scratch.push(self._parse_text())

    def _parse_text(self) -> i64:
        offset = self._lexer.start
        text = self._lexer.take_string()
        if b"\0" in text:
            raise self._lexer.error_at(offset, "an attribute has a zero byte")
        return self._strings.word(text + b"\0")

    def _parse_word(self, position: i64) -> None:
        lexer = self._lexer
        word = lexer.token
        kind, arguments = lexer.choose(_KINDS, ""), _ARGUMENTS[word]
        if word == ALIGN and position == form.FUNCTION_POSITION:
            self.alignment = self._parse_alignment()
        elif word == ALIGN or word == _ALIGN_STACK:
            self._push_kind(form.NUMBER, kind)
            self._push(self._parse_alignment())
        elif arguments == NONE:
            self._push_kind(form.FLAG, kind)
        elif arguments == _UNWIND_TABLE and lexer.token != ord("("):
            self._push_kind(form.NUMBER, kind)
            self._push(_DEFAULT_UNWIND_TABLE)
        else:
            lexer.expect(ord("("))
            self._parse_arguments(kind, arguments)
            lexer.expect(ord(")"))

    def _push_kind(self, encoding: i64, kind: i64) -> None:
        self._scratch.push_pair(tagged(PLAIN, encoding), tagged(PLAIN, kind))

    def _parse_alignment(self) -> i64:
        lexer = self._lexer
        is_enclosed = not lexer.accept(ord("=")) and lexer.accept(ord("("))
        alignment = take_alignment(lexer)
        if is_enclosed:
            lexer.expect(ord(")"))
        return alignment

    def _parse_arguments(self, kind: i64, arguments: i64) -> None:
        if arguments == _TYPE:
            self._push_kind(form.TYPE, kind)
            self._scratch.push(tagged(TYPE, self._types.parse()))
        elif arguments == _RANGE:
            self._push_kind(form.RANGE, kind)
            self._parse_range()
        elif arguments == _RANGES:
            self._push_kind(form.RANGE_LIST, kind)
            self._parse_ranges()
        else:
            self._push_kind(form.NUMBER, kind)
            self._push(_parse_number(self._lexer, arguments))

    def _parse_range(self) -> None:
        lexer, offset = self._lexer, self._lexer.start
        type = self._types.parse()
        if self._types.code(type) != codes.TYPE_INTEGER:
            raise lexer.error_at(offset, "a range is not one of integers")
        bits = self._types.size(type)
        self._push(bits)
        if bits <= 64:
            self._parse_bounds(bits)
            return
        lower = numbers.take_integer(lexer)
        lexer.expect(ord(","))
        upper = numbers.take_integer(lexer)
        self._push(numbers.word_count(lower, bits) | numbers.word_count(upper, bits) << 32)
        numbers.push_wide(self._scratch, lower, bits)
        numbers.push_wide(self._scratch, upper, bits)

    def _parse_bounds(self, bits: i64) -> None:
        self._push(sign_in_lowest_bit(numbers.sign_extended(numbers.take_word(self._lexer), bits)))
        self._lexer.expect(ord(","))
        self._push(sign_in_lowest_bit(numbers.sign_extended(numbers.take_word(self._lexer), bits)))

    def _parse_ranges(self) -> None:
        lexer, scratch = self._lexer, self._scratch
        count = scratch.size
        scratch.push_pair(tagged(PLAIN, 0), tagged(PLAIN, _OFFSET_BITS))
        while scratch[count] == 0 or lexer.accept(ord(",")):
            lexer.expect(ord("("))
            self._parse_bounds(_OFFSET_BITS)
            lexer.expect(ord(")"))
            scratch.items[count] += tagged(PLAIN, 1)


def _parse_number(lexer: Lexer, arguments: i64) -> i64:
    if arguments == _COUNT:
        return numbers.take_word(lexer)
    if arguments == _MEMORY:
        return _parse_memory(lexer)
    if arguments == _CAPTURES:
        return _parse_captures(lexer)
    if arguments == _CLASSES:
        return lexer.flags(_FLOAT_CLASSES) or lexer.take_count(_ALL_FLOAT_CLASSES)
    if arguments == _UNWIND_TABLE:
        return lexer.choose(_UNWIND_TABLES, "sync or async")
    if arguments == _ALLOCATION_KIND:
        return _parse_allocation_kind(lexer)
    first = lexer.take_count(_HALF_MASK >> 1)
    absent = first if arguments == _SCALE_RANGE else i64(_HALF_MASK)
    return first << 32 | (lexer.take_count(_HALF_MASK) if lexer.accept(ord(",")) else absent)


def _parse_memory(lexer: Lexer) -> i64:
    effects: i64 = 0
    while True:
        if lexer.token == token.LABEL and _LOCATIONS[word_token(lexer.value)] != NONE:
            shift = _ACCESS_BITS * _LOCATIONS[word_token(lexer.take(token.LABEL, ""))]
            effects = effects & ~(3 << shift) | lexer.choose(_ACCESSES, "a kind of access") << shift
        else:
            effects = _EVERY_LOCATION * lexer.choose(_ACCESSES, "a kind of access or of memory")
        if not lexer.accept(ord(",")):
            return _MEMORY_VERSION | effects


def _parse_captures(lexer: Lexer) -> i64:
    """The result captures as all else does, unless `ret:` says otherwise."""
    components: i64 = 0
    others: i64 = NONE
    while True:
        if lexer.token == token.LABEL and lexer.spelling() == b"ret:":
            lexer.advance()
            others, components = components, 0
        components |= lexer.choose(_COMPONENTS, "what is captured")
        if not lexer.accept(ord(",")):
            return (components if others == NONE else others) << _COMPONENT_BITS | components


def _parse_allocation_kind(lexer: Lexer) -> i64:
    offset, known = lexer.start, enumeration(_ALLOCATION_KINDS)
    kinds: i64 = 0
    for word in lexer.take_string().split(b","):
        if word not in known:
            raise lexer.error_at(offset, "a kind of allocation is unknown")
        kinds |= known[word]
    return kinds
