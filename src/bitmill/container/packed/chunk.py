"""The bodies of one chunk, decoded, for the reader to take in any order."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.packed.entries import EntryStream
from bitmill.container.packed.primitives import damaged
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.support.tables import Stack, filled

_HAS_BLOB: Final = 1  # below an entry's count
_MOST_ROOM: Final = 1 << 19  # words that are set aside for what a chunk only declares


@final
class DecodedChunk(Records):
    """An entry is its code, its count and its operands, and then the index of any blob."""

    def __init__(self) -> None:
        super().__init__()
        self._words: Final = Stack()
        self._starts: Final = Stack()  # of each body
        self._blobs: Final[list[bytes]] = []
        self._position: i64 = 0

    def fill(self, stream: EntryStream, bodies: i64) -> None:
        """Take the next bodies of a stream in place of the present ones."""
        words = self._words
        words.size = self._starts.size = 0
        self._blobs.clear()
        room = min(stream.capacity() + stream.capacity() // 3, _MOST_ROOM)  # an entry has some five symbols
        if len(words.items) < room:  # growing by steps would touch three times as many pages
            words.items = filled(0, room)
        for _ in range(bodies):
            stream.next()
            if stream.current != codes.FUNCTION_BLOCK:
                raise damaged("a chunk holds something other than bodies")
            self._starts.push(words.size)
            while len(stream.blocks) > 1:
                code = stream.next()
                words.push_pair(code, stream.count << 1 | i64(stream.has_blob))
                words.push_all(stream.operands, 0, stream.count)
                if stream.has_blob:
                    words.push(len(self._blobs))
                    self._blobs.append(stream.blob)
        self.reserve(len(stream.operands))

    def seek(self, body: i64) -> None:
        """Move to the first record of a body."""
        self._position = self._starts[body]

    def next(self) -> i64:
        words, operands, start = self._words.items, self.operands, self._position + 2
        code, counted = words[start - 2], words[start - 1]
        self.count = counted >> 1
        for index in range(self.count):
            operands[index] = words[start + index]
        self._position = start + self.count + (counted & _HAS_BLOB)
        if counted & _HAS_BLOB:
            self.blob = self._blobs[words[self._position - 1]]
        if code == SUB_BLOCK:
            self.block = operands[0]
        return code

    def leave(self) -> None:
        depth: i64 = 1
        while depth:
            code = self.next()
            depth += i64(code == SUB_BLOCK) - i64(code == END_BLOCK)

    def capacity(self) -> i64:
        return (self._words.size - self._position) >> 1
