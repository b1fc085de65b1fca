"""Legalise atomic accesses: on integers only, and by a compare-and-swap loop where the target has no better.

libatomic may guard an object with a lock that inline code knows nothing of. So an access is inline exactly where
LLVM's is: if it is aligned, and no wider than the target's compare-and-swap. Any other calls `atomic_library`.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.control import Loop
from bitmill.legalise.editor import Editor
from bitmill.legalise.memory import atomic_library
from bitmill.support.tables import NO_IDS, NONE, table_of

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
    op.RMW_MAX: op.SIGNED_MAXIMUM,
    op.RMW_MIN: op.SIGNED_MINIMUM,
    op.RMW_UMAX: op.UNSIGNED_MAXIMUM,
    op.RMW_UMIN: op.UNSIGNED_MINIMUM,
    op.RMW_FADD: op.FADD,
    op.RMW_FSUB: op.FSUB,
    op.RMW_FMAX: op.MAX_NUMBER,
    op.RMW_FMIN: op.MIN_NUMBER,
    _RMW_SATURATING_SUB: op.UNSIGNED_SATURATING_SUB,
    _RMW_FMAXIMUM: op.MAXIMUM,
    _RMW_FMINIMUM: op.MINIMUM,
}


def lower(edit: Editor, value: Value) -> i64:
    """Legalise an atomic LOAD or STORE, an ATOMIC_RMW or a CMPXCHG."""
    type = value.type if value.op == op.LOAD else edit.type(value.b)
    integer = shapes.integer_type(type.bits)
    if value.op == op.LOAD:
        return edit.cast(op.BITCAST, _load(edit, value, integer), type)
    if value.op == op.CMPXCHG:
        old = _compare_and_swap(edit, value, value.b, value.c)
        return edit.bundle(value.type, [old, edit.compare(op.EQ, old, value.b)])
    operand = edit.cast(op.BITCAST, value.b, integer)
    if not _is_inline(edit, value, integer):
        if value.op == op.STORE:
            return atomic_library.store(edit, value, operand)
        if value.aux == op.RMW_XCHG:
            return edit.cast(op.BITCAST, atomic_library.exchange(edit, value, operand), type)
    elif value.op == op.STORE:
        return _store(edit, value, operand)
    elif integer.legal and edit.rules.is_native(edit, value):
        value.b = operand
        value.type = integer
        return edit.cast(op.BITCAST, edit.keep(value), type)
    return _update_in_loop(edit, value, value.aux, value.b)


def _is_inline(edit: Editor, access: Value, type: Type) -> bool:
    if access.imm < type.size or type.bits > shapes.I128.bits:
        return False
    return type.legal or edit.rules.has_atomic_pair(edit, op.CMPXCHG)


def _emit_like(edit: Editor, access: Value, flags: i64) -> i64:
    access.imm = access.type.size
    access.flags = flags
    return edit.keep(access)


def _emit_pair(edit: Editor, access: Value, code: i64, operands: list[i64]) -> i64:
    """Place an ATOMIC_PAIR, and return the I128 that it reads, if any."""
    pair = edit.new(op.ATOMIC_PAIR, types.VOID, access.a)
    pair.aux, pair.results = code, NO_IDS
    pair.flags = access.flags
    pair.args = table_of([word for operand in operands for word in edit.parts(operand)])
    id = edit.keep(pair)
    if code == op.STORE:
        return id
    words = [edit.new(op.RESULT, types.I64).id, edit.new(op.RESULT, types.I64).id]
    pair.results = table_of(words)
    return edit.bundle(shapes.I128, words)


def _load(edit: Editor, access: Value, integer: Type) -> i64:
    if not _is_inline(edit, access, integer):
        return atomic_library.load(edit, access, integer)
    if integer.legal:
        return _emit_like(edit, edit.new(op.LOAD, integer, access.a), access.flags)
    if edit.rules.has_atomic_pair(edit, op.LOAD):
        return _emit_pair(edit, access, op.LOAD, [])
    zero = edit.constant(integer, 0)
    return _compare_and_swap(edit, access, zero, zero)


def _store(edit: Editor, access: Value, operand: i64) -> i64:
    if edit.type(operand).legal:
        access.b = operand
        return edit.keep(access)
    if edit.rules.has_atomic_pair(edit, op.STORE):
        return _emit_pair(edit, access, op.STORE, [operand])
    _update_in_loop(edit, access, op.RMW_XCHG, operand)
    return access.id


def _compare_and_swap(edit: Editor, access: Value, expected: i64, wanted: i64) -> i64:
    type = edit.type(expected)
    if not _is_inline(edit, access, type):
        return atomic_library.compare_and_swap(edit, access, expected, wanted)
    if type.legal:
        return _emit_like(edit, edit.new(op.CMPXCHG, type, access.a, expected, wanted), access.flags)
    return _emit_pair(edit, access, op.CMPXCHG, [expected, wanted])


def _update_in_loop(edit: Editor, access: Value, operation: i64, operand: i64) -> i64:
    """The first read is only a guess, so it need not be atomic."""
    type = edit.type(operand)
    integer = shapes.integer_type(type.bits)
    loop = Loop(edit, [edit.load(integer, access.a, 0, access.flags & (op.IN_FS | op.IN_GS | op.VOLATILE))])
    expected = loop.variables[0]
    wanted = _updated(edit, operation, edit.cast(op.BITCAST, expected, type), operand)
    seen = _compare_and_swap(edit, access, expected, edit.cast(op.BITCAST, wanted, integer))
    loop.repeat_if(edit.compare(op.NE, seen, expected), [seen], True)
    return edit.cast(op.BITCAST, seen, type)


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
        return edit.binary(op.UNSIGNED_MINIMUM, edit.immediate(op.ADD, old, -1), operand)
    if operation == _RMW_CONDITIONAL_SUB:
        return edit.select(edit.compare(op.UGE, old, operand), edit.binary(op.SUB, old, operand), old)
    raise unsupported(f"atomicrmw operation {operation}, from a newer LLVM,")
