"""Recognise a large input by comparing it with a copy, which takes a fifth of the time of reading and hashing it.

The copy's entry is found by the input's size and its start, and its notes are the digest. Nothing is taken on trust:
if any byte differs, the input is hashed after all.
"""

from typing import Final, final

from bitmill.runtime.cache.entries import open_cache
from bitmill.runtime.cache.keys import digest_of, key_of
from bitmill.stream.sink import Piece
from bitmill.stream.source import Source

_CHUNK_BYTES: Final = 1 << 16


@final
class Copy:
    """Reads a source of known size. If it `is_known`, its `data` is the cache's file, mapped."""

    def __init__(self, source: Source) -> None:
        cache = self._cache = open_cache()
        chunk = source.read(_CHUNK_BYTES)
        self._key: Final = key_of((source.size, digest_of(chunk)))
        kept, digest = (cache and cache.read(self._key, is_checked=False)) or (memoryview(b""), b"")
        done = 0
        while chunk and done + len(chunk) <= len(kept) and chunk.startswith(kept[done : done + len(chunk)]):
            done += len(chunk)
            chunk = source.read(_CHUNK_BYTES)
        self.is_known: Final = not chunk and 0 < done == len(kept)
        self.data: Final[Piece] = kept if self.is_known else b"".join([kept[:done], chunk, source.read_all()])
        self.digest: Final = digest if self.is_known else digest_of(self.data)

    def remember(self) -> None:
        """Keep the input for the next time."""
        if self._cache is not None and not self.is_known:
            self._cache.offer(self._key, [self.data], self.digest)
