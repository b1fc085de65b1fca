"""Hold an integer of an odd width in a *container*: the next round width, which is legal or whole words."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I32, Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor


def container(type: Type) -> Type:
    """Return the narrowest round type that holds an integer type."""
    return shapes.integer_type(shapes.round_width(type.bits))


def arithmetic_type(type: Type) -> Type:
    """Return the narrowest round type of at least 32 bits that holds an integer type."""
    return I32 if type.bits < I32.bits else container(type)


def widen(edit: Editor, id: i64) -> i64:
    """Return an integer in its container, whatever the upper bits."""
    value = edit.value(id)
    return value.args[0] if shapes.is_odd(value.type) else edit.resize(id, container(value.type))


def narrow(edit: Editor, id: i64, type: Type, clean: bool = False) -> i64:
    """Truncate an integer of a round width. `clean` promises that the bits cut off are zero."""
    if not shapes.is_odd(type):
        return edit.resize(id, type)
    result = edit.bundle(type, [edit.resize(id, container(type))])
    edit.value(result).aux = op.ZERO_EXTENDED if clean else 0
    return result


def is_clean(edit: Editor, id: i64) -> bool:
    """Whether the bits above an odd width are known to be zero."""
    value = edit.value(id)
    return value.op == op.PARTS and value.aux == op.ZERO_EXTENDED
