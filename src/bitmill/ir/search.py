"""Search a control-flow graph depth first, without recursion."""

from typing import final

from mypy_extensions import i64, mypyc_attr

from bitmill.ir.graph import Graph
from bitmill.support.tables import NO_IDS, NONE, refilled, reserved


@final
@mypyc_attr(acyclic=True)
class DepthFirstSearch:
    """A spanning tree of the reachable blocks. A *node* is a block's number in preorder."""

    def __init__(self) -> None:
        self.size: i64 = 0
        self.nodes = NO_IDS  # by block; NONE if it is unreachable
        self.blocks = NO_IDS  # by node, as are the next two
        self.parents = NO_IDS
        self.ends = NO_IDS  # a node's descendants are those from itself up to this one
        self.postorder = NO_IDS  # of blocks. Reversed, it has each block's first successors first
        self.has_cycles = False
        self._pending = NO_IDS

    def run(self, graph: Graph) -> None:
        """Search from the entry."""
        count = graph.block_count
        self._pending = pending = reserved(self._pending, graph.edge_count + 1)
        self.nodes = nodes = refilled(self.nodes, NONE, count)
        self.blocks = blocks = reserved(self.blocks, count)
        self.parents = parents = reserved(self.parents, count)
        self.ends = ends = reserved(self.ends, count)
        self.postorder = postorder = reserved(self.postorder, count)
        self.has_cycles = False
        size: i64 = 0
        finished: i64 = 0
        current: i64 = NONE
        pending[0] = 0
        depth: i64 = 1
        while depth:
            depth -= 1
            number = pending[depth]
            if number == NONE:  # all that the current node pushed has been searched
                ends[current] = size
                postorder[finished] = blocks[current]
                finished += 1
                current = parents[current]
            elif nodes[number] == NONE:
                nodes[number], blocks[size], parents[size], ends[size] = size, number, current, NONE
                current = size
                size += 1
                pending[depth] = NONE
                depth += 1
                edge = graph.blocks[number].first_out
                while edge is not None:
                    target = edge.target.number
                    if nodes[target] == NONE:
                        pending[depth] = target
                        depth += 1
                    elif ends[nodes[target]] == NONE:
                        self.has_cycles = True
                    edge = edge.next_out
        self.size = size

    def rank_blocks(self, graph: Graph) -> None:
        """Order the reachable blocks in reverse postorder, and take away the ranks of the others."""
        numbers, postorder, size = self._pending, self.postorder, self.size
        for index in range(size):
            numbers[index] = postorder[size - 1 - index]
        graph.set_order(numbers, size)
        if size < graph.block_count:
            for number in range(graph.block_count):
                if self.nodes[number] == NONE:
                    graph.blocks[number].rank = NONE
