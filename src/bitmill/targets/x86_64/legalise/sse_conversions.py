"""Change the width of lanes, and convert them between integers and floats."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import (
    DOUBLE,
    FLOAT,
    HALF,
    I8,
    I32,
    I64,
    V4I32,
    V16I8,
    Type,
)
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats
from bitmill.legalise.numbers import bit, ones
from bitmill.legalise.vector import lane_facts, lanes, reloads
from bitmill.legalise.vector import shuffle_masks as patterns
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise import avx_shuffles, sse_packs, sse_shuffles
from bitmill.targets.x86_64.legalise.instructions import as_lanes

# By the sizes of the lanes before and after: the signed instruction, and the unsigned.
_EXTENSIONS: Final = {
    (1, 2): (sse.PMOVSXBW, sse.PMOVZXBW),
    (1, 4): (sse.PMOVSXBD, sse.PMOVZXBD),
    (1, 8): (sse.PMOVSXBQ, sse.PMOVZXBQ),
    (2, 4): (sse.PMOVSXWD, sse.PMOVZXWD),
    (2, 8): (sse.PMOVSXWQ, sse.PMOVZXWQ),
    (4, 8): (sse.PMOVSXDQ, sse.PMOVZXDQ),
}
# By the types of the lanes before and after. Integers are signed.
_CONVERSIONS: Final = {
    (I32, FLOAT): sse.CVTDQ2PS,
    (I32, DOUBLE): sse.CVTDQ2PD,
    (FLOAT, I32): sse.CVTTPS2DQ,
    (DOUBLE, I32): sse.CVTTPD2DQ,
    (FLOAT, DOUBLE): sse.CVTPS2PD,
    (DOUBLE, FLOAT): sse.CVTPD2PS,
    (HALF, FLOAT): sse.VCVTPH2PS,
    (FLOAT, HALF): sse.VCVTPS2PH,
}


def double_lanes(edit: Editor, register: i64, upper: bool, signed: bool, is_mask: bool) -> i64:
    """Double the width of half of the lanes with SSE2, by interleaving them with their upper parts."""
    type = edit.type(register)
    bits = type.element.bits
    wider = shapes.doubled_register(type)
    if not signed or lane_facts.fits(edit, register, bits - 1, False):
        return sse_shuffles.unpack(edit, register, edit.constant(type, 0), upper, wider)
    if is_mask:
        return sse_shuffles.unpack(edit, register, register, upper, wider)
    if type is V4I32:
        return sse_shuffles.unpack(edit, register, edit.immediate(op.ASHR, register, bits - 1), upper, wider)
    return edit.immediate(op.ASHR, sse_shuffles.unpack(edit, register, register, upper, wider), bits)


def extend(edit: Editor, vector: i64, register: Type, signed: bool) -> list[i64]:
    """Extend a vector with SSE4.1."""
    by_sign, by_zero = _EXTENSIONS[lanes.register_of(edit, vector).element.size, register.element.size]
    opcode = by_sign if signed else by_zero
    if lanes.is_wide(register) and not edit.has_feature(features.AVX2):
        return lanes.widen_registers(
            edit, _widen(edit, opcode, vector, shapes.register_type(register.element))
        )
    return _widen(edit, opcode, vector, register)


def _widen(edit: Editor, opcode: i64, vector: i64, register: Type) -> list[i64]:
    """Apply an instruction that fills a register from the first lanes of another to all of a vector."""
    sources, held = edit.parts(vector), lanes.register_of(edit, vector)
    size = register.count * held.element.size
    return [
        edit.native(
            opcode, register, _from_byte(edit, sources[n * size // held.size], n * size % held.size, size)
        )
        for n in range(lanes.register_count(edit.type(vector), register))
    ]


def _from_byte(edit: Editor, register: i64, offset: i64, size: i64) -> i64:
    """Return a 128-bit register that starts with some bytes of another."""
    piece = reloads.piece(edit, register, offset, size)
    if piece != NONE:
        return piece
    offset = 0 if lane_facts.of(edit, register).alike else offset
    if lanes.is_wide(edit.type(register)):
        register = lanes.half(edit, register, offset >= V16I8.size)
    wanted = patterns.consecutive(size, offset % V16I8.size) + [NONE] * (V16I8.size - size)
    return sse_shuffles.build(edit, register, NONE, wanted)


def truncate(edit: Editor, registers: list[i64], type: Type, is_mask: bool) -> list[i64]:
    """Pack integer lanes into registers of a type with narrower ones."""
    held = edit.type(registers[0])
    if len(registers) == 1 and not lanes.is_wide(held) and not is_mask and edit.has_feature(features.SSSE3):
        ratio = held.element.size // type.element.size
        lowest = [lane * ratio if lane < held.count else i64(NONE) for lane in range(type.count)]
        return [edit.shuffle(as_lanes(edit, registers[0], type.element), lowest)]
    if held.element is I64:
        registers = _lower_halves(edit, registers)
    if type.element is I32:
        return registers
    signed = True
    if not is_mask:
        registers, signed = sse_packs.fitted(edit, registers, type.element)
    return saturate(edit, registers, type, signed)


def _lower_halves(edit: Editor, registers: list[i64]) -> list[i64]:
    doubles = [as_lanes(edit, one, I32) for one in registers]
    count = edit.type(doubles[0]).count if len(doubles) > 1 else V4I32.count
    results = [edit.shuffle(a, patterns.alternate(count, 0), b) for a, b in lanes.pairs(doubles)]
    facts = [lane_facts.of(edit, one) for one in registers]
    unsigned_bits, signed_bits = (
        max([one.unsigned_bits for one in facts]),
        max([one.signed_bits for one in facts]),
    )
    return [lane_facts.note(edit, result, unsigned_bits, signed_bits, False) for result in results]


def saturate(edit: Editor, registers: list[i64], type: Type, signed: bool) -> list[i64]:
    """Clamp signed lanes of 16 or 32 bits to the range of narrower ones."""
    if edit.type(registers[0]).element is I32 and type.element is I8:
        registers = _halve(edit, registers, True)
    return _halve(edit, registers, signed)


def _halve(edit: Editor, registers: list[i64], signed: bool) -> list[i64]:
    if not lanes.is_wide(edit.type(registers[0])):
        return [sse_packs.within_halves(edit, a, b, signed) for a, b in lanes.pairs(registers)]
    if len(registers) > 1 and edit.has_feature(features.AVX2):
        return [
            avx_shuffles.swap_middle(edit, sse_packs.within_halves(edit, a, b, signed))
            for a, b in lanes.pairs(registers)
        ]
    packed = [_halve(edit, lanes.narrow_registers(edit, one), signed)[0] for one in registers]
    return packed if len(packed) == 1 else lanes.widen_registers(edit, packed)


def convert(edit: Editor, value: Value) -> i64:
    """Build a cast of a whole vector, or return NONE."""
    code, type, source = value.op, value.type, edit.type(value.a).element
    registers = edit.parts(value.a)
    if edit.is_strict() and (source is I64 or code == op.UITOFP):
        # When rounding down, those give a negative zero.
        return NONE
    if source is I64 and (code == op.SITOFP or code == op.UITOFP):
        return _from_words(edit, value)
    if code == op.UITOFP and not all(lane_facts.fits(edit, one, I32.bits - 1, False) for one in registers):
        return _from_unsigned(edit, value.a, type)
    if code == op.FPTOUI and type.element is I32:
        return _to_unsigned(edit, value.a, type)
    opcode = _CONVERSIONS.get((source, type.element), NONE)
    if opcode == NONE:
        return NONE
    register = lanes.register_for(edit, type)
    if source.bits < type.element.bits:
        return edit.bundle(type, _widen(edit, opcode, value.a, register))
    if source.bits == type.element.bits:
        return edit.bundle(type, [edit.native(opcode, register, one) for one in registers])
    narrow, mode = lanes.usual_register(type), sse.CURRENT_ROUNDING if type.element is HALF else 0
    results = [edit.native(opcode, narrow, one, NONE, mode) for one in registers]
    if len(results) > 1 and not lanes.is_wide(edit.type(registers[0])):
        results = [edit.shuffle(a, [0, 1, 4, 5], b) for a, b in lanes.pairs(results)]
    return lanes.from_narrow(edit, type, results)


def _from_words(edit: Editor, value: Value) -> i64:
    type, words, signed = value.type, value.a, value.op == op.SITOFP
    if all(
        lane_facts.fits(edit, one, I32.bits if signed else I32.bits - 1, signed) for one in edit.parts(words)
    ):
        return edit.cast(op.SITOFP, edit.resize(words, shapes.vector_type(I32, type.count)), type)
    return _by_halves(edit, words, type, signed) if type.element is DOUBLE else i64(NONE)


def _from_unsigned(edit: Editor, words: i64, type: Type) -> i64:
    if type.element is FLOAT:
        return _by_halves(edit, words, type, False)
    unit = float_formats.power_of_two(DOUBLE, float_formats.fraction_bits(DOUBLE))
    biased = edit.immediate(op.OR, edit.resize(words, shapes.vector_type(I64, type.count)), unit)
    return edit.immediate(op.FSUB, edit.cast(op.BITCAST, biased, type), unit)


def _by_halves(edit: Editor, integers: i64, type: Type, signed: bool) -> i64:
    """Set each half of an integer into the fraction of a large float. Both are then exact, so only their sum rounds."""
    element = type.element
    fraction, half = float_formats.fraction_bits(element), int(element.bits) // 2
    unit, large = (
        float_formats.power_of_two(element, fraction),
        float_formats.power_of_two(element, fraction + half),
    )
    large |= bit(half - 1) if signed else 0  # which makes the upper half unsigned
    lower = edit.bundle(
        edit.type(integers), [_with_upper_halves(edit, one, unit) for one in edit.parts(integers)]
    )
    upper = edit.immediate(op.XOR, edit.immediate(op.LSHR, integers, half), large)
    excess = large | bit(fraction - half)  # the sum of both constants
    return edit.binary(
        op.FADD,
        edit.immediate(op.FSUB, edit.cast(op.BITCAST, upper, type), excess),
        edit.cast(op.BITCAST, lower, type),
    )


def _with_upper_halves(edit: Editor, register: i64, constant: int) -> i64:
    type = edit.type(register)
    if not edit.has_feature(features.SSE4_1):
        return edit.immediate(op.OR, edit.immediate(op.AND, register, ones(type.element.bits // 2)), constant)
    choices = [lane % 2 for lane in range(2 * type.count)]
    return sse_shuffles.blend(edit, register, edit.constant(type, constant), choices)


def _to_unsigned(edit: Editor, numbers: i64, type: Type) -> i64:
    """From 2^31 up, the signed conversion gives just the top bit."""
    top = I32.bits - 1
    low = edit.cast(op.FPTOSI, numbers, type)
    reduced = edit.immediate(op.FSUB, numbers, float_formats.power_of_two(edit.type(numbers).element, top))
    rest = edit.binary(op.AND, edit.cast(op.FPTOSI, reduced, type), edit.immediate(op.ASHR, low, top))
    return edit.binary(op.OR, low, rest)
