"""Legalise atomic accesses: on integers only, and by a compare-and-swap loop where the target has no better.

Sixteen-byte ones call libatomic.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.legalise import operations, shapes
from bitmill.codegen.legalise.control import Loop
from bitmill.codegen.legalise.editor import Editor
from bitmill.errors import UnsupportedError
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.tables import NONE

_SEQUENTIALLY_CONSISTENT: Final = 5  # C's `memory_order_seq_cst`

_RMW_WRAPPING_INCREMENT: Final = 15
_RMW_WRAPPING_DECREMENT: Final = 16
_RMW_CONDITIONAL_SUB: Final = 17
_RMW_SATURATING_SUB: Final = 18
_RMW_FMAXIMUM: Final = 19
_RMW_FMINIMUM: Final = 20

_UPDATES: Final = {
    op.RMW_ADD: op.ADD,
    op.RMW_SUB: op.SUB,
    op.RMW_AND: op.AND,
    op.RMW_OR: op.OR,
    op.RMW_XOR: op.XOR,
    op.RMW_MAX: operations.SIGNED_MAXIMUM,
    op.RMW_MIN: operations.SIGNED_MINIMUM,
    op.RMW_UMAX: operations.UNSIGNED_MAXIMUM,
    op.RMW_UMIN: operations.UNSIGNED_MINIMUM,
    op.RMW_FADD: op.FADD,
    op.RMW_FSUB: op.FSUB,
    op.RMW_FMAX: operations.MAX_NUMBER,
    op.RMW_FMIN: operations.MIN_NUMBER,
    _RMW_SATURATING_SUB: operations.UNSIGNED_SATURATING_SUB,
    _RMW_FMAXIMUM: operations.MAXIMUM,
    _RMW_FMINIMUM: operations.MINIMUM,
}


def lower(edit: Editor, id: i64, value: Value) -> i64:
    """Legalise an atomic LOAD or STORE, an ATOMIC_RMW or a CMPXCHG."""
    type = value.type if value.op == op.LOAD else edit.type(value.b)
    integer = _integer_for(type, value.imm)
    if value.op == op.LOAD:
        return edit.cast(op.BITCAST, _load(edit, value, integer, value.flags), type)
    if value.op == op.CMPXCHG:
        old = _compare_and_swap(edit, value, value.b, value.c)
        return edit.bundle(value.type, [old, edit.compare(op.EQ, old, value.b)])
    operand = edit.cast(op.BITCAST, value.b, integer)
    if value.op == op.STORE:
        if not integer.legal:
            return edit.call(b"__atomic_store_16", types.VOID, [value.a, operand, _ordering(edit)])
        value.b = operand
        return edit.keep(id)
    if not integer.legal or not edit.rules.is_native(edit, value):
        return _update_in_loop(edit, value, integer)
    value.b = operand
    value.type = integer
    return edit.cast(op.BITCAST, edit.keep(id), type)


def _integer_for(type: Type, alignment: i64) -> Type:
    if type.bits < 8 or type.bits > shapes.I128.bits or type.bits & (type.bits - 1):
        raise UnsupportedError(f"an atomic access of {type.bits} bits")
    if 0 < alignment < type.bits // 8:
        raise UnsupportedError("a misaligned atomic access")
    return shapes.integer_type(type.bits)


def _ordering(edit: Editor) -> i64:
    return edit.constant(types.I32, _SEQUENTIALLY_CONSISTENT)


def _emit_like(edit: Editor, access: Value, flags: i64) -> i64:
    access.imm = access.type.size
    access.flags = flags
    return edit.emit(access)


def _load(edit: Editor, value: Value, integer: Type, flags: i64) -> i64:
    if integer.legal:
        return _emit_like(edit, Value(op.LOAD, integer, value.a), flags)
    return edit.call(b"__atomic_load_16", integer, [value.a, _ordering(edit)])


def _compare_and_swap(edit: Editor, value: Value, expected: i64, wanted: i64) -> i64:
    type = edit.type(expected)
    if type.legal:
        return _emit_like(edit, Value(op.CMPXCHG, type, value.a, expected, wanted), value.flags)
    seen = edit.scratch(shapes.I128.size)
    edit.store(expected, seen)
    arguments = [value.a, seen, wanted, _ordering(edit), _ordering(edit)]
    edit.call(b"__atomic_compare_exchange_16", types.VOID, arguments)
    return edit.load(type, seen)


def _update_in_loop(edit: Editor, value: Value, integer: Type) -> i64:
    loop = Loop(edit, [_load(edit, value, integer, op.ATOMIC | value.flags & op.VOLATILE)])
    expected = loop.variables[0]
    wanted = _updated(edit, value.aux, edit.cast(op.BITCAST, expected, value.type), value.b)
    seen = _compare_and_swap(edit, value, expected, edit.cast(op.BITCAST, wanted, integer))
    loop.repeat_if(edit.compare(op.NE, seen, expected), [seen], True)
    return edit.cast(op.BITCAST, seen, value.type)


def _updated(edit: Editor, operation: i64, old: i64, operand: i64) -> i64:
    code = _UPDATES.get(operation, NONE)
    if code != NONE:
        return edit.binary(code, old, operand)
    if operation == op.RMW_XCHG:
        return operand
    if operation == op.RMW_NAND:
        return edit.invert(edit.binary(op.AND, old, operand))
    if operation == _RMW_WRAPPING_INCREMENT:
        zero = edit.constant(edit.type(old), 0)
        return edit.select(edit.compare(op.UGE, old, operand), zero, edit.immediate(op.ADD, old, 1))
    if operation == _RMW_WRAPPING_DECREMENT:
        return edit.binary(operations.UNSIGNED_MINIMUM, edit.immediate(op.ADD, old, -1), operand)
    if operation == _RMW_CONDITIONAL_SUB:
        return edit.select(edit.compare(op.UGE, old, operand), edit.binary(op.SUB, old, operand), old)
    raise UnsupportedError(f"atomicrmw operation {operation}")
