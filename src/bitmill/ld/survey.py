"""Find the modules among a link's files, and their keys in the cache.

Most files are the same from one link to the next, and hashing them again would be most of a rebuild. So what has been found
in an archive or a large module is kept in the cache too, under the file's identity.
"""

import marshal
import os
from stat import S_ISREG
from typing import Final, final

from bitmill.container import archive
from bitmill.container.magic import MODULE_MAGICS
from bitmill.errors import Error, InvalidInputError, printable, printable_path
from bitmill.runtime.cache.entries import Cache
from bitmill.runtime.cache.keys import Keys
from bitmill.support.files import file_identity

_MAGIC_BYTES: Final = 8
_LONGEST_READ: Final = 1 << 30
_WHOLE: Final = -1  # for a size
_QUICKLY_HASHED: Final = 1 << 17  # bytes that take less time to hash than a finding does to store


@final
class Piece:
    """A file, or a member of an archive. Only a module has a key."""

    def __init__(self, file: "InputFile", member: bytes, path: str, start: int, size: int, key: str) -> None:
        self.original: Final = file.path
        self.member: Final = member
        self.path: Final = path
        self.start: Final = start
        self.size = size
        self.key = key
        self.identity = file.identity  # of the file that it is in, from before its key was made

    @property
    def name(self) -> str:
        """What messages call it."""
        return printable_path(self.original) + (f"({printable(self.member)})" if self.member else "")

    def read(self) -> bytes:
        """Return its bytes."""
        return _read(self.path, self.start, self.size)


@final
class InputFile:
    """A file that the command line names. It has pieces only if some are modules."""

    def __init__(self, path: str, is_archive: bool) -> None:
        self.path: Final = path
        self.is_archive: Final = is_archive
        self.identity: Final = file_identity(path)
        self.pieces: list[Piece] = []


@final
class Surveyor:
    """Unless the link `takes_every_member`, it leaves out the native ones that define nothing, such as Rust's metadata."""

    def __init__(self, cache: Cache | None, keys: Keys, takes_every_member: bool) -> None:
        self._cache: Final = cache
        self._keys: Final = keys
        self._takes_every_member: Final = takes_every_member

    def survey(self, path: str) -> InputFile | None:
        """Return a file if it holds a module. What cannot be read is left for the linker to report."""
        status = _status_of(path)
        start = b"" if status is None else _read(path, 0, _MAGIC_BYTES)
        if status is None or not (archive.is_archive(start) or start.startswith(MODULE_MAGICS)):
            return None
        file, cache = InputFile(path, archive.is_archive(start)), self._cache
        if cache is not None and _is_worth_keeping(status, start):
            self._recall(file, cache)
        else:
            self._examine(file)
        return file if file.pieces else None

    def _recall(self, file: InputFile, cache: Cache) -> None:
        key = self._keys.of(ascii((file.identity, self._takes_every_member)).encode())
        if (kept := cache.get(key)) is not None:
            rows: list[tuple[bytes, int, int, str]] = marshal.loads(kept)
            file.pieces = [Piece(file, name, file.path, start, size, key) for name, start, size, key in rows]
            return
        self._examine(file)
        if file_identity(file.path) == file.identity:
            rows = [(piece.member, piece.start, piece.size, piece.key) for piece in file.pieces]
            cache.offer(key, [marshal.dumps(rows)], b"")

    def _examine(self, file: InputFile) -> None:
        pieces = _members(file) if file.is_archive else [Piece(file, b"", file.path, 0, _WHOLE, "")]
        for piece in pieces:
            data = piece.read()
            if data.startswith(MODULE_MAGICS):
                piece.key, piece.size = self._keys.of(data), len(data)
            if piece.key or self._takes_every_member or len(names_defined(piece, data)):
                file.pieces.append(piece)


def _status_of(path: str) -> os.stat_result | None:
    """Opening anything but a regular file could disturb it."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status if S_ISREG(status.st_mode) and os.access(path, os.R_OK) else None


def _read(path: str, start: int, size: int) -> bytes:
    """A link reads thousands of pieces, and a buffered file would treble the system calls."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        size = os.fstat(descriptor).st_size if size == _WHOLE else size
        starts = range(start, start + size, _LONGEST_READ)
        return b"".join([os.pread(descriptor, min(start + size - at, _LONGEST_READ), at) for at in starts])
    finally:
        os.close(descriptor)


def _is_worth_keeping(status: os.stat_result, start: bytes) -> bool:
    """A thin archive's members change without it. rustc links its objects anew in each build, which alters their identity."""
    if archive.is_archive(start):
        return start == archive.MAGIC
    return status.st_size > _QUICKLY_HASHED and status.st_nlink == 1


def _members(file: InputFile) -> list[Piece]:
    """Return an archive's members, if any is a module."""
    with open(file.path, "rb", buffering=0) as opened:
        descriptor = opened.fileno()
        try:
            members = archive.list_members(
                lambda count, offset: os.pread(descriptor, count, offset), os.fstat(descriptor).st_size
            )
        except Error as error:
            raise type(error)(f"{printable_path(file.path)}: {error}") from None
        for member in members:
            if member.is_outside:
                path = member.path(file.path)
                start = b"" if _status_of(path) is None else _read(path, member.start, _MAGIC_BYTES)
            else:
                start = os.pread(descriptor, min(member.size, _MAGIC_BYTES), member.start)
            if start.startswith(MODULE_MAGICS):
                return [_piece_of(file, each) for each in members]
    return []


def _piece_of(file: InputFile, member: archive.Member) -> Piece:
    size = member.size if member.start else _WHOLE  # a thin archive's file may have changed since
    piece = Piece(file, member.name or b"member", member.path(file.path), member.start, size, "")
    if member.is_outside:
        piece.identity = file_identity(piece.path)
    return piece


def names_defined(piece: Piece, code: bytes) -> bytes:
    """Return what an archive's index lists for a piece that is or has become an object, each name ended by a zero."""
    from bitmill.elf.format import IDENTITY
    from bitmill.elf.objects import DAMAGE, defined_names

    try:
        return b"".join([name + b"\0" for name in defined_names(code)]) if code.startswith(IDENTITY) else b""
    except DAMAGE:
        raise InvalidInputError(f"{piece.name}: the object is damaged") from None
