"""Read a source no further than the questions asked of it require."""

import threading
from typing import final

from bitmill.container.records import Body
from bitmill.errors import Error
from bitmill.ir.function import Function
from bitmill.reader.blocking import next_event
from bitmill.reader.parser import BODY, END, ModuleParser
from bitmill.stream.source import Source


@final
class Loader:
    """Owns the source, and keeps the bookmarks of the bodies that have gone by."""

    def __init__(self, source: Source) -> None:
        self._source: Source | None = source
        self._parser = ModuleParser(tolerant=True)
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
            event = next_event(self._parser, self._source)
        except Error as error:
            self._failure = error
            self.close()
            raise
        if event == BODY:
            self._bodies[self._parser.body.symbol] = self._parser.body
        elif event == END:
            self.close()
