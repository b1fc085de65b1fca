"""Take the sources of `run` or `load` past the cache, which knows them by their contents and never by names or dates.

    a file, or bytes      is read at once, and the compiler is given the very bytes that were hashed
    a URL that is known   is asked for conditionally, and if it has not changed the cache's copy stands for it
    any other stream      compiles as it arrives. At its end a hit stops the compiler

So a miss costs no streaming, and a hit on a file imports no part of the compiler.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Final, final

from bitmill.pipeline.options import Options
from bitmill.stream.checksum import has_digest
from bitmill.stream.opening import is_url, open_source, reopened
from bitmill.stream.source import Input, Source, is_text

if TYPE_CHECKING:
    from bitmill.runtime.cache.downloads import Download
    from bitmill.runtime.cache.scope import Scope

# Anything shorter compiles in about the time that a hit takes.
_SHORTEST: Final = 8 << 10
_SHORTEST_TEXT: Final = 32 << 10
_LONGEST: Final = 256 << 20  # of one source, which is held in memory
_READ_BYTES: Final = 1 << 16
_THIN_ARCHIVE: Final = b"!<thin>"  # whose members are other files


class _Hit(Exception):
    """Stops the compiler. Its argument is what was found."""


@final
class Lookup:
    """One use of the cache. `scope` is set once all the sources are known, if their code may be kept.

    Verifying and tracing ask to see the compiler at work, so they bypass the cache.
    """

    def __init__(
        self, sources: Sequence[Input], options: Options, sha256: str | None, is_wanted: bool
    ) -> None:
        if sha256 is not None and len(sources) > 1:
            raise ValueError("a digest is that of one source")
        self.scope: Scope | None = None
        self.contents: Final[dict[int, bytes]] = {}  # of the sources, by position
        self._sources: Final = list(sources)
        self.options: Final = options
        self.sha256: Final = sha256
        self._is_wanted: Final = is_wanted and not options.verify and not options.trace
        self._streams: Final[dict[int, Source]] = {}
        self._downloads: Final[dict[int, Download]] = {}

    def result(
        self, find: Callable[["Scope"], Any], make: Callable[[list[Input]], Any], is_eager: bool = True
    ) -> Any:
        """Return what `find` gets from the cache, or if that is None, what `make` makes of the sources that it is given.

        Unless it `is_eager`, `make` need not read them to their ends, and is never stopped.
        """
        if not self._is_wanted:
            return make(self._sources)
        try:
            for position in range(len(self._sources)):
                self._open(position)
            found = self._find(find)
            if found is None and is_eager:
                self._record_streams(find)
                found = make(self._sources)
            elif found is None:
                self._streams.clear()  # they are for `make` to close
        except _Hit as hit:
            found = hit.args[0]
        finally:
            self._close()
        if found is None:
            return make(self._sources)
        for position, download in self._downloads.items() if self.scope is not None else ():
            download.remember(self.contents[position])
        return found

    def _open(self, position: int) -> None:
        source = self._sources[position]
        if isinstance(source, bytes):
            data: bytes | None = source
        elif isinstance(source, str) and is_url(source):
            from bitmill.runtime.cache.downloads import Download

            download = self._downloads[position] = Download(source, self.sha256)
            data = download.unchanged()
        else:
            opened = open_source(source)
            data = _read_whole(opened) if 0 < opened.size <= _LONGEST else None
            if data is None:
                self._streams[position], self._sources[position] = opened, reopened(source, opened)
        if data is not None:
            self.contents[position], self._sources[position] = data, reopened(source, data)

    def _record_streams(self, find: Callable[["Scope"], Any]) -> None:
        for position, source in enumerate(self._sources):
            if position not in self.contents:
                self._sources[position] = reopened(source, self._recording(position, find))

    def _recording(self, position: int, find: Callable[["Scope"], Any]) -> Source:
        from bitmill.stream.recording import Recording

        def at_end(data: bytes) -> None:
            self.contents[position] = data
            if (found := self._find(find)) is not None:
                raise _Hit(found)

        stream = self._streams[position] if position in self._streams else self._downloads[position].source()
        return Recording(stream, _LONGEST, at_end)

    def _find(self, find: Callable[["Scope"], Any]) -> Any:
        if len(self.contents) < len(self._sources):
            return None
        contents = [self.contents[position] for position in range(len(self._sources))]
        if not _is_worth_keeping(contents) or not has_digest(contents[0], self.sha256):
            return None  # the compiler reports a wrong digest
        from bitmill.runtime.cache.scope import scope_of

        scope = self.scope = scope_of(contents, self.options)
        return None if scope is None else find(scope)

    def _close(self) -> None:
        for stream in self._streams.values():
            stream.close()
        for download in self._downloads.values():
            download.close()


def _read_whole(source: Source) -> bytes:
    try:
        chunks = [source.read(source.size)]
        while chunk := source.read(_READ_BYTES):
            chunks.append(chunk)
    finally:
        source.close()
    return b"".join(chunks)


def _is_worth_keeping(contents: list[bytes]) -> bool:
    shortest = _SHORTEST_TEXT if all(is_text(data) for data in contents) else _SHORTEST
    is_self_contained = not any(data.startswith(_THIN_ARCHIVE) for data in contents)
    return sum([len(data) for data in contents]) >= shortest and is_self_contained
