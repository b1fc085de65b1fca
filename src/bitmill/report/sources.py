"""The lines of source that a block's code comes from.

A module may name any file, and the page may be passed on. So a file's text is shown only if the module holds it, or
holds its checksum: then its author had that text already.
"""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass

from bitmill.errors import printable
from bitmill.ir import debug_nodes as di
from bitmill.ir.function import Function
from bitmill.ir.metadata import Metadata
from bitmill.ir.sources import SourceLocation, inlining_chain

_DIGESTS = {1: "md5", 2: "sha1", 3: "sha256"}  # by the kind of a file's checksum
_EMBEDDED_TEXT = 5  # a field of a FILE
_LARGEST_FILE = 1 << 26
_MOST_COLUMNS = 160


@dataclass(frozen=True)
class SourceLine:
    """One line of one file."""

    place: str
    text: str  # empty if the file is not at hand
    callers: tuple[str, ...]  # the places of the calls that it was inlined at, outwards


class Sources:
    """Reads each file once."""

    def __init__(self) -> None:
        self._files: dict[tuple[bytes, bytes], list[bytes]] = {}

    def lines(self, function: Function, locations: Iterable[int]) -> list[SourceLine]:
        """Return the distinct lines of some locations, in the order in which they come."""
        chains = [inlining_chain(function, location) for location in dict.fromkeys(locations)]
        found = [self._line(function.metadata, chain) for chain in chains if chain and chain[0].line]
        return list(dict.fromkeys(found))

    def _line(self, nodes: Metadata, chain: list[SourceLocation]) -> SourceLine:
        first = chain[0]
        file = di.file_of(nodes, first.scope)
        path, checksum = os.path.join(first.directory, first.file), nodes.string(file, di.FILE_CHECKSUM)
        if (path, checksum) not in self._files:
            digest = _DIGESTS.get(nodes.field(file, di.FILE_CHECKSUM_KIND), "")
            content = nodes.string(file, _EMBEDDED_TEXT) or _read(path, digest, checksum)
            self._files[path, checksum] = content.splitlines()
        text = b"".join(self._files[path, checksum][first.line - 1 : first.line]).expandtabs(4).strip()
        places = [f"{printable(os.path.basename(place.file))}:{place.line}" for place in chain]
        return SourceLine(places[0], printable(text[:_MOST_COLUMNS]), tuple(places[1:]))


def _read(path: bytes, digest: str, checksum: bytes) -> bytes:
    if not digest or not os.path.isfile(path) or not 0 < os.path.getsize(path) <= _LARGEST_FILE:
        return b""
    try:
        with open(path, "rb") as file:
            content = file.read(_LARGEST_FILE)
    except OSError:
        return b""
    actual = hashlib.new(digest, content, usedforsecurity=False).hexdigest()
    return content if actual.encode() == checksum.lower() else b""
