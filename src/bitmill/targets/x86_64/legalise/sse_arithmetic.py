"""Lane-wise arithmetic, which has an instruction for only some operations at each width."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.properties import has
from bitmill.ir.types import (
    DOUBLE,
    FLOAT,
    FLOAT_KIND,
    I8,
    I16,
    I32,
    I64,
    V8I16,
    Type,
)
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats
from bitmill.legalise.numbers import log2, ones
from bitmill.legalise.vector import lane_facts, lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise import sse_floats, sse_products, sse_shifts
from bitmill.targets.x86_64.legalise.instructions import as_lanes, in_halves, instruction, repeated_constant

_BASELINE: Final = {
    op.ADD: {I8: sse.PADDB, I16: sse.PADDW, I32: sse.PADDD, I64: sse.PADDQ},
    op.SUB: {I8: sse.PSUBB, I16: sse.PSUBW, I32: sse.PSUBD, I64: sse.PSUBQ},
    op.MUL: {I16: sse.PMULLW},
    op.MUL_HIGH_SIGNED: {I16: sse.PMULHW},
    op.MUL_HIGH_UNSIGNED: {I16: sse.PMULHUW},
    op.FADD: {FLOAT: sse.ADDPS, DOUBLE: sse.ADDPD},
    op.FSUB: {FLOAT: sse.SUBPS, DOUBLE: sse.SUBPD},
    op.FMUL: {FLOAT: sse.MULPS, DOUBLE: sse.MULPD},
    op.FDIV: {FLOAT: sse.DIVPS, DOUBLE: sse.DIVPD},
    op.SQRT: {FLOAT: sse.SQRTPS, DOUBLE: sse.SQRTPD},
    op.ROUNDED_AVERAGE: {I8: sse.PAVGB, I16: sse.PAVGW},
    op.SIGNED_MINIMUM: {I16: sse.PMINSW},
    op.SIGNED_MAXIMUM: {I16: sse.PMAXSW},
    op.UNSIGNED_MINIMUM: {I8: sse.PMINUB},
    op.UNSIGNED_MAXIMUM: {I8: sse.PMAXUB},
    op.SIGNED_SATURATING_ADD: {I8: sse.PADDSB, I16: sse.PADDSW},
    op.SIGNED_SATURATING_SUB: {I8: sse.PSUBSB, I16: sse.PSUBSW},
    op.UNSIGNED_SATURATING_ADD: {I8: sse.PADDUSB, I16: sse.PADDUSW},
    op.UNSIGNED_SATURATING_SUB: {I8: sse.PSUBUSB, I16: sse.PSUBUSW},
}
_SSSE3: Final = {op.ABSOLUTE: {I8: sse.PABSB, I16: sse.PABSW, I32: sse.PABSD}}
_SSE4_1: Final = {
    op.SIGNED_MINIMUM: {I8: sse.PMINSB, I32: sse.PMINSD},
    op.SIGNED_MAXIMUM: {I8: sse.PMAXSB, I32: sse.PMAXSD},
    op.UNSIGNED_MINIMUM: {I16: sse.PMINUW, I32: sse.PMINUD},
    op.UNSIGNED_MAXIMUM: {I16: sse.PMAXUW, I32: sse.PMAXUD},
}
_NIBBLE: Final = 4
# Tables with a byte for each value of a nibble.
_ONES_IN_NIBBLE: Final = bytes([0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4])
_REVERSED_NIBBLE: Final = bytes([0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15])
_ZEROS_ABOVE_NIBBLE: Final = bytes([8, 3, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0])


def direct_opcode(edit: Editor, code: i64, element: Type) -> i64:
    """Return the one instruction that does an operation, or NONE."""
    if code in _BASELINE and element in _BASELINE[code]:
        return _BASELINE[code][element]
    if code in _SSE4_1 and edit.has_feature(features.SSE4_1):
        return _SSE4_1[code].get(element, NONE)
    return _SSSE3[code].get(element, NONE) if code in _SSSE3 and edit.has_feature(features.SSSE3) else NONE


def build(edit: Editor, value: Value) -> i64:
    """Build an operation on one register, or return NONE."""
    code, type, a, b = value.op, value.type, value.a, value.b
    opcode = direct_opcode(edit, code, type.element)
    if opcode != NONE:
        result = instruction(edit, opcode, type, a, b)
        return sse_floats.with_contraction(edit, result, value) if type.element.kind == FLOAT_KIND else result
    if type.element.kind == FLOAT_KIND:
        return sse_floats.build(edit, value)
    if has(code, properties.BITWISE):
        return _bitwise(edit, code, a, b)
    if has(code, properties.SHIFT):
        return sse_shifts.shift(edit, code, a, b)
    if code == op.FUNNEL_LEFT or code == op.FUNNEL_RIGHT:
        return sse_shifts.rotate_bytes(edit, value)
    if code == op.MUL:
        return sse_products.multiply(edit, a, b)
    if code == op.MUL_HIGH_UNSIGNED or code == op.MUL_HIGH_SIGNED:
        return sse_products.multiply_high(edit, a, b, code == op.MUL_HIGH_SIGNED)
    if has(code, properties.INTEGER_EXTREME):
        return _extreme(edit, code, a, b)
    return _on_bits(edit, code, a) if has(code, properties.BIT_COUNT) else _from_others(edit, code, a, b)


def _from_others(edit: Editor, code: i64, a: i64, b: i64) -> i64:
    element = edit.type(a).element
    if code == op.AVERAGE:
        return edit.binary(
            op.ADD, edit.binary(op.AND, a, b), edit.immediate(op.LSHR, edit.binary(op.XOR, a, b), 1)
        )
    if code == op.DISTANCE and element.bits <= I16.bits:
        excess = edit.binary(op.UNSIGNED_SATURATING_SUB, a, b)
        return edit.binary(op.OR, excess, edit.binary(op.UNSIGNED_SATURATING_SUB, b, a))
    if code == op.ABSOLUTE and element.bits <= I16.bits:
        return edit.binary(op.SIGNED_MAXIMUM if element is I16 else op.UNSIGNED_MINIMUM, edit.negate(a), a)
    if element is I32 and edit.has_feature(features.SSE4_1):
        if code == op.UNSIGNED_SATURATING_SUB:
            return edit.binary(op.SUB, edit.binary(op.UNSIGNED_MAXIMUM, a, b), b)
        if code == op.UNSIGNED_SATURATING_ADD:
            return edit.binary(op.ADD, edit.binary(op.UNSIGNED_MINIMUM, a, edit.invert(b)), b)
    if code == op.ABSOLUTE and edit.has_feature(features.SSE4_1):
        return edit.select(edit.test(op.SLT, a, 0), edit.negate(a), a)
    return NONE


def inverse_of(edit: Editor, id: i64) -> i64:
    """Return the register whose bits a value flips, or NONE."""
    value = edit.value(id)
    flips = edit.is_native(id, sse.PXOR) or edit.is_native(id, sse.XORPS)
    return value.a if flips and lanes.uniform(edit, value.b) == -1 else i64(NONE)


def _bitwise(edit: Editor, code: i64, a: i64, b: i64) -> i64:
    type = edit.type(a)
    if code == op.AND:
        for inverted, other in ((inverse_of(edit, a), b), (inverse_of(edit, b), a)):
            if inverted != NONE:
                return instruction(edit, sse.PANDN, type, inverted, other)
    elif code == op.XOR and inverse_of(edit, a) != NONE and lanes.uniform(edit, b) == -1:
        return inverse_of(edit, a)
    return instruction(
        edit, sse.PAND if code == op.AND else sse.POR if code == op.OR else sse.PXOR, type, a, b
    )


def _extreme(edit: Editor, code: i64, a: i64, b: i64) -> i64:
    type = edit.type(a)
    signed = has(code, properties.SIGNED)
    least = code == op.SIGNED_MINIMUM or code == op.UNSIGNED_MINIMUM
    # The upper parts of short numbers are all alike, so they are ordered as their 16-bit parts are.
    width = I16.bits if signed else I16.bits - 1
    if (
        type.element is not I8
        and lane_facts.fits(edit, a, width, signed)
        and lane_facts.fits(edit, b, width, signed)
    ):
        return instruction(edit, sse.PMINSW if least else sse.PMAXSW, type, a, b)
    if type.element is not I16:
        return NONE
    excess = edit.binary(op.UNSIGNED_SATURATING_SUB, a, b)
    return edit.binary(op.SUB, a, excess) if least else edit.binary(op.ADD, excess, b)


def _on_bits(edit: Editor, code: i64, a: i64) -> i64:
    type = edit.type(a)
    if code == op.POPULATION_COUNT and type.element is I64:
        return instruction(
            edit, sse.PSADBW, type, edit.unary(code, as_lanes(edit, a, I8)), edit.constant(type, 0)
        )
    if code == op.LEADING_ZEROS and type.element is I32:
        return _leading_zeros_by_exponent(edit, a)
    if edit.has_feature(features.SSSE3):
        return _by_nibbles(edit, code, a)
    if code != op.BYTE_SWAP:
        return NONE
    last = type.element.bits // I16.bits - 1
    halves = in_halves(edit, as_lanes(edit, a, I16), [lane ^ last for lane in range(V8I16.count)])
    swapped = edit.binary(op.OR, edit.immediate(op.SHL, halves, 8), edit.immediate(op.LSHR, halves, 8))
    return edit.cast(op.BITCAST, swapped, type)


def _look_up(edit: Editor, table: bytes, register: i64, upper: bool) -> i64:
    """Replace each byte by a table's entry for one of its nibbles."""
    octets = as_lanes(edit, register, I8)
    nibbles = (
        edit.immediate(op.LSHR, octets, _NIBBLE) if upper else edit.immediate(op.AND, octets, ones(_NIBBLE))
    )
    type = edit.type(octets)
    return instruction(
        edit, sse.PSHUFB, type, repeated_constant(edit, type, int.from_bytes(table, "little")), nibbles
    )


