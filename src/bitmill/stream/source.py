"""Where the input's bytes come from."""

import io
import os
import sys
from typing import BinaryIO, final

from bitmill.errors import TransferError, printable


class Source:
    """A blocking supply of bytes."""

    def read(self, limit: int) -> bytes:
        """Wait for the next bytes and return at most `limit`. An empty result is the end."""
        raise NotImplementedError

    def tail(self, offset: int) -> bytes | None:
        """Return everything from an offset on, if that is possible without disturbing `read`."""
        return None

    def close(self) -> None:
        """Release whatever the source opened itself."""


@final
class FileSource(Source):
    """A binary file object, from its current position on."""

    def __init__(self, file: BinaryIO, owned: bool) -> None:
        self._file = file
        self._owned = owned
        self._origin = file.tell() if file.seekable() else None

    def read(self, limit: int) -> bytes:
        try:
            if isinstance(self._file, io.BufferedIOBase):
                return self._file.read1(limit)
            return self._file.read(limit)
        except OSError as error:
            raise TransferError(f"cannot read the input: {error.strerror or error}") from error

    def tail(self, offset: int) -> bytes | None:
        if self._origin is None:
            return None
        try:
            position = self._file.tell()
            self._file.seek(self._origin + offset)
            data = self._file.read()
            self._file.seek(position)
        except OSError as error:
            raise TransferError(f"cannot read the input: {error.strerror or error}") from error
        return data

    def close(self) -> None:
        if self._owned:
            self._file.close()


def open_source(source: str | os.PathLike[str] | bytes | BinaryIO) -> Source:
    """Return the source for a path, `-`, the input itself, or a binary file object."""
    if isinstance(source, bytes):
        return FileSource(io.BytesIO(source), owned=True)
    if not isinstance(source, (str, os.PathLike)):
        return FileSource(source, owned=False)
    if source == "-":
        return FileSource(sys.stdin.buffer, owned=False)
    try:
        return FileSource(open(source, "rb"), owned=True)
    except OSError as error:
        raise TransferError(f"cannot read {printable(os.fsencode(source))}: {error.strerror}") from error
