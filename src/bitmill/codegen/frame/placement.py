"""Label each block active or inactive for each prologue component, at the least cost.

An edge whose ends differ costs its frequency, so the cheapest labelling is a minimum cut. Most blocks never enter
that problem. What flows into a region also flows out of it, so leaving a block inactive can only gain if it lies on
a *bypass*: a path from the entry to an exit on which nothing needs the component.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.frame.min_cut import INFINITE, Network
from bitmill.ir.graph import Block, Edge
from bitmill.mir.function import JUMPS, LEAVES, MachineFunction
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled

_UNIT: Final = 4096.0  # the cost of code that runs once for each call
_SITE_COST: Final = 64  # of its existing at all, so that near ties go to fewer sites
_JUMP_SHARE: Final = 0.25  # the surcharge on an edge that must be split
_MOST_FREQUENT: Final = 1e4  # keeps sums of costs far from INFINITE


def edge_cost(function: MachineFunction, edge: Edge) -> i64:
    """Return the cost of putting a component's code on an edge."""
    is_split = function.code(edge.source).exit != JUMPS and edge.target.predecessor_count > 1
    return frequency_cost(edge.frequency + _JUMP_SHARE * edge.frequency if is_split else edge.frequency)


def frequency_cost(frequency: float) -> i64:
    """Return the cost of a component's code at a place with this frequency."""
    return i64(min(frequency, _MOST_FREQUENT) * _UNIT) + _SITE_COST


@final
class Placer:
    """Clears components from each block's `active` where they are not worth having. Blocks go by their rank."""

    def __init__(self, function: MachineFunction) -> None:
        self.needs = NO_IDS  # for the caller to fill in
        self.has_moved = False
        self._function: Final = function
        self._network: Final = Network()
        self._free = NO_IDS  # the components that may be inactive
        self._from_entry = NO_IDS
        self._candidates: Final = Stack()  # the blocks in which any may
        self._ranks: Final = Stack()  # by node of the network
        self._nodes = NO_IDS
        self._pending: Final = Stack()

    def place(self, frame: Frame, layers: list[int], together: bool) -> None:
        """Place some sets of components, each round the earlier ones. If `together`, a set moves as one."""
        handled: i64 = 0
        for layer in layers:
            handled |= layer
        self._find_bypasses(handled)
        inner: i64 = 0
        for layer in layers if self._candidates.size else []:
            pending: i64 = self._free_somewhere(layer, inner, together)
            inner |= layer
            while pending:
                alike = pending if together else self._alike(frame, pending)
                self._cut(frame, alike)
                pending &= ~alike

    def _find_bypasses(self, components: i64) -> None:
        order = self._function.graph.order
        self._candidates.clear()
        components &= ~self.needs[0]
        if not components:
            return
        self._nodes = refilled(self._nodes, NONE, len(order))
        for block in order:
            if block.successor_count == 0:
                self._pending.push(block.rank)
        self._free = self._spread(self._free, components, True)
        if not self._free[0]:
            return
        self._pending.push(0)
        self._from_entry = self._spread(self._from_entry, self._free[0], False)
        for rank in range(len(order)):
            self._free[rank] &= self._from_entry[rank]
            if self._free[rank]:
                self._candidates.push(rank)

    def _spread(self, reached: vec[i64], components: i64, backwards: bool) -> vec[i64]:
        """Return the components that reach each block from the pending ones, through blocks that do without them."""
        order, pending, needs = self._function.graph.order, self._pending, self.needs
        reached = refilled(reached, 0, len(order))
        for index in range(pending.size):
            reached[pending[index]] = components & ~needs[pending[index]]
        while pending.size:
            block = order[pending.pop()]
            edge = block.first_in if backwards else block.first_out
            while edge is not None:
                other = edge.source.rank if backwards else edge.target.rank
                gained = reached[block.rank] & ~needs[other] & ~reached[other]
                if gained:
                    reached[other] |= gained
                    pending.push(other)
                edge = edge.next_in if backwards else edge.next_out
        return reached

    def _free_somewhere(self, layer: i64, inner: i64, together: bool) -> i64:
        """Take a layer's freedom where an inner one is active, and return those of its components that have any."""
        function, free = self._function, self._free
        found: i64 = 0
        for index in range(self._candidates.size):
            rank = self._candidates[index]
            if function.code(function.graph.order[rank]).active & inner or (together and layer & ~free[rank]):
                free[rank] &= ~layer
            found |= free[rank] & layer
        return found

    def _alike(self, frame: Frame, components: i64) -> i64:
        """Return the components that pose the same problem as the lowest of them."""
        first = components & -components
        for index in range(self._candidates.size):
            free = self._free[self._candidates[index]]
            components &= free if free & first else ~free
        return first if frame.restricts_edges else components

    def _cut(self, frame: Frame, components: i64) -> None:
        """Place components as one. The source's side is inactive, and all that is not a node is on the sink's."""
        function, ranks, nodes = self._function, self._ranks, self._nodes
        ranks.clear()
        for index in range(self._candidates.size):
            rank = self._candidates[index]
            nodes[rank] = ranks.size if self._free[rank] & components else i64(NONE)
            if nodes[rank] != NONE:
                ranks.push(rank)
        self._network.reset(ranks.size)
        for node in range(ranks.size):
            self._connect(frame, components, function.graph.order[ranks[node]], node)
        inactive = self._network.cut()
        for index in range(inactive.size):
            function.code(function.graph.order[ranks[inactive[index]]]).active &= ~components
            self.has_moved = True

    def _connect(self, frame: Frame, components: i64, block: Block, node: i64) -> None:
        network = self._network
        if block.rank == 0:
            network.add_supply(node, frequency_cost(block.frequency))
        if self._function.code(block).exit == LEAVES:
            network.add_supply(node, frequency_cost(block.frequency))
        edge = block.first_out
        while edge is not None:
            setup, teardown = self._costs(frame, components, edge)
            target = self._nodes[edge.target.rank]
            if target == NONE:
                network.add_supply(node, -setup)
            else:
                network.add_edge(node, target, setup, teardown)
            edge = edge.next_out
        edge = block.first_in
        while edge is not None:
            if self._nodes[edge.source.rank] == NONE:
                network.add_supply(node, -self._costs(frame, components, edge)[1])
            edge = edge.next_in

    def _costs(self, frame: Frame, components: i64, edge: Edge) -> tuple[i64, i64]:
        """Return the costs of setting components up on an edge, and of tearing them down there."""
        function = self._function
        cost = edge_cost(function, edge)
        if not frame.restricts_edges:
            return cost, cost
        no_setup, no_teardown = frame.disqualify_components(
            function.code(edge.source), function.code(edge.target)
        )
        return i64(INFINITE) if no_setup & components else cost, i64(
            INFINITE
        ) if no_teardown & components else cost
