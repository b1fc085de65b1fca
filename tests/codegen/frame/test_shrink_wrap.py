"""The pass on a toy target, which is nothing but the six hooks, against brute force on random graphs."""

import random
from itertools import product

import pytest

from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.frame.placement import edge_cost, frequency_cost
from bitmill.codegen.frame.shrink_wrap import AT_ENTRY, SEPARATE, WHOLE, ShrinkWrapper
from bitmill.mir.function import BRANCHES, DISPATCHES, HALTS, JUMPS, LEAVES
from bitmill.mir.opcodes import NOTHING
from tests.support.machine_code import add_block, empty_function, instruction

WORK, OPEN, CLOSE = range(3)
LAMP, KETTLE, RADIO, MAINS = COMPONENTS = (1, 2, 1 << 40, 1 << 62)
APPLIANCES = LAMP | KETTLE | RADIO
WALKS = 64
SEEDS = range(300)


class House(Frame):
    """A machine without registers or a stack. Its appliances need the mains to be on."""

    def __init__(self, function, needs, bans, layers):
        super().__init__(function)
        self.needs, self.bans, self.layers = needs, bans, layers
        self.numbers = {block: number for number, block in enumerate(function.blocks)}
        self.restricts_edges = any(map(any, bans.values()))
        self.handled = []

    def separate_components(self):
        return self.layers

    def components_for_block(self, block):
        return self.needs[self.numbers[block]]

    def disqualify_components(self, source, target):
        return self.bans.get((self.numbers[source], self.numbers[target]), (0, 0))

    def set_handled_components(self, components):
        self.handled.append(components)

    def emit_prologue_components(self, components, anchor):
        assert len(self.handled) == 1
        self.function.insert(OPEN, 0, anchor).imm = components

    def emit_epilogue_components(self, components, anchor):
        assert len(self.handled) == 1
        self.function.insert(CLOSE, 0, anchor).imm = components


class Problem:
    """A random graph. Its frequencies count random walks, so what enters a block also leaves it."""

    def __init__(self, seed, layers=(APPLIANCES, MAINS)):
        chance = random.Random(seed)
        self.size = size = chance.randint(2, 8)
        # Each block is reached from an earlier one, and then any edge may be added, even into a loop's middle.
        self.successors = [[] for _ in range(size)]
        for block in range(1, size):
            self.successors[chance.randrange(block)].append(block)
        for edges in self.successors:
            if edges:
                edges += [to for to in range(1, size) if to not in edges and chance.random() < 0.35]
        self.halts = [not edges and chance.random() < 0.2 for edges in self.successors]
        self.needs = [sum(item for item in COMPONENTS if chance.random() < 0.2) for _ in range(size)]
        self.needs = [needs | MAINS if needs else 0 for needs in self.needs]
        self.edges = [(source, to) for source in range(size) for to in self.successors[source]]
        some = [0, 0, 0, *COMPONENTS, LAMP | MAINS] if seed % 2 else [0]
        self.bans = {edge: (chance.choice(some), chance.choice(some)) for edge in self.edges}
        self._walk(chance)
        self.function = self._build()
        self.costs = {
            (edge.source.number, edge.target.number): edge_cost(self.function, edge)
            for block in self.function.graph.order
            for edge in block.outgoing()
        }
        self.frame = House(self.function, self.needs, self.bans, list(layers))

    def _walk(self, chance):
        odds = {edge: chance.choice((1, 3, 12)) for edge in self.edges}
        self.flow = dict.fromkeys(self.edges, 0.0)
        self.visits = [0.0] * self.size
        for _ in range(WALKS):
            block = 0
            self.visits[0] += 1 / WALKS
            while edges := [(block, to) for to in self.successors[block]]:
                (edge,) = chance.choices(edges, [odds[edge] for edge in edges])
                block = edge[1]
                self.flow[edge] += 1 / WALKS
                self.visits[block] += 1 / WALKS

    def _build(self):
        function = empty_function()
        for block, successors in enumerate(self.successors):
            last = HALTS if self.halts[block] else LEAVES
            exit = (last, JUMPS, BRANCHES, DISPATCHES)[min(len(successors), 3)]
            code = [instruction(WORK, imm=self.needs[block]), instruction(NOTHING)]
            edges = [(to, self.flow[block, to]) for to in successors]
            add_block(function, code, exit, edges, frequency=self.visits[block])
        return function

    def solve(self, mode):
        ShrinkWrapper(self.function, mode).run(self.frame)

    def boundary(self, active):
        """Return the edges whose ends differ, and the blocks that are active where they meet the outside."""
        leaving = [
            block for block in range(self.size) if not self.successors[block] and not self.halts[block]
        ]
        edges = [(source, to) for source, to in self.edges if active[source] != active[to]]
        return edges, [block for block in [0, *leaving] if active[block]]

    def cost(self, active, components):
        edges, ends = self.boundary(active)
        if any(self.bans[edge][active[edge[0]]] & components for edge in edges):
            return float("inf")
        return sum(self.costs[edge] for edge in edges) + sum(
            frequency_cost(self.visits[block]) for block in ends
        )

    def cheapest(self, forced, components):
        choices = [(True,) if is_forced else (False, True) for is_forced in forced]
        return min(self.cost(active, components) for active in product(*choices))

    def active(self, components):
        return [self.function.blocks[block].active & components != 0 for block in range(self.size)]

    def needing(self, components):
        return [needs & components != 0 for needs in self.needs]

    def unavoidable(self, components):
        """Whether each block is on no path from the entry to an end that does without some components.

        The pass takes such blocks to be active.
        """
        free = {block for block, needed in enumerate(self.needing(components)) if not needed}
        ends = {block for block in range(self.size) if not self.successors[block]}
        ending, entered = free & ends, free & {0}
        for source, to in self.edges * self.size:
            ending |= free & {source} if to in ending else set()
            entered |= free & {to} if source in entered else set()
        return [block not in ending & entered for block in range(self.size)]

    def is_irreducible(self):
        """Whether a cycle is left once self-loops are dropped and blocks are merged into their only predecessors."""
        edges = {edge for edge in self.edges if edge[0] != edge[1]}
        while merged := next((edge for edge in edges if sum(to == edge[1] for _, to in edges) == 1), None):
            edges = {(merged[0] if source == merged[1] else source, to) for source, to in edges - {merged}}
            edges = {edge for edge in edges if edge[0] != edge[1]}
        return bool(edges)


