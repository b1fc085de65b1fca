"""Legalise scalar conversions to, from and between float types."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.properties import has
from bitmill.ir.types import BFLOAT, DOUBLE, FLOAT, FP128, HALF, I16, I32, I64, X86_FP80, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats as formats
from bitmill.legalise.integer import widths
from bitmill.legalise.numbers import bit, ones
from bitmill.support.tables import NONE

_INTEGER_MODES: Final = {32: b"si", 64: b"di", 128: b"ti"}
_BFLOAT_SHIFT: Final = 16  # a bfloat is the upper half of a float


def lower(edit: Editor, value: Value) -> i64:
    """Legalise a CONVERSION."""
    if has(value.op, properties.FROM_FLOAT):
        return _to_integer(edit, value)
    if has(value.op, properties.TO_FLOAT):
        return _from_integer(edit, value)
    source = edit.type(value.a)
    type = value.type
    if formats.is_hardware(source) and formats.is_hardware(type):
        return edit.keep(value)
    native = edit.rules.scalar_operation(edit, value)
    if native != NONE:
        return native
    if source is BFLOAT:
        bits = edit.immediate(op.SHL, edit.resize(edit.bits_of(value.a), I32), _BFLOAT_SHIFT)
        return edit.cast(op.FPEXT, edit.cast(op.BITCAST, bits, FLOAT), type)
    if type is BFLOAT:
        return _to_bfloat(edit, value.a)
    if source is HALF and type is not FLOAT:
        return edit.cast(op.FPEXT, edit.cast(op.FPEXT, value.a, FLOAT), type)
    verb = b"__extend" if value.op == op.FPEXT else b"__trunc"
    return edit.call(verb + formats.mode(source) + formats.mode(type) + b"2", type, [value.a])


def _to_bfloat(edit: Editor, number: i64) -> i64:
    """Round to nearest even by adding just under half a unit, and the last kept bit."""
    bits = edit.bits_of(number) if edit.type(number) is FLOAT else _round_to_odd_float(edit, number)
    kept = edit.immediate(op.AND, edit.immediate(op.LSHR, bits, _BFLOAT_SHIFT), 1)
    rounded = edit.binary(op.ADD, edit.immediate(op.ADD, bits, ones(_BFLOAT_SHIFT - 1)), kept)
    quiet = edit.immediate(op.OR, bits, formats.quiet_bit(FLOAT))
    result = edit.select(edit.compare(op.FLOAT_UNORDERED, number, number), quiet, rounded)
    return edit.cast(op.BITCAST, edit.resize(edit.immediate(op.LSHR, result, _BFLOAT_SHIFT), I16), BFLOAT)


def _round_to_odd_float(edit: Editor, number: i64) -> i64:
    """Return the bits of a float that rounds again as the original would have rounded once."""
    nearest = edit.cast(op.FPTRUNC, number, FLOAT)
    back = edit.cast(op.FPEXT, nearest, edit.type(number))
    grew = edit.compare(op.FLOAT_GREATER, edit.unary(op.FABS, back), edit.unary(op.FABS, number))
    inexact = edit.compare(op.FLOAT_LESS | op.FLOAT_GREATER, back, number)
    truncated = edit.binary(op.SUB, edit.bits_of(nearest), edit.resize(grew, I32))
    return edit.binary(op.OR, truncated, edit.resize(inexact, I32))


def _working_integer(integer: Type, number: Type) -> Type:
    """Return the narrowest integer type that converts to a float type and holds another."""
    return I64 if number is X86_FP80 and integer.bits < I64.bits else widths.arithmetic_type(integer)


def _truncated_integer(integer: Type, number: Type, signed: bool) -> Type:
    """Return the narrowest integer type that a float type converts to, since its range decides what is invalid."""
    if number is not X86_FP80 or integer.bits >= I64.bits:
        return widths.arithmetic_type(integer)
    return shapes.integer_type(max(I16.bits, shapes.round_width(integer.bits + (0 if signed else 1))))


def _to_integer(edit: Editor, value: Value) -> i64:
    source = edit.type(value.a)
    type = value.type
    signed = value.op == op.FPTOSI
    if formats.is_short(source):
        return edit.cast(value.op, edit.cast(op.FPEXT, value.a, FLOAT), type)
    working = _truncated_integer(type, source, signed)
    if working.bits != type.bits:
        return edit.resize(edit.cast(op.FPTOSI, value.a, working), type)
    if type.bits > shapes.I128.bits:
        return _to_words(edit, value.a, type)
    if not type.legal or not formats.is_hardware(source):
        verb = b"__fix" if signed else b"__fixuns"
        return edit.call(verb + formats.mode(source) + _INTEGER_MODES[type.bits], type, [value.a])
    if signed or edit.rules.is_native(edit, value):
        return edit.keep(value)
    low = edit.cast(op.FPTOSI, value.a, I64)
    if type is I32:
        return edit.resize(low, I32)
    # From 2^63 up, the signed conversion gives just the top bit.
    top = I64.bits - 1
    rest = edit.cast(op.FPTOSI, edit.immediate(op.FSUB, value.a, formats.power_of_two(source, top)), I64)
    return edit.binary(op.OR, low, edit.binary(op.AND, rest, edit.immediate(op.ASHR, low, top)))


def _from_integer(edit: Editor, value: Value) -> i64:
    source = edit.type(value.a)
    type = value.type
    signed = value.op == op.SITOFP or value.flags & op.NON_NEGATIVE != 0
    if formats.is_short(type):
        # An integer that a float does not hold exactly is beyond the range of `half` either way.
        exact = _round_to_odd(edit, value.a, signed) if type is BFLOAT else value.a
        return edit.cast(op.FPTRUNC, edit.cast(value.op, exact, FLOAT), type)
    working = _working_integer(source, type)
    if working.bits != source.bits:
        return edit.cast(op.SITOFP, edit.resize(value.a, working, value.op == op.SITOFP), type)
    if source.bits > shapes.I128.bits:
        return _from_words(edit, value.a, type, signed)
    if not source.legal or not formats.is_hardware(type):
        verb = b"__float" if signed else b"__floatun"
        return edit.call(verb + _INTEGER_MODES[source.bits] + formats.mode(type), type, [value.a])
    if signed:
        value.op = op.SITOFP
    if signed or edit.rules.is_native(edit, value):
        return edit.keep(value)
    if source is I32:
        return edit.cast(op.SITOFP, edit.resize(value.a, I64), type)
    return _from_unsigned_word(edit, value.a, type)


def _round_to_odd(edit: Editor, integer: i64, signed: bool) -> i64:
    """Return an integer that a float holds exactly, and that rounds further as the original would."""
    precision = formats.fraction_bits(FLOAT) + 1
    type = edit.type(integer)
    if type.bits <= precision:
        return integer
    mask = edit.binary(
        op.LSHR, edit.constant(type, ones(type.bits - precision)), _spare_bits(edit, integer, signed)
    )
    sticky = edit.binary(op.ADD, edit.binary(op.AND, integer, mask), mask)
    return edit.binary(op.AND, edit.binary(op.OR, integer, sticky), edit.invert(mask))


def _spare_bits(edit: Editor, integer: i64, signed: bool) -> i64:
    """Count the leading bits that only repeat the sign, as far as all but one."""
    if signed:
        integer = edit.binary(op.XOR, integer, edit.immediate(op.ASHR, integer, edit.type(integer).bits - 1))
    return edit.unary(op.LEADING_ZEROS, edit.immediate(op.OR, integer, 1))


def _from_unsigned_word(edit: Editor, word: i64, type: Type) -> i64:
    if type is DOUBLE:  # each half is exact, so only their sum rounds
        upper = edit.cast(op.SITOFP, edit.immediate(op.LSHR, word, I32.bits), type)
        lower = edit.cast(op.UITOFP, edit.resize(word, I32), type)
        return edit.binary(
            op.FADD, edit.immediate(op.FMUL, upper, formats.power_of_two(type, I32.bits)), lower
        )
    large = edit.test(op.SLT, word, 0)
    if type is X86_FP80:
        wrap = edit.constant(type, formats.power_of_two(type, I64.bits))
        correction = edit.select(large, wrap, edit.constant(type, 0))
        return edit.binary(op.FADD, edit.cast(op.SITOFP, word, type), correction)
    half = edit.binary(op.OR, edit.immediate(op.LSHR, word, 1), edit.immediate(op.AND, word, 1))
    number = edit.cast(op.SITOFP, edit.select(large, half, word), type)
    return edit.select(large, edit.binary(op.FADD, number, number), number)


def _to_words(edit: Editor, number: i64, type: Type) -> i64:
    """Shift the significand to where the exponent puts it."""
    fraction_bits = formats.fraction_bits(FP128)
    bits = edit.bits_of(edit.cast(op.FPEXT, number, FP128))
    exponent = edit.immediate(op.LSHR, bits, fraction_bits)
    exponent = edit.immediate(op.AND, edit.resize(exponent, I32), ones(formats.exponent_bits(FP128)))
    shift = edit.immediate(op.SUB, exponent, formats.bias(FP128) + fraction_bits)
    significand = edit.immediate(op.OR, edit.immediate(op.AND, bits, ones(fraction_bits)), bit(fraction_bits))
    up = edit.immediate(op.SIGNED_MAXIMUM, shift, 0)
    down = edit.immediate(op.SIGNED_MINIMUM, edit.binary(op.SUB, up, shift), fraction_bits + 1)
    whole = edit.binary(op.LSHR, significand, edit.resize(down, shapes.I128))
    magnitude = edit.binary(op.SHL, edit.resize(whole, type), edit.resize(up, type))
    return edit.select(edit.test(op.SLT, bits, 0), edit.negate(magnitude), magnitude)


def _from_words(edit: Editor, integer: i64, type: Type, signed: bool) -> i64:
    """Convert the top significant bits as an I128, with the lowest set if any below is, and scale the result."""
    source = edit.type(integer)
    spare = edit.resize(_spare_bits(edit, integer, signed), I32)
    dropped = edit.constant(I32, source.bits - (shapes.I128.bits - 1))
    excess = edit.binary(op.UNSIGNED_SATURATING_SUB, dropped, spare)
    shift = edit.resize(excess, source)
    top = edit.binary(op.ASHR if signed else op.LSHR, integer, shift)
    inexact = edit.compare(op.NE, edit.binary(op.SHL, top, shift), integer)
    sticky = edit.binary(op.OR, edit.resize(top, shapes.I128), edit.resize(inexact, shapes.I128))
    return edit.binary(op.SCALE, edit.cast(op.SITOFP, sticky, type), excess)
