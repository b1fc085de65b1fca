"""The minimum cut against brute force, on random networks that one solver takes in turn."""

import random
from itertools import combinations

from bitmill.codegen.frame.min_cut import INFINITE, Network


def cost(side, supplies, edges):
    """Return the cost of leaving some nodes on the source's side, less that of leaving none."""
    crossing = [
        forward if one in side else backward
        for one, other, forward, backward in edges
        if (one in side) != (other in side)
    ]
    return sum(crossing) - sum(supplies[node] for node in side)


def test_the_cut_is_the_cheapest_and_of_those_the_smallest():
    network, divided = Network(), 0
    for seed in range(400):
        chance = random.Random(seed)
        nodes = range(chance.randint(1, 8))
        supplies = [chance.randint(-9, 9) for _ in nodes]
        costs = [0, 1, 1, 2, 3, 5, INFINITE]
        edges = [
            (chance.choice(nodes), chance.choice(nodes), chance.choice(costs), chance.choice(costs))
            for _ in range(chance.randint(0, 2 * len(nodes)))
        ]
        network.reset(len(nodes))
        for node in nodes:
            network.add_supply(node, supplies[node])
        for edge in edges:
            network.add_edge(*edge)
        by_size = [side for size in range(len(nodes) + 1) for side in combinations(nodes, size)]
        best = min((cost(side, supplies, edges), len(side), side) for side in by_size)[-1]
        assert tuple(sorted(network.cut().copy())) == best, seed
        divided += 0 < len(best) < len(nodes)
    assert divided > 150
