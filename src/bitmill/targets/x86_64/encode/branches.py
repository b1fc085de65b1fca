"""Encode branches within a function, and the padding between its blocks."""

from typing import Final

from librt.strings import BytesWriter, write_i32_le
from mypy_extensions import i32, i64, u8

from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.encode.writer import ESCAPE

SHORT_BRANCH: Final = 0x70
SHORT_JUMP: Final = 0xEB
NEAR_JUMP: Final = 0xE9
SHORT_SIZE: Final = 2
SHORT_REACH: Final = 128 - 2 * SHORT_SIZE  # of any branch, even one that takes two tests

_NEAR_BRANCH: Final = 0x80  # after the escape byte
_NEAR_JUMP_SIZE: Final = 5
_NEAR_BRANCH_SIZE: Final = 6

# The forms that Intel's and AMD's manuals recommend, by length.
_NOPS: Final = [
    bytes.fromhex(text)
    for text in (
        *("", "90", "6690", "0f1f00", "0f1f4000", "0f1f440000", "660f1f440000"),
        *("0f1f8000000000", "0f1f840000000000", "660f1f840000000000"),
    )
]


def branch_size(condition: i64, distance: i64) -> i64:
    """Return the size of a branch over a distance from its start. A plain jump's condition is NONE."""
    if condition < x86.EQUAL_AND_ORDERED:
        if fits_signed(distance - SHORT_SIZE, 8):
            return SHORT_SIZE
        return _NEAR_JUMP_SIZE if condition == NONE else _NEAR_BRANCH_SIZE
    if fits_signed(distance - SHORT_SIZE, 8) and fits_signed(distance - 2 * SHORT_SIZE, 8):
        return 2 * SHORT_SIZE
    return _NEAR_BRANCH_SIZE + (SHORT_SIZE if condition == x86.EQUAL_AND_ORDERED else _NEAR_BRANCH_SIZE)


def write_branch(out: BytesWriter, condition: i64, distance: i64, size: i64) -> None:
    """Write a branch of a given size."""
    if condition == x86.EQUAL_AND_ORDERED:
        _write_one(out, x86.PARITY, size, SHORT_SIZE)
        _write_one(out, x86.EQUAL, distance - SHORT_SIZE, size - SHORT_SIZE)
    elif condition == x86.UNEQUAL_OR_UNORDERED:
        _write_one(out, x86.NOT_EQUAL, distance, size // 2)
        _write_one(out, x86.PARITY, distance - size // 2, size // 2)
    else:
        _write_one(out, condition, distance, size)


def _write_one(out: BytesWriter, condition: i64, distance: i64, size: i64) -> None:
    if size == SHORT_SIZE:
        out.append(u8(i64(SHORT_JUMP) if condition == NONE else SHORT_BRANCH | condition))
        out.append(u8(distance - size & 0xFF))
        return
    if condition == NONE:
        out.append(NEAR_JUMP)
    else:
        out.append(ESCAPE)
        out.append(u8(_NEAR_BRANCH | condition))
    write_i32_le(out, i32(distance - size))


def write_padding(out: BytesWriter, size: i64) -> None:
    """Write as few no-operations as fill a gap."""
    while size > 0:
        piece = min(size, len(_NOPS) - 1)
        out.write(_NOPS[piece])
        size -= piece
