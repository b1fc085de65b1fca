"""Lane-wise arithmetic in SSE2, which has an instruction for only some operations at each width."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.properties import has
from bitmill.ir.types import FLOAT, I8, I16, I32, I64, V2F64, V2I64, V4F32, V4I32, V8I16, V16I8, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats
from bitmill.legalise.numbers import bit, is_power_of_two, log2, ones
from bitmill.legalise.vector import lane_facts, lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.legalise import sse_extensions

_DIRECT: Final = {
    op.ADD: {V16I8: sse.PADDB, V8I16: sse.PADDW, V4I32: sse.PADDD, V2I64: sse.PADDQ},
    op.SUB: {V16I8: sse.PSUBB, V8I16: sse.PSUBW, V4I32: sse.PSUBD, V2I64: sse.PSUBQ},
    op.MUL: {V8I16: sse.PMULLW},
    op.MUL_HIGH_SIGNED: {V8I16: sse.PMULHW},
    op.MUL_HIGH_UNSIGNED: {V8I16: sse.PMULHUW},
    op.FADD: {V4F32: sse.ADDPS, V2F64: sse.ADDPD},
    op.FSUB: {V4F32: sse.SUBPS, V2F64: sse.SUBPD},
    op.FMUL: {V4F32: sse.MULPS, V2F64: sse.MULPD},
    op.FDIV: {V4F32: sse.DIVPS, V2F64: sse.DIVPD},
    op.SQRT: {V4F32: sse.SQRTPS, V2F64: sse.SQRTPD},
    op.ROUNDED_AVERAGE: {V16I8: sse.PAVGB, V8I16: sse.PAVGW},
    op.SIGNED_MINIMUM: {V8I16: sse.PMINSW},
    op.SIGNED_MAXIMUM: {V8I16: sse.PMAXSW},
    op.UNSIGNED_MINIMUM: {V16I8: sse.PMINUB},
    op.UNSIGNED_MAXIMUM: {V16I8: sse.PMAXUB},
    op.SIGNED_SATURATING_ADD: {V16I8: sse.PADDSB, V8I16: sse.PADDSW},
    op.SIGNED_SATURATING_SUB: {V16I8: sse.PSUBSB, V8I16: sse.PSUBSW},
    op.UNSIGNED_SATURATING_ADD: {V16I8: sse.PADDUSB, V8I16: sse.PADDUSW},
    op.UNSIGNED_SATURATING_SUB: {V16I8: sse.PSUBUSB, V8I16: sse.PSUBUSW},
}
# By an immediate, and by the low word of a register.
SHIFTS: Final = {
    op.SHL: {
        V8I16: (sse.PSLLW_BY, sse.PSLLW),
        V4I32: (sse.PSLLD_BY, sse.PSLLD),
        V2I64: (sse.PSLLQ_BY, sse.PSLLQ),
    },
    op.LSHR: {
        V8I16: (sse.PSRLW_BY, sse.PSRLW),
        V4I32: (sse.PSRLD_BY, sse.PSRLD),
        V2I64: (sse.PSRLQ_BY, sse.PSRLQ),
    },
    op.ASHR: {V8I16: (sse.PSRAW_BY, sse.PSRAW), V4I32: (sse.PSRAD_BY, sse.PSRAD)},
}


def build(edit: Editor, value: Value) -> i64:
    """Build an operation on one register, or return NONE."""
    code = value.op
    type = value.type
    a = value.a
    b = value.b
    if code in _DIRECT and type in _DIRECT[code]:
        return edit.native(_DIRECT[code][type], type, a, b)
    extended = i64(NONE) if code == op.MUL else sse_extensions.build(edit, value)
    if extended != NONE:
        return extended
    if has(code, properties.BITWISE):
        return _bitwise(edit, code, a, b)
    if has(code, properties.SHIFT):
        return _shift(edit, code, a, b)
    if code == op.MUL:
        return _multiply(edit, a, b)
    if (code == op.MUL_HIGH_UNSIGNED or code == op.MUL_HIGH_SIGNED) and type is V4I32:
        return _multiply_high(edit, a, b, code == op.MUL_HIGH_SIGNED)
    if has(code, properties.INTEGER_EXTREME):
        return _extreme(edit, code, a, b)
    if code == op.AVERAGE:
        return edit.binary(
            op.ADD, edit.binary(op.AND, a, b), edit.immediate(op.LSHR, edit.binary(op.XOR, a, b), 1)
        )
    if code == op.DISTANCE and type.element.bits <= I16.bits:
        excess = edit.binary(op.UNSIGNED_SATURATING_SUB, a, b)
        return edit.binary(op.OR, excess, edit.binary(op.UNSIGNED_SATURATING_SUB, b, a))
    if code == op.ABSOLUTE and type.element.bits <= I16.bits:
        return edit.binary(op.SIGNED_MAXIMUM if type is V8I16 else op.UNSIGNED_MINIMUM, edit.negate(a), a)
    if code == op.POPULATION_COUNT and type is V2I64:
        counts = edit.unary(code, edit.cast(op.BITCAST, a, V16I8))
        return edit.native(sse.PSADBW, type, counts, edit.constant(type, 0))
    if code == op.BYTE_SWAP:
        last = type.element.bits // I16.bits - 1
        halves = edit.shuffle(edit.cast(op.BITCAST, a, V8I16), [lane ^ last for lane in range(V8I16.count)])
        swapped = edit.binary(op.OR, edit.immediate(op.SHL, halves, 8), edit.immediate(op.LSHR, halves, 8))
        return edit.cast(op.BITCAST, swapped, type)
    return NONE


def inverse_of(edit: Editor, id: i64) -> i64:
    """Return the register whose bits a value flips, or NONE."""
    value = edit.value(id)
    return value.a if edit.is_native(id, sse.PXOR) and lanes.uniform(edit, value.b) == -1 else i64(NONE)


def _bitwise(edit: Editor, code: i64, a: i64, b: i64) -> i64:
    type = edit.type(a)
    if code == op.AND:
        for inverted, other in ((inverse_of(edit, a), b), (inverse_of(edit, b), a)):
            if inverted != NONE:
                return edit.native(sse.PANDN, type, inverted, other)
    elif code == op.XOR and inverse_of(edit, a) != NONE and lanes.uniform(edit, b) == -1:
        return inverse_of(edit, a)
    return edit.native(sse.PAND if code == op.AND else sse.POR if code == op.OR else sse.PXOR, type, a, b)


def _extreme(edit: Editor, code: i64, a: i64, b: i64) -> i64:
    type = edit.type(a)
    signed = has(code, properties.SIGNED)
    least = code == op.SIGNED_MINIMUM or code == op.UNSIGNED_MINIMUM
    # The upper parts of short numbers are all alike, so they are ordered as their 16-bit parts are.
    width = I16.bits if signed else I16.bits - 1
    if (
        type is not V16I8
        and lane_facts.fits(edit, a, width, signed)
        and lane_facts.fits(edit, b, width, signed)
    ):
        return edit.native(sse.PMINSW if least else sse.PMAXSW, type, a, b)
    if type is not V8I16:
        return NONE
    excess = edit.binary(op.UNSIGNED_SATURATING_SUB, a, b)
    return edit.binary(op.SUB, a, excess) if least else edit.binary(op.ADD, excess, b)


def _multiply(edit: Editor, a: i64, b: i64) -> i64:
    type = edit.type(a)
    if type is V4I32:
        for short, other in ((a, b), (b, a)):
            if lane_facts.fits(edit, short, I16.bits - 1, False) and lane_facts.fits(
                edit, other, I16.bits, True
            ):
                return edit.native(sse.PMADDWD, type, a, b)
    factor = lanes.uniform(edit, b) or 0
    for step, code in ((1, op.ADD), (-1, op.SUB)):
        if factor and is_power_of_two(factor - step):
            return edit.binary(code, edit.immediate(op.SHL, a, log2(factor - step)), a)
    extended = sse_extensions.build(edit, edit.new(op.MUL, type, a, b))
    if extended != NONE:
        return extended
    if type is V16I8:
        return _multiply_bytes(edit, edit.cast(op.BITCAST, a, V8I16), edit.cast(op.BITCAST, b, V8I16))
    if type is V2I64:
        return _multiply_words(edit, a, b)
    if lane_facts.fits(edit, a, I16.bits, True) and lane_facts.fits(edit, b, I16.bits, True):
        return edit.native(sse.PMADDWD, type, _lower_halves(edit, a, True), _lower_halves(edit, b, False))
    return _halves_of_products(edit, a, b, 0)


def _lower_halves(edit: Editor, id: i64, clears: bool) -> i64:
    """Return 32-bit lanes with the same lower halves, sparing their extension. `clears` makes the rest zero."""
    shift = edit.value(id)
    if edit.is_native(id, sse.PSRAD_BY) and shift.imm == I16.bits:
        copies = edit.value(shift.a)
        if (
            edit.is_native(shift.a, sse.PUNPCKLWD) or edit.is_native(shift.a, sse.PUNPCKHWD)
        ) and copies.a == copies.b:
            return edit.native(copies.aux, V4I32, copies.a, edit.constant(V4I32, 0)) if clears else shift.a
    return edit.immediate(op.AND, id, ones(I16.bits)) if clears else id


def _multiply_bytes(edit: Editor, a: i64, b: i64) -> i64:
    even = edit.immediate(op.AND, edit.binary(op.MUL, a, b), ones(I8.bits))
    odd = edit.binary(op.MUL, edit.immediate(op.LSHR, a, I8.bits), edit.immediate(op.AND, b, ~ones(I8.bits)))
    return edit.cast(op.BITCAST, edit.binary(op.OR, even, odd), V16I8)


def _multiply_words(edit: Editor, a: i64, b: i64) -> i64:
    cross = edit.constant(V2I64, 0)
    for one, other in ((a, b), (b, a)):
        if not lane_facts.fits(edit, one, I32.bits, False):
            upper = edit.immediate(op.LSHR, one, I32.bits)
            cross = edit.binary(op.ADD, cross, edit.native(sse.PMULUDQ, V2I64, upper, other))
    return edit.binary(op.ADD, edit.native(sse.PMULUDQ, V2I64, a, b), edit.immediate(op.SHL, cross, I32.bits))


def _halves_of_products(edit: Editor, a: i64, b: i64, half: i64) -> i64:
    """Multiply 32-bit lanes into 64 bits, two at a time, and keep the lower or the upper half of each."""
    odd = [one if lane_facts.of(edit, one).alike else edit.shuffle(one, [1, NONE, 3, NONE]) for one in (a, b)]
    products = [edit.native(sse.PMULUDQ, V4I32, a, b), edit.native(sse.PMULUDQ, V4I32, odd[0], odd[1])]
    kept = [edit.shuffle(product, [half, half + 2, NONE, NONE]) for product in products]
    return edit.native(sse.PUNPCKLDQ, V4I32, kept[0], kept[1])


def _multiply_high(edit: Editor, a: i64, b: i64, signed: bool) -> i64:
    high = _halves_of_products(edit, a, b, 1)
    if signed:
        for one, other in ((a, b), (b, a)):
            high = edit.binary(
                op.SUB, high, edit.binary(op.AND, edit.immediate(op.ASHR, one, I32.bits - 1), other)
            )
    return high


def _shift(edit: Editor, code: i64, a: i64, amounts: i64) -> i64:
    type = edit.type(a)
    bits = type.element.bits
    amount = lanes.uniform(edit, amounts)
    if code == op.ASHR and type not in SHIFTS[code]:
        return _shift_in_sign(edit, a, amounts)
    if amount is not None:
        if code == op.SHL and amount == 1:
            return edit.binary(op.ADD, a, a)
        if type is not V16I8:
            return edit.native(SHIFTS[code][type][0], type, a, NONE, amount)
        kept = ones(I8.bits) << amount if code == op.SHL else ones(I8.bits) >> amount
        return edit.immediate(op.AND, edit.native(SHIFTS[code][V8I16][0], type, a, NONE, amount), kept)
    if type is not V16I8 and lane_facts.of(edit, amounts).alike:
        count = edit.immediate(op.LSHR, edit.cast(op.BITCAST, amounts, V2I64), I64.bits - bits)
        return edit.native(SHIFTS[code][type][1], type, a, count)
    if code == op.SHL and type is not V2I64 and (type is V4I32 or lanes.is_constant(edit, amounts)):
        return edit.binary(op.MUL, a, _powers_of_two(edit, amounts))
    return (
        _shift_in_steps(edit, code, a, amounts) if bits <= I16.bits else _shift_each(edit, code, a, amounts)
    )


def _shift_in_sign(edit: Editor, a: i64, amounts: i64) -> i64:
    """Shift bytes or words arithmetically: shift in zeros, then extend from where the sign has got to."""
    type = edit.type(a)
    top = type.element.bits - 1
    if lanes.uniform(edit, amounts) == top:
        if type is V16I8:
            return edit.native(sse.PCMPGTB, type, edit.constant(type, 0), a)
        signs = edit.immediate(
            op.ASHR, edit.shuffle(edit.cast(op.BITCAST, a, V4I32), [1, 1, 3, 3]), I32.bits - 1
        )
        return edit.cast(op.BITCAST, signs, type)
    sign = edit.binary(op.LSHR, edit.constant(type, bit(top)), amounts)
    return edit.binary(op.SUB, edit.binary(op.XOR, edit.binary(op.LSHR, a, amounts), sign), sign)


def _powers_of_two(edit: Editor, exponents: i64) -> i64:
    type = edit.type(exponents)
    if lanes.is_constant(edit, exponents):
        return edit.binary(op.SHL, edit.constant(type, 1), exponents)
    fields = edit.immediate(op.SHL, exponents, float_formats.fraction_bits(FLOAT))
    return edit.native(
        sse.CVTTPS2DQ, type, edit.immediate(op.ADD, fields, float_formats.power_of_two(FLOAT, 0))
    )


def _shift_in_steps(edit: Editor, code: i64, a: i64, amounts: i64) -> i64:
    """Shift by one, two, four and eight in the lanes whose amount has that bit."""
    for step in range(log2(edit.type(a).element.bits)):
        wanted = edit.test(op.EQ, edit.immediate(op.AND, amounts, bit(step)), 0)
        a = edit.select(wanted, a, edit.immediate(code, a, bit(step)))
    return a


def _shift_each(edit: Editor, code: i64, a: i64, amounts: i64) -> i64:
    """Shift the whole register by each lane's amount, and keep that lane."""
    type: Type = edit.type(a)
    opcode = SHIFTS[code][type][1]
    if type is V2I64:
        counts = [amounts, edit.shuffle(amounts, [1, NONE])]
    else:
        pairs = edit.parts(edit.resize(amounts, shapes.vector_type(I64, type.count)))
        counts = [edit.shuffle(pairs[lane // 2], [lane % 2, NONE]) for lane in range(type.count)]
    shifted = [edit.native(opcode, type, a, count) for count in counts]
    if type is V2I64:
        return edit.shuffle(shifted[0], [0, 3], shifted[1])
    lower = edit.shuffle(shifted[0], [0, 1, 4, 5], shifted[1])
    return edit.shuffle(lower, [0, 3, 4, 7], edit.shuffle(shifted[2], [2, 3, 6, 7], shifted[3]))
