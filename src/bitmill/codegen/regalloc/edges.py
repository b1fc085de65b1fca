"""Write the moves, stores and loads that take each edge from its source's state to its target's.

They are one parallel copy, which also gives each phi its argument. Most edges need none. Only one that does, and
whose source has other successors, gets a block of its own. Stores come first, and then moves and loads.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.regalloc.memory_phis import MemoryPhis
from bitmill.codegen.regalloc.state import State
from bitmill.codegen.regalloc.uses import Snapshot, UseScan, is_dead_phi
from bitmill.codegen.regalloc.walk import is_join
from bitmill.ir.graph import Block, Edge
from bitmill.mir.function import JUMPS, MachineBlock
from bitmill.mir.registers import REGISTER_LIMIT
from bitmill.mir.virtual import VirtualRegister
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NO_IDS, NONE, filled, reserved


@final
class EdgeResolver:
    """Resolves the edges into every join. Other blocks began in their predecessor's state."""

    def __init__(self, state: State, uses: UseScan) -> None:
        self.state: Final = state
        self._uses: Final = uses
        self._function: Final = uses.function
        self._classes: Final = uses.classes
        self._memory_phis: Final = MemoryPhis(state)
        # Of the code that is being written for an edge.
        self._boundary: Final = uses.function.scratch.boundary
        self._positions = NO_IDS  # by phi of the target: its place among them
        self._wanted: Final = filled(NONE, REGISTER_LIMIT)  # by register: the value that the target has in it
        self._stamp: i64 = NONE  # the `seen_on` of the values that the target has in dirty registers
        self._first_new_block: i64 = 0

    def resolve(self) -> None:
        """Write the code of all edges."""
        function = self._function
        self._positions = reserved(self._positions, function.vreg_count)
        self._first_new_block, self._stamp = function.graph.block_count, NONE
        for block in function.graph.order:
            code = function.code(block)
            if is_join(block, code):
                self._resolve_join(block, code)

    def end_of(self, edge: Edge) -> MachineBlock:
        """Return the block whose end is on an edge into a join, after any code that the edge has so far."""
        function = self._function
        if edge.target.number >= self._first_new_block:
            return function.code(edge.target)
        if function.code(edge.source).exit == JUMPS:
            return function.code(edge.source)
        live = function.code(edge.target).live_registers
        middle = function.code(function.split_edge(edge))
        middle.live_registers = middle.used_registers = live
        return middle

    def _resolve_join(self, block: Block, code: MachineBlock) -> None:
        uses = self._uses
        uses.liveness.sets.load(block.rank, False)
        for position in range(code.phi_count):
            self._positions[self._function.phis[code.first_phi + position]] = position
        entry = uses.blocks[block.rank].entry
        edge = block.first_in
        while edge is not None:
            following = edge.next_in
            exit = uses.blocks[edge.source.rank].exit
            if uses.coalescer.copies_arguments[edge.number] or not self._agree(exit, entry):
                self._reconcile(edge, code, exit, entry)
            edge = following

    def _agree(self, exit: Snapshot, entry: Snapshot) -> bool:
        """Whether an edge whose arguments are all of their phis' classes surely needs no code."""
        if entry.occupied & ~exit.occupied:
            return False
        recorded = self.state.recorded.items
        unsaved = exit.dirty & ~entry.dirty
        held, here, there = exit.occupied, exit.first, entry.first
        while held:
            register = held & -held
            held ^= register
            number = recorded[here]
            here += 1
            if entry.occupied & register:
                if recorded[there] != number and not self._are_congruent(recorded[there], number):
                    return False
                there += 1
            if unsaved & register and self._may_live_on(self._function.vregs[number]):
                return False
        return True

    def _are_congruent(self, one: i64, other: i64) -> bool:
        congruence = self._function.vregs[one].congruence
        return congruence != NONE and congruence == self._function.vregs[other].congruence

    def _may_live_on(self, vreg: VirtualRegister) -> bool:
        return self._uses.liveness.is_live(vreg) or self._uses.coalescer.is_in_web(vreg)

    def _reconcile(self, edge: Edge, code: MachineBlock, exit: Snapshot, entry: Snapshot) -> None:
        state = self.state
        state.restore(exit, False)
        state.cursor, state.frequency, state.touched = self._boundary, edge.frequency, 0
        self._boundary.location = self._function.code(edge.source).boundary.previous.location
        settled = self._survey(entry, edge.target.rank)
        needed = settled | self._store_values(settled) | self._store_arguments(edge, code)
        self._memory_phis.store(edge, code, needed)
        registers = entry.occupied & ~settled
        while registers:
            vreg = self._function.vregs[self._wanted[lowest(registers)]]
            if vreg.rank == edge.target.rank and vreg.definition == NONE:
                vreg = self._function.argument(code, edge, self._positions[vreg.number])
            state.fetch(vreg, lowest(registers))
            registers &= registers - 1
        state.shuffle()
        self._memory_phis.restore_arguments()
        if self._boundary.next is not self._boundary:
            self._place_code(edge, needed | exit.rematerialised & entry.occupied)

    def _survey(self, entry: Snapshot, rank: i64) -> i64:
        """Return the registers that are already as the target wants them, and note what it wants in the others.

        It expects nothing of the slots of the values that get the stamp.
        """
        self._stamp -= 1  # unlike the number of any edge
        unsaved = self.state.dirty & ~entry.dirty
        registers, index, settled = entry.occupied, entry.first, i64(0)
        while registers:
            register = lowest(registers)
            registers &= registers - 1
            vreg = self._function.vregs[self.state.recorded[index]]
            index += 1
            if vreg.register == register and vreg.rank != rank and not unsaved & bit(register):
                settled |= bit(register)
                continue
            self._wanted[register] = vreg.number
            if entry.dirty & bit(register):
                vreg.seen_on, vreg.seen_in = self._stamp, register
        return settled

    def _store_values(self, settled: i64) -> i64:
        """Store the other live values that the target expects in their slots. Return the registers of all of them."""
        state = self.state
        live: i64 = 0
        registers = state.occupied & ~state.rematerialised & ~settled
        while registers:
            register = lowest(registers)
            registers &= registers - 1
            vreg = state.holders[register]
            if self._uses.liveness.is_live(vreg):
                live |= bit(register)
                if state.dirty & bit(register) and vreg.seen_on != self._stamp:
                    state.store(register)
        return live

    def _store_arguments(self, edge: Edge, code: MachineBlock) -> i64:
        """Do the same for the arguments of phis, but only note those that go to the slot of another class."""
        state, function = self.state, self._function
        live: i64 = 0
        for position in range(code.phi_count):
            phi, argument = function.phi(code, position), function.argument(code, edge, position)
            if is_dead_phi(phi):
                continue
            register = bit(argument.register) if argument.register != NONE else i64(0)
            live |= register
            if argument.congruence == phi.congruence:
                if phi.seen_on != self._stamp and state.dirty & register:
                    state.store(argument.register)
            elif phi.seen_on != self._stamp:
                self._memory_phis.positions.push(position)
            else:
                copied = self._classes.items[phi.congruence]
                copy = edge.number * REGISTER_LIMIT + phi.seen_in
                copied.copies = self._classes.lists.prepend(copy, copied.copies)
        return live

    def _place_code(self, edge: Edge, live: i64) -> None:
        source = self._function.code(edge.source)
        holder = self.end_of(edge)
        if holder is not source:
            holder.live_registers = live
        holder.used_registers |= live | self.state.touched
        holder.boundary.splice_before(self._boundary.next, self._boundary)
