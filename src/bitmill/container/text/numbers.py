"""Read the literals whose bits take some working out: long integers, and floating-point numbers."""

from struct import pack
from typing import Final

from librt.strings import read_i64_le
from mypy_extensions import i64

from bitmill.container import codes, limits
from bitmill.container.text import lexer as token
from bitmill.container.text.lexer import Lexer
from bitmill.container.text.listing import push_number, sign_in_lowest_bit
from bitmill.container.text.names import FIRST_WORD
from bitmill.support.tables import Stack

_DIGITS_AT_ONCE: Final = 600  # Python refuses to convert very many
_MOST_DIGITS: Final = limits.INTEGER_BITS // 3
_DOUBLE_FRACTION: Final = 52
_DOUBLE_EXPONENT: Final = 11
# The bits of the exponent and of the fraction, in the types that may be written as a double.
_NARROWER: Final = {codes.TYPE_HALF: (5, 10), codes.TYPE_BFLOAT: (8, 7), codes.TYPE_FLOAT: (8, 23)}
# The letter after `0x` that gives a type's own bits, and how many digits they have.
_OWN_FORMS: Final = {
    codes.TYPE_HALF: (b"H", 4),
    codes.TYPE_BFLOAT: (b"R", 4),
    codes.TYPE_X86_FP80: (b"K", 20),
    codes.TYPE_FP128: (b"L", 32),
    codes.TYPE_PPC_FP128: (b"M", 32),
}
_WORD_DIGITS: Final = 16
_HEX_DIGITS: Final = b"0123456789abcdefABCDEF"


def is_integer(lexer: Lexer) -> bool:
    """Whether the token is an integer in any form."""
    if lexer.token >= FIRST_WORD:
        return lexer.text[lexer.start + 1] == ord("0") and lexer.spelling().startswith((b"u0x", b"s0x"))
    return lexer.token == token.INTEGER or lexer.token == token.LONG_INTEGER


def take_integer(lexer: Lexer) -> int:
    """Take an integer of any size. After `s0x`, the highest bit that is set is the sign."""
    if not is_integer(lexer):
        raise lexer.expected("an integer")
    spelling = lexer.spelling()
    if len(spelling) > _MOST_DIGITS:
        raise lexer.error(str(limits.exceeded("the number of digits in an integer", _MOST_DIGITS)))
    if lexer.token >= FIRST_WORD:
        number = _hexadecimal(lexer, spelling[3:], _MOST_DIGITS)
        number -= 1 << number.bit_length() if number and spelling.startswith(b"s") else 0
    else:
        number, digits = 0, spelling.lstrip(b"+-")
        for start in range(0, len(digits), _DIGITS_AT_ONCE):
            part = digits[start : start + _DIGITS_AT_ONCE]
            number = number * 10 ** len(part) + int(part)
        number = -number if spelling.startswith(b"-") else number
    lexer.advance()
    return number


def take_word(lexer: Lexer) -> i64:
    """Take an integer, and return its lowest 64 bits."""
    return lexer.take(token.INTEGER, "") if lexer.token == token.INTEGER else low_word(take_integer(lexer))


def low_word(number: int) -> i64:
    """Return the lowest 64 bits of a number."""
    return read_i64_le((number & ((1 << 64) - 1)).to_bytes(8, "little"), 0)


def sign_extended(word: i64, bits: i64) -> i64:
    """Return the signed number that the low bits of a word are."""
    if bits >= 64 or bits <= 0:
        return word
    sign: i64 = 1 << (bits - 1)
    return (word & (sign - 1)) - (word & sign)


def word_count(number: int, bits: int) -> int:
    """Return how many words bitcode gives a wide integer. It leaves out those that are zero at the top."""
    return max(((number & ((1 << bits) - 1)).bit_length() + 63) // 64, 1)


def push_wide(words: Stack, number: int, bits: int) -> None:
    """Add the operands of a wide integer."""
    number &= (1 << bits) - 1
    for index in range(word_count(number, bits)):
        push_number(words, sign_in_lowest_bit(low_word(number >> 64 * index)))


def take_float(lexer: Lexer, code: i64) -> int:
    """Take a number of the type that has a code, and return its one or two operands, the first lowest."""
    spelling = lexer.spelling()
    letter, digits = _OWN_FORMS.get(code, (b"", 0))
    if lexer.token != token.FLOAT:
        raise lexer.expected("a floating-point number, such as 1.0")
    if digits and spelling.startswith(b"0x" + letter):
        pattern = _hexadecimal(lexer, spelling[3:], digits)
        if digits > _WORD_DIGITS:
            rest = 4 * (digits - _WORD_DIGITS)
            pattern = pattern >> rest | (pattern & ((1 << rest) - 1)) << 64
    elif code == codes.TYPE_DOUBLE:
        pattern = _double(lexer, spelling)
    elif code in _NARROWER:
        pattern = _narrowed(lexer, _double(lexer, spelling), _NARROWER[code][0], _NARROWER[code][1])
    else:
        raise lexer.expected(f"0x{letter.decode()} and {digits} hexadecimal digits")
    lexer.advance()
    return pattern


def _hexadecimal(lexer: Lexer, digits: bytes, most: int) -> int:
    if not 0 < len(digits) <= most or digits.strip(_HEX_DIGITS):
        raise lexer.expected(f"at most {most:,} hexadecimal digits")
    return int(digits, 16)


def _double(lexer: Lexer, spelling: bytes) -> int:
    if spelling.startswith(b"0x"):
        return _hexadecimal(lexer, spelling[2:], _WORD_DIGITS)
    try:
        return int.from_bytes(pack("<d", float(spelling.replace(b"_", b"?"))), "little")
    except ValueError:
        raise lexer.expected("a floating-point number") from None


def _narrowed(lexer: Lexer, double: int, exponent_bits: int, fraction_bits: int) -> int:
    """As in LLVM, the double must fit exactly."""
    double_top, top = (1 << _DOUBLE_EXPONENT) - 1, (1 << exponent_bits) - 1
    exponent, fraction = double >> _DOUBLE_FRACTION & double_top, double & ((1 << _DOUBLE_FRACTION) - 1)
    shift, is_too_large = _DOUBLE_FRACTION - fraction_bits, False
    if exponent == double_top:
        exponent = top
    elif exponent or fraction:
        exponent += top // 2 - double_top // 2
        is_too_large = exponent >= top
        if exponent <= 0:
            exponent, fraction, shift = 0, fraction | 1 << _DOUBLE_FRACTION, shift + 1 - exponent
    if is_too_large or fraction & ((1 << shift) - 1):
        nearest = double & ~((1 << min(shift, _DOUBLE_FRACTION)) - 1)
        advice = "" if is_too_large or shift > _DOUBLE_FRACTION else f": one that does is 0x{nearest:016X}"
        raise lexer.error(f"the number does not fit its type exactly{advice}")
    return (double >> 63 << exponent_bits | exponent) << fraction_bits | fraction >> shift
