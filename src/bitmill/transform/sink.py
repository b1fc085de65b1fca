"""Compute each value only on the paths that use it, and step a loop's counter only once its old value is done with.

Runs on a legal function that has loops and frequencies, and changes no edge. One backward walk meets all the uses
of a value before the value itself, which then goes just before the first of them, or else to the end of a block that
dominates them all. It never enters a loop.

    a:  x = load p;  y = x + 1;  branch c, b, d          a:  branch c, b, d
    b:  use y                                     =>     b:  x = load p;  y = x + 1;  use y

The same walk lets a phi take a value that has just been found equal to a constant, in place of the constant. The
edge then needs no code.

    a:  branch x == 0, c, b      c:  phi(0 from a, ...)      =>      c:  phi(x from a, ...)
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge
from bitmill.ir.properties import has
from bitmill.ir.values import Value
from bitmill.support.tables import NO_IDS, NONE, refilled, reserved

_STAYS: Final = -2  # in place of an anchor
_FARTHEST: Final = 12  # steps up the dominator tree
_LOOKAHEAD: Final = 48  # instructions, in search of an effect
_AS_OFTEN: Final = 1.01  # a block's frequency against another's, with room for rounding
_LESS_OFTEN: Final = 0.7


@final
class Sinker:
    """An *anchor* is an instruction that has not moved, before which others are put."""

    def __init__(self) -> None:
        self._function = Function()
        self._anchors = NO_IDS  # by value: the latest that precedes all the uses seen so far
        self._heights = NO_IDS  # by anchor: how many instructions followed it in its block
        self._fronts = NO_IDS  # by anchor: the first of itself and those put before it

    def run(self, function: Function) -> None:
        """Rewrite a function in place."""
        self._function = function
        self._anchors = refilled(self._anchors, NONE, function.count)
        self._heights = reserved(self._heights, function.count)
        self._fronts = reserved(self._fronts, function.count)
        order = function.graph.order
        rank = len(order)
        while rank > 0:
            rank -= 1
            self._visit(order[rank])

    def _visit(self, block: Block) -> None:
        values, anchors, heights, fronts = self._function.values, self._anchors, self._heights, self._fronts
        id = block.last
        heights[id] = 0
        edge = block.first_out
        while edge is not None:
            if values[edge.target.first].op == op.PHI:
                self._note_inputs(edge)
            edge = edge.next_out
        height: i64 = 0
        may_load = values[id].op != op.INVOKE  # nothing from here to the end of the block changes memory
        while id != NONE and values[id].op != op.PHI:
            value, anchor = values[id], id
            id = value.previous
            heights[anchor], fronts[anchor] = height, anchor
            height += 1
            if value.has_effect():
                may_load = may_load and height == 1
            elif anchors[anchor] >= 0 and (value.phi_uses or values[anchors[anchor]].block != block.number):
                anchor = self._sink(value, block, may_load)
            if value.a != NONE:
                self._note_use(value.a, anchor)
            if value.b != NONE:
                self._note_use(value.b, anchor)
                if value.c != NONE:
                    self._note_use(value.c, anchor)
            if len(value.args):
                for argument in value.args:
                    self._note_use(argument, anchor)

    def _note_inputs(self, edge: Edge) -> None:
        function, last = self._function, edge.source.last
        values = function.values
        phi = values[edge.target.first]
        while phi.op == op.PHI:
            if values[phi.args[edge.port]].op == op.INTEGER and values[last].op == op.BRANCH:
                _pass_compared_value(function, edge, phi)
            self._note_use(phi.args[edge.port], last)
            phi = values[phi.next]

    def _note_use(self, id: i64, anchor: i64) -> None:
        known = self._anchors[id]
        if known == NONE:
            self._anchors[id] = anchor
        elif known != _STAYS:
            self._anchors[id] = self._before_both(self._function.values[id], known, anchor)

    def _before_both(self, value: Value, one: i64, other: i64) -> i64:
        values, blocks = self._function.values, self._function.graph.blocks
        if not has(value.op, properties.MOVABLE):
            return _STAYS
        if values[one].block == values[other].block:
            return one if self._heights[one] > self._heights[other] else other
        first, second = blocks[values[one].block], blocks[values[other].block]
        for _ in range(_FARTHEST):
            if first.rank < second.rank:
                first, second, one, other = second, first, other, one
            first = blocks[first.dominator]
            if first is second:
                return other
            if first.rank < blocks[value.block].rank:
                break
            one = first.last
            self._heights[one] = 0
        return _STAYS

    def _sink(self, value: Value, source: Block, may_load: bool) -> i64:
        """Move a value to its anchor or towards it, if that pays. Return the anchor, or else the value itself."""
        function, anchor = self._function, self._anchors[value.id]
        if not has(value.op, properties.MOVABLE):
            return value.id
        target = function.graph.blocks[function.values[anchor].block]
        if target is source:
            anchor = anchor if _is_step(function, value) else i64(NONE)
        elif value.op == op.LOAD:
            anchor = self._place_for_load(source, target, anchor) if may_load else i64(NONE)
        else:
            anchor = self._place_outside_loops(source, target, anchor)
            if anchor != NONE and not self._pays(value, source, function.values[anchor], may_load):
                anchor = NONE
        if anchor == NONE:
            return value.id
        user = function.values[anchor]
        function.unlink(value)
        function.link(function.graph.blocks[user.block], value, self._fronts[anchor])
        value.epoch, value.location = user.epoch, user.location
        self._fronts[anchor] = value.id
        return anchor

    def _pays(self, value: Value, source: Block, anchor: Value, may_load: bool) -> bool:
        """An instruction of one operand costs no register to move. One of more must come to run less often."""
        values, registers = self._function.values, i64(0)
        for position in range(3):
            id = value.a if position == 0 else value.b if position == 1 else value.c
            if id != NONE and not values[id].is_constant():
                registers += 1
                is_folded = (
                    values[id].op == op.LOAD and values[id].uses == 1 and values[id].epoch == value.epoch
                )
                if is_folded and not may_load:
                    return False
        frequency = self._function.graph.blocks[anchor.block].frequency
        if value.op == op.ICMP or (value.op == op.ADDRESS and value.address_uses == value.uses):
            return True  # selection does these at their uses anyway
        return frequency <= (_AS_OFTEN if registers <= 1 else _LESS_OFTEN) * source.frequency

    def _place_outside_loops(self, source: Block, target: Block, anchor: i64) -> i64:
        blocks = self._function.graph.blocks
        for _ in range(_FARTHEST):
            loop = target.loop
            if loop is None or loop.holds(source.rank):
                return anchor
            target = blocks[blocks[loop.header].dominator]
            anchor = target.last
            if target.rank <= source.rank:
                break
        return NONE

    def _place_for_load(self, source: Block, target: Block, anchor: i64) -> i64:
        """A load goes only into a block that its own alone leads to, and stops at the first effect."""
        values = self._function.values
        for _ in range(_FARTHEST):
            if target.dominator == source.number or target.rank <= source.rank:
                break
            target = self._function.graph.blocks[target.dominator]
            anchor = target.last
        if target.predecessor_count != 1 or target.only_entrance.source is not source:
            return NONE
        value = self._function.after_phis(target)
        for _ in range(_LOOKAHEAD):
            if value.id == anchor or value.has_effect():
                return value.id if value.epoch != NONE else i64(NONE)
            value = values[value.next]
        return NONE


def _is_step(function: Function, value: Value) -> bool:
    """Whether a value is a phi changed by a constant."""
    is_constant = value.b == NONE or function.values[value.b].op == op.INTEGER
    return is_constant and value.op != op.LOAD and value.c == NONE and function.values[value.a].op == op.PHI


def _pass_compared_value(function: Function, edge: Edge, phi: Value) -> None:
    values = function.values
    test, constant = values[function.terminator(edge.source).a], values[phi.args[edge.port]]
    if test.op != op.ICMP or test.imm != (op.EQ if edge is edge.source.first_out else op.NE):
        return
    compared = values[test.a]
    if compared.type is phi.type and function.is_integer(test.b, constant.imm) and not compared.is_constant():
        function.set_input(phi, edge.port, compared.id)
