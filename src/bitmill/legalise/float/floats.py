"""Legalise scalar float operations: `half` and `bfloat` compute in `float`, and `fp128` calls libgcc."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import predicates, properties, types
from bitmill.ir.properties import has
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats as formats
from bitmill.legalise.float import float_idioms
from bitmill.support.tables import NONE

_SOFT_ARITHMETIC: Final = {
    op.FADD: b"__addtf3",
    op.FSUB: b"__subtf3",
    op.FMUL: b"__multf3",
    op.FDIV: b"__divtf3",
}

# For a predicate, libgcc's function and how its result compares with zero.
_SOFT_COMPARISONS: Final = {
    op.FLOAT_EQUAL: (b"__eqtf2", op.EQ),
    op.FLOAT_GREATER: (b"__gttf2", op.SGT),
    op.FLOAT_GREATER | op.FLOAT_EQUAL: (b"__getf2", op.SGE),
    op.FLOAT_LESS: (b"__lttf2", op.SLT),
    op.FLOAT_LESS | op.FLOAT_EQUAL: (b"__letf2", op.SLE),
    op.FLOAT_UNORDERED: (b"__unordtf2", op.NE),
}


def lower(edit: Editor, value: Value) -> i64:
    """Legalise an operation whose first operand is a float, other than a cast."""
    code = value.op
    type = edit.type(value.a)
    if code == op.FCMP and (value.imm == 0 or value.imm == op.FLOAT_ANY):
        return edit.constant(types.I1, value.imm)
    if formats.is_hardware(type) and has(code, properties.FLOAT_HARDWARE):
        return edit.keep(value)
    native = edit.rules.scalar_operation(edit, value)
    if native != NONE:
        return native
    if formats.is_short(type) and not float_idioms.works_on_bits(code):
        return _in_wider_type(edit, value, types.DOUBLE if code == op.FUSED_MULTIPLY_ADD else types.FLOAT)
    if has(code, properties.FLOAT_IDIOM):
        return float_idioms.expand(edit, value)
    if code == op.FCMP:
        return _compare_in_software(edit, value)
    if code in _SOFT_ARITHMETIC and type is types.FP128:
        return edit.call(_SOFT_ARITHMETIC[code], type, [value.a, value.b])
    return _call_library(edit, value)


def _in_wider_type(edit: Editor, value: Value, wider: Type) -> i64:
    operands = [
        edit.cast(op.FPEXT, id, wider) if id != NONE and edit.type(id).kind == types.FLOAT_KIND else id
        for id in (value.a, value.b, value.c)
    ]
    if value.type.kind != types.FLOAT_KIND:
        return edit.like(value, value.type, operands[0], operands[1], operands[2])
    return edit.cast(op.FPTRUNC, edit.like(value, wider, operands[0], operands[1], operands[2]), value.type)


def _compare_in_software(edit: Editor, value: Value) -> i64:
    predicate = value.imm
    opposite = predicate not in _SOFT_COMPARISONS
    row = _SOFT_COMPARISONS.get(predicates.inverted(predicate) if opposite else predicate)
    if row is None:
        unordered = edit.compare(op.FLOAT_UNORDERED, value.a, value.b)
        either = edit.binary(op.OR, unordered, edit.compare(op.FLOAT_EQUAL, value.a, value.b))
        return either if predicate & op.FLOAT_EQUAL else edit.invert(either)
    name, order = row
    result = edit.call(name, types.I32, [value.a, value.b])
    return edit.test(predicates.inverted(order) if opposite else i64(order), result, 0)


def _call_library(edit: Editor, value: Value) -> i64:
    code = value.op
    type = edit.type(value.a)
    if code == op.INTEGER_POWER:
        arguments = [value.a, edit.resize(value.b, types.I32, True)]
        return edit.call(b"__powi" + formats.mode(type) + b"2", type, arguments)
    if code == op.SCALE:
        return formats.call_library(edit, b"ldexp", type, [value.a, edit.resize(value.b, types.I32, True)])
    if has(code, properties.LIBRARY):
        name = properties.library_name(code)
    else:
        name = b"sqrt" if code == op.SQRT else b"fmod"
    operands = [id for id in (value.a, value.b, value.c) if id != NONE]
    if value.type is type:
        return formats.call_library(edit, name, type, operands)
    return edit.resize(formats.call_library(edit, name, types.I64, operands), value.type, True)


def with_second_result(edit: Editor, name: bytes, operand: i64, second: Type) -> tuple[i64, i64]:
    """Call `frexp` or `modf`, which give their second result through a pointer."""
    type = edit.type(operand)
    wider = types.FLOAT if formats.is_short(type) else type
    slot = edit.scratch(types.FP128.size)
    first = formats.call_library(edit, name, wider, [edit.cast(op.FPEXT, operand, wider), slot])
    if second is type:
        other = edit.cast(op.FPTRUNC, edit.load(wider, slot), type)
    else:
        other = edit.resize(edit.load(types.I32, slot), second, True)
    return edit.cast(op.FPTRUNC, first, type), other
