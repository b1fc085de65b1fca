"""Find a minimum cut between a source and a sink, by Dinic's algorithm.

The two are not nodes. A node only knows its *supply*: what the source can send it, less what it can pass to the
sink. Flow then goes from any node with a surplus to any with a deficit, and a search stops at the first.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NONE, Narrow, Stack

INFINITE: Final = 1 << 44  # more than any cut, yet sums of it do not overflow


@final
@mypyc_attr(acyclic=True)
class _Node:
    def __init__(self) -> None:
        self.supply: i64 = 0
        self.first_arc: Narrow = NONE
        self.next_arc: Narrow = NONE  # the first that this round has not found useless
        self.level: Narrow = NONE  # its distance from a surplus


@final
@mypyc_attr(acyclic=True)
class _Arc:
    """Arcs come in pairs: arc n opposes arc n ^ 1."""

    def __init__(self) -> None:
        self.room: i64 = 0
        self.head: Narrow = 0
        self.next: Narrow = NONE  # out of the same node


@final
@mypyc_attr(acyclic=True)
class Network:
    """One problem at a time."""

    def __init__(self) -> None:
        self._nodes = vec[_Node]()
        self._node_count: i64 = 0
        self._arcs = vec[_Arc]()
        self._arc_count: i64 = 0
        self._reached: Final = Stack()  # the nodes that have a level, nearest first
        self._path: Final = Stack()

    def reset(self, node_count: i64) -> None:
        """Start on a problem with some nodes, and nothing between them."""
        while len(self._nodes) < node_count:
            self._nodes = append(self._nodes, _Node())
        for number in range(node_count):
            node = self._nodes[number]
            node.supply, node.first_arc, node.level = 0, NONE, NONE
        self._node_count, self._arc_count = node_count, 0
        self._reached.clear()

    def add_supply(self, node: i64, amount: i64) -> None:
        """Add the cost of leaving a node on the sink's side, or if negative, that of leaving it on the source's."""
        self._nodes[node].supply += amount

    def add_edge(self, one: i64, other: i64, forward: i64, backward: i64) -> None:
        """Add the costs of leaving only the first of two nodes on the source's side, and only the second."""
        self._add_arc(one, other, forward)
        self._add_arc(other, one, backward)

    def _add_arc(self, tail: i64, head: i64, room: i64) -> None:
        number = self._arc_count
        self._arc_count = number + 1
        if number == len(self._arcs):
            self._arcs = append(self._arcs, _Arc())
        arc, node = self._arcs[number], self._nodes[tail]
        arc.head, arc.room, arc.next = head, room, node.first_arc
        node.first_arc = number

    def cut(self) -> Stack:
        """Return the smallest source side of a cheapest cut."""
        for number in range(self._node_count):
            if self._nodes[number].supply > 0:
                self._reached.push(number)
        while self._find_levels():
            for index in range(self._reached.size):
                if self._nodes[self._reached[index]].level != 0:
                    break
                self._drain(self._reached[index])
        return self._reached

    def _find_levels(self) -> bool:
        """Number the nodes by their distance from a surplus. Return whether one of them can reach a deficit."""
        nodes, reached = self._nodes, self._reached
        count = reached.size
        reached.clear()
        for index in range(count):
            number = reached.items[index]
            nodes[number].level = NONE
            if nodes[number].supply > 0:
                nodes[number].level = 0
                reached.push(number)
        arrives = False
        index = 0
        while index < reached.size:
            node = nodes[reached[index]]
            index += 1
            link = node.next_arc = node.first_arc
            if node.supply < 0:
                arrives = True
                continue
            while link != NONE:
                arc = self._arcs[link]
                link = arc.next
                if arc.room > 0 and nodes[arc.head].level == NONE:
                    nodes[arc.head].level = node.level + 1
                    reached.push(arc.head)
        return arrives

    def _drain(self, start: i64) -> None:
        """Send a node's surplus along paths that only climb the levels, to deficits at any depth."""
        source = node = self._nodes[start]
        path = self._path
        path.clear()
        while source.supply > 0:
            if node.supply < 0:
                self._augment(source, node)
            elif node.next_arc != NONE:
                arc = self._arcs[node.next_arc]
                head = self._nodes[arc.head]
                if (
                    arc.room > 0
                    and head.level == node.level + 1
                    and (head.next_arc != NONE or head.supply < 0)
                ):
                    path.push(node.next_arc)
                    node = head
                else:
                    node.next_arc = arc.next
                continue
            elif path.size:
                path.pop()
            else:
                return
            node = self._nodes[self._arcs[path[path.size - 1]].head] if path.size else source

    def _augment(self, source: _Node, sink: _Node) -> None:
        """Fill the path, and shorten it to end before its first full arc."""
        path = self._path
        amount = min(source.supply, -sink.supply)
        for index in range(path.size):
            amount = min(amount, self._arcs[path[index]].room)
        source.supply -= amount
        sink.supply += amount
        index = path.size
        while index > 0:
            index -= 1
            arc = self._arcs[path[index]]
            arc.room -= amount
            self._arcs[path[index] ^ 1].room += amount
            if arc.room == 0:
                path.size = index
