"""Compare lanes, and choose between them by the mask."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import predicates
from bitmill.ir.types import (
    FLOAT,
    I8,
    I16,
    I32,
    I64,
    V4I32,
    V8I16,
    V16I8,
)
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import bit
from bitmill.legalise.vector import lane_facts, lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise import sse_arithmetic
from bitmill.targets.x86_64.legalise.instructions import instruction

_EQUAL: Final = {I8: sse.PCMPEQB, I16: sse.PCMPEQW, I32: sse.PCMPEQD, I64: sse.PCMPEQQ}
_GREATER: Final = {I8: sse.PCMPGTB, I16: sse.PCMPGTW, I32: sse.PCMPGTD, I64: sse.PCMPGTQ}
# By the size of a lane, of which they read only the sign: the legacy form, and that of AVX.
_BLENDS: Final = {
    1: (sse.PBLENDVB, sse.VPBLENDVB),
    2: (sse.PBLENDVB, sse.VPBLENDVB),
    4: (sse.BLENDVPS, sse.VBLENDVPS),
    8: (sse.BLENDVPD, sse.VBLENDVPD),
}
_MASK_BITS: Final = {I8: sse.PMOVMSKB, I32: sse.MOVMSKPS, I64: sse.MOVMSKPD}


def compare(edit: Editor, predicate: i64, a: i64, b: i64) -> i64:
    """Return the mask of the lanes for which a predicate holds."""
    if predicate <= op.FLOAT_ANY:
        return _compare_floats(edit, predicate, a, b)
    if predicate == op.EQ:
        return _equal(edit, a, b)
    if predicate == op.NE:
        return edit.invert(_equal(edit, a, b))
    if predicates.unsigned(predicate) >= op.ULT:
        return compare(edit, predicates.swapped(predicate), b, a)
    type = edit.type(a)
    top = type.element.bits - 1
    if lane_facts.fits(edit, a, top, False) and lane_facts.fits(edit, b, top, False):
        predicate = op.SGE if predicates.allows_equal(predicate) else op.SGT
    if predicate == op.UGT or predicate == op.UGE:
        unsigned = _at_least(edit, a, b, predicate == op.UGT)
        if unsigned != NONE:
            return unsigned
    if predicates.allows_equal(predicate):
        return edit.invert(compare(edit, predicates.inverted(predicate), a, b))
    return _greater(edit, a, b, predicate == op.SGT)


def _at_least(edit: Editor, a: i64, b: i64, strictly: bool) -> i64:
    """Compare unsigned lanes through their minimum or their saturated difference, or return NONE."""
    type = edit.type(a)
    has_minimum = sse_arithmetic.direct_opcode(edit, op.UNSIGNED_MINIMUM, type.element) != NONE
    if not has_minimum and type.element is not I16:
        return NONE
    if strictly:
        above, below = lanes.uniform(edit, a), lanes.uniform(edit, b)
        if above:
            a = edit.constant(type, above - 1)
        elif below is not None and below != -1:
            b = edit.constant(type, below + 1)
        else:
            return edit.invert(_at_least(edit, b, a, False)) if has_minimum else i64(NONE)
    if has_minimum:
        return _equal(edit, edit.binary(op.UNSIGNED_MINIMUM, a, b), b)
    return _equal(edit, edit.binary(op.UNSIGNED_SATURATING_SUB, b, a), edit.constant(type, 0))


def _compare_floats(edit: Editor, predicate: i64, a: i64, b: i64) -> i64:
    opcode = sse.CMPPS if edit.type(a).element is FLOAT else sse.CMPPD
    mask = shapes.as_integers(edit.type(a))
    immediate, is_swapped = sse.comparison(predicate, edit.has_feature(features.AVX))
    if immediate != NONE:
        return edit.native(opcode, mask, b if is_swapped else a, a if is_swapped else b, immediate)
    unordered = _compare_floats(edit, op.FLOAT_UNORDERED, a, b)
    either = edit.binary(op.OR, unordered, _compare_floats(edit, op.FLOAT_EQUAL, a, b))
    return either if predicate & op.FLOAT_EQUAL else edit.invert(either)


def _equal(edit: Editor, a: i64, b: i64) -> i64:
    type = edit.type(a)
    if type.element is not I64 or edit.has_feature(features.SSE4_1):
        return instruction(edit, _EQUAL[type.element], type, a, b)
    halves = edit.native(sse.PCMPEQD, V4I32, a, b)
    return edit.native(sse.PAND, type, edit.shuffle(halves, [1, 0, 3, 2]), halves)


def _greater(edit: Editor, a: i64, b: i64, signed: bool) -> i64:
    type = edit.type(a)
    bits: int = type.element.bits
    flips = 0 if signed else bit(bits - 1)  # which makes the signed comparison an unsigned one
    if type.element is not I64 or edit.has_feature(features.SSE4_2):
        opcode = _GREATER[type.element]
        return instruction(
            edit, opcode, type, edit.immediate(op.XOR, a, flips), edit.immediate(op.XOR, b, flips)
        )
    if signed and lanes.uniform(edit, a) == 0:
        return edit.immediate(op.ASHR, b, bits - 1)
    if signed and lane_facts.fits(edit, a, I32.bits, True) and lane_facts.fits(edit, b, I32.bits, True):
        return edit.cast(op.BITCAST, edit.shuffle(edit.native(sse.PCMPGTD, V4I32, a, b), [0, 0, 2, 2]), type)
    flips |= bit(I32.bits - 1)  # the lower half of a word is always unsigned
    a, b = edit.immediate(op.XOR, a, flips), edit.immediate(op.XOR, b, flips)
    greater = edit.native(sse.PCMPGTD, V4I32, a, b)
    equal = edit.shuffle(edit.native(sse.PCMPEQD, V4I32, a, b), [1, 1, 3, 3])
    by_lower = edit.binary(op.AND, equal, edit.shuffle(greater, [0, 0, 2, 2]))
    return edit.native(sse.POR, type, by_lower, edit.shuffle(greater, [1, 1, 3, 3]))


def signs_of(edit: Editor, mask: i64) -> i64:
    """Return a register whose lanes have the signs of a mask's: for `x < 0`, that is `x`."""
    test, element = edit.value(mask), edit.type(mask).element
    is_sign_test = edit.is_native(mask, _GREATER[element]) and lanes.uniform(edit, test.a) == 0
    return test.b if is_sign_test and element is not I16 else mask


