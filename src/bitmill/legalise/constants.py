"""Turn constants of any type and form into legal constants, and instructions where they need some."""

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.types import Type
from bitmill.legalise import numbers, parts, shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.integer import widths
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE


def is_legal(edit: Editor, constant: Constant) -> bool:
    """Whether a constant can stay as it is."""
    code = constant.op
    if code == op.SYMBOL:
        return constant.type.legal and not edit.module.globals[constant.aux].thread_local
    if code == op.BITS and shapes.is_vector(constant.type):
        return False  # so that equal ones are made one
    if code == op.ZERO or code == op.AGGREGATE or code == op.EXPRESSION:
        return False
    return constant.type.legal or constant.type.kind == types.OPAQUE_KIND


def from_pattern(edit: Editor, type: Type, pattern: int) -> i64:
    """Return the scalar or vector constant with these bits."""
    if type.legal:
        if type.kind <= types.POINTER_KIND:
            return edit.constant(type, pattern)
        memo = edit.memo
        id = memo.constants.get((type, pattern))
        if id is None:
            constant = Constant(op.BITS, type)
            constant.data = pattern.to_bytes(type.size, "little")
            id = memo.constants[type, pattern] = edit.function.enter(constant).id
            memo.patterns[id] = pattern
        return id
    pieces = parts.part_types(edit, type)
    if shapes.is_odd(type):
        return widths.narrow(edit, from_pattern(edit, pieces[0], pattern), type, True)
    by_lane = shapes.is_vector(type)
    piece = type.element if by_lane else types.I64
    if by_lane and lanes.in_registers(type):
        if pattern == 0:
            return edit.bundle(type, [from_pattern(edit, register, 0) for register in pieces])
        if type.bits == len(pieces) * pieces[0].bits:
            piece, by_lane = pieces[0], False
    values = [
        from_pattern(edit, piece, numbers.field(pattern, index * piece.bits, piece.bits))
        for index in range(type.bits // piece.bits)
    ]
    return lanes.join(edit, type, values) if by_lane else edit.bundle(type, values)


def lower(edit: Editor, root: Constant) -> i64:
    """Return what stands for a constant. Operands come first, and one that is shared is built once."""
    if len(root.parts) == 0:
        return _build(edit, root, [])
    done: dict[Constant, i64] = {}
    pending = [root]
    while pending:
        constant = pending[-1]
        missing = [part for part in constant.parts if part not in done]
        if missing:
            pending.extend(missing)
        elif pending.pop() not in done:
            done[constant] = _build(edit, constant, [done[part] for part in constant.parts])
    return done[root]


def _build(edit: Editor, constant: Constant, operands: list[i64]) -> i64:
    code = constant.op
    type = constant.type
    if is_legal(edit, constant):
        return edit.function.enter(constant).id
    if code == op.EXPRESSION:
        return _expression(edit, constant, operands)
    if code == op.SYMBOL:
        return _address(edit, constant)
    if code == op.AGGREGATE:
        if shapes.is_vector(type):
            return lanes.join(edit, type, operands)
        edit.leaves(type)  # which refuses one that is too large
        return edit.bundle(type, [leaf for operand in operands for leaf in parts.leaves_of(edit, operand)])
    if not shapes.is_aggregate(type):
        return _leaf(edit, constant, type, 0)
    leaves = edit.leaves(type)
    count = len(leaves.types)
    return edit.bundle(
        type, [_leaf(edit, constant, leaves.types[n], leaves.offsets[n]) for n in range(count)]
    )


def _leaf(edit: Editor, constant: Constant, type: Type, offset: i64) -> i64:
    if constant.op == op.UNDEFINED:
        if shapes.is_vector(type) and not lanes.is_mask(type) and not type.legal:
            return edit.bundle(type, [edit.undefined(part) for part in parts.part_types(edit, type)])
        return edit.undefined(type)
    if constant.op != op.BITS:
        return edit.constant(type, constant.imm)
    stored = constant.data[offset : offset + shapes.stored_bytes(type)]
    return from_pattern(edit, type, numbers.as_unsigned(int.from_bytes(stored, "little"), type.bits))


def _address(edit: Editor, symbol: Constant) -> i64:
    thread_local = edit.module.globals[symbol.aux].thread_local != 0
    address = edit.new(op.THREAD_LOCAL if thread_local else op.SYMBOL, types.PTR)
    address.aux = symbol.aux
    address.imm = symbol.imm
    return edit.resize(edit.keep(address) if thread_local else address.id, symbol.type)


def _expression(edit: Editor, constant: Constant, operands: list[i64]) -> i64:
    value = edit.new(constant.aux, constant.type, operands[0])
    value.imm = constant.imm
    value.subject = constant.subject
    value.numbers = constant.numbers
    if value.op == op.GEP:
        value.args = vec[i64](operands[1:])
    else:
        value.b = operands[1] if len(operands) > 1 else i64(NONE)
        value.c = operands[2] if len(operands) > 2 else i64(NONE)
    if value.op == op.SHUFFLE and value.c != NONE:
        mask = [lanes.uniform(edit, lane) for lane in lanes.split(edit, value.c)]
        limit = 2 * edit.type(value.a).count
        value.numbers = vec[i64]([NONE if lane is None or not 0 <= lane < limit else lane for lane in mask])
    return edit.make(value)
