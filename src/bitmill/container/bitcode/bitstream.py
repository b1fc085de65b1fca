"""Decode LLVM's bitstream into records.

Fields are read with unaligned 64-bit loads, which leave at least 57 good bits after the shift, so eight more bytes
of any kind must follow a block in its data. The position is compared with the block's end once a record, not once a
field. Whatever goes wrong beyond that end is reported as the overrun that it is, so those bytes never show.

Most records fit one load, so the routines hand on a `word`: the bits from the position up to the position `good`.
"""

from typing import Final, final

from librt.strings import BytesWriter, read_i64_le, write_u32_le
from librt.vecs import vec
from mypy_extensions import i64, u32

from bitmill.container import codes, limits
from bitmill.container.bitcode import abbreviations as form
from bitmill.container.bitcode.abbreviations import Abbreviation
from bitmill.container.bitcode.scopes import BlockInfo, top_scope
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records, write_numbers
from bitmill.errors import InvalidInputError
from bitmill.stream.buffer import PADDING
from bitmill.support.bits import bit
from bitmill.support.tables import NONE, filled

DEFINITION: Final = -3  # from `Bitstream.entry`; the operands are the abbreviation's `fields`

_GOOD_BITS: Final = 57

# An unabbreviated record is made of six-bit chunks: five bits of a number, and one that says that more follow.
_CHUNK_BITS: Final = 6  # OPERAND_VBR: mypyc folds no constant that is made from another module's
_DIGIT_BITS: Final = _CHUNK_BITS - 1
_MORE: Final = 1 << _DIGIT_BITS
_DIGIT: Final = _MORE - 1
_CHUNKS: Final = 9  # in one load
_ALL_CHUNKS: Final = (1 << _CHUNKS * _CHUNK_BITS) - 1
_EACH_CHUNK: Final = _ALL_CHUNKS // (2 * _MORE - 1)  # the lowest bit of each
_LAST_CHUNK_SHIFT: Final = (_CHUNKS - 1) * _CHUNK_BITS
_LAST_FOUR_CHUNKS_SHIFT: Final = (_CHUNKS - 4) * _CHUNK_BITS

_PIECE: Final = 64  # the operands of a long array that are held at once
_CHAR6_TABLE: Final = form.CHAR6_ALPHABET * 4


class OverrunError(InvalidInputError):
    """A record continues past the bytes at hand."""


def _overrun() -> OverrunError:
    return OverrunError("a record runs past the end of its block")


def _load(data: bytes, position: i64) -> i64:
    return read_i64_le(data, position >> 3) >> (position & 7)


