"""Find the additions of vectors whose lanes are only ever summed, so that any lane may take any term.

    total = phi(0, next); next = total + x; ...; reduce.add(next)

A target can then add neighbouring lanes as it widens them, with one instruction. This runs before legalisation, which
meets the addition long before the reduction.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.values import Value
from bitmill.support.tables import NONE


def find_reducers(module: Module) -> set[int]:
    """Return the globals that sum a vector's lanes."""
    return {
        symbol.index
        for symbol in module.globals
        if not symbol.defined and symbol.name.startswith(b"llvm.vector.reduce.add.")
    }


def mark_sums(function: Function, reducers: set[int]) -> None:
    """Give such additions the flag ONLY_SUMMED."""
    values = function.values
    reductions: list[Value] = []
    for id in range(function.count):
        if _reduces(function, values[id], reducers):
            reductions.append(values[id])
    if not reductions:
        return
    pending = [values[call.args[0]] for call in reductions]
    while pending:
        value = pending.pop()
        if (value.op == op.ADD or value.op == op.PHI) and not _is_marked(value):
            value.flags |= op.ONLY_SUMMED
            pending += _operands(function, value)
    for id in range(function.count):
        user = values[id]
        if not _is_marked(user) and not _reduces(function, user, reducers):
            _unmark(function, user.a)
            _unmark(function, user.b)
            _unmark(function, user.c)
            for argument in user.args:
                _unmark(function, argument)


def _reduces(function: Function, value: Value, reducers: set[int]) -> bool:
    if value.op != op.CALL or len(value.args) != 1:
        return False
    callee = function.values[value.a]
    return callee.op == op.SYMBOL and callee.imm == 0 and callee.aux in reducers


def _is_marked(value: Value) -> bool:
    return value.flags & op.ONLY_SUMMED != 0 and (value.op == op.ADD or value.op == op.PHI)


def _operands(function: Function, value: Value) -> list[Value]:
    return [function.values[id] for id in (value.a, value.b, *value.args) if id != NONE]


def _unmark(function: Function, id: i64) -> None:
    """Take the flag from a value that has another use, and from all that leads to it."""
    if id == NONE or not _is_marked(function.values[id]):
        return
    pending = [function.values[id]]
    while pending:
        if _is_marked(value := pending.pop()):
            value.flags &= ~op.ONLY_SUMMED
            pending += _operands(function, value)
