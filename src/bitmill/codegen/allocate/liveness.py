"""Find where each SSA value is live, by walking back from its uses to its definition.

There is no iteration to a fixed point and no bit set: the work is the size of the answer. That
can be the number of values times the number of blocks, so there is a budget. Once it is spent, a value whose
range is far longer than its list of uses is given up as `sprawling`.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.machine import DEFINES, REBUILT, MachineFunction, variable_of
from bitmill.support.tables import NO_IDS, NONE, filled

BLOCK_END: Final = 1 << 40
"""The position past a block's last instruction. Phis are defined at 0, and instruction n is at n + 1."""

# The budget, in pairs of a value and a block that it is live in.
_FREE_ENTRIES: Final = 50_000
_ENTRIES_FOR_EACH: Final = 32  # operand of the function; and past the budget, for each use of the value


@final
@mypyc_attr(acyclic=True)
class Liveness:
    """The live range of each value.

    Value v is live in `home_block[v]` from `born[v]` until `home_stop[v]`. For each n from `first[v]`
    to `first[v + 1]`, it is live in `block[n]` from the start until `stop[n]`.
    """

    def __init__(self, count: i64) -> None:
        self.home_block = filled(NONE, count)
        self.born = filled(0, count)
        self.home_stop = filled(0, count)
        self.is_used = filled(0, count)
        self.first = filled(0, count + 1)
        self.block = vec[i64](capacity=4 * count)
        self.stop = vec[i64](capacity=4 * count)
        self.sprawling = NO_IDS  # values whose ranges are left unfinished
        # A list for each value: the other blocks that use it, and its last use in each.
        self._last_use = filled(NONE, count)
        self._use_block = vec[i64](capacity=count)
        self._use_position = vec[i64](capacity=count)
        self._earlier_use = vec[i64](capacity=count)

    def define(self, value: i64, block: i64, position: i64) -> None:
        """Record a definition."""
        self.home_block[value] = block
        self.born[value] = position
        self.home_stop[value] = position + 1

    def use(self, value: i64, block: i64, position: i64) -> None:
        """Record a use. Uses arrive in order, after the definition."""
        self.is_used[value] = 1
        if self.home_block[value] == block:
            self.home_stop[value] = position
            return
        last = self._last_use[value]
        if last != NONE and self._use_block[last] == block:
            self._use_position[last] = position
            return
        self._last_use[value] = len(self._use_block)
        self._use_block = append(self._use_block, block)
        self._use_position = append(self._use_position, position)
        self._earlier_use = append(self._earlier_use, last)

    def extend_to_definitions(self, function: MachineFunction) -> None:
        """Grow each value's range from its recorded uses."""
        first_edge, sources = function.first_edge, function.sources
        entry_of = filled(NONE, len(function.blocks))  # each block's latest entry in `block`
        budget = _FREE_ENTRIES + _ENTRIES_FOR_EACH * len(function.operands)
        for value in range(len(self.born)):
            first = len(self.block)
            use = self._last_use[value]
            while use != NONE:
                entry_of[self._use_block[use]] = len(self.block)
                self._add(self._use_block[use], self._use_position[use])
                use = self._earlier_use[use]
            home = self.home_block[value]
            entry = first
            limit = max(budget, first + _ENTRIES_FOR_EACH * (len(self.block) - first))
            while entry < len(self.block):
                if entry == limit:
                    self.sprawling = append(self.sprawling, value)
                    break
                block = self.block[entry]
                for edge in range(first_edge[block], first_edge[block + 1]):
                    predecessor = sources[edge]
                    if predecessor == home:
                        self.home_stop[value] = BLOCK_END
                    elif entry_of[predecessor] >= first:
                        self.stop[entry_of[predecessor]] = BLOCK_END
                    else:
                        entry_of[predecessor] = len(self.block)
                        self._add(predecessor, BLOCK_END)
                entry += 1
            self.first[value + 1] = len(self.block)

    def _add(self, block: i64, stop: i64) -> None:
        self.block = append(self.block, block)
        self.stop = append(self.stop, stop)


def find_liveness(function: MachineFunction) -> Liveness:
    """Compute live ranges. A phi's argument is used at the end of the block that passes it."""
    liveness = Liveness(len(function.kinds))
    operands = function.operands
    for number in function.order:
        block = function.blocks[number]
        for phi in block.phis:
            liveness.define(phi, number, 0)
        for position in range(1, len(block.instructions) + 1):
            instruction = block.instructions[position - 1]
            for index in range(instruction.first, instruction.end):
                operand = operands[index]
                if operand & DEFINES:
                    liveness.define(variable_of(operand), number, position)
                elif not operand & REBUILT:
                    liveness.use(variable_of(operand), number, position)
        for argument in block.arguments:
            if function.recipes[argument] is None:
                liveness.use(argument, number, BLOCK_END)
    liveness.extend_to_definitions(function)
    return liveness
