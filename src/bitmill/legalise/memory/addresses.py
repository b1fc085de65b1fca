"""Turn address arithmetic into ADDRESS instructions.

getelementptr {i32, [8 x i64]}, p, i, 1, j   ->   address (address p + i * 72) + j * 8 + 8
"""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import as_signed
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NO_IDS, NONE

_NEAR: Final = 1 << 20  # an offset from a symbol that every relocation can take
_SMALL: Final = 1 << 26  # so that a product cannot overflow


def element_address(edit: Editor, value: Value) -> i64:
    """Legalise a GEP."""
    if not value.type.legal:
        return _vector_of_addresses(edit, value)
    type = value.subject
    assert type is not None
    offset: i64 = 0
    first = True
    for operand in value.args:
        index = edit.value(operand)
        if first:
            first = False
        elif type.kind == types.STRUCT_KIND:
            offset = _advance(offset, 1, type.offsets[index.imm])
            type = type.members[index.imm]
            continue
        else:
            type = type.element
        if index.op == op.INTEGER and index.type is not types.I1:
            offset = _advance(offset, index.imm, type.size)
        elif type.size:
            if value.b != NONE:
                inner = edit.new(op.ADDRESS, types.PTR, value.a, value.b)
                inner.aux = value.aux
                value.a = edit.make(inner)
            value.b = edit.resize(operand, types.I64, True)
            value.aux = type.size
    value.op = op.ADDRESS
    value.imm = offset
    value.args = NO_IDS
    return address(edit, value)


def _advance(offset: i64, count: i64, size: i64) -> i64:
    """Add a product to an offset, wrapping round as addresses do."""
    if -_SMALL < offset < _SMALL and -_SMALL < count < _SMALL and size < _SMALL:
        return offset + count * size
    return as_signed(int(offset) + int(count) * int(size), shapes.WORD_BITS)


def address(edit: Editor, value: Value) -> i64:
    """Fold constant offsets into an ADDRESS.

    An offset from a phi stays: it is usually the step of a loop, and the phi should die there.
    """
    if value.b != NONE and edit.value(value.b).op == op.INTEGER:
        value.imm = _advance(value.imm, edit.value(value.b).imm, value.aux)
        value.b, value.aux = NONE, 0
    if value.b == NONE and value.imm == 0:
        return value.a
    base = edit.value(value.a)
    if not (-_NEAR < value.imm < _NEAR and -_NEAR < base.imm < _NEAR):
        return edit.keep(value)
    if base.op == op.ADDRESS and base.b == NONE and edit.value(base.a).op != op.PHI:
        value.a = base.a
        value.imm += base.imm
    elif base.op == op.SYMBOL and value.b == NONE:
        moved = edit.new(op.SYMBOL, types.PTR)
        moved.aux, moved.imm = base.aux, base.imm + value.imm
        return moved.id
    return edit.keep(value)


def _vector_of_addresses(edit: Editor, value: Value) -> i64:
    addresses: list[i64] = []
    for lane in range(value.type.count):
        single = edit.new(op.GEP, types.PTR, lanes.get_or_scalar(edit, value.a, lane))
        single.args = vec[i64]([lanes.get_or_scalar(edit, index, lane) for index in value.args])
        single.subject = value.subject
        addresses.append(edit.make(single))
    result = lanes.join(edit, value.type, addresses)
    if not shapes.is_vector(edit.type(value.a)):
        _note_indices(edit, value, result)
    return result


def _note_indices(edit: Editor, value: Value, result: i64) -> None:
    """Remember, for a gather, a vector of addresses that differ in just one index."""
    type = value.subject
    assert type is not None
    scalars: list[i64] = []
    varying: list[tuple[i64, i64]] = []
    for index in value.args:
        varies = shapes.is_vector(edit.type(index)) and lanes.uniform(edit, index) is None
        scalar = edit.constant(types.I64, 0) if varies else lanes.get_or_scalar(edit, index, 0)
        if scalars:
            type = type.members[edit.value(scalar).imm] if type.kind == types.STRUCT_KIND else type.element
        scalars.append(scalar)
        if varies:
            varying.append((index, type.size))
    if len(varying) == 1 and varying[0][1]:
        base = edit.new(op.GEP, types.PTR, value.a)
        base.args, base.subject = vec[i64](scalars), value.subject
        edit.memo.indexed[result] = (edit.make(base), varying[0][0], varying[0][1])
