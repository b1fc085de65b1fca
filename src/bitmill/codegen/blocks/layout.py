"""Order the blocks so that the most frequent edges fall through.

Edges join blocks into chains, hottest first (Pettis and Hansen's method, which rotates loops by
itself). Chains then follow in the order of the flow graph, with the cold ones last.
"""

from typing import Final, final

from bitmill.ir.graph import Block, Edge
from bitmill.mir.function import BRANCHES, INVOKES, JUMPS, MachineFunction
from bitmill.support.ranking import Ranking
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled, reserved

_JUMP_BONUS: Final = 1.25  # falling through removes a jump altogether, but only turns a branch round
_BACKWARD_PENALTY: Final = 0.95  # on a tie, keep the order of the flow graph
_COLD: Final = 1.0 / 100.0  # a chain's frequency against that of the code that leads to it
_PLACED: Final = -2


@final
class BlockLayout:
    """Blocks go by their rank in the old order."""

    def __init__(self, function: MachineFunction) -> None:
        self._function: Final = function
        self._ranking: Final = Ranking()
        self._following = NO_IDS  # in its chain
        self._preceding = NO_IDS
        self._other_ends = NO_IDS  # of the first and last of a chain
        self._warm: Final = Stack()
        self._cold: Final = Stack()

    def run(self) -> None:
        """Reorder the graph's `order`. The entry stays first."""
        graph = self._function.graph
        if len(graph.order) <= 2:
            return
        self._form_chains()
        self._warm.clear()
        self._cold.clear()
        for block in graph.order:
            if self._preceding[block.rank] != _PLACED:
                self._place_chain(block)
        for index in range(self._cold.size):
            self._warm.push(self._cold[index])
        graph.set_order(self._warm.items, self._warm.size)

    def _form_chains(self) -> None:
        graph, ranking = self._function.graph, self._ranking
        size = len(graph.order)
        self._following = following = refilled(self._following, NONE, size)
        self._preceding = preceding = refilled(self._preceding, NONE, size)
        self._other_ends = other_ends = reserved(self._other_ends, size)
        ranking.clear()
        for block in graph.order:
            other_ends[block.rank] = block.rank
            exit = self._function.code(block).exit
            if exit == BRANCHES:
                self._offer(block.first_edge, 1.0)
                self._offer(block.last_edge, 1.0)
            elif exit == JUMPS or exit == INVOKES:
                self._offer(block.first_edge, _JUMP_BONUS)
        ranking.sort()
        for place in range(ranking.size):
            edge = graph.edges[ranking.item(place)]
            source, target = edge.source.rank, edge.target.rank
            if following[source] == NONE and preceding[target] == NONE and other_ends[source] != target:
                following[source], preceding[target] = target, source
                head, tail = other_ends[source], other_ends[target]
                other_ends[head], other_ends[tail] = tail, head

    def _offer(self, edge: Edge, bonus: float) -> None:
        penalty = _BACKWARD_PENALTY if edge.target.rank <= edge.source.rank else 1.0
        self._ranking.add(edge.number, edge.frequency * bonus * penalty)

    def _place_chain(self, block: Block) -> None:
        """Place the chain of which a block comes first in the old order."""
        order, following, preceding = self._function.graph.order, self._following, self._preceding
        head = block.rank
        while preceding[head] != NONE:
            head = preceding[head]
        hottest = 0.0
        member = head
        while member != NONE:
            hottest = max(hottest, order[member].frequency)
            member = following[member]
        is_cold = block.rank != 0 and (block.is_cold or (hottest < _COLD and hottest < _COLD * _lead(block)))
        placed = self._cold if is_cold else self._warm
        member = head
        while member != NONE:
            placed.push(order[member].number)
            preceding[member] = _PLACED
            member = following[member]


def _lead(block: Block) -> float:
    """Return the frequency of a block's hottest earlier predecessor."""
    highest = 0.0
    edge = block.first_in
    while edge is not None:
        if edge.source.rank < block.rank:
            highest = max(highest, edge.source.frequency)
        edge = edge.next_in
    return highest
