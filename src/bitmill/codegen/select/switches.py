"""Select a switch as a search tree whose leaves are comparisons, bit tests and jump tables.

Cases merge into ranges, dense runs of ranges into tables, and runs that fit a word and have few
targets into bit sets. The tree over these clusters is balanced by weight.
"""

from typing import Final, final

from librt.vecs import append
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.emit import TABLE_ENTRY_SIZE
from bitmill.codegen.machine import DISPATCHES, MachineBlock
from bitmill.codegen.select.branches import finish_branch
from bitmill.codegen.select.edges import EdgeMaker
from bitmill.codegen.select.lowering import Lowering
from bitmill.ir import opcodes as op
from bitmill.ir.attributes import NO_JUMP_TABLES
from bitmill.ir.function import Block
from bitmill.ir.values import Value
from bitmill.support.tables import NONE

_SMALLEST_TABLE: Final = 4  # ranges
_SPARSEST_TABLE: Final = 10  # entries for each range
_WORD_BITS: Final = 64
_MOST_BIT_TESTS: Final = 3
_LONGEST_CHAIN: Final = 3  # clusters that are tested one after another


@final
@mypyc_attr(acyclic=True)
class _Cluster:
    """The cases from `low` to `high`: one range with a target, or several `ranges`."""

    def __init__(self, low: int, high: int, target: i64, weight: float) -> None:
        self.low = low
        self.high = high
        self.target = target
        self.weight = weight
        self.ranges: list[_Cluster] = []


def _signed(value: int, size: i64) -> i64:
    half = 1 << (8 * int(size) - 1)
    return (value + half) % (2 * half) - half


def _merge(ranges: list[_Cluster]) -> _Cluster:
    cluster = _Cluster(ranges[0].low, ranges[-1].high, NONE, sum([part.weight for part in ranges], 0.0))
    cluster.ranges = ranges
    return cluster


def _suits_bit_tests(ranges: list[_Cluster]) -> bool:
    if len(ranges) < 3 or ranges[-1].high - ranges[0].low >= _WORD_BITS:
        return False
    targets = len({part.target for part in ranges})
    return targets <= _MOST_BIT_TESTS and len(ranges) >= 2 * targets


def _cluster(ranges: list[_Cluster], allows_tables: bool) -> list[_Cluster]:
    starts: list[int] = []  # of the dense runs so far; each new range may join several
    for index, part in enumerate(ranges):
        starts.append(index)
        while len(starts) > 1 and part.high - ranges[starts[-2]].low < _SPARSEST_TABLE * (
            index + 1 - starts[-2]
        ):
            starts.pop()
    if _suits_bit_tests(ranges):
        starts = [0]
    clusters: list[_Cluster] = []
    for index, start in enumerate(starts):
        run = ranges[start : starts[index + 1] if index + 1 < len(starts) else len(ranges)]
        if (allows_tables and len(run) >= _SMALLEST_TABLE) or _suits_bit_tests(run):
            clusters.append(_merge(run))
        else:
            clusters.extend(run)
    return clusters


