"""Decide which variables cross calls in callee-saved registers, and where those are worth saving.

A variable's *home* is the register in which it crosses calls. It need not be there at other times,
so two variables compete for a home only at the calls that both cross. The variables that would be
stored and reloaded most often choose first.

A register is *paid for* in a part of the dominator tree if saving it once at the top costs less
than the spills that it avoids below. The walk keeps values out of registers that are not paid for,
which is what leaves call-free paths with nothing to save.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.allocate.survey import Survey
from bitmill.codegen.machine import BANK, WIDTH, MachineFunction
from bitmill.codegen.registers import INTEGER_BANK, REGISTER_LIMIT, VECTOR_BANK, in_bank
from bitmill.support.bits import bit, count, lowest
from bitmill.support.tables import NO_IDS, NONE, descending, filled, zeros

# A save is a store and a load, a move into the register, and usually another out of it to pass it on.
_SAVE_COST: Final = 3.9
_SHARED_CALLS: Final = 0.3  # the share of its calls at which a variable may find its home taken
_WORTH_HOISTING: Final = 1.25  # saves below a block, for each run of it, that one save in it replaces


@final
@mypyc_attr(acyclic=True)
class Homes:
    """The plan."""

    def __init__(self, function: MachineFunction, survey: Survey) -> None:
        self.home = filled(NONE, len(function.kinds))  # by variable
        self.crossed = zeros(len(function.kinds))  # how often it crosses a call
        self.granted = filled(NONE, len(survey.crossing))  # by crossing: the register to be in
        self.paid = filled(0, len(function.blocks))  # by block


@final
@mypyc_attr(acyclic=True)
class _Planner:
    def __init__(self, function: MachineFunction, survey: Survey, homes: Homes) -> None:
        self.function = function
        self.survey = survey
        self.homes = homes
        self._taken = filled(0, len(survey.call_block))  # by call
        self._needs = filled(0, len(function.blocks))
        self._crowded = filled(0, len(function.blocks))  # needed for want of volatile registers
        self._crowded_ranks = NO_IDS
        # By variable: how often it crosses a call, what a home would save, and a list of its crossings.
        self._crossed = self.homes.crossed
        self._gain = zeros(len(function.kinds))
        self._last_crossing = filled(NONE, len(function.kinds))
        self._earlier_crossing = filled(NONE, len(survey.crossing))
        self._call_of = filled(0, len(survey.crossing))
        # By register: a list of the crossings that it is granted for.
        self._last_granted = filled(NONE, REGISTER_LIMIT)
        self._earlier_granted = filled(0, len(survey.crossing))
        # By rank, for the passes over the dominator tree.
        self._parent = filled(0, len(function.order))
        self._frequency = zeros(len(function.order))
        self._call_rank = filled(0, len(survey.call_block))

    def plan(self) -> None:
        function = self.function
        for rank in range(len(function.order)):
            block = function.blocks[function.order[rank]]
            self._frequency[rank] = block.frequency
            self._parent[rank] = function.blocks[block.dominator].rank if rank else i64(NONE)
            for call in range(self.survey.first_call[block.number], self.survey.end_call[block.number]):
                self._call_rank[call] = rank
        candidates = self._weigh()
        for position in descending(vec[float]([self._gain[variable] for variable in candidates])):
            self._house(candidates[position])
        wanted = self._find_crowding()
        for call in range(len(self._taken)):
            self._needs[self._call_rank[call]] |= self._taken[call]
            wanted |= self._taken[call]
        while wanted:
            self._pay_for(lowest(wanted))
            wanted &= wanted - 1

    def _weigh(self) -> vec[i64]:
        survey = self.survey
        candidates = NO_IDS
        for call in range(len(survey.call_block)):
            frequency = self._frequency[self._call_rank[call]]
            for crossing in range(survey.first_crossing[call], survey.first_crossing[call + 1]):
                variable = survey.crossing[crossing]
                if self._last_crossing[variable] == NONE:
                    candidates = append(candidates, variable)
                self._earlier_crossing[crossing] = self._last_crossing[variable]
                self._last_crossing[variable] = crossing
                self._call_of[crossing] = call
                self._crossed[variable] += frequency
        for variable in candidates:
            crossed = self._crossed[variable]
            self._gain[variable] = min(crossed, survey.reads[variable]) + min(
                crossed, survey.writes[variable]
            )
        return candidates

    def _house(self, variable: i64) -> None:
        kind, registers = self.function.kinds[variable], self.function.registers
        suitable = in_bank(registers.callee_saved, kind & BANK)
        if kind & WIDTH > 8:
            suitable &= ~registers.half_saved
        if not suitable:
            return
        free = suitable
        crossing = self._last_crossing[variable]
        while crossing != NONE and free:
            free &= ~self._taken[self._call_of[crossing]]
            crossing = self._earlier_crossing[crossing]
        home = lowest(free) if free else self._least_contested(variable, suitable)
        if home == NONE:
            return
        self.homes.home[variable] = home
        crossing = self._last_crossing[variable]
        while crossing != NONE:
            if not self._taken[self._call_of[crossing]] & bit(home):
                self._taken[self._call_of[crossing]] |= bit(home)
                self.homes.granted[crossing] = home
                self._earlier_granted[crossing] = self._last_granted[home]
                self._last_granted[home] = crossing
            crossing = self._earlier_crossing[crossing]

    def _least_contested(self, variable: i64, suitable: i64) -> i64:
        best: i64 = NONE
        least = _SHARED_CALLS * self._crossed[variable]
        while suitable:
            register = lowest(suitable)
            suitable &= suitable - 1
            lost = 0.0
            crossing = self._last_crossing[variable]
            while crossing != NONE and lost < least:
                call = self._call_of[crossing]
                if self._taken[call] & bit(register):
                    lost += self._frequency[self._call_rank[call]]
                crossing = self._earlier_crossing[crossing]
            if lost < least:
                best, least = register, lost
        return best

    def _find_crowding(self) -> i64:
        """Note the callee-saved registers that blocks need because the volatile ones run out."""
        function, survey = self.function, self.survey
        integers = count(in_bank(function.registers.volatile, INTEGER_BANK))
        vectors = count(in_bank(function.registers.volatile, VECTOR_BANK))
        wanted: i64 = 0
        for rank in range(len(function.order)):
            number = function.order[rank]
            if survey.integer_pressure[number] > integers or survey.vector_pressure[number] > vectors:
                crowded = self._first_saved(INTEGER_BANK, survey.integer_pressure[number] - integers)
                crowded |= self._first_saved(VECTOR_BANK, survey.vector_pressure[number] - vectors)
                self._crowded_ranks = append(self._crowded_ranks, rank)
                self._crowded[rank] = self._needs[rank] = crowded
                wanted |= crowded
        return wanted

    def _first_saved(self, bank: i64, number: i64) -> i64:
        saved = rest = in_bank(self.function.registers.callee_saved, bank)
        while number > 0 and rest:
            rest &= rest - 1
            number -= 1
        return saved & ~rest

    def _pay_for(self, register: i64) -> None:
        survey, homes = self.survey, self.homes
        top = self._find_regions(bit(register))
        profit = zeros(len(top))
        for rank in self._crowded_ranks:
            if self._crowded[rank] & bit(register):
                profit[top[rank]] += _SAVE_COST * self._frequency[rank]
        crossing = self._last_granted[register]
        while crossing != NONE:
            variable, rank = survey.crossing[crossing], self._call_rank[self._call_of[crossing]]
            profit[top[rank]] += self._gain[variable] * self._frequency[rank] / self._crossed[variable]
            crossing = self._earlier_granted[crossing]
        order, paid = self.function.order, homes.paid
        for rank in range(len(top)):
            region = top[rank]
            if region != NONE and profit[region] >= _SAVE_COST * self._frequency[region]:
                paid[order[rank]] |= bit(register)
        crossing = self._last_granted[register]
        while crossing != NONE:
            if not paid[survey.call_block[self._call_of[crossing]]] & bit(register):
                homes.granted[crossing] = NONE
            crossing = self._earlier_granted[crossing]

    def _find_regions(self, register: i64) -> vec[i64]:
        """Return, by rank, the dominator at which saving a register for each block is cheapest."""
        size = len(self._parent)
        top = filled(NONE, size)
        below = zeros(size)  # the cost of saving in the subtrees instead
        rank = size
        while rank > 0:
            rank -= 1
            cost = below[rank]
            if self._needs[rank] & register or cost >= _WORTH_HOISTING * self._frequency[rank]:
                top[rank] = rank
                cost = self._frequency[rank]
            if rank:
                below[self._parent[rank]] += cost
        for rank in range(1, size):
            if top[self._parent[rank]] != NONE:
                top[rank] = top[self._parent[rank]]
        return top


def _may_need_saves(function: MachineFunction, survey: Survey) -> bool:
    integers = count(in_bank(function.registers.volatile, INTEGER_BANK))
    vectors = count(in_bank(function.registers.volatile, VECTOR_BANK))
    return len(survey.crossing) > 0 or survey.most_integers > integers or survey.most_vectors > vectors


def plan_homes(function: MachineFunction, survey: Survey) -> Homes:
    """Plan the use of callee-saved registers."""
    homes = Homes(function, survey)
    if _may_need_saves(function, survey):
        _Planner(function, survey, homes).plan()
    return homes
