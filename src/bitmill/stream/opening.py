"""Choose the source for what a caller names. Files are read here; pipes and HTTP are imported on first use."""

import io
import os
from typing import BinaryIO, final

from bitmill.errors import TransferError, printable_path
from bitmill.stream.buffer import check_input_size
from bitmill.stream.source import MAX_TAIL_BYTES, STANDARD_STREAM, Input, Source, is_text, read_error
from bitmill.support.tables import NONE


def open_source(source: Input, trusted_only: bool = False) -> Source:
    """Return the source for a path, `-`, a URL, the input itself, or a binary file object.

    With `trusted_only`, a URL whose bytes anyone on the way could change is refused.
    """
    if isinstance(source, (bytes, bytearray, memoryview)):
        check_input_size(memoryview(source).nbytes)
        return FileSource(io.BytesIO(source), owned=True)
    if isinstance(source, str) and source[:8].lower().startswith(("http://", "https://")):
        from bitmill.stream.http import HttpSource

        return HttpSource(source, trusted_only)
    if isinstance(source, str) and _is_plainly_ir(source):
        raise TransferError("a string is taken as a path, but this one is textual IR: pass it as text=")
    if isinstance(source, (str, os.PathLike)):
        return _open_path(source)
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        advice = "" if isinstance(source, io.TextIOBase) else ": pass textual IR as text="
        raise TypeError(
            f"the source must be a path, a URL, bytes or a binary file, not {type(source).__name__}{advice}"
        )
    return FileSource(source, owned=False)


def _is_plainly_ir(source: str) -> bool:
    is_long = "\n" in source or ("@" in source and " " in source)
    return is_long and is_text(source.encode("utf-8", "replace")) and not os.path.exists(source)


def _open_path(path: str | os.PathLike[str]) -> Source:
    is_standard = path == STANDARD_STREAM
    try:
        file = io.FileIO(0, closefd=False) if is_standard else io.FileIO(path)
    except OSError as error:
        name = "standard input" if is_standard else printable_path(os.fsdecode(path))
        cause = "only http and https URLs are supported" if "://" in name else error.strerror
        raise TransferError(f"cannot read {name}: {cause}") from None  # the original holds the whole path
    if file.seekable():
        try:
            return FileSource(file, owned=True)
        except BaseException:
            file.close()
            raise
    from bitmill.stream.pipe import PipeSource

    return PipeSource(file)


@final
class FileSource(Source):
    """A binary file object, from its current position on."""

    def __init__(self, file: BinaryIO, owned: bool) -> None:
        super().__init__()
        self._file = file
        self._owned = owned
        self._origin = file.tell() if hasattr(file, "seekable") and file.seekable() else None
        self._bytes_read = 0
        raw: object = getattr(file, "raw", file)
        if self._origin is not None and isinstance(raw, io.FileIO):
            size = os.fstat(raw.fileno()).st_size - self._origin
            check_input_size(size)
            self.size = size if size > 0 else NONE

    def read(self, limit: int) -> bytes:
        try:
            chunk: object = getattr(self._file, "read1", self._file.read)(limit)
        except OSError as error:
            raise read_error(error) from error
        if not isinstance(chunk, (bytes, bytearray)):
            raise TypeError("the source must be a blocking file in binary mode")
        self._bytes_read += len(chunk)
        check_input_size(self._bytes_read)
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
