"""Order the blocks so that the most frequent edges fall through.

Edges join blocks into chains, hottest first (Pettis and Hansen's method, which rotates loops by itself), and
`sequencing` then orders the chains. An arm that is moved out of line costs two long branches, so outside loops it
stays between its fork and its join unless it is clearly the rarer one.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.blocks.sequencing import Sequencer
from bitmill.ir.graph import Block, Edge
from bitmill.mir.function import BRANCHES, INVOKES, JUMPS, MachineFunction
from bitmill.support.ranking import Ranking
from bitmill.support.tables import NO_IDS, NONE, refilled, reserved

_JUMP_BONUS: Final = 1.25  # falling through removes a jump altogether, but only turns a branch round
_JUMP_SIZE: Final = 0.03  # what a jump's bytes are worth, in executions
_BACKWARD_PENALTY: Final = 0.95  # on a tie, keep the order of the flow graph
_SKIP_PENALTY: Final = 0.45  # of an edge that goes straight to the join
_LONG_LOOP: Final = 16  # blocks; in a shorter one, any edge may be the best at which to rotate it
_EVEN: Final = 0.36  # the share of a fork's runs from which its second arm stays in line


@final
class BlockLayout:
    """Blocks go by their rank in the old order."""

    def __init__(self, function: MachineFunction, short_span: i64) -> None:
        self._function: Final = function
        self._ranking: Final = Ranking()
        self._following = NO_IDS  # in its chain
        self._preceding = NO_IDS
        self._other_ends = NO_IDS  # of the first and last of a chain
        self._sequencer: Final = Sequencer(function, short_span)

    def run(self) -> None:
        """Reorder the graph's `order`. The entry stays first."""
        graph = self._function.graph
        if len(graph.order) <= 2:
            return
        self._form_chains()
        self._sequencer.run(self._following, self._preceding)

    def _form_chains(self) -> None:
        graph, ranking = self._function.graph, self._ranking
        size = len(graph.order)
        self._following = refilled(self._following, NONE, size)
        self._preceding = refilled(self._preceding, NONE, size)
        self._other_ends = other_ends = reserved(self._other_ends, size)
        for rank in range(size):
            other_ends[rank] = rank
        ranking.clear()
        for block in graph.order:
            exit = self._function.code(block).exit
            if exit == BRANCHES:
                self._offer_branch(block.first_edge, block.last_edge)
            elif exit == JUMPS or exit == INVOKES:
                self._offer(block.first_edge, _jump_worth(block.first_edge))
        ranking.sort()
        for place in range(ranking.size):
            self._join(graph.edges[ranking.item(place)])

    def _offer_branch(self, first: Edge, second: Edge) -> None:
        one, other = _branch_worth(first, second), _branch_worth(second, first)
        if other > one:
            first, second, one, other = second, first, other, one
        if not self._offer(first, one):
            self._ranking.add(second.number, other)

    def _offer(self, edge: Edge, worth: float) -> bool:
        """Enter a block's best edge. Return whether it falls through at once, as one does that has no rival."""
        loop = edge.source.loop
        if edge.target.predecessor_count == 1 and (loop is None or loop.end - loop.first > _LONG_LOOP):
            self._join(edge)
            return True
        self._ranking.add(edge.number, worth)
        return False

    def _join(self, edge: Edge) -> None:
        following, preceding, other_ends = self._following, self._preceding, self._other_ends
        source, target = edge.source.rank, edge.target.rank
        if following[source] == NONE and preceding[target] == NONE and other_ends[source] != target:
            following[source], preceding[target] = target, source
            head, tail = other_ends[source], other_ends[target]
            other_ends[head], other_ends[tail] = tail, head


def _worth(edge: Edge) -> float:
    return edge.frequency * _BACKWARD_PENALTY if edge.target.rank <= edge.source.rank else edge.frequency


def _branch_worth(edge: Edge, other: Edge) -> float:
    skips = edge.target.predecessor_count > 1 and edge.source.rank < other.target.rank < edge.target.rank
    return edge.frequency * _SKIP_PENALTY if skips and edge.source.loop is None else _worth(edge)


def _jump_worth(edge: Edge) -> float:
    arm = edge.source
    if arm.predecessor_count == 1 and _is_second_arm(arm, arm.only_entrance.source):
        return arm.only_entrance.source.frequency + _JUMP_SIZE
    return _worth(edge) * _JUMP_BONUS + _JUMP_SIZE


def _is_second_arm(arm: Block, fork: Block) -> bool:
    """Whether the fork will fall into its other arm, though this one is nearly as likely."""
    if fork.successor_count != 2 or fork.loop is not None or arm.frequency < _EVEN * fork.frequency:
        return False
    first, last = fork.first_edge, fork.last_edge
    favoured = last.target if last.frequency > first.frequency else first.target
    return favoured is not arm and favoured.predecessor_count == 1