def run_every_path(function):
    """Check that work finds what it needs, and that nothing is opened twice, closed twice or left open."""
    pending, seen = [(0, 0)], set()
    while pending:
        number, state = pending.pop()
        block = function.blocks[number]
        assert state == block.active_on_entry
        if number in seen:
            continue
        seen.add(number)
        for item in block.instructions():
            assert state & item.imm == (0 if item.op == OPEN else item.imm)
            state ^= item.imm if item.op in (OPEN, CLOSE) else 0
        assert block.exit != LEAVES or state == 0
        pending += [(edge.target.number, state) for edge in function.graph.blocks[number].outgoing()]


def test_the_graphs_include_irreducible_ones():
    assert sum(Problem(seed).is_irreducible() for seed in SEEDS) > len(SEEDS) // 10


def test_each_component_is_placed_as_cheaply_as_brute_force_can():
    for seed in SEEDS:
        problem = Problem(seed)
        problem.solve(SEPARATE)
        for component in COMPONENTS:
            forced = problem.unavoidable(component)
            if component == MAINS:
                forced = [
                    needed or inner for needed, inner in zip(forced, problem.active(APPLIANCES), strict=True)
                ]
            active = problem.active(component)
            assert all(is_active for is_active, is_forced in zip(active, forced, strict=True) if is_forced), (
                seed
            )
            assert problem.cost(active, component) == problem.cheapest(forced, component), seed


def test_the_whole_prologue_is_placed_as_cheaply_as_brute_force_can():
    for seed in SEEDS:
        problem = Problem(seed)
        problem.solve(WHOLE)
        used = sum(component for component in COMPONENTS if any(problem.needing(component)))
        assert {problem.function.blocks[block].active for block in range(problem.size)} <= {0, used}
        assert problem.cost(problem.active(used), used) == problem.cheapest(
            problem.unavoidable(used), used
        ), seed


def test_taking_unavoidable_blocks_to_be_active_loses_no_more_than_surcharges():
    """An edge that must be split costs a quarter more, and each site a constant. Only odd seeds have bans."""
    for seed in SEEDS[::2]:
        problem = Problem(seed)
        problem.solve(SEPARATE)
        for component in LAMP, KETTLE, RADIO:
            active = problem.active(component)
            sites = sum(map(len, problem.boundary(active)))
            best = problem.cheapest(problem.needing(component), component)
            assert problem.cost(active, component) <= 1.25 * best + sites * frequency_cost(0.0), seed


@pytest.mark.parametrize("mode", [SEPARATE, WHOLE, AT_ENTRY])
@pytest.mark.parametrize("layers", [(APPLIANCES, MAINS), (LAMP,), ()])
def test_the_code_is_right_on_every_path_and_runs_as_often_as_was_planned(mode, layers):
    for seed in SEEDS[:100]:
        problem = Problem(seed, layers)
        function = problem.function
        problem.solve(mode)
        run_every_path(function)
        for component in COMPONENTS:
            edges, ends = problem.boundary(problem.active(component))
            planned = sum(problem.flow[edge] for edge in edges) + sum(problem.visits[block] for block in ends)
            executed = sum(
                block.frequency
                for block in function.graph.order
                for item in function.code(block).instructions()
                if item.op != WORK and item.imm & component
            )
            assert executed == pytest.approx(planned), seed
            is_separate = mode != AT_ENTRY and component & sum(layers)
            assert (
                is_separate or problem.active(component) == [any(problem.needing(component))] * problem.size
            )
