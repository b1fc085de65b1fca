"""Masked accesses, gathers and scatters. No lane that is off touches memory."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I64, Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.intrinsics.signatures import parse_type
from bitmill.legalise.vector import lanes, reductions, shuffles
from bitmill.support.tables import NONE
from bitmill.targets.x86_64.intrinsics import integers
from bitmill.targets.x86_64.intrinsics.call import Call, as_mask, first_lanes, padded
from bitmill.targets.x86_64.legalise import masked

_SCALES: Final = b"\1\2\4\10"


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
    signs = padded(
        edit, edit.resize(as_mask(edit, mask, count), _integers(call.type, count), True), call.type.count
    )
    pieces = max(len(edit.parts(others)), len(edit.parts(indices)))
    if pieces == 1:
        return masked.gather(edit, edit.type(others), base, indices, call.immediate, signs, others)
    halves: list[i64] = []
    for start in (0, count // 2):
        old, index, chosen = [shuffles.take(edit, one, start, count // 2) for one in (others, indices, signs)]
        halves.append(masked.gather(edit, edit.type(old), base, index, call.immediate, chosen, old))
    return edit.shuffle(halves[0], [lane for lane in range(count)], halves[1])


def _integers(type: Type, count: i64) -> Type:
    return shapes.vector_type(shapes.integer_type(type.element.bits), count)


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


def compress(edit: Editor, call: Call) -> i64:
    """Move the lanes that are on to the start of another vector."""
    vector, others, mask = call.operands
    copy = edit.scratch(call.type.size)
    edit.store(others, copy)
    reductions.masked_store(edit, vector, copy, mask, True)
    return edit.load(call.type, copy)


def expand(edit: Editor, call: Call) -> i64:
    """Move the first lanes to those of another vector that are on."""
    vector, others, mask = call.operands
    copy = edit.scratch(call.type.size)
    edit.store(vector, copy)
    return reductions.masked_load(edit, copy, mask, others, True)
