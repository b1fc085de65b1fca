"""Label each node of a flow graph active or inactive, at the least cost in edges whose ends differ.

Some nodes must be active and some must not, which makes this a minimum cut between the two sets.
Dinic's algorithm pushes flow from the inactive ones. Its searches stop at the first active node on
each path, so all that lies behind those, most of a typical function, is never visited.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NO_IDS, NONE, filled, group, identities

_INFINITE: Final = 1 << 61


@final
@mypyc_attr(acyclic=True)
class Edges:
    """The edges of a problem. Nothing may be set up or torn down on an edge whose mask says so."""

    def __init__(self, expected: i64 = 0) -> None:
        # By arc: edge e runs from ends[2e] to ends[2e + 1], and banned[2e + 1] is for tearing down.
        self.ends = vec[i64](capacity=2 * expected)
        self.cost = vec[i64](capacity=2 * expected)
        self.banned = vec[i64](capacity=2 * expected)
        self.any_banned: i64 = 0

    def add(self, source: i64, target: i64, cost: i64, no_setup: i64 = 0, no_teardown: i64 = 0) -> None:
        """Add an edge."""
        self.ends = append(append(self.ends, source), target)
        self.cost = append(append(self.cost, cost), cost)
        self.banned = append(append(self.banned, no_setup), no_teardown)
        self.any_banned |= no_setup | no_teardown


@final
@mypyc_attr(acyclic=True)
class Cutter:
    """Solves problems on one graph, whose last node is the outside and is always inactive.

    Arc 2e follows edge e and arc 2e + 1 opposes it. Cutting an arc puts its tail on the inactive side.
    """

    def __init__(self, edges: Edges, node_count: i64) -> None:
        self._ends = edges.ends
        self.edges = edges
        arcs = group(edges.ends, identities(len(edges.ends)), node_count)
        self._first = arcs.first
        self._arcs = arcs.items
        self._outside = node_count - 1
        self._room = NO_IDS  # what each arc can still carry
        self._level = filled(NONE, node_count)
        self._next_arc = filled(0, node_count)
        self._reached = filled(0, node_count)
        self._reached_count: i64 = 0
        self._path = filled(0, node_count)
        self._needs = NO_IDS
        self._component: i64 = 0

    def inactive_nodes(self, needs: vec[i64], component: i64) -> vec[i64]:
        """Return the smallest inactive side of a cheapest cut. A node that `needs` the component is active."""
        self._needs = needs
        self._component = component
        self._room = self.edges.cost[:]
        if self.edges.any_banned & component:
            for arc in range(len(self._room)):
                if self.edges.banned[arc] & component:
                    self._room[arc] = _INFINITE
        while self._find_levels():
            self._saturate()
        return self._reached[1 : self._reached_count]

    def _find_levels(self) -> bool:
        """Number the free nodes by their distance from the outside. Return whether flow can still arrive."""
        level, reached = self._level, self._reached
        for index in range(self._reached_count):
            level[reached[index]] = NONE
        level[self._outside] = 0
        reached[0] = self._outside
        count: i64 = 1
        index = 0
        limit = len(level)  # once flow can arrive, the search goes only as far again
        arrives = False
        while index < count and index < limit:
            node = reached[index]
            index += 1
            for entry in range(self._first[node], self._first[node + 1]):
                arc = self._arcs[entry]
                head = self._ends[arc ^ 1]
                if level[head] == NONE and self._room[arc] > 0:
                    if self._needs[head] & self._component:
                        arrives = True
                        limit = min(limit, 2 * index + 2)
                    else:
                        level[head] = level[node] + 1
                        reached[count] = head
                        count += 1
        self._reached_count = count
        if arrives:
            for index in range(count):
                self._next_arc[reached[index]] = self._first[reached[index]]
        return arrives

    def _saturate(self) -> None:
        """Push flow along paths that only descend the levels, to active nodes at any depth."""
        depth: i64 = 0
        node = self._outside
        while True:
            if self._next_arc[node] == self._first[node + 1]:
                if depth == 0:
                    return
                depth -= 1
                node = self._ends[self._path[depth]]
                self._next_arc[node] += 1
                continue
            arc = self._arcs[self._next_arc[node]]
            head = self._ends[arc ^ 1]
            is_sink = self._needs[head] & self._component != 0
            if not (is_sink or self._level[head] == depth + 1) or self._room[arc] <= 0:
                self._next_arc[node] += 1
                continue
            self._path[depth] = arc
            depth += 1
            if is_sink:
                depth = self._augment(depth)
                node = self._ends[self._path[depth]]
            else:
                node = head

    def _augment(self, length: i64) -> i64:
        """Fill the path, and return the position of its first full arc."""
        amount: i64 = _INFINITE
        narrowest: i64 = 0
        for position in range(length):
            room = self._room[self._path[position]]
            if room < amount:
                amount, narrowest = room, position
        for position in range(length):
            self._room[self._path[position]] -= amount
            self._room[self._path[position] ^ 1] += amount
        return narrowest
