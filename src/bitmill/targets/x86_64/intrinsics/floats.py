"""Expand AVX-512's arithmetic on floats."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT, I1, I16, I32
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats as formats
from bitmill.legalise.intrinsics.signatures import with_lanes
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.intrinsics.call import Call, on_registers
from bitmill.targets.x86_64.intrinsics.float_parts import Number, rounded
from bitmill.targets.x86_64.intrinsics.rounding import CURRENT_MODE, FLUSHES_DENORMALS, Environment

# For each bit of the immediate, IS_CLASS's: quiet NaNs, +0, -0, +inf, -inf, denormals, finite negatives, signalling NaNs.
_CLASSES: Final = [0x002, 0x040, 0x020, 0x200, 0x004, 0x090, 0x018, 0x001]
_PREDICATES: Final = 32
# An immediate's upper half counts the binary places to keep, and its lower half is a mode.
_PLACES_SHIFT: Final = 4

# The immediate of VRANGEPS.
_MAXIMUM: Final = 1
_BY_MAGNITUDE: Final = 2
_SIGN_SHIFT: Final = 2
_SIGN_OF_FIRST: Final = 0
_POSITIVE: Final = 2
_NEGATIVE: Final = 3


def compare(edit: Editor, call: Call) -> i64:
    """Compare into a mask."""
    type = edit.type(call.operands[0])
    predicate = call.immediate % _PREDICATES
    found = on_registers(
        edit, call.opcode, shapes.as_integers(type), call.operands[0], call.operands[1], predicate
    )
    return edit.bundle(shapes.shaped_like(type, I1), edit.parts(found))


def classify(edit: Editor, call: Call) -> i64:
    """Tell which lanes are in the classes that the immediate names."""
    test = edit.new(op.IS_CLASS, shapes.shaped_like(edit.type(call.operands[0]), I1), call.operands[0])
    for position in range(len(_CLASSES)):
        if call.immediate >> position & 1:
            test.imm |= _CLASSES[position]
    return edit.make(test)


def reciprocal(edit: Editor, call: Call) -> i64:
    """An estimate need only be within 2^-14, so the rounded quotient is one."""
    divisor = edit.unary(op.SQRT, call.operands[0]) if call.says(b"root") else call.operands[0]
    return edit.binary(op.FDIV, edit.constant(call.type, formats.power_of_two(call.type.element, 0)), divisor)


def limit(edit: Editor, call: Call) -> i64:
    """Choose the least or the greatest, by value or by magnitude, and give it a sign. Only a signalling NaN spreads."""
    a, b = Number(edit, call.operands[0]), Number(edit, call.operands[1])
    if call.immediate & _BY_MAGNITUDE:
        is_less = edit.compare(op.ULT, _by_magnitude(edit, a), _by_magnitude(edit, b))
    else:
        is_less = edit.compare(op.SLT, _by_value(edit, a), _by_value(edit, b))
    takes_first = edit.invert(is_less) if call.immediate & _MAXIMUM else is_less
    takes_first = edit.binary(op.OR, edit.binary(op.AND, takes_first, edit.invert(a.is_nan())), b.is_nan())
    chosen = edit.select(takes_first, a.bits, b.bits)
    rule, sign = call.immediate >> _SIGN_SHIFT & 3, formats.sign_bit(a.format)
    if rule == _NEGATIVE:
        chosen = edit.immediate(op.OR, chosen, sign)
    elif rule == _POSITIVE:
        chosen = edit.immediate(op.AND, chosen, ~sign)
    elif rule == _SIGN_OF_FIRST:
        chosen = edit.binary(op.OR, edit.immediate(op.AND, chosen, ~sign), a.sign())
    chosen = edit.select(a.is_signalling(), a.quieted(), edit.select(b.is_signalling(), b.quieted(), chosen))
    return edit.cast(op.BITCAST, chosen, call.type)


def _by_magnitude(edit: Editor, number: Number) -> i64:
    """Return an unsigned key. Of equal magnitudes, the negative one is the lesser."""
    is_positive = edit.immediate(op.LSHR, edit.invert(number.bits), number.format.bits - 1)
    return edit.binary(op.OR, edit.binary(op.ADD, number.bits, number.bits), is_positive)


def _by_value(edit: Editor, number: Number) -> i64:
    """Return a signed key, by which -0 is below +0."""
    return edit.select(number.is_negative(), edit.invert(number.magnitude), number.bits)


def _to_places(edit: Editor, value: i64, immediate: i64) -> i64:
    """A number that is whole already is not scaled, which might overflow."""
    places, mode = immediate >> _PLACES_SHIFT, immediate % (1 << _PLACES_SHIFT)
    if places == 0:
        return rounded(edit, value, mode)
    number = Number(edit, value)
    is_whole = edit.test(op.SGE, number.magnitude, formats.power_of_two(number.format, number.fraction_bits))
    up, down = (edit.select(is_whole, number.power(0), number.power(sign * places)) for sign in (1, -1))
    return edit.binary(op.FMUL, rounded(edit, edit.binary(op.FMUL, value, up), mode), down)


def round_scaled(edit: Editor, call: Call) -> i64:
    """Round to some binary places."""
    return _to_places(edit, call.operands[0], call.immediate)


def reduce(edit: Editor, call: Call) -> i64:
    """Return what rounding to some binary places takes away. The subtraction rounds in the same way."""
    environment = None if call.immediate & CURRENT_MODE else Environment(edit, call.immediate)
    number = Number(edit, environment.take(call.operands[0]) if environment else call.operands[0])
    zero = edit.constant(call.type, 0)
    finite = edit.select(number.is_infinite(), zero, number.value)
    rest = edit.binary(op.FSUB, finite, _to_places(edit, finite, call.immediate))
    rest = edit.select(number.is_infinite(), zero, rest)
    return environment.leave(rest) if environment else rest


def dot_bfloat(edit: Editor, call: Call) -> i64:
    """Add to each lane the product of its odd halves and then that of its even ones, always to nearest and flushed."""
    environment = Environment(edit, 0, FLUSHES_DENORMALS)
    total = environment.take(call.operands[0])
    pairs = [environment.take(with_lanes(edit, operand, I32)) for operand in call.operands[1:]]
    for code, amount in ((op.AND, -1 << int(I16.bits)), (op.SHL, int(I16.bits))):
        a, b = (with_lanes(edit, edit.immediate(code, pair, amount), FLOAT) for pair in pairs)
        total = on_registers(edit, sse.VFMADD231PS, call.type, a, b, 0, total)
    return environment.leave(total)
