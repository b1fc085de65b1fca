"""Masked accesses, gathers and scatters. No lane that is off touches memory."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I64
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.intrinsics.signatures import parse_type
from bitmill.legalise.vector import reductions, shuffles
from bitmill.support.tables import NONE
from bitmill.targets.x86_64.intrinsics import integers
from bitmill.targets.x86_64.intrinsics.call import Call, as_mask, first_lanes, padded

_SCALES: Final = b"\1\2\4\10"


def load(edit: Editor, call: Call) -> i64:
    """Load a vector from any address."""
    return edit.load(call.type, call.operands[0])


def masked_load(edit: Editor, call: Call) -> i64:
    """Load the lanes whose mask is negative, and zeros."""
    mask = as_mask(edit, call.operands[1], call.type.count)
    return reductions.masked_load(edit, call.operands[0], mask, edit.constant(call.type, 0), False)


def masked_store(edit: Editor, call: Call) -> i64:
    """Store the lanes whose mask is negative."""
    vector = call.operands[2]
    mask = as_mask(edit, call.operands[1], edit.type(vector).count)
    reductions.masked_store(edit, vector, call.operands[0], mask, False)
    return vector


def narrow_store(edit: Editor, call: Call) -> i64:
    """Store the lanes that are on, as the type that the row names first."""
    vector = integers.narrowed(edit, call, call.operands[1], parse_type(call.row.details[0]))
    if edit.is_integer(call.operands[2], -1):
        return edit.store(vector, call.operands[0])
    mask = as_mask(edit, call.operands[2], edit.type(vector).count)
    reductions.masked_store(edit, vector, call.operands[0], mask, False)
    return vector


def _addresses(edit: Editor, base: i64, indices: i64, scale: i64, count: i64) -> i64:
    words = shapes.vector_type(I64, count)
    offsets = edit.immediate(op.MUL, edit.resize(first_lanes(edit, indices, count), words, True), scale)
    return edit.binary(op.ADD, shuffles.splat(edit, words, base), offsets)


def gather(edit: Editor, call: Call) -> i64:
    """The operands are the lanes that are off, the base, the indices and the mask."""
    others, base, indices, mask = call.operands
    if int(call.immediate) not in _SCALES:
        return NONE
    count = min(call.type.count, edit.type(indices).count)
    addresses = _addresses(edit, base, indices, call.immediate, count)
    loaded = reductions.masked_load(
        edit, addresses, as_mask(edit, mask, count), first_lanes(edit, others, count), False
    )
    return padded(edit, loaded, call.type.count)


def scatter(edit: Editor, call: Call) -> i64:
    """The operands are the base, the mask, the indices and the lanes."""
    base, mask, indices, vector = call.operands
    if int(call.immediate) not in _SCALES:
        return NONE
    count = min(edit.type(vector).count, edit.type(indices).count)
    addresses = _addresses(edit, base, indices, call.immediate, count)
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