def select(edit: Editor, mask: i64, a: i64, b: i64) -> i64:
    """Choose the lanes of `a` where a mask is set, and of `b` elsewhere."""
    type = edit.type(a)
    opposite = sse_arithmetic.inverse_of(edit, mask)
    if opposite != NONE:
        mask, a, b = opposite, b, a
    simpler = _select_by_arithmetic(edit, mask, a, b)
    if simpler != NONE:
        return simpler
    first, second = edit.bits_of(a), edit.bits_of(b)
    is_logic = lanes.uniform(edit, first) in (0, -1) or lanes.uniform(edit, second) == 0
    if edit.has_feature(features.SSE4_1) and not is_logic:
        legacy, with_vex = _BLENDS[type.element.size]
        opcode = with_vex if edit.has_feature(features.AVX) else legacy
        return instruction(edit, opcode, type, b, a, 0, signs_of(edit, mask))
    if lanes.uniform(edit, first) != -1:
        second = edit.binary(op.AND, edit.invert(mask), second)
    return edit.cast(op.BITCAST, edit.binary(op.OR, edit.binary(op.AND, mask, first), second), type)


def _select_by_arithmetic(edit: Editor, mask: i64, a: i64, b: i64) -> i64:
    type, test = edit.type(a), edit.value(mask)
    if (
        edit.is_native(mask, sse.CMPPS) or edit.is_native(mask, sse.CMPPD)
    ) and test.imm & ~sse.NEGATED == sse.LESS_THAN:
        first, second = (b, a) if test.imm & sse.NEGATED else (a, b)
        if test.a == first and test.b == second:
            return edit.native(sse.MINPS if type.element is FLOAT else sse.MINPD, type, first, second)
        if test.a == second and test.b == first:
            return edit.native(sse.MAXPS if type.element is FLOAT else sse.MAXPD, type, first, second)
    for changed, same, is_inverted in ((a, b, False), (b, a, True)):
        for code in (op.ADD, op.SUB, op.OR, op.XOR):
            step = edit.origin(changed, code)
            if step is not None and step.a == same:
                return edit.binary(
                    code, same, edit.binary(op.AND, edit.invert(mask) if is_inverted else mask, step.b)
                )
    return NONE


def mask_bits(edit: Editor, mask: i64) -> i64:
    """Gather a bit from each lane of a mask into an I32."""
    type = edit.type(mask)
    if type.element is I16:
        halves = [*lanes.narrow_registers(edit, mask), edit.constant(V8I16, 0)]
        return edit.native(sse.PMOVMSKB, I32, edit.native(sse.PACKSSWB, V16I8, halves[0], halves[1]))
    if type.element is I8 and lanes.is_wide(type) and not edit.has_feature(features.AVX2):
        lower, upper = [mask_bits(edit, half) for half in lanes.narrow_registers(edit, mask)]
        return edit.binary(op.OR, lower, edit.immediate(op.SHL, upper, V16I8.count))
    return edit.native(_MASK_BITS[type.element], I32, signs_of(edit, mask))
