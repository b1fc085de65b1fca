"""Take a value of any type apart into legal values, and put it together again.

Types nest to a fixed depth here: an aggregate's leaves are scalars and vectors, a lane is a scalar, an odd
integer lives in a round one, and that is words.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import printable, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import lanes, masks

_RECENT_CHOICES: Final = 16


def part_types(edit: Editor, type: Type) -> list[Type]:
    """Return the types of the parts of an illegal type, which may have parts in turn."""
    if shapes.is_aggregate(type):
        return edit.leaves(type).types
    if shapes.is_vector(type):
        shapes.check_parts(type.count)
        if not lanes.in_registers(type):
            return [type.element] * type.count
        register = lanes.register_for(edit, type)
        return [register] * lanes.register_count(type, register)
    if type.kind != types.INTEGER_KIND:
        raise unsupported(f"a value of type {printable(type.name)}")
    shapes.check_parts(type.bits // shapes.WORD_BITS)
    if shapes.is_wide(type):
        return [types.I64] * (type.bits // shapes.WORD_BITS)
    return [shapes.integer_type(shapes.round_width(type.bits))]


def legal_types(edit: Editor, type: Type) -> list[Type]:
    """Return the types of what `flatten` gives."""
    if type.legal:
        return [type]
    flat = [legal for part in part_types(edit, type) for legal in legal_types(edit, part)]
    shapes.check_parts(len(flat))
    return flat


def flatten(edit: Editor, id: i64) -> list[i64]:
    """Return the legal values that make up a value. Only a mask of an unusual lane width needs any code."""
    type = edit.type(id)
    if type.legal:
        return [id]
    if lanes.is_mask(type):
        return masks.registers(edit, id, lanes.register_for(edit, type))
    return [legal for part in edit.parts(id) for legal in flatten(edit, part)]


def assemble(edit: Editor, type: Type, flat: list[i64]) -> i64:
    """Undo `flatten`."""
    return _assemble(edit, type, flat[::-1])


def _assemble(edit: Editor, type: Type, stack: list[i64]) -> i64:
    if type.legal:
        return stack.pop()
    return edit.bundle(type, [_assemble(edit, part, stack) for part in part_types(edit, type)])


def freeze(edit: Editor, id: i64) -> i64:
    """Pin down whatever is undefined in a value. A register's content is fixed already."""
    value = edit.value(id)
    if value.op == op.UNDEFINED:
        return edit.constant(value.type, 0)
    if value.type.legal:
        return id
    return edit.bundle(value.type, [freeze(edit, part) for part in edit.parts(id)])


def select(edit: Editor, value: Value) -> i64:
    """Legalise a SELECT with a scalar condition."""
    condition = edit.value(value.a)
    if condition.op == op.INTEGER or value.b == value.c:
        return value.b if condition.imm else value.c
    if value.type.legal:
        return _select_once(edit, value)
    first = flatten(edit, value.b)
    second = flatten(edit, value.c)
    chosen = [edit.select(value.a, first[index], second[index]) for index in range(len(first))]
    return assemble(edit, value.type, chosen)


def _select_once(edit: Editor, value: Value) -> i64:
    """The optimiser's last passes leave copies of a SELECT in a block, with nothing after them to merge those."""
    choices = edit.choices
    if choices.size and edit.value(choices[0]).block != edit.block.number:
        choices.clear()
    for index in range(choices.size):
        twin = edit.value(choices[index])
        if twin.a == value.a and twin.b == value.b and twin.c == value.c:
            return twin.id
    if choices.size == _RECENT_CHOICES:
        choices.clear()
    choices.push(value.id)
    return edit.keep(value)


def leaves_of(edit: Editor, id: i64) -> list[i64]:
    """Return the scalars and vectors of an aggregate, or any other value alone."""
    return edit.parts(id) if shapes.is_aggregate(edit.type(id)) else [id]
