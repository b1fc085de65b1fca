"""Read a source no further than the questions asked of it require."""

import threading
from typing import final

from bitmill.container.magic import PACKED_MAGIC
from bitmill.container.records import Body
from bitmill.errors import Error
from bitmill.ir.function import Function
from bitmill.reader.blocking import next_event
from bitmill.reader.parser import BODY, END, ModuleParser
from bitmill.stream.opening import open_source
from bitmill.stream.source import Source


class _Recorder(Source):
    """Keeps the chunks that it passes on. Most are those that the bookmarks keep anyway."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source
        self.chunks: list[bytes] = []

    def read(self, limit: int) -> bytes:
        self.chunks.append(self._source.read(limit))
        return self.chunks[-1]

    def tail(self, offset: int) -> bytes | None:
        return self._source.tail(offset)


@final
class Loader:
    """Owns the source, and keeps the bookmarks of the bodies that have gone by.

    Debug information is costly, and a packed file has it last, with the names of locals. So `detailed` reads the
    input a second time for those who ask.
    """

    def __init__(self, source: Source, debug: bool = False) -> None:
        self._recorder = _Recorder(source)
        self._source: Source | None = source
        self._parser = ModuleParser(tolerant=True, debug=debug)
        self._detailed: Loader | None = None
        self._has_ended = False
        self._bodies: dict[int, Body] = {}
        self._failure: Error | None = None
        self._lock = threading.Lock()
        self.module = self._parser.module

    def read_names(self) -> None:
        """Read until the globals have their names."""
        while not self._parser.named:
            self._advance()

    def decode(self, symbol: int) -> Function:
        """Return the body of a defined function."""
        with self._lock:
            while symbol not in self._bodies:
                self._advance()
            return self._parser.decode(self._bodies[symbol], Function())

    def detailed(self) -> "Loader":
        """Read to the end, and return a loader of the same module that omits nothing."""
        with self._lock:
            if self._detailed is None:
                while not self._has_ended:
                    self._advance()
                from bitmill.container.packed.unpacking import unpack

                data = b"".join(self._recorder.chunks)
                detailed = Loader(
                    open_source(unpack(data) if data.startswith(PACKED_MAGIC) else data), debug=True
                )
                detailed.read_names()
                self._detailed = detailed
            return self._detailed

    def close(self) -> None:
        """Let go of the source."""
        if self._source is not None:
            self._source.close()
            self._source = None

    def __del__(self) -> None:
        self.close()

    def _advance(self) -> None:
        if self._failure is not None:
            raise self._failure
        if self._source is None:
            raise ValueError("the module was closed before this part of it was read")
        try:
            event = next_event(self._parser, self._recorder)
        except Error as error:
            self._failure = error
            self.close()
            raise
        if event == BODY:
            self._bodies[self._parser.body.symbol] = self._parser.body
        elif event == END:
            self._has_ended = True
            self.close()
