"""Keep values in memory from the start, where tracking them would take quadratic time.

A demoted value is stored once, after its definition, and each other block that uses it loads a copy of its
own. The code stays in SSA form, and the value is no longer live in the blocks between.

    a:  v = ...;  jump b            a:  v = ...;  slot = v;  jump b
    b:  use v                 =>    b:  t = slot;  use t
"""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.machine import (
    CONSTRAINTS,
    DEFINES,
    DST,
    OBJECT_SLOT,
    RELOAD,
    SPILL,
    VARIABLE_SHIFT,
    WIDTH,
    A,
    Instruction,
    MachineBlock,
    MachineFunction,
    variable_of,
)
from bitmill.support.tables import NONE, filled


@final
@mypyc_attr(acyclic=True)
class _Demoter:
    def __init__(self, function: MachineFunction, values: vec[i64]) -> None:
        self.function = function
        self._slot = filled(NONE, len(function.kinds))
        # Each demoted value is at hand as `_copy[value]` in the block `_held_in[value]`.
        self._copy = filled(NONE, len(function.kinds))
        self._held_in = filled(NONE, len(function.kinds))
        self._block: i64 = NONE
        self._code = vec[Instruction]()
        for value in values:
            width = function.kinds[value] & WIDTH
            self._slot[value] = function.new_slot(OBJECT_SLOT, width, width)

    def rewrite(self, block: MachineBlock) -> None:
        function = self.function
        self._block, self._code = block.number, vec[Instruction]()
        for phi in block.phis:
            self._store(phi)
        for instruction in block.instructions:
            index = instruction.first
            while index < instruction.end and not function.operands[index] & DEFINES:
                operand = function.operands[index]
                copy = self._fetch(variable_of(operand))
                function.operands[index] = copy << VARIABLE_SHIFT | operand & CONSTRAINTS
                index += 1
            if instruction is block.terminator:
                block.arguments = vec[i64]([self._fetch(argument) for argument in block.arguments])
            self._code = append(self._code, instruction)
            for definition in range(index, instruction.end):
                self._store(variable_of(function.operands[definition]))
        block.instructions = self._code

    def _store(self, value: i64) -> None:
        if self._slot[value] != NONE:
            self._access(SPILL, value, value, A)

    def _fetch(self, value: i64) -> i64:
        """Return what stands for a value at this point."""
        if self._slot[value] == NONE:
            return value
        if self._held_in[value] != self._block:
            self._access(RELOAD, value, self.function.new_variable(self.function.kinds[value]), DST | DEFINES)
        return self._copy[value]

    def _access(self, op: i64, value: i64, copy: i64, constraints: i64) -> None:
        instruction = Instruction(op, self.function.kinds[value] & WIDTH)
        instruction.slot = self._slot[value]
        self.function.add_operand(instruction, copy, constraints)
        self._code = append(self._code, instruction)
        self._copy[value] = copy
        self._held_in[value] = self._block


def demote(function: MachineFunction, values: vec[i64]) -> None:
    """Demote some values. Unlike the allocator's own, the SPILLs and RELOADs that this adds have operands."""
    demoter = _Demoter(function, values)
    for number in function.order:
        demoter.rewrite(function.blocks[number])