def _by_nibbles(edit: Editor, code: i64, a: i64) -> i64:
    type = edit.type(a)
    if code == op.POPULATION_COUNT:
        counts = edit.binary(
            op.ADD, _look_up(edit, _ONES_IN_NIBBLE, a, False), _look_up(edit, _ONES_IN_NIBBLE, a, True)
        )
        for adds_pairs in [sse.PMADDUBSW, sse.PMADDWD][: log2(type.element.size)]:
            narrow = edit.type(counts)
            counts = instruction(
                edit, adds_pairs, shapes.doubled_register(narrow), counts, edit.constant(narrow, 1)
            )
        return counts
    if code == op.BIT_REVERSE:
        swapped = a if type.element is I8 else edit.unary(op.BYTE_SWAP, a)
        raised = _look_up(edit, bytes([entry << _NIBBLE for entry in _REVERSED_NIBBLE]), swapped, False)
        return as_lanes(
            edit, edit.binary(op.OR, raised, _look_up(edit, _REVERSED_NIBBLE, swapped, True)), type.element
        )
    if code == op.LEADING_ZEROS and type.element is I8:
        below = _look_up(
            edit, bytes([min(entry + _NIBBLE, I8.bits) for entry in _ZEROS_ABOVE_NIBBLE]), a, False
        )
        return edit.binary(op.UNSIGNED_MINIMUM, below, _look_up(edit, _ZEROS_ABOVE_NIBBLE, a, True))
    return NONE


def _leading_zeros_by_exponent(edit: Editor, a: i64) -> i64:
    """Convert the top 24 bits, or if those are zero the rest, to a float: that is exact, so it raises nothing."""
    type, rest = edit.type(a), I32.bits - 1 - float_formats.fraction_bits(FLOAT)
    exponents: list[i64] = []
    for bits in (edit.immediate(op.LSHR, a, rest), edit.immediate(op.AND, a, ones(rest))):
        number = edit.native(sse.CVTDQ2PS, type, bits)
        exponents.append(edit.immediate(op.LSHR, number, float_formats.fraction_bits(FLOAT)))
    highest = instruction(edit, sse.PMAXSW, type, edit.immediate(op.ADD, exponents[0], rest), exponents[1])
    zeros = edit.binary(op.SUB, edit.constant(type, float_formats.bias(FLOAT) + I32.bits - 1), highest)
    return instruction(edit, sse.PMINSW, type, zeros, edit.constant(type, I32.bits))
