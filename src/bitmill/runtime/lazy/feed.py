"""Feed a store from a source, only as far as a program needs to start, and later from within the server."""

import os
from io import BytesIO
from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import Error
from bitmill.pipeline.store import BodyStore
from bitmill.runtime.lazy.relay import Relay
from bitmill.stream.opening import is_url, open_source, reopened
from bitmill.stream.source import Input, Source
from bitmill.support.tables import NONE

_READ_BYTES: Final = 1 << 18
_ARCHIVE: Final = b"!<"
_STANDARD_INPUT: Final = 0


@final
class _Rewindable(Source):
    """Can give again what it has given, and the error that it ended with."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.size, self.descriptor = source.size, source.descriptor
        self.given: list[bytes] | None = []
        self._source: Final = source
        self._again = BytesIO()
        self._left = 0  # of those bytes
        self._error: Error | None = None

    def rewind(self) -> None:
        given = b"".join(self.given or [])
        self._again, self._left, self.given = BytesIO(given), len(given), None

    def read(self, limit: int) -> bytes:
        if self._left:
            chunk = self._again.read(limit)
            self._left -= len(chunk)
            return chunk
        if self._error is not None:
            raise self._error
        try:
            chunk = self._source.read(limit)
        except Error as error:
            self._error = error
            raise
        if self.given is not None and chunk:
            self.given.append(chunk)
        return chunk

    def ready(self) -> bool:
        return self._source.ready() or self._left > 0

    def received(self) -> int:
        return self._source.received()

    def drain(self) -> None:
        self._source.drain()

    def tail(self, offset: int) -> bytes | None:
        return self._source.tail(offset)

    def close(self) -> None:
        self._source.close()


@final
class Feed:
    """A failure to read becomes the store's damage. Only a program that has no digest starts before the end."""

    def __init__(self, source: Input, store: BodyStore, has_digest: bool, is_program: bool) -> None:
        self.libraries: list[str] = []  # that were packed with the module
        self._origin: Final = source
        self._store: Final = store
        self._relay: Relay | None = None
        may_stream = is_program and not has_digest
        if may_stream and isinstance(source, str) and is_url(source):
            self._relay = Relay(source)
        self._whole: Final = _Rewindable(self._relay or open_source(source, not has_digest))
        self._source: Source = self._whole
        self._streams: Final = may_stream and self._whole.descriptor != NONE

    @property
    def descriptor(self) -> int:
        """One that becomes readable when there may be more."""
        return self._whole.descriptor

    def descriptors(self) -> list[int]:
        """Return those that reading the rest needs."""
        if not self.is_open():
            return []
        return [self.descriptor] if self._relay is None else [self.descriptor, self._relay.verdict]

    def is_open(self) -> bool:
        """Whether more may come."""
        return self._store.damage is None and not self._store.parser.buffer.closed

    def is_ready(self) -> bool:
        """Whether `read` need not wait."""
        return self.is_open() and self._source.ready()

    def read(self) -> None:
        """Wait for the next bytes, and give them to the store."""
        try:
            self._give(self._source.read(max(self._source.size, _READ_BYTES)))
        except Error as error:
            self._store.damage = error

    def read_header(self) -> bool:
        """Read the names, and all that is at hand. Return False unless that is one module and is sound."""
        start = self._whole.read(max(self._whole.size, _READ_BYTES))
        if start.startswith(_ARCHIVE):
            from bitmill.pipeline.parts import SoleModule

            sole = self._source = SoleModule(self._whole, self._store.pass_over)
            if not sole.starts(start):
                return False
            self.libraries = sole.libraries
        else:
            self._give(start)
        while self.is_ready() or (self.is_open() and not (self._streams and self._store.parser.named)):
            self.read()
        return self._store.damage is None

    def read_body(self, function: i64) -> bool:
        """Read until a function's body is in. Return False if the input is not sound."""
        while self.is_open() and function >= self._store.arrived:
            self.read()
        return self._store.damage is None

    def rewound(self) -> Input:
        """Return the source from its start, for another reader."""
        self._whole.rewind()
        return reopened(self._origin, self._whole)

    def keep_reading(self) -> None:
        """In the server: take the source over."""
        self._whole.given = None

    def hand_over(self) -> None:
        """Leave the source to the server. If it is standard input, the program finds that at its end."""
        stream = os.fstat(self.descriptor) if self.is_open() and self._relay is None else None
        self._whole.close()
        path = f"/proc/self/fd/{_STANDARD_INPUT}"
        if stream is not None and os.path.exists(path) and os.path.samestat(stream, os.stat(path)):
            ends = os.pipe()
            os.dup2(ends[0], _STANDARD_INPUT)
            for end in ends:
                os.close(end)

    def _give(self, chunk: bytes) -> None:
        if chunk:
            self._store.feed(chunk)
        else:
            self._store.end_input()
