"""The part of the input that has arrived and is still wanted."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError

MAX_INPUT_BYTES: Final = 1 << 32


def check_input_size(size: int) -> None:
    """Refuse input that is past the limit."""
    if size > MAX_INPUT_BYTES:
        raise InvalidInputError(f"the input's size is past bitmill's limit of {MAX_INPUT_BYTES:,}")


@final
class Buffer:
    """A window on the input. Offsets count from the input's first byte."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._start: i64 = 0
        self.size: i64 = 0  # of everything appended so far
        self.closed = False  # nothing more will arrive

    def append(self, chunk: bytes) -> None:
        """Add the next bytes of the input."""
        check_input_size(self.size + len(chunk))
        self._data.extend(chunk)
        self.size += len(chunk)

    def close(self) -> None:
        """Mark the end of the input."""
        self.closed = True

    def slice(self, start: i64, end: i64) -> bytes:
        """Return those of the bytes in a range that have arrived."""
        return bytes(self._data[start - self._start : end - self._start])

    def release(self, offset: i64) -> None:
        """Forget the bytes before an offset."""
        offset = min(offset, self.size)
        if offset > self._start:
            del self._data[: offset - self._start]
            self._start = offset
