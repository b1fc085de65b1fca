"""Arithmetic on bit patterns of any width. Everything here is a Python `int`, so nothing wraps."""

from typing import Final

_REGISTER_BITS: Final = 128
# Numbers of more than 62 bits are objects, and slow to compute.
_ONES: Final = {count: (1 << count) - 1 for count in (63, 64, _REGISTER_BITS)}
# By the width of a lane: the lowest bit of each.
_LOWEST_BITS: Final = {bits: _ONES[_REGISTER_BITS] // ((1 << bits) - 1) for bits in (8, 16, 32, 64)}


def bit(position: int) -> int:
    """Return the number with only that bit set."""
    return 1 << position


def ones(count: int) -> int:
    """Return the number whose lowest `count` bits are set."""
    return _ONES[count] if count >= 63 and count in _ONES else (1 << count) - 1


def field(pattern: int, start: int, count: int) -> int:
    """Return `count` bits from bit `start` up, as an unsigned number."""
    return (pattern >> start) & ones(count)


def as_unsigned(pattern: int, bits: int) -> int:
    """Return the low bits of a pattern as an unsigned number."""
    return pattern if 0 <= pattern <= 1 or (0 <= pattern < 1 << 30 and bits >= 30) else pattern & ones(bits)


def as_signed(pattern: int, bits: int) -> int:
    """Return the low bits of a pattern as a two's complement number."""
    limit = 1 << min(bits - 1, 60)
    if -limit <= pattern < limit:
        return pattern
    sign = bit(bits - 1)
    return ((pattern & ones(bits)) ^ sign) - sign


def repeated(pattern: int, bits: int, count: int) -> int:
    """Return `count` copies of a `bits`-wide pattern, side by side."""
    if pattern == 0:
        return 0
    lowest_bits = _LOWEST_BITS.get(bits) if bits * count == _REGISTER_BITS else None
    return as_unsigned(pattern, bits) * (lowest_bits or ones(bits * count) // ones(bits))


def is_power_of_two(number: int) -> bool:
    """Whether exactly one bit is set."""
    return number > 0 and number & (number - 1) == 0


def log2(number: int) -> int:
    """Return the position of the highest set bit."""
    return number.bit_length() - 1


def next_power_of_two(number: int) -> int:
    """Return the smallest power of two that is at least `number`."""
    return 1 << (number - 1).bit_length()


def trailing_zeros(number: int) -> int:
    """Return the position of the lowest set bit."""
    return log2(number & -number)
