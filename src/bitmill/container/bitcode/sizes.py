"""Measure where the bytes of a bitcode file go."""

from bitmill.container.bitcode.bitstream import Bitstream
from bitmill.container.bitcode.top_level import open_block, whole_blocks
from bitmill.container.records import END_BLOCK, SUB_BLOCK


def bytes_by_block(data: bytes) -> dict[int, int]:
    """Return the bytes in the blocks of each id, not counting the blocks inside them."""
    stream = Bitstream({})
    sizes: dict[int, int] = {}
    for block in whole_blocks(data):
        open_block(stream, data, block)
        _measure(stream, sizes)
    return sizes


def _measure(stream: Bitstream, sizes: dict[int, int]) -> None:
    counted = stream.position >> 3
    while stream.scope.depth or stream.position < stream.scope.end:
        block, position = stream.scope.block, stream.position
        code = stream.entry(0)
        if code == SUB_BLOCK or code == END_BLOCK:
            end = (position if code == SUB_BLOCK else stream.position) >> 3
            if end > counted:
                sizes[block] = sizes.get(block, 0) + end - counted
            counted = end
