"""Expand AVX-512's look-ups by variable indices, which reach across as many as four of AVX2's registers."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I8, I16, I32, I64, Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.intrinsics.signatures import with_lanes
from bitmill.legalise.numbers import log2
from bitmill.legalise.vector import lanes
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.intrinsics.call import Call, on_registers, vector_of


def permute(edit: Editor, call: Call) -> i64:
    """The second operand has the indices, which count the lanes of the first and then those of any third."""
    tables, indices = call.operands[::2], call.operands[1]
    known = _constant_lanes(edit, indices)
    if known:
        limit = len(tables) * call.type.count
        return edit.shuffle(tables[0], [index % limit for index in known], tables[-1])
    unit = I32 if call.type.element.bits >= I32.bits else I8
    if call.type.element.bits != unit.bits:
        indices = _of_halves(edit, indices, unit)
    pieces = [piece for table in tables for piece in _pieces(edit, with_lanes(edit, table, unit))]
    found = [_look_up(edit, pieces, register) for register in edit.parts(indices)]
    return with_lanes(edit, edit.bundle(edit.type(indices), found), call.type.element)


def _constant_lanes(edit: Editor, vector: i64) -> list[int]:
    if not lanes.is_constant(edit, vector):
        return []
    return [lanes.pattern_of(edit, lane) or 0 for lane in lanes.split(edit, vector)]


def _of_halves(edit: Editor, indices: i64, half: Type) -> i64:
    """Turn each index i into the two indices 2i and 2i + 1, in lanes half as wide."""
    doubled = with_lanes(edit, edit.binary(op.ADD, indices, indices), half)
    count = edit.type(doubled).count
    copies = edit.shuffle(doubled, [lane & ~1 for lane in range(count)])
    return edit.binary(op.OR, copies, vector_of(edit, half, [lane & 1 for lane in range(count)]))


def _pieces(edit: Editor, table: i64) -> list[i64]:
    """Return as much of a table at a time as one instruction can look in. For bytes that is each 128 bits, twice over."""
    if edit.type(table).element is I32 or edit.type(table).bits == shapes.REGISTER_BITS:
        return edit.parts(table)
    return [lanes.concatenate(edit, half, half) for half in lanes.narrow_registers(edit, table)]


def _look_up(edit: Editor, pieces: list[i64], indices: i64) -> i64:
    """Look in every piece, and let the upper bits of the indices choose, one bit at a time."""
    type = edit.type(indices)
    reach = type.count if type.element is I32 else i64(shapes.REGISTER_BYTES)
    if type.element is I8:
        within = edit.immediate(op.AND, indices, reach - 1)
        found = [edit.native(sse.PSHUFB, type, piece, within) for piece in pieces]
    elif lanes.is_wide(type):
        found = [edit.native(sse.VPERMD, type, indices, piece) for piece in pieces]
    else:
        found = [edit.native(sse.VPERMILPS, type, piece, indices) for piece in pieces]
    position = log2(reach)
    shiftable = with_lanes(edit, indices, I32)
    blend = i64(sse.VBLENDVPS) if type.element is I32 else i64(sse.VPBLENDVB)
    while len(found) > 1:
        signs = edit.immediate(op.SHL, shiftable, type.element.bits - 1 - position)
        found = [edit.native(blend, type, lower, upper, 0, signs) for lower, upper in lanes.pairs(found)]
        position += 1
    return found[0]


def bit_fields(edit: Editor, call: Call) -> i64:
    """Each byte of one operand names a bit in the same 64 of the other. Take the byte from there on, or just that bit."""
    is_mask = lanes.is_mask(call.type)
    positions, source = call.operands[::-1] if is_mask else call.operands
    type = edit.type(source)
    words = vector_of(edit, I8, [byte & I64.size for byte in range(type.count)])
    first = with_lanes(edit, edit.immediate(op.LSHR, with_lanes(edit, positions, I16), log2(I8.bits)), I8)
    found: list[i64] = []
    for step in range(1 if is_mask else 2):
        within = edit.immediate(op.AND, edit.immediate(op.ADD, first, step), I64.size - 1)
        found.append(on_registers(edit, sse.PSHUFB, type, source, edit.binary(op.OR, within, words)))
    fields = edit.make(edit.new(op.FUNNEL_RIGHT, type, found[-1], found[0], positions))
    return edit.resize(fields, call.type)
