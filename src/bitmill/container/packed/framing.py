"""The outside of a packed file: checksummed blocks, and the sections that they hold."""

from binascii import crc32
from io import BytesIO
from typing import Final, final

from mypy_extensions import i64

from bitmill.container import limits
from bitmill.container.magic import PACKED_MAGIC
from bitmill.container.packed.compression import LARGEST_DICTIONARY, Compressor, Decompressor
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
SYMBOLS_PER_BYTE: Final = 1 << 14  # more than the coder's least probability allows


@final
class BlockWriter:
    """Builds a packed file. Each checksum covers all that came before, so blocks cannot change places."""

    def __init__(self) -> None:
        self._output: Final = BytesIO()  # whose contents are taken with no copy
        self._output.write(PREAMBLE)
        self._checksum = crc32(PREAMBLE)

    def add(self, type: i64, *parts: bytes) -> None:
        """Add content of any length, which comes in parts."""
        views = [memoryview(part) for part in parts]
        total = sum([len(part) for part in parts])
        for start in range(0, total + 1, FULL_LENGTH):
            length, header = min(total - start, FULL_LENGTH), Output()
            header.vbr(length << TYPE_BITS | type, 32)
            self._write(memoryview(header.data.getvalue()))
            for index, view in enumerate(views):
                self._write(view[:length])
                views[index], length = view[length:], max(length - len(view), 0)
            self._output.write(self._checksum.to_bytes(_CHECKSUM_BYTES, "big"))

    def finish(self) -> bytes:
        """Mark the end, and return the file."""
        self.add(END)
        return self._output.getvalue()

    def _write(self, data: memoryview) -> None:
        self._output.write(data)
        self._checksum = crc32(data, self._checksum)


@final
class BlockReader:
    """Takes whole, checked blocks from a container's buffer."""

    def __init__(self) -> None:
        self.offset: i64 = 0
        self.content = b""
        self._type: i64 = NONE  # of the pieces so far
        self._pieces = BytesIO()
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
            if type < HEADER or type > END or (self._pieces.tell() and type != self._type):
                raise damaged("a block has the wrong type")
            end = self.offset + header.position + length
            if container.lacks(end + _CHECKSUM_BYTES):
                break
            self._type = type
            self._pieces.write(memoryview(self._checked(container, end))[header.position :])
            if length < FULL_LENGTH:
                self.content, self._pieces = self._pieces.getvalue(), BytesIO()
                return type
            if self._pieces.tell() > limits.SECTION_BYTES:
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


def write_section(parameter: i64, symbols: i64, literals: Compressor, coded: bytes) -> list[bytes]:
    """Return the parts of a block's content."""
    _check_sizes(symbols, literals.size)
    output, compressed = Output(), literals.finish()
    for number in (parameter, symbols, literals.size, len(compressed)):
        output.vbr(number, 64)
    return [output.data.getvalue(), compressed, coded]


@final
class Section:
    """The content of a block. Its literals stay compressed until they are asked for."""

    def __init__(self, content: bytes, dictionary: int = LARGEST_DICTIONARY) -> None:
        self._dictionary: Final = dictionary
        fields = Input(content)
        self.parameter = fields.vbr(0, 64)  # a chunk's number of bodies, or else the size of the model
        self.symbols = fields.vbr(0, 64)
        self.literal_bytes = fields.vbr(0, 64)
        _check_sizes(self.symbols, self.literal_bytes)
        length = fields.vbr(0, 64)
        if not 0 <= length <= len(content) - fields.position:
            raise damaged("a string runs past the end of its block")
        end = fields.position + length
        self._compressed, self.coded = memoryview(content)[fields.position : end], content[end:]
        if self.symbols > SYMBOLS_PER_BYTE * (len(self.coded) + _CHECKSUM_BYTES):
            raise damaged("a section declares more than it can hold")

    def literals(self) -> Decompressor:
        """Return a reader of the strings and numbers that are not modelled."""
        return Decompressor(self._compressed, self.literal_bytes, self._dictionary)


def _check_sizes(symbols: i64, literal_bytes: i64) -> None:
    if symbols < 0 or symbols > limits.SECTION_SYMBOLS:
        raise limits.exceeded("the number of symbols in a packed section", limits.SECTION_SYMBOLS)
    if literal_bytes < 0 or literal_bytes > limits.SECTION_BYTES:
        raise limits.exceeded("the decompressed size of a packed section", limits.SECTION_BYTES)
