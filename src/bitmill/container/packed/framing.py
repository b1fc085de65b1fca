"""The outside of a packed file: checksummed blocks, and the sections that they hold."""

import lzma
from binascii import crc32
from typing import Final, final

from mypy_extensions import i64

from bitmill.container import limits
from bitmill.container.magic import PACKED_MAGIC
from bitmill.container.packed.primitives import Input, Output, damaged
from bitmill.container.records import Container
from bitmill.errors import unsupported
from bitmill.support.tables import NONE

VERSION: Final = 1
CORE_REVISION: Final = 1  # grows when compiling comes to need more of a module; see docs/packed-format.md
PREAMBLE: Final = PACKED_MAGIC + b"\x01"

# The types of block, in the order in which they come.
HEADER: Final = 1
CHUNK: Final = 2
EXTRAS: Final = 3
ORIGINAL: Final = 4  # in place of EXTRAS, for a bitstream that no writer of records would reproduce
END: Final = 5

TYPE_BITS: Final = 8
FULL_LENGTH: Final = (1 << 24) - 1  # the content of a block of this length continues in the next
_HEADER_BYTES: Final = 5
_CHECKSUM_BYTES: Final = 4
_SMALLEST_DICTIONARY: Final = 1 << 12
_LARGEST_DICTIONARY: Final = 1 << 26
_SEARCHED_DICTIONARY: Final = (
    1 << 20
)  # or an eighth of the literals: compressing takes eleven times as much memory
SYMBOLS_PER_BYTE: Final = 1 << 14  # more than the coder's least probability allows


@final
class BlockWriter:
    """Builds a packed file. Each checksum covers all that came before, so blocks cannot change places."""

    def __init__(self) -> None:
        self._parts = [PREAMBLE]
        self._checksum = crc32(PREAMBLE)

    def add(self, type: i64, content: bytes) -> None:
        """Add content of any length."""
        for start in range(0, len(content) + 1, FULL_LENGTH):
            piece = content[start : start + FULL_LENGTH]
            header = Output()
            header.vbr(len(piece) << TYPE_BITS | type, 32)
            block = header.data.getvalue() + piece
            self._checksum = crc32(block, self._checksum)
            self._parts += [block, self._checksum.to_bytes(_CHECKSUM_BYTES, "big")]

    def finish(self) -> bytes:
        """Mark the end, and return the file."""
        self.add(END, b"")
        return b"".join(self._parts)


@final
class BlockReader:
    """Takes whole, checked blocks from a container's buffer."""

    def __init__(self) -> None:
        self.offset: i64 = 0
        self.content = b""
        self._type: i64 = NONE  # of the pieces so far
        self._pieces: list[bytes] = []
        self._checksum = crc32(PREAMBLE)

    def take(self, container: Container) -> i64:
        """Set `content` and return its type, or return NONE if the container must wait for more bytes."""
        if self.offset == 0 and not self._take_preamble(container):
            return NONE
        while not container.lacks(self.offset + _HEADER_BYTES):
            container.offset = self.offset
            header = Input(container.buffer.slice(self.offset, self.offset + _HEADER_BYTES))
            word = header.vbr(0, 32)
            type, length = word & ((1 << TYPE_BITS) - 1), word >> TYPE_BITS
            if type < HEADER or type > END or (self._pieces and type != self._type):
                raise damaged("a block has the wrong type")
            end = self.offset + header.position + length
            if container.lacks(end + _CHECKSUM_BYTES):
                break
            self._type = type
            self._pieces.append(self._checked(container, end)[header.position :])
            if length < FULL_LENGTH:
                self.content, self._pieces = b"".join(self._pieces), []
                return type
            if len(self._pieces) * FULL_LENGTH > limits.SECTION_BYTES:
                raise limits.exceeded("the size of a packed section", limits.SECTION_BYTES)
        return NONE

    def _take_preamble(self, container: Container) -> bool:
        if container.lacks(len(PREAMBLE)):
            return False
        version = container.buffer.slice(0, len(PREAMBLE))[-1]
        if version != VERSION:
            raise unsupported(f"a packed file of format version {version}", "it needs a newer bitmill")
        self.offset = len(PREAMBLE)
        return True

    def _checked(self, container: Container, end: i64) -> bytes:
        block = container.buffer.slice(self.offset, end)
        self._checksum = crc32(block, self._checksum)
        if container.buffer.slice(end, end + _CHECKSUM_BYTES) != self._checksum.to_bytes(
            _CHECKSUM_BYTES, "big"
        ):
            raise damaged("a checksum does not match")
        self.offset = end + _CHECKSUM_BYTES
        container.buffer.release(self.offset)
        return block


def write_section(parameter: i64, symbols: i64, literals: bytes, coded: bytes) -> bytes:
    """Return the content of a block."""
    _check_sizes(symbols, len(literals))
    output = Output()
    for number in (parameter, symbols, len(literals)):
        output.vbr(number, 64)
    output.string(_compress(literals) if literals else b"")
    return output.data.getvalue() + coded


@final
class Section:
    """The content of a block. Its literals stay compressed until they are asked for."""

    def __init__(self, content: bytes) -> None:
        fields = Input(content)
        self.parameter = fields.vbr(0, 64)  # a chunk's number of bodies, or else the size of the model
        self.symbols = fields.vbr(0, 64)
        self._literal_bytes = fields.vbr(0, 64)
        _check_sizes(self.symbols, self._literal_bytes)
        self._compressed = fields.string(b"")
        self.coded = content[fields.position :]
        if self.symbols > SYMBOLS_PER_BYTE * (len(self.coded) + _CHECKSUM_BYTES):
            raise damaged("a section declares more than it can hold")

    def literals(self) -> bytes:
        """Return the strings and numbers that are not modelled."""
        size = self._literal_bytes
        if size == 0:
            return b""
        try:
            literals = lzma.LZMADecompressor(lzma.FORMAT_RAW, None, [_filter(size)]).decompress(
                self._compressed, size
            )
        except lzma.LZMAError:
            raise damaged("its literals do not decompress") from None
        if len(literals) != size:
            raise damaged("its literals have the wrong length")
        return literals


def _check_sizes(symbols: i64, literal_bytes: i64) -> None:
    if symbols < 0 or symbols > limits.SECTION_SYMBOLS:
        raise limits.exceeded("the number of symbols in a packed section", limits.SECTION_SYMBOLS)
    if literal_bytes < 0 or literal_bytes > limits.SECTION_BYTES:
        raise limits.exceeded("the decompressed size of a packed section", limits.SECTION_BYTES)


def _filter(size: int) -> dict[str, int]:
    return {"id": lzma.FILTER_LZMA2, "dict_size": min(max(size, _SMALLEST_DICTIONARY), _LARGEST_DICTIONARY)}


def _compress(literals: bytes) -> bytes:
    settings = {**_filter(len(literals)), "preset": 6, "lc": 3 if len(literals) > 1 << 13 else 0, "pb": 0}
    settings["dict_size"] = min(settings["dict_size"], max(len(literals) >> 3, _SEARCHED_DICTIONARY))
    return lzma.compress(literals, lzma.FORMAT_RAW, filters=[settings])
