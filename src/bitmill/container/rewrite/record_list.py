"""A whole bitcode file as a flat list of entries, with all that it takes to write the same bits again."""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import append, vec
from mypy_extensions import i16, i32, i64, u8

from bitmill.container import limits
from bitmill.container.bitcode import abbreviations as form
from bitmill.container.bitcode.bitstream import Bitstream
from bitmill.container.bitcode.top_level import open_block, whole_blocks
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.support.bits import bit
from bitmill.support.progress import report
from bitmill.support.tables import NONE

_LARGE_CODE: Final = 0x7FFF
_MORE: Final = 0x80


@final
class RecordList:
    """Entries are records, SUB_BLOCK [id, abbreviation width], END_BLOCK, and DEFINITION [fields...].

    It takes about twice the bytes of the bitcode. An entry's abbreviation id, its mark of a blob and its operands are
    numbers of seven bits to a byte.
    """

    def __init__(self, prefix: bytes, suffix: bytes) -> None:
        self.prefix = prefix  # the bytes before the first block: any wrapper, and the magic number
        self.suffix = suffix  # those after the last
        self.codes = vec[i16]()  # one that is too large for this is in `_large_codes`
        self.blobs: dict[int, bytes] = {}
        self.operand_count: i64 = 0
        self._large_codes: Final[dict[int, int]] = {}
        self._data: Final = BytesWriter()
        self._starts = vec[i32]([0])  # of each entry in that
        self._position: i64 = 0  # of the next number to take

    def add(self, code: i64, abbreviation: i64, records: Records, has_blob: bool) -> None:
        """Add an entry with the operands that a cursor holds."""
        if has_blob:
            self.blobs[len(self.codes)] = records.blob
        if not -_LARGE_CODE < code < _LARGE_CODE:
            self._large_codes[len(self.codes)] = code
            code = _LARGE_CODE
        self.codes = append(self.codes, i16(code))
        self._put(abbreviation << 1 | i64(has_blob))
        for index in range(records.count):
            self._put(records.operands[index])
        self.operand_count += records.count
        if len(self._data) > limits.LISTED_BYTES:
            raise limits.exceeded("the size of the records that are held for packing", limits.LISTED_BYTES)
        self._starts = append(self._starts, i32(len(self._data)))

    def load(self, entry: i64, records: Records) -> i64:
        """Put an entry's operands in a cursor, and return its code."""
        if self.has_blob(entry):
            records.blob = self.blobs[entry]
        end = i64(self._starts[entry + 1])
        count: i64 = 0
        while self._position < end:
            records.reserve(count + 1)
            records.operands[count] = self._take()
            count += 1
        records.count = count
        return self.code(entry)

    def code(self, entry: i64) -> i64:
        """Return an entry's code."""
        code = i64(self.codes[entry])
        return code if code != _LARGE_CODE else self._large_codes[entry]

    def abbreviation(self, entry: i64) -> i64:
        """Return the abbreviation id of a record."""
        return self._head(entry) >> 1

    def has_blob(self, entry: i64) -> bool:
        """Whether an entry has a blob."""
        return self._head(entry) & 1 != 0

    def first_operand(self, entry: i64) -> i64:
        """Return an entry's first operand, or 0 if it has none."""
        self._head(entry)
        return self._take() if self._position < i64(self._starts[entry + 1]) else i64(0)

    def opens(self, entry: i64) -> i64:
        """Return the id of the block that an entry starts, or NONE."""
        return self.first_operand(entry) if self.codes[entry] == SUB_BLOCK else i64(NONE)

    def _head(self, entry: i64) -> i64:
        self._position = i64(self._starts[entry])
        return self._take()

    def _put(self, number: i64) -> None:
        while number < 0 or number >= _MORE:
            self._data.append(u8(number & (_MORE - 1) | _MORE))
            number = number >> 7 & (bit(57) - 1)
        self._data.append(u8(number))

    def _take(self) -> i64:
        number = shift = i64(0)
        while (byte := i64(self._data[self._position])) >= _MORE:
            number |= (byte - _MORE) << (shift & 63)
            shift += 7
            self._position += 1
        self._position += 1
        return number | (byte if shift < 63 else -byte) << (shift & 63)

    def after(self, entry: i64) -> i64:
        """Return the entry that follows one, or that follows the whole block which it starts."""
        depth: i64 = 0
        while True:
            code = self.codes[entry]
            if code == SUB_BLOCK:
                depth += 1
            elif code == END_BLOCK:
                depth -= 1
            entry += 1
            if depth <= 0:
                return entry


def read_entries(data: bytes) -> RecordList:
    """Decode every block of a bitcode file."""
    blocks = whole_blocks(data)
    entries = RecordList(data[: blocks[0].offset], data[blocks[-1].end :])
    stream = Bitstream({})
    for block in blocks:
        open_block(stream, data, block)
        _read_block(stream, entries, len(data))
    return entries


def _read_block(stream: Bitstream, entries: RecordList, size: i64) -> None:
    while stream.scope.depth or stream.position < stream.scope.end:
        code = stream.entry(0)
        chosen = stream.abbreviation - form.FIRST_DEFINED_ID
        if code == SUB_BLOCK:
            stream.operands[0], stream.operands[1], stream.count = stream.block, stream.scope.width, 2
        elif code == END_BLOCK:
            stream.count = 0
            report("reading", stream.position >> 3, size)
        has_blob = chosen >= 0 and stream.scope.abbreviations[chosen].tail == form.BLOB
        entries.add(code, stream.abbreviation, stream, has_blob)
