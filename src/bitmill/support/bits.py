"""Integers as sets of bits, and as fields and addresses. A set has the bits 0 to 62, so it is never negative."""

from typing import Final

from mypy_extensions import i64, u64

from bitmill.support.tables import NONE

SET_SIZE: Final = 63


def bit(position: i64) -> i64:
    """Return the set of one member."""
    one: i64 = 1
    return one << (position & 63)  # the mask spares a range check


def count(bits: i64) -> i64:
    """Return the size of a set. C compilers know this idiom."""
    sums = u64(bits)
    sums -= sums >> 1 & 0x5555555555555555
    sums = (sums & 0x3333333333333333) + (sums >> 2 & 0x3333333333333333)
    sums = sums + (sums >> 4) & 0x0F0F0F0F0F0F0F0F
    return i64(sums * 0x0101010101010101 >> 56 & 0xFF)


def lowest(bits: i64) -> i64:
    """Return the lowest member of a set that is not empty. The build puts the processor's instruction for this."""
    return count(~bits & (bits - 1))


def highest(bits: i64) -> i64:
    """Return the highest member of a set, or NONE."""
    while bits & (bits - 1):
        bits &= bits - 1
    return lowest(bits) if bits else i64(NONE)


def members(bits: i64) -> list[int]:
    """List a set in ascending order."""
    found: list[int] = []
    while bits:
        found.append(lowest(bits))
        bits &= bits - 1
    return found


def mask_of(positions: list[int]) -> i64:
    """Return the set of the listed members."""
    bits: i64 = 0
    for position in positions:
        bits |= bit(position)
    return bits


def exponent_of(number: i64) -> i64:
    """Return n if a number is 2 to the n, else NONE."""
    return i64(NONE) if number <= 0 or number & (number - 1) else lowest(number)


def fits_signed(number: i64, width: i64) -> bool:
    """Whether a number fits a signed field."""
    rest = number >> ((width - 1) & 63)
    return rest == 0 or rest == -1


def align_up(number: i64, alignment: i64) -> i64:
    """Round up to a multiple of a power of two."""
    return (number + alignment - 1) & -alignment
