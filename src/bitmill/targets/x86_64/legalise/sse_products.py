"""Multiply the lanes that have no instruction of their own, or that have a quicker one when they are short."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I8, I16, I32, I64, V4I32
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import field, is_power_of_two, log2, ones
from bitmill.legalise.vector import lane_facts, lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise.instructions import as_lanes, in_halves, instruction

_EVEN_LANES: Final = 0b10_00_10_00  # of SHUFPS


def multiply(edit: Editor, a: i64, b: i64) -> i64:
    """Multiply lanes of 8, 32 or 64 bits."""
    type = edit.type(a)
    if type.element is I32:
        for short, other in ((a, b), (b, a)):
            if lane_facts.fits(edit, short, I16.bits - 1, False) and lane_facts.fits(
                edit, other, I16.bits, True
            ):
                return instruction(edit, sse.PMADDWD, type, a, b)
    factor = lanes.uniform(edit, b) or 0
    for step, code in ((1, op.ADD), (-1, op.SUB)):
        if factor and is_power_of_two(factor - step):
            return edit.binary(code, edit.immediate(op.SHL, a, log2(factor - step)), a)
    if type.element is I8:
        return _multiply_bytes(edit, as_lanes(edit, a, I16), as_lanes(edit, b, I16))
    if type.element is I64:
        return _multiply_words(edit, a, b)
    for splat, other in ((a, b), (b, a)):
        if lane_facts.of(edit, splat).alike and _both_fit(edit, a, b, I16.bits, True):
            return instruction(edit, sse.PMADDWD, type, other, edit.immediate(op.AND, splat, ones(I16.bits)))
    if edit.has_feature(features.SSE4_1):
        return instruction(edit, sse.PMULLD, type, a, b)
    if _both_fit(edit, a, b, I16.bits, True):
        return edit.native(sse.PMADDWD, type, _lower_halves(edit, a, True), _lower_halves(edit, b, False))
    if _takes_even_lanes(edit, a) and _takes_even_lanes(edit, b):  # which are those that PMULUDQ reads
        left, right = edit.value(a), edit.value(b)
        low = instruction(edit, sse.PMULUDQ, type, left.a, right.a)
        high = instruction(edit, sse.PMULUDQ, type, left.b, right.b)
        return edit.native(sse.SHUFPS, type, low, high, _EVEN_LANES)
    return _halves_of_products(edit, sse.PMULUDQ, a, b, 0)


def _takes_even_lanes(edit: Editor, id: i64) -> bool:
    return edit.is_native(id, sse.SHUFPS) and edit.value(id).imm == _EVEN_LANES


def _both_fit(edit: Editor, a: i64, b: i64, bits: i64, signed: bool) -> bool:
    return lane_facts.fits(edit, a, bits, signed) and lane_facts.fits(edit, b, bits, signed)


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
    return as_lanes(edit, edit.binary(op.OR, even, odd), I8)


def _unextended(edit: Editor, words: i64) -> i64:
    """Return 64-bit lanes with the same lower halves, sparing a mask or a pair of shifts."""
    mask, down = edit.origin(words, op.AND), edit.origin(words, op.ASHR)
    if mask is not None and lanes.uniform(edit, mask.b) == ones(I32.bits):
        return mask.a
    up = None if down is None or lanes.uniform(edit, down.b) != I32.bits else edit.origin(down.a, op.SHL)
    return up.a if up is not None and lanes.uniform(edit, up.b) == I32.bits else words


def _is_zero_half(edit: Editor, words: i64, half: i64) -> bool:
    """Whether the lower or upper halves of 64-bit lanes are zeros of a constant, or of a mask before a shuffle."""
    constant, cast = words, edit.value(words)
    halves: list[i64] = [lane for lane in range(2 * cast.type.count)]
    if cast.op == op.BITCAST and edit.type(cast.a) is shapes.recast(cast.type, I32):
        type, shuffle = edit.type(cast.a), edit.origin(cast.a, op.SHUFFLE)
        mask = None if shuffle is None else edit.origin(shuffle.a, op.AND)
        if shuffle is None or mask is None or shuffle.type is not type or edit.type(mask.b) is not type:
            return False
        constant, halves = mask.b, [selected for selected in shuffle.numbers]
    pattern = lanes.pattern_of(edit, constant)
    return pattern is not None and all(
        0 <= selected < len(halves) and not field(pattern, selected * I32.bits, I32.bits)
        for selected in halves[half::2]
    )


def _multiply_words(edit: Editor, a: i64, b: i64) -> i64:
    type, low, other_low = edit.type(a), _unextended(edit, a), _unextended(edit, b)
    if _both_fit(edit, a, b, I32.bits, True) and edit.has_feature(features.SSE4_1):
        return instruction(edit, sse.PMULDQ, type, low, other_low)
    if _is_zero_half(edit, b, 0):
        shifted = instruction(edit, sse.PMULUDQ, type, low, edit.immediate(op.LSHR, b, I32.bits))
        return edit.immediate(op.SHL, shifted, I32.bits)
    cross = edit.constant(type, 0)
    for one, other in ((a, other_low), (b, low)):
        if not lane_facts.fits(edit, one, I32.bits, False) and not _is_zero_half(edit, one, 1):
            upper = edit.immediate(op.LSHR, one, I32.bits)
            cross = edit.binary(op.ADD, cross, instruction(edit, sse.PMULUDQ, type, upper, other))
    product = instruction(edit, sse.PMULUDQ, type, low, other_low)
    return edit.binary(op.ADD, product, edit.immediate(op.SHL, cross, I32.bits))


def _halves_of_products(edit: Editor, opcode: i64, a: i64, b: i64, half: i64) -> i64:
    """Multiply 32-bit lanes into 64 bits, every other one at a time, and keep the lower or the upper half of each."""
    type = edit.type(a)
    odd = [
        one if lane_facts.of(edit, one).alike else in_halves(edit, one, [1, NONE, 3, NONE]) for one in (a, b)
    ]
    products = [instruction(edit, opcode, type, a, b), instruction(edit, opcode, type, odd[0], odd[1])]
    if half and edit.has_feature(features.SSE4_1):
        return in_halves(edit, in_halves(edit, products[0], [1, NONE, 3, NONE]), [0, 5, 2, 7], products[1])
    kept = [in_halves(edit, product, [half, half + 2, NONE, NONE]) for product in products]
    return instruction(edit, sse.PUNPCKLDQ, type, kept[0], kept[1])


def multiply_high(edit: Editor, a: i64, b: i64, signed: bool) -> i64:
    """Return the upper halves of the products of 32-bit lanes, or NONE for any others."""
    if edit.type(a).element is not I32:
        return NONE
    if signed and edit.has_feature(features.SSE4_1):
        return _halves_of_products(edit, sse.PMULDQ, a, b, 1)
    high = _halves_of_products(edit, sse.PMULUDQ, a, b, 1)
    if signed:
        for one, other in ((a, b), (b, a)):
            high = edit.binary(
                op.SUB, high, edit.binary(op.AND, edit.immediate(op.ASHR, one, I32.bits - 1), other)
            )
    return high
