"""The user's cache of compiled code: private, bounded in size, and safe under parallel use and kills.

An entry is a file whose contents are followed by its name and a checksum, so it is still the ELF file that it holds. It
appears by a rename, so reading needs no lock. Entries are spread over sixteen folders by their first digit, and each folder keeps
to its share of the size by dropping what was used longest ago.
"""

import fcntl
import os
import stat
from collections.abc import Sequence
from typing import Final, final
from zlib import crc32

from bitmill.errors import TransferError
from bitmill.stream.sink import write_output

_SHARDS: Final = 16
_DEFAULT_MEBIBYTES: Final = 4096
_CHECKSUM_BYTES: Final = 4
_PRIVATE: Final = 0o700
_LOCK_DIGITS: Final = 12  # of a key, which choose its byte in the file of locks
_DISK_BLOCK: Final = 4096


@final
class Cache:
    """Entries by key, which starts with a hexadecimal digit. Whatever goes wrong is a miss."""

    def __init__(self, folder: str, limit: int) -> None:
        self.folder: Final = folder
        self.limit: Final = limit  # in bytes

    def path(self, key: str) -> str:
        """Return where an entry is kept."""
        return os.path.join(self.folder, f"code-{key[0]}", key)

    def get(self, key: str) -> bytes | None:
        """Return an entry's contents, unless it is absent or damaged."""
        try:
            with open(self.path(key), "rb", buffering=0) as file:
                entry = file.read()
                os.utime(file.fileno())
        except OSError:
            return None
        size = len(entry) - len(key) - _CHECKSUM_BYTES
        contents = entry[: max(size, 0)]
        return contents if entry[len(contents) :] == _trailer(key, [contents]) else None

    def put(self, key: str, pieces: Sequence[bytes]) -> bool:
        """Store an entry, and return whether that worked. Call `trim` afterwards."""
        shard = os.path.dirname(self.path(key))
        try:
            os.makedirs(shard, _PRIVATE, exist_ok=True)
            write_output(self.path(key), [*pieces, _trailer(key, pieces)], executable=True)
        except (OSError, TransferError):
            return False
        return True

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
    """Return the cache, unless its folder cannot be made or anyone else could change it."""
    home = os.environ.get("XDG_CACHE_HOME", "")
    usual = os.path.join(home if os.path.isabs(home) else os.path.expanduser("~/.cache"), "bitmill")
    named = os.environ.get("BITMILL_CACHE", "")
    return cache_in(named or usual) if named or os.path.isabs(usual) else None


def cache_in(folder: str) -> Cache | None:
    """As `open_cache`, for a given folder."""
    try:
        os.makedirs(folder, _PRIVATE, exist_ok=True)
        folder = os.path.realpath(folder)
        status = os.stat(folder)
    except OSError:
        return None
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return None
    size = os.environ.get("BITMILL_CACHE_MIB", "")
    return Cache(folder, (int(size) if size.isdecimal() else _DEFAULT_MEBIBYTES) << 20)


def _trailer(key: str, pieces: Sequence[bytes]) -> bytes:
    checksum = 0
    for piece in pieces:
        checksum = crc32(piece, checksum)
    return key.encode() + checksum.to_bytes(_CHECKSUM_BYTES, "little")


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
        found.append((status.st_mtime_ns, status.st_size + -status.st_size % _DISK_BLOCK, name))
    return found


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        return
