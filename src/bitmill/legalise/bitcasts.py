"""Reinterpret a value as another type of the same size."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.integer import widths
from bitmill.legalise.vector import lanes, masks


def lower(edit: Editor, value: Value) -> i64:
    """Legalise a BITCAST. What has no direct route goes through the integer of that size."""
    source = edit.type(value.a)
    type = value.type
    integers_only = source.kind <= types.POINTER_KIND and type.kind <= types.POINTER_KIND
    if source is type or integers_only or shapes.is_aggregate(type):
        return value.a
    if source.legal and type.legal:
        return _between_registers(edit, value)
    if _is_packed(source) and _is_packed(type):
        register = lanes.register_for(edit, type)
        return edit.bundle(type, [edit.cast(op.BITCAST, part, register) for part in edit.parts(value.a)])
    if shapes.is_vector(source) and source.count == 1:
        return edit.cast(op.BITCAST, lanes.get(edit, value.a, 0), type)
    if shapes.is_vector(type) and type.count == 1:
        return edit.bundle(type, [edit.cast(op.BITCAST, value.a, type.element)])
    if source.legal and _is_packed(type):
        return edit.bundle(type, [_scalar_to_register(edit, value.a, lanes.usual_register(type))])
    if type.legal and _is_packed(source):
        return _register_to_scalar(edit, edit.parts(value.a)[0], type)
    return _from_integer(edit, _to_integer(edit, value.a), type)


def _is_packed(type: Type) -> bool:
    """Whether a type's registers hold it just as memory does."""
    return shapes.is_vector(type) and lanes.in_registers(type) and not lanes.is_mask(type)


def _between_registers(edit: Editor, value: Value) -> i64:
    source = edit.value(value.a)
    if source.op == op.BITCAST:
        return edit.cast(op.BITCAST, source.a, value.type)
    if source.op == op.UNDEFINED:
        return edit.undefined(value.type)
    pattern = lanes.pattern_of(edit, value.a)
    if pattern is not None:
        return edit.from_pattern(value.type, pattern)
    return (
        edit.keep_once(edit.new(op.BITCAST, value.type, value.a))
        if shapes.is_vector(value.type)
        else edit.keep(value)
    )


def _scalar_to_register(edit: Editor, scalar: i64, register: Type) -> i64:
    type = edit.type(scalar)
    if type.size < shapes.REGISTER_BYTES:
        holder = shapes.register_type(type)
        scalar = lanes.fill_register(edit, holder, [edit.cast(op.BITCAST, scalar, holder.element)])
    return edit.cast(op.BITCAST, scalar, register)


def _register_to_scalar(edit: Editor, register: i64, type: Type) -> i64:
    if type.size < shapes.REGISTER_BYTES:
        register = lanes.get(edit, edit.cast(op.BITCAST, register, shapes.register_type(type)), 0)
    return edit.cast(op.BITCAST, register, type)


def _to_integer(edit: Editor, id: i64) -> i64:
    type = edit.type(id)
    integer = shapes.integer_type(type.bits)
    if type.kind <= types.POINTER_KIND:
        return id
    if not shapes.is_vector(type) and integer.legal:
        return edit.cast(op.BITCAST, id, integer)
    if lanes.is_mask(type):
        return masks.to_integer(edit, id)
    if shapes.is_vector(type) and not _is_packed(type):
        return concatenate(edit, [edit.bits_of(lane) for lane in lanes.split(edit, id)], integer)
    held = lanes.narrow_registers(edit, id) if shapes.is_vector(type) else [id]
    registers = [edit.cast(op.BITCAST, part, types.V2I64) for part in held]
    count = (type.bits + shapes.WORD_BITS - 1) // shapes.WORD_BITS
    words = [lanes.get(edit, registers[index // 2], index % 2) for index in range(count)]
    return widths.narrow(edit, edit.bundle(shapes.integer_type(count * shapes.WORD_BITS), words), integer)


def concatenate(edit: Editor, pieces: list[i64], type: Type) -> i64:
    """Lay integers side by side, the first lowest."""
    whole = edit.constant(type, 0)
    position: i64 = 0
    for piece in pieces:
        whole = edit.binary(op.OR, whole, edit.immediate(op.SHL, edit.resize(piece, type), position))
        position += edit.type(piece).bits
    return whole


def _from_integer(edit: Editor, integer: i64, type: Type) -> i64:
    if type.kind <= types.POINTER_KIND:
        return integer
    if not shapes.is_vector(type) and edit.type(integer).legal:
        return edit.cast(op.BITCAST, integer, type)
    if lanes.is_mask(type):
        return masks.from_integer(edit, integer, type)
    if shapes.is_vector(type) and not _is_packed(type):
        lane = shapes.integer_type(type.element.bits)
        pieces = [
            edit.resize(edit.immediate(op.LSHR, integer, n * lane.bits), lane) for n in range(type.count)
        ]
        return lanes.join(edit, type, [edit.cast(op.BITCAST, piece, type.element) for piece in pieces])
    words = [edit.resize(word, types.I64) for word in edit.parts(widths.widen(edit, integer))]
    register = lanes.usual_register(type) if shapes.is_vector(type) else type
    pairs = [lanes.fill_register(edit, types.V2I64, words[n : n + 2]) for n in range(0, len(words), 2)]
    return lanes.from_narrow(edit, type, [edit.cast(op.BITCAST, pair, register) for pair in pairs])
