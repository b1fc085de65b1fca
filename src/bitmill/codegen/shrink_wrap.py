"""Choose where each prologue component is set up and torn down, and put its code there.

Runs after register allocation, on a function whose edges have frequencies. Afterwards a component is
active in every block that needs it, inactive at every return, and set up as rarely as the frequencies
allow. The pass knows components only as bits, and the target only through `Frame`.

    entry ──99%──> return            entry ──99%──> return
      └─1%─> slow (uses rbx)           └─1%─> save rbx; slow; restore rbx
"""

from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.frame import Frame
from bitmill.codegen.machine import (
    BRANCHES,
    DISPATCHES,
    JUMPS,
    LEAVES,
    Instruction,
    MachineBlock,
    MachineFunction,
    register_of,
)
from bitmill.codegen.min_cut import Cutter, Edges
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NO_IDS, NONE, descending, filled, zeros

SEPARATE: Final = 0
WHOLE: Final = 1  # the prologue moves as one piece
AT_ENTRY: Final = 2

_UNIT: Final = 4096.0  # the cost of code that runs once for each call
_SITE_COST: Final = 64  # of its existing at all, so that near ties go to fewer sites
_JUMP_SHARE: Final = 0.25  # the surcharge on an edge that must be split
_MOST_FREQUENT: Final = 1e6  # keeps sums of costs far from overflow


def shrink_wrap(function: MachineFunction, frame: Frame, mode: i64) -> None:
    """Place and emit the prologue and epilogue."""
    needs = filled(0, len(function.blocks) + 1)
    needed: i64 = 0
    for number in function.order:
        needs[number] = frame.components_for_block(function.blocks[number])
        needed |= needs[number]
    layers = [] if mode == AT_ENTRY else [layer & needed for layer in frame.separate_components()]
    handled: i64 = 0
    for layer in layers:
        handled |= layer
    for number in function.order:
        function.blocks[number].active = needed
    moved = False
    if handled and len(function.order) > 1:
        placer = _Placer(function, frame, needs)
        if mode == SEPARATE:
            placer.place_separately(layers)
        else:
            placer.place(handled)
        moved = placer.moved
    frame.set_handled_components(handled)
    if needed:
        _emit(function, frame, moved)


def edge_cost(function: MachineFunction, source: MachineBlock, position: i64) -> i64:
    """Return the cost of putting a component's code on an edge."""
    frequency = source.weights[position]
    if source.exit != JUMPS and function.predecessor_count(source.successors[position]) > 1:
        frequency += _JUMP_SHARE * frequency
    return frequency_cost(frequency)


def frequency_cost(frequency: float) -> i64:
    """Return the cost of a component's code at a place with this frequency."""
    return i64(min(frequency, _MOST_FREQUENT) * _UNIT) + _SITE_COST


@final
@mypyc_attr(acyclic=True)
class _Placer:
    """Clears components from each block's `active` where they are not worth having."""

    def __init__(self, function: MachineFunction, frame: Frame, needs: vec[i64]) -> None:
        self.function = function
        self.frame = frame
        self.needs = needs
        self.moved = False
        self._cutter: Cutter | None = None
        self._exits: i64 = 0
        for number in function.order:
            if function.blocks[number].exit == LEAVES:
                self._exits += 1

    def place_separately(self, layers: list[int]) -> None:
        inner: i64 = 0
        for layer in layers:
            pending: i64 = layer
            if inner:
                for number in self.function.order:
                    if self.function.blocks[number].active & inner:
                        self.needs[number] |= pending
            inner |= pending
            while pending := self._unsettled(pending):
                edges = self._solver().edges
                alike = _alike(self.needs, pending)
                if edges.any_banned:
                    alike = _alike(edges.banned, alike)
                self.place(alike)
                pending &= ~alike

    def place(self, components: i64) -> None:
        """Place components as one."""
        for number in self._solver().inactive_nodes(self.needs, components):
            self.function.blocks[number].active &= ~components
            self.moved = True

    def _unsettled(self, components: i64) -> i64:
        """What the entry needs is best kept until a lone exit: any other cut carries all the flow to that."""
        return components & ~self.needs[0] if self._exits <= 1 else components

    def _solver(self) -> Cutter:
        cutter = self._cutter
        if cutter is None:
            self.function.link_predecessors()
            cutter = self._cutter = Cutter(_build_edges(self.function, self.frame), len(self.needs))
        return cutter


def _alike(masks: vec[i64], components: i64) -> i64:
    """Return the components that every mask treats as it does the lowest of them."""
    first = components & -components
    for mask in masks:
        if components == first:
            break
        components &= mask if mask & first else ~mask
    return components


