"""DWARF's variable-length integers."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

_MORE: Final = 0x80
_DIGIT: Final = 0x7F
_SIGN: Final = 0x40


def write_unsigned(out: BytesWriter, value: i64) -> None:
    """Append a ULEB128."""
    while value > _DIGIT:
        out.append(u8(value & _DIGIT | _MORE))
        value >>= 7
    out.append(u8(value))


def write_signed(out: BytesWriter, value: i64) -> None:
    """Append an SLEB128."""
    while not -_SIGN <= value < _SIGN:
        out.append(u8(value & _DIGIT | _MORE))
        value >>= 7
    out.append(u8(value & _DIGIT))


def read_unsigned(data: bytes, position: i64) -> tuple[i64, i64]:
    """Return a ULEB128 that bitmill wrote, and the position after it."""
    value: i64 = 0
    shift: i64 = 0
    while True:
        byte: i64 = data[position]
        value |= (byte & _DIGIT) << shift
        position += 1
        shift += 7
        if not byte & _MORE:
            return value, position
