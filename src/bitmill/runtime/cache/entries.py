"""The user's cache of compiled code: private, bounded in size, and safe under parallel use and kills.

An entry is a file whose contents are followed by any notes, its name and a checksum, so it is still the ELF file that it
holds. It appears by a rename, so reading needs no lock. Entries are spread over sixteen folders by their first digit, and
each folder keeps to its share of the size by dropping what was used longest ago.
"""

import os
import stat
from collections.abc import Sequence
from mmap import ACCESS_READ, mmap
from typing import Final, final
from zlib import crc32

from bitmill.errors import TransferError
from bitmill.stream.sink import Piece, write_output

_SHARDS: Final = 16
_DEFAULT_MEBIBYTES: Final = 4096
_SIZE_BYTES: Final = 8
_CHECKSUM_BYTES: Final = 4
_PRIVATE: Final = 0o700
_LOCK_DIGITS: Final = 12  # of a key, which choose its byte in the file of locks
_DISK_BLOCK: Final = 4096
_TRIMS_PER_SHARE: Final = 256  # how often a folder is listed while its whole share is offered


@final
class Cache:
    """Entries by key, which starts with a hexadecimal digit. Whatever goes wrong is a miss."""

    def __init__(self, folder: str, limit: int) -> None:
        self.folder: Final = folder
        self.limit: Final = limit  # in bytes

    def path(self, key: str) -> str:
        """Return where an entry is kept."""
        return f"{self.folder}/code-{key[0]}/{key}"

    def get(self, key: str) -> bytes | None:
        """Return an entry's contents, unless it is absent or damaged."""
        entry = self.read(key)
        return None if entry is None else bytes(entry[0])

    def read(self, key: str, is_checked: bool = True) -> tuple[memoryview, bytes] | None:
        """As `get`, with its notes. Unless it `is_checked`, damage is for the caller to find."""
        try:
            descriptor = os.open(self.path(key), os.O_RDONLY)
            try:
                return _read(descriptor, key, is_checked)
            finally:
                os.close(descriptor)
        except OSError:
            return None

    def put(self, key: str, pieces: Sequence[Piece], notes: bytes = b"") -> bool:
        """Store an entry, and return whether that worked. Call `trim` afterwards."""
        shard = os.path.dirname(self.path(key))
        try:
            os.makedirs(shard, _PRIVATE, exist_ok=True)
            write_output(self.path(key), [*pieces, notes, _trailer(key, pieces, notes)], executable=True)
        except (OSError, TransferError):
            return False
        return True

    def offer(self, key: str, pieces: Sequence[Piece], notes: bytes) -> bool:
        """As `put`, if it fits, and with the trimming."""
        size = sum([len(piece) for piece in pieces]) + len(notes)
        is_stored = _room(size + 1) <= self.limit // _SHARDS and self.put(key, pieces, notes)
        if is_stored:
            self.trim_by_chance(key, size)
        return is_stored

    def trim_by_chance(self, key: str, size: int) -> None:
        """Make room for a new entry. Trimming lists a folder, so the chance of it is in proportion to the size."""
        draw = int.from_bytes(os.urandom(_SIZE_BYTES), "little") % (self.limit // _SHARDS + 1)
        if draw < _room(size + 1) * _TRIMS_PER_SHARE:
            self.trim([key], sparing=key)

    def sizes(self) -> list[int]:
        """Return the room that each entry takes."""
        return [size for shard in self._shards() for _, size, _ in _entries(shard)]

    def clear(self) -> None:
        """Remove every entry, and nothing else that the folder may hold."""
        for shard in self._shards():
            for _, _, name in _entries(shard):
                _remove(os.path.join(shard, name))

    def _shards(self) -> list[str]:
        return [os.path.dirname(self.path(f"{digit:x}")) for digit in range(_SHARDS)]

    def trim(self, keys: Sequence[str], sparing: str = "") -> None:
        """Bring the folders of these keys back within their shares. What a killed writer left goes in its turn."""
        for shard in {os.path.dirname(self.path(key)) for key in keys}:
            room = self.limit // _SHARDS
            for _, size, name in sorted(_entries(shard), reverse=True):
                room -= size
                if room < 0 and name != sparing:
                    _remove(os.path.join(shard, name))

    def lock(self, key: str) -> int | None:
        """Wait until no other process is making an entry. Return a descriptor to close, if locking works here."""
        import fcntl

        try:
            descriptor = os.open(os.path.join(self.folder, "locks"), os.O_RDWR | os.O_CREAT, 0o600)
        except OSError:
            return None
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, int(key[:_LOCK_DIGITS], 16))
        except OSError:
            os.close(descriptor)
            return None
        return descriptor


