"""Divide by constants without dividing, and divide integers of several words.

Division by a constant multiplies by a rounded-up reciprocal, after Granlund and Montgomery:

    udiv i32 x, 10   ->   trunc (lshr (mul (zext x), 0xCCCCCCCD), 35)
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I32, I64
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.control import Loop
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import as_unsigned, bit, is_power_of_two, log2, trailing_zeros

_LIBRARY: Final = {op.UDIV: b"__udivti3", op.SDIV: b"__divti3", op.UREM: b"__umodti3", op.SREM: b"__modti3"}


def by_constant(edit: Editor, value: Value, number: int) -> i64:
    """Expand a division or remainder of scalars or vectors by a signed constant other than zero."""
    code = value.op
    bits: int = value.type.scalar.bits
    signed = code == op.SDIV or code == op.SREM
    divisor = abs(number) if signed else as_unsigned(number, bits)
    if code == op.UREM and is_power_of_two(divisor):
        return edit.immediate(op.AND, value.a, divisor - 1)
    if code == op.SREM and divisor > 1 and is_power_of_two(divisor):
        return edit.binary(
            op.SUB, value.a, edit.immediate(op.AND, _towards_zero(edit, value.a, divisor, bits), -divisor)
        )
    if value.flags & op.EXACT or divisor == 1:
        quotient = _exact(edit, value.a, divisor, bits, signed)
    elif signed:
        quotient = _signed(edit, value.a, divisor, bits)
    else:
        quotient = _unsigned(edit, value.a, divisor, bits)
    if code == op.UREM or code == op.SREM:
        return edit.binary(op.SUB, value.a, edit.immediate(op.MUL, quotient, divisor))
    return edit.negate(quotient) if signed and number < 0 else quotient


def _exact(edit: Editor, dividend: i64, divisor: int, bits: int, signed: bool) -> i64:
    zeros = trailing_zeros(divisor)
    shifted = edit.immediate(op.ASHR if signed else op.LSHR, dividend, zeros)
    return edit.immediate(op.MUL, shifted, pow(divisor >> zeros, -1, bit(bits)))


def _reciprocal(divisor: int, bits: int, precision: int) -> tuple[int, int]:
    """Return the factor, and the least shift beyond `bits`, that divide any `precision`-bit number."""
    shift = 0
    while True:
        scale = bit(bits + shift)
        factor = scale // divisor + 1
        if (factor * divisor - scale) << precision <= scale:
            return factor, shift
        shift += 1


def _unsigned(edit: Editor, dividend: i64, divisor: int, bits: int) -> i64:
    type = edit.type(dividend)
    if is_power_of_two(divisor):
        return edit.immediate(op.LSHR, dividend, log2(divisor))
    if divisor > bit(bits - 1):
        return edit.resize(edit.test(op.UGE, dividend, divisor), type)
    source = edit.value(dividend)
    precision: int = edit.type(source.a).bits if source.op == op.ZEXT else i64(bits)
    if 2 * precision < bits:
        factor, shift = _reciprocal(divisor, precision, precision)
        if precision + shift < bits:
            return edit.immediate(op.LSHR, edit.immediate(op.MUL, dividend, factor), precision + shift)
    factor, shift = _reciprocal(divisor, bits, precision)
    if factor >= bit(bits) and divisor % 2 == 0:
        zeros = trailing_zeros(divisor)
        dividend = edit.immediate(op.LSHR, dividend, zeros)
        factor, shift = _reciprocal(divisor >> zeros, bits, precision - zeros)
    if factor < bit(bits):
        return _scale(edit, dividend, factor, shift, False)
    if type is I32:
        return edit.resize(_scale(edit, edit.resize(dividend, I64), factor << (bits - shift), 0, False), I32)
    # The factor has one bit too many: add the dividend for it, halving first so that the sum fits.
    high = _scale(edit, dividend, factor - bit(bits), 0, False)
    half = edit.immediate(op.LSHR, edit.binary(op.SUB, dividend, high), 1)
    return edit.immediate(op.LSHR, edit.binary(op.ADD, half, high), shift - 1)


def _towards_zero(edit: Editor, dividend: i64, power: int, bits: int) -> i64:
    """Raise a negative number so that dropping the bits below a power of two rounds it up."""
    if power > 2 and not shapes.is_vector(edit.type(dividend)):
        return edit.select(
            edit.test(op.SLT, dividend, 0), edit.immediate(op.ADD, dividend, power - 1), dividend
        )
    sign = dividend if power == 2 else edit.immediate(op.ASHR, dividend, bits - 1)
    return edit.binary(op.ADD, dividend, edit.immediate(op.LSHR, sign, bits - log2(power)))


def _signed(edit: Editor, dividend: i64, divisor: int, bits: int) -> i64:
    if is_power_of_two(divisor):
        return edit.immediate(op.ASHR, _towards_zero(edit, dividend, divisor, bits), log2(divisor))
    factor, shift = _reciprocal(divisor, bits, bits - 1)
    if factor < bit(bits - 1) or edit.type(dividend) is I32:
        floor = _scale(edit, dividend, factor, shift, True)
    else:
        high = edit.binary(op.ADD, _scale(edit, dividend, factor - bit(bits), 0, True), dividend)
        floor = edit.immediate(op.ASHR, high, shift)
    return edit.binary(op.SUB, floor, edit.immediate(op.ASHR, dividend, bits - 1))


def _scale(edit: Editor, number: i64, factor: int, shift: int, signed: bool) -> i64:
    """Return the upper half of a product, shifted right."""
    right = op.ASHR if signed else op.LSHR
    if edit.type(number) is I32:
        product = edit.immediate(op.MUL, edit.resize(number, I64, signed), factor)
        return edit.resize(edit.immediate(right, product, I32.bits + shift), I32)
    high = edit.immediate(op.MUL_HIGH_SIGNED if signed else op.MUL_HIGH_UNSIGNED, number, factor)
    return edit.immediate(right, high, shift)


def of_words(edit: Editor, value: Value) -> i64:
    """Expand a division or remainder of wide integers."""
    code = value.op
    if value.type.bits == shapes.I128.bits:
        return edit.call(_LIBRARY[code], value.type, [value.a, value.b])
    if code == op.UDIV or code == op.UREM:
        quotient, remainder = _long_division(edit, value.a, value.b)
        return quotient if code == op.UDIV else remainder
    dividend = edit.unary(op.ABSOLUTE, value.a)
    quotient, remainder = _long_division(edit, dividend, edit.unary(op.ABSOLUTE, value.b))
    result = quotient if code == op.SDIV else remainder
    sign = edit.binary(op.XOR, value.a, value.b) if code == op.SDIV else value.a
    return edit.select(edit.test(op.SLT, sign, 0), edit.negate(result), result)


def _long_division(edit: Editor, dividend: i64, divisor: i64) -> tuple[i64, i64]:
    """Find a bit of the quotient in each round. It moves in as the dividend moves out."""
    type = edit.type(dividend)
    skipped = edit.unary(op.LEADING_ZEROS, edit.immediate(op.OR, dividend, 1))
    rounds = edit.binary(op.SUB, edit.constant(I32, type.bits), edit.resize(skipped, I32))
    loop = Loop(edit, [edit.binary(op.SHL, dividend, skipped), edit.constant(type, 0), rounds])
    quotient, remainder, rounds = loop.variables
    incoming = edit.immediate(op.LSHR, quotient, type.bits - 1)
    remainder = edit.binary(op.OR, edit.immediate(op.SHL, remainder, 1), incoming)
    fits = edit.compare(op.UGE, remainder, divisor)
    remainder = edit.select(fits, edit.binary(op.SUB, remainder, divisor), remainder)
    quotient = edit.binary(op.OR, edit.immediate(op.SHL, quotient, 1), edit.resize(fits, type))
    rounds = edit.immediate(op.ADD, rounds, -1)
    loop.repeat_if(edit.test(op.NE, rounds, 0), [quotient, remainder, rounds])
    return quotient, remainder
