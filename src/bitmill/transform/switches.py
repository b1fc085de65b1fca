"""Turn each switch into a search tree, balanced by weight, whose leaves are comparisons, bit tests and tables.

A table holds the distances of the targets, or if those are few, as for a class of characters, only their numbers.
"""

from typing import Final, final

from librt.vecs import append
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.attributes import NO_JUMP_TABLES
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge
from bitmill.ir.types import I1, I8, I32, I64, PTR, VOID, Type
from bitmill.ir.values import Value
from bitmill.support.tables import NO_IDS, NONE
from bitmill.transform.branches import jump_along
from bitmill.transform.clusters import (
    BYTE_VALUES,
    WORD_BITS,
    Cluster,
    form_clusters,
    suits_bit_tests,
    suits_look_up,
    total_weight,
)

_LONGEST_CHAIN: Final = 3  # clusters that are tested one after another
_LIGHTEST: Final = 1e-9  # a weight of zero would be taken for unknown


def lower_switches(function: Function) -> None:
    """Replace the SWITCH instructions."""
    graph = function.graph
    for number in range(graph.block_count):
        block = graph.blocks[number]
        if block.successor_count and function.terminator(block).op == op.SWITCH:
            _lower(function, block, function.terminator(block))


def _lower(function: Function, block: Block, switch: Value) -> None:
    edges, tested = block.outgoing(), function.values[switch.a]
    if tested.op == op.INTEGER:
        constants = [function.values[case].imm for case in switch.args]
        jump_along(function, edges[constants.index(tested.imm) + 1 if tested.imm in constants else 0])
        return
    ranges = _ranges(function, switch, edges, block.is_profiled)
    if not ranges:
        jump_along(function, edges[0])
        return
    tree = _Tree(function, block, switch, edges)
    default_weight = 0.0 if tree.default == NONE else edges[0].weight if block.is_profiled else 1.0
    tree.search(
        form_clusters(ranges, function.attributes.function.flags & NO_JUMP_TABLES == 0), default_weight
    )


def _ranges(function: Function, switch: Value, edges: list[Edge], is_profiled: bool) -> list[Cluster]:
    bits = function.values[switch.a].type.bits
    positions: dict[int, int] = {}
    for position in range(1, len(edges)):
        if edges[position].target is not edges[0].target:
            case = function.values[switch.args[position - 1]].imm
            positions[case if bits >= 32 else case & ((1 << bits) - 1)] = position
    ranges: list[Cluster] = []
    for constant in sorted(positions):
        edge = edges[positions[constant]]
        if ranges and ranges[-1].target == edge.target.number and ranges[-1].high + 1 == constant:
            ranges[-1].high = constant
            ranges[-1].weight += edge.weight if is_profiled else 0.25
        else:
            ranges.append(
                Cluster(constant, constant, edge.target.number, edge.weight if is_profiled else 1.0)
            )
    return ranges


def _by_weight(cluster: Cluster) -> dict[int, float]:
    """Return the weight of each target, the heaviest first."""
    weights: dict[int, float] = {}
    for part in cluster.ranges:
        weights[part.target] = weights.get(part.target, 0.0) + part.weight
    return {target: weights[target] for target in sorted(weights, key=lambda target: -weights[target])}


def _signed(value: int, type: Type) -> i64:
    half = 1 << (int(type.bits) - 1)
    return value if -half <= value < half else (value + half) % (2 * half) - half


