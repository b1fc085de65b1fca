"""The packed format's primitives: variable-length numbers, type ids, strings and big-endian words.

A channel carries bytes in one direction. Each method takes the value to write, which a reading channel ignores,
and returns the value carried. So one piece of code both writes and reads, and the two cannot disagree.
"""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from bitmill.errors import InvalidInputError
from bitmill.support.bits import bit

TYPE_ID_BITS: Final = 24
TYPE_ID_ESCAPE: Final = (1 << TYPE_ID_BITS) - 1
_MORE: Final = 0x80
_LOW_63_BITS: Final = 0x7FFF_FFFF_FFFF_FFFF


def damaged(what: str) -> InvalidInputError:
    """Return the error for a packed file that breaks the format's rules."""
    return InvalidInputError(f"the packed file is damaged: {what}")


def shifted_in(high: i64, bits: i64, low: i64) -> i64:
    """Return `high << bits | low` as a signed 64-bit pattern, which Python's own integers would outgrow."""
    sign = bit(63 - bits)
    return ((high & (sign - 1)) - (high & sign)) << (bits & 63) | low


class Channel:
    """Carries bytes, and the primitives that are made of them."""

    def byte(self, value: i64) -> i64:
        """Carry one byte."""
        raise NotImplementedError

    def raw(self, value: bytes, length: i64) -> bytes:
        """Carry so many bytes."""
        raise NotImplementedError

    def string(self, value: bytes) -> bytes:
        """Carry a `uint64_vbr` length and that many bytes."""
        return self.raw(value, self.vbr(len(value), 64))

    def vbr(self, value: i64, bits: i64) -> i64:
        """Carry a number of at most so many bits, seven to a byte, lowest first."""
        result: i64 = 0
        shift: i64 = 0
        while shift < bits:
            rest = ((value >> 1) & _LOW_63_BITS) >> 6
            byte = self.byte(value & (_MORE - 1) | (_MORE if rest != 0 else i64(0)))
            if bits - shift <= 7 and byte >> (bits - shift) != 0:
                break
            result |= shifted_in(byte & (_MORE - 1), shift, 0) if shift > 0 else byte & (_MORE - 1)
            if byte < _MORE:
                return result
            value = rest
            shift += 7
        raise damaged(f"a number has more than {bits} bits")

    def type_id(self, value: i64) -> i64:
        """Carry a `uint24_vbr`, whose largest value announces a `uint64_vbr`."""
        short = self.vbr(value if 0 <= value < TYPE_ID_ESCAPE else TYPE_ID_ESCAPE, TYPE_ID_BITS)
        return short if short != TYPE_ID_ESCAPE else self.vbr(value, 64)

    def word(self, value: i64, size: i64) -> i64:
        """Carry up to eight bytes with the most significant first, as XDR does."""
        result: i64 = 0
        for index in range(size):
            result = shifted_in(result, 8, self.byte((value >> (8 * (size - 1 - index))) & 0xFF))
        return result


@final
class Output(Channel):
    """Writes bytes."""

    def __init__(self) -> None:
        self.data = BytesWriter()

    def byte(self, value: i64) -> i64:
        self.data.append(u8(value))
        return value

    def raw(self, value: bytes, length: i64) -> bytes:
        self.data.write(value)
        return value


@final
class Input(Channel):
    """Reads bytes."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position: i64 = 0

    def byte(self, value: i64) -> i64:
        if self.position >= len(self.data):
            raise damaged("a field runs past the end of its block")
        self.position += 1
        return self.data[self.position - 1]

    def raw(self, value: bytes, length: i64) -> bytes:
        if length < 0 or length > len(self.data) - self.position:
            raise damaged("a string runs past the end of its block")
        self.position += length
        return self.data[self.position - length : self.position]
