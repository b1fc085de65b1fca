"""AVX-512's masked loads and stores of bytes and words, which AVX2 has only for wider lanes."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I32, I64, PTR, Type
from bitmill.legalise.control import Conditional, Loop
from bitmill.legalise.editor import Editor
from bitmill.legalise.intrinsics.signatures import with_lanes
from bitmill.legalise.vector import reductions
from bitmill.targets.x86_64.intrinsics.call import mask_bits, spread_mask

_PAGE_SIZE: Final = 4096


def load(edit: Editor, address: i64, mask: i64, others: i64) -> i64:
    """A vector within one page, of which some lane is on, can be read whole. Any other is copied lane by lane."""
    type, bits = edit.type(others), mask_bits(edit, mask)
    offset = edit.immediate(op.AND, edit.resize(address, I32), _PAGE_SIZE - 1)
    may_fault = edit.binary(
        op.OR, edit.test(op.UGT, offset, _PAGE_SIZE - type.size), edit.test(op.EQ, bits, 0)
    )
    copy = edit.scratch(type.size)
    careful = Conditional(edit, may_fault, True)
    _copy_lanes(edit, copy, address, bits, type.element)
    return edit.select(mask, edit.load(type, careful.merge(copy, address)), others)


def store(edit: Editor, address: i64, mask: i64, vector: i64) -> None:
    """Each four bytes that are all on go as one lane. What remains, seldom more than three, is copied lane by lane."""
    type = edit.type(vector)
    chosen = spread_mask(edit, mask, type.element)
    whole = edit.test(op.EQ, with_lanes(edit, chosen, I32), -1)
    reductions.masked_store(edit, with_lanes(edit, vector, I32), address, whole, False)
    done = with_lanes(edit, spread_mask(edit, whole, I32), type.element)
    rest = mask_bits(edit, edit.test(op.SLT, edit.binary(op.XOR, chosen, done), 0))
    copy = edit.scratch(type.size)
    edit.store(vector, copy)
    _copy_lanes(edit, address, copy, rest, type.element)


def _copy_lanes(edit: Editor, target: i64, source: i64, bits: i64, element: Type) -> None:
    any_lane = Conditional(edit, edit.test(op.NE, bits, 0))
    loop = Loop(edit, [edit.resize(bits, I64)])
    left = loop.variables[0]
    lowest = edit.new(op.TRAILING_ZEROS, I64, left)
    lowest.imm = 1
    lane = edit.make(lowest)
    edit.store(
        edit.load(element, lane_address(edit, source, lane, element)),
        lane_address(edit, target, lane, element),
    )
    left = edit.binary(op.AND, left, edit.immediate(op.ADD, left, -1))
    loop.repeat_if(edit.test(op.NE, left, 0), [left])
    any_lane.end()


def lane_address(edit: Editor, base: i64, lane: i64, element: Type) -> i64:
    """Return where the lane with a variable number is."""
    address = edit.new(op.ADDRESS, PTR, base, edit.resize(lane, I64))
    address.aux = element.size
    return edit.make(address)
