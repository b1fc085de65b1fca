"""What every source of input bytes offers."""

import os
from typing import BinaryIO, Final, TypeAlias

from mypy_extensions import mypyc_attr

from bitmill.errors import TransferError
from bitmill.support.tables import NONE

Input: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO | Source"
STANDARD_STREAM: Final = "-"
MAX_TAIL_BYTES: Final = 1 << 28  # a longer tail is not fetched ahead
UTF8_MARK: Final = b"\xef\xbb\xbf"
UTF16_MARKS: Final = (b"\xff\xfe", b"\xfe\xff")
_CHUNK_BYTES: Final = 1 << 16
_TEXT_BYTES: Final = 64
_TEXT_STARTS: Final = tuple(b"; /* @ % ! $ ^ define declare target source_filename module attributes".split())
_OTHER_STARTS: Final = (b"!<", b"%PDF", b"%!")


@mypyc_attr(allow_interpreted_subclasses=True)
class Source:
    """A blocking supply of bytes."""

    def __init__(self) -> None:
        self.size: int = NONE  # of the whole input, if that is known
        self.descriptor: int = NONE  # one that becomes readable when `ready` may have become true

    def read(self, limit: int) -> bytes:
        """Wait for the next bytes and return at most `limit`. An empty result is the end."""
        raise NotImplementedError

    def read_all(self) -> bytes:
        """Return all that is left."""
        chunks = [self.read(max(self.size, _CHUNK_BYTES))]
        while chunk := self.read(_CHUNK_BYTES):
            chunks.append(chunk)
        return b"".join(chunks)

    def ready(self) -> bool:
        """Whether `read` is sure not to wait."""
        return False

    def is_complete(self) -> bool:
        """Whether all that is left can be read with no wait and no failed transfer."""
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


def is_text(data: bytes) -> bool:
    """Whether the first bytes of an input are those of textual IR, or only the space before it."""
    start = data[:_TEXT_BYTES]
    if start.startswith(UTF16_MARKS):
        return start[2:4].strip(b"\0") != b"<"
    words = start.removeprefix(UTF8_MARK).lstrip()
    if start.startswith(UTF8_MARK) or not words:
        return len(start) > 0 and not words.startswith(b"<")
    is_cut = start[:1].isspace() and any(word.startswith(words) for word in _TEXT_STARTS)
    is_known = words.startswith(_TEXT_STARTS) and not words.startswith(_OTHER_STARTS)
    return (is_known or is_cut) and b"\0" not in words


def read_error(error: OSError) -> TransferError:
    """Return the error for a failed read."""
    return TransferError(f"cannot read the input: {error.strerror or error}")
