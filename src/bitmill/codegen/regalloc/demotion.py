"""Keep values in memory from the start, where tracking them would take quadratic time.

A demoted value is stored once, after its definition, and each other block that uses it loads a copy of its
own. The code stays in SSA form, and the value is no longer live in the blocks between.

    a:  v = ...;  jump b            a:  v = ...;  slot = v;  jump b
    b:  use v                 =>    b:  t = slot;  use t
"""

from typing import final

from mypy_extensions import i64

from bitmill.ir.graph import Block
from bitmill.mir.function import MachineFunction, first_argument
from bitmill.mir.instruction import Instruction
from bitmill.mir.opcodes import RELOAD, SPILL
from bitmill.mir.operands import CONSTRAINTS, DEFINES, DST, VREG_SHIFT, A, vreg_of
from bitmill.mir.registers import WIDTH
from bitmill.mir.virtual import SPILL_SLOT, VirtualRegister
from bitmill.support.tables import NONE, filled


@final
class _Demoter:
    def __init__(self, function: MachineFunction, values: list[VirtualRegister]) -> None:
        self.function = function
        self._slots = filled(NONE, function.vreg_count)
        # Each demoted value is at hand as `_copies[value]` in the block `_held_in[value]`.
        self._copies = filled(NONE, function.vreg_count)
        self._held_in = filled(NONE, function.vreg_count)
        self._block: i64 = NONE
        for vreg in values:
            width = vreg.register_class & WIDTH
            self._slots[vreg.number] = function.new_slot(SPILL_SLOT, width, width)

    def rewrite(self, block: Block) -> None:
        function = self.function
        code = function.code(block)
        self._block = block.number
        instructions = code.instructions()
        for position in range(code.phi_count):
            self._store(function.phi(code, position).number, code.boundary.next)
        for instruction in instructions:
            for index in range(instruction.first, instruction.end):
                operand = function.operands[index]
                if operand & DEFINES:
                    self._store(vreg_of(operand), instruction.next)
                else:
                    copy = self._fetch(vreg_of(operand), instruction)
                    function.operands.items[index] = copy << VREG_SHIFT | operand & CONSTRAINTS
        for edge in block.outgoing():
            target = function.code(edge.target)
            first = first_argument(target, edge)
            for index in range(first, first + target.phi_count):
                function.phis.items[index] = self._fetch(function.phis[index], code.terminator)

    def _store(self, value: i64, anchor: Instruction) -> None:
        if self._slots[value] != NONE:
            self._access(SPILL, value, value, A, anchor)

    def _fetch(self, value: i64, anchor: Instruction) -> i64:
        """Return what stands for a value just before an instruction."""
        if self._slots[value] == NONE:
            return value
        if self._held_in[value] != self._block:
            copy = self.function.new_vreg(self.function.vregs[value].register_class)
            self._access(RELOAD, value, copy.number, DST | DEFINES, anchor)
        return self._copies[value]

    def _access(self, op: i64, value: i64, copy: i64, constraints: i64, anchor: Instruction) -> None:
        instruction = self.function.insert(op, self.function.vregs[value].register_class & WIDTH, anchor)
        instruction.slot = self._slots[value]
        self.function.add_operand(instruction, copy, constraints)
        self._copies[value] = copy
        self._held_in[value] = self._block


def demote(function: MachineFunction, values: list[VirtualRegister]) -> None:
    """Demote some values. Unlike the allocator's own, the SPILLs and RELOADs that this adds have operands."""
    demoter = _Demoter(function, values)
    for block in function.graph.order:
        demoter.rewrite(block)
