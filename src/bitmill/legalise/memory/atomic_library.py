"""Call libatomic for an access to an integer that is too wide or too little aligned for any instruction.

An aligned 16-byte access has functions of its own, which take values. The generic ones take the size, and values
through pointers. Every call asks for sequential consistency, which serves for any weaker ordering.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor

_SEQUENTIALLY_CONSISTENT: Final = 5  # C's `memory_order_seq_cst`


def load(edit: Editor, access: Value, type: Type) -> i64:
    """Read the memory that an atomic instruction addresses."""
    if _has_sized_call(access, type):
        return edit.call(b"__atomic_load_16", type, [access.a, _ordering(edit)])
    buffer = edit.scratch(type.size)
    _call_generic(edit, b"__atomic_load", access, type, [buffer])
    return edit.load(type, buffer)


def store(edit: Editor, access: Value, operand: i64) -> i64:
    """Write that memory."""
    type = edit.type(operand)
    if _has_sized_call(access, type):
        return edit.call(b"__atomic_store_16", types.VOID, [access.a, operand, _ordering(edit)])
    buffer = edit.scratch(type.size)
    edit.store(operand, buffer)
    return _call_generic(edit, b"__atomic_store", access, type, [buffer])


def exchange(edit: Editor, access: Value, operand: i64) -> i64:
    """Write that memory, and return what it held."""
    type = edit.type(operand)
    if _has_sized_call(access, type):
        return edit.call(b"__atomic_exchange_16", type, [access.a, operand, _ordering(edit)])
    buffer = edit.scratch(2 * type.size)
    edit.store(operand, buffer, type.size)
    _call_generic(edit, b"__atomic_exchange", access, type, [edit.offset(buffer, type.size), buffer])
    return edit.load(type, buffer)


def compare_and_swap(edit: Editor, access: Value, expected: i64, wanted: i64) -> i64:
    """Write that memory if it holds `expected`, and return what it held."""
    type = edit.type(expected)
    buffer = edit.scratch(2 * type.size)
    edit.store(expected, buffer)
    if _has_sized_call(access, type):
        arguments = [access.a, buffer, wanted, _ordering(edit), _ordering(edit)]
        edit.call(b"__atomic_compare_exchange_16", types.VOID, arguments)
    else:
        edit.store(wanted, buffer, type.size)
        arguments = [buffer, edit.offset(buffer, type.size), _ordering(edit)]
        _call_generic(edit, b"__atomic_compare_exchange", access, type, arguments)
    return edit.load(type, buffer)


def _has_sized_call(access: Value, type: Type) -> bool:
    return type.bits == shapes.I128.bits and access.imm >= type.size


def _ordering(edit: Editor) -> i64:
    return edit.constant(types.I32, _SEQUENTIALLY_CONSISTENT)


def _call_generic(edit: Editor, name: bytes, access: Value, type: Type, arguments: list[i64]) -> i64:
    size = edit.constant(types.I64, type.size)
    return edit.call(name, types.VOID, [size, access.a, *arguments, _ordering(edit)])
