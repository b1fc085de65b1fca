"""The walk's state: which value is in which register, and the code that changes that.

A live value is in at most one register. If it is in none, or its register is not *dirty*, then the slot of its
congruence class holds it.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.regalloc.classes import SITE_COST, Classes
from bitmill.codegen.regalloc.liveness import Liveness
from bitmill.codegen.regalloc.uses import Snapshot
from bitmill.mir.instruction import REMATERIALISATION, Instruction
from bitmill.mir.opcodes import MOVE, NOTHING, RELOAD, SPILL, SWAP
from bitmill.mir.registers import REGISTER_LIMIT, WIDTH
from bitmill.mir.virtual import VirtualRegister
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NONE, Stack, filled, grown


@final
class State:
    """The registers at the point that the walk has reached."""

    def __init__(self, liveness: Liveness, classes: Classes) -> None:
        self.function: Final = liveness.function
        self.classes: Final = classes
        self.holders: Final = vec[VirtualRegister]([VirtualRegister(NONE)] * REGISTER_LIMIT)
        self.occupied: i64 = 0
        self.dirty: i64 = 0
        self.rematerialised: i64 = 0  # the occupied registers whose values have a `remat`
        self.touched: i64 = 0
        self.cursor = liveness.function.scratch.boundary  # new code goes before it
        self.frequency = 0.0  # of that code
        self.recorded: Final = Stack()  # the values in the snapshots
        self._liveness: Final = liveness
        # Moves and loads that wait to be made all at once.
        self._moving: i64 = 0
        self._loading: i64 = 0
        self._sources: Final = filled(NONE, REGISTER_LIMIT)
        self._cargo: Final = filled(NONE, REGISTER_LIMIT)

    def reset(self) -> None:
        """Start on another function."""
        self.occupied = self.dirty = self.rematerialised = self._moving = self._loading = 0
        self.recorded.clear()

    def bind(self, vreg: VirtualRegister, register: i64, dirty: bool) -> None:
        """Put a value in a free register."""
        vreg.register = register
        self.holders[register] = vreg
        self.occupied |= bit(register)
        self.touched |= bit(register)
        if dirty:
            self.dirty |= bit(register)
        elif vreg.remat is not None:
            self.rematerialised |= bit(register)

    def release(self, registers: i64) -> None:
        """Forget what some occupied registers hold."""
        self.occupied &= ~registers
        self.dirty &= ~registers
        self.rematerialised &= ~registers
        while registers:
            self.holders[lowest(registers)].register = NONE
            registers &= registers - 1

    def evict(self, register: i64) -> None:
        """Free a register whose value lives on."""
        if self.dirty & bit(register):
            self.store(register)
        self.release(bit(register))

    def relocate(self, source: i64, target: i64) -> None:
        """Move a value to a free register."""
        vreg, dirty = self.holders[source], self.dirty & bit(source) != 0
        self.move(vreg, target, source)
        self.release(bit(source))
        self.bind(vreg, target, dirty)

    def store(self, register: i64) -> None:
        """Write a register's value to its slot, as an eviction that a store at the definition could replace."""
        spilled = self.classes.spilled(self.holders[register])
        spilled.eviction_cost += self.frequency + SITE_COST
        spilled.evictions = self.classes.lists.prepend(
            self.spill(spilled.slot, register).number, spilled.evictions
        )

    def spill(self, slot: i64, register: i64) -> Instruction:
        """Write the code that stores a register."""
        instruction = self.function.insert(SPILL, self.function.slots[slot].size, self.cursor)
        instruction.a = register
        instruction.slot = slot
        return instruction

    def reload(self, slot: i64, register: i64) -> None:
        """Write the code that loads a register."""
        instruction = self.function.insert(RELOAD, self.function.slots[slot].size, self.cursor)
        instruction.dst = register
        instruction.slot = slot
        self.touched |= bit(register)

    def load(self, vreg: VirtualRegister, register: i64) -> None:
        """Write the code that reloads or rematerialises a value."""
        remat = vreg.remat
        if remat is None:
            self.reload(self.classes.spilled(vreg).slot, register)
            return
        instruction = self.function.insert_copy(remat, self.cursor)
        instruction.kind = REMATERIALISATION
        instruction.dst = register
        self.touched |= bit(register)
        if instruction.op == NOTHING:
            self.function.silent.push(instruction.number)

    def move(self, vreg: VirtualRegister, target: i64, source: i64) -> None:
        """Write the code that copies a value between registers."""
        self._write_pair(MOVE, vreg.register_class & WIDTH, target, source)

    def fetch(self, vreg: VirtualRegister, register: i64) -> None:
        """Ask that a register get a copy of a value, from where that is now, at the next `shuffle`."""
        source = vreg.register
        if source == register:
            return
        self._cargo[register] = vreg.number
        if source == NONE or vreg.remat is not None:
            self._loading |= bit(register)
        else:
            self._sources[register] = source
            self._moving |= bit(register)

    def shuffle(self) -> None:
        """Write the code for all the fetches, as if they happened at once."""
        vregs = self.function.vregs
        while self._moving:
            ready = pending = self._moving
            while pending:
                ready &= ~bit(self._sources[lowest(pending)])
                pending &= pending - 1
            if not ready:
                self._break_cycle()
            self._moving &= ~ready
            while ready:
                target = lowest(ready)
                ready &= ready - 1
                self.move(vregs[self._cargo[target]], target, self._sources[target])
        while self._loading:
            target = lowest(self._loading)
            self._loading &= self._loading - 1
            self.load(vregs[self._cargo[target]], target)

    def _break_cycle(self) -> None:
        sources = self._sources
        target = lowest(self._moving)
        source = sources[target]
        vregs = self.function.vregs
        reader = source
        while sources[reader] != target:
            reader = sources[reader]
        widest = max(vregs[self._cargo[target]].register_class, vregs[self._cargo[reader]].register_class)
        self._write_pair(SWAP, widest & WIDTH, target, source)
        self._moving &= ~bit(target)
        sources[reader] = source
        if reader == source:
            self._moving &= ~bit(reader)

    def _write_pair(self, op: i64, size: i64, target: i64, source: i64) -> None:
        instruction = self.function.insert(op, size, self.cursor)
        instruction.dst = target
        instruction.a = source
        self.touched |= bit(target)

    def save(self, snapshot: Snapshot) -> None:
        """Record the state."""
        snapshot.occupied, snapshot.dirty, snapshot.rematerialised = (
            self.occupied,
            self.dirty,
            self.rematerialised,
        )
        recorded, registers = self.recorded, self.occupied
        entry = snapshot.first = recorded.size
        if entry + REGISTER_LIMIT > len(recorded.items):
            recorded.items = grown(recorded.items, entry + REGISTER_LIMIT)
        items, holders = recorded.items, self.holders
        while registers:
            items[entry] = holders[lowest(registers)].number
            entry += 1
            registers &= registers - 1
        recorded.size = entry

    def alike(self, one: Snapshot, other: Snapshot) -> i64:
        """Return the registers that hold the same value in two recorded states."""
        recorded, here, there = self.recorded.items, one.first, other.first
        both = one.occupied & other.occupied
        registers = one.occupied | other.occupied
        while registers & both:
            register = registers & -registers
            registers ^= register
            if both & register and recorded[here] != recorded[there]:
                both ^= register
            here += i64(one.occupied & register != 0)
            there += i64(other.occupied & register != 0)
        return both

    def restore(self, snapshot: Snapshot, only_live: bool) -> None:
        """Return to a recorded state, perhaps without the values that the loaded live set lacks."""
        self.release(self.occupied)
        vregs, recorded = self.function.vregs, self.recorded.items
        registers, entry = snapshot.occupied, snapshot.first
        kept = snapshot.rematerialised if only_live else registers
        while registers:
            register = lowest(registers)
            registers &= registers - 1
            vreg = vregs[recorded[entry]]
            entry += 1
            if kept & bit(register) or self._liveness.is_live(vreg):
                vreg.register = register
                self.holders[register] = vreg
                kept |= bit(register)
        self.occupied, self.dirty, self.rematerialised = kept, snapshot.dirty & kept, snapshot.rematerialised

    def release_dead(self) -> None:
        """Forget the values that the loaded live set lacks."""
        registers = self.occupied & ~self.rematerialised
        dead: i64 = 0
        while registers:
            register = lowest(registers)
            registers &= registers - 1
            dead |= i64(not self._liveness.is_live(self.holders[register])) << register
        self.release(dead)
