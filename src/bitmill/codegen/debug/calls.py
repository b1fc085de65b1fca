"""Note a function's direct calls, and what they pass in registers.

With those a debugger finds a parameter that the callee no longer has, and the frames that tail calls have left.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.debug.points import Points
from bitmill.codegen.debug.terms import Terms
from bitmill.codegen.select.builder import Builder
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.mir.registers import VECTOR_BANK
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled

CALL_FIELDS: Final = 5  # the step, the callee, whether it is a tail call, and a stretch of the arguments


@final
class CallSites:
    """One function's at a time."""

    def __init__(self, builder: Builder, points: Points, terms: Terms) -> None:
        self.calls: Final = Stack()
        self.arguments: Final = Stack()  # pairs of a register and a term
        self._builder: Final = builder
        self._points: Final = points
        self._terms: Final = terms
        self._selected = NO_IDS  # by instruction: where `MachineFunction.calls` has it

    def find(self, is_wanted: bool) -> None:
        """Find the calls among the steps."""
        points, table = self._points, self._builder.machine.calls
        self.calls.size = self.arguments.size = 0
        if not is_wanted or not table.size:
            return
        self._selected = selected = refilled(self._selected, NONE, points.machine.instruction_count)
        start: i64 = 0
        while start < table.size:
            selected[table[start]] = start
            start += 3 + len(self._builder.values[table[start + 1]].args)
        for step in range(points.step_points.size):
            point = points.step_points[step]
            number = points.instructions[point]
            if number != NONE and selected[number] != NONE:
                self._add(step, selected[number], points.regions[point] != NONE)

    def _add(self, step: i64, start: i64, has_one_origin: bool) -> None:
        values, table = self._builder.values, self._builder.machine.calls
        call, is_tail = values[table[start + 1]], table[start + 2]
        callee, first = values[call.a], self.arguments.size
        if callee.op != op.SYMBOL or callee.imm != 0:
            return
        for position in range(i64(len(call.args)) if has_one_origin else i64(0)):
            argument, register = values[call.args[position]], table[start + 3 + position]
            if 0 <= register < VECTOR_BANK and argument.type.kind <= types.POINTER_KIND:
                term = self._terms.of_argument(argument.id)
                if term != NONE:
                    self.arguments.push_pair(register, term)
        self.calls.push_pair(step, callee.aux)
        self.calls.push(is_tail)
        self.calls.push_pair(first, self.arguments.size)
