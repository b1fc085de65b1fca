"""Keep a copy of what a URL gave, so that its server need only say that it has not changed.

Of the URL, the cache holds only a digest, and a password is no part of that. The server checks credentials each time.
"""

from typing import Final, final

from bitmill.runtime.cache.scope import download_scope
from bitmill.stream.checksum import has_digest
from bitmill.stream.http import HttpSource
from bitmill.stream.http_client import without_password
from bitmill.stream.http_headers import Stamp
from bitmill.stream.sink import Piece


@final
class Download:
    """One URL, whose code is to be run."""

    def __init__(self, url: str, sha256: str | None) -> None:
        self._url: Final = url
        self._sha256: Final = sha256
        self._scope: Final = download_scope()
        self._source: HttpSource | None = None

    def unchanged(self) -> "Piece | None":
        """Return the copy, if there is one and the server confirms it. Otherwise `source` goes on with that request."""
        entry = self._scope and self._scope.get(without_password(self._url))
        if not entry or not has_digest(entry[0], self._sha256):
            return None
        self._source = HttpSource(self._url, self._sha256 is None, Stamp(*entry[1]))
        return entry[0] if self._source.is_unchanged() else None

    def source(self) -> HttpSource:
        """Return the download."""
        if self._source is None:
            self._source = HttpSource(self._url, self._sha256 is None)
        return self._source

    def remember(self, data: Piece) -> None:
        """Keep what was downloaded, if its server can be asked about it."""
        if self._scope and self._source and (stamp := self._source.stamp()):
            self._scope.put(without_password(self._url), [data], tuple(stamp))

    def close(self) -> None:
        """End any request."""
        if self._source is not None:
            self._source.close()
