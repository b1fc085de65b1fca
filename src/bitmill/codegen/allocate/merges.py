"""Choose which variables are in which registers where paths join.

At a plain join the hottest path so far sets the state, and colder ones adapt to it. At a loop header
the loop's own needs do: what it uses is loaded before it, and what it would evict is evicted before it.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.allocate.choice import Chooser
from bitmill.codegen.allocate.state import Snapshots
from bitmill.codegen.machine import (
    BANK,
    CALL,
    DEFINES,
    DIES,
    FIXED,
    NOTHING,
    REBUILT,
    Loop,
    MachineBlock,
    variable_of,
)
from bitmill.codegen.registers import INTEGER_BANK, VECTOR_BANK, in_bank
from bitmill.support.bits import bit, count, lowest
from bitmill.support.tables import NO_IDS, NONE, descending, filled, zeros

_TALLEST_NEST: Final = 8  # loops round taller nests are treated as plain joins, which keeps the work linear
_LOOKAHEAD: Final = 16  # instructions
_MOSTLY: Final = 0.75  # of the paths into a join
_SAVES_STORES: Final = 0.4  # the same, for a variable that those paths would otherwise store
_WARM: Final = 0.2  # a block's frequency against its loop's header, from which its pressure counts
_FEWEST_CARRIED: Final = 4
_USUAL_CANDIDATES: Final = 16
_CALL_COST: Final = 1.5  # a reload after a call costs more than a use, which can often read memory itself


@final
@mypyc_attr(acyclic=True)
class Merger:
    """Sets the walk's state at the start of blocks with several predecessors."""

    def __init__(self, chooser: Chooser, exits: Snapshots, live: vec[i64]) -> None:
        function = chooser.state.function
        count = len(live) if len(function.sources) >= len(function.order) else i64(0)  # a tree has no joins
        self.chooser = chooser
        self.state = chooser.state
        self.function = function
        self.contested = filled(0, len(self.function.loops))  # by loop
        self._exits = exits
        self._live = live  # the block's number, for its live variables
        # Notes on variables, valid where `_noted` holds the block's number.
        self._noted = filled(NONE, count)
        self._present = zeros(count)  # how often it arrives in a register
        self._absent = filled(0, count)  # on how many edges it does not
        self._weight = zeros(count)  # how often the loop uses it
        self._dirty = filled(0, count)
        self._was_home = filled(0, count)
        self._arrives_in = filled(NONE, count)  # on the hottest edge
        self._candidates = NO_IDS
        self._block: i64 = NONE
        self._edges: i64 = 0
        self._inflow = 0.0

    def enter(self, block: MachineBlock) -> None:
        """Set the state for a block whose live variables are stamped."""
        self._block = block.number
        self._candidates = vec[i64](capacity=_USUAL_CANDIDATES)
        self._gather(block)
        loop = self.function.loops[block.loop] if block.loop != NONE else None
        if loop is not None and loop.header == block.number and loop.height < _TALLEST_NEST:
            self._seat(self._select_for_loop(block, loop), self.contested[block.loop])
        else:
            self._seat(self._select_for_join(block), 0)

    def _note(self, variable: i64) -> None:
        if self._noted[variable] != self._block:
            self._noted[variable] = self._block
            self._present[variable] = 0.0
            self._absent[variable] = self._edges
            self._weight[variable] = 0.0
            self._dirty[variable] = 0
            self._was_home[variable] = 0
            self._arrives_in[variable] = NONE
            self._candidates = append(self._candidates, variable)

    def _gather(self, block: MachineBlock) -> None:
        """Note what arrives on the edges that the walk has already passed."""
        function = self.function
        first, end = function.first_edge[block.number], function.first_edge[block.number + 1]
        hottest: i64 = NONE
        highest = -1.0
        self._edges = 0
        self._inflow = 0.0
        for edge in range(first, end):
            if self._exits.first[function.sources[edge]] != NONE:
                frequency = function.inflow(edge)
                self._edges += 1
                self._inflow += frequency
                if frequency > highest:
                    hottest, highest = edge, frequency
        for edge in range(first, end):
            if self._exits.first[function.sources[edge]] != NONE:
                self._gather_edge(function.sources[edge], function.inflow(edge), edge == hottest)

    def _gather_edge(self, predecessor: i64, frequency: float, hottest: bool) -> None:
        exits = self._exits
        registers, entry = exits.occupied[predecessor], exits.first[predecessor]
        while registers:
            register = lowest(registers)
            registers &= registers - 1
            variable = exits.variables[entry]
            entry += 1
            if self._live[variable] == self._block or exits.rebuilt[predecessor] & bit(register):
                self._note(variable)
                self._present[variable] += frequency
                self._absent[variable] -= 1
                self._dirty[variable] |= exits.dirty[predecessor] & bit(register)
                if register == self.chooser.homes.home[variable]:
                    self._was_home[variable] = 1
                if hottest:
                    self._arrives_in[variable] = register

    def _select_for_join(self, block: MachineBlock) -> vec[i64]:
        calls = self._weigh_opening(block)
        kept = vec[i64](capacity=len(self._candidates))
        for variable in self._candidates:
            if self.function.recipes[variable] is not None:
                is_there = self._arrives_in[variable] != NONE
                keep = is_there and (self._absent[variable] == 0 or self._is_carried_constant(variable))
            elif self._absent[variable] == 0 or self._weight[variable] > 0.0:
                keep = True
            elif self._has_cheap_home(variable):
                keep = self._present[variable] >= 0.5 * self._inflow
            else:
                share = _SAVES_STORES if self._dirty[variable] else _MOSTLY
                keep = not calls and self._present[variable] >= share * self._inflow
            if keep:
                kept = append(kept, variable)
        return kept

    def _is_carried_constant(self, variable: i64) -> bool:
        in_loop = self.function.blocks[self._block].loop != NONE
        carried = in_loop and self.chooser.usual[variable] == self._arrives_in[variable]
        return carried and self._present[variable] >= _MOSTLY * self._inflow

    def _weigh_opening(self, block: MachineBlock) -> bool:
        """Weigh the variables that a block reads at once. Return whether it then calls."""
        operands = self.function.operands
        for position in range(min(_LOOKAHEAD, len(block.instructions))):
            instruction = block.instructions[position]
            for index in range(instruction.first, instruction.end):
                if instruction.care != CALL or operands[index] & DIES:
                    self._weight[variable_of(operands[index])] = 1.0
            if instruction.care == CALL:
                return True
        return False

    def _select_for_loop(self, header: MachineBlock, loop: Loop) -> vec[i64]:
        survey, function = self.chooser.survey, self.function
        calls = 0.0
        integers: i64 = 0
        vectors: i64 = 0
        for rank in range(loop.first, loop.end):
            block = function.blocks[function.order[rank]]
            self._weigh_uses(block)
            calls += block.frequency * float(survey.end_call[block.number] - survey.first_call[block.number])
            if block.frequency >= _WARM * header.frequency:
                integers = max(integers, survey.integer_pressure[block.number])
                vectors = max(vectors, survey.vector_pressure[block.number])
                self.contested[header.loop] |= survey.contested[block.number]
        # What remains of the pressure is the loop's own temporaries, which need room too.
        for entry in range(survey.live_in.first[header.number], survey.live_in.first[header.number + 1]):
            if function.kinds[survey.live_in.items[entry]] & BANK:
                vectors -= 1
            else:
                integers -= 1
        integers = self._room(INTEGER_BANK, integers)
        vectors = self._room(VECTOR_BANK, vectors)

        kept = NO_IDS
        worths = vec[float]([self._worth(variable, calls) for variable in self._candidates])
        for position in descending(worths):
            variable = self._candidates[position]
            if worths[position] <= 0.0:
                break
            if function.kinds[variable] & BANK:
                vectors -= 1
                fits = vectors >= 0
            else:
                integers -= 1
                fits = integers >= 0
            if fits:
                kept = append(kept, variable)
        return kept

    def _room(self, bank: i64, temporaries: i64) -> i64:
        return max(count(in_bank(self.chooser.cheap, bank)) - temporaries, _FEWEST_CARRIED)

    def _weigh_uses(self, block: MachineBlock) -> None:
        operands = self.function.operands
        for instruction in block.instructions:
            for index in range(instruction.first, instruction.end):
                operand = operands[index]
                variable = variable_of(operand)
                if self._live[variable] == self._block or operand & (REBUILT | FIXED) == REBUILT:
                    self._note(variable)
                    self._weight[variable] += block.frequency
                    self._dirty[variable] |= operand & DEFINES

    def _worth(self, variable: i64, calls: float) -> float:
        """Estimate what keeping a variable in a register round the loop saves."""
        weight = self._weight[variable]
        recipe = self.function.recipes[variable]
        if recipe is not None:
            return 0.0 if recipe.instruction.op == NOTHING else 0.5 * (weight - calls - self._inflow)
        if self._arrives_in[variable] == NONE:
            weight -= 0.5 * self._inflow
        else:
            weight += 0.5 * self._inflow
        return weight if self._has_cheap_home(variable) else weight - _CALL_COST * calls

    def _has_cheap_home(self, variable: i64) -> bool:
        home = self.chooser.homes.home[variable]
        return home != NONE and self.chooser.cheap & bit(home) != 0

    def _seat(self, kept: vec[i64], contested: i64) -> None:
        """Give each kept variable its home, else the register that it arrives in, else any."""
        state, chooser = self.state, self.chooser
        state.release(state.occupied)
        in_loop = self.function.blocks[self._block].loop
        heads_loop = in_loop != NONE and self.function.loops[in_loop].header == self._block
        for variable in kept:
            if self._has_cheap_home(variable) and (heads_loop or self._was_home[variable]):
                self._try_seat(variable, chooser.homes.home[variable])
        for variable in kept:
            register = self._arrives_in[variable]
            if register != NONE and chooser.cheap & ~contested & bit(register):
                self._try_seat(variable, register)
        chooser.contested |= contested
        for variable in kept:
            if state.place[variable] == NONE:
                free = in_bank(chooser.cheap, state.kinds[variable] & BANK) & ~state.occupied
                register = chooser.favourite(variable, free & ~contested)
                if register == NONE:
                    register = chooser.any_of(free) if free else self._arrives_in[variable]
                if register != NONE:
                    self._try_seat(variable, register)
            if heads_loop or self.function.recipes[variable] is None:
                chooser.usual[variable] = state.place[variable]

    def _try_seat(self, variable: i64, register: i64) -> None:
        if self.state.place[variable] == NONE and not self.state.occupied & bit(register):
            self.state.bind(variable, register, self._dirty[variable] != 0)
