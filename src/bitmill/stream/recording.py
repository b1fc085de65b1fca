"""Keep what a source gives, and say so as soon as all of it has arrived, though its reader may be far behind."""

from collections.abc import Callable
from typing import Final, final

from bitmill.stream.pipe import Backlog
from bitmill.stream.source import Source

_CHUNK_BYTES: Final = 1 << 16


@final
class Recording(Source):
    """Passes a source on. Unless that is longer than `longest`, `at_end` gets the whole, and may raise to stop the reader."""

    def __init__(self, source: Source, longest: int, at_end: Callable[[bytes], None]) -> None:
        super().__init__()
        self.size, self.descriptor = source.size, source.descriptor
        self._source: Final = source
        self._longest: Final = longest
        self._at_end: Final = at_end
        self._chunks: Final[list[bytes]] = []
        self._unread: Final = Backlog()
        self._ended = False

    def read(self, limit: int) -> bytes:
        if not self._unread.chunks and not self._ended:
            self._take(limit)
        return self._unread.take(limit)

    def ready(self) -> bool:
        is_ready = self._source.ready()  # which also resets its descriptor
        return is_ready or bool(self._unread.chunks) or self._ended

    def received(self) -> int:
        return self._source.received()

    def drain(self) -> None:
        self._source.drain()
        while self._is_keeping() and self._source.is_complete():
            self._take(_CHUNK_BYTES)

    def tail(self, offset: int) -> bytes | None:
        return self._source.tail(offset)

    def close(self) -> None:
        self._source.close()

    def _is_keeping(self) -> bool:
        return not self._ended and max(self.size, self._unread.received) <= self._longest

    def _take(self, limit: int) -> None:
        chunk = self._source.read(limit)
        self.size = self._source.size
        self._unread.add(chunk)
        if not self._is_keeping():
            self._chunks.clear()
        elif chunk:
            self._chunks.append(chunk)
        else:
            self._ended, whole = True, b"".join(self._chunks)
            self._chunks.clear()
            self._at_end(whole)
