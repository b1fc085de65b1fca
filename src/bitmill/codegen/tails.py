"""Let blocks that end with the same instructions, and go to the same place, share one copy of them.

    a: x; y; z; jump t          a: x; jump s
    b: w; y; z; jump t    =>    b: w; jump s          s: y; z; jump t

This adds a jump to at most one of the two paths, so it is done only where one of them is rare.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.machine import (
    HALTS,
    JUMP,
    JUMPS,
    LEAVES,
    SETS_UP,
    TEARS_DOWN,
    Instruction,
    MachineBlock,
    MachineFunction,
)
from bitmill.support.tables import NONE, filled

_RARE: Final = 0.25  # executions for each call
_MOST_RIVALS: Final = 24  # that one block is compared with


@final
@mypyc_attr(acyclic=True)
class _Sharer:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.changed = False
        self.work = function.order[:]
        # For each block, a list of the blocks that jump to it. The entry's has those that go nowhere.
        self._first = filled(NONE, len(function.blocks))
        self._next = filled(NONE, len(function.blocks))

    def visit(self, block: MachineBlock) -> None:
        place = block.successors[0] if block.exit == JUMPS else i64(0)
        best: i64 = NONE
        before_best: i64 = NONE
        longest: i64 = 0
        rival, before = self._first[place], i64(NONE)
        for _ in range(_MOST_RIVALS):
            if rival == NONE:
                break
            length = self._shareable(block, self.function.blocks[rival])
            if length > longest:
                best, before_best, longest = rival, before, length
            rival, before = self._next[rival], rival
        if best != NONE:
            if before_best == NONE:
                self._first[place] = self._next[best]
            else:
                self._next[before_best] = self._next[best]
            block = self._share(block, self.function.blocks[best], longest)
        self._next[block.number] = self._first[place]
        self._first[place] = block.number

    def _shareable(self, one: MachineBlock, other: MachineBlock) -> i64:
        """Return how many of two blocks' last instructions, terminator included, are worth sharing."""
        first, second = one.instructions, other.instructions
        left, right = len(first), len(second)
        while left > 0 and right > 0 and first[left - 1].does_the_same_as(second[right - 1]):
            left -= 1
            right -= 1
        if len(first) - left < 2 or one.exit != other.exit:
            return 0
        if min(one.frequency, other.frequency) >= _RARE and not self.function.optimize_for_size:
            return 0
        while left < len(first) and (_splits_prologue(first, left) or _splits_prologue(second, right)):
            left += 1
            right += 1
        length = len(first) - left
        fewest = (2 if left == 0 or right == 0 else 3) + (0 if one.exit == JUMPS else 1)
        return length if length >= fewest and _active_at(one, left) == _active_at(other, right) else i64(0)

    def _share(self, one: MachineBlock, other: MachineBlock, length: i64) -> MachineBlock:
        self.changed = True
        if len(one.instructions) == length:
            shared = one
        elif len(other.instructions) == length:
            shared = other
        else:
            shared = self._copy_ending(one if one.frequency > other.frequency else other, length)
        if shared is not one:
            self._divert(one, shared, length)
        if shared is not other:
            self._divert(other, shared, length)
        return shared

    def _copy_ending(self, block: MachineBlock, length: i64) -> MachineBlock:
        function, start = self.function, len(block.instructions) - length
        shared = function.new_block()
        function.order = append(function.order, shared.number)
        self._first = append(self._first, NONE)
        self._next = append(self._next, NONE)
        shared.origin = block.number
        shared.instructions = block.instructions[start:]
        shared.exit = block.exit
        shared.cold = block.cold
        shared.passes_flags = block.passes_flags
        shared.active = block.active
        shared.active_on_entry = _active_at(block, start)
        if block.exit == JUMPS:
            shared.link(block.successors[0], 0.0)
        return shared

    def _divert(self, block: MachineBlock, shared: MachineBlock, length: i64) -> None:
        kept = len(block.instructions) - length
        block.instructions = append(block.instructions[:kept], JUMP)
        block.exit = JUMPS
        block.passes_flags = True
        block.successors = vec[i64]([shared.number])
        block.weights = vec[float]([block.frequency])
        shared.frequency += block.frequency
        if shared.exit == JUMPS:
            shared.weights[0] = shared.frequency
        self.work = append(self.work, block.number)


def _splits_prologue(code: vec[Instruction], position: i64) -> bool:
    """Half a prologue or epilogue is no state that a block can start in."""
    return position > 0 and code[position].care >= SETS_UP and code[position - 1].care >= SETS_UP


def _active_at(block: MachineBlock, position: i64) -> i64:
    active = block.active_on_entry
    for index in range(position):
        instruction = block.instructions[index]
        if instruction.care == SETS_UP:
            active |= instruction.clobbers
        elif instruction.care == TEARS_DOWN:
            active &= ~instruction.clobbers
    return active


def _leads_to_computed_jump(function: MachineFunction, block: MachineBlock) -> bool:
    following = function.blocks[block.successors[0]]
    if following.exit == JUMPS:
        following = function.blocks[following.successors[0]]
    return len(following.labels) > 0


def share_tails(function: MachineFunction) -> bool:
    """Share endings in a function that has no silent instructions. Return whether any were shared."""
    sharer = _Sharer(function)
    index: i64 = 1  # nothing may jump to the entry
    while index < len(sharer.work):
        block = function.blocks[sharer.work[index]]
        index += 1
        if len(block.instructions) < 2:
            continue
        if block.exit == JUMPS:
            if not _leads_to_computed_jump(function, block):  # which is better copied
                sharer.visit(block)
        elif block.exit == LEAVES or block.exit == HALTS:
            sharer.visit(block)
    return sharer.changed
