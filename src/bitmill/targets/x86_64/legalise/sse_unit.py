"""Build operations on vector registers from SSE2 instructions."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import predicates
from bitmill.ir.types import DOUBLE, FLOAT, I8, I32, V2F64, V2I64, V4F32, V4I32, V8I16, V16I8, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor, VectorUnit
from bitmill.legalise.float import float_formats
from bitmill.legalise.numbers import bit, ones
from bitmill.legalise.vector import lane_facts, lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise import sse_arithmetic, sse_shuffles

_EQUAL: Final = {V16I8: sse.PCMPEQB, V8I16: sse.PCMPEQW, V4I32: sse.PCMPEQD}
_GREATER: Final = {V16I8: sse.PCMPGTB, V8I16: sse.PCMPGTW, V4I32: sse.PCMPGTD}
_MASK_BITS: Final = {V16I8: sse.PMOVMSKB, V4I32: sse.MOVMSKPS, V2I64: sse.MOVMSKPD}

# The immediates of CMPPS. Adding `_NEGATED` gives the opposite.
_FLOAT_LESS: Final = 1
_FLOAT_TESTS: Final = {
    op.FLOAT_EQUAL: 0,
    op.FLOAT_LESS: _FLOAT_LESS,
    op.FLOAT_LESS | op.FLOAT_EQUAL: 2,
    op.FLOAT_UNORDERED: 3,
}
_NEGATED: Final = 4


@final
class SseUnit(VectorUnit):
    """The vector unit that every x86-64 processor has."""

    def operation(self, edit: Editor, value: Value) -> i64:
        return sse_arithmetic.build(edit, value)

    def compare(self, edit: Editor, predicate: i64, a: i64, b: i64) -> i64:
        if predicate <= op.FLOAT_ANY:
            return _compare_floats(edit, predicate, a, b)
        type = edit.type(a)
        top = type.element.bits - 1
        if predicate == op.EQ:
            return _equal(edit, a, b)
        if predicate == op.NE:
            return edit.invert(_equal(edit, a, b))
        if predicates.unsigned(predicate) >= op.ULT:
            return self.compare(edit, predicates.swapped(predicate), b, a)
        if lane_facts.fits(edit, a, top, False) and lane_facts.fits(edit, b, top, False):
            predicate = op.SGE if predicates.allows_equal(predicate) else op.SGT
        limit = lanes.uniform(edit, a)
        if predicate == op.UGT and limit and type.element.bits < I32.bits:
            a, predicate = edit.constant(type, limit - 1), op.UGE
        if predicate == op.UGE and type.element.bits < I32.bits:
            excess = edit.binary(op.UNSIGNED_SATURATING_SUB, b, a)
            return _equal(edit, excess, edit.constant(type, 0))
        if predicates.allows_equal(predicate):
            return edit.invert(self.compare(edit, predicates.inverted(predicate), a, b))
        return _greater(edit, a, b, predicate == op.SGT)

    def select(self, edit: Editor, mask: i64, a: i64, b: i64) -> i64:
        type = edit.type(a)
        opposite = sse_arithmetic.inverse_of(edit, mask)
        if opposite != NONE:
            mask, a, b = opposite, b, a
        test = edit.value(mask)
        if (edit.is_native(mask, sse.CMPPS) or edit.is_native(mask, sse.CMPPD)) and test.imm == _FLOAT_LESS:
            if test.a == a and test.b == b:
                return edit.native(sse.MINPS if type is V4F32 else sse.MINPD, type, a, b)
            if test.a == b and test.b == a:
                return edit.native(sse.MAXPS if type is V4F32 else sse.MAXPD, type, a, b)
        for changed, same, chosen in ((a, b, mask), (b, a, edit.invert(mask))):
            for code in (op.ADD, op.SUB, op.OR, op.XOR):
                step = edit.origin(changed, code)
                if step is not None and step.a == same:
                    return edit.binary(code, same, edit.binary(op.AND, chosen, step.b))
        first = edit.bits_of(a)
        if lanes.uniform(edit, first) != -1:
            second = edit.binary(op.AND, edit.invert(mask), edit.bits_of(b))
        else:
            second = edit.bits_of(b)
        return edit.cast(op.BITCAST, edit.binary(op.OR, edit.binary(op.AND, mask, first), second), type)

    def extend(self, edit: Editor, register: i64, upper: bool, signed: bool, is_mask: bool) -> i64:
        type = edit.type(register)
        bits = type.element.bits
        wider = shapes.doubled_register(type)
        if not signed or lane_facts.fits(edit, register, bits - 1, False):
            return sse_shuffles.unpack(edit, register, edit.constant(type, 0), upper, wider)
        if is_mask:
            return sse_shuffles.unpack(edit, register, register, upper, wider)
        if type is V4I32:
            return sse_shuffles.unpack(
                edit, register, edit.immediate(op.ASHR, register, bits - 1), upper, wider
            )
        return edit.immediate(op.ASHR, sse_shuffles.unpack(edit, register, register, upper, wider), bits)

    def truncate(self, edit: Editor, registers: list[i64], type: Type, is_mask: bool) -> list[i64]:
        return sse_shuffles.pack(edit, registers, type, is_mask)

    def saturate(self, edit: Editor, registers: list[i64], type: Type, signed: bool) -> list[i64]:
        if edit.type(registers[0]) is V2I64 or (type is V8I16 and not signed):
            return []
        return sse_shuffles.saturate(edit, registers, type, signed)

    def convert(self, edit: Editor, value: Value) -> i64:
        code = value.op
        type = value.type
        source = edit.type(value.a).element
        registers = edit.parts(value.a)
        if code == op.UITOFP and source is I32:
            if not all(lane_facts.fits(edit, one, I32.bits - 1, False) for one in registers):
                return _from_unsigned(edit, value.a, type)
            code = op.SITOFP
        if code == op.FPTOUI and type.element is I32:
            return _to_unsigned(edit, value.a, type)
        if code == op.FPEXT or (code == op.SITOFP and source is I32 and type.element is DOUBLE):
            opcode = sse.CVTPS2PD if code == op.FPEXT else sse.CVTDQ2PD
            halves = [
                edit.shuffle(registers[n // 2], [2, 3, NONE, NONE]) if n % 2 else registers[n // 2]
                for n in range(lanes.register_count(type, V2F64))
            ]
            return edit.bundle(type, [edit.native(opcode, V2F64, half) for half in halves])
        if code == op.SITOFP and source is I32:
            return edit.bundle(type, [edit.native(sse.CVTDQ2PS, V4F32, one) for one in registers])
        if code == op.FPTOSI and source is FLOAT and type.element is I32:
            return edit.bundle(type, [edit.native(sse.CVTTPS2DQ, V4I32, one) for one in registers])
        if code == op.FPTRUNC or (code == op.FPTOSI and type.element is I32):
            opcode = sse.CVTPD2PS if code == op.FPTRUNC else sse.CVTTPD2DQ
            halves = [edit.native(opcode, lanes.usual_register(type), one) for one in registers]
            return edit.bundle(
                type, [_join_halves(edit, halves[n : n + 2]) for n in range(0, len(halves), 2)]
            )
        return NONE

    def shuffle(self, edit: Editor, a: i64, b: i64, shuffle_mask: list[i64]) -> i64:
        return edit.cast(op.BITCAST, sse_shuffles.build(edit, a, b, shuffle_mask), edit.type(a))

    def mask_bits(self, edit: Editor, mask: i64) -> i64:
        if edit.type(mask) is V8I16:
            mask = edit.native(sse.PACKSSWB, V16I8, mask, edit.constant(V8I16, 0))
        return edit.native(_MASK_BITS[edit.type(mask)], I32, mask)

    def reduce(self, edit: Editor, code: i64, vector: i64) -> i64:
        type = edit.type(vector)
        if code != op.ADD or type.element is not I8 or type.count % V8I16.count:
            return NONE
        sums = edit.native(sse.PSADBW, V2I64, edit.parts(vector)[0], edit.constant(V16I8, 0))
        if type.legal:
            sums = edit.binary(op.ADD, sums, edit.shuffle(sums, [1, NONE]))
        return edit.resize(lanes.get(edit, sums, 0), I8)


def _join_halves(edit: Editor, halves: list[i64]) -> i64:
    return halves[0] if len(halves) == 1 else edit.shuffle(halves[0], [0, 1, 4, 5], halves[1])


def _compare_floats(edit: Editor, predicate: i64, a: i64, b: i64) -> i64:
    opcode = sse.CMPPS if edit.type(a) is V4F32 else sse.CMPPD
    mask = shapes.as_integers(edit.type(a))
    for order, left, right in ((predicate, a, b), (predicates.swapped(predicate), b, a)):
        if order in _FLOAT_TESTS:
            return edit.native(opcode, mask, left, right, _FLOAT_TESTS[order])
        if predicates.inverted(order) in _FLOAT_TESTS:
            return edit.native(opcode, mask, left, right, _FLOAT_TESTS[predicates.inverted(order)] + _NEGATED)
    unordered = _compare_floats(edit, op.FLOAT_UNORDERED, a, b)
    either = edit.binary(op.OR, unordered, _compare_floats(edit, op.FLOAT_EQUAL, a, b))
    return either if predicate & op.FLOAT_EQUAL else edit.invert(either)


def _equal(edit: Editor, a: i64, b: i64) -> i64:
    type = edit.type(a)
    if type is not V2I64:
        return edit.native(_EQUAL[type], type, a, b)
    if edit.has_feature(features.SSE4_1):
        return edit.native(sse.PCMPEQQ, type, a, b)
    halves = edit.native(sse.PCMPEQD, V4I32, a, b)
    return edit.native(sse.PAND, type, edit.shuffle(halves, [1, 0, 3, 2]), halves)


def _greater(edit: Editor, a: i64, b: i64, signed: bool) -> i64:
    type = edit.type(a)
    bits: int = type.element.bits
    if type is V2I64 and signed and lanes.uniform(edit, a) == 0:
        return edit.immediate(op.ASHR, b, bits - 1)
    if (
        type is V2I64
        and signed
        and lane_facts.fits(edit, a, I32.bits, True)
        and lane_facts.fits(edit, b, I32.bits, True)
    ):
        return edit.cast(op.BITCAST, edit.shuffle(edit.native(sse.PCMPGTD, V4I32, a, b), [0, 0, 2, 2]), type)
    if type is V2I64 and edit.has_feature(features.SSE4_2):
        flip = 0 if signed else bit(bits - 1)
        return edit.native(
            sse.PCMPGTQ, type, edit.immediate(op.XOR, a, flip), edit.immediate(op.XOR, b, flip)
        )
    # Flipping a sign bit makes the signed comparison an unsigned one; the lower half of a word always needs that.
    flips = (0 if signed else bit(bits - 1)) | (bit(I32.bits - 1) if type is V2I64 else 0)
    a = edit.immediate(op.XOR, a, flips)
    b = edit.immediate(op.XOR, b, flips)
    if type is not V2I64:
        return edit.native(_GREATER[type], type, a, b)
    greater = edit.native(sse.PCMPGTD, V4I32, a, b)
    equal = edit.shuffle(edit.native(sse.PCMPEQD, V4I32, a, b), [1, 1, 3, 3])
    by_lower = edit.binary(op.AND, equal, edit.shuffle(greater, [0, 0, 2, 2]))
    return edit.native(sse.POR, type, by_lower, edit.shuffle(greater, [1, 1, 3, 3]))


def _from_unsigned(edit: Editor, words: i64, type: Type) -> i64:
    """Convert halves that are exact, so that only their sum rounds."""
    if type.element is DOUBLE:
        unit = float_formats.power_of_two(DOUBLE, float_formats.fraction_bits(DOUBLE))
        biased = edit.immediate(op.OR, edit.resize(words, shapes.as_integers(type)), unit)
        return edit.immediate(op.FSUB, edit.cast(op.BITCAST, biased, type), unit)
    half = V8I16.element.bits
    upper = edit.cast(op.SITOFP, edit.immediate(op.LSHR, words, half), type)
    lower = edit.cast(op.SITOFP, edit.immediate(op.AND, words, ones(half)), type)
    return edit.binary(
        op.FADD, edit.immediate(op.FMUL, upper, float_formats.power_of_two(FLOAT, half)), lower
    )


def _to_unsigned(edit: Editor, numbers: i64, type: Type) -> i64:
    """From 2^31 up, the signed conversion gives just the top bit."""
    top = I32.bits - 1
    low = edit.cast(op.FPTOSI, numbers, type)
    reduced = edit.immediate(op.FSUB, numbers, float_formats.power_of_two(edit.type(numbers).element, top))
    rest = edit.binary(op.AND, edit.cast(op.FPTOSI, reduced, type), edit.immediate(op.ASHR, low, top))
    return edit.binary(op.OR, low, rest)
