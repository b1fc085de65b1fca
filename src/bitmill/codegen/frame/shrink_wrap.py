"""Choose where each prologue component is set up and torn down, and put its code there.

Runs after register allocation, on a function whose edges have frequencies. Afterwards a component is
active in every block that needs it, inactive at every return, and set up as rarely as the frequencies
allow. The pass knows components only as bits, and the target only through `Frame`.

    entry ──99%──> return            entry ──99%──> return
      └─1%─> slow (uses rbx)           └─1%─> save rbx; slow; restore rbx
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.frame.placement import Placer, frequency_cost
from bitmill.ir.graph import Block, Edge
from bitmill.mir.function import BRANCHES, DISPATCHES, LEAVES, MachineBlock, MachineFunction
from bitmill.mir.instruction import Instruction
from bitmill.mir.operands import register_of
from bitmill.support.bits import bit, count, lowest
from bitmill.support.tables import NONE, Stack, filled, reserved

SEPARATE: Final = 0
WHOLE: Final = 1  # the prologue moves as one piece
AT_ENTRY: Final = 2


@final
class ShrinkWrapper:
    """Places and emits the prologue and epilogue."""

    def __init__(self, function: MachineFunction, mode: i64) -> None:
        self._function: Final = function
        self._mode: Final = mode
        self._placer: Final = Placer(function)
        self._adapters: Final = Stack()  # the blocks that have been put on the edges into one block

    def run(self, frame: Frame) -> None:
        """Shrink-wrap the function."""
        function, order, placer = self._function, self._function.graph.order, self._placer
        placer.needs = needs = reserved(placer.needs, len(order))
        needed: i64 = 0
        for block in order:
            needs[block.rank] = frame.components_for_block(function.code(block))
            needed |= needs[block.rank]
        is_whole = self._mode == AT_ENTRY or function.keeps_whole_prologue
        layers = [] if is_whole else [layer & needed for layer in frame.separate_components()]
        handled: i64 = 0
        for layer in layers:
            handled |= layer
        placer.has_moved = False
        if needed:
            for block in order:
                code = function.code(block)
                code.active = code.active_on_entry = code.active_on_exit = needed
        if handled and len(order) > 1:
            placer.place(frame, layers if self._mode == SEPARATE else [handled], self._mode == WHOLE)
        frame.set_handled_components(handled)
        if needed:
            self._emit(frame)
            function.graph.update_order()

    def _emit(self, frame: Frame) -> None:
        function, has_moved = self._function, self._placer.has_moved
        for block in function.graph.order:
            if has_moved or block.successor_count == 0:
                code = function.code(block)
                code.active_on_exit = self._state_at_exit(block, code)
                _transition(frame, code.active, code.active_on_exit, code.terminator)
        entry = function.code(function.graph.entry)
        entry.active_on_entry = 0
        _transition(frame, 0, entry.active, entry.boundary.next)
        for rank in range(1, len(function.graph.order) if has_moved else i64(0)):
            block = function.graph.order[rank]
            code = function.code(block)
            self._join_states(frame, block, code)
            _transition(frame, code.active_on_entry, code.active, code.boundary.next)

    def _state_at_exit(self, block: Block, code: MachineBlock) -> i64:
        """Return what is active at a block's terminator. What no successor wants is torn down before it."""
        if code.exit == LEAVES:
            return 0
        if (code.exit != BRANCHES and code.exit != DISPATCHES) or code.terminator.slot != NONE:
            return code.active
        unwanted = code.active
        edge = block.first_out
        while edge is not None:
            unwanted &= ~self._function.code(edge.target).active
            edge = edge.next_out
        for index in range(code.terminator.first, code.terminator.end):
            if unwanted & bit(register_of(self._function.operands[index])):
                return code.active
        return code.active & ~unwanted

    def _join_states(self, frame: Frame, block: Block, code: MachineBlock) -> None:
        """Bring every incoming edge to one state. Edges that need the same code share it."""
        on_all: i64 = -1
        on_any: i64 = 0
        edge = block.first_in
        while edge is not None:
            on_all &= self._function.code(edge.source).active_on_exit
            on_any |= self._function.code(edge.source).active_on_exit
            edge = edge.next_in
        code.active_on_entry = (code.active | on_all) & on_any
        self._adapters.clear()
        edge = block.first_in if on_all != on_any else None
        while edge is not None:
            following = edge.next_in
            state = self._function.code(edge.source).active_on_exit
            if state != code.active_on_entry:
                self._adapt(frame, edge, state, code)
            edge = following

    def _adapt(self, frame: Frame, edge: Edge, state: i64, target: MachineBlock) -> None:
        function = self._function
        for index in range(self._adapters.size):
            adapter = function.graph.blocks[self._adapters[index]]
            if function.code(adapter).active_on_entry == state:
                function.graph.redirect(edge, adapter, edge.port)
                adapter.frequency += edge.frequency
                adapter.first_edge.frequency = adapter.frequency
                return
        adapter = function.split_join(edge)
        self._adapters.push(adapter.number)
        code = function.code(adapter)
        code.live_registers, code.active_on_entry = target.live_registers, state
        code.active = code.active_on_exit = target.active_on_entry
        _transition(frame, state, code.active, code.boundary)


def _transition(frame: Frame, before: i64, after: i64, anchor: Instruction) -> None:
    if before & ~after:
        frame.emit_epilogue_components(before & ~after, anchor)
    if after & ~before:
        frame.emit_prologue_components(after & ~before, anchor)


def boundary_order(function: MachineFunction, registers: i64, frame: i64) -> vec[i64]:
    """List placed registers by how often they are saved or restored together with the frame."""
    shared = filled(0, count(registers))
    if len(shared) > 1 and frame:
        for block in function.graph.order:
            active = function.code(block).active
            if block.rank == 0:
                _credit(registers, shared, active, frame, block.frequency)
            if function.code(block).exit == LEAVES:
                _credit(registers, shared, active, frame, block.frequency)
            edge = block.first_out
            while edge is not None:
                _credit(registers, shared, active ^ function.code(edge.target).active, frame, edge.frequency)
                edge = edge.next_out
    listed = vec[i64](capacity=len(shared))
    for position in range(len(shared)):
        credit, register, hole = shared[position], lowest(registers), position
        registers &= registers - 1
        listed = append(listed, register)
        while hole and shared[hole - 1] < credit:
            shared[hole], listed[hole] = shared[hole - 1], listed[hole - 1]
            hole -= 1
        shared[hole], listed[hole] = credit, register
    return listed


def _credit(registers: i64, shared: vec[i64], changed: i64, frame: i64, frequency: float) -> None:
    if changed & frame:
        for position in range(len(shared)):
            if changed & registers & -registers:
                shared[position] += frequency_cost(frequency)
            registers &= registers - 1
