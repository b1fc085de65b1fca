"""Compute a value that has one use just before it, unless that is in a loop or would only cost registers.

Runs on a legal function that has loops and frequencies, and changes no edge. The walk is backwards, so a value's
operands follow it. A loop's step goes to the end of the loop, where the counter's old value is done with.

    a:  x = load p;  y = x + 1;  branch c, b, d          a:  branch c, b, d
    b:  use y                                     =>     b:  x = load p;  y = x + 1;  use y

The same walk lets a phi take a value that has just been found equal to a constant, in place of the constant. The
edge then needs no code.

    a:  branch x == 0, c, b      c:  phi(0 from a, ...)      =>      c:  phi(x from a, ...)
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge
from bitmill.ir.properties import has
from bitmill.ir.values import Value
from bitmill.support.tables import NONE

_FARTHEST: Final = 12  # steps up the dominator tree
_LOOKAHEAD: Final = 48  # instructions, in search of an effect
_AS_OFTEN: Final = 1.01  # a block's frequency against another's, with room for rounding
_LESS_OFTEN: Final = 0.7


def sink_values(function: Function) -> None:
    """Rewrite a function in place."""
    values, order = function.values, function.graph.order
    rank = len(order)
    while rank > 0:
        rank -= 1
        block = order[rank]
        edge = block.first_out
        if edge is None:
            continue
        while edge is not None:
            if edge.target.predecessor_count > 1:
                _visit_inputs(function, edge)
            edge = edge.next_out
        id = values[block.last].previous
        while id != NONE:
            value = values[id]
            id = value.previous
            if value.uses == 1 and value.user != NONE:
                user = values[value.user]
                if (user.block != block.number or value.phi_uses) and has(value.op, properties.MOVABLE):
                    _sink(function, value, user)
                elif value.op == op.TARGET_OPERATION and user.phi_uses:
                    _join_reduction(function, value, user)


def _visit_inputs(function: Function, edge: Edge) -> None:
    """What an edge passes to a phi counts as used by the terminator before it."""
    values, last = function.values, edge.source.last
    phi = values[edge.target.first]
    while phi.op == op.PHI:
        input = values[phi.args[edge.port]]
        if input.op == op.INTEGER and values[last].op == op.BRANCH:
            _pass_compared_value(function, edge, phi)
        elif input.uses == 1:
            input.user = last if input.user == NONE else input.user
            input.uses += i64(input.user != last)  # edges that share a port were counted as one
        phi = values[phi.next]


def _pass_compared_value(function: Function, edge: Edge, phi: Value) -> None:
    values = function.values
    test, constant = values[function.terminator(edge.source).a], values[phi.args[edge.port]]
    if test.op != op.ICMP or test.imm != (op.EQ if edge is edge.source.first_out else op.NE):
        return
    compared = values[test.a]
    if compared.type is phi.type and function.is_integer(test.b, constant.imm) and not compared.is_constant():
        function.set_input(phi, edge.port, compared.id)


def _sink(function: Function, value: Value, user: Value) -> None:
    blocks = function.graph.blocks
    source, target = blocks[value.block], blocks[user.block]
    if target.rank < source.rank or value.has_effect():
        return
    if target is source:
        anchor = user.id if _is_step(function, value) else i64(NONE)
    elif value.op == op.LOAD:
        anchor = _place_for_load(function, source, user) if _may_wait(function, value) else i64(NONE)
    else:
        anchor = _place_outside_loops(function, source, user)
        if anchor != NONE and not _pays(function, value, blocks[function.values[anchor].block]):
            return
    if anchor != NONE:
        following = function.values[anchor]
        function.unlink(value)
        function.link(blocks[following.block], value, anchor)
        value.epoch, value.location = following.epoch, following.location


def _join_reduction(function: Function, term: Value, total: Value) -> None:
    """Make a vector term just before it is added. With the additions side by side, Zen 5 takes half as long again."""
    is_near = total.block == term.block and total.epoch == term.epoch and term.epoch != NONE
    if is_near and total.op == op.TARGET_OPERATION:
        function.unlink(term)
        function.link(function.graph.blocks[total.block], term, total.id)
        term.location = total.location


def _is_step(function: Function, value: Value) -> bool:
    """Whether a value is a phi changed by a constant."""
    is_constant = value.b == NONE or function.values[value.b].op == op.INTEGER
    return is_constant and value.op != op.LOAD and value.c == NONE and function.values[value.a].op == op.PHI


def _may_wait(function: Function, load: Value) -> bool:
    """Whether nothing from a load to the end of its block changes memory."""
    terminator = function.terminator(function.graph.blocks[load.block])
    return load.epoch == terminator.epoch and load.epoch != NONE and terminator.op != op.INVOKE


def _pays(function: Function, value: Value, target: Block) -> bool:
    """An instruction of one operand costs no register to move. One of more must come to run less often."""
    registers: i64 = 0
    for position in range(3):
        id = value.a if position == 0 else value.b if position == 1 else value.c
        if id != NONE and not function.values[id].is_constant():
            operand = function.values[id]
            registers += 1
            is_folded = operand.op == op.LOAD and operand.uses == 1 and operand.epoch == value.epoch
            if is_folded and not _may_wait(function, operand):
                return False
    if value.op == op.ICMP or (value.op == op.ADDRESS and value.address_uses):
        return True  # selection does these at their uses anyway
    share = _AS_OFTEN if registers <= 1 else _LESS_OFTEN
    return target.frequency <= share * function.graph.blocks[value.block].frequency


def _place_outside_loops(function: Function, source: Block, user: Value) -> i64:
    """Return the user, or else the last instruction before the loops that hold it."""
    blocks = function.graph.blocks
    target, anchor = blocks[user.block], user.id
    for _ in range(_FARTHEST):
        loop = target.loop
        if loop is None or loop.holds(source.rank):
            return anchor
        target = blocks[blocks[loop.header].dominator]
        anchor = target.last
        if target.rank <= source.rank:
            break
    return NONE


def _place_for_load(function: Function, source: Block, user: Value) -> i64:
    """A load goes only into a block that its own alone leads to, and stops at the first effect."""
    blocks = function.graph.blocks
    target, anchor = blocks[user.block], user.id
    for _ in range(_FARTHEST):
        if target.dominator == source.number or target.rank <= source.rank:
            break
        target = blocks[target.dominator]
        anchor = target.last
    if target.predecessor_count != 1 or target.only_entrance.source is not source:
        return NONE
    value = function.after_phis(target)
    for _ in range(_LOOKAHEAD):
        if value.id == anchor or value.has_effect():
            return value.id if value.epoch != NONE else i64(NONE)
        value = function.values[value.next]
    return NONE
