"""The later operands of a long string or array. As words in a cursor, they would take some ten times their size in bitcode."""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import vec
from mypy_extensions import i64, u8

from bitmill.support.bits import bit

PIECE: Final = 1 << 12  # operands that are handled at once
_MORE: Final = 0x80


@final
class Overflow:
    """Numbers in pieces, which are added and taken in order. A piece is bytes if it can be, and else seven bits to a byte."""

    def __init__(self) -> None:
        self.count: i64 = 0
        self.bits: i64 = 0  # that any of them has
        self._numbers: Final = Numbers()

    def add(self, operands: vec[i64], count: i64) -> None:
        """Add a piece."""
        bits: i64 = 0
        for index in range(count):
            bits |= operands[index]
        are_bytes = bits >> 8 == 0
        self._numbers.put(count << 1 | i64(are_bytes))
        for index in range(count):
            if are_bytes:
                self._numbers.data.append(u8(operands[index]))
            else:
                self._numbers.put(operands[index])
        self.count += count
        self.bits |= bits

    def take(self, operands: vec[i64]) -> i64:
        """Copy the next piece, and return its length. After the last that is 0, and they start again."""
        numbers = self._numbers
        if numbers.position == len(numbers.data):
            numbers.position = 0
            return 0
        head = numbers.take()
        for index in range(head >> 1):
            operands[index] = i64(numbers.data[numbers.position + index]) if head & 1 else numbers.take()
        numbers.position += head >> 1 if head & 1 else i64(0)
        return head >> 1


@final
class Numbers:
    """64-bit patterns, seven bits to a byte."""

    def __init__(self) -> None:
        self.data: Final = BytesWriter()
        self.position: i64 = 0  # of the next to take

    def put(self, number: i64) -> None:
        """Add one at the end."""
        while number < 0 or number >= _MORE:
            self.data.append(u8(number & (_MORE - 1) | _MORE))
            number = number >> 7 & (bit(57) - 1)
        self.data.append(u8(number))

    def take(self) -> i64:
        """Return the one at `position`, and move past it."""
        number = shift = i64(0)
        while (byte := i64(self.data[self.position])) >= _MORE:
            number |= (byte - _MORE) << (shift & 63)
            shift += 7
            self.position += 1
        self.position += 1
        return number | (byte if shift < 63 else -byte) << (shift & 63)
