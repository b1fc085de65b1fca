"""Compute one operation of a constant expression on bit patterns. Few modules need this.

A result that is poison is zero. Floats of every format are computed exactly and rounded once: a finite number
other than zero is a `Fraction`, and a zero, an infinity or a NaN is a `float`.
"""

import math
from fractions import Fraction

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.properties import has
from bitmill.ir.types import FLOAT_KIND, Type
from bitmill.legalise.float import float_formats as formats
from bitmill.legalise.numbers import as_signed, as_unsigned, bit, field


def fold(code: i64, predicate: i64, source: Type, result: Type, left: int, right: int) -> int:
    """Apply an operation to operands of the type `source`. One that has a single operand ignores `right`."""
    left, right = as_unsigned(left, source.bits), as_unsigned(right, source.bits)
    if code == op.FNEG:
        return left ^ formats.sign_bit(source)
    if source.kind == FLOAT_KIND:
        return _on_floats(code, predicate, result, _decode(left, source), _decode(right, source))
    if code == op.ICMP and predicate >= op.SGT or code in (op.SDIV, op.SREM, op.ASHR, op.SEXT, op.SITOFP):
        left, right = as_signed(left, source.bits), as_signed(right, source.bits)
    if code == op.ICMP:
        return int(_compare(predicate, left, right))
    if result.kind == FLOAT_KIND:
        return _encode(Fraction(left) if left else 0.0, result)
    return _on_integers(code, source.bits, left, right)


def _compare(predicate: i64, left: int, right: int) -> bool:
    if left == right:
        return predicate in (op.EQ, op.UGE, op.ULE, op.SGE, op.SLE)
    if left > right:
        return predicate in (op.NE, op.UGT, op.UGE, op.SGT, op.SGE)
    return predicate in (op.NE, op.ULT, op.ULE, op.SLT, op.SLE)


def _on_integers(code: i64, bits: int, left: int, right: int) -> int:
    if code == op.MUL:
        return as_unsigned(left * right, bits)
    if has(code, properties.DIVISION):
        quotient = math.trunc(Fraction(left, right)) if right else 0
        return quotient if code in (op.UDIV, op.SDIV) else left - quotient * right
    if has(code, properties.SHIFT):
        return (
            0
            if not 0 <= right < bits
            else as_unsigned(left << right, bits)
            if code == op.SHL
            else left >> right
        )
    if has(code, properties.BITWISE):
        return left & right if code == op.AND else left | right if code == op.OR else left ^ right
    return left  # a cast


def _on_floats(
    code: i64, predicate: i64, result: Type, left: Fraction | float, right: Fraction | float
) -> int:
    if code == op.FCMP:
        order = op.FLOAT_LESS if left < right else op.FLOAT_GREATER if left > right else op.FLOAT_UNORDERED
        return int(predicate & (op.FLOAT_EQUAL if left == right else order) != 0)
    if result.kind != FLOAT_KIND:
        return math.trunc(left) if isinstance(left, Fraction) else 0
    if code == op.FSUB:
        code, right = op.FADD, -right
    if code == op.FPTRUNC or code == op.FPEXT:
        return _encode(left, result)
    if isinstance(left, Fraction) and isinstance(right, Fraction):
        return _encode(_exactly(code, left, right), result)
    return _encode(_with_special(code, left, right), result)


def _exactly(code: i64, left: Fraction, right: Fraction) -> Fraction | float:
    if code == op.FADD:
        return left + right or 0.0
    if code == op.FREM:
        return left - math.trunc(left / right) * right or 0.0 * _sign(left)
    return left * right if code == op.FMUL else left / right


def _with_special(code: i64, left: Fraction | float, right: Fraction | float) -> Fraction | float:
    """Beside a zero, an infinity or a NaN, only the sign of a finite number matters, unless it is the result."""
    a, b = _sign(left), _sign(right)
    if code == op.FADD:
        return left if b == 0 and a != 0 else right if a == 0 and b != 0 else a + b
    if code == op.FREM:
        return left if math.isfinite(a) and abs(b) > 0 else math.nan
    if code == op.FDIV:
        b = 1 / b if b else math.copysign(math.inf, b)
    return a * b


def _sign(number: Fraction | float) -> float:
    return number if isinstance(number, float) else 1.0 if number > 0 else -1.0


def _decode(pattern: int, type: Type) -> Fraction | float:
    sign = -1 if pattern & formats.sign_bit(type) else 1
    exponent = field(pattern, formats.exponent_position(type), formats.exponent_bits(type))
    digits = formats.fraction_bits(type)
    significand = field(pattern, 0, digits)
    if exponent > 2 * formats.bias(type):
        return math.nan if significand else sign * math.inf
    significand |= bit(digits) if exponent else 0
    scale = max(exponent, 1) - formats.bias(type) - digits
    return sign * significand * Fraction(2) ** scale or math.copysign(0.0, sign)


def _encode(number: Fraction | float, type: Type) -> int:
    if math.isnan(_sign(number)):
        return formats.infinity(type) | formats.quiet_bit(type)
    sign = formats.sign_bit(type) if math.copysign(1.0, _sign(number)) < 0 else 0
    if isinstance(number, float):
        return sign | (formats.infinity(type) if number else 0)
    magnitude, digits, bias = abs(number), formats.fraction_bits(type), formats.bias(type)
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    exponent = max(exponent - int(magnitude < Fraction(2) ** exponent), 1 - bias)
    significand = round(magnitude / Fraction(2) ** (exponent - digits))  # ties go to even
    if significand < bit(digits):
        return sign | significand
    exponent += significand >> (digits + 1)
    return (
        sign
        | formats.power_of_two(type, exponent)
        | (field(significand, 0, digits) if exponent <= bias else 0)
    )
