"""Find the loops, and settle the order of the blocks.

Runs once the graph has its final shape. Afterwards unreachable blocks have no edges, `order` has every block
after its predecessors, back edges aside, and each loop's blocks are together. A cycle with several entries is a
loop too: its header is the entry that the search met first.

    a ──> b ──> c ──> e          order: a [b c d] e
          └─ d <┘
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.ir.graph import Block, Graph, Loop
from bitmill.ir.search import DepthFirstSearch
from bitmill.support.tables import NO_IDS, NONE, Links, Stack, refilled, reserved

# The most steps in following side entries outwards. Past these, a loop may lack some of its blocks.
_STEPS_FOR_EDGE: Final = 8


@final
@mypyc_attr(acyclic=True)
class LoopFinder:
    """Grows each loop backwards from its back edges, inner loops first."""

    def __init__(self) -> None:
        self._search: Final = DepthFirstSearch()
        self._pending: Final = Stack()
        self._outermost: Final = Stack()  # for each loop, the outermost one found so far that holds it
        # For each loop, a list of the blocks that enter it below its header.
        self._side_entries: Final = Stack()
        self._lists: Final = Links()
        self._budget: i64 = 0
        self._next_ranks = NO_IDS
        self._numbers = NO_IDS

    def run(self, graph: Graph) -> None:
        """Set `order`, `loops`, and each block's rank and loop."""
        search = self._search
        search.run(graph)
        if search.size < graph.block_count:
            for number in range(graph.block_count):
                if search.nodes[number] == NONE:
                    graph.unlink_successors(graph.blocks[number])
                    graph.blocks[number].rank = NONE
        self._outermost.clear()
        self._side_entries.clear()
        self._lists.clear()
        self._budget = _STEPS_FOR_EDGE * graph.edge_count
        graph.is_reducible = True
        node = search.size if search.has_cycles else i64(0)
        while node > 0:
            node -= 1
            header = graph.blocks[search.blocks[node]]
            if header.predecessor_count > 1:
                self._add_predecessors(header, node, True)
                if self._pending.size:
                    self._gather(graph, header, node)
        self._order_blocks(graph)

    def _add_predecessors(self, block: Block, header: i64, is_header: bool) -> None:
        """Add those that descend from a header's node. Any other enters the loop from outside."""
        edge = block.first_in
        while edge is not None:
            self._add_source(edge.source.number, header, is_header)
            edge = edge.next_in

    def _add_source(self, source: i64, header: i64, is_header: bool) -> None:
        if header <= self._search.nodes[source] < self._search.ends[header]:
            self._pending.push(source)
        elif not is_header:
            loop = self._side_entries.size - 1
            self._side_entries.items[loop] = self._lists.prepend(source, self._side_entries[loop])

    def _gather(self, graph: Graph, header: Block, node: i64) -> None:
        """Walk back from the latches, stepping over inner loops. `end` counts the blocks for now."""
        loop = header.loop = graph.new_loop(header)
        loop.end = 1
        self._outermost.push(loop.number)
        self._side_entries.push(NONE)
        while self._pending.size:
            block = graph.blocks[self._pending.pop()]
            inner = block.loop
            if inner is None:
                block.loop = loop
                loop.end += 1
                self._add_predecessors(block, node, False)
            elif self._find_outermost(inner.number) != loop.number:
                self._take_in(graph, loop, graph.loops[self._find_outermost(inner.number)], node)
        graph.is_reducible &= self._side_entries[loop.number] == NONE

    def _take_in(self, graph: Graph, loop: Loop, inner: Loop, node: i64) -> None:
        inner.parent = loop
        self._outermost.items[inner.number] = loop.number
        loop.end += inner.end
        loop.height = max(loop.height, inner.height + 1)
        self._add_predecessors(graph.blocks[inner.header], node, False)
        link = self._side_entries[inner.number]
        while link != NONE and self._budget > 0:
            self._budget -= 1
            self._add_source(self._lists.item(link), node, False)
            link = self._lists.next(link)

    def _find_outermost(self, loop: i64) -> i64:
        outermost = self._outermost.items
        while outermost[loop] != loop:
            outermost[loop] = outermost[outermost[loop]]
            loop = outermost[loop]
        return loop

    def _order_blocks(self, graph: Graph) -> None:
        """Follow reverse postorder, except that a loop takes all its ranks when its header comes."""
        search, outside = self._search, graph.loop_count
        self._next_ranks = next_ranks = refilled(self._next_ranks, 0, outside + 1)
        self._numbers = numbers = reserved(self._numbers, search.size)
        index = search.size
        while index > 0:
            index -= 1
            block = graph.blocks[search.postorder[index]]
            if block.predecessor_count == 1:
                block.dominator = block.only_entrance.source.number
            loop = block.loop
            if loop is not None and loop.header == block.number:
                parent = _level(loop.parent, outside)
                loop.first = next_ranks[loop.number] = next_ranks[parent]
                loop.end += loop.first
                next_ranks[parent] = loop.end
            level = _level(loop, outside)
            numbers[next_ranks[level]] = block.number
            next_ranks[level] += 1
        graph.set_order(numbers, search.size)


def _level(loop: Loop | None, outside: i64) -> i64:
    return outside if loop is None else loop.number
