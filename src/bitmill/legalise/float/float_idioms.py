"""Expand float operations into compares, selects and bit masks, for scalars and vectors alike."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.properties import has
from bitmill.ir.types import DOUBLE, FLOAT, I16, I32, I64, X86_FP80
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats as formats
from bitmill.legalise.numbers import bit, ones
from bitmill.legalise.vector import lane_facts, lanes

# The classes of `llvm.is.fpclass`, from bit 0: signalling NaN, quiet NaN, then the negative infinity, normals,
# subnormals and zero, then the positive ones in the opposite order.
_NEGATIVE_ZERO_CLASS: Final = 5
_POSITIVE_ZERO_CLASS: Final = 6
_SIGNED_CLASSES: Final = 4
_CLASS_COUNT: Final = 10
_NANS: Final = 0b0000000011
_ZEROS_AND_SUBNORMALS: Final = 0b0011110000


def works_on_bits(code: i64) -> bool:
    """Whether an operation only looks at bits, so that it must not pass through another format."""
    return code == op.FNEG or code == op.FABS or code == op.COPY_SIGN or code == op.IS_CLASS


def expand(edit: Editor, value: Value) -> i64:
    """Expand a FLOAT_IDIOM."""
    code = value.op
    if code == op.MULTIPLY_ADD:
        return _multiply_add(edit, value)
    if code == op.CANONICALIZE:
        return edit.immediate(op.FMUL, value.a, formats.power_of_two(value.type.scalar, 0))
    if code == op.IS_CLASS:
        return _is_class(edit, value)
    if works_on_bits(code):
        return _change_sign(edit, value)
    return _saturate(edit, value) if has(code, properties.SATURATING) else _extreme(edit, value)


def _multiply_add(edit: Editor, value: Value) -> i64:
    """Front ends write a subtraction as a negated operand."""
    for factor, other in ((value.a, value.b), (value.b, value.a)):
        negation = edit.origin(factor, op.FNEG)
        if negation is not None:
            return edit.binary(op.FSUB, value.c, edit.binary(op.FMUL, negation.a, other))
    product = edit.binary(op.FMUL, value.a, value.b)
    negation = edit.origin(value.c, op.FNEG)
    return (
        edit.binary(op.FADD, product, value.c)
        if negation is None
        else edit.binary(op.FSUB, product, negation.a)
    )


def _change_sign(edit: Editor, value: Value) -> i64:
    sign = formats.sign_bit(value.type.scalar)
    if value.op == op.FNEG:
        result = edit.immediate(op.XOR, edit.bits_of(value.a), sign)
    else:
        result = edit.immediate(op.AND, edit.bits_of(value.a), sign - 1)
    if value.op == op.COPY_SIGN:
        result = edit.binary(op.OR, result, edit.immediate(op.AND, edit.bits_of(value.b), sign))
    return edit.cast(op.BITCAST, result, value.type)


def _is_nan(edit: Editor, number: i64) -> i64:
    return edit.compare(op.FLOAT_UNORDERED, number, number)


def is_number(edit: Editor, id: i64) -> bool:
    """Whether a value is known to be no NaN: it is a constant or an integer, or the lesser or greater of one and any."""
    element = edit.type(id).scalar
    for candidate in [id, *_chosen_from(edit, id)]:
        pattern = lanes.uniform(edit, candidate)
        if (
            pattern is not None
            and element is not X86_FP80
            and pattern & (formats.sign_bit(element) - 1) <= formats.infinity(element)
        ):
            return True
        if edit.origin(candidate, op.SITOFP) or edit.origin(candidate, op.UITOFP):
            return True
    return False


def _chosen_from(edit: Editor, id: i64) -> list[i64]:
    choice = edit.origin(id, op.MIN_NUMBER) or edit.origin(id, op.MAX_NUMBER)
    return [] if choice is None else [choice.a, choice.b]


def _extreme(edit: Editor, value: Value) -> i64:
    code = value.op
    a = value.a
    b = value.b
    spreads = code == op.MINIMUM or code == op.MAXIMUM
    if is_number(edit, a if spreads else b):
        a, b = b, a
    least = code == op.MIN_NUMBER or code == op.MINIMUM or code == op.MINIMUM_NUMBER
    result = edit.select(edit.compare(op.FLOAT_LESS if least else op.FLOAT_GREATER, b, a), b, a)
    if has(code, properties.ORDERS_ZEROS):
        merged = edit.binary(op.OR if least else op.AND, edit.bits_of(a), edit.bits_of(b))
        result = edit.select(
            edit.compare(op.FLOAT_EQUAL, a, b), edit.cast(op.BITCAST, merged, value.type), result
        )
    # So far a NaN on either side gives `a`.
    if value.flags & op.NO_NANS or is_number(edit, b if spreads else a):
        return result
    return edit.select(_is_nan(edit, b if spreads else a), b, result)


def _saturate(edit: Editor, value: Value) -> i64:
    signed = value.op == op.SATURATING_FPTOSI
    type = value.type
    source = edit.type(value.a).scalar
    magnitude_bits = int(type.scalar.bits) - int(signed)
    limit = formats.power_of_two(source, magnitude_bits)
    if (source is FLOAT or source is DOUBLE) and 0 < magnitude_bits <= min(
        formats.fraction_bits(source), I16.bits
    ):
        return _saturate_short(edit, value, limit, magnitude_bits)
    result = edit.cast(op.FPTOSI if signed else op.FPTOUI, value.a, type)
    too_large = edit.test(op.FLOAT_GREATER | op.FLOAT_EQUAL, value.a, limit)
    result = edit.select(too_large, edit.constant(type, ones(magnitude_bits)), result)
    zero = edit.constant(type, 0)
    if not signed:
        return edit.select(edit.test(op.FLOAT_GREATER, value.a, 0), result, zero)
    too_small = edit.test(op.FLOAT_LESS | op.FLOAT_EQUAL, value.a, limit | formats.sign_bit(source))
    result = edit.select(too_small, edit.constant(type, bit(magnitude_bits)), result)
    return edit.select(_is_nan(edit, value.a), zero, result)


def _saturate_short(edit: Editor, value: Value, limit: int, magnitude_bits: int) -> i64:
    """Clamp the float, since the largest result is one too. Choosing so, a NaN gives the lower bound."""
    number, signed = value.a, value.op == op.SATURATING_FPTOSI
    type = edit.type(number)
    if signed:
        number = edit.select(_is_nan(edit, number), edit.constant(type, 0), number)
    low = edit.constant(type, limit | formats.sign_bit(type.scalar) if signed else 0)
    high = edit.constant(type, limit - bit(formats.fraction_bits(type.scalar) + 1 - magnitude_bits))
    number = edit.select(edit.compare(op.FLOAT_GREATER, number, low), number, low)
    number = edit.select(edit.compare(op.FLOAT_LESS, number, high), number, high)
    words = edit.cast(op.FPTOSI, number, shapes.shaped_like(type, I32))
    if shapes.is_vector(type):
        for register in edit.parts(words):
            lane_facts.note(edit, register, I32.bits if signed else magnitude_bits, magnitude_bits + 1, False)
    return edit.resize(words, value.type)


def _is_class(edit: Editor, value: Value) -> i64:
    """Each class is a range of bit patterns, of the magnitude alone if both signs are asked for."""
    type = edit.type(value.a).scalar
    classes: int = value.imm
    sign = formats.sign_bit(type)
    infinity = formats.infinity(type)
    bounds = [0, 1, formats.power_of_two(type, 1 - formats.bias(type)), infinity, infinity + 1]
    bounds += [infinity | formats.quiet_bit(type), sign]
    bits = edit.bits_of(value.a)
    magnitude = edit.immediate(op.AND, bits, sign - 1)
    result = edit.constant(value.type, 0)
    for index in range(len(bounds) - 1):
        if index < _SIGNED_CLASSES:
            positive = classes >> (_POSITIVE_ZERO_CLASS + index) & 1
            negative = classes >> (_NEGATIVE_ZERO_CLASS - index) & 1
        else:
            positive = negative = classes >> (index - _SIGNED_CLASSES) & 1
        if positive or negative:
            start = bounds[index] if positive else bounds[index] | sign
            distance = edit.immediate(op.SUB, magnitude if positive and negative else bits, start)
            result = edit.binary(
                op.OR, result, edit.test(op.ULT, distance, bounds[index + 1] - bounds[index])
            )
    return _with_odd_encodings(edit, magnitude, classes, result) if type is X86_FP80 else result


def _with_odd_encodings(edit: Editor, magnitude: i64, classes: int, usual: i64) -> i64:
    """Correct a class test of an `x86_fp80` whose integer bit disagrees with its exponent.

    As for LLVM, such a number is in a group of classes but in no one of them. With an exponent of zero the group is
    the zeros and subnormals. Otherwise the processor rejects the number, and the group is the NaNs.
    """
    exponent = edit.resize(edit.immediate(op.LSHR, magnitude, formats.exponent_position(X86_FP80)), I16)
    has_integer_bit = edit.test(op.SLT, edit.resize(magnitude, I64), 0)
    is_regular = edit.binary(op.XOR, edit.test(op.EQ, exponent, 0), has_integer_bit)
    tiny, rejected = [
        edit.constant(edit.type(usual), _includes(classes, group)) for group in (_ZEROS_AND_SUBNORMALS, _NANS)
    ]
    return edit.select(is_regular, usual, edit.select(has_integer_bit, tiny, rejected))


def _includes(classes: int, group: int) -> bool:
    """A test for most classes is the negation of a test for the rest."""
    return classes & group != 0 if 2 * classes.bit_count() > _CLASS_COUNT else classes & group == group
