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
        value = values[id]
        if value.op == op.CALL and len(value.args) == 1:
            callee = values[value.a]
            if callee.op == op.SYMBOL and callee.imm == 0 and callee.aux in reducers:
                reductions.append(value)
    if reductions:
        for id in _without_escapes(
            function, _reaching(function, reductions), {call.id for call in reductions}
        ):
            values[id].flags |= op.ONLY_SUMMED


def _operands(value: Value) -> list[i64]:
    return [id for id in (value.a, value.b, value.c, *value.args) if id != NONE]


def _reaching(function: Function, reductions: list[Value]) -> set[int]:
    """Return the additions and phis that lead to the reductions."""
    found: set[int] = set()
    pending = [call.args[0] for call in reductions]
    while pending:
        value = function.values[pending.pop()]
        if (value.op == op.ADD or value.op == op.PHI) and value.id not in found:
            found.add(value.id)
            pending += _operands(value)
    return found


def _without_escapes(function: Function, members: set[int], reductions: set[int]) -> set[int]:
    """Drop the members that anything else uses, and then those that they use."""
    pending: list[i64] = []
    for id in range(function.count):
        if id not in members and id not in reductions:
            pending += [operand for operand in _operands(function.values[id]) if operand in members]
    while pending:
        id = pending.pop()
        if id in members:
            members.remove(id)
            pending += _operands(function.values[id])
    return members
