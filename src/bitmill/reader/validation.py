"""Check what only a whole body shows: dominance, phis against predecessors, and the use of landing pads."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container.records import IN_INSTRUCTION
from bitmill.errors import Fault
from bitmill.ir import opcodes as op
from bitmill.ir.dominators import Dominators
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.ir.values import Value
from bitmill.reader.operands import Operands
from bitmill.support.tables import NO_IDS, NONE, Stack, filled, refilled, reserved

_UNKNOWN: Final = -2


def _invalid(complaint: str, function: Function, instruction: Value) -> Fault:
    position: i64 = 0
    for number in range(instruction.block + 1):
        id = function.graph.blocks[number].first
        while id != NONE and id != instruction.id:
            position += 1
            id = function.values[id].next
    return Fault(complaint, IN_INSTRUCTION, position, f", in block {instruction.block}")


def _first_user(function: Function, used: i64, block: Block) -> Value:
    user = function.after_phis(block)
    while user.next != NONE and used not in (user.a, user.b, user.c) and used not in list(user.args):
        user = function.values[user.next]
    return user


@final
class Validator:
    """Refuses the function just read unless it is well formed. It also orders the blocks and sorts phis' inputs."""

    def __init__(self, operands: Operands) -> None:
        self.blocks_with_phis: Final = Stack()  # for the decoder to fill
        self._operands: Final = operands
        self._dominators: Final = Dominators()
        self._ports = NO_IDS  # by block: the one by which it enters the block whose phis are being checked
        self._unmatched = NO_IDS  # by port: its edges that the phi has yet to list
        self._sources = NO_IDS  # by port
        self._normal_blocks = NO_IDS  # by block: what `_normal_block` found

    def run(self) -> None:
        """Check the function."""
        function, far_uses = self._operands.function, self._operands.far_uses
        graph = function.graph
        if graph.entry.predecessor_count:
            assert graph.entry.first_in is not None
            jump = function.terminator(graph.entry.first_in.source)
            raise _invalid("the entry block has a predecessor", function, jump)
        self._dominators.find(graph)
        self._ports = reserved(self._ports, graph.block_count)
        if function.symbol.personality is not None:
            self._normal_blocks = refilled(self._normal_blocks, _UNKNOWN, graph.block_count)
        for index in range(self.blocks_with_phis.size):
            self._check_phis(graph.blocks[self.blocks_with_phis[index]])
        if function.symbol.personality is not None and not function.unsupported:
            for number in range(graph.block_count):
                self._check_entries(graph.blocks[number])
        for index in range(0, far_uses.size, 2):
            value, block = function.values[far_uses[index]], far_uses[index + 1]
            if (value.block == block or not self._is_available(value, block)) and graph.blocks[
                block
            ].rank != NONE:
                user = _first_user(function, value.id, graph.blocks[block])
                raise _invalid("a value is used where its definition does not dominate", function, user)

    def _is_available(self, value: Value, block: i64) -> bool:
        defining = self._normal_block(value.block) if value.op == op.INVOKE else value.block
        return defining != NONE and self._dominators.dominates(defining, block)

    def _normal_block(self, invoking: i64) -> i64:
        """Return the block from which an invoke's result exists, or NONE if that has other ways in."""
        if self._normal_blocks[invoking] == _UNKNOWN:
            normal = self._operands.function.graph.blocks[invoking].first_edge.target
            self._normal_blocks[invoking] = normal.number
            edge = normal.first_in
            while edge is not None:
                source = edge.source
                is_other = source.number != invoking and source.rank != NONE
                if is_other and not self._dominators.dominates(normal.number, source.number):
                    self._normal_blocks[invoking] = NONE
                    break
                edge = edge.next_in
        return self._normal_blocks[invoking]

    def _check_phis(self, block: Block) -> None:
        self._unmatched = refilled(self._unmatched, 0, block.port_count)
        self._sources = sources = reserved(self._sources, block.port_count)
        edge = block.first_in
        while edge is not None:
            self._ports[edge.source.number] = edge.port
            sources[edge.port] = edge.source.number
            edge = edge.next_in
        phi = self._operands.function.values[block.first]
        while phi.op == op.PHI:
            self._check_phi(phi, block)
            phi = self._operands.function.values[phi.next]

    def _check_phi(self, phi: Value, block: Block) -> None:
        function, inputs, unmatched = self._operands.function, self._operands.phi_inputs, self._unmatched
        first, count = phi.imm, phi.aux
        if count != block.predecessor_count:
            raise _invalid("a phi does not have one input for each predecessor", function, phi)
        edge = block.first_in
        while edge is not None:
            unmatched[edge.port] += 1
            edge = edge.next_in
        by_port = filled(NONE, block.port_count)
        for index in range(first, first + 2 * count, 2):
            id, source = inputs[index], inputs[index + 1]
            port = self._ports[source]
            if port >= block.port_count or self._sources[port] != source or unmatched[port] == 0:
                raise _invalid("a phi does not have one input for each predecessor", function, phi)
            if by_port[port] != NONE and by_port[port] != id:
                raise _invalid("a phi has two different inputs from one predecessor", function, phi)
            unmatched[port] -= 1
            by_port[port] = id
            value = function.values[id]
            if (
                value.block != NONE
                and not self._crosses(value, source, block)
                and function.graph.blocks[source].rank != NONE
            ):
                raise _invalid(
                    "a phi has an input whose definition does not dominate its edge", function, phi
                )
        phi.imm = phi.aux = 0
        phi.args = by_port
        if self._operands.is_raw:
            phi.args, phi.numbers = filled(0, count), filled(0, count)
            for index in range(count):
                phi.args[index], phi.numbers[index] = inputs[first + 2 * index], inputs[first + 2 * index + 1]

    def _crosses(self, value: Value, source: i64, target: Block) -> bool:
        if value.block != source:
            return self._is_available(value, source)
        return (
            value.op != op.INVOKE or self._operands.function.graph.blocks[source].first_edge.target is target
        )

    def _check_entries(self, block: Block) -> None:
        function = self._operands.function
        is_pad = function.after_phis(block).op == op.LANDING_PAD
        if is_pad and block.number == 0:
            raise _invalid("the entry block is a landing pad", function, function.after_phis(block))
        edge = block.first_in
        while edge is not None:
            source = edge.source
            unwinds = function.terminator(source).op == op.INVOKE and source.last_edge.target is block
            if unwinds != is_pad or (unwinds and source.first_edge.target is block):
                raise _invalid(
                    "landing pads must be the blocks that invokes unwind to, and no others",
                    function,
                    function.terminator(source),
                )
            edge = edge.next_in
