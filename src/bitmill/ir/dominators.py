"""Find dominators by Lengauer and Tarjan's algorithm, with path compression: O(E log V) on any graph."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.ir.graph import Block, Graph
from bitmill.ir.search import DepthFirstSearch
from bitmill.support.tables import NO_IDS, NONE, refilled, reserved


@final
@mypyc_attr(acyclic=True)
class Dominators:
    """The dominator tree of the graph that it was last given. Its tables are indexed by node of the search."""

    def __init__(self) -> None:
        self._search: Final = DepthFirstSearch()
        self._semidominators = NO_IDS
        self._ancestors = NO_IDS  # in the forest of the nodes already handled
        self._least = NO_IDS  # the node of least semidominator on the way to the ancestor
        self._dominators = NO_IDS  # until a node's is known: the next node in its bucket
        self._buckets = NO_IDS  # the first of the nodes that each one semidominates
        # A subtree is a range of numbers.
        self._starts = NO_IDS
        self._sizes = NO_IDS

    def find(self, graph: Graph) -> None:
        """Order the reachable blocks in reverse postorder, and give each its immediate dominator."""
        search = self._search
        search.run(graph)
        search.rank_blocks(graph)
        size = search.size
        self._semidominators = reserved(self._semidominators, size)
        self._ancestors = reserved(self._ancestors, size)
        self._least = reserved(self._least, size)
        self._dominators = reserved(self._dominators, size)
        self._buckets = refilled(self._buckets, NONE, size)
        self._find_semidominators(graph)
        semidominators, dominators, blocks = self._semidominators, self._dominators, search.blocks
        for node in range(1, size):
            if dominators[node] != semidominators[node]:
                dominators[node] = dominators[dominators[node]]
            graph.blocks[blocks[node]].dominator = blocks[dominators[node]]
        self._number_subtrees(size)

    def dominates(self, above: i64, below: i64) -> bool:
        """Whether both blocks are reachable, and every path to `below` includes `above`."""
        upper, lower = self._search.nodes[above], self._search.nodes[below]
        if upper == NONE or lower == NONE:
            return False
        return 0 <= self._starts[lower] - self._starts[upper] < self._sizes[upper]

    def _find_semidominators(self, graph: Graph) -> None:
        search, semidominators, ancestors = self._search, self._semidominators, self._ancestors
        dominators, buckets, least = self._dominators, self._buckets, self._least
        node = search.size - 1
        while node >= 0:
            while buckets[node] != NONE:
                member = buckets[node]
                buckets[node] = dominators[member]
                best = self._evaluate(member, node)
                dominators[member] = best if semidominators[best] < node else node
            block, parent = graph.blocks[search.blocks[node]], search.parents[node]
            semidominator = self._semidominator(block, node) if block.predecessor_count > 1 else parent
            semidominators[node], ancestors[node], least[node] = semidominator, parent, node
            if semidominator == parent:
                dominators[node] = parent
            else:
                dominators[node] = buckets[semidominator]
                buckets[semidominator] = node
            node -= 1

    def _semidominator(self, block: Block, node: i64) -> i64:
        found = node
        edge = block.first_in
        while edge is not None:
            source = self._search.nodes[edge.source.number]
            if source > node:
                source = self._semidominators[self._evaluate(source, node)]
            if source != NONE:
                found = min(found, source)
            edge = edge.next_in
        return found

    def _evaluate(self, node: i64, current: i64) -> i64:
        """Return the node of least semidominator between a node and the first ancestor not yet handled."""
        if self._ancestors[node] > current:
            self._compress(node, current)
        return self._least[node]

    def _compress(self, node: i64, current: i64) -> None:
        """Point a node and its handled ancestors at the first that is not. The way up is kept by reversing it."""
        ancestors, least, semidominators = self._ancestors, self._least, self._semidominators
        top, below = node, i64(NONE)
        while (above := ancestors[top]) > current:
            ancestors[top] = below
            top, below = above, top
        while below != NONE:
            if semidominators[least[top]] < semidominators[least[below]]:
                least[below] = least[top]
            top, below = below, ancestors[below]
            ancestors[top] = above

    def _number_subtrees(self, size: i64) -> None:
        self._starts = starts = reserved(self._starts, size)
        self._sizes = sizes = refilled(self._sizes, 1, size)
        dominators = self._dominators
        node = size - 1
        while node > 0:  # `starts` holds each node's offset in its parent's range for now
            starts[node] = sizes[dominators[node]]
            sizes[dominators[node]] += sizes[node]
            node -= 1
        starts[0] = 0
        for node in range(1, size):
            starts[node] += starts[dominators[node]]
