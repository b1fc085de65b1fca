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
from bitmill.legalise.vector import lanes, shuffles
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
    """Put the indices that are the same in every lane into one address, and add the others to it as vectors."""
    type = value.subject
    assert type is not None
    scalars: list[i64] = []
    varying: list[tuple[i64, i64]] = []  # each with its stride
    for index in value.args:
        varies = shapes.is_vector(edit.type(index)) and edit.type(index).count > 1
        if scalars and type.kind == types.STRUCT_KIND:
            type, varies = type.members[edit.value(lanes.get_or_scalar(edit, index, 0)).imm], False
        elif scalars:
            type = type.element
        scalars.append(edit.constant(types.I64, 0) if varies else lanes.get_or_scalar(edit, index, 0))
        if varies and type.size:
            varying.append((index, type.size))
    has_one_base = not shapes.is_vector(edit.type(value.a))
    common = edit.new(op.GEP, types.PTR, value.a if has_one_base else edit.constant(types.I64, 0))
    common.args, common.subject = vec[i64](scalars), value.subject
    base, words = edit.make(common), shapes.vector_type(types.I64, value.type.count)
    total = shuffles.splat(edit, words, base)
    if not has_one_base:
        total = edit.binary(op.ADD, edit.cast(op.BITCAST, value.a, words), total)
    for index, stride in varying:
        total = edit.binary(op.ADD, edit.immediate(op.MUL, edit.resize(index, words, True), stride), total)
    result = edit.cast(op.BITCAST, total, value.type)
    if has_one_base and len(varying) == 1:
        edit.memo.indexed[result] = (base, varying[0][0], varying[0][1])
    return result
