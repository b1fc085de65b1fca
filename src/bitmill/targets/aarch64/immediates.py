"""Find the fields that encode a constant. Each function returns them in place, or NONE if there are none."""

from typing import Final

from librt.strings import read_i64_le
from mypy_extensions import i64

from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64

SUM_BITS: Final = 12
SUM_MASK: Final = (1 << SUM_BITS) - 1
SHIFTED_SUM: Final = 1 << 22  # the immediate counts in 4096s
UNSCALED_BITS: Final = 9  # of an offset that counts bytes
PAIR_BITS: Final = 7

_FLOAT_SHIFT: Final = 13
# The bits of `movi` that choose the lanes and how its byte fills them.
_COMPLEMENTS: Final = 1 << 29
_MODE_SHIFT: Final = 12
_HALFWORD_MODE: Final = 8
_BYTE_MODE: Final = 14


def low_bits(width: i64) -> i64:
    """Return a number whose low `width` bits are set."""
    return i64(-1) if width == 64 else ~(-1 << width)


def run_length(value: i64) -> i64:
    """Return the number of bits set in a positive number if they are contiguous, else NONE."""
    if value <= 0:
        return NONE
    following = (value >> lowest(value) >> 1) + 1
    return i64(NONE) if following & (following - 1) else lowest(following) + 1


def fits_pair(offset: i64, size: i64) -> bool:
    """Whether `ldp` and `stp` have an offset."""
    return offset & (size - 1) == 0 and -(size << (PAIR_BITS - 1)) <= offset < size << (PAIR_BITS - 1)


def sum_immediate(value: i64) -> i64:
    """Encode the operand of an addition or subtraction."""
    if value & ~SUM_MASK == 0:
        return value << a64.IMMEDIATE_SHIFT
    if value & ~(SUM_MASK << SUM_BITS) == 0:
        return value >> SUM_BITS << a64.IMMEDIATE_SHIFT | SHIFTED_SUM
    return NONE


def logical_immediate(value: i64, size: i64) -> i64:
    """Encode a rotated run of ones that repeats every 2, 4, 8, 16, 32 or 64 bits."""
    period = 8 * size
    while period > 2 and (value ^ value >> (period >> 1)) & low_bits(period >> 1) == 0:
        period >>= 1
    wraps = value >> (period - 1) & 1 != 0
    run = (~value if wraps else value) & low_bits(period)
    length = run_length(run)
    if length == NONE:
        return NONE
    start = lowest(run)
    if wraps:
        start, length = start + length, period - length
    return bit_field(-start & (period - 1), -2 * period & 63 | length - 1) | (
        a64.DOUBLE if period == 64 else 0
    )


def bit_field(rotation: i64, top: i64) -> i64:
    """Return the two fields that bit-field and logical instructions have."""
    return rotation << a64.M_SHIFT | top << a64.IMMEDIATE_SHIFT


def tested_bit(position: i64) -> i64:
    """Encode the number of the bit that a TBZ tests."""
    return (position & 31) << a64.BIT_SHIFT | (a64.WIDE if position >= 32 else 0)


def halves_unlike(value: i64, size: i64, filler: i64) -> i64:
    """Count the 16-bit pieces of a number that differ from a filler."""
    total: i64 = 0
    for half in range(size >> 1):
        if value >> (16 * half) & 0xFFFF != filler:
            total += 1
    return total


def float_immediate(bits: i64, size: i64) -> i64:
    """Encode a float that has three bits of exponent and four of fraction."""
    dropped: i64 = 48 if size == 8 else 19
    repeated: i64 = 8 if size == 8 else 5
    exponent = bits >> (dropped + 6) & low_bits(repeated + 1)
    if bits & low_bits(dropped) or (exponent != bit(repeated) and exponent != low_bits(repeated)):
        return NONE
    return ((0x80 if bits >> (8 * size - 1) else 0) | bits >> dropped & 0x7F) << _FLOAT_SHIFT


def vector_immediate(data: bytes) -> i64:
    """Encode 16 bytes for MOVI."""
    if data[:8] != data[8:]:
        return NONE
    if all(byte in (0, 0xFF) for byte in data):
        return _vector_fields(sum([(data[n] & 1) << n for n in range(8)]), _BYTE_MODE) | _COMPLEMENTS
    if data[:4] != data[4:8]:
        return NONE
    word = read_i64_le(data, 0) & a64.WORD_BITS
    if data[:3] == data[1:4]:
        return _vector_fields(word & 0xFF, _BYTE_MODE)
    lane: i64 = 2 if data[:2] == data[2:4] else 4
    fields = _shifted_byte(word, lane)
    return fields if fields != NONE else _shifted_byte(~word, lane) | _COMPLEMENTS


def _shifted_byte(word: i64, lane: i64) -> i64:
    word &= low_bits(8 * lane)
    for position in range(lane):
        if word & ~(0xFF << 8 * position) == 0:
            return _vector_fields(word >> 8 * position, 2 * position | (_HALFWORD_MODE if lane == 2 else 0))
    return NONE


def _vector_fields(byte: i64, mode: i64) -> i64:
    return byte >> 5 << a64.M_SHIFT | mode << _MODE_SHIFT | (byte & 31) << a64.N_SHIFT
