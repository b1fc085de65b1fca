"""Legalise the operations that count or reorder the bits of an integer."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I64
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.integer import widths
from bitmill.legalise.integer.idioms import is_machine_word
from bitmill.legalise.numbers import bit, ones, repeated
from bitmill.support.tables import NONE


def lower(edit: Editor, value: Value) -> i64:
    """Legalise a scalar operation from BYTE_SWAP to TRAILING_ZEROS."""
    if shapes.is_wide(value.type):
        return _of_words(edit, value)
    if not is_machine_word(value.type):
        return _promote(edit, value)
    optional = value.op == op.POPULATION_COUNT or value.op == op.BIT_REVERSE
    if not optional or edit.rules.is_native(edit, value):
        return edit.keep(value)
    built = edit.rules.scalar_operation(edit, value)
    return expand(edit, value) if built == NONE else built


def _promote(edit: Editor, value: Value) -> i64:
    code = value.op
    type = widths.arithmetic_type(value.type)
    spare = type.bits - value.type.bits
    operand = edit.resize(value.a, type)
    if code == op.TRAILING_ZEROS and not value.imm:
        operand = edit.immediate(op.OR, operand, bit(value.type.bits))
        value.imm = 1
    result = edit.like(value, type, operand)
    if code == op.LEADING_ZEROS:
        result = edit.immediate(op.ADD, result, -spare)
    elif code == op.BYTE_SWAP or code == op.BIT_REVERSE:
        result = edit.immediate(op.LSHR, result, spare)
    return widths.narrow(edit, result, value.type)


def _of_words(edit: Editor, value: Value) -> i64:
    code = value.op
    words = edit.parts(value.a)
    if code == op.BYTE_SWAP or code == op.BIT_REVERSE:
        return edit.bundle(value.type, [edit.unary(code, word) for word in words[::-1]])
    total = edit.constant(I64, 0)
    for word in words[::-1] if code == op.TRAILING_ZEROS else words:
        count = edit.new(code, I64, word)
        if code == op.POPULATION_COUNT:
            total = edit.binary(op.ADD, total, edit.make(count))
        else:
            count.imm = 1
            beyond = edit.immediate(op.ADD, total, shapes.WORD_BITS)
            total = edit.select(edit.test(op.NE, word, 0), edit.make(count), beyond)
    return edit.resize(total, value.type)


def expand(edit: Editor, value: Value) -> i64:
    """Work on all the bits at once with masks and shifts. The lanes are 8, 16, 32 or 64 bits wide."""
    code = value.op
    number = value.a
    bits: int = value.type.scalar.bits
    if code == op.POPULATION_COUNT:
        return _count_ones(edit, number, bits)
    if code == op.TRAILING_ZEROS:
        below = edit.binary(op.AND, edit.invert(number), edit.immediate(op.ADD, number, -1))
        return edit.unary(op.POPULATION_COUNT, below)
    if code == op.LEADING_ZEROS:
        for step in range(bits.bit_length() - 1):
            number = edit.binary(op.OR, number, edit.immediate(op.LSHR, number, bit(step)))
        return edit.unary(op.POPULATION_COUNT, edit.invert(number))
    if bits > 8:
        number = edit.unary(op.BYTE_SWAP, number)
    for width in (4, 2, 1):
        upper = edit.immediate(op.SHL, _alternate(edit, number, width, 0), width)
        number = edit.binary(op.OR, upper, _alternate(edit, number, width, width))
    return number


def _alternate(edit: Editor, number: i64, width: int, shift: int) -> i64:
    """Shift right, then keep every other field of `width` bits."""
    bits: int = edit.type(number).scalar.bits
    mask = repeated(ones(width), 2 * width, bits // (2 * width))
    return edit.immediate(op.AND, edit.immediate(op.LSHR, number, shift), mask)


def _count_ones(edit: Editor, number: i64, bits: int) -> i64:
    pairs = edit.binary(op.SUB, number, _alternate(edit, number, 1, 1))
    nibbles = edit.binary(op.ADD, _alternate(edit, pairs, 2, 0), _alternate(edit, pairs, 2, 2))
    counts = _alternate(edit, edit.binary(op.ADD, nibbles, edit.immediate(op.LSHR, nibbles, 4)), 4, 0)
    if shapes.is_vector(edit.type(number)):
        for step in range(3, bits.bit_length() - 1):
            counts = edit.binary(op.ADD, counts, edit.immediate(op.SHL, counts, bit(step)))
    else:
        counts = edit.immediate(op.MUL, counts, repeated(1, 8, bits // 8))
    return edit.immediate(op.LSHR, counts, bits - 8)
