"""Read part of a vector from memory again, which is cheaper than moving it down within a register."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import DOUBLE, FLOAT, I32
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.support.tables import NONE


def load_behind(edit: Editor, register: i64) -> Value | None:
    """Return the plain load that a register starts with, if nothing can have changed the memory since."""
    value = edit.value(register)
    if value.op == op.BITCAST:
        value = edit.value(value.a)
    if value.op == op.INSERT_ELEMENT and edit.is_integer(value.c, 0):
        value = edit.value(value.b)
    return value if value.op == op.LOAD and not value.flags and edit.is_current(value) else None


def piece(edit: Editor, register: i64, offset: i64, size: i64) -> i64:
    """Return a 128-bit register that starts with a power of two of another's bytes, or NONE."""
    load = load_behind(edit, register)
    if load is None or offset + size > load.type.size:
        return NONE
    type, key = shapes.register_type(edit.type(register).element), (load.id, offset, size)
    if key not in edit.memo.reloads:
        if size == type.size:
            edit.memo.reloads[key] = edit.load(type, load.a, offset, 0, load.imm)
        else:
            lane = (
                DOUBLE
                if size == DOUBLE.size
                else FLOAT
                if size == FLOAT.size
                else shapes.integer_type(8 * size)
            )
            holder, scalar = shapes.register_type(lane), edit.load(lane, load.a, offset, 0, load.imm)
            edit.memo.reloads[key] = edit.keep(
                edit.new(op.INSERT_ELEMENT, holder, edit.undefined(holder), scalar, edit.constant(I32, 0))
            )
    return edit.cast(op.BITCAST, edit.memo.reloads[key], type)
