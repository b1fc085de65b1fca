"""Take the sources of `run` or `load` past the cache, which knows them by their contents and never by names or dates.

    a file, or bytes      is read at once, and the compiler is given the very bytes that were looked up
    a URL that is known   is asked for conditionally, and if it has not changed the cache's copy stands for it
    any other stream      compiles as it arrives. At its end a hit stops the compiler

So a miss costs no streaming, and a hit on a file imports no part of the compiler.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Final, final

from bitmill.pipeline.options import Options
from bitmill.stream.checksum import has_digest
from bitmill.stream.opening import is_url, open_source, reopened
from bitmill.stream.sink import Piece
from bitmill.stream.source import Input, Source, is_text

if TYPE_CHECKING:
    from bitmill.runtime.cache.copies import Copy
    from bitmill.runtime.cache.downloads import Download
    from bitmill.runtime.cache.scope import Scope

# Anything shorter compiles in about the time that a hit takes.
_SHORTEST: Final = 8 << 10
_SHORTEST_TEXT: Final = 32 << 10
_LONGEST: Final = 256 << 20  # of one source, which is held in memory
_SHORTEST_COPIED: Final = 512 << 10
_START_BYTES: Final = 64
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
        self.contents: Final[dict[int, Piece]] = {}  # of the sources, by position
        self._sources: Final = list(sources)
        self.options: Final = options
        self.sha256: Final = sha256
        self._is_wanted: Final = is_wanted and not options.verify and not options.trace
        self._opened: Final[dict[int, Source]] = {}
        self._copies: Final[dict[int, Copy]] = {}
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
                for position in self._opened.keys() - self.contents.keys():
                    del self._opened[position]  # it is for `make` to close
        except _Hit as hit:
            found = hit.args[0]
        finally:
            self._close()
        if found is None:
            return make(self._sources)
        if self.scope is not None:
            self._remember()
        return found

    def _remember(self) -> None:
        """Only input that has compiled is kept."""
        for position, download in self._downloads.items():
            download.remember(self.contents[position])
        for copy in self._copies.values():
            copy.remember()

    def _open(self, position: int) -> None:
        source = self._sources[position]
        if isinstance(source, bytes) and len(source) < _SHORTEST_COPIED:
            data: Piece | None = source
        elif isinstance(source, str) and is_url(source):
            from bitmill.runtime.cache.downloads import Download

            download = self._downloads[position] = Download(source, self.sha256)
            data = download.unchanged()
        else:
            opened = self._opened[position] = open_source(source)
            data = self._read(position, opened) if 0 < opened.size <= _LONGEST else None
            self._sources[position] = reopened(source, opened)
        if data is not None:
            self.contents[position], self._sources[position] = data, reopened(source, data)

    def _read(self, position: int, source: Source) -> Piece:
        if source.size < _SHORTEST_COPIED:
            return source.read_all()
        from bitmill.runtime.cache.copies import Copy

        copy = self._copies[position] = Copy(source)
        return copy.data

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

        stream = self._opened[position] if position in self._opened else self._downloads[position].source()
        return Recording(stream, _LONGEST, at_end)

    def _find(self, find: Callable[["Scope"], Any]) -> Any:
        if len(self.contents) < len(self._sources):
            return None
        contents = [self.contents[position] for position in range(len(self._sources))]
        if not _is_worth_keeping(contents) or not has_digest(contents[0], self.sha256):
            return None  # the compiler reports a wrong digest
        from bitmill.runtime.cache.keys import digest_of
        from bitmill.runtime.cache.scope import scope_of

        copies = self._copies
        digests = [copies[at].digest if at in copies else digest_of(data) for at, data in enumerate(contents)]
        scope = self.scope = scope_of(digests, self.options)
        return None if scope is None else find(scope)

    def _close(self) -> None:
        for stream in self._opened.values():
            stream.close()
        for download in self._downloads.values():
            download.close()


def _is_worth_keeping(contents: list[Piece]) -> bool:
    size = sum([len(data) for data in contents])
    if size < _SHORTEST:
        return False
    starts = [bytes(data[:_START_BYTES]) for data in contents]
    is_self_contained = not any(start.startswith(_THIN_ARCHIVE) for start in starts)
    return is_self_contained and (size >= _SHORTEST_TEXT or not all(map(is_text, starts)))
