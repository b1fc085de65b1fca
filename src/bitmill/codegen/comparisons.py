"""Remember, while encoding, which comparison the flags still describe, so that it is not made twice."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.machine import BRANCHES, Instruction, MachineBlock, MachineFunction
from bitmill.support.tables import NONE, filled


@final
@mypyc_attr(acyclic=True)
class KnownComparison:
    """The last comparison of the registers `a` and `b`. It carries into a block that only one branch enters."""

    def __init__(self, function: MachineFunction) -> None:
        self.instruction: Instruction | None = None
        self._block = function.blocks[0]
        self._inherited = vec[Instruction | None]([None] * len(function.blocks))
        self._entrances = filled(0, len(function.blocks))
        for number in function.order:
            for successor in function.blocks[number].successors:
                self._entrances[successor] += 1

    def enter(self, block: MachineBlock) -> None:
        """Turn to the next block."""
        if self.instruction is not None and self._block.exit == BRANCHES:
            for successor in self._block.successors:
                if self._entrances[successor] == 1:
                    self._inherited[successor] = self.instruction
        self._block = block
        self.instruction = self._inherited[block.number]

    def forget(self) -> None:
        """Note that the flags may have changed."""
        self.instruction = None

    def note_write(self, register: i64) -> None:
        """Note that a register, or NONE, has changed."""
        known = self.instruction
        if known is not None and register != NONE and (register == known.a or register == known.b):
            self.instruction = None

    def is_repeat(self, comparison: Instruction) -> bool:
        """Note a comparison of registers, and return whether the flags hold its outcome already."""
        previous = self.instruction
        self.instruction = comparison
        return previous is not None and previous.does_the_same_as(comparison)
