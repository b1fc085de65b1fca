"""A whole bitcode file as a flat list of entries, with all that it takes to write the same bits again."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.container.bitcode import abbreviations as form
from bitmill.container.bitcode.top_level import open_blocks, whole_blocks
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.support.tables import NONE, grown

_BLOB_MARK: Final = 1 << 40  # with the abbreviation id


@final
class RecordList:
    """Entries are records, SUB_BLOCK [id, abbreviation width], END_BLOCK, and DEFINITION [fields...]."""

    def __init__(self, prefix: bytes, suffix: bytes) -> None:
        self.prefix = prefix  # the bytes before the first block: any wrapper, and the magic number
        self.suffix = suffix  # those after the last
        self.codes = vec[i64]()
        self.starts = vec[i64]([0])  # of each entry's operands
        self.operands = vec[i64]()  # with room to spare
        self.blobs: dict[int, bytes] = {}
        self._forms = vec[i64]()

    def add(self, code: i64, abbreviation: i64, records: Records, has_blob: bool) -> None:
        """Add an entry with the operands that a cursor holds."""
        if has_blob:
            self.blobs[len(self.codes)] = records.blob
        self.codes = append(self.codes, code)
        self._forms = append(self._forms, abbreviation | _BLOB_MARK if has_blob else abbreviation)
        start = self.starts[len(self.starts) - 1]
        if start + records.count > len(self.operands):
            self.operands = grown(self.operands, start + records.count)
        source, target = records.operands, self.operands
        for index in range(records.count):
            target[start + index] = source[index]
        self.starts = append(self.starts, start + records.count)

    def load(self, entry: i64, records: Records) -> i64:
        """Put an entry's operands in a cursor, and return its code."""
        start = self.starts[entry]
        records.count = self.starts[entry + 1] - start
        records.reserve(records.count)
        source, target = self.operands, records.operands
        for index in range(records.count):
            target[index] = source[start + index]
        if self.has_blob(entry):
            records.blob = self.blobs[entry]
        return self.codes[entry]

    def abbreviation(self, entry: i64) -> i64:
        """Return the abbreviation id of a record."""
        return self._forms[entry] & (_BLOB_MARK - 1)

    def has_blob(self, entry: i64) -> bool:
        """Whether an entry has a blob."""
        return self._forms[entry] & _BLOB_MARK != 0

    def opens(self, entry: i64) -> i64:
        """Return the id of the block that an entry starts, or NONE."""
        return self.operands[self.starts[entry]] if self.codes[entry] == SUB_BLOCK else NONE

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


@final
class ListCursor(Records):
    """A cursor in a record list without abbreviations, for the reader."""

    def __init__(self, entries: RecordList, entry: i64) -> None:
        super().__init__()
        self._entries = entries
        self._entry = entry

    def next(self) -> i64:
        code = self._entries.load(self._entry, self)
        self._entry += 1
        if code == SUB_BLOCK:
            self.block = self.operands[0]
        return code

    def leave(self) -> None:
        while self._entries.codes[self._entry] != END_BLOCK:
            self._entry = self._entries.after(self._entry)
        self._entry += 1

    def capacity(self) -> i64:
        return len(self._entries.codes) - self._entry


def read_entries(data: bytes) -> RecordList:
    """Decode every block of a bitcode file."""
    blocks = whole_blocks(data)
    entries = RecordList(data[: blocks[0].offset], data[blocks[-1].end :])
    stream = open_blocks(data, blocks)
    while stream.scope.depth or stream.position < stream.scope.end:
        code = stream.entry(0)
        chosen = stream.abbreviation - form.FIRST_DEFINED_ID
        if code == SUB_BLOCK:
            stream.operands[0], stream.operands[1], stream.count = stream.block, stream.scope.width, 2
        elif code == END_BLOCK:
            stream.count = 0
        has_blob = chosen >= 0 and stream.scope.abbreviations[chosen].tail == form.BLOB
        entries.add(code, stream.abbreviation, stream, has_blob)
    return entries
