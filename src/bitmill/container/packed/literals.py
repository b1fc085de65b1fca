"""Carry the operands that are not worth modelling, strings and arrays of numbers, as plain bytes."""

from typing import Final

from librt.strings import BytesWriter, read_i64_be, read_u16_be, read_u32_be
from librt.vecs import vec
from mypy_extensions import i64, u8

from bitmill.container import codes
from bitmill.container.overflow import PIECE, Overflow
from bitmill.container.packed import schemas as role
from bitmill.container.packed.primitives import Channel
from bitmill.container.records import Records
from bitmill.support.progress import report
from bitmill.support.tables import filled

_X87_BYTES: Final = 10
_QUAD_BYTES: Final = 16


def fits(records: Records, code: i64, kind: i64, start: i64, width: i64) -> bool:
    """Whether the operands from `start` on can be carried in a literal role. `width` is that of their type."""
    if kind == role.NUMBERS:
        return records.overflow is None
    if kind == role.WORDS and width > 8:
        is_pair = code == codes.CONSTANT_FLOAT and records.count == 2
        return is_pair and (width == _QUAD_BYTES or records.operands[1] >> 16 == 0)
    if kind == role.WORDS and (width == 0 or (code == codes.CONSTANT_FLOAT and records.count != 1)):
        return False
    bits: i64 = 8 if kind == role.TEXT else 8 * width
    present = i64(0) if records.overflow is None else records.overflow.bits
    for index in range(start, records.count):
        present |= records.operands[index]
    return bits == 64 or present >> bits == 0


def write(channel: Channel, records: Records, code: i64, kind: i64, start: i64, width: i64) -> i64:
    """Write the operands from `start` on. Return how many the record has."""
    overflow = records.overflow
    total = records.count + (i64(0) if overflow is None else overflow.count)
    if kind == role.WORDS and code == codes.CONSTANT_FLOAT:
        _carry_float(channel, records, width)
        return total
    channel.vbr(total - start, 64)
    if kind == role.NUMBERS:
        for index in range(start, total):
            channel.vbr(records.operands[index], 64)
        return total
    size = _word_size(kind, width)
    _write_words(channel, records.operands, start, records.count, size)
    if overflow is not None:
        piece, done = filled(0, PIECE), i64(0)
        while count := overflow.take(piece):
            _write_words(channel, piece, 0, count, size)
            done += count
            report("packing", done, overflow.count)
    return total


def read(
    channel: Channel, records: Records, code: i64, kind: i64, start: i64, width: i64, splits: bool
) -> i64:
    """The reverse of `write`. If it `splits`, a long record gets an overflow."""
    if kind == role.WORDS and code == codes.CONSTANT_FLOAT:
        _carry_float(channel, records, width)
        return records.count
    count = channel.vbr(0, 64 if kind == role.TEXT else 32)
    if kind == role.NUMBERS:
        for index in range(start, start + count):
            records.reserve(index + 1)
            records.operands[index] = channel.vbr(0, 64)
        records.count = start + count
        return records.count
    size, held = _word_size(kind, width), min(count, PIECE) if splits else count
    _read_words(channel, records, start, held, size)
    if held < count:
        overflow, piece = Overflow(), Records()
        while held + overflow.count < count:
            _read_words(channel, piece, 0, min(count - held - overflow.count, PIECE), size)
            overflow.add(piece.operands, piece.count)
            report("unpacking", overflow.count, count)
        records.overflow = overflow
    return start + count


def _word_size(kind: i64, width: i64) -> i64:
    return i64(1) if kind == role.TEXT else min(max(width, 1), 8)


def _write_words(channel: Channel, operands: vec[i64], start: i64, end: i64, size: i64) -> None:
    out = BytesWriter()
    for index in range(start, end):
        for shift in range(8 * size - 8, -8, -8):
            out.append(u8(operands[index] >> shift & 0xFF))
    channel.raw(out.getvalue(), len(out))


def _read_words(channel: Channel, records: Records, start: i64, count: i64, size: i64) -> None:
    data = channel.raw(b"", count * size)
    if size == 1:
        records.set_text(start, data)
        return
    records.count = start + count
    records.reserve(records.count)
    operands = records.operands
    for index in range(count):
        if size == 2:
            operands[start + index] = i64(read_u16_be(data, 2 * index))
        elif size == 4:
            operands[start + index] = i64(read_u32_be(data, 4 * index))
        else:
            operands[start + index] = read_i64_be(data, 8 * index)


def _carry_float(channel: Channel, records: Records, width: i64) -> None:
    """A number's bit pattern goes most significant byte first, whichever way its record splits it."""
    operands = records.operands
    records.count = 1 if width <= 8 else 2
    if width == _QUAD_BYTES:
        operands[1] = channel.word(operands[1], 8)
    operands[0] = channel.word(operands[0], min(width, 8))
    if width == _X87_BYTES:
        operands[1] = channel.word(operands[1], 2)
