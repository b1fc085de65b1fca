"""The depth-first search and dominators agree with their definitions."""

from hypothesis import given, settings
from hypothesis import strategies as st

from bitmill.ir.dominators import Dominators
from bitmill.ir.graph import Graph
from bitmill.ir.search import DepthFirstSearch

GRAPHS = st.integers(1, 14).flatmap(
    lambda count: st.lists(st.lists(st.integers(0, count - 1), max_size=3), min_size=count, max_size=count)
)
SEVERAL = st.lists(GRAPHS, min_size=1, max_size=3)  # which share one graph and one set of tables


def rebuilt(graph, successors):
    graph.reset()
    blocks = [graph.new_block() for _ in successors]
    for block, targets in zip(blocks, successors):
        for target in targets:
            graph.link(block, blocks[target])
    return graph


def reached(successors, starts=(0,), without=None):
    seen, work = set(), list(starts)
    while work:
        if (block := work.pop()) not in seen and block != without:
            seen.add(block)
            work += successors[block]
    return seen


def searched_recursively(successors):
    """Return each block's parent, in preorder, and its descendants, in postorder."""
    parents, descendants = {}, {}

    def visit(block, parent):
        before = set(parents)
        parents[block] = parent
        for target in reversed(successors[block]):
            if target not in parents:
                visit(target, block)
        descendants[block] = set(parents) - before

    visit(0, None)
    return parents, descendants


@given(SEVERAL)
@settings(derandomize=True, max_examples=200, deadline=None)
def test_the_search_is_the_recursive_one(graphs):
    graph, search = Graph(), DepthFirstSearch()
    for successors in graphs:
        search.run(rebuilt(graph, successors))
        parents, descendants = searched_recursively(successors)
        preorder = list(search.blocks[: search.size])
        assert preorder == list(parents)
        assert list(search.postorder[: search.size]) == list(descendants)
        for block in range(len(successors)):
            assert search.nodes[block] == (preorder.index(block) if block in parents else -1)
        for node, block in enumerate(preorder):
            assert (preorder[search.parents[node]] if node else None) == parents[block]
            assert set(preorder[node : search.ends[node]]) == descendants[block]
        assert search.has_cycles == any(block in reached(successors, successors[block]) for block in parents)


@given(SEVERAL)
@settings(derandomize=True, max_examples=300, deadline=None)
def test_a_block_dominates_those_that_its_removal_cuts_off(graphs):
    graph, dominators = Graph(), Dominators()
    for successors in graphs:
        dominators.find(rebuilt(graph, successors))
        blocks, order, reachable = (
            range(len(successors)),
            [b.number for b in graph.order],
            reached(successors),
        )
        below = {block: reachable - reached(successors, without=block) for block in blocks}
        assert sorted(order) == sorted(reachable)
        for block in blocks:
            assert {other for other in blocks if dominators.dominates(block, other)} == below[block]
            strict = [other for other in order if block in below[other] and other != block]
            nearest = min(strict, key=lambda other: len(below[other]), default=-1)
            assert graph.blocks[block].dominator == nearest
            assert graph.blocks[block].rank == (order.index(block) if block in reachable else -1)
            assert all(order.index(other) < order.index(block) for other in strict)


def test_a_very_deep_graph_needs_no_recursion():
    count = 50_000
    graph = rebuilt(Graph(), [[block + 1, block // 2] for block in range(count - 1)] + [[1]])
    Dominators().find(graph)
    assert [block.dominator for block in graph.order] == list(range(-1, count - 1))
