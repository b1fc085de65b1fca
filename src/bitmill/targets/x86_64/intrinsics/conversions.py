"""Expand AVX-512's conversions. An operand may have more lanes than the result, or fewer."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import BFLOAT, FLOAT, HALF, I16, Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats as formats
from bitmill.legalise.intrinsics.signatures import with_lanes
from bitmill.legalise.numbers import bit, ones
from bitmill.legalise.vector import lanes
from bitmill.targets.x86_64.intrinsics.call import Call, first_lanes, padded
from bitmill.targets.x86_64.intrinsics.float_parts import Number


def _operand(edit: Editor, call: Call) -> tuple[i64, Type]:
    """Return the lanes to convert, and the type that they become."""
    operand = call.operands[0]
    if shapes.is_vector(edit.type(operand)):
        is_scalar = not shapes.is_vector(call.type)
        operand = lanes.get(edit, operand, 0) if is_scalar else first_lanes(edit, operand, call.type.count)
    return operand, shapes.shaped_like(edit.type(operand), call.type.scalar)


def to_integer(edit: Editor, call: Call) -> i64:
    """What is out of range becomes the least signed number, or the greatest unsigned one."""
    operand, type = _operand(edit, call)
    format, is_signed = edit.type(operand).scalar, call.says(b"signed")
    whole = edit.unary(op.ROUND_TO_ZERO if call.says(b"truncating") else op.ROUND_QUIETLY, operand)
    bits = type.scalar.bits - 1 if is_signed else type.scalar.bits
    limit = formats.power_of_two(format, bits)
    least = formats.sign_bit(format) | limit if is_signed else 0
    fits = edit.binary(
        op.AND,
        edit.test(op.FLOAT_GREATER | op.FLOAT_EQUAL, whole, least),
        edit.test(op.FLOAT_LESS, whole, limit),
    )
    converted = edit.cast(op.FPTOSI if is_signed else op.FPTOUI, whole, type)
    return edit.select(fits, converted, edit.constant(type, bit(bits) if is_signed else -1))


def to_float(edit: Editor, call: Call) -> i64:
    """A conversion may be expanded with a subtraction, which gives -0 for zero when rounding downwards."""
    operand, type = _operand(edit, call)
    converted = edit.cast(op.SITOFP if call.says(b"signed") else op.UITOFP, operand, type)
    return edit.select(edit.test(op.EQ, operand, 0), edit.constant(type, 0), converted)


def resize_float(edit: Editor, call: Call) -> i64:
    """Convert between floats. Lanes of 16 bits are `half`."""
    operand, type = _operand(edit, call)
    if edit.type(operand).element is I16:
        operand = with_lanes(edit, operand, HALF)
    return edit.cast(op.FPEXT if edit.type(operand).bits < type.bits else op.FPTRUNC, operand, type)


def to_bfloat(edit: Editor, call: Call) -> i64:
    """Round to nearest whatever the mode, with denormals as zero. A second operand gives the lower lanes."""
    halves = [_upper_half_rounded(edit, Number(edit, operand)) for operand in call.operands[::-1]]
    if len(halves) > 1:
        halves[0] = edit.shuffle(halves[0], [lane for lane in range(call.type.count)], halves[1])
    return with_lanes(edit, padded(edit, halves[0], call.type.count), BFLOAT)


def _upper_half_rounded(edit: Editor, number: Number) -> i64:
    dropped = FLOAT.bits - BFLOAT.bits
    is_odd = edit.immediate(op.AND, edit.immediate(op.LSHR, number.bits, dropped), 1)
    bits = edit.binary(op.ADD, edit.immediate(op.ADD, number.bits, ones(dropped - 1)), is_odd)
    bits = edit.select(edit.test(op.SLT, number.magnitude, bit(number.fraction_bits)), number.sign(), bits)
    bits = edit.select(number.is_nan(), number.quieted(), bits)
    return edit.resize(edit.immediate(op.LSHR, bits, dropped), shapes.shaped_like(number.type, I16))
