"""Expand AVX-512's operations on the exponents, the fractions and the special values of floats.

Lanes are classified as integers, so that a NaN raises no exception on the way.
"""

from math import pi
from struct import pack
from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT, I32
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats as formats
from bitmill.legalise.numbers import bit, ones
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.intrinsics.call import Call, on_registers
from bitmill.targets.x86_64.intrinsics.rounding import DOWNWARDS, NO_EXCEPTIONS

# The immediate of VGETMANTPS: an interval, and two bits.
_HALF_TO_TWO: Final = 1
_HALF_TO_ONE: Final = 2
_ROUND_ONE: Final = 3  # from 3/4 to 3/2
_DROPS_SIGN: Final = 4
_REJECTS_NEGATIVE: Final = 8

_RESPONSE_BITS: Final = 4  # in the table of VFIXUPIMMPS


@final
class Number:
    """A vector of floats, and what can be asked of its bits. What is not used is never emitted."""

    def __init__(self, edit: Editor, value: i64) -> None:
        self._edit: Final = edit
        self.value: Final = value
        self.type: Final = edit.type(value)
        self.format: Final = self.type.element
        self.fraction_bits: Final = formats.fraction_bits(self.format)
        self.bits: Final = edit.bits_of(value)
        self.magnitude: Final = edit.immediate(op.AND, self.bits, ~formats.sign_bit(self.format))

    def pattern(self, bits: int) -> i64:
        """Return integer lanes of this width with some bits."""
        return self._edit.constant(self._edit.type(self.bits), bits)

    def power(self, exponent: int) -> i64:
        """Return floats of this type that are a power of two."""
        return self._edit.constant(self.type, formats.power_of_two(self.format, exponent))

    def indefinite(self) -> i64:
        """Return the bits of the NaN that an invalid operation gives."""
        format = self.format
        return self.pattern(formats.sign_bit(format) | formats.infinity(format) | formats.quiet_bit(format))

    def sign(self) -> i64:
        """Return the sign bits alone."""
        return self._edit.binary(op.XOR, self.bits, self.magnitude)

    def quieted(self) -> i64:
        """Return the bits, with that set which makes a NaN quiet."""
        return self._edit.immediate(op.OR, self.bits, formats.quiet_bit(self.format))

    def is_negative(self) -> i64:
        """Tell where the sign is set."""
        return self._edit.test(op.SLT, self.bits, 0)

    def is_zero(self) -> i64:
        """Tell which lanes are zero, as denormals are if MXCSR says so."""
        return self._edit.test(op.FLOAT_EQUAL, self.value, 0)

    def is_infinite(self) -> i64:
        """Tell which lanes are infinite."""
        return self._edit.test(op.EQ, self.magnitude, formats.infinity(self.format))

    def is_finite(self) -> i64:
        """Tell which lanes are neither infinite nor NaN."""
        return self._edit.test(op.SLT, self.magnitude, formats.infinity(self.format))

    def is_nan(self) -> i64:
        """Tell which lanes are NaN."""
        return self._edit.test(op.SGT, self.magnitude, formats.infinity(self.format))

    def is_quiet(self) -> i64:
        """Tell which lanes are a quiet NaN."""
        least = formats.infinity(self.format) | formats.quiet_bit(self.format)
        return self._edit.test(op.SGT, self.magnitude, least - 1)

    def is_signalling(self) -> i64:
        """Tell which lanes are a signalling NaN."""
        return self._edit.binary(op.XOR, self.is_nan(), self.is_quiet())

    def normalised(self) -> tuple[i64, i64]:
        """Of lanes that are finite and not zero, return the exponent as an integer, and the fraction's bits."""
        edit, shift = self._edit, self.fraction_bits
        is_denormal = edit.test(op.SLT, self.magnitude, bit(shift))
        factor = edit.select(is_denormal, self.power(shift), self.power(0))
        scaled = edit.bits_of(edit.binary(op.FMUL, edit.cast(op.BITCAST, self.magnitude, self.type), factor))
        biased = [edit.immediate(op.LSHR, bits, shift) for bits in (scaled, edit.bits_of(factor))]
        return edit.binary(op.SUB, biased[0], biased[1]), edit.immediate(op.AND, scaled, ones(shift))


def rounded(edit: Editor, vector: i64, mode: i64) -> i64:
    """Round floats to whole numbers."""
    type = edit.type(vector)
    return on_registers(edit, sse.ROUNDPS if type.element is FLOAT else sse.ROUNDPD, type, vector, NONE, mode)


def exponent(edit: Editor, call: Call) -> i64:
    """Return the floor of the logarithm of each magnitude."""
    number = Number(edit, call.operands[0])
    words = edit.resize(number.normalised()[0], shapes.shaped_like(call.type, I32))
    result = edit.bits_of(edit.cast(op.SITOFP, words, call.type))
    infinity = formats.infinity(number.format)
    result = edit.select(number.is_zero(), number.pattern(formats.sign_bit(number.format) | infinity), result)
    result = edit.select(number.is_infinite(), number.magnitude, result)
    return edit.cast(op.BITCAST, edit.select(number.is_nan(), number.quieted(), result), call.type)


