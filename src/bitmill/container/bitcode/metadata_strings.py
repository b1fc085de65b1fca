"""The blob of a metadata block's strings: their lengths as a bitstream, and then their characters."""

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.container.bitcode.abbreviations import OPERAND_VBR, TOP_LEVEL_WIDTH
from bitmill.container.bitcode.bitstream import Bitstream
from bitmill.errors import InvalidInputError
from bitmill.stream.buffer import PADDING
from bitmill.support.tables import filled


def string_offsets(blob: bytes, count: i64, start: i64) -> vec[i64]:
    """Return where each string starts in the blob, and where the last ends."""
    if start < 0 or start > len(blob) or count < 0 or count > 8 * start // OPERAND_VBR:
        raise InvalidInputError("the metadata strings are malformed")
    lengths = Bitstream({})
    lengths.start(blob[:start] + PADDING, 0, start, 1, TOP_LEVEL_WIDTH)
    offsets = filled(start, count + 1)
    for index in range(count):
        length = lengths.vbr(OPERAND_VBR)
        if length < 0 or length > len(blob) - offsets[index]:
            raise InvalidInputError("the metadata strings are malformed")
        offsets[index + 1] = offsets[index] + length
    return offsets