def open_cache() -> Cache | None:
    """Return the cache, unless its folder cannot be made or is unfit."""
    return cache_in(cache_folder())


def cache_in(folder: str) -> Cache | None:
    """As `open_cache`, for a given folder."""
    try:
        if not os.path.isdir(folder):
            os.makedirs(folder, _PRIVATE, exist_ok=True)
        folder = os.path.realpath(folder)
    except OSError:
        return None
    return None if unfitness(folder) else Cache(folder, size_limit())


def cache_folder() -> str:
    """Return where the user's cache belongs, or "" if that is not known."""
    home = os.environ.get("XDG_CACHE_HOME", "")
    usual = os.path.join(home if os.path.isabs(home) else os.path.expanduser("~/.cache"), "bitmill")
    return os.environ.get("BITMILL_CACHE") or (usual if os.path.isabs(usual) else "")


def size_limit() -> int:
    """Return how many bytes the cache may hold."""
    size = os.environ.get("BITMILL_CACHE_MIB", "")
    return (int(size) if size.isdecimal() else _DEFAULT_MEBIBYTES) << 20


def unfitness(folder: str) -> str:
    """Return why a folder cannot be a cache, if there is a reason."""
    try:
        status = os.stat(folder)
    except OSError as error:
        return str(error.strerror)
    if not stat.S_ISDIR(status.st_mode):
        return "it is not a folder"
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return "other users can change it"
    return "" if status.st_mode & stat.S_IWUSR and os.access(folder, os.W_OK) else "it is read-only"


def _read(descriptor: int, key: str, is_checked: bool) -> tuple[memoryview, bytes] | None:
    """The file's owner is checked too, since the folder may have been swapped after it was judged."""
    status = os.fstat(descriptor)
    end = status.st_size - _SIZE_BYTES - len(key) - _CHECKSUM_BYTES
    if end < 0 or status.st_uid != os.geteuid():
        return None
    entry = memoryview(mmap(descriptor, status.st_size, access=ACCESS_READ))  # an entry is never written to
    size = min(int.from_bytes(entry[end : end + _SIZE_BYTES], "little"), end)
    contents, notes = entry[:size], bytes(entry[size:end])
    if is_checked and entry[end:] != _trailer(key, [contents], notes):
        return None
    os.utime(descriptor)
    return contents, notes


def _trailer(key: str, pieces: Sequence[Piece], notes: bytes) -> bytes:
    checksum, size = crc32(notes), 0
    for piece in pieces:
        checksum, size = crc32(piece, checksum), size + len(piece)
    return size.to_bytes(_SIZE_BYTES, "little") + key.encode() + checksum.to_bytes(_CHECKSUM_BYTES, "little")


def _room(size: int) -> int:
    return size + -size % _DISK_BLOCK


def _entries(shard: str) -> list[tuple[int, int, str]]:
    """Return when each entry was last used, the room that it takes, and its name."""
    found: list[tuple[int, int, str]] = []
    try:
        names = os.listdir(shard)
    except OSError:
        return found
    for name in names:
        try:
            status = os.stat(os.path.join(shard, name))
        except OSError:
            continue  # another process has removed it
        found.append((status.st_mtime_ns, _room(status.st_size), name))
    return found


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        return
