"""Make standard bitcode compilable as it streams, by putting a copy of its names first.

LLVM's readers pass over a string table that precedes every module. The offsets in a module count from its own
identification block, so none changes.
"""

from librt.strings import read_u32_le

from bitmill.container import codes
from bitmill.container.bitcode import top_level
from bitmill.container.bitcode.top_level import whole_blocks
from bitmill.container.magic import MAGIC, WRAPPER_MAGIC
from bitmill.container.records import several_modules
from bitmill.errors import unsupported


def make_streamable(data: bytes) -> bytes:
    """Return the bitcode with its string table also at the start. Doing that twice changes nothing."""
    blocks = whole_blocks(data)
    if sum(block.id == codes.MODULE_BLOCK for block in blocks) > 1 or MAGIC in data[blocks[-1].end :]:
        raise several_modules()
    tables = [block for block in blocks[1:] if block.id == codes.STRING_TABLE_BLOCK]
    if not tables:
        raise unsupported("bitcode with no string table", "it is cut short, or older than LLVM 5")
    start = blocks[0].offset
    rest = blocks[0].end if blocks[0].id == codes.STRING_TABLE_BLOCK else start
    result = bytearray(data[:start] + data[tables[0].offset : tables[0].end] + data[rest:])
    if data.startswith(WRAPPER_MAGIC):
        field = top_level.WRAPPER_SIZE_FIELD
        size = int(read_u32_le(data, field)) + len(result) - len(data)
        result[field : field + 4] = (size & 0xFFFFFFFF).to_bytes(4, "little")
    return bytes(result)
