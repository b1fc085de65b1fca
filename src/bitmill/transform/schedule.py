"""Reorder vector code that would need more registers than there are.

The vectoriser writes each step for all the copies of an unrolled loop before the next step, so every copy's values are
live at once. Finishing one copy before starting another needs few registers, and the processor overlaps them anyway.

    a0 a1 a2 a3  b0 b1 b2 b3  c0 c1 c2 c3    ->    a0 b0 c0  a1 b1 c1  a2 b2 c2  a3 b3 c3

Only a *run* of instructions with no effect between them is reordered, so no load passes a store and epochs stay true.
It is list-scheduled from the bottom: in its own order while few values are live, and else by what frees the most.
The new order is kept only if it clearly has fewer values in excess.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.ir.types import FLOAT_KIND, VECTOR_KIND
from bitmill.ir.values import Value
from bitmill.support.tables import NONE, filled

_SHORTEST_RUN: Final = 24
_WINDOW: Final = 48  # of the ready instructions that are looked at, so that the time stays linear
_RESERVED: Final = 3  # registers left for constants, and for values that only pass through
_BANKS: Final = 2


def schedule(function: Function, registers: i64) -> None:
    """Run on a legal function whose blocks are in order, for a target that has so many registers in a bank."""
    for block in function.graph.order:
        id = first = block.first
        length: i64 = 0
        has_vectors = False
        while id != NONE:
            value = function.values[id]
            id = value.next
            if not (value.has_effect() or value.op == op.PHI or value.op == op.ALLOCA or id == NONE):
                length += 1
                has_vectors = has_vectors or value.type.kind == VECTOR_KIND
                continue
            if length >= _SHORTEST_RUN and has_vectors:
                _reorder(function, block, _listed(function, first, value.id), value.id, registers - _RESERVED)
            first, length, has_vectors = id, 0, False


def _listed(function: Function, id: i64, end: i64) -> list[Value]:
    run: list[Value] = []
    while id != end:
        run.append(function.values[id])
        id = function.values[id].next
    return run


def _reorder(function: Function, block: Block, run: list[Value], anchor: i64, limit: i64) -> None:
    graph = _Run(run)
    excess = graph.excess([i64(n) for n in range(len(run) - 1, -1, -1)], limit)
    if excess == 0:
        return
    order = graph.arrange(limit // 2)
    if 4 * graph.excess(order, limit) <= 3 * excess:
        for position in order[::-1]:
            function.unlink(run[position])
            function.link(block, run[position], anchor)


@final
class _Run:
    """The dependences within a run, by position, and the live values during a walk up it."""

    def __init__(self, run: list[Value]) -> None:
        positions = {run[n].id: n for n in range(len(run))}
        self._operands: Final[list[list[i64]]] = []
        self._users: Final = filled(0, len(run))
        self._banks: Final = filled(0, len(run))
        self._leaves: Final = filled(0, len(run))  # 1 if it is used after the run
        for position in range(len(run)):
            value = run[position]
            self._operands.append(
                [positions[id] for id in (value.a, value.b, value.c, *value.args) if id in positions]
            )
            for operand in self._operands[-1]:
                self._users[operand] += 1
            self._banks[position] = 1 if value.type.kind >= FLOAT_KIND else 0
        for position in range(len(run)):
            self._leaves[position] = 1 if run[position].uses > self._users[position] else 0
        # An address is part of its accesses.
        self._weights: Final = filled(1, len(run))
        for position in range(len(run)):
            if run[position].op == op.ADDRESS and run[position].address_uses == run[position].uses:
                self._weights[position] = 0
        self._is_live = filled(0, 0)
        self._pressure = filled(0, 0)

    def _start(self) -> None:
        self._is_live, self._pressure = self._leaves[:], filled(0, _BANKS)
        for position in range(len(self._leaves)):
            self._pressure[self._banks[position]] += self._leaves[position] * self._weights[position]

    def _pass(self, position: i64) -> None:
        self._pressure[self._banks[position]] -= self._is_live[position] * self._weights[position]
        for operand in self._operands[position]:
            self._pressure[self._banks[operand]] += (1 - self._is_live[operand]) * self._weights[operand]
            self._is_live[operand] = 1

    def _growth(self, position: i64) -> i64:
        growth = -self._is_live[position] * self._weights[position]
        for operand in self._operands[position]:
            growth += (1 - self._is_live[operand]) * self._weights[operand]
        return growth

    def excess(self, order: list[i64], limit: i64) -> i64:
        """Return the sum, over the instructions from last to first, of the live values beyond a limit."""
        self._start()
        total: i64 = 0
        for position in order:
            self._pass(position)
            total += max(self._pressure[0] - limit, 0) + max(self._pressure[1] - limit, 0)
        return total

    def arrange(self, few: i64) -> list[i64]:
        """Return an order, from last to first."""
        self._start()
        waiting = self._users[:]
        ready = [i64(n) for n in range(len(waiting)) if waiting[n] == 0]
        order: list[i64] = []
        while ready:
            position = ready.pop(self._choose(ready, max(self._pressure[0], self._pressure[1]) < few))
            order.append(position)
            self._pass(position)
            for operand in self._operands[position]:
                waiting[operand] -= 1
                if waiting[operand] == 0:
                    ready.append(operand)
        return order

    def _choose(self, ready: list[i64], has_room: bool) -> i64:
        """Of those that free as much, the one that became ready last goes on with the same expression."""
        best: i64 = len(ready) - 1
        lowest = -ready[best] if has_room else self._growth(ready[best])
        for index in range(len(ready) - 2, max(len(ready) - _WINDOW, 0) - 1, -1):
            cost = -ready[index] if has_room else self._growth(ready[index])
            if cost < lowest:
                best, lowest = index, cost
        return best
