"""Cut a file that holds several modules into one file for each.

They may share one magic number and one string table, as `llvm-cat -b` and ThinLTO write them. Or they are whole files end to
end, perhaps with zeros between, as a linker leaves them in a section of embedded bitcode.
"""

from typing import Final

from bitmill.container import codes
from bitmill.container.bitcode.top_level import TopBlock, top_blocks, whole_blocks
from bitmill.container.magic import MAGIC

_MOST_PADDING: Final = 4096


def split_modules(data: bytes) -> list[bytes]:
    """Return the modules of a bitcode file. A file with only one is returned as it is."""
    files = [whole_blocks(data)]
    while True:
        end = files[-1][-1].end
        start = data.find(MAGIC, end, end + _MOST_PADDING)
        if start < 0 or data[end:start].strip(b"\0"):
            break
        blocks = top_blocks(data, start + len(MAGIC))
        if not any(block.id == codes.STRING_TABLE_BLOCK for block in blocks):
            whole_blocks(data[start:])  # which says that it is cut short
        files.append(blocks)
    if sum([block.id == codes.MODULE_BLOCK for blocks in files for block in blocks]) == 1:
        return [data]
    return [module for blocks in files for module in _modules(data, blocks)]


def _modules(data: bytes, blocks: list[TopBlock]) -> list[bytes]:
    """Each module takes the identification before it, and the first string table after it."""
    modules: list[bytes] = []
    names = b""
    for index in range(len(blocks) - 1, -1, -1):
        block = blocks[index]
        if block.id == codes.STRING_TABLE_BLOCK:
            names = data[block.offset : block.end]
        elif block.id == codes.MODULE_BLOCK:
            first = (
                blocks[index - 1] if index and blocks[index - 1].id == codes.IDENTIFICATION_BLOCK else block
            )
            modules.append(MAGIC + data[first.offset : block.end] + names)
    return modules[::-1]
