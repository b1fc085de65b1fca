"""Turn the modules among a link's files into objects, through the cache.

Each file that holds a module gets a stand-in of the same name in the link's own folder. An archive's is a thin one, with
a new index. An object there is a second name for the cache's entry, so nothing is copied, and nothing that a parallel
build drops from the cache goes missing. The entry's notes are the names that it defines, as the index lists them.
"""

import os
import sys
from typing import Final, final

from bitmill.container import archive
from bitmill.errors import Error
from bitmill.ld.scratch import Scratch
from bitmill.ld.survey import InputFile, Piece, names_defined
from bitmill.pipeline.compilation import AS_NEEDED
from bitmill.pipeline.options import Options
from bitmill.runtime.cache.entries import Cache
from bitmill.runtime.cache.keys import Keys
from bitmill.support.files import file_identity

_BYTES_FOR_WORKERS: Final = 1 << 21  # below this, a build's other jobs make better use of the cores


@final
class _Object:
    """What stands in for one piece."""

    def __init__(self, piece: Piece, path: str) -> None:
        self.piece: Final = piece
        self.path: Final = path
        self.names = b""  # that it defines, each ended by a zero


@final
class StandIns:
    """The files that one link gets in place of its own."""

    def __init__(self, scratch: Scratch, cache: Cache | None, keys: Keys, options: Options) -> None:
        self.originals: Final[dict[str, str]] = {}  # the file behind each stand-in
        self._scratch: Final = scratch
        self._cache: Final = cache
        self._keys: Final = keys
        self._options: Final = options
        self._archives: Final[dict[str, list[_Object]]] = {}
        self._missing: Final[list[_Object]] = []

    def add(self, file: InputFile) -> str:
        """Return the stand-in for a file, which exists after `finish`."""
        objects = [_Object(piece, self._place(file, piece.member)) for piece in file.pieces]
        for each in objects:
            if not each.piece.key:
                data = each.piece.read()
                each.names = names_defined(each.piece, data)
                _write(each.path, data)
            elif not self._take_cached(each):
                self._missing.append(each)
        if not file.is_archive:
            return objects[0].path
        path = self._place(file, b"")
        self._archives[path] = objects
        return path

    def finish(self, jobs: int) -> None:
        """Compile what the cache lacks, and write the archives."""
        if self._missing:
            self._compile_missing(jobs)
        for path, objects in self._archives.items():
            members = [(os.fsencode(each.path), os.stat(each.path).st_size, each.names) for each in objects]
            _write(path, archive.write_thin_archive(members))

    def _place(self, file: InputFile, member: bytes) -> str:
        """Linker scripts and `--exclude-libs` go by names, so each file keeps its own."""
        name = os.path.basename(file.path)
        if member:
            name = os.path.basename(os.fsdecode(member)).replace("\n", " ").strip(".") or "member"
        path = self._scratch.new_path(name)
        self.originals[path] = file.path
        return path

    def _compile_missing(self, jobs: int) -> None:
        from bitmill.pipeline import joining, team  # noqa: F401 - the workers inherit both

        sizes = [each.piece.size for each in self._missing]
        is_small = jobs == AS_NEEDED and sum(sizes) < _BYTES_FOR_WORKERS
        outcomes = team.share_out(
            sizes, lambda index, jobs: self._compile(index, jobs), 1 if is_small else jobs
        )
        for each, outcome in zip(self._missing, outcomes, strict=True):
            if isinstance(outcome, Error):
                raise outcome
            each.names, warnings = outcome
            for warning in warnings:
                print(f"ld.bitmill: warning: {warning}", file=sys.stderr)

    def _compile(self, index: int, jobs: int) -> tuple[bytes, list[str]]:
        """Parallel links often want the same module. One compiles it while the others wait."""
        each, cache = self._missing[index], self._cache
        lock = None if cache is None else cache.lock(each.piece.key)
        try:
            warnings = [] if self._take_cached(each) else self._make(each, jobs)
        finally:
            if lock is not None:
                os.close(lock)
        return each.names, warnings

    def _make(self, each: _Object, jobs: int) -> list[str]:
        from bitmill.pipeline.joining import object_of
        from bitmill.pipeline.parts import Inputs

        piece, cache = each.piece, self._cache
        data = piece.read()
        is_unchanged = file_identity(piece.path) == piece.identity or self._keys.of(data) == piece.key
        code, warnings = object_of(Inputs().add(piece.name, data), self._options, jobs)
        each.names = names_defined(piece, code)
        is_keepable = is_unchanged and not warnings  # a warning must come each time
        if cache is not None and is_keepable and cache.offer(piece.key, [code], each.names):
            _link(cache.path(piece.key), each.path, code)
        else:
            _write(each.path, code)
        return warnings

    def _take_cached(self, each: _Object) -> bool:
        cache = self._cache
        if cache is None or (entry := cache.read(each.piece.key)) is None:
            return False
        each.names = entry[1]
        _link(cache.path(each.piece.key), each.path, entry[0])
        return True


def _link(entry: str, path: str, code: bytes | memoryview) -> None:
    try:
        os.link(entry, path)
    except OSError:
        _write(path, code)


def _write(path: str, data: bytes | memoryview) -> None:
    if os.path.exists(path):
        os.unlink(path)  # a worker that failed may have linked it to the cache's entry
    with open(path, "wb") as file:
        file.write(data)
