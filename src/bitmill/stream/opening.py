"""Choose the source for what a caller names. Files are read here; pipes and HTTP are imported on first use."""

import io
import os
from typing import BinaryIO, Final, final

from bitmill.errors import InvalidInputError, TransferError, printable_path
from bitmill.stream.buffer import check_input_size
from bitmill.stream.source import (
    MAX_TAIL_BYTES,
    STANDARD_STREAM,
    UTF8_MARK,
    Input,
    Source,
    is_text,
    read_error,
)
from bitmill.support.tables import NONE


def chosen_sources(source: "Input | list[Input] | tuple[Input, ...] | None", text: object) -> list[Input]:
    """Return the sources of a function that takes one, a list, or `text=`."""
    if not isinstance(source, (list, tuple)):
        return [chosen_input(source, text)]
    if not source or text is not None:
        raise TypeError("give either at least one source or text=")
    return list(source)


def chosen_input(source: "Input | None", text: object) -> Input:
    """Return the input of a function that takes either a source or `text=`."""
    if (source is None) == (text is None):
        raise TypeError("give either a source or text=")
    if source is not None:
        return source
    data = bytes(text) if isinstance(text, (bytes, bytearray, memoryview)) else _encoded(str(text))
    return data if is_text(data) else UTF8_MARK + data  # so that errors have a line


def _encoded(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError as error:
        raise InvalidInputError(f"the text has a lone surrogate, at character {error.start:,}") from None


def open_source(source: Input, trusted_only: bool = False) -> Source:
    """Return the source for a path, `-`, a URL, the input itself, or a binary file object.

    With `trusted_only`, a URL whose bytes anyone on the way could change is refused.
    """
    if isinstance(source, Source):
        return source
    if isinstance(source, _Named):
        return open_source(source.contents)
    if isinstance(source, (bytes, bytearray, memoryview)):
        check_input_size(memoryview(source).nbytes)
        return FileSource(io.BytesIO(source), owned=True)
    if isinstance(source, str) and is_url(source):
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


def is_url(source: str) -> bool:
    """Whether a source is fetched."""
    return source[:8].lower().startswith(("http://", "https://"))


def reopened(source: Input, contents: Input) -> Input:
    """Return what stands for a source that has been read or opened. Errors call it by the same name."""
    is_named = isinstance(source, (str, os.PathLike)) and source != STANDARD_STREAM
    return _Named(os.fsdecode(source), contents) if is_named else contents  # type: ignore[arg-type]


@final
class _Named:
    def __init__(self, name: str, contents: Input) -> None:
        self.name: Final = name
        self.contents: Final = contents

    def __fspath__(self) -> str:
        return self.name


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
            self._set_size(os.fstat(raw.fileno()).st_size - self._origin)
        elif self._origin is not None and isinstance(file, io.BytesIO):
            self._set_size(file.seek(0, os.SEEK_END) - self._origin)
            file.seek(self._origin)

    def _set_size(self, size: int) -> None:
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
