"""Masked accesses, gathers and scatters. No lane that is off is written, or can fault."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I1, I32, I64, PTR, Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.intrinsics.signatures import parse_type
from bitmill.legalise.vector import lanes, reductions, shuffles
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features
from bitmill.targets.x86_64.intrinsics import integers, narrow_accesses, packing
from bitmill.targets.x86_64.intrinsics.call import Call, as_mask, first_lanes, padded, spread_mask
from bitmill.targets.x86_64.legalise import masked

_SCALES: Final = b"\1\2\4\10"
_WIDTHS: Final = (128, 256, 512)


def load(edit: Editor, call: Call) -> i64:
    """Load a vector from any address."""
    return edit.load(call.type, call.operands[0])


def masked_load(edit: Editor, call: Call) -> i64:
    """Load the lanes whose mask is negative, and zeros."""
    return masked.load(edit, call.operands[0], call.operands[1], lanes.register_for(edit, call.type))


def masked_store(edit: Editor, call: Call) -> i64:
    """Store the lanes whose mask is negative."""
    return masked.store(edit, call.operands[0], call.operands[1], call.operands[2])


def narrow_store(edit: Editor, call: Call) -> i64:
    """Store the lanes that are on, as the type that the row names first."""
    vector = integers.narrowed(edit, call, call.operands[1], parse_type(call.row.details[0]))
    if edit.is_integer(call.operands[2], -1):
        return edit.store(vector, call.operands[0])
    mask = as_mask(edit, call.operands[2], edit.type(vector).count)
    reductions.masked_store(edit, vector, call.operands[0], mask, False)
    return vector


def gather(edit: Editor, call: Call) -> i64:
    """The operands are the lanes that are off, the base, the indices and the mask."""
    others, base, indices, mask = call.operands
    if int(call.immediate) not in _SCALES:
        return NONE
    if edit.type(mask).bits == call.type.bits:  # as AVX2 has it
        return masked.gather(edit, edit.type(others), base, indices, call.immediate, mask, others)
    count = min(call.type.count, edit.type(indices).count)
    signs = padded(edit, spread_mask(edit, as_mask(edit, mask, count), call.type.element), call.type.count)
    pieces = max(len(edit.parts(others)), len(edit.parts(indices)))
    if pieces == 1:
        return masked.gather(edit, edit.type(others), base, indices, call.immediate, signs, others)
    halves: list[i64] = []
    for start in (0, count // 2):
        old, index, chosen = [shuffles.take(edit, one, start, count // 2) for one in (others, indices, signs)]
        halves.append(masked.gather(edit, edit.type(old), base, index, call.immediate, chosen, old))
    return edit.shuffle(halves[0], [lane for lane in range(count)], halves[1])


def scatter(edit: Editor, call: Call) -> i64:
    """The operands are the base, the mask, the indices and the lanes."""
    base, mask, indices, vector = call.operands
    if int(call.immediate) not in _SCALES:
        return NONE
    count = min(edit.type(vector).count, edit.type(indices).count)
    words = shapes.vector_type(I64, count)
    offsets = edit.immediate(
        op.MUL, edit.resize(first_lanes(edit, indices, count), words, True), call.immediate
    )
    addresses = edit.binary(op.ADD, shuffles.splat(edit, words, base), offsets)
    reductions.masked_store(
        edit, first_lanes(edit, vector, count), addresses, as_mask(edit, mask, count), False
    )
    return vector


def _is_whole_registers(type: Type) -> bool:
    return type.bits in _WIDTHS and lanes.in_registers(type) and type.element not in (I1, PTR)


def load_lanes(edit: Editor, address: i64, mask: i64, others: i64, packs: bool) -> i64:
    """Build a masked load that only AVX-512 has an instruction for, or return NONE."""
    type = edit.type(others)
    if not _is_whole_registers(type):
        return NONE
    if packs:
        return packing.load(edit, address, mask, others) if edit.has_feature(features.BMI2) else i64(NONE)
    return narrow_accesses.load(edit, address, mask, others) if type.element.bits < I32.bits else i64(NONE)


def store_lanes(edit: Editor, address: i64, mask: i64, vector: i64, packs: bool) -> bool:
    """Build a masked store that only AVX-512 has an instruction for, and tell whether that could be done."""
    type = edit.type(vector)
    is_possible = edit.has_feature(features.BMI2) if packs else type.element.bits < I32.bits
    if not is_possible or not _is_whole_registers(type):
        return False
    if packs:
        packing.store(edit, address, mask, vector)
    else:
        narrow_accesses.store(edit, address, mask, vector)
    return True
