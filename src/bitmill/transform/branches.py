"""Fold the branches that need no condition, and split those on `a and b` or `a or b` in two.

That saves making booleans of both, and often computing the second.

    x: c = a and b; branch c, t, f      =>      x: branch a, y, f      y: branch b, t, f
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge
from bitmill.ir.types import I1, VOID
from bitmill.ir.values import Value
from bitmill.support.tables import NONE

_DEEPEST: Final = 4  # of the connectives that become branches
_DEEPEST_SUNK: Final = 8  # of the operands that follow a condition into its new block


def simplify_branches(function: Function) -> None:
    """Rewrite the BRANCH instructions."""
    graph = function.graph
    for number in range(graph.block_count):
        block = graph.blocks[number]
        if block.successor_count == 2 and function.terminator(block).op == op.BRANCH:
            condition = function.values[function.terminator(block).a]
            if condition.op == op.INTEGER or block.first_edge.target is block.last_edge.target:
                jump_along(
                    function,
                    block.last_edge
                    if condition.op == op.INTEGER and condition.imm == 0
                    else block.first_edge,
                )
            elif condition.op != op.ICMP:
                _split(function, block, 0)


def jump_along(function: Function, edge: Edge) -> None:
    """Replace a terminator by a jump along one of its edges."""
    function.end_with(edge.source, function.new(op.JUMP, VOID))
    function.graph.keep_only(edge)


def _split(function: Function, block: Block, depth: i64) -> None:
    branch = function.terminator(block)
    condition = function.values[branch.a]
    if depth == _DEEPEST or condition.uses != 1 or condition.block != block.number:
        return
    if condition.op == op.XOR and function.is_integer(condition.b, 1):
        _branch_on_first(function, branch, condition)
        function.graph.swap_successors(block)
        _split(function, block, depth + 1)
    elif function.second_of(condition, op.AND) != NONE:
        _split_connective(function, block, op.AND, depth)
    elif function.second_of(condition, op.OR) != NONE:
        _split_connective(function, block, op.OR, depth)


def _branch_on_first(function: Function, branch: Value, condition: Value) -> None:
    function.remove(condition)
    branch.a = condition.a
    function.count_uses(branch, 1)


def _split_connective(function: Function, block: Block, connective: i64, depth: i64) -> None:
    graph, branch = function.graph, function.terminator(block)
    condition = function.values[branch.a]
    # The first condition alone decides for `early`, and only the second leads to `late`.
    early, late = (
        (block.last_edge, block.first_edge) if connective == op.AND else (block.first_edge, block.last_edge)
    )
    if function.has_phis(early.target):
        function.split_edge(early)
    rest = function.new_block(block)
    second = function.new(op.BRANCH, VOID, function.second_of(condition, connective))
    second.epoch, second.location = branch.epoch, branch.location
    function.insert(rest, second)
    _branch_on_first(function, branch, condition)
    _sink(function, function.values[second.a], block, second, 0)

    # With a profile, each condition accounts for half of what goes along `early`.
    rest.is_profiled = block.is_profiled
    early.weight /= 2.0
    graph.link(rest, late.target, late.port, late.weight)
    graph.link(rest, early.target, NONE, early.weight)
    graph.redirect(late, rest)
    late.weight += early.weight
    if connective == op.OR:
        graph.swap_successors(rest)
    _split(function, block, depth + 1)
    _split(function, rest, depth + 1)


def _sink(function: Function, value: Value, source: Block, user: Value, depth: i64) -> None:
    """Move what only one instruction uses to just before it, so that selection can still fold the two."""
    if value.uses != 1 or value.block != source.number or value.op == op.PHI or value.has_effect():
        return
    is_condition = value.type is I1 and value.op != op.LOAD
    if (
        depth == _DEEPEST_SUNK
        or value.op == op.ALLOCA
        or not (is_condition or value.epoch == function.terminator(source).epoch)
    ):
        return
    function.unlink(value)
    function.link(function.graph.blocks[user.block], value, user.id)
    if value.a != NONE:
        _sink(function, function.values[value.a], source, value, depth + 1)
    if value.b != NONE:
        _sink(function, function.values[value.b], source, value, depth + 1)
    if value.c != NONE:
        _sink(function, function.values[value.c], source, value, depth + 1)
