"""Shift lanes. No instruction shifts bytes, and only AVX2 gives each lane an amount of its own."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import (
    FLOAT,
    I8,
    I16,
    I32,
    I64,
    V2I64,
    V8I16,
    Type,
)
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats
from bitmill.legalise.numbers import bit, log2, ones
from bitmill.legalise.vector import lane_facts, lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise.instructions import as_lanes, in_halves, instruction

# By an immediate, and by the low word of a register.
_UNIFORM: Final = {
    op.SHL: {I16: (sse.PSLLW_BY, sse.PSLLW), I32: (sse.PSLLD_BY, sse.PSLLD), I64: (sse.PSLLQ_BY, sse.PSLLQ)},
    op.LSHR: {I16: (sse.PSRLW_BY, sse.PSRLW), I32: (sse.PSRLD_BY, sse.PSRLD), I64: (sse.PSRLQ_BY, sse.PSRLQ)},
    op.ASHR: {I16: (sse.PSRAW_BY, sse.PSRAW), I32: (sse.PSRAD_BY, sse.PSRAD)},
}
_BY_LANE: Final = {
    op.SHL: {I32: sse.VPSLLVD, I64: sse.VPSLLVQ},
    op.LSHR: {I32: sse.VPSRLVD, I64: sse.VPSRLVQ},
    op.ASHR: {I32: sse.VPSRAVD},
}


def shift(edit: Editor, code: i64, a: i64, amounts: i64) -> i64:
    """Build a SHL, LSHR or ASHR."""
    type = edit.type(a)
    element, amount = type.element, lanes.uniform(edit, amounts)
    if code == op.ASHR and element not in _UNIFORM[code]:
        return _shift_in_sign(edit, a, amounts)
    if amount is not None:
        return _by_constant(edit, code, a, amount)
    if element.bits >= I32.bits and edit.has_feature(features.AVX2):
        return edit.native(_BY_LANE[code][element], type, a, amounts)
    if lane_facts.of(edit, amounts).alike:
        return _by_same_amount(edit, code, a, amounts)
    if code == op.SHL and element is not I64 and (element is I32 or lanes.is_constant(edit, amounts)):
        return edit.binary(op.MUL, a, _powers_of_two(edit, amounts))
    if element is I16 and edit.has_feature(features.AVX2):
        return _shift_in_pairs(edit, code, as_lanes(edit, a, I32), as_lanes(edit, amounts, I32))
    return (
        _shift_in_steps(edit, code, a, amounts)
        if element.bits <= I16.bits
        else _shift_each(edit, code, a, amounts)
    )


def _by_constant(edit: Editor, code: i64, a: i64, amount: int) -> i64:
    type = edit.type(a)
    if code == op.SHL and amount == 1:
        return edit.binary(op.ADD, a, a)
    if type.element is not I8:
        return instruction(edit, _UNIFORM[code][type.element][0], type, a, NONE, amount)
    kept = ones(I8.bits) << amount if code == op.SHL else ones(I8.bits) >> amount
    return edit.immediate(op.AND, instruction(edit, _UNIFORM[code][I16][0], type, a, NONE, amount), kept)


def _by_same_amount(edit: Editor, code: i64, a: i64, amounts: i64) -> i64:
    type = edit.type(a)
    narrow = lanes.narrow_registers(edit, amounts)[0]
    count = edit.immediate(op.LSHR, as_lanes(edit, narrow, I64), I64.bits - type.element.bits)
    if type.element is not I8:
        return instruction(edit, _UNIFORM[code][type.element][1], type, a, count)
    opcode = _UNIFORM[code][I16][1]
    kept = instruction(edit, opcode, type, edit.constant(type, -1), count)
    whole_byte = i64(0) if code == op.SHL else i64(1)  # which gets no bits from its neighbour
    kept = edit.shuffle(kept, [whole_byte] * type.count)
    return edit.binary(op.AND, instruction(edit, opcode, type, a, count), kept)


def _shift_in_sign(edit: Editor, a: i64, amounts: i64) -> i64:
    """Shift bytes or words arithmetically: shift in zeros, then extend from where the sign has got to."""
    type, amount = edit.type(a), lanes.uniform(edit, amounts)
    top = type.element.bits - 1
    if amount == top and (type.element is I8 or edit.has_feature(features.SSE4_2)):
        return instruction(
            edit, sse.PCMPGTB if type.element is I8 else sse.PCMPGTQ, type, edit.constant(type, 0), a
        )
    if amount == top:
        signs = edit.immediate(op.ASHR, in_halves(edit, as_lanes(edit, a, I32), [1, 1, 3, 3]), I32.bits - 1)
        return as_lanes(edit, signs, I64)
    shifted = edit.binary(op.LSHR, a, amounts)
    if (
        type.element is I64
        and amount is not None
        and amount <= I32.bits
        and edit.has_feature(features.SSE4_1)
    ):
        upper = edit.immediate(op.ASHR, as_lanes(edit, a, I32), min(amount, I32.bits - 1))
        return as_lanes(edit, in_halves(edit, as_lanes(edit, shifted, I32), [0, 5, 2, 7], upper), I64)
    sign = edit.binary(op.LSHR, edit.constant(type, bit(top)), amounts)
    return edit.binary(op.SUB, edit.binary(op.XOR, shifted, sign), sign)


def _powers_of_two(edit: Editor, exponents: i64) -> i64:
    type = edit.type(exponents)
    if lanes.is_constant(edit, exponents):
        return edit.binary(op.SHL, edit.constant(type, 1), exponents)
    fields = edit.immediate(op.SHL, exponents, float_formats.fraction_bits(FLOAT))
    return edit.native(
        sse.CVTTPS2DQ, type, edit.immediate(op.ADD, fields, float_formats.power_of_two(FLOAT, 0))
    )


def _shift_in_pairs(edit: Editor, code: i64, pairs: i64, amounts: i64) -> i64:
    """Shift 16-bit lanes as the halves of wider ones, each where the other cannot shift into it."""
    half = I16.bits
    even_amounts, odd_amounts = (
        edit.immediate(op.AND, amounts, ones(half)),
        edit.immediate(op.LSHR, amounts, half),
    )
    if code == op.SHL:
        even = edit.binary(code, pairs, even_amounts)
        odd = edit.binary(code, edit.immediate(op.AND, pairs, ~ones(half)), odd_amounts)
    else:
        even = edit.immediate(
            op.LSHR, edit.binary(code, edit.immediate(op.SHL, pairs, half), even_amounts), half
        )
        odd = edit.binary(code, pairs, odd_amounts)
    alternating = [lane + lane % 2 * V8I16.count for lane in range(V8I16.count)]
    return in_halves(edit, as_lanes(edit, even, I16), alternating, as_lanes(edit, odd, I16))


def _shift_in_steps(edit: Editor, code: i64, a: i64, amounts: i64) -> i64:
    """Shift by one, two, four and eight in the lanes whose amount has that bit, which is moved to the sign."""
    type = edit.type(a)
    steps = log2(type.element.bits)
    wanted = instruction(edit, sse.PSLLW_BY, type, amounts, NONE, type.element.bits - steps)
    for step in range(steps - 1, -1, -1):
        a = edit.select(edit.test(op.SLT, wanted, 0), edit.immediate(code, a, bit(step)), a)
        wanted = edit.binary(op.ADD, wanted, wanted)
    return a


def _shift_each(edit: Editor, code: i64, a: i64, amounts: i64) -> i64:
    """Shift the whole register by each lane's amount, and keep that lane."""
    type: Type = edit.type(a)
    if lanes.is_wide(type):
        halves = [
            shift(edit, code, lanes.half(edit, a, upper), lanes.half(edit, amounts, upper))
            for upper in (False, True)
        ]
        return lanes.concatenate(edit, halves[0], halves[1])
    opcode = _UNIFORM[code][type.element][1]
    if type is V2I64:
        counts = [amounts, edit.shuffle(amounts, [1, NONE])]
    else:
        pairs = lanes.narrow_registers(edit, edit.resize(amounts, shapes.vector_type(I64, type.count)))
        counts = [edit.shuffle(pairs[lane // 2], [lane % 2, NONE]) for lane in range(type.count)]
    shifted = [edit.native(opcode, type, a, count) for count in counts]
    if type is V2I64:
        return edit.shuffle(shifted[0], [0, 3], shifted[1])
    lower = edit.shuffle(shifted[0], [0, 1, 4, 5], shifted[1])
    return edit.shuffle(lower, [0, 3, 4, 7], edit.shuffle(shifted[2], [2, 3, 6, 7], shifted[3]))


def rotate_bytes(edit: Editor, funnel: Value) -> i64:
    """Build a rotation by whole bytes as one shuffle, or return NONE."""
    type, amount = funnel.type, lanes.uniform(edit, funnel.c)
    if funnel.a != funnel.b or amount is None:
        return NONE
    unit = I8 if edit.has_feature(features.SSSE3) else I16
    if amount % unit.bits or type.element.bits <= unit.bits:
        return NONE
    count: i64 = type.element.bits // unit.bits
    down: i64 = (amount if funnel.op == op.FUNNEL_RIGHT else -amount) // unit.bits % count
    mask = [lane - lane % count + (lane + down) % count for lane in range(type.bits // unit.bits)]
    return as_lanes(edit, edit.shuffle(as_lanes(edit, funnel.a, unit), mask), type.element)
