"""The outside of a bitcode file: its magic number, any wrapper, and the blocks at the top level."""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.bitcode import abbreviations as form
from bitmill.container.bitcode.bitstream import Bitstream
from bitmill.container.magic import MAGIC, WRAPPER_MAGIC
from bitmill.container.records import END_BLOCK
from bitmill.errors import InvalidInputError
from bitmill.stream.buffer import PADDING

WRAPPER_BYTES: Final = 20
WRAPPER_OFFSET_FIELD: Final = 8
WRAPPER_SIZE_FIELD: Final = 12
TOP_HEADER_BYTES: Final = 8


@final
class TopBlock:
    """The header of a top-level block."""

    def __init__(self, header: bytes, offset: i64) -> None:
        word: i64 = i64(read_u32_le(header, 0))
        self.is_block = word & 3 == form.ENTER_ID
        self.id = (word >> form.TOP_LEVEL_WIDTH) & 0xFF
        self.width = (word >> (form.TOP_LEVEL_WIDTH + form.BLOCK_ID_VBR)) & 0xF
        self.offset = offset
        self.start = offset + TOP_HEADER_BYTES
        self.end = self.start + 4 * i64(read_u32_le(header, 4))


def top_blocks(data: bytes, offset: i64) -> list[TopBlock]:
    """Return the whole top-level blocks that follow one another from an offset."""
    blocks: list[TopBlock] = []
    while offset + TOP_HEADER_BYTES <= len(data):
        block = TopBlock(data[offset : offset + TOP_HEADER_BYTES], offset)
        if not block.is_block or block.end > len(data):
            break
        blocks.append(block)
        offset = block.end
    return blocks


def string_table(data: bytes, start: i64, end: i64, width: i64) -> bytes:
    """Return the names in a string table block, given the range of its content."""
    stream = Bitstream({})
    stream.start(data, start, end, codes.STRING_TABLE_BLOCK, width)
    while stream.next_record() != END_BLOCK:
        pass
    return stream.blob


def first_block_offset(data: bytes) -> i64:
    """Return where the blocks of a bitcode file start."""
    start: i64 = 0
    if data.startswith(WRAPPER_MAGIC) and len(data) >= WRAPPER_BYTES:
        start = i64(read_u32_le(data, WRAPPER_OFFSET_FIELD))
    if data[start : start + len(MAGIC)] != MAGIC:
        from bitmill.container.diagnosis import diagnose

        raise diagnose(data[:64])
    return start + len(MAGIC)


def whole_blocks(data: bytes) -> list[TopBlock]:
    """Return the top-level blocks of a bitcode file, which must not be cut short."""
    start = first_block_offset(data)
    blocks = top_blocks(data, start)
    rest = data[blocks[-1].end if blocks else start :]
    is_cut = len(rest) > 0 and rest[0] & 3 == form.ENTER_ID and not data.startswith(WRAPPER_MAGIC)
    if is_cut or not any(block.id == codes.MODULE_BLOCK for block in blocks):
        raise InvalidInputError(f"the input is cut short: it ends after {len(data):,} bytes")
    return blocks


def open_block(stream: Bitstream, data: bytes, block: TopBlock) -> None:
    """Put a cursor that is in no block before a top-level one. That is read where it lies, if padding follows it."""
    origin: i64 = 0
    if block.offset & 3 != 0 or block.end + len(PADDING) > len(data):
        data, origin = data[block.offset : block.end] + PADDING, block.offset
    stream.data, stream.position, stream.scope.end = (
        data,
        8 * (block.offset - origin),
        8 * (block.end - origin),
    )
