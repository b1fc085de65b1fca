"""The shape of a control-flow graph: predecessors, reverse postorder and dominators.

It works on block numbers alone, so it serves IR and machine code alike. Dominators are found by Lengauer and
Tarjan's algorithm with path compression, in O(E log V) and without recursion.
"""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir.function import Function
from bitmill.support.tables import NO_IDS, NONE, filled


@final
@mypyc_attr(acyclic=True)
class FlowGraph:
    """Block b's successors are `targets[starts[b]:starts[b + 1]]`. Block 0 is the entry."""

    def __init__(self, starts: vec[i64], targets: vec[i64]) -> None:
        count = len(starts) - 1
        self.count = count
        self.starts = starts
        self.targets = targets
        # Predecessors in the same form: ascending, one for each edge, unreachable ones included.
        self.source_starts = filled(0, count + 1)
        self.sources = filled(0, len(targets))
        self.order = NO_IDS  # the reachable blocks in reverse postorder, first successors first
        self.dominators = filled(NONE, count)  # immediate; NONE for the entry and unreachable blocks
        self._first = filled(NONE, count)  # a block's dominator subtree is a range of these numbers
        self._size = filled(1, count)
        self._find_predecessors()
        search = _Search(count)
        self.order = search.run(starts, targets)
        search.find_dominators(self.source_starts, self.sources, self.dominators)
        self._number_subtrees()

    def is_reachable(self, block: i64) -> bool:
        """Whether a path leads from the entry to a block."""
        return self._first[block] != NONE

    def dominates(self, above: i64, below: i64) -> bool:
        """Whether both blocks are reachable, and every path to `below` includes `above`."""
        first = self._first[above]
        return first != NONE and first <= self._first[below] < first + self._size[above]

    def _find_predecessors(self) -> None:
        ends, targets = self.source_starts, self.targets
        for target in targets:
            ends[target] += 1
        for block in range(self.count):
            ends[block + 1] += ends[block]
        block = self.count - 1
        edge = len(targets) - 1
        while edge >= 0:
            while self.starts[block] > edge:
                block -= 1
            ends[targets[edge]] -= 1
            self.sources[ends[targets[edge]]] = block
            edge -= 1

    def _number_subtrees(self) -> None:
        order, first, size = self.order, self._first, self._size
        index = len(order) - 1
        while index > 0:  # `first` holds each block's offset in its parent's range for now
            block = order[index]
            parent = self.dominators[block]
            first[block] = size[parent]
            size[parent] += size[block]
            index -= 1
        first[0] = 0
        for index in range(1, len(order)):
            first[order[index]] += first[self.dominators[order[index]]]


@final
@mypyc_attr(acyclic=True)
class _Search:
    """A depth-first spanning tree. All tables but `numbers` are indexed by preorder number."""

    def __init__(self, count: i64) -> None:
        self.reached: i64 = 0
        self.numbers = filled(NONE, count)
        self.blocks = filled(0, count)
        self.parents = filled(NONE, count)
        self.ancestors = filled(NONE, count)  # in the forest of the nodes already handled
        self.semidominators = filled(0, count)
        self.best = filled(0, count)  # the node of least semidominator on the way to the ancestor
        self.scratch = filled(0, count)

    def run(self, starts: vec[i64], targets: vec[i64]) -> vec[i64]:
        """Number the blocks, and return them in reverse postorder."""
        order = filled(0, len(self.numbers))
        free = len(order)
        next_edges = self.scratch
        node = self._reach(0, NONE, starts[1])
        while node != NONE:
            block = self.blocks[node]
            if next_edges[node] == starts[block]:
                free -= 1
                order[free] = block
                node = self.parents[node]
                continue
            next_edges[node] -= 1
            target = targets[next_edges[node]]
            if self.numbers[target] == NONE:
                node = self._reach(target, node, starts[target + 1])
        return order if free == 0 else order[free:]

    def _reach(self, block: i64, parent: i64, edges_end: i64) -> i64:
        node = self.reached
        self.reached += 1
        self.numbers[block] = node
        self.blocks[node] = block
        self.parents[node] = parent
        self.semidominators[node] = node
        self.best[node] = node
        self.scratch[node] = edges_end
        return node

    def find_dominators(self, starts: vec[i64], sources: vec[i64], result: vec[i64]) -> None:
        """Enter each reached block's immediate dominator in `result`."""
        semidominators = self.semidominators
        waiting = filled(NONE, self.reached)  # the head of the list of nodes that each semidominates
        dominators = filled(NONE, self.reached)  # a node's link in that list, until it is known
        node = self.reached - 1
        while node > 0:
            block, parent = self.blocks[node], self.parents[node]
            least = node
            for edge in range(starts[block], starts[block + 1]):
                source = self.numbers[sources[edge]]
                if source != NONE:
                    least = min(least, semidominators[self._evaluate(source)])
            semidominators[node] = least
            dominators[node] = waiting[least]
            waiting[least] = node
            self.ancestors[node] = parent
            while waiting[parent] != NONE:
                child = waiting[parent]
                waiting[parent] = dominators[child]
                best = self._evaluate(child)
                dominators[child] = best if semidominators[best] < parent else parent
            node -= 1
        for node in range(1, self.reached):
            if dominators[node] != semidominators[node]:
                dominators[node] = dominators[dominators[node]]
            result[self.blocks[node]] = self.blocks[dominators[node]]

    def _evaluate(self, node: i64) -> i64:
        if self.ancestors[node] == NONE:
            return node
        depth: i64 = 0
        top = node
        while self.ancestors[self.ancestors[top]] != NONE:
            self.scratch[depth] = top
            depth += 1
            top = self.ancestors[top]
        while depth > 0:
            depth -= 1
            below = self.scratch[depth]
            if self.semidominators[self.best[top]] < self.semidominators[self.best[below]]:
                self.best[below] = self.best[top]
            self.ancestors[below] = self.ancestors[top]
            top = below
        return self.best[node]


def flow_graph(function: Function) -> FlowGraph:
    """Return the graph of a function's blocks."""
    count = len(function.blocks)
    starts = filled(0, count + 1)
    for block in range(count):
        starts[block + 1] = starts[block] + len(function.blocks[block].successors)
    targets = filled(0, starts[count])
    for block in range(count):
        successors = function.blocks[block].successors
        for index in range(len(successors)):
            targets[starts[block] + index] = successors[index]
    return FlowGraph(starts, targets)
