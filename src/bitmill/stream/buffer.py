"""The part of the input that has arrived and is still wanted."""

from collections import deque
from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError

MAX_INPUT_BYTES: Final = 1 << 32
PADDING: Final = b"\0\0\0\0\0\0\0\0"  # lets a 64-bit load start at any byte before it
_SMALL_CHUNK_BYTES: Final = 1 << 12


def check_input_size(size: int) -> None:
    """Refuse input that is past the limit."""
    if size > MAX_INPUT_BYTES:
        raise InvalidInputError(f"the input's size is past bitmill's limit of {MAX_INPUT_BYTES:,}")


@final
class Buffer:
    """The chunks of the input, as they came. Offsets count from the input's first byte.

    A reader works in the chunks themselves, through `view`. Only a range that spans two of them is copied.
    """

    def __init__(self) -> None:
        self.size: i64 = 0  # of everything appended so far
        self.closed = False  # nothing more will arrive
        self.data = PADDING  # the latest view
        self.origin: i64 = 0  # the offset of its first byte
        self.limit: i64 = 0  # that of its last eight, which may be padding
        self._chunks: Final[deque[bytes]] = deque()
        self._start: i64 = 0  # of the first chunk
        self._first_end: i64 = 0

    def append(self, chunk: bytes) -> None:
        """Add the next bytes of the input."""
        check_input_size(self.size + len(chunk))
        chunks = self._chunks
        if chunks and len(chunks[-1]) + len(chunk) <= _SMALL_CHUNK_BYTES:
            chunks[-1] += chunk
        elif chunk:
            chunks.append(chunk)
        self.size += len(chunk)
        if len(chunks) == 1:
            self._first_end = self.size

    def close(self) -> None:
        """Mark the end of the input."""
        self.closed = True

    def view(self, start: i64, end: i64) -> None:
        """Make `data` hold a range that has arrived, and forget the chunks before it."""
        if start >= self.origin and end <= self.limit:
            return
        self.release(start)
        if end + len(PADDING) <= self._first_end:
            self.data, self.origin = self._chunks[0], self._start
        else:
            self.data, self.origin = self._joined(start, end, PADDING), start
        self.limit = self.origin + len(self.data) - len(PADDING)

    def slice(self, start: i64, end: i64) -> bytes:
        """Return a copy of those of the bytes in a range that have arrived."""
        return self._joined(start, end, b"")

    def release(self, offset: i64) -> None:
        """Forget the chunks that end before an offset."""
        chunks = self._chunks
        while offset >= self._first_end and chunks:
            chunks.popleft()
            self._start = self._first_end
            self._first_end += len(chunks[0]) if chunks else 0

    def _joined(self, start: i64, end: i64, suffix: bytes) -> bytes:
        parts: list[bytes | memoryview] = []
        offset = self._start
        for chunk in self._chunks:
            if offset >= end:
                break
            if offset + len(chunk) > start:
                parts.append(memoryview(chunk)[max(start - offset, 0) : end - offset])
            offset += len(chunk)
        parts.append(suffix)
        return b"".join(parts)


def whole_buffer(data: bytes) -> Buffer:
    """Return a buffer that has all of an input."""
    buffer = Buffer()
    buffer.append(data)
    buffer.close()
    return buffer
