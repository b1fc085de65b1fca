"""Play a parsed module's listings to the reader, turning their words into operands."""

from typing import Final, final

from librt.strings import BytesWriter, read_i64_le, read_u16_le, read_u32_le
from librt.vecs import vec
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.container.text import listing as tag
from bitmill.container.text.context import Context
from bitmill.container.text.listing import HEAD_WORDS, OWN, TAG_BITS, ParsedBody, Part
from bitmill.support.tables import NO_IDS, NONE

_SCOPE_FIELD: Final = 2  # of an instruction's location


@final
class Cursor(Records):
    """Goes through the parts of one block. A part that is of another block is a sub-block."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context: Final = context
        self._type_numbers: Final = context.types.numbers.items
        self._value_numbers: Final = context.values.numbers.items
        self._node_numbers: Final = context.nodes.numbers.items
        self._first_own: Final = context.values.count
        self._own_numbers = NO_IDS
        self._next_value: i64 = 0
        self._parts: list[Part] = []
        self._next_part: i64 = 0
        self._outer: i64 = NONE  # the block
        self._is_inside = False  # of a sub-block
        self._words = NO_IDS
        self._position: i64 = 0
        self._end: i64 = 0
        self._deferred: i64 = NONE  # a word of DATA
        self.offset: i64 = 0  # in the text, of the latest record

    def open(self, parts: list[Part], block: i64) -> None:
        """Start on a block."""
        self._parts, self._outer, self._is_inside = parts, block, False
        self._next_part = self._position = self._end = 0

    def open_body(self, body: ParsedBody) -> None:
        """Start on a function's block."""
        self.open(body.parts, codes.FUNCTION_BLOCK)
        self._own_numbers = body.numbers
        self._next_value = self._first_own + body.parameters

    def next(self) -> i64:
        while self._position < self._end or self._turn_to_outer_part():
            words, start = self._words, self._position
            head = words[start]
            self._position = start + words[start + 1]
            if head & tag.OMITTED == 0:
                self.offset = head >> tag.OFFSET_SHIFT
                self.count = self._resolve(words, start + HEAD_WORDS, self._position, 0)
                self._next_value += i64(head & tag.HAS_RESULT != 0)
                return head & tag.CODE_MASK
        if self._is_inside or self._next_part == len(self._parts):
            self._is_inside = False
            return END_BLOCK
        self.block, self._is_inside = self._turn().block, True
        return SUB_BLOCK

    def next_deferring(self, deferred: i64) -> i64:
        """A constant's one word of DATA is left as the bytes that it is."""
        words, start = self._words, self._position
        self._deferred = NONE
        if start < self._end and words[start + 1] == HEAD_WORDS + 1 and deferred > 0:
            head, word = words[start], words[start + HEAD_WORDS]
            if word & tag.TAG_MASK == tag.DATA and deferred >> (head & tag.CODE_MASK) & 1:
                self._position, self._deferred = start + HEAD_WORDS + 1, word
                self.offset = head >> tag.OFFSET_SHIFT
                return head & tag.CODE_MASK
        return self.next_record()

    def write_operands(self, out: BytesWriter, size: i64) -> None:
        assert self._deferred != NONE
        data = self._context.strings.items[self._deferred >> TAG_BITS >> tag.SIZE_BITS]
        out.write(data)
        self.count = len(data) // size

    def leave(self) -> None:
        if not self._is_inside:
            self._next_part = len(self._parts)
        self._position, self._is_inside = self._end, False

    def capacity(self) -> i64:
        return len(self._own_numbers)

    def _turn(self) -> Part:
        part = self._parts[self._next_part]
        self._next_part += 1
        self._words, self._position, self._end = part.words, 0, part.size
        return part

    def _turn_to_outer_part(self) -> bool:
        if (
            self._is_inside
            or self._next_part == len(self._parts)
            or self._parts[self._next_part].block != self._outer
        ):
            return False
        self._turn()
        return True

    def _resolve(self, words: vec[i64], index: i64, end: i64, count: i64) -> i64:
        """Put the operands for a range of words after the first few, and return how many there then are."""
        self.reserve(count + end - index)
        operands = self.operands
        while index < end:
            kind, payload = words[index] & tag.TAG_MASK, words[index] >> TAG_BITS
            index += 1
            if kind == tag.RELATIVE:
                payload = (self._next_value - self._value(payload)) & codes.VALUE_NUMBER_MASK
            elif kind == tag.TYPE:
                payload = self._type_numbers[payload]
            elif kind == tag.BLOCK:
                payload = self._own_numbers[payload]
            elif kind == tag.WIDE:
                payload = words[index]
                index += 1
            elif kind >= tag.LOCATION:
                count = self._expand(kind, payload, count)
                self.reserve(count + end - index)
                operands = self.operands
                continue
            elif kind != tag.PLAIN:
                payload = self._number(kind, payload)
            operands[count] = payload
            count += 1
        return count

    def _value(self, value: i64) -> i64:
        return (
            self._first_own + self._own_numbers[value >> 1]
            if value & OWN
            else self._value_numbers[value >> 1]
        )

    def _number(self, kind: i64, payload: i64) -> i64:
        if kind == tag.SIGNED:
            return tag.sign_in_lowest_bit(self._next_value - self._value(payload))
        if kind == tag.ABSOLUTE or kind == tag.SUCCEEDING:
            return self._value(payload) + i64(kind == tag.SUCCEEDING)
        node = (
            self._context.nodes.count + (payload >> 1) if payload & OWN else self._node_numbers[payload >> 1]
        )
        if kind == tag.RELATIVE_NODE:
            return (self._next_value - node) & codes.VALUE_NUMBER_MASK
        return node + i64(kind == tag.OPTIONAL_NODE)

    def _expand(self, kind: i64, payload: i64, count: i64) -> i64:
        context = self._context
        if kind == tag.LOCATION:
            words, head = context.nodes.listing.words.items, context.nodes.heads[payload >> 1]
            count = self._resolve(words, head + HEAD_WORDS + 1, head + words[head + 1], count)
            self.operands[_SCOPE_FIELD] += 1
            return count
        if kind == tag.NAME:
            return self._expand_data(context.lexer.names.spelling(payload), 1, count)
        size: i64 = 1 << (payload & ((1 << tag.SIZE_BITS) - 1))
        return self._expand_data(context.strings.items[payload >> tag.SIZE_BITS], size, count)

    def _expand_data(self, data: bytes, size: i64, count: i64) -> i64:
        self.reserve(count + len(data))
        operands = self.operands
        position: i64 = 0
        while position < len(data):
            operands[count] = data[position] if size == 1 else _element(data, position, size)
            count += 1
            position += size
        return count


def _element(data: bytes, position: i64, size: i64) -> i64:
    if size == 2:
        return i64(read_u16_le(data, position))
    return i64(read_u32_le(data, position)) if size == 4 else read_i64_le(data, position)
