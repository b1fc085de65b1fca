"""Read a pipe, a socket or a terminal without making its writer wait."""

import io
import os
import select
from collections import deque
from typing import Final, final

from bitmill.stream.buffer import check_input_size
from bitmill.stream.source import Source, read_error

_CHUNK_BYTES: Final = 1 << 16
_MOST_CHUNKS_AT_ONCE: Final = 256  # so that a writer that is faster still cannot starve the compiler


@final
class Backlog:
    """Bytes that have arrived and that nobody has read yet."""

    def __init__(self) -> None:
        self.chunks: deque[bytes] = deque()
        self.received = 0

    def add(self, chunk: bytes) -> None:
        """Keep the next bytes of the input."""
        if chunk:
            check_input_size(self.received + len(chunk))
            self.received += len(chunk)
            self.chunks.append(chunk)

    def take(self, limit: int) -> bytes:
        """Remove and return at most `limit` bytes."""
        parts: list[bytes] = []
        while self.chunks and limit > 0:
            chunk = self.chunks.popleft()
            if len(chunk) > limit:
                self.chunks.appendleft(chunk[limit:])
            parts.append(chunk[:limit])
            limit -= len(chunk)
        return b"".join(parts)


@final
class PipeSource(Source):
    """A descriptor that cannot seek."""

    def __init__(self, file: io.FileIO) -> None:
        super().__init__()
        self.descriptor = file.fileno()
        self._file = file
        self._backlog = Backlog()
        self._ended = False

    def read(self, limit: int) -> bytes:
        while not self._backlog.chunks and not self._ended:
            is_readable(self.descriptor, None)
            self.drain()
        return self._backlog.take(limit)

    def ready(self) -> bool:
        return bool(self._backlog.chunks) or self._ended or is_readable(self.descriptor, 0)

    def is_complete(self) -> bool:
        return self._ended

    def received(self) -> int:
        return self._backlog.received

    def drain(self) -> None:
        for _ in range(_MOST_CHUNKS_AT_ONCE):
            if self._ended or not is_readable(self.descriptor, 0):
                return
            try:
                chunk = os.read(self.descriptor, _CHUNK_BYTES)
            except OSError as error:
                raise read_error(error) from error
            self._ended = not chunk
            self._backlog.add(chunk)

    def close(self) -> None:
        self._file.close()


def is_readable(descriptor: int, milliseconds: int | None) -> bool:
    """Wait for at most so long, or for ever, until reading would not block."""
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(milliseconds))
