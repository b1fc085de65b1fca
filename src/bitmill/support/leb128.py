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
