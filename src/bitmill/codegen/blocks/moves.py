"""Reorder *moves*: the copies, spills, reloads and constants that the allocator puts round calls and on edges.

Their order is an accident of the registers' numbers, so two runs of them often have more in common than it shows.
"""

from typing import Final

from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import REMATERIALISATION, Instruction
from bitmill.mir.opcodes import COPY, GENERIC, MOVE, RELOAD, SPILL
from bitmill.support.tables import NONE

FARTHEST: Final = 8  # moves that are searched


def is_move(instruction: Instruction) -> bool:
    """Whether an instruction only fills one register or spill slot, from another or from nothing."""
    op = instruction.op
    if op & GENERIC:
        return op == MOVE or op == RELOAD or op == SPILL or op == COPY
    return instruction.kind == REMATERIALISATION


def may_pass(function: MachineFunction, move: Instruction, first: Instruction, end: Instruction) -> bool:
    """Whether a move may change places with the instructions from `first` up to `end`: moves or comparisons."""
    while first is not end:
        if move.dst != NONE and (move.dst == first.dst or first.mentions(move.dst)):
            return False
        if first.dst != NONE and first.dst == move.a:
            return False
        if (move.op == SPILL or first.op == SPILL) and not _are_apart(function, move, first):
            return False
        first = first.next
    return True


def _are_apart(function: MachineFunction, one: Instruction, other: Instruction) -> bool:
    """Slots that share any bytes start at the same one."""
    if one.slot == NONE or other.slot == NONE:
        return True
    return function.slots[one.slot].offset != function.slots[other.slot].offset


def end_alike(function: MachineFunction, left: Instruction, right: Instruction) -> bool:
    """Try to reorder the two runs of moves that end with these, so that they end with the same move."""
    one = left
    for _step in range(FARTHEST):
        if not is_move(one):
            break
        other = right
        for _other_step in range(FARTHEST):
            if not is_move(other):
                break
            if one.does_the_same_as(other):
                if not (
                    may_pass(function, one, one.next, left.next)
                    and may_pass(function, other, other.next, right.next)
                ):
                    break
                _delay(function, one, left.next)
                _delay(function, other, right.next)
                return True
            other = other.previous
        one = one.previous
    return False


def _delay(function: MachineFunction, move: Instruction, end: Instruction) -> None:
    while move.next is not end:
        function.lift(move.next, move)
