"""A whole bitcode file as a flat list of entries, with all that it takes to write the same bits again."""

from typing import Final, final

from librt.strings import BytesWriter, write_u16_le
from librt.vecs import append, vec
from mypy_extensions import i16, i32, i64, u16

from bitmill.container import codes, limits
from bitmill.container.bitcode import abbreviations as form
from bitmill.container.bitcode.bitstream import Bitstream
from bitmill.container.bitcode.top_level import open_block, whole_blocks
from bitmill.container.overflow import PIECE, Numbers, Overflow
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.support.progress import report
from bitmill.support.tables import NONE

_LARGE_CODE: Final = 0x7FFF
_GROUP_BITS: Final = 5
_FAR: Final = 0xFFFF
_HAS_BLOB: Final = 1
_OVERFLOWS: Final = 2
_MARK_BITS: Final = 2
# The records that may be long, and whose operands no rewriting looks at.
_LONG_CONSTANTS: Final[i64] = (
    1 << codes.CONSTANT_STRING | 1 << codes.CONSTANT_C_STRING | 1 << codes.CONSTANT_DATA
)
_LONG_PROPERTIES: Final[i64] = 1 << codes.MODULE_ASSEMBLY


@final
class _Offsets:
    """Rising numbers from 0, in little more than two bytes each: the distance from the first of their group."""

    def __init__(self) -> None:
        self._firsts = vec[i32]()
        self._distances: Final = BytesWriter()  # unlike a `vec`, it never touches its spare room
        self._far: Final[dict[int, int]] = {}
        self.add(0)

    def add(self, offset: i64) -> None:
        index: i64 = len(self._distances) >> 1
        if index >> _GROUP_BITS == len(self._firsts):
            self._firsts = append(self._firsts, i32(offset))
        distance = min(offset - i64(self._firsts[index >> _GROUP_BITS]), _FAR)
        if distance == _FAR:
            self._far[index] = offset
        write_u16_le(self._distances, u16(distance))

    def at(self, index: i64) -> i64:
        distance = i64(self._distances[2 * index]) | i64(self._distances[2 * index + 1]) << 8
        return i64(self._firsts[index >> _GROUP_BITS]) + distance if distance != _FAR else self._far[index]


@final
class RecordList:
    """Entries are records, SUB_BLOCK [id, abbreviation width], END_BLOCK, and DEFINITION [fields...].

    It takes about twice the bytes of the bitcode. An entry's abbreviation id, its marks and its operands are
    numbers of seven bits to a byte.
    """

    def __init__(self, prefix: bytes, suffix: bytes) -> None:
        self.prefix = prefix  # the bytes before the first block: any wrapper, and the magic number
        self.suffix = suffix  # those after the last
        self.codes = vec[i16]()  # one that is too large for this is in `_large_codes`
        self.blobs: dict[int, bytes] = {}
        self.operand_count: i64 = 0
        self._large_codes: Final[dict[int, int]] = {}
        self._numbers: Final = Numbers()
        self._starts: Final = _Offsets()  # of each entry in that, and of its end
        self._overflows: Final[dict[int, Overflow]] = {}

    def add(self, code: i64, abbreviation: i64, records: Records, has_blob: bool) -> None:
        """Add an entry with the operands that a cursor holds."""
        if has_blob:
            self.blobs[len(self.codes)] = records.blob
        marks = _HAS_BLOB * i64(has_blob)
        if records.overflow is not None:
            self._overflows[len(self.codes)] = records.overflow
            marks |= _OVERFLOWS
        if not -_LARGE_CODE < code < _LARGE_CODE:
            self._large_codes[len(self.codes)] = code
            code = _LARGE_CODE
        self.codes = append(self.codes, i16(code))
        self._numbers.put(abbreviation << _MARK_BITS | marks)
        for index in range(records.count):
            self._numbers.put(records.operands[index])
        self.operand_count += records.count
        if len(self._numbers.data) > limits.LISTED_BYTES:
            raise limits.exceeded("the size of the records that are held for packing", limits.LISTED_BYTES)
        self._starts.add(len(self._numbers.data))

    def load(self, entry: i64, records: Records) -> i64:
        """Put an entry's operands in a cursor, and return its code."""
        marks = self._head(entry)
        if marks & _HAS_BLOB:
            records.blob = self.blobs[entry]
        records.overflow = self._overflows[entry] if marks & _OVERFLOWS else None
        end = self._starts.at(entry + 1)
        count: i64 = 0
        while self._numbers.position < end:
            records.reserve(count + 1)
            records.operands[count] = self._numbers.take()
            count += 1
        records.count = count
        return self.code(entry)

    def code(self, entry: i64) -> i64:
        """Return an entry's code."""
        code = i64(self.codes[entry])
        return code if code != _LARGE_CODE else self._large_codes[entry]

    def abbreviation(self, entry: i64) -> i64:
        """Return the abbreviation id of a record."""
        return self._head(entry) >> _MARK_BITS

    def has_blob(self, entry: i64) -> bool:
        """Whether an entry has a blob."""
        return self._head(entry) & _HAS_BLOB != 0

    def first_operand(self, entry: i64) -> i64:
        """Return an entry's first operand, or 0 if it has none."""
        self._head(entry)
        return self._numbers.take() if self._numbers.position < self._starts.at(entry + 1) else i64(0)

    def opens(self, entry: i64) -> i64:
        """Return the id of the block that an entry starts, or NONE."""
        return self.first_operand(entry) if self.codes[entry] == SUB_BLOCK else i64(NONE)

    def _head(self, entry: i64) -> i64:
        self._numbers.position = self._starts.at(entry)
        return self._numbers.take()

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
        block, stream.overflow = stream.scope.block, None
        long = (
            _LONG_CONSTANTS
            if block == codes.CONSTANTS_BLOCK
            else _LONG_PROPERTIES * i64(block == codes.MODULE_BLOCK)
        )
        code = stream.entry(long)
        chosen = stream.abbreviation - form.FIRST_DEFINED_ID
        if code >= 0 and long >> code & 1:
            _read_long(stream, size)
        elif code == SUB_BLOCK:
            stream.operands[0], stream.operands[1], stream.count = stream.block, stream.scope.width, 2
        elif code == END_BLOCK:
            stream.count = 0
            report("reading", stream.position >> 3, size)
        has_blob = chosen >= 0 and stream.scope.abbreviations[chosen].tail == form.BLOB
        entries.add(code, stream.abbreviation, stream, has_blob)


def _read_long(stream: Bitstream, size: i64) -> None:
    left = stream.read_piece(NONE, PIECE)
    if not left:
        return
    first, overflow = stream.copy(), Overflow()
    while left:
        left = stream.read_piece(left, PIECE)
        overflow.add(stream.operands, stream.count)
        report("reading", stream.position >> 3, size)
    stream.operands, stream.count, stream.overflow = first, len(first), overflow
