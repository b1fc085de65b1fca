"""Choose a register for a variable, evicting another if need be."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.allocate.homes import Homes
from bitmill.codegen.allocate.state import State
from bitmill.codegen.allocate.survey import Survey
from bitmill.codegen.machine import BANK, CALL, DEFINES, variable_of
from bitmill.codegen.registers import in_bank
from bitmill.errors import unsupported
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NONE, filled

_LOOKAHEAD: Final = 48  # instructions


@final
@mypyc_attr(acyclic=True)
class Chooser:
    """Picks registers at the point that the walk has reached."""

    def __init__(self, state: State, survey: Survey, homes: Homes) -> None:
        self.state = state
        self.survey = survey
        self.homes = homes
        self.registers = state.function.registers
        self.usual = filled(NONE, len(state.kinds))  # where other paths have each variable
        self.cheap: i64 = 0  # the registers that cost no further save here
        self.contested: i64 = 0  # those that an instruction nearby will demand

    def choose(self, variable: i64, barred: i64, near: i64 = NONE) -> i64:
        """Return a register outside `barred`, free on return. `near` is a good one, if free."""
        state = self.state
        allowed = in_bank(self.registers.allocatable, state.kinds[variable] & BANK) & ~barred
        register = self.favourite(variable, allowed & ~(state.occupied & ~state.rebuilt))
        if register == NONE:
            free = allowed & ~state.occupied
            register = near if near != NONE and free & bit(near) else self.any_of(free & self.cheap)
        if register == NONE:
            register = self._make_room(allowed)
        if state.occupied & bit(register):
            state.evict(register)
        return register

    def favourite(self, variable: i64, free: i64) -> i64:
        """Return the free register that saves a later move of this variable or its heir, or NONE."""
        free &= self.cheap
        register = self._own_favourite(variable, free)
        heir = self.survey.successor[variable]
        return self._own_favourite(heir, free) if register == NONE and heir != NONE else register

    def _own_favourite(self, variable: i64, free: i64) -> i64:
        register = self.homes.home[variable]
        if register != NONE and free & bit(register):
            return register
        register = self.usual[variable]
        if register != NONE and free & bit(register):
            return register
        register = self.survey.wanted_in[variable]
        return register if register != NONE and free & bit(register) else i64(NONE)

    def any_of(self, free: i64) -> i64:
        """Return the member of a set that is least likely to be in the way, or NONE."""
        if free & self.registers.volatile & ~self.contested:
            return lowest(free & self.registers.volatile & ~self.contested)
        if free & ~self.contested:
            return lowest(free & ~self.contested)
        return lowest(free) if free else i64(NONE)

    def _make_room(self, allowed: i64) -> i64:
        state = self.state
        if not allowed:
            raise unsupported("an instruction that needs more registers than there are")
        idle = self.needed_last(allowed & state.occupied)
        free = allowed & ~state.occupied
        if free and not idle & state.rebuilt:
            return lowest(free)
        victim: i64 = NONE
        least = 0.0
        while idle:
            register = lowest(idle)
            idle &= idle - 1
            cost = self._eviction_cost(register)
            if victim == NONE or cost < least:
                victim, least = register, cost
        return victim

    def _eviction_cost(self, register: i64) -> float:
        state = self.state
        variable = state.holder[register]
        if state.rebuilt & bit(register):
            return 0.0
        cost = self.survey.reads[variable]
        if state.dirty & bit(register):
            cost += min(state.frequency, self.survey.writes[variable])
        return cost

    def needed_last(self, registers: i64) -> i64:
        """Return those of some occupied registers that the coming instructions read last, or not at all."""
        state = self.state
        operands = state.function.operands
        for position in range(state.position, min(state.position + _LOOKAHEAD, len(state.block_code))):
            instruction = state.block_code[position]
            for index in range(instruction.first, instruction.end):
                register = state.place[variable_of(operands[index])]
                if register != NONE and not operands[index] & DEFINES:
                    if registers == bit(register):
                        return registers
                    registers &= ~bit(register)
            if instruction.care == CALL:
                break
        return registers