def _build_edges(function: MachineFunction, frame: Frame) -> Edges:
    edges = Edges(len(function.sources) + 2)
    outside = len(function.blocks)
    edges.add(outside, 0, frequency_cost(function.blocks[0].frequency))
    for number in function.order:
        block = function.blocks[number]
        if block.exit == LEAVES:
            edges.add(number, outside, frequency_cost(block.frequency))
        for position in range(len(block.successors)):
            successor = block.successors[position]
            no_setup, no_teardown = frame.disqualify_components(block, function.blocks[successor])
            edges.add(number, successor, edge_cost(function, block, position), no_setup, no_teardown)
    return edges


def _emit(function: MachineFunction, frame: Frame, moved: bool) -> None:
    placed = function.order[:]
    at_exit = filled(0, len(function.blocks))
    for number in placed:
        block = function.blocks[number]
        at_exit[number] = _state_at_exit(function, block)
        if at_exit[number] != block.active:
            block.insert_last(_transition(frame, block.active, at_exit[number]))
    for number in placed:
        block = function.blocks[number]
        if number == 0:
            block.active_on_entry = 0
        elif moved:
            _join_states(function, frame, block, at_exit)
        else:
            block.active_on_entry = block.active
        if block.active_on_entry != block.active:
            block.insert_first(_transition(frame, block.active_on_entry, block.active))


def _state_at_exit(function: MachineFunction, block: MachineBlock) -> i64:
    """Return what is active at a block's terminator. What no successor wants is torn down before it."""
    if block.exit == LEAVES:
        return 0
    if block.exit != BRANCHES and block.exit != DISPATCHES:
        return block.active
    wanted: i64 = 0
    for successor in block.successors:
        wanted |= function.blocks[successor].active
    terminator = block.terminator
    if terminator.slot != NONE:
        return block.active
    for index in range(terminator.first, terminator.end):
        if block.active & ~wanted & bit(register_of(function.operands[index])):
            return block.active
    return block.active & wanted


def _join_states(function: MachineFunction, frame: Frame, block: MachineBlock, at_exit: vec[i64]) -> None:
    """Bring every incoming edge to one state. Edges that need the same code share it."""
    on_all: i64 = -1
    on_any: i64 = 0
    first, end = function.first_edge[block.number], function.first_edge[block.number + 1]
    for edge in range(first, end):
        on_all &= at_exit[function.sources[edge]]
        on_any |= at_exit[function.sources[edge]]
    block.active_on_entry = (block.active | on_all) & on_any
    if on_all == on_any:
        return
    adapters = vec[MachineBlock]()
    for edge in range(first, end):
        source = function.blocks[function.sources[edge]]
        if at_exit[source.number] != block.active_on_entry:
            adapters = _adapt(function, frame, source, function.ports[edge], at_exit[source.number], adapters)


def _adapt(
    function: MachineFunction,
    frame: Frame,
    source: MachineBlock,
    port: i64,
    state: i64,
    adapters: vec[MachineBlock],
) -> vec[MachineBlock]:
    for adapter in adapters:
        if adapter.active_on_entry == state:
            source.successors[port] = adapter.number
            adapter.frequency += source.weights[port]
            adapter.weights[0] = adapter.frequency
            return adapters
    target = function.blocks[source.successors[port]]
    adapter = function.split_edge(source, port)
    adapter.live_registers = target.live_registers
    adapter.active_on_entry = state
    adapter.active = target.active_on_entry
    adapter.insert_first(_transition(frame, state, adapter.active))
    return append(adapters, adapter)


def _transition(frame: Frame, before: i64, after: i64) -> vec[Instruction]:
    code = frame.emit_epilogue_components(before & ~after) if before & ~after else vec[Instruction]()
    return extend(code, frame.emit_prologue_components(after & ~before)) if after & ~before else code


def boundary_order(function: MachineFunction, registers: i64, frame: i64) -> vec[i64]:
    """List placed registers by how often they are saved or restored together with the frame."""
    listed = NO_IDS
    while registers:
        listed = append(listed, lowest(registers))
        registers &= registers - 1
    if len(listed) < 2 or not frame:
        return listed
    shared = zeros(len(listed))
    _credit(listed, shared, function.blocks[0].active, frame, function.blocks[0].frequency)
    for number in function.order:
        block = function.blocks[number]
        if block.exit == LEAVES:
            _credit(listed, shared, block.active, frame, block.frequency)
        for position in range(len(block.successors)):
            changed = block.active ^ function.blocks[block.successors[position]].active
            _credit(listed, shared, changed, frame, block.weights[position])
    return vec[i64]([listed[position] for position in descending(shared)])


def _credit(registers: vec[i64], shared: vec[float], changed: i64, frame: i64, frequency: float) -> None:
    if changed & frame:
        for position in range(len(registers)):
            if changed & bit(registers[position]):
                shared[position] += float(frequency_cost(frequency))
