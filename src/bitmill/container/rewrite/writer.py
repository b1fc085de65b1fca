"""Write entries as LLVM's bitstream, in the shortest encoding that their abbreviations allow."""

from io import BytesIO
from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from bitmill.container import codes
from bitmill.container.bitcode import abbreviations as form
from bitmill.container.bitcode.abbreviations import Abbreviation
from bitmill.container.bitcode.bitstream import DEFINITION
from bitmill.container.bitcode.scopes import BlockInfo, top_scope
from bitmill.container.overflow import PIECE
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.container.rewrite.record_list import RecordList
from bitmill.errors import InvalidInputError
from bitmill.support.tables import filled

_HELD_BYTES: Final = 1 << 16


def write_entries(entries: RecordList) -> bytes:
    """Return the file that a record list describes."""
    writer = Writer(entries.prefix)
    writer.write(entries, 0, len(entries.codes))
    return writer.finish(entries.suffix)


def _misfit() -> InvalidInputError:
    return InvalidInputError("an entry does not fit its place or its abbreviation")


@final
class Writer:
    """Builds the blocks of a bitcode file."""

    def __init__(self, prefix: bytes) -> None:
        self._file: Final = BytesIO()  # whose contents are taken with no copy
        self._output: Final = BytesWriter()  # what is still to be added to that
        self._flushed: i64 = self._file.write(prefix)
        self._origin: Final[i64] = len(prefix)
        self._records = Records()
        self._pending: i64 = 0
        self._pending_bits: i64 = 0
        self._block_info: BlockInfo = {}
        self._scope = top_scope(0)  # `end` holds where the content starts

    def write(self, entries: RecordList, start: i64, end: i64) -> None:
        """Append a range of entries."""
        for entry in range(start, end):
            self.entry(entries.load(entry, self._records), entries.abbreviation(entry), self._records)

    def finish(self, suffix: bytes = b"") -> bytes:
        """Return the file, which ends in some bytes after its blocks."""
        self._write(suffix)
        return self._file.getvalue()

    def _size(self) -> i64:
        return self._flushed + len(self._output)

    def _write(self, data: bytes) -> None:
        self._flushed += self._file.write(self._output.getvalue()) + self._file.write(data)
        self._output.truncate(0)

    def suits(self, chosen: i64, records: Records) -> bool:
        """Whether operands that have changed still fit the abbreviation that they had."""
        if chosen < form.FIRST_DEFINED_ID:
            return True
        abbreviation = self._scope.abbreviations[chosen - form.FIRST_DEFINED_ID]
        fields = abbreviation.fields
        for index in range(records.count):
            field = 2 * (index + 1) if index + 1 < abbreviation.scalars else i64(len(fields) - 2)
            encoding, width, value = fields[field], fields[field + 1], records.operands[index]
            is_fixed = encoding == form.FIXED or (encoding == form.VBR and width == 0)
            if (is_fixed and value >> width != 0) or (encoding == form.LITERAL and value != width):
                return False
        return True

    def entry(self, code: i64, abbreviation: i64, records: Records) -> None:
        """Append one entry, whose operands a cursor holds."""
        if len(self._output) > _HELD_BYTES:
            self._write(b"")
        if code == SUB_BLOCK:
            self.enter(records.at(0), records.at(1))
        elif self._scope.depth == 0:
            raise _misfit()
        elif code == END_BLOCK:
            self.leave()
        elif code == DEFINITION:
            self._define(records)
        elif abbreviation == form.UNABBREVIATED_ID:
            self._unabbreviated(code, records)
        elif 0 <= abbreviation - form.FIRST_DEFINED_ID < len(self._scope.abbreviations):
            self._fixed(abbreviation, self._scope.width)
            self._abbreviated(self._scope.abbreviations[abbreviation - form.FIRST_DEFINED_ID], code, records)
        else:
            raise _misfit()

    def _fixed(self, value: i64, width: i64) -> None:
        self._pending |= (value & ((1 << width) - 1)) << self._pending_bits
        self._pending_bits += width
        while self._pending_bits >= 8:
            self._output.append(u8(self._pending & 0xFF))
            self._pending >>= 8
            self._pending_bits -= 8

    def _vbr(self, value: i64, width: i64) -> None:
        more: i64 = 1 << (width - 1)
        while value < 0 or value >= more:
            self._fixed(value & (more - 1) | more, width)
            value = ((value >> 1) & 0x7FFF_FFFF_FFFF_FFFF) >> (width - 2)
        self._fixed(value, width)

    def _align(self) -> None:
        self._fixed(0, -(8 * (self._size() - self._origin) + self._pending_bits) & (form.WORD_BITS - 1))

    def enter(self, block: i64, width: i64) -> None:
        """Start a block whose abbreviation ids have a width."""
        self._fixed(form.ENTER_ID, self._scope.width)
        self._vbr(block, form.BLOCK_ID_VBR)
        self._vbr(width, form.ID_WIDTH_VBR)
        self._align()
        self._fixed(0, form.WORD_BITS)
        self._scope = self._scope.enter(self._block_info, block, width, self._size())

    def leave(self) -> None:
        """End the innermost block."""
        self._fixed(form.END_ID, self._scope.width)
        self._align()
        words, place = (self._size() - self._scope.end) >> 2, self._scope.end - 4
        if place >= self._flushed:
            for index in range(4):
                self._output[place - self._flushed + index] = u8((words >> (8 * index)) & 0xFF)
        else:
            self._file.seek(place)
            self._file.write(int(words).to_bytes(4, "little"))
            self._file.seek(self._flushed)
        assert self._scope.outer is not None
        self._scope = self._scope.outer

    def _define(self, records: Records) -> None:
        abbreviation = Abbreviation(records.operands[: records.count & -2])
        self._fixed(form.DEFINE_ID, self._scope.width)
        self._vbr(records.count >> 1, form.FIELD_COUNT_VBR)
        for index in range(0, records.count - 1, 2):
            encoding, width = records.operands[index], records.operands[index + 1]
            if encoding == form.LITERAL:
                self._fixed(1, 1)
                self._vbr(width, form.LITERAL_VBR)
                continue
            self._fixed(encoding << 1, 1 + form.ENCODING_BITS)
            if encoding == form.FIXED or encoding == form.VBR:
                self._vbr(width, form.FIELD_WIDTH_VBR)
        self._scope.define(self._block_info, abbreviation)

    def _unabbreviated(self, code: i64, records: Records) -> None:
        self._fixed(form.UNABBREVIATED_ID, self._scope.width)
        self._vbr(code, form.OPERAND_VBR)
        self._array(records, 0, form.VBR, form.OPERAND_VBR)
        if self._scope.block == codes.BLOCK_INFO_BLOCK and code == codes.BLOCK_INFO_SELECT:
            self._scope.described = records.at(0)

    def _abbreviated(self, abbreviation: Abbreviation, code: i64, records: Records) -> None:
        if not abbreviation.usable:
            raise _misfit()
        fields = abbreviation.fields
        self._field(fields[0], fields[1], code)
        for index in range(1, abbreviation.scalars):
            self._field(fields[2 * index], fields[2 * index + 1], records.at(index - 1))
        if abbreviation.tail == form.ARRAY:
            self._array(records, abbreviation.scalars - 1, fields[len(fields) - 2], fields[len(fields) - 1])
        elif abbreviation.tail == form.BLOB:
            self._vbr(len(records.blob), form.OPERAND_VBR)
            self._align()
            self._write(records.blob)
            self._align()

    def _array(self, records: Records, start: i64, encoding: i64, width: i64) -> None:
        overflow = records.overflow
        self._vbr(records.count - start + (i64(0) if overflow is None else overflow.count), form.OPERAND_VBR)
        for index in range(start, records.count):
            self._field(encoding, width, records.operands[index])
        if overflow is not None:
            piece = filled(0, PIECE)
            while count := overflow.take(piece):
                for index in range(count):
                    self._field(encoding, width, piece[index])
                self._write(b"")

    def _field(self, encoding: i64, width: i64, value: i64) -> None:
        if encoding == form.FIXED:
            self._fixed(value, width)
        elif encoding == form.VBR and width != 0:
            self._vbr(value, width)
        elif encoding == form.CHAR6:
            self._fixed(form.CHAR6_ALPHABET.find(value & 0xFF), form.CHAR6_BITS)
