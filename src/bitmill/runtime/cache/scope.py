"""The entries that derive from one thing, such as a module with its options. Further facts tell them apart."""

import marshal
from collections.abc import Sequence
from typing import Any, Final, final

from bitmill import __version__
from bitmill.pipeline.options import Options
from bitmill.runtime.cache.entries import Cache, open_cache
from bitmill.runtime.cache.keys import Keys, build_key, key_of
from bitmill.runtime.linked import Linked
from bitmill.stream.sink import Piece
from bitmill.support.files import file_identity


@final
class Scope:
    """An entry holds notes, which are plain Python values, and perhaps the contents of a file."""

    def __init__(self, cache: Cache, subject: object) -> None:
        self._cache: Final = cache
        self._subject: Final = subject

    def shared(self) -> "Scope":
        """Return the scope of what depends on this build of bitmill alone."""
        return Scope(self._cache, build_key())

    def get(self, facts: object) -> tuple[memoryview, Any] | None:
        """Return an entry's contents and notes."""
        entry = self._cache.read(key_of((self._subject, facts)))
        return None if entry is None else (entry[0], marshal.loads(entry[1]))

    def put(self, facts: object, pieces: Sequence[Piece], notes: Any) -> None:
        """Store an entry, if the cache can take it."""
        self._cache.offer(key_of((self._subject, facts)), pieces, marshal.dumps(notes))

    def get_linked(self, facts: object) -> Linked | None:
        """Return linked code, unless linking it again could find other libraries."""
        entry = self.get(facts)
        if entry is None:
            return None
        linked = Linked([entry[0]], *entry[1])
        is_current = all(file_identity(path) == identity for path, identity in linked.consulted.items())
        return linked if is_current else None

    def put_linked(self, facts: object, linked: Linked) -> None:
        """Store linked code."""
        self.put(facts, linked.pieces, linked.notes())


def scope_of(digests: list[bytes], options: Options) -> Scope | None:
    """Return the scope of some sources and their options, if there is a cache."""
    cache = open_cache()
    return None if cache is None else Scope(cache, Keys(options).of_digests(digests))


def download_scope() -> Scope | None:
    """Return the scope of copies of URLs, if there is a cache."""
    cache = open_cache()
    return None if cache is None else Scope(cache, ("download", __version__))
