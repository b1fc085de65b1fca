"""Carry the operands that are not worth modelling, strings and arrays of numbers, as plain bytes."""

from typing import Final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.packed import schemas as role
from bitmill.container.packed.primitives import Channel
from bitmill.container.records import Records, characters

_X87_BYTES: Final = 10
_QUAD_BYTES: Final = 16


def fits(records: Records, code: i64, kind: i64, start: i64, width: i64) -> bool:
    """Whether the operands from `start` on can be carried in a literal role. `width` is that of their type."""
    if kind == role.NUMBERS:
        return True
    if kind == role.WORDS and width > 8:
        is_pair = code == codes.CONSTANT_FLOAT and records.count == 2
        return is_pair and (width == _QUAD_BYTES or records.operands[1] >> 16 == 0)
    if kind == role.WORDS and (width == 0 or (code == codes.CONSTANT_FLOAT and records.count != 1)):
        return False
    bits: i64 = 8 if kind == role.TEXT else 8 * width
    for index in range(start, records.count):
        if bits < 64 and records.operands[index] >> bits != 0:
            return False
    return True


def carry(channel: Channel, records: Records, code: i64, kind: i64, start: i64, width: i64) -> None:
    """Write the operands from `start` on, or read them."""
    if kind == role.TEXT:
        records.set_text(start, channel.string(characters(records.operands, start, records.count)))
    elif kind == role.WORDS and code == codes.CONSTANT_FLOAT:
        _carry_float(channel, records, width)
    else:
        end = start + channel.vbr(records.count - start, 32)
        for index in range(start, end):
            records.reserve(index + 1)
            value = records.operands[index]
            is_word = kind == role.WORDS
            records.operands[index] = (
                channel.word(value, min(max(width, 1), 8)) if is_word else channel.vbr(value, 64)
            )
        records.count = end


def _carry_float(channel: Channel, records: Records, width: i64) -> None:
    """A number's bit pattern goes most significant byte first, whichever way its record splits it."""
    operands = records.operands
    records.count = 1 if width <= 8 else 2
    if width == _QUAD_BYTES:
        operands[1] = channel.word(operands[1], 8)
    operands[0] = channel.word(operands[0], min(width, 8))
    if width == _X87_BYTES:
        operands[1] = channel.word(operands[1], 2)