def mantissa(edit: Editor, call: Call) -> i64:
    """Scale each lane by a power of two into an interval. Zero and infinity give one."""
    number = Number(edit, call.operands[0])
    power, fraction = number.normalised()
    interval, unit = call.immediate & 3, bit(number.fraction_bits)
    if interval == _HALF_TO_TWO:
        halving = edit.immediate(op.SHL, power, number.fraction_bits)
    elif interval == _ROUND_ONE:
        halving = edit.binary(op.ADD, fraction, fraction)
    else:
        halving = number.pattern(unit if interval == _HALF_TO_ONE else 0)
    one = edit.bits_of(number.power(0))
    result = edit.binary(op.SUB, edit.binary(op.OR, one, fraction), edit.immediate(op.AND, halving, unit))
    result = edit.select(edit.binary(op.OR, number.is_zero(), number.is_infinite()), one, result)
    if not call.immediate & _DROPS_SIGN:
        result = edit.binary(op.OR, result, number.sign())
    if call.immediate & _REJECTS_NEGATIVE:
        is_below_zero = edit.binary(op.AND, number.is_negative(), edit.invert(number.is_zero()))
        result = edit.select(is_below_zero, number.indefinite(), result)
    return edit.cast(op.BITCAST, edit.select(number.is_nan(), number.quieted(), result), call.type)


def _clamp(edit: Editor, words: i64, least: int, most: int) -> i64:
    return edit.immediate(op.SIGNED_MAXIMUM, edit.immediate(op.SIGNED_MINIMUM, words, most), least)


def scale(edit: Editor, call: Call) -> i64:
    """Multiply by two to the floor of the second operand: by two factors, of which only the last can round."""
    a, b = Number(edit, call.operands[0]), Number(edit, call.operands[1])
    bias, words = formats.bias(a.format), shapes.shaped_like(call.type, I32)
    power, fraction = a.normalised()
    is_ordinary = edit.binary(
        op.AND, edit.binary(op.AND, a.is_finite(), b.is_finite()), edit.invert(a.is_zero())
    )
    total = edit.binary(op.ADD, edit.resize(power, words), _steps(edit, b))
    first = _clamp(edit, total, 1 - bias, bias)
    second = _clamp(edit, edit.binary(op.SUB, total, first), 1 - bias, bias)
    start = edit.binary(op.OR, edit.binary(op.OR, a.sign(), fraction), _power_bits(edit, a, first))
    # Otherwise the factor is a NaN, infinity, zero or one, and the multiplication has the rules.
    unbounded = edit.select(edit.binary(op.AND, b.is_infinite(), b.is_negative()), a.pattern(0), b.bits)
    unusual = edit.select(b.is_finite(), edit.bits_of(a.power(0)), unbounded)
    start = edit.cast(op.BITCAST, edit.select(is_ordinary, start, a.bits), call.type)
    factor = edit.cast(op.BITCAST, edit.select(is_ordinary, _power_bits(edit, a, second), unusual), call.type)
    result = edit.select(a.is_nan(), a.quieted(), edit.bits_of(edit.binary(op.FMUL, start, factor)))
    result = edit.select(edit.binary(op.AND, a.is_quiet(), b.is_infinite()), unbounded, result)
    return edit.cast(op.BITCAST, result, call.type)


def _steps(edit: Editor, number: Number) -> i64:
    """Return the floor of each lane in 32 bits, held to a range from which every product overflows or underflows."""
    largest = formats.power_of_two(number.format, formats.exponent_bits(number.format) + 1)
    held = edit.binary(op.OR, edit.immediate(op.SIGNED_MINIMUM, number.magnitude, largest), number.sign())
    floor = rounded(edit, edit.cast(op.BITCAST, held, number.type), DOWNWARDS | NO_EXCEPTIONS)
    return edit.cast(op.FPTOSI, floor, shapes.shaped_like(number.type, I32))


def _power_bits(edit: Editor, like: Number, exponents: i64) -> i64:
    biased = edit.resize(edit.immediate(op.ADD, exponents, formats.bias(like.format)), edit.type(like.bits))
    return edit.immediate(op.SHL, biased, like.fraction_bits)


def fix_up(edit: Editor, call: Call) -> i64:
    """The class of the second operand picks a response from the table in the third."""
    number = Number(edit, call.operands[1])
    is_one = edit.compare(op.EQ, number.bits, edit.bits_of(number.power(0)))
    is_lowest = edit.binary(op.AND, number.is_infinite(), number.is_negative())
    classes = [number.is_quiet(), number.is_nan(), number.is_zero(), is_one, is_lowest, number.is_infinite()]
    classes.append(number.is_negative())
    position = number.pattern(len(classes) * _RESPONSE_BITS)
    for token in range(len(classes) - 1, -1, -1):
        position = edit.select(classes[token], number.pattern(token * _RESPONSE_BITS), position)
    choice = edit.binary(op.LSHR, call.operands[2], position)
    responses = _responses(edit, edit.bits_of(call.operands[0]), number)
    for level in range(_RESPONSE_BITS):
        is_odd = edit.test(op.SLT, edit.immediate(op.SHL, choice, number.format.bits - 1 - level), 0)
        responses = [edit.select(is_odd, responses[n + 1], responses[n]) for n in range(0, len(responses), 2)]
    return edit.cast(op.BITCAST, responses[0], call.type)


def _responses(edit: Editor, old: i64, number: Number) -> list[i64]:
    sign, infinity = formats.sign_bit(number.format), formats.infinity(number.format)
    code = "<f" if number.format is FLOAT else "<d"
    constants = [
        int.from_bytes(pack(code, value), "little") for value in (-0.0, 0.0, -1.0, 1.0, 0.5, 90.0, pi / 2)
    ]
    return [
        old,
        number.bits,
        edit.immediate(op.OR, number.quieted(), infinity),
        number.indefinite(),
        number.pattern(sign | infinity),
        number.pattern(infinity),
        edit.immediate(op.OR, number.sign(), infinity),
        *[number.pattern(bits) for bits in [*constants, infinity - 1, sign | infinity - 1]],
    ]
