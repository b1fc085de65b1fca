"""Move the lanes that are on to the start of a vector, and back, as AVX-512's compress and expand do.

BMI2 does that to the bytes of a word. Narrow lanes go through it themselves, and wider ones are permuted by a word of
indices that has.

    mask 0b01100101:  pext(07 06 05 04 03 02 01 00, 00 FF FF 00 00 FF 00 FF)  =  00 00 00 00 06 05 02 00
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I8, I32, I64, Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.intrinsics.signatures import with_lanes
from bitmill.legalise.numbers import ones, repeated
from bitmill.legalise.vector import lanes, reductions, shuffles
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.intrinsics.call import Call, mask_bits, spread_mask, vector_of
from bitmill.targets.x86_64.intrinsics.narrow_accesses import lane_address

_ASCENDING: Final = 0x0706050403020100


def compress(edit: Editor, call: Call) -> i64:
    """Move the lanes that are on to the start of another vector."""
    vector, others, mask = call.operands
    if edit.has_feature(features.BMI2):
        return edit.select(_leading(edit, call.type, _count(edit, mask)), _packed(edit, vector, mask), others)
    copy = edit.scratch(call.type.size)
    edit.store(others, copy)
    reductions.masked_store(edit, vector, copy, mask, True)
    return edit.load(call.type, copy)


def expand(edit: Editor, call: Call) -> i64:
    """Move the first lanes to those of another vector that are on."""
    vector, others, mask = call.operands
    if edit.has_feature(features.BMI2):
        return edit.select(mask, _unpacked(edit, vector, mask), others)
    copy = edit.scratch(call.type.size)
    edit.store(vector, copy)
    return reductions.masked_load(edit, copy, mask, others, True)


def store(edit: Editor, address: i64, mask: i64, vector: i64) -> None:
    """Build `llvm.masked.compressstore`. A register at a time, wide lanes need not pass through the stack."""
    type = edit.type(vector)
    step = lanes.register_of(edit, vector).count if type.element.bits >= I32.bits else type.count
    for start in range(0, type.count, step):
        piece, chosen = shuffles.take(edit, vector, start, step), shuffles.take(edit, mask, start, step)
        count = _count(edit, chosen)
        leading = _leading(edit, edit.type(piece), count)
        reductions.masked_store(edit, _packed(edit, piece, chosen), address, leading, False)
        address = lane_address(edit, address, count, type.element)


def load(edit: Editor, address: i64, mask: i64, others: i64) -> i64:
    """Build `llvm.masked.expandload`."""
    type = edit.type(others)
    leading = _leading(edit, type, _count(edit, mask))
    loaded = reductions.masked_load(edit, address, leading, edit.constant(type, 0), False)
    return edit.select(mask, _unpacked(edit, loaded, mask), others)


def _count(edit: Editor, mask: i64) -> i64:
    return edit.unary(op.POPULATION_COUNT, edit.resize(mask_bits(edit, mask), I64))


def _leading(edit: Editor, type: Type, count: i64) -> i64:
    """Return the mask of so many first lanes."""
    numbers = vector_of(edit, shapes.integer_type(type.element.bits), [lane for lane in range(type.count)])
    integers = edit.type(numbers)
    return edit.compare(op.SGT, shuffles.splat(edit, integers, edit.resize(count, integers.element)), numbers)


def _pieces(edit: Editor, mask: i64, element: Type) -> tuple[Type, list[i64]]:
    """Return the unit that moves, and for each piece of the vector, a bit for each of its units that is on."""
    if element.bits >= I32.bits:
        registers = edit.parts(with_lanes(edit, spread_mask(edit, mask, element), I32))
        return I32, [edit.resize(edit.native(sse.MOVMSKPS, I32, register), I64) for register in registers]
    bits, step = edit.resize(mask_bits(edit, mask), I64), I64.bits // element.bits
    starts = range(0, edit.type(mask).count, step)
    return element, [
        edit.immediate(op.AND, edit.immediate(op.LSHR, bits, start), ones(step)) for start in starts
    ]


def _move(edit: Editor, opcode: i64, piece: i64, bits: i64) -> i64:
    """Apply PEXT or PDEP to the lanes of a register of I32s."""
    type = edit.type(piece)
    order = _move_fields(edit, opcode, edit.constant(I64, _ASCENDING), bits, I8)
    as_bytes = edit.cast(op.BITCAST, order, shapes.vector_type(I8, I64.size))
    indices = edit.resize(shuffles.take(edit, as_bytes, 0, type.count), type)
    if lanes.is_wide(type):
        return edit.native(sse.VPERMD, type, indices, piece)
    return edit.native(sse.VPERMILPS, type, piece, indices)


def _move_fields(edit: Editor, opcode: i64, word: i64, bits: i64, field: Type) -> i64:
    lowest = edit.native(
        sse.PDEP, I64, bits, edit.constant(I64, repeated(1, field.bits, I64.bits // field.bits))
    )
    return edit.native(opcode, I64, word, edit.immediate(op.MUL, lowest, ones(field.bits)))


def _packed(edit: Editor, vector: i64, mask: i64) -> i64:
    """Return the lanes that are on, and then junk."""
    type = edit.type(vector)
    unit, chosen = _pieces(edit, mask, type.element)
    if unit is I32:
        registers = edit.parts(with_lanes(edit, vector, I32))
        moved = [_move(edit, sse.PEXT, registers[n], chosen[n]) for n in range(len(chosen))]
    else:
        words = lanes.split(edit, with_lanes(edit, vector, I64))
        moved = [_move_fields(edit, sse.PEXT, words[n], chosen[n], unit) for n in range(len(chosen))]
    if len(moved) == 1:
        return with_lanes(edit, moved[0], type.element)
    copy = address = edit.scratch(type.size)
    for n in range(len(moved)):
        edit.store(moved[n], address)
        address = lane_address(edit, address, edit.unary(op.POPULATION_COUNT, chosen[n]), unit)
    return edit.load(type, copy)


def _unpacked(edit: Editor, vector: i64, mask: i64) -> i64:
    """Return a vector's first lanes in those that are on, and junk in the others."""
    type = edit.type(vector)
    unit, chosen = _pieces(edit, mask, type.element)
    whole = with_lanes(edit, vector, I32 if unit is I32 else I64)
    if len(chosen) == 1:
        return with_lanes(edit, _move(edit, sse.PDEP, whole, chosen[0]), type.element)
    address = edit.scratch(type.size)
    edit.store(vector, address)
    moved: list[i64] = []
    for bits in chosen:
        if unit is I32:
            moved.append(_move(edit, sse.PDEP, edit.load(lanes.register_of(edit, whole), address), bits))
        else:
            moved.append(_move_fields(edit, sse.PDEP, edit.load(I64, address), bits, unit))
        address = lane_address(edit, address, edit.unary(op.POPULATION_COUNT, bits), unit)
    joined = (
        edit.bundle(edit.type(whole), moved) if unit is I32 else lanes.join(edit, edit.type(whole), moved)
    )
    return with_lanes(edit, joined, type.element)
