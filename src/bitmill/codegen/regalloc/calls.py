"""Place a call's arguments, and all that lives on across it, in one shuffle."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.regalloc.choice import Chooser
from bitmill.mir.instruction import CALL, Instruction
from bitmill.mir.operands import (
    DEFINES,
    KILLS,
    MAY_STAY,
    REGISTER_FIELD,
    REGISTER_SHIFT,
    ROLE,
    register_of,
    vreg_of,
)
from bitmill.mir.registers import REGISTER_LIMIT, WIDTH, WORD, in_class
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NONE, filled


@final
class CallPlacer:
    """Handles the instructions whose operands are all fixed: calls, tail calls and returns."""

    def __init__(self, chooser: Chooser) -> None:
        self._chooser: Final = chooser
        self._state: Final = chooser.state
        self._function: Final = chooser.state.function
        self._classes: Final = chooser.state.classes
        # By the register that carries a value across the call: the one that has it before, and the value.
        self._sources: Final = filled(NONE, REGISTER_LIMIT)
        self._carried: Final = filled(NONE, REGISTER_LIMIT)

    def place(self, instruction: Instruction, operands: vec[i64]) -> i64:
        """Leave the state as it is when the call returns. Return the position of its first definition."""
        state, vregs = self._state, self._function.vregs
        dying: i64 = 0
        arguments: i64 = 0
        end = instruction.first
        while end < instruction.end and not operands[end] & DEFINES:
            register = vregs[vreg_of(operands[end])].register
            arguments |= bit(register_of(operands[end]))
            if operands[end] & KILLS and register != NONE:
                dying |= bit(register)
            end += 1
        carriers: i64 = 0
        moved: i64 = 0
        undisturbed = self._function.registers.volatile & ~arguments
        if instruction.kind == CALL:
            living = state.occupied & ~dying & ~state.rematerialised
            carriers = self._choose_carriers(living, instruction.clobbers | arguments)
            moved = self._fetch_carried(carriers)
            undisturbed = ~(arguments | moved)
        for index in range(instruction.first, end):
            operand = operands[index]
            vreg = vregs[vreg_of(operand)]
            register = vreg.register
            if not operand & MAY_STAY or register == NONE or not undisturbed & bit(register):
                register = register_of(operand)
                state.fetch(vreg, register)
            operands[index] = operand & ~REGISTER_FIELD | register << REGISTER_SHIFT
            instruction.assign(operand & ROLE, register)
        state.shuffle()
        self._keep_carried(carriers, moved)
        state.touched |= instruction.clobbers
        return end

    def _choose_carriers(self, living: i64, destroyed: i64) -> i64:
        """Find a safe register for each value that lives on, or store it. Return those registers."""
        state = self._state
        carriers = self._claim_planned(living, self._chooser.cheap & ~destroyed)
        registers = carriers
        while registers:
            living &= ~bit(self._sources[lowest(registers)])
            registers &= registers - 1
        spare = self._chooser.cheap & ~living
        while living:
            source = lowest(living)
            living &= living - 1
            register_class = state.holders[source].register_class
            safe = in_class(~destroyed & ~carriers, register_class)
            if register_class & WIDTH > WORD:
                safe &= ~self._function.registers.half_saved
            if safe & (spare | bit(source)):
                carrier = source if safe & bit(source) else lowest(safe & spare)
                self._sources[carrier] = source
                carriers |= bit(carrier)
            elif state.dirty & bit(source):
                state.store(source)
        return carriers

    def _claim_planned(self, living: i64, usable: i64) -> i64:
        """Of two classes with the same callee-saved register, the one that gains more has it."""
        holders, classes = self._state.holders, self._classes
        claimed: i64 = 0
        while living:
            source = lowest(living)
            living &= living - 1
            carrier = classes.callee_saved(holders[source])
            if carrier == NONE or not usable & bit(carrier):
                continue
            if claimed & bit(carrier):
                rival = classes.of(holders[self._sources[carrier]])
                if rival.gain >= classes.of(holders[source]).gain:
                    continue
            self._sources[carrier] = source
            claimed |= bit(carrier)
        return claimed

    def _fetch_carried(self, carriers: i64) -> i64:
        """Return the carriers whose values are elsewhere for now."""
        moved: i64 = 0
        while carriers:
            carrier = lowest(carriers)
            carriers &= carriers - 1
            if self._sources[carrier] != carrier:
                vreg = self._state.holders[self._sources[carrier]]
                self._carried[carrier] = vreg.number
                self._state.fetch(vreg, carrier)
                moved |= bit(carrier)
        return moved

    def _keep_carried(self, carriers: i64, moved: i64) -> None:
        state = self._state
        dirty = state.dirty
        state.release(state.occupied & ~(carriers & ~moved))
        while moved:
            carrier = lowest(moved)
            moved &= moved - 1
            vreg = self._function.vregs[self._carried[carrier]]
            state.bind(vreg, carrier, dirty & bit(self._sources[carrier]) != 0)
