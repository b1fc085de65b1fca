"""Dominators and orders agree with their definitions."""

from itertools import accumulate, chain

from hypothesis import given, settings
from hypothesis import strategies as st
from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir.flow import FlowGraph

GRAPHS = st.integers(1, 12).flatmap(
    lambda count: st.lists(st.lists(st.integers(0, count - 1), max_size=3), min_size=count, max_size=count)
)


def graph_of(successors):
    return FlowGraph(vec[i64]([0, *accumulate(map(len, successors))]), vec[i64](list(chain(*successors))))


def reached(successors, without=None):
    seen, work = set(), [0]
    while work:
        if (block := work.pop()) not in seen and block != without:
            seen.add(block)
            work += successors[block]
    return seen


@given(GRAPHS)
@settings(derandomize=True, max_examples=400, deadline=None)
def test_a_block_dominates_those_that_its_removal_cuts_off(successors):
    graph, reachable = graph_of(successors), reached(successors)
    blocks, order = range(len(successors)), list(graph.order)
    below = {block: reachable - reached(successors, without=block) for block in blocks}
    assert sorted(order) == sorted(reachable)
    for block in blocks:
        assert {other for other in blocks if graph.dominates(block, other)} == below[block]
        strict = [other for other in order if block in below[other] and other != block]
        assert graph.dominators[block] == min(strict, key=lambda other: len(below[other]), default=-1)
        assert all(order.index(other) < order.index(block) for other in strict)
        sources = graph.sources[graph.source_starts[block] : graph.source_starts[block + 1]]
        assert list(sources) == [other for other in blocks for target in successors[other] if target == block]


def test_a_very_deep_graph_needs_no_recursion():
    count = 50_000
    graph = graph_of([[block + 1, block // 2] for block in range(count - 1)] + [[1]])
    assert list(graph.dominators) == list(range(-1, count - 1))
