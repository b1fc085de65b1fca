"""Estimate how often each block and edge runs for one call of the function.

Mass flows through each loop from its header, by the probabilities of the edges, and the share that leaks out gives
the trip count. A second pass scales the loops from the outside in.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge, Graph, Loop
from bitmill.support.tables import NO_IDS, NONE, Links, Stack, refilled, reserved, zeroed
from bitmill.transform.probabilities import RAREST, settle_probabilities

_MOST_TRIPS: Final = 256.0
_COMMONEST: Final = 1e12
_DEEPEST_ENTRY: Final = 16  # the mass of an edge that enters more loops at once is lost


@final
class FrequencyEstimator:
    """Runs once the loops are found."""

    def __init__(self) -> None:
        self._scales = vec[float]()  # by loop: its header's mass, relative to that of the loop outside it
        self._exits: Final = Stack()  # the edges that leave the loops now open, outermost first
        self._first_exits = NO_IDS  # by loop
        self._entries = NO_IDS  # by loop: a list of the edges into it, if the graph is not reducible
        self._lists: Final = Links()
        self._is_reducible = True

    def run(self, function: Function) -> None:
        """Set the `frequency` of each block and edge."""
        graph = function.graph
        settle_probabilities(function)
        self._scales = scales = zeroed(self._scales, graph.loop_count)
        self._first_exits = reserved(self._first_exits, graph.loop_count)
        self._entries = refilled(self._entries, NONE, graph.loop_count)
        self._lists.clear()
        self._is_reducible = graph.is_reducible
        self._distribute_mass(graph)
        for block in graph.order:
            loop = block.loop
            if loop is not None:
                if loop.header == block.number:
                    outer = 1.0 if loop.parent is None else scales[loop.parent.number]
                    scales[loop.number] = min(scales[loop.number] * outer, _COMMONEST)
                block.frequency *= scales[loop.number]
            block.frequency = max(block.frequency, RAREST)
            edge = block.first_out
            while edge is not None:
                edge.frequency = edge.weight * block.frequency
                edge = edge.next_out

    def _distribute_mass(self, graph: Graph) -> None:
        """Leave in `frequency` each block's mass relative to its loop's header."""
        graph.entry.frequency = 1.0
        for block in graph.order:
            loop = block.loop
            if loop is not None and loop.header == block.number:
                self._open_loop(graph, loop, block)
            edge = block.first_out
            while edge is not None:
                edge.frequency = block.frequency * edge.weight
                self._deliver(edge, loop, block.rank)
                edge = edge.next_out
            while loop is not None and loop.end == block.rank + 1:
                self._close_loop(graph, loop)
                loop = loop.parent

    def _deliver(self, edge: Edge, loop: Loop | None, rank: i64) -> None:
        """Pass an edge's mass on, unless it leaves the loop. Mass that goes backwards is already counted."""
        if loop is not None and not loop.holds(edge.target.rank):
            self._exits.push(edge.number)
        elif edge.target.rank <= rank:
            return
        elif edge.target.loop is loop or self._is_reducible:
            edge.target.frequency += edge.frequency
        else:
            self._enter(edge, loop)

    def _enter(self, edge: Edge, outer: Loop | None) -> None:
        """Keep an edge for when the loop that it enters is opened. It need not lead to the header."""
        entered = edge.target.loop
        for _level in range(_DEEPEST_ENTRY):
            if entered is None:
                break
            if entered.parent is outer:
                self._entries[entered.number] = self._lists.prepend(
                    edge.number, self._entries[entered.number]
                )
                self._scales[entered.number] += edge.frequency
                break
            entered = entered.parent

    def _open_loop(self, graph: Graph, loop: Loop, header: Block) -> None:
        """Start a round of a loop with a mass of 1, shared among its entries as that from outside is."""
        self._first_exits[loop.number] = self._exits.size
        link, entering = self._entries[loop.number], self._scales[loop.number]
        if entering == 0.0:
            self._scales[loop.number], header.frequency = header.frequency, 1.0
            return
        while link != NONE:
            edge = graph.edges[self._lists.item(link)]
            edge.frequency /= entering
            self._deliver(edge, loop, NONE)
            link = self._lists.next(link)

    def _close_loop(self, graph: Graph, loop: Loop) -> None:
        """Scale a loop so that what enters it leaves it."""
        first, end = self._first_exits[loop.number], self._exits.size
        leaked = 0.0
        for index in range(first, end):
            leaked += graph.edges[self._exits[index]].frequency
        entering = self._scales[loop.number]
        self._scales[loop.number] = entering / max(leaked, 1.0 / _MOST_TRIPS)
        self._exits.size = first  # those that leave the outer loop too come back, no later than they were
        for index in range(first, end):
            edge = graph.edges[self._exits[index]]
            edge.frequency = entering * edge.frequency / leaked if leaked > 0.0 else 0.0
            self._deliver(edge, loop.parent, loop.end - 1)
