"""Pass an edge's arguments to the phis that live in memory, where an argument has another slot or none.

    phi(a, b) = (b, 7), all in slots:      r = b;  t = r      b's slot is about to be overwritten
                                           r = t;  a = r;  r = 7;  b = r

The register `r` is one that the edge does not need, or else one that is borrowed for the while.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.regalloc.state import State
from bitmill.ir.graph import Edge
from bitmill.mir.function import MachineBlock, first_argument
from bitmill.mir.registers import WIDTH, in_class
from bitmill.mir.virtual import SPILL_SLOT, VirtualRegister
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NONE, Stack


@final
class MemoryPhis:
    """Writes this part of one edge's code at a time."""

    def __init__(self, state: State) -> None:
        self.positions: Final = Stack()  # among the target's phis
        self._state: Final = state
        self._function: Final = state.function
        self._classes: Final = state.classes
        self._needed: i64 = 0  # the registers whose values the edge has yet to read
        self._borrowed: Final = Stack()  # pairs of a register and the slot that has its value
        # Pairs of a place in the function's phis and the argument that it had.
        self._replaced: Final = Stack()

    def store(self, edge: Edge, code: MachineBlock, needed: i64) -> None:
        """Write the phis at `positions`, and leave the needed registers as they are."""
        if self.positions.size == 0:
            return
        function, state = self._function, self._state
        self._needed = needed
        self._set_aside(edge, code)
        for in_register in (True, False):
            for position in self.positions.copy():
                argument = function.argument(code, edge, position)
                slot = self._classes.spilled(function.phi(code, position)).slot
                if in_register and argument.register != NONE:
                    state.spill(slot, argument.register)
                elif not in_register and argument.register == NONE:
                    self._copy(argument, slot)
        self._give_back()
        self.positions.clear()

    def restore_arguments(self) -> None:
        """Undo the replacements, once the edge's loads have been written too."""
        while self._replaced.size:
            argument = self._replaced.pop()
            self._function.phis.items[self._replaced.pop()] = argument

    def _set_aside(self, edge: Edge, code: MachineBlock) -> None:
        """Replace each argument that is only in a slot that will be overwritten by a copy in a new one."""
        function = self._function
        overwritten = {function.phi(code, position).congruence for position in self.positions.copy()}
        for position in range(code.phi_count):
            argument = function.argument(code, edge, position)
            if argument.register == NONE and argument.congruence in overwritten:
                copy = function.new_vreg(argument.register_class)
                self._copy(argument, self._classes.spilled(copy).slot)
                place = first_argument(code, edge) + position
                self._replaced.push(place)
                self._replaced.push(argument.number)
                function.phis.items[place] = copy.number
        self._give_back()

    def _copy(self, vreg: VirtualRegister, slot: i64) -> None:
        register = self._scratch_register(vreg.register_class)
        self._state.load(vreg, register)
        self._state.spill(slot, register)

    def _scratch_register(self, register_class: i64) -> i64:
        state = self._state
        suitable = in_class(self._function.registers.volatile, register_class)
        if suitable & ~self._needed:
            register = lowest(suitable & ~self._needed)
            if not self._is_borrowed(register):
                state.release(state.occupied & bit(register))
            return register
        register = lowest(suitable)
        width = state.holders[register].register_class & WIDTH
        slot = self._function.new_slot(SPILL_SLOT, width, width)
        state.spill(slot, register)
        self._borrowed.push(register)
        self._borrowed.push(slot)
        self._needed &= ~bit(register)
        return register

    def _is_borrowed(self, register: i64) -> bool:
        return any(self._borrowed[index] == register for index in range(0, self._borrowed.size, 2))

    def _give_back(self) -> None:
        while self._borrowed.size:
            slot = self._borrowed.pop()
            register = self._borrowed.pop()
            self._state.reload(slot, register)
            self._needed |= bit(register)
