"""Where the input's bytes come from."""

import io
import os
from typing import BinaryIO, Final, TypeAlias, final

from mypy_extensions import mypyc_attr

from bitmill.errors import TransferError, printable
from bitmill.tables import NONE

Input: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO
STANDARD_STREAM: Final = "-"
MAX_TAIL_BYTES: Final = 1 << 28  # a longer tail is not fetched ahead


@mypyc_attr(allow_interpreted_subclasses=True)
class Source:
    """A blocking supply of bytes."""

    def __init__(self) -> None:
        self.size: int = NONE  # of the whole input, if that is known
        self.descriptor: int = NONE  # one that becomes readable when `ready` may have become true

    def read(self, limit: int) -> bytes:
        """Wait for the next bytes and return at most `limit`. An empty result is the end."""
        raise NotImplementedError

    def ready(self) -> bool:
        """Whether `read` is sure not to wait."""
        return False

    def received(self) -> int:
        """Return how many bytes have arrived, read or not, if the source counts them."""
        return 0

    def drain(self) -> None:
        """Take in what has arrived, so that the sender need not wait. Call it often while busy."""

    def tail(self, offset: int) -> bytes | None:
        """Return everything from an offset on, if that is possible without disturbing `read`."""
        return None

    def close(self) -> None:
        """Release whatever the source opened itself."""


@final
class FileSource(Source):
    """A binary file object, from its current position on."""

    def __init__(self, file: BinaryIO, owned: bool) -> None:
        super().__init__()
        self._file = file
        self._owned = owned
        self._origin = file.tell() if hasattr(file, "seekable") and file.seekable() else None

    def read(self, limit: int) -> bytes:
        try:
            chunk: object = getattr(self._file, "read1", self._file.read)(limit)
        except OSError as error:
            raise read_error(error) from error
        if not isinstance(chunk, (bytes, bytearray)):
            raise TypeError("the source must be a blocking file in binary mode")
        return bytes(chunk)

    def ready(self) -> bool:
        return self._origin is not None

    def tail(self, offset: int) -> bytes | None:
        if self._origin is None or self.size - offset > MAX_TAIL_BYTES:
            return None
        try:
            position = self._file.tell()
            self._file.seek(self._origin + offset)
            data = self._file.read()
            self._file.seek(position)
        except OSError as error:
            raise read_error(error) from error
        return data

    def close(self) -> None:
        if self._owned:
            self._file.close()


def open_source(source: Input, trusted_only: bool = False) -> Source:
    """Return the source for a path, `-`, a URL, the input itself, or a binary file object.

    With `trusted_only`, a URL whose bytes anyone on the way could change is refused.
    """
    if isinstance(source, (bytes, bytearray, memoryview)):
        return FileSource(io.BytesIO(source), owned=True)
    if isinstance(source, str) and source[:8].lower().startswith(("http://", "https://")):
        from bitmill.stream.http import HttpSource

        return HttpSource(source, trusted_only)
    if isinstance(source, (str, os.PathLike)):
        return _open_path(source)
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise TypeError(
            f"the source must be a path, a URL, bytes or a binary file, not {type(source).__name__}"
        )
    return FileSource(source, owned=False)


def _open_path(path: str | os.PathLike[str]) -> Source:
    is_standard = path == STANDARD_STREAM
    try:
        file = io.FileIO(0, closefd=False) if is_standard else io.FileIO(path)
    except OSError as error:
        name = "standard input" if is_standard else printable(os.fsencode(path))
        raise TransferError(f"cannot read {name}: {error.strerror}") from error
    if file.seekable():
        source = FileSource(file, owned=True)
        source.size = os.fstat(file.fileno()).st_size or NONE
        return source
    from bitmill.stream.pipe import PipeSource

    return PipeSource(file)


def read_error(error: OSError) -> TransferError:
    """Return the error for a failed read."""
    return TransferError(f"cannot read the input: {error.strerror or error}")
