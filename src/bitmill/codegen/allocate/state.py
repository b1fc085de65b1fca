"""The walk's state: which variable is in which register, and the code that changes that.

A live variable is in at most one register. If it is in none, or its register is not *dirty*, then
its stack slot holds it.
"""

from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.machine import (
    CONSTANT,
    DEFINES,
    DST,
    MOVE,
    REGISTER_SHIFT,
    RELOAD,
    SPILL,
    SPILL_SLOT,
    SWAP,
    WIDTH,
    Instruction,
    MachineFunction,
)
from bitmill.codegen.registers import REGISTER_LIMIT
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NONE, filled, zeros

_USUAL_INSERTIONS: Final = 8

NO_CODE: Final = vec[Instruction]()
SITE_COST: Final = 0.01
"""What an instruction costs merely by existing, as a frequency."""


@final
@mypyc_attr(acyclic=True)
class Snapshots:
    """The state at one end of each block."""

    def __init__(self, block_count: i64) -> None:
        self.occupied = filled(0, block_count)
        self.dirty = filled(0, block_count)
        self.rebuilt = filled(0, block_count)
        self.first = filled(NONE, block_count)  # where its variables start, in register order
        self.variables = vec[i64](capacity=4 * block_count)


@final
@mypyc_attr(acyclic=True)
class State:
    """The registers at the point that the walk has reached."""

    def __init__(self, function: MachineFunction) -> None:
        count = len(function.kinds)
        self.function = function
        self.kinds = function.kinds
        self.place = filled(NONE, count)
        self.holder = filled(NONE, REGISTER_LIMIT)
        self.occupied: i64 = 0
        self.dirty: i64 = 0
        self.rebuilt: i64 = 0  # the occupied registers that hold something with a recipe
        self.touched: i64 = 0
        self.block_code = NO_CODE  # the block being walked, of which `position` is next
        self.position: i64 = 0
        self.code = NO_CODE  # its new code; empty for as long as that is the same as the old
        self.frequency = 0.0  # of the code being written
        self.slot = filled(NONE, count)
        self.eviction_cost = zeros(count)
        # Moves that wait to be made all at once.
        self._moving: i64 = 0
        self._loading: i64 = 0
        self._source = filled(NONE, REGISTER_LIMIT)
        self._cargo = filled(NONE, REGISTER_LIMIT)

    def bind(self, variable: i64, register: i64, dirty: bool) -> None:
        """Put a variable in a free register."""
        self.place[variable] = register
        self.holder[register] = variable
        self.occupied |= bit(register)
        self.touched |= bit(register)
        if dirty:
            self.dirty |= bit(register)
        elif self.function.recipes[variable] is not None:
            self.rebuilt |= bit(register)

    def release(self, registers: i64) -> None:
        """Forget what some occupied registers hold."""
        self.occupied &= ~registers
        self.dirty &= ~registers
        self.rebuilt &= ~registers
        while registers:
            self.place[self.holder[lowest(registers)]] = NONE
            registers &= registers - 1

    def evict(self, register: i64) -> None:
        """Free a register whose variable lives on."""
        if self.dirty & bit(register):
            self.store(register)
        self.release(bit(register))

    def relocate(self, source: i64, target: i64) -> None:
        """Move a variable to a free register."""
        variable, dirty = self.holder[source], self.dirty & bit(source) != 0
        self.move(variable, target, source)
        self.release(bit(source))
        self.bind(variable, target, dirty)

    def store(self, register: i64) -> None:
        """Write a register's variable to its slot."""
        variable = self.holder[register]
        self.eviction_cost[variable] += self.frequency + SITE_COST
        self.emit(self.spill(variable, register))

    def spill(self, variable: i64, register: i64) -> Instruction:
        """Return an instruction that stores a variable."""
        instruction = Instruction(SPILL, self.kinds[variable] & WIDTH)
        instruction.a = register
        instruction.slot = self.slot_of(variable)
        instruction.imm = variable
        return instruction

    def load(self, variable: i64, register: i64) -> None:
        """Write the code that reloads or rebuilds a variable."""
        recipe = self.function.recipes[variable]
        if recipe is None:
            instruction = Instruction(RELOAD, self.kinds[variable] & WIDTH)
            instruction.slot = self.slot_of(variable)
        else:
            instruction = recipe.instruction.instantiate()
            self.function.add_operand(
                instruction, variable, DST | DEFINES | CONSTANT | register << REGISTER_SHIFT
            )
        instruction.dst = register
        self.touched |= bit(register)
        self.emit(instruction)

    def move(self, variable: i64, target: i64, source: i64) -> None:
        """Write the code that copies a variable between registers."""
        self._emit_pair(MOVE, self.kinds[variable] & WIDTH, target, source)

    def slot_of(self, variable: i64) -> i64:
        """Return a variable's stack slot."""
        if self.slot[variable] == NONE:
            width = self.kinds[variable] & WIDTH
            self.slot[variable] = self.function.new_slot(SPILL_SLOT, width, width)
        return self.slot[variable]

    def emit(self, instruction: Instruction) -> None:
        """Append an instruction to the code."""
        if len(self.code) == 0:
            room = vec[Instruction](capacity=len(self.block_code) + _USUAL_INSERTIONS)
            self.code = extend(room, self.block_code[: self.position]) if self.position else room
        self.code = append(self.code, instruction)

    def fetch(self, variable: i64, register: i64) -> None:
        """Ask that a register get a copy of a variable, from where that is now, at the next `shuffle`."""
        source = self.place[variable]
        if source == register:
            return
        self._cargo[register] = variable
        if source == NONE or self.rebuilt & bit(source):
            self._loading |= bit(register)
        else:
            self._source[register] = source
            self._moving |= bit(register)

    def shuffle(self) -> None:
        """Write the code for all the fetches, as if they happened at once."""
        while self._moving:
            ready = pending = self._moving
            while pending:
                ready &= ~bit(self._source[lowest(pending)])
                pending &= pending - 1
            if not ready:
                self._break_cycle()
            self._moving &= ~ready
            while ready:
                target = lowest(ready)
                ready &= ready - 1
                self.move(self._cargo[target], target, self._source[target])
        while self._loading:
            target = lowest(self._loading)
            self._loading &= self._loading - 1
            self.load(self._cargo[target], target)

    def _break_cycle(self) -> None:
        target = lowest(self._moving)
        source = self._source[target]
        self._emit_pair(SWAP, 0, target, source)
        self._moving &= ~bit(target)
        reader = source
        while self._source[reader] != target:
            reader = self._source[reader]
        self._source[reader] = source
        if reader == source:
            self._moving &= ~bit(reader)

    def _emit_pair(self, op: i64, size: i64, target: i64, source: i64) -> None:
        instruction = Instruction(op, size)
        instruction.dst = target
        instruction.a = source
        self.touched |= bit(target)
        self.emit(instruction)

    def save(self, snapshots: Snapshots, block: i64) -> None:
        """Record the state."""
        snapshots.occupied[block] = self.occupied
        snapshots.dirty[block] = self.dirty
        snapshots.rebuilt[block] = self.rebuilt
        snapshots.first[block] = len(snapshots.variables)
        registers = self.occupied
        while registers:
            snapshots.variables = append(snapshots.variables, self.holder[lowest(registers)])
            registers &= registers - 1

    def restore(self, snapshots: Snapshots, block: i64, live: vec[i64], stamp: i64) -> None:
        """Return to a recorded state, without the variables that `live` does not stamp."""
        self.release(self.occupied)
        place, holder, variables = self.place, self.holder, snapshots.variables
        registers, entry = snapshots.occupied[block], snapshots.first[block]
        self.rebuilt = snapshots.rebuilt[block]
        occupied: i64 = 0
        while registers:
            single = registers & -registers
            registers ^= single
            variable = variables[entry]
            entry += 1
            if live[variable] == stamp or self.rebuilt & single:
                register = lowest(single)
                place[variable], holder[register] = register, variable
                occupied |= single
        self.occupied = occupied
        self.dirty = snapshots.dirty[block] & occupied

    def keep_only(self, live: vec[i64], stamp: i64) -> None:
        """Forget the variables that `live` does not stamp."""
        registers = self.occupied & ~self.rebuilt
        while registers:
            single = registers & -registers
            registers ^= single
            if live[self.holder[lowest(single)]] != stamp:
                self.release(single)
