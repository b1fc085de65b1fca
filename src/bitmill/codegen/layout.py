"""Order the blocks so that the most frequent edges fall through.

Edges join blocks into chains, hottest first (Pettis and Hansen's method, which rotates loops by
itself). Chains then follow in the order of the flow graph, with the cold ones last.
"""

from typing import Final

from librt.vecs import append, extend, vec
from mypy_extensions import i64

from bitmill.codegen.machine import BRANCHES, DISPATCHES, INVOKES, MachineBlock, MachineFunction
from bitmill.tables import NONE, descending, filled

_JUMP_BONUS: Final = 1.25  # falling through removes a jump altogether, but only turns a branch round
_BACKWARD_PENALTY: Final = 0.95  # on a tie, keep the order of the flow graph
_COLD: Final = 1.0 / 100.0  # a chain's frequency against that of the code that leads to it


def lay_out(function: MachineFunction) -> None:
    """Reorder `order`. The entry stays first."""
    if len(function.order) <= 2:
        return
    following, preceding = _form_chains(function)
    warm = vec[i64]()
    cold = vec[i64]()
    placed = filled(0, len(function.blocks))
    leading = vec[float]([0.0] * len(function.blocks))  # the frequency of each block's hottest predecessor
    for number in function.order:
        block = function.blocks[number]
        for successor in block.successors:
            leading[successor] = max(leading[successor], block.frequency)
        if placed[number]:
            continue
        member = number
        while preceding[member] != NONE:
            member = preceding[member]
        chain = vec[i64]()
        hottest = 0.0
        while member != NONE:
            placed[member] = 1
            chain = append(chain, member)
            hottest = max(hottest, function.blocks[member].frequency)
            member = following[member]
        if number != 0 and (hottest < _COLD * min(leading[number], 1.0) or block.cold):
            cold = extend(cold, chain)
        else:
            warm = extend(warm, chain)
    function.order = extend(warm, cold)


def _form_chains(function: MachineFunction) -> tuple[vec[i64], vec[i64]]:
    sources = vec[i64]()
    targets = vec[i64]()
    gains = vec[float]()
    for number in function.order:
        block = function.blocks[number]
        for position in range(_fall_through_choices(block)):
            gain = block.weights[position] * (1.0 if block.exit == BRANCHES else _JUMP_BONUS)
            successor = function.blocks[block.successors[position]]
            if successor.rank <= block.rank:
                gain *= _BACKWARD_PENALTY
            sources = append(sources, number)
            targets = append(targets, successor.number)
            gains = append(gains, gain)
    following = filled(NONE, len(function.blocks))
    preceding = filled(NONE, len(function.blocks))
    other_end = vec[i64]([number for number in range(len(function.blocks))])
    for edge in descending(gains):
        source, target = sources[edge], targets[edge]
        if following[source] == NONE and preceding[target] == NONE and other_end[source] != target:
            following[source], preceding[target] = target, source
            head, tail = other_end[source], other_end[target]
            other_end[head], other_end[tail] = tail, head
    return following, preceding


def _fall_through_choices(block: MachineBlock) -> i64:
    if block.exit == DISPATCHES:
        return 0
    return 1 if block.exit == INVOKES else len(block.successors)