@final
@mypyc_attr(acyclic=True)
class _Switch:
    def __init__(self, lowering: Lowering, default: i64, profiled: bool) -> None:
        self.lowering = lowering
        self.builder = lowering.builder
        self.default = default  # NONE if it cannot be reached
        self.profiled = profiled
        self.variable: i64 = NONE
        self.size: i64 = 0
        self.is_extended = False  # with zeros, to 64 bits

    def search(self, clusters: list[_Cluster], default_weight: float) -> None:
        pending: list[tuple[MachineBlock, list[_Cluster], float]] = [
            (self.builder.block, clusters, default_weight)
        ]
        while pending:
            self.builder.block, clusters, default_weight = pending.pop()
            if len(clusters) <= _LONGEST_CHAIN:
                self._chain(clusters, default_weight)
                continue
            total = sum([cluster.weight for cluster in clusters], 0.0)
            split, below = 0, 0.0
            margin = max(len(clusters) // 8, 1)  # bounds the depth
            while split < margin or (
                split < len(clusters) - margin and 2 * below + clusters[split].weight < total
            ):
                below += clusters[split].weight
                split += 1
            left, right = self.builder.machine.new_block(), self.builder.machine.new_block()
            self.lowering.branch_on_comparison(self.variable, self.size, op.SLT, clusters[split].low)
            self._finish(
                left.number, below + default_weight / 2, right.number, total - below + default_weight / 2
            )
            pending.append((left, clusters[:split], default_weight / 2))
            pending.append((right, clusters[split:], default_weight / 2))

    def _chain(self, clusters: list[_Cluster], default_weight: float) -> None:
        clusters.sort(key=lambda cluster: -cluster.weight)
        remaining = default_weight + sum([cluster.weight for cluster in clusters], 0.0)
        for index, cluster in enumerate(clusters):
            remaining -= cluster.weight
            is_last = index + 1 == len(clusters)
            otherwise = self.default if is_last else self.builder.machine.new_block().number
            if cluster.ranges:
                self._test_ranges(cluster, otherwise, remaining)
            else:
                self._test_range(cluster, otherwise, remaining)
            if not is_last:
                self.builder.block = self.builder.machine.blocks[otherwise]

    def _test_range(self, cluster: _Cluster, otherwise: i64, remaining: float) -> None:
        if otherwise == NONE:
            self.builder.finish_with_jump(cluster.target)
            return
        if cluster.low == cluster.high:
            self.lowering.branch_on_comparison(self.variable, self.size, op.EQ, cluster.low)
        else:
            self._check_bounds(self._rebased(cluster.low), cluster.high - cluster.low)
        self._finish(cluster.target, cluster.weight, otherwise, remaining)

    def _test_ranges(self, cluster: _Cluster, otherwise: i64, remaining: float) -> None:
        by_bits = _suits_bit_tests(cluster.ranges)
        low = (
            0
            if 0 < cluster.low and cluster.high < _WORD_BITS and (by_bits or cluster.low < 3)
            else cluster.low
        )
        # What falls in a gap may belong to a cluster that is tested later, if the base was lowered.
        gap = otherwise if low != cluster.low else self.default
        index = self._rebased(low)
        has_gaps = sum([part.high - part.low + 1 for part in cluster.ranges]) <= cluster.high - low
        gap_weight = remaining / 2 if has_gaps and gap != NONE else 0.0
        if otherwise != NONE:
            inside = self.builder.machine.new_block()
            self._check_bounds(index, cluster.high - low)
            self._finish(inside.number, cluster.weight + gap_weight, otherwise, remaining - gap_weight)
            self.builder.block = inside
        if by_bits:
            self._test_bits(cluster, index, low, gap if has_gaps else i64(NONE), gap_weight)
        else:
            self._dispatch(cluster, index, low, cluster.ranges[0].target if gap == NONE else gap, gap_weight)

    def _rebased(self, low: int) -> i64:
        if low == 0 and self.is_extended:
            return self.variable
        return self.lowering.subtract(self.variable, self.size, low)

    def _check_bounds(self, index: i64, highest: int) -> None:
        self.lowering.branch_on_comparison(index, self.size, op.ULE, _signed(highest, self.size))

    def _test_bits(self, cluster: _Cluster, index: i64, low: int, gap: i64, gap_weight: float) -> None:
        members: dict[int, int] = {}
        weights: dict[int, float] = {}
        for part in cluster.ranges:
            members[part.target] = members.get(part.target, 0) | (2 << (part.high - low)) - (
                1 << (part.low - low)
            )
            weights[part.target] = weights.get(part.target, 0.0) + part.weight
        remaining = cluster.weight + gap_weight
        targets = sorted(weights, key=lambda target: -weights[target])
        if gap == NONE:
            gap = targets.pop()
        if not targets:
            self.builder.finish_with_jump(gap)
        for target in targets:
            remaining -= weights[target]
            otherwise = gap if target == targets[-1] else self.builder.machine.new_block().number
            self.lowering.branch_on_membership(index, _signed(members[target], 8))
            self._finish(target, weights[target], otherwise, remaining)
            self.builder.block = self.builder.machine.blocks[otherwise]

    def _dispatch(self, cluster: _Cluster, index: i64, low: int, gap: i64, gap_weight: float) -> None:
        block = self.builder.block
        positions: dict[int, int] = {}
        for part in cluster.ranges:
            if low + len(block.table) < part.low:
                _fill(block, positions, gap, gap_weight, part.low - low)
                gap_weight = 0.0
            _fill(block, positions, part.target, part.weight, part.high - low + 1)
        table = self.builder.reserve_constants(TABLE_ENTRY_SIZE * len(block.table), TABLE_ENTRY_SIZE)
        self.lowering.jump_through_table(index, table)
        block.profiled = self.profiled
        self.builder.finish_block(DISPATCHES)

    def _finish(self, if_true: i64, true_weight: float, if_false: i64, false_weight: float) -> None:
        self.builder.block.profiled = self.profiled
        finish_branch(self.builder, if_true, if_false, true_weight / (true_weight + max(false_weight, 0.0)))


def _fill(block: MachineBlock, positions: dict[int, int], target: i64, weight: float, end: i64) -> None:
    """Extend a block's jump table to `end` entries with one target."""
    if target not in positions:
        positions[target] = len(block.successors)
        block.link(target, 0.0)
    position: i64 = positions[target]
    block.weights[position] += weight
    while len(block.table) < end:
        block.table = append(block.table, position)


def select_switch(lowering: Lowering, edges: EdgeMaker, block: Block, value: Value) -> None:
    """End the current block with a switch."""
    builder = lowering.builder
    default = block.successors[0]
    bits = builder.values[value.a].type.bits
    profiled = len(block.weights) > 0
    cases: list[tuple[int, int]] = []
    for position in range(1, len(block.successors)):
        if block.successors[position] != default:
            case: int = builder.values[value.args[position - 1]].imm
            cases.append((case if bits >= 32 else case % (1 << int(bits)), position))
    if not cases:
        edges.jump(default)
        return
    cases.sort()
    ranges: list[_Cluster] = []
    for case, position in cases:
        target = edges.entrance(block.successors[position])
        weight = float(block.weights[position] + 1) if profiled else 1.0
        if ranges and ranges[-1].target == target and ranges[-1].high + 1 == case:
            ranges[-1].high = case
            ranges[-1].weight += weight if profiled else weight / 4
        else:
            ranges.append(_Cluster(case, case, target, weight))
    impossible = builder.values[builder.function.blocks[default].instructions[0]].op == op.UNREACHABLE
    switch = _Switch(lowering, i64(NONE) if impossible else edges.entrance(default), profiled)
    switch.is_extended = bits != 32 or builder.is_zero_extended(value.a)
    switch.size = 8 if bits == 64 else 4
    switch.variable = builder.register(value.a) if bits >= 32 else lowering.extend(value.a, False)
    default_weight = float(block.weights[0] + 1) if profiled else 1.0
    allows_tables = builder.function.attributes.function.flags & NO_JUMP_TABLES == 0
    switch.search(_cluster(ranges, allows_tables), 0.0 if impossible else default_weight)
