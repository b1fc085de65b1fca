"""Drop the comparisons whose outcome the flags hold already, and use short forms where the flags are dead.

Selection makes a comparison anew beside each instruction that reads it, so this is the first pass after which
flags can be live across an edge. The later ones only rearrange code: each path runs what it ran before.

    cmp a, b; cmov x, y; cmp a, b; branch        =>     cmp a, b; cmov x, y; branch
    sub a, 1; test a, a; branch if zero          =>     sub a, 1; branch if zero
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.blocks.jump_threading import is_present
from bitmill.ir.graph import Block
from bitmill.mir.function import BRANCHES, MachineFunction
from bitmill.mir.instruction import REMATERIALISATION, Instruction
from bitmill.mir.opcodes import BOUNDARY, COMPARES, READS_FLAGS, SHORTENS, WRITES_FLAGS
from bitmill.support.bits import bit
from bitmill.support.tables import NO_IDS, NONE, refilled

_HORIZON: Final = 12  # instructions; flags are taken to be live beyond it


class FlagRules:
    """What a target knows of its flags beyond the properties of its opcodes."""

    def implies(self, previous: Instruction, comparison: Instruction) -> bool:
        """Whether the instruction just before a comparison leaves all that the one just after it reads."""
        return False

    def shorten(self, instruction: Instruction) -> None:
        """Turn an instruction that SHORTENS into the form that writes the flags."""
        raise NotImplementedError


@final
class FlagOptimiser:
    """Follows the last comparison of registers, which carries into a block that only one branch enters."""

    def __init__(self, function: MachineFunction, rules: FlagRules) -> None:
        self._function: Final = function
        self._rules: Final = rules
        self._known_at_end = NO_IDS  # by block: the number of the comparison

    def run(self) -> None:
        """Run on a function that has no silent instructions."""
        function = self._function
        self._known_at_end = known_at_end = refilled(self._known_at_end, NONE, function.graph.block_count)
        for block in function.graph.order:
            if is_present(block):
                known = (
                    known_at_end[block.only_entrance.source.number]
                    if block.predecessor_count == 1
                    else i64(NONE)
                )
                known = self._visit(block, known)
                if function.code(block).exit == BRANCHES:
                    known_at_end[block.number] = known

    def _visit(self, block: Block, known: i64) -> i64:
        instruction = self._function.code(block).boundary.next
        while instruction.op != BOUNDARY:
            following = instruction.next
            if instruction.op & SHORTENS:
                if not _are_flags_live(instruction):
                    self._rules.shorten(instruction)
                elif self._goes_before_comparison(instruction):
                    self._rules.shorten(instruction)
                    instruction = following
                    continue
            if instruction.op & COMPARES:
                known = self._compare(instruction, known)
            elif known != NONE and (
                instruction.op & WRITES_FLAGS or self._changes_operand(instruction, known)
            ):
                known = NONE
            instruction = following
        return known

    def _goes_before_comparison(self, instruction: Instruction) -> bool:
        """Move a constant that has come between a comparison and its reader to before both, if it may."""
        comparison = instruction.previous
        if instruction.kind != REMATERIALISATION or not comparison.op & COMPARES:
            return False
        if comparison.op & READS_FLAGS or comparison.mentions(instruction.dst):
            return False
        self._function.lift(instruction, comparison)
        return True

    def _compare(self, comparison: Instruction, known: i64) -> i64:
        """Return the comparison that the flags describe after this one."""
        if (
            comparison.base != NONE
            or comparison.slot != NONE
            or comparison.symbol != NONE
            or comparison.index != NONE
        ):
            return NONE
        if known != NONE and self._function.instructions[known].does_the_same_as(comparison):
            self._drop(comparison, known)
            return known
        if comparison.previous.op & WRITES_FLAGS and self._rules.implies(comparison.previous, comparison):
            self._drop(comparison, comparison.previous.number)
            return NONE
        return comparison.number

    def _drop(self, comparison: Instruction, because_of: i64) -> None:
        comparison.unlink()
        self._function.elisions.push(comparison.number)
        self._function.elisions.push(because_of)

    def _changes_operand(self, instruction: Instruction, known: i64) -> bool:
        comparison = self._function.instructions[known]
        written = self._function.registers_written(instruction)
        return (comparison.a != NONE and written & bit(comparison.a) != 0) or (
            comparison.b != NONE and written & bit(comparison.b) != 0
        )


def _are_flags_live(instruction: Instruction) -> bool:
    for _step in range(_HORIZON):
        instruction = instruction.next
        if instruction.op & (READS_FLAGS | WRITES_FLAGS) or instruction.op == BOUNDARY:
            return instruction.op & READS_FLAGS != 0
    return True