@final
class Bitstream(Records):
    """A cursor in bitstream bytes."""

    def __init__(self, block_info: BlockInfo) -> None:
        super().__init__()
        self.operands = filled(0, limits.ABBREVIATION_FIELDS)
        self.block_info: Final = block_info
        self.data = PADDING
        self.position: i64 = 0  # in bits
        self.scope = top_scope(0)
        self.abbreviation: i64 = 0  # the id that the latest entry began with
        self._top: Final = self.scope  # round the block that `start` entered, and ending with it

    def start(self, data: bytes, start: i64, end: i64, block: i64, width: i64) -> None:
        """Move to the start of a block whose content is a range of bytes."""
        self.data = data
        self.position = 8 * start
        self._top.end = 8 * end
        self.scope = self._top.enter(self.block_info, block, width, 8 * end)

    def next(self) -> i64:
        code = self.entry(0)
        while code == DEFINITION:
            code = self.entry(0)
        return code

    def next_deferring(self, deferred: i64) -> i64:
        while (code := self.entry(deferred)) < END_BLOCK:
            if code == SUB_BLOCK:
                self.leave()
        return code

    def leave(self) -> None:
        outer = self.scope.outer
        assert outer is not None
        self.position = self.scope.end
        self.scope = outer

    def capacity(self) -> i64:
        return self._top.end - self.position

    def entry(self, deferred: i64) -> i64:
        """Do as `next_deferring`, but also stop at a SUB_BLOCK and at the DEFINITION of an abbreviation."""
        data = self.data
        try:
            word, good = _load(data, self.position), self.position + _GOOD_BITS
            width = self.scope.width & 63
            self.position += width
            chosen = self.abbreviation = word & (bit(width) - 1)
            if chosen >= form.FIRST_DEFINED_ID:
                code = self._abbreviated(data, word >> width, good, deferred)
            elif chosen == form.UNABBREVIATED_ID:
                code = self._unabbreviated(data, word >> width, good, deferred)
            else:
                return self._structure(chosen)
        except IndexError:
            raise _overrun() from None
        self.check_position()
        return code

    def skip_operands(self) -> None:
        try:
            if self.abbreviation == form.UNABBREVIATED_ID:
                self._skip_vbr6s(self.data, self.count)
            else:
                self._read_abbreviated(self.data, 0, 0, self._latest_abbreviation())
        except IndexError:
            raise _overrun() from None
        self.check_position()

    def write_operands(self, out: BytesWriter, size: i64) -> None:
        try:
            if self.abbreviation == form.UNABBREVIATED_ID:
                self._write_vbr6s(out, size)
            elif size == 1 and self._latest_abbreviation().is_text:
                self._write_text(out, self._latest_abbreviation())
            else:
                self._read_abbreviated(self.data, 0, 0, self._latest_abbreviation())
                write_numbers(out, self.operands, self.count, size)
        except IndexError:
            raise _overrun() from None
        self.check_position()

    def read_piece(self, left: i64, most: i64) -> i64:
        """Read some of the deferred operands, and return how many are then `left`. That is NONE at first.

        Only an array that is all of the record is split.
        """
        try:
            if self.abbreviation == form.UNABBREVIATED_ID:
                left = self.count if left == NONE else left
                self.count = min(left, most)
                self.reserve(self.count)
                self._read_vbr6s(self.data, 0, 0, 0, self.count)
            elif (
                abbreviation := self._latest_abbreviation()
            ).tail == form.ARRAY and abbreviation.scalars == 1:
                left = self._length(self.data, abbreviation.element_bits) if left == NONE else left
                self._read_elements(self.data, abbreviation, 0, min(left, most))
            else:
                self._read_abbreviated(self.data, 0, 0, abbreviation)
                left = self.count
        except IndexError:
            raise _overrun() from None
        self.check_position()
        return left - self.count

    def fixed(self, width: i64) -> i64:
        """Read a field of at most 32 bits."""
        self.check_position()
        value = _load(self.data, self.position) & (bit(width) - 1)
        self.position += width
        return value

    def vbr(self, width: i64) -> i64:
        """Read a variable-length field."""
        chunk = self.fixed(width)
        more = bit(width - 1)
        return chunk if chunk < more else self._long_vbr(self.data, chunk - more, width)

    def align(self) -> None:
        """Move to the next word boundary."""
        self.position += (self.scope.end - self.position) & (form.WORD_BITS - 1)

    def check_position(self) -> None:
        """Raise if reading has passed the end of the block."""
        if self.position > self.scope.end:
            raise _overrun()

    def _damage(self, message: str) -> InvalidInputError:
        return _overrun() if self.position > self.scope.end else InvalidInputError(message)

    def _long_vbr(self, data: bytes, value: i64, width: i64) -> i64:
        """Read the rest of a field whose first chunk gave a value."""
        more = bit(width - 1)
        shift = width - 1
        while shift < 64:
            if self.position > self.scope.end:
                break
            chunk = _load(data, self.position)
            self.position += width
            digit = chunk & (more - 1)
            if shift + width > 64:  # keep the result a signed 64-bit pattern when interpreted
                sign = bit(63 - shift)
                digit = (digit & (sign - 1)) - (digit & sign)
            value |= digit << (shift & 63)
            if not chunk & more:
                return value
            shift += width - 1
        raise self._damage("a number has more than 64 bits")

    def _length(self, data: bytes, element_bits: i64) -> i64:
        """Read the number of elements that follow, for which the block must have room."""
        chunk = _load(data, self.position)
        self.position += _CHUNK_BITS
        if not chunk & _MORE:
            return chunk & _DIGIT
        length = self._long_vbr(data, chunk & _DIGIT, _CHUNK_BITS)
        room = self.scope.end - self.position
        if length < 0 or length > room or length * element_bits > room:
            raise _overrun()
        return length

    def _checked_code(self, code: i64) -> i64:
        if code < 0:
            raise self._damage("a record's code is out of range")
        return code

    def _unabbreviated(self, data: bytes, word: i64, good: i64, deferred: i64) -> i64:
        code = word & _DIGIT
        used: i64 = _CHUNK_BITS
        if word & _MORE:
            word >>= _CHUNK_BITS
            code |= (word & _DIGIT) << _DIGIT_BITS
            used += _CHUNK_BITS
        if word & (_MORE | _MORE << _CHUNK_BITS):
            code = self._checked_code(self.vbr(_CHUNK_BITS))
            count = self._length(data, _CHUNK_BITS)
            good = 0
        else:
            count = word >> _CHUNK_BITS & _DIGIT
            word >>= 2 * _CHUNK_BITS
            self.position += used + _CHUNK_BITS
        self.count = count
        if deferred and deferred >> code & 1:
            return code
        self.reserve(count)
        self._read_vbr6s(data, word, good, 0, count)
        if code == codes.BLOCK_INFO_SELECT and self.scope.block == codes.BLOCK_INFO_BLOCK:
            self.check_position()
            self.scope.described = self.at(0)
        return code

    def _read_vbr6s(self, data: bytes, word: i64, good: i64, start: i64, end: i64) -> None:
        operands = self.operands
        position = self.position
        for index in range(start, end):
            if position > good - 4 * _CHUNK_BITS:
                word, good = _load(data, position), position + _GOOD_BITS
            value = word & _DIGIT
            if not word & _MORE:
                word >>= _CHUNK_BITS
                position += _CHUNK_BITS
            elif not word & _MORE << _CHUNK_BITS:
                value |= word >> 1 & _DIGIT << _DIGIT_BITS
                word >>= 2 * _CHUNK_BITS
                position += 2 * _CHUNK_BITS
            else:
                value |= word >> 1 & _DIGIT << _DIGIT_BITS | word >> 2 & _DIGIT << 2 * _DIGIT_BITS
                if not word & _MORE << 2 * _CHUNK_BITS:
                    word >>= 3 * _CHUNK_BITS
                    position += 3 * _CHUNK_BITS
                elif not word & _MORE << 3 * _CHUNK_BITS:
                    value |= word >> 3 & _DIGIT << 3 * _DIGIT_BITS
                    word >>= 4 * _CHUNK_BITS
                    position += 4 * _CHUNK_BITS
                else:
                    self.position = position + _CHUNK_BITS
                    value = self._long_vbr(data, word & _DIGIT, _CHUNK_BITS)
                    position = self.position
                    good = 0
            operands[index] = value
        self.position = position

    def _skip_vbr6s(self, data: bytes, count: i64) -> None:
        """Count the chunks that end a number, a word at a time: one multiplication gives their running totals."""
        position = self.position
        left = count
        while left > 0:
            ends = ~_load(data, position) >> _DIGIT_BITS & _EACH_CHUNK
            totals = ends * _EACH_CHUNK & _ALL_CHUNKS
            if totals >> _LAST_CHUNK_SHIFT >= left:
                reached = (totals + (_MORE - left) * _EACH_CHUNK) >> _DIGIT_BITS & _EACH_CHUNK
                spare = (reached * _EACH_CHUNK >> _LAST_CHUNK_SHIFT & _DIGIT) - 1
                self.position = position + (_CHUNKS - spare) * _CHUNK_BITS
                return
            if ends >> _LAST_FOUR_CHUNKS_SHIFT == 0:  # any number of more than 64 bits comes here
                self.reserve(count)
                self._read_vbr6s(data, 0, 0, 0, count)
                return
            left -= totals >> _LAST_CHUNK_SHIFT
            position += _CHUNKS * _CHUNK_BITS

    def _write_vbr6s(self, out: BytesWriter, size: i64) -> None:
        left = self.count
        while left > 0:
            piece = min(left, _PIECE)
            self._read_vbr6s(self.data, 0, 0, 0, piece)
            write_numbers(out, self.operands, piece, size)
            left -= piece

    def _latest_abbreviation(self) -> Abbreviation:
        return self.scope.abbreviations[self.abbreviation - form.FIRST_DEFINED_ID]

    def _abbreviated(self, data: bytes, word: i64, good: i64, deferred: i64) -> i64:
        index = self.abbreviation - form.FIRST_DEFINED_ID
        if index >= len(self.scope.abbreviations):
            raise self._damage("a record uses an abbreviation that is undefined or malformed")
        abbreviation = self.scope.abbreviations[index]
        code = abbreviation.code
        if code < 0:
            code, good = self._read_code(abbreviation), 0
        if not (deferred and deferred >> code & 1):
            self._read_abbreviated(data, word, good, abbreviation)
        return code

    def _read_code(self, abbreviation: Abbreviation) -> i64:
        if not abbreviation.usable:
            raise self._damage("a record uses an abbreviation that is undefined or malformed")
        return self._checked_code(self._field(abbreviation.fields, 0))

    def _read_abbreviated(self, data: bytes, word: i64, good: i64, abbreviation: Abbreviation) -> None:
        operands = self.operands
        position = self.position
        count: i64 = 0
        for step in abbreviation.steps:
            if position > good - form.WORD_BITS:
                word, good = _load(data, position), position + _GOOD_BITS
            width, largest = step & form.STEP_WIDTH, step >> form.STEP_SHIFT
            mask = bit(width) - 1
            value = word & mask
            word >>= width
            position += width
            if value > largest:
                chunk, start, shift = value, position - width, width - 1
                value &= largest
                while chunk > largest >= 0 and position + width <= good:
                    chunk = word & mask
                    value |= (chunk & largest) << (shift & 63)
                    word >>= width
                    position += width
                    shift += width - 1
                if chunk > largest:
                    self.position = start
                    value = self._field(abbreviation.fields, count + 1)
                    position, good = self.position, 0
            operands[count] = value
            count += 1
        self.position = position
        self.count = count
        if abbreviation.tail == form.ARRAY:
            self._read_array(data, abbreviation)
        elif abbreviation.tail == form.BLOB:
            self._read_blob(data)

    def _field(self, fields: vec[i64], index: i64) -> i64:
        encoding, width = fields[2 * index], fields[2 * index + 1]
        if encoding == form.VBR:
            return self.vbr(width) if width != 0 else i64(0)
        if encoding == form.LITERAL:
            return width
        if encoding == form.FIXED:
            return self.fixed(width)
        return form.CHAR6_ALPHABET[self.fixed(form.CHAR6_BITS)]

    def _read_array(self, data: bytes, abbreviation: Abbreviation) -> None:
        width = abbreviation.element_bits
        start = self.count
        self._read_elements(data, abbreviation, start, start + self._length(data, width))

    def _read_elements(self, data: bytes, abbreviation: Abbreviation, start: i64, end: i64) -> None:
        width = abbreviation.element_bits
        self.count = end
        self.reserve(end)
        if abbreviation.element == form.VBR and width == _CHUNK_BITS:
            self._read_vbr6s(data, 0, 0, start, end)
            return
        operands = self.operands
        position = self.position
        mask = bit(width) - 1
        largest = form.largest_plain(abbreviation.element, width)
        for index in range(start, end):
            value = _load(data, position) & mask
            position += width
            if value > largest:
                if abbreviation.element == form.CHAR6:
                    value = form.CHAR6_ALPHABET[value]
                else:
                    self.position = position
                    value = self._long_vbr(data, value & largest, width)
                    position = self.position
            operands[index] = value
        self.position = position

    def _write_text(self, out: BytesWriter, abbreviation: Abbreviation) -> None:
        """Spread four characters at a time into their bytes."""
        data = self.data
        width = abbreviation.element_bits & 15
        self.count = self._length(data, width)
        text = BytesWriter() if abbreviation.element == form.CHAR6 else out
        size = len(text) + self.count
        position = self.position
        self.position += self.count * width
        pair, singles = bit(2 * width) - 1, (bit(width) - 1) * 0x10001
        end = self.position
        while position < end:
            word = _load(data, position)
            word = word & pair | (word >> 2 * width & pair) << 16
            write_u32_le(text, u32(word & singles | (word >> width & singles) << 8))
            position += 4 * width
        text.truncate(size)
        if text is not out:
            out.write(text.getvalue().translate(_CHAR6_TABLE))

    def _read_blob(self, data: bytes) -> None:
        length = self._length(data, 8)
        self.align()
        start = self.position >> 3
        self.blob = data[start : start + length]
        self.position += 8 * length
        self.align()

    def _structure(self, chosen: i64) -> i64:
        if chosen == form.DEFINE_ID:
            self._define()
            return DEFINITION
        if chosen == form.ENTER_ID:
            self._enter()
            return SUB_BLOCK
        self.align()
        if self.position != self.scope.end:
            raise self._damage("a block does not end where its header says")
        self.leave()
        return END_BLOCK

    def read_block_header(self) -> i64:
        """Read what follows ENTER_ID. Set `block`, put the width of its ids in `count`, and return its bits."""
        self.block = self.vbr(form.BLOCK_ID_VBR)
        self.count = self.vbr(form.ID_WIDTH_VBR)
        self.align()
        length = self.fixed(form.WORD_BITS) * form.WORD_BITS
        self.check_position()
        return length

    def _enter(self) -> None:
        length = self.read_block_header()
        if self.position + length > self.scope.end:
            raise OverrunError("a block runs past the end of the block that holds it")
        self.scope = self.scope.enter(self.block_info, self.block, self.count, self.position + length)

    def _define(self) -> None:
        self.count = 2 * max(0, min(self.vbr(form.FIELD_COUNT_VBR), limits.ABBREVIATION_FIELDS + 1))
        self.reserve(self.count)
        fields = self.operands
        for index in range(i64(0), self.count, 2):
            if self.fixed(1) != 0:
                fields[index] = form.LITERAL
                fields[index + 1] = self.vbr(form.LITERAL_VBR)
                continue
            encoding = self.fixed(form.ENCODING_BITS)
            has_width = encoding == form.FIXED or encoding == form.VBR
            fields[index] = encoding if encoding != form.LITERAL else i64(NONE)
            fields[index + 1] = self.vbr(form.FIELD_WIDTH_VBR) if has_width else i64(0)
        self.check_position()
        self.scope.define(self.block_info, Abbreviation(self.copy()))
