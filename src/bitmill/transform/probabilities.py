"""Settle how likely each edge is, by a profile where there is one.

Elsewhere a branch's condition gives a first guess. That is corrected for what only the whole graph shows: cold
code, loop exits and guarded calls.
"""

from typing import Final

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import UNKNOWN_WEIGHT, Block
from bitmill.ir.types import PTR
from bitmill.ir.values import Value
from bitmill.support.tables import NONE

RAREST: Final = 1e-9

_UNLIKELY: Final = 0.375
_NULL: Final = 0.25
_UNORDERED: Final = 0.001
_COLD_ODDS: Final = 1.0 / 512.0
_EXIT_ODDS: Final = 1.0 / 12.0
_CALL_ODDS: Final = 0.65  # a branch that guards a call usually skips it


def settle_probabilities(function: Function) -> None:
    """Make the weights of each block's edges add up to 1, and find the blocks that lead only to cold ones."""
    order = function.graph.order
    rank = len(order)
    while rank > 0:
        rank -= 1
        block = order[rank]
        if block.successor_count > 1:
            _weigh_edges(function, block)
        elif block.successor_count == 1:
            block.first_edge.weight = 1.0
            block.is_cold |= block.first_edge.target.is_cold
        elif function.terminator(block).op == op.UNREACHABLE:
            block.is_cold = True
        elif block.calls and function.last_tail_call(block) != NONE:
            block.calls -= 1  # it will be a jump


def _weigh_edges(function: Function, block: Block) -> None:
    terminator = function.terminator(block)
    if terminator.op == op.BRANCH and block.first_edge.weight == UNKNOWN_WEIGHT:
        chance = block.first_edge.weight = _guess(function, function.values[terminator.a])
        block.last_edge.weight = 1.0 - chance
    all_cold, total = True, 0.0
    edge = block.first_out
    while edge is not None:
        weight = 1.0 if edge.weight == UNKNOWN_WEIGHT else edge.weight
        edge.weight = max(weight if block.is_profiled else weight * _odds(block, edge.target), RAREST)
        total += edge.weight
        all_cold = all_cold and edge.target.is_cold
        edge = edge.next_out
    edge = block.first_out
    while edge is not None:
        edge.weight /= total
        edge = edge.next_out
    block.is_cold |= all_cold


def _odds(source: Block, target: Block) -> float:
    if target.is_cold:
        return _COLD_ODDS
    loop = source.loop
    if loop is not None and not loop.holds(target.rank):
        return _EXIT_ODDS
    return _CALL_ODDS if target.calls and target.predecessor_count == 1 else 1.0


def _guess(function: Function, condition: Value) -> float:
    """Values are rarely equal or null, rarely negative, and hardly ever NaN."""
    predicate = condition.imm
    if condition.op == op.OVERFLOWS:
        return _UNLIKELY / 4.0
    if condition.op == op.FCMP:
        if predicate == op.FLOAT_UNORDERED or predicate == op.FLOAT_ANY ^ op.FLOAT_UNORDERED:
            return _UNORDERED if predicate == op.FLOAT_UNORDERED else 1.0 - _UNORDERED
        return _UNLIKELY if predicate == op.FLOAT_EQUAL else 0.5
    if condition.op != op.ICMP:
        return 0.5
    right = function.values[condition.b]
    if predicate == op.EQ or predicate == op.NE:
        if function.values[condition.a].op == op.AND:  # flags are as often set as clear
            return 0.5
        chance = _NULL if right.op == op.INTEGER and right.type is PTR else _UNLIKELY
        return chance if predicate == op.EQ else 1.0 - chance
    if right.op == op.INTEGER and -1 <= right.imm <= 1 and predicate >= op.SGT:
        return _UNLIKELY if predicate >= op.SLT else 1.0 - _UNLIKELY
    return 0.5
