"""Choose a register for a value, evicting another if need be."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.regalloc.state import State
from bitmill.errors import unsupported
from bitmill.mir.instruction import CALL
from bitmill.mir.opcodes import BOUNDARY
from bitmill.mir.operands import DEFINES, vreg_of
from bitmill.mir.registers import in_class
from bitmill.mir.virtual import VirtualRegister
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NONE

_LOOKAHEAD: Final = 48  # instructions
_STORE_COST: Final = 6.0  # against `reads`, which counts uses that are past, or that could read memory


@final
class Chooser:
    """Picks registers at the point that the walk has reached."""

    def __init__(self, state: State) -> None:
        self.state: Final = state
        self.cheap: i64 = 0  # the registers that cost no further save here
        self.demanded: i64 = 0  # those that an instruction nearby will demand
        self._function: Final = state.function
        self._classes: Final = state.classes

    def choose(self, vreg: VirtualRegister, barred: i64, hint: i64 = NONE) -> i64:
        """Return a register outside `barred`, free on return. `hint` is a good one, if free."""
        state = self.state
        allowed = in_class(self._function.registers.allocatable, vreg.register_class) & ~barred
        register = self.preferred(vreg, allowed & ~(state.occupied & ~state.rematerialised))
        if register == NONE:
            free = allowed & ~state.occupied
            register = hint if _is_among(hint, free) else self.any_of(free & self.cheap)
        if register == NONE:
            register = self._make_room(allowed)
        if state.occupied & bit(register):
            state.evict(register)
        return register

    def make_way(self, vreg: VirtualRegister, barred: i64) -> None:
        """If a value is to be passed in a register whose holder must leave it by then, have that leave now."""
        state = self.state
        heir = vreg if vreg.hint != NONE or vreg.heir == NONE else self._function.vregs[vreg.heir]
        wanted = heir.hint
        if not _is_among(wanted, state.occupied & ~state.rematerialised & ~barred):
            return
        if heir.live_bit or heir.congruence != NONE:
            return
        holder = state.holders[wanted]
        free = in_class(self.cheap, holder.register_class) & ~state.occupied
        target = self._classes.callee_saved(holder)
        if holder.congruence == NONE and not holder.live_bit:
            target = holder.hint
        if _is_among(target, free & ~barred):
            state.relocate(wanted, target)
            return
        may_be_carried = _is_among(target, self.cheap) or free & self._function.registers.callee_saved != 0
        if holder.crosses_call and not may_be_carried and self._is_idle_until_call(holder):
            state.evict(wanted)

    def _is_idle_until_call(self, vreg: VirtualRegister) -> bool:
        operands, instruction = self._function.operands.items, self.state.cursor
        for _ in range(_LOOKAHEAD):
            instruction = instruction.next
            for index in range(instruction.first, instruction.end):
                if vreg_of(operands[index]) == vreg.number:
                    return False
            if instruction.kind == CALL or instruction.op == BOUNDARY:
                break
        return instruction.kind == CALL

    def preferred(self, vreg: VirtualRegister, free: i64) -> i64:
        """Return the free register that saves a later move of this value or its heir, or NONE."""
        free &= self.cheap
        register, heir = self._own_preference(vreg, free), vreg.heir
        if register != NONE:
            return register
        if vreg.congruence != NONE and (
            heir == NONE or self._function.vregs[heir].congruence == vreg.congruence
        ):
            heir = self._classes.items[vreg.congruence].heir
        return self._own_preference(self._function.vregs[heir], free) if heir != NONE else i64(NONE)

    def _own_preference(self, vreg: VirtualRegister, free: i64) -> i64:
        if vreg.congruence == NONE:
            return vreg.hint if _is_among(vreg.hint, free) else i64(NONE)
        own = self._classes.items[vreg.congruence]
        if _is_among(self._classes.callee_saved(vreg), free):
            return own.callee_saved
        if _is_among(own.assigned, free):
            return own.assigned
        hint = own.hint if vreg.hint == NONE else vreg.hint
        return hint if _is_among(hint, free) else i64(NONE)

    def any_of(self, free: i64) -> i64:
        """Return the member of a set that is least likely to be in the way, or NONE."""
        spare = free & ~self.demanded
        if spare & self._function.registers.volatile:
            return lowest(spare & self._function.registers.volatile)
        if spare:
            return lowest(spare)
        return lowest(free) if free else i64(NONE)

    def _make_room(self, allowed: i64) -> i64:
        state = self.state
        if not allowed:
            raise unsupported("an instruction that needs more registers than there are")
        idle = self._needed_last(allowed & state.occupied)
        free = allowed & ~state.occupied
        if free and not idle & state.rematerialised:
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
        vreg = state.holders[register]
        if state.rematerialised & bit(register):
            return 0.0
        if vreg.congruence == NONE:
            reads, writes = vreg.reads, self._classes.frequency_of(vreg)
        else:
            own = self._classes.items[vreg.congruence]
            reads, writes = own.reads, own.writes
        return reads + _STORE_COST * min(state.frequency, writes) if state.dirty & bit(register) else reads

    def _needed_last(self, registers: i64) -> i64:
        """Return those of some occupied registers that the coming instructions read last, or not at all."""
        operands, vregs = self._function.operands.items, self._function.vregs
        instruction = self.state.cursor
        for _ in range(_LOOKAHEAD):
            for index in range(instruction.first, instruction.end):
                register = vregs[vreg_of(operands[index])].register
                if register != NONE and not operands[index] & DEFINES:
                    if registers == bit(register):
                        return registers
                    registers &= ~bit(register)
            if instruction.kind == CALL or instruction.op == BOUNDARY:
                break
            instruction = instruction.next
        return registers


def _is_among(register: i64, registers: i64) -> bool:
    """NONE has bit 63, which no set has."""
    return registers >> (register & 63) & 1 != 0