@final
class _Tree:
    """Builds the code of one switch. Blocks are known by their numbers."""

    def __init__(self, function: Function, block: Block, switch: Value, edges: list[Edge]) -> None:
        self._function: Final = function
        self._root: Final = block
        self._block = block  # that is being filled
        self._epoch: Final = switch.epoch
        # For the targets that have phis: their ports, and then their first edges, which the others share.
        self._ports: Final[dict[int, int]] = {}
        self._entrances: Final[dict[int, Edge]] = {}
        for edge in edges:
            if function.has_phis(edge.target):
                self._ports[edge.target.number] = edge.port
        is_impossible = function.values[edges[0].target.first].op == op.UNREACHABLE
        self.default: Final = i64(NONE) if is_impossible else edges[0].target.number
        self._type: Final = I64 if function.values[switch.a].type is I64 else I32
        self._is_byte: Final = function.values[switch.a].type is I8
        self._tested = switch.a
        function.remove(switch)
        function.graph.unlink_successors(block)
        function.location = switch.location
        self._tested = self._widened(switch.a, self._type)

    def search(self, clusters: list[Cluster], default_weight: float) -> None:
        pending: list[tuple[Block, list[Cluster], float]] = [(self._block, clusters, default_weight)]
        while pending:
            self._block, clusters, default_weight = pending.pop()
            if len(clusters) <= _LONGEST_CHAIN:
                self._chain(clusters, default_weight)
                continue
            total, half = total_weight(clusters), default_weight / 2
            split, below = 0, 0.0
            margin = max(len(clusters) // 8, 1)  # bounds the depth
            while split < margin or (
                split < len(clusters) - margin and 2 * below + clusters[split].weight < total
            ):
                below += clusters[split].weight
                split += 1
            left, right = self._new_block(), self._new_block()
            self._compare(self._tested, op.SLT, clusters[split].low)
            self._fork(left.number, below + half, right.number, total - below + half)
            pending.append((left, clusters[:split], half))
            pending.append((right, clusters[split:], half))

    def _chain(self, clusters: list[Cluster], default_weight: float) -> None:
        remaining = default_weight + total_weight(clusters)
        while clusters:
            heaviest = 0
            for index in range(1, len(clusters)):
                if clusters[index].weight > clusters[heaviest].weight:
                    heaviest = index
            cluster = clusters.pop(heaviest)
            remaining -= cluster.weight
            otherwise = self._new_block().number if clusters else self.default
            if cluster.ranges:
                self._test_ranges(cluster, otherwise, remaining)
            else:
                self._test_range(cluster, otherwise, remaining)
            if clusters:
                self._block = self._function.graph.blocks[otherwise]

    def _test_range(self, cluster: Cluster, otherwise: i64, remaining: float) -> None:
        if otherwise == NONE:
            self._jump(cluster.target)
            return
        if cluster.low == cluster.high:
            self._compare(self._tested, op.EQ, cluster.low)
        else:
            self._compare(self._rebased(cluster.low), op.ULE, cluster.high - cluster.low)
        self._fork(cluster.target, cluster.weight, otherwise, remaining)

    def _test_ranges(self, cluster: Cluster, otherwise: i64, remaining: float) -> None:
        by_bits, by_look_up = suits_bit_tests(cluster.ranges), suits_look_up(cluster.ranges)
        if by_look_up and self._is_byte:  # a whole table needs no test of the range
            self._look_up(cluster, self._tested, 0, otherwise, remaining)
            return
        starts_at_zero = 0 < cluster.low and cluster.high < WORD_BITS and (by_bits or cluster.low < 3)
        low = 0 if starts_at_zero else cluster.low
        # What falls in a gap may belong to a cluster that is tested later, if the base was lowered.
        gap = otherwise if starts_at_zero else self.default
        index = self._rebased(low)
        has_gaps = sum([part.high - part.low + 1 for part in cluster.ranges]) <= cluster.high - low
        gap_weight = remaining / 2 if has_gaps and gap != NONE else 0.0
        if otherwise != NONE:
            inside = self._new_block()
            self._compare(index, op.ULE, cluster.high - low)
            self._fork(inside.number, cluster.weight + gap_weight, otherwise, remaining - gap_weight)
            self._block = inside
        if by_bits:
            self._test_bits(cluster, index, low, gap if has_gaps else i64(NONE), gap_weight)
        elif by_look_up:
            self._look_up(cluster, index, low, gap if has_gaps else i64(NONE), gap_weight)
        else:
            self._dispatch(cluster, index, low, cluster.ranges[0].target if gap == NONE else gap, gap_weight)

    def _test_bits(self, cluster: Cluster, index: i64, low: int, gap: i64, gap_weight: float) -> None:
        members: dict[int, int] = {}
        for part in cluster.ranges:
            members[part.target] = members.get(part.target, 0) | (2 << (part.high - low)) - (
                1 << (part.low - low)
            )
        self._test_targets(cluster, _by_weight(cluster), gap, gap_weight, index, members)

    def _look_up(self, cluster: Cluster, index: i64, low: int, gap: i64, gap_weight: float) -> None:
        weights = _by_weight(cluster)
        entries = bytearray(BYTE_VALUES if self._is_byte else cluster.high - low + 1)
        for part in cluster.ranges:
            for case in range(part.low - low, part.high - low + 1):
                entries[case] = list(weights).index(part.target) + 1
        table = Constant(op.TABLE, PTR)
        table.data = bytes(entries)
        address = self._emit(op.ADDRESS, PTR, self._function.enter(table).id, self._widened(index, I64))
        address.aux = 1
        entry = self._emit(op.LOAD, I8, address.id)
        entry.imm = 1
        self._test_targets(cluster, weights, gap, gap_weight, entry.id, {})

    def _test_targets(
        self,
        cluster: Cluster,
        weights: dict[int, float],
        gap: i64,
        gap_weight: float,
        id: i64,
        members: dict[int, int],
    ) -> None:
        """Test for each target in turn: whether a value is among its members, or with none, is its number from 1."""
        remaining = cluster.weight + gap_weight
        targets = list(weights)
        if gap == NONE:
            gap = targets.pop()
        if not targets:
            self._jump(gap)
        for number, target in enumerate(targets):
            remaining -= weights[target]
            otherwise = gap if target == targets[-1] else self._new_block().number
            if members:
                self._emit(op.BIT_TEST, VOID, id).imm = _signed(members[target], I64)
            else:
                self._compare(id, op.EQ, number + 1)
            self._fork(target, weights[target], otherwise, remaining)
            self._block = self._function.graph.blocks[otherwise]

    def _dispatch(self, cluster: Cluster, index: i64, low: int, gap: i64, gap_weight: float) -> None:
        jump = self._emit(op.JUMP_TABLE, VOID, self._widened(index, I64))
        jump.numbers = NO_IDS
        edges: dict[int, tuple[int, Edge]] = {}
        for part in cluster.ranges:
            if low + len(jump.numbers) < part.low:
                self._fill(jump, edges, gap, gap_weight, part.low - low)
                gap_weight = 0.0
            self._fill(jump, edges, part.target, part.weight, part.high - low + 1)

    def _fill(
        self, jump: Value, edges: dict[int, tuple[int, Edge]], target: i64, weight: float, end: i64
    ) -> None:
        """Extend a jump table to `end` entries with one target."""
        if target not in edges:
            edges[target] = (len(edges), self._link(target, 0.0))
        position, edge = edges[target]
        edge.weight += weight
        while len(jump.numbers) < end:
            jump.numbers = append(jump.numbers, position)

    def _new_block(self) -> Block:
        block = self._function.new_block(self._block)
        block.is_profiled = self._root.is_profiled
        return block

    def _emit(self, code: i64, type: Type, a: i64 = NONE, b: i64 = NONE) -> Value:
        value = self._function.new(code, type, a, b)
        value.epoch = self._epoch
        self._function.insert(self._block, value)
        return value

    def _widened(self, id: i64, type: Type) -> i64:
        return id if self._function.values[id].type is type else self._emit(op.ZEXT, type, id).id

    def _rebased(self, low: int) -> i64:
        if low == 0:
            return self._tested
        negated = self._function.integer(self._type, _signed(-low, self._type))
        return self._emit(op.ADD, self._type, self._tested, negated).id

    def _compare(self, id: i64, predicate: i64, constant: int) -> None:
        type = self._function.values[id].type
        comparison = self._emit(op.ICMP, I1, id, self._function.integer(type, _signed(constant, type)))
        comparison.imm = predicate
        self._emit(op.BRANCH, VOID, comparison.id)

    def _jump(self, target: i64) -> None:
        self._emit(op.JUMP, VOID)
        self._link(target, 1.0)

    def _fork(self, if_true: i64, true_weight: float, if_false: i64, false_weight: float) -> None:
        self._link(if_true, true_weight)
        self._link(if_false, false_weight)

    def _link(self, number: i64, weight: float) -> Edge:
        graph, weight = self._function.graph, max(weight, _LIGHTEST)
        target = graph.blocks[number]
        if number in self._ports:
            edge = self._entrances[number] = graph.link(self._block, target, self._ports.pop(number), weight)
            return edge
        if number in self._entrances:
            first = self._entrances[number]
            if first.target is target:
                self._function.split_edge(first).dominator = self._root.number
            target = first.target
        return graph.link(self._block, target, NONE, weight)
