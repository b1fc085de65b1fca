"""The bit layouts of the float types, and the names that libraries give them."""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import printable, unsupported
from bitmill.ir.types import BFLOAT, DOUBLE, FLOAT, FP128, HALF, X86_FP80, Type
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import bit, ones

_EXPONENT_BITS: Final = {HALF: 5, BFLOAT: 8, FLOAT: 8, DOUBLE: 11, X86_FP80: 15, FP128: 15}
_MODES: Final = {HALF: b"hf", FLOAT: b"sf", DOUBLE: b"df", X86_FP80: b"xf", FP128: b"tf"}
_SUFFIXES: Final = {FLOAT: b"f", DOUBLE: b"", X86_FP80: b"l"}


def is_hardware(type: Type) -> bool:
    """Whether the selectors compute in a type."""
    return type is DOUBLE or type is FLOAT or type is X86_FP80


def is_short(type: Type) -> bool:
    """Whether a type is one of those that are computed in `float`."""
    return type is HALF or type is BFLOAT


def exponent_bits(type: Type) -> int:
    """Return the width of the exponent field."""
    if type not in _EXPONENT_BITS:
        raise unsupported(f"arithmetic on {printable(type.name)}")
    return _EXPONENT_BITS[type]


def exponent_position(type: Type) -> int:
    """Return the lowest bit of the exponent field."""
    return int(type.bits) - 1 - exponent_bits(type)


def fraction_bits(type: Type) -> int:
    """Return how many bits follow the binary point. Only `x86_fp80` stores the one before it."""
    return exponent_position(type) - int(type is X86_FP80)


def bias(type: Type) -> int:
    """Return the exponent field of 1.0, which is also the largest exponent."""
    return ones(exponent_bits(type) - 1)


def sign_bit(type: Type) -> int:
    """Return the pattern of -0.0."""
    return bit(type.bits - 1)


def power_of_two(type: Type, exponent: int) -> int:
    """Return the pattern of a normal power of two, or of infinity if it is too large."""
    leading = bit(fraction_bits(type)) if type is X86_FP80 else 0
    return (min(exponent, bias(type) + 1) + bias(type)) << exponent_position(type) | leading


def infinity(type: Type) -> int:
    """Return the pattern of positive infinity."""
    return power_of_two(type, bias(type) + 1)


def quiet_bit(type: Type) -> int:
    """Return the bit that makes a NaN quiet."""
    return bit(fraction_bits(type) - 1)


def mode(type: Type) -> bytes:
    """Return the two letters that stand for a type in libgcc's names."""
    exponent_bits(type)
    return _MODES[type]


def call_library(edit: Editor, name: bytes, result: Type, arguments: list[i64]) -> i64:
    """Call the variant of a C library function that suits its first argument."""
    type = edit.type(arguments[0])
    exponent_bits(type)
    if type is FP128 and not edit.rules.fp128_suffix:
        raise unsupported(f"{name.decode()} of __float128, which this C library lacks,")
    return edit.call(name + _SUFFIXES.get(type, edit.rules.fp128_suffix), result, arguments)
