"""Turn the bitcode among a link's files into objects, through the cache.

Each file that holds bitcode gets a stand-in of the same name in the link's own folder. An archive's is a thin one, with
a new index. An object there is a second name for the cache's entry, so nothing is copied, and nothing that a parallel
build drops from the cache goes missing.
"""

from __future__ import annotations

import os
import sys

from bitmill.container import archive
from bitmill.container.bitcode.top_level import MAGIC, WRAPPER_MAGIC
from bitmill.elf import format as elf
from bitmill.elf.objects import DAMAGE, defined_names
from bitmill.errors import Error, InvalidInputError, printable, printable_path
from bitmill.runtime.cache.keys import Keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bitmill.pipeline.options import Options
    from bitmill.runtime.cache.entries import Cache

_MAGIC_BYTES = 8


class Piece:
    """A file, or a member of an archive."""

    def __init__(self, name: str, path: str, start: int = 0, size: int = -1) -> None:
        self.name, self.path, self.start, self.size = name, path, start, size
        self.is_module = False
        self.base_name = os.path.basename(path)
        self.stand_in = ""
        self.key = ""
        self.symbols: list[bytes] | None = None  # that it defines, if an index needs them

    def read(self) -> bytes:
        """Return its bytes."""
        with open(self.path, "rb") as file:
            file.seek(self.start)
            return file.read(self.size)


def survey(path: str) -> list[Piece]:
    """Return the pieces of a file if any is a module. What cannot be read is left for the linker to report."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return []
    with open(path, "rb", buffering=0) as file:
        descriptor, whole = file.fileno(), Piece(printable_path(path), path)
        start = file.read(_MAGIC_BYTES)
        if not archive.is_archive(start):
            whole.is_module = _is_module(start)
            return [whole] * whole.is_module
        try:
            members = archive.list_members(
                lambda *place: os.pread(descriptor, *place), os.fstat(descriptor).st_size
            )
        except Error as error:
            raise type(error)(f"{whole.name}: {error}") from None
        starts = [_start_of(member, path, descriptor) for member in members]
    if not any(_is_module(start) for start in starts):
        return []
    return [_member_piece(member, whole, start) for member, start in zip(members, starts, strict=True)]


def _is_module(start: bytes) -> bool:
    if start.startswith((elf.IDENTITY, MAGIC, WRAPPER_MAGIC)):
        return not start.startswith(elf.IDENTITY)
    from bitmill.container.packed.framing import PACKED_MAGIC

    return start.startswith(PACKED_MAGIC)


def _start_of(member: archive.Member, path: str, descriptor: int) -> bytes:
    if not member.is_outside:
        return os.pread(descriptor, min(member.size, _MAGIC_BYTES), member.start)
    return (
        Piece("", member.path(path), member.start, _MAGIC_BYTES).read()
        if os.path.isfile(member.path(path))
        else b""
    )


def _member_piece(member: archive.Member, whole: Piece, start: bytes) -> Piece:
    size = member.size if member.start else -1  # a thin archive's file may have changed since
    piece = Piece(f"{whole.name}({printable(member.name)})", member.path(whole.path), member.start, size)
    piece.is_module, piece.symbols = _is_module(start), []
    piece.base_name = os.path.basename(os.fsdecode(member.name)).replace("\n", " ").strip(".") or "member"
    return piece


class StandIns:
    """The files that one link gets in place of its own."""

    def __init__(self, folder: str, cache: Cache | None, options: Options) -> None:
        self.originals: dict[str, str] = {}  # the file behind each stand-in
        self._folder, self._cache, self._options = folder, cache, options
        self._keys = Keys(options)
        self._archives: dict[str, list[Piece]] = {}
        self._missing: list[Piece] = []
        self._namesakes: dict[str, int] = {}
        self._folders = 0

    def add(self, path: str, pieces: list[Piece]) -> str:
        """Return the stand-in for a file, which exists after `finish`."""
        for piece in pieces:
            piece.stand_in = self._place(path, piece.base_name)
            data = piece.read()
            if not piece.is_module:
                self._write(piece, data)
                continue
            piece.key, piece.size = self._keys.of(data), len(data)
            if not self._take_cached(piece):
                self._missing.append(piece)
        if pieces[0].symbols is None:
            return pieces[0].stand_in
        stand_in = self._place(path, os.path.basename(path))
        self._archives[stand_in] = pieces
        return stand_in

    def finish(self, jobs: int) -> None:
        """Compile what the cache lacks, and write the archives."""
        if self._missing:
            self._compile_missing(jobs)
        for path, pieces in self._archives.items():
            members = [
                (os.fsencode(each.stand_in), os.path.getsize(each.stand_in), each.symbols or [])
                for each in pieces
            ]
            with open(path, "wb") as file:
                file.write(archive.write_thin_archive(members))

    def _compile_missing(self, jobs: int) -> None:
        from bitmill.pipeline import joining, team  # noqa: F401 - the workers inherit both

        outcomes = team.share_out([piece.size for piece in self._missing], self._compile, jobs)
        if self._cache is not None:
            self._cache.trim([piece.key for piece in self._missing])
        for piece, outcome in zip(self._missing, outcomes, strict=True):
            if isinstance(outcome, Error):
                raise outcome
            piece.symbols, warnings = outcome
            for warning in warnings:
                print(f"ld.bitmill: warning: {warning}", file=sys.stderr)

    def _compile(self, index: int, jobs: int) -> tuple[list[bytes] | None, list[str]]:
        """Parallel links often want the same module. One compiles it while the others wait."""
        from bitmill.pipeline.joining import object_of
        from bitmill.pipeline.parts import Inputs

        piece, cache = self._missing[index], self._cache
        lock = None if cache is None else cache.lock(piece.key)
        try:
            if self._take_cached(piece):
                return piece.symbols, []
            data = piece.read()
            code, warnings = object_of(Inputs().add(piece.name, data), self._options, jobs)
            is_keepable = not warnings and self._keys.of(data) == piece.key  # a warning must come each time
            if not (cache and is_keepable and cache.put(piece.key, [code]) and self._link(piece, code)):
                self._write(piece, code)
            return piece.symbols, warnings
        finally:
            if lock is not None:
                os.close(lock)

    def _take_cached(self, piece: Piece) -> bool:
        code = None if self._cache is None else self._cache.get(piece.key)
        if code is not None and not self._link(piece, code):
            self._write(piece, code)
        return code is not None

    def _link(self, piece: Piece, code: bytes) -> bool:
        assert self._cache is not None
        try:
            os.link(self._cache.path(piece.key), piece.stand_in)
        except OSError:
            return False
        self._index(piece, code)
        return True

    def _write(self, piece: Piece, code: bytes) -> None:
        if os.path.exists(piece.stand_in):
            os.unlink(piece.stand_in)  # a worker that failed may have linked it to the cache's entry
        with open(piece.stand_in, "wb") as file:
            file.write(code)
        self._index(piece, code)

    def _index(self, piece: Piece, code: bytes) -> None:
        if piece.symbols is not None and code.startswith(elf.IDENTITY):
            try:
                piece.symbols = defined_names(code)
            except DAMAGE:
                raise InvalidInputError(f"{piece.name}: the object is damaged") from None

    def _place(self, original: str, name: str) -> str:
        """Linker scripts and `--exclude-libs` go by names, so each file keeps its own. Namesakes go in different folders."""
        number = self._namesakes[name] = self._namesakes.get(name, 0) + 1
        folder = os.path.join(self._folder, str(number))
        if number > self._folders:
            os.mkdir(folder)
            self._folders = number
        self.originals[path := os.path.join(folder, name)] = original
        return path
