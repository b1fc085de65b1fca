"""Order the blocks so that the most frequent edges fall through.

Edges join blocks into chains, hottest first (Pettis and Hansen's method, which rotates loops by
itself). Chains then follow in the order of the flow graph, with the cold ones last.
"""

from typing import Final

from librt.vecs import append, extend, vec
from mypy_extensions import i64

from bitmill.codegen.machine import BRANCHES, DISPATCHES, INVOKES, MachineBlock, MachineFunction
from bitmill.support.tables import NO_IDS, NONE, descending, filled, identities, zeros

_JUMP_BONUS: Final = 1.25  # falling through removes a jump altogether, but only turns a branch round
_BACKWARD_PENALTY: Final = 0.95  # on a tie, keep the order of the flow graph
_COLD: Final = 1.0 / 100.0  # a chain's frequency against that of the code that leads to it


def lay_out(function: MachineFunction) -> None:
    """Reorder `order`. The entry stays first."""
    if len(function.order) <= 2:
        return
    following, preceding = _form_chains(function)
    warm = vec[i64](capacity=len(function.order))
    cold = NO_IDS
    placed = filled(0, len(function.blocks))
    leading = zeros(len(function.blocks))  # the frequency of each block's hottest predecessor
    for number in function.order:
        block = function.blocks[number]
        for successor in block.successors:
            leading[successor] = max(leading[successor], block.frequency)
        if placed[number]:
            continue
        member = number
        while preceding[member] != NONE:
            member = preceding[member]
        hottest = _hottest(function, member, following)
        is_cold = number != 0 and (hottest < _COLD * min(leading[number], 1.0) or block.cold)
        while member != NONE:
            placed[member] = 1
            if is_cold:
                cold = append(cold, member)
            else:
                warm = append(warm, member)
            member = following[member]
    function.order = extend(warm, cold)


def _hottest(function: MachineFunction, member: i64, following: vec[i64]) -> float:
    hottest = 0.0
    while member != NONE:
        hottest = max(hottest, function.blocks[member].frequency)
        member = following[member]
    return hottest


def _form_chains(function: MachineFunction) -> tuple[vec[i64], vec[i64]]:
    ends = vec[i64](capacity=4 * len(function.order))  # the source and target of each edge
    gains = vec[float](capacity=2 * len(function.order))
    for number in function.order:
        block = function.blocks[number]
        for position in range(_fall_through_choices(block)):
            gain = block.weights[position] * (1.0 if block.exit == BRANCHES else _JUMP_BONUS)
            if function.blocks[block.successors[position]].rank <= block.rank:
                gain *= _BACKWARD_PENALTY
            ends = append(append(ends, number), block.successors[position])
            gains = append(gains, gain)
    following = filled(NONE, len(function.blocks))
    preceding = following[:]
    other_end = identities(len(function.blocks))
    for edge in descending(gains):
        source, target = ends[2 * edge], ends[2 * edge + 1]
        if following[source] == NONE and preceding[target] == NONE and other_end[source] != target:
            following[source], preceding[target] = target, source
            head, tail = other_end[source], other_end[target]
            other_end[head], other_end[tail] = tail, head
    return following, preceding


def _fall_through_choices(block: MachineBlock) -> i64:
    if block.exit == DISPATCHES:
        return 0
    return i64(1) if block.exit == INVOKES else len(block.successors)
