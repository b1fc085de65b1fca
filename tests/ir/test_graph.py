"""After any edits, a graph's linked records say what plain lists of successors do."""

from random import Random

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir.graph import Graph


class Model:
    """Each block's edges as pairs of a target and a port."""

    def __init__(self, count):
        self.edges = [[] for _ in range(count)]
        self.ports = [0] * count

    def new_block(self, edges):
        self.edges.append(edges)
        self.ports.append(0)
        return len(self.edges) - 1

    def enter(self, target):
        self.ports[target] += 1
        return target, self.ports[target] - 1


def edit(graph, model, random):
    number, target = random.choices(range(graph.block_count), k=2)
    block, edges = graph.blocks[number], model.edges[number]
    kinds = ["redirect", "split edge", "keep only", "unlink", "swap"] if edges else []
    kind = random.choice([*kinds, "link", "link", "link", "split block"])
    position = random.randrange(max(len(edges), 1))
    if kind == "link":
        graph.link(block, graph.blocks[target])
        edges.append(model.enter(target))
    elif kind == "split block":
        assert graph.split_block(block).number == model.new_block(edges[:])
        edges.clear()
    elif kind == "redirect":
        graph.redirect(block.outgoing()[position], graph.blocks[target])
        edges[position] = model.enter(target)
    elif kind == "split edge":
        graph.split_edge(block.outgoing()[position])
        edges[position] = model.enter(model.new_block([edges[position]]))
    elif kind == "keep only":
        graph.keep_only(block.outgoing()[position])
        edges[:] = [edges[position]]
    elif kind == "unlink":
        graph.unlink_successors(block)
        edges.clear()
    elif len(edges) == 2:
        graph.swap_successors(block)
        edges.reverse()


def check(graph, model):
    assert graph.block_count == len(model.edges)
    for number, edges in enumerate(model.edges):
        block = graph.blocks[number]
        outgoing, incoming = block.outgoing(), block.incoming()
        assert [(edge.target.number, edge.port) for edge in outgoing] == edges
        assert all(edge.source is block for edge in outgoing)
        assert block.last_out is (outgoing[-1] if edges else None)
        assert sorted((edge.source.number, edge.port) for edge in incoming) == sorted(
            (source, port)
            for source, ways in enumerate(model.edges)
            for target, port in ways
            if target == number
        )
        assert [edge.previous_in for edge in incoming] == [None, *incoming][:-1]
        assert (block.successor_count, block.predecessor_count) == (len(outgoing), len(incoming))
        assert block.port_count == model.ports[number]


@pytest.mark.parametrize("seed", range(5))
def test_edits_keep_the_edges_and_their_ports(seed):
    random, graph = Random(seed), Graph()
    for _ in range(6):
        graph.reset()
        model = Model(random.randint(1, 6))
        for _ in model.edges:
            graph.new_block()
        for _ in range(50):
            edit(graph, model, random)
            check(graph, model)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_takes_in_new_blocks_and_drops_removed_ones(seed):
    random, graph = Random(seed), Graph()
    order = [graph.new_block().number for _ in range(10)]
    random.shuffle(order)
    graph.set_order(vec[i64](order), len(order))
    for _ in range(10):
        groups = {number: [number] for number in order}
        for number in random.choices(order, k=4):
            block = graph.new_block()
            graph.insert_after(graph.blocks[number], block)
            groups[number].append(block.number)
        order = [number for group in groups.values() for number in group]
        for number in random.sample(order, 3):
            graph.remove(graph.blocks[number])
            order.remove(number)
        graph.update_order()
        assert [(block.rank, block.number) for block in graph.order] == list(enumerate(order))
