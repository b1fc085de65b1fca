"""Check what only a whole body shows: dominance, phis against predecessors, and the use of landing pads."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.errors import InvalidInputError
from bitmill.ir import opcodes as op
from bitmill.ir.flow import FlowGraph, flow_graph
from bitmill.ir.function import Block
from bitmill.ir.values import Value
from bitmill.reader.operands import Operands
from bitmill.support.tables import NO_IDS, NONE, filled

_UNKNOWN: Final = -2


def validate(operands: Operands) -> None:
    """Refuse the function just read unless it is well formed, and set its `order`."""
    graph = flow_graph(operands.function)
    if graph.source_starts[1] != 0:
        raise InvalidInputError("the entry block has a predecessor")
    validator = _Validator(operands, graph)
    for block in range(graph.count):
        validator.check_block(block)
    for index in range(0, operands.far_count, 2):
        validator.check_use(operands.far_uses[index], operands.far_uses[index + 1])
    operands.function.order = graph.order


def _invalid(complaint: str, block: i64) -> InvalidInputError:
    return InvalidInputError(f"{complaint}, in block {block}")


@final
@mypyc_attr(acyclic=True)
class _Validator:
    def __init__(self, operands: Operands, graph: FlowGraph) -> None:
        self.function = operands.function
        self.homes = operands.homes
        self.graph = graph
        self.unmatched = filled(0, graph.count)  # by predecessor: its edges that the phi has yet to list
        self.inputs = filled(NONE, graph.count)  # by predecessor: the phi's input
        self.normal_blocks = NO_IDS  # by block: what `_normal_block` found
        self.handles_exceptions = self.function.symbol.personality is not None
        if self.handles_exceptions:
            self.normal_blocks = filled(_UNKNOWN, graph.count)

    def check_block(self, number: i64) -> None:
        block = self.function.blocks[number]
        block.dominator = self.graph.dominators[number]
        for id in block.instructions:
            value = self.function.values[id]
            if value.op != op.PHI:
                if self.handles_exceptions and not self.function.foreign:
                    self._check_entries(number, value.op == op.LANDING_PAD)
                return
            self._check_phi(value, number)

    def check_use(self, id: i64, block: i64) -> None:
        """Check a use that comes before the definition, or in another block."""
        if (self.homes[id] == block or not self._is_available(id, block)) and self.graph.is_reachable(block):
            raise _invalid("a value is used where its definition does not dominate", block)

    def _is_available(self, id: i64, block: i64) -> bool:
        home = self.homes[id]
        if self.handles_exceptions and self.function.values[id].op == op.INVOKE:
            home = self._normal_block(home)
        return home != NONE and self.graph.dominates(home, block)

    def _normal_block(self, home: i64) -> i64:
        """Return the block from which an invoke's result exists, or NONE if that has other ways in."""
        if self.normal_blocks[home] == _UNKNOWN:
            graph = self.graph
            normal = self.function.blocks[home].successors[0]
            self.normal_blocks[home] = normal
            for edge in range(graph.source_starts[normal], graph.source_starts[normal + 1]):
                source = graph.sources[edge]
                if source != home and graph.is_reachable(source) and not graph.dominates(normal, source):
                    self.normal_blocks[home] = NONE
                    break
        return self.normal_blocks[home]

    def _check_phi(self, phi: Value, block: i64) -> None:
        graph = self.graph
        start, end = graph.source_starts[block], graph.source_starts[block + 1]
        if len(phi.args) != end - start:
            raise _invalid("a phi does not have one input for each predecessor", block)
        for edge in range(start, end):
            self.unmatched[graph.sources[edge]] += 1
            self.inputs[graph.sources[edge]] = NONE
        for index in range(end - start):
            source, id = phi.numbers[index], phi.args[index]
            if self.unmatched[source] == 0:
                raise _invalid("a phi does not have one input for each predecessor", block)
            if self.inputs[source] != NONE and self.inputs[source] != id:
                raise _invalid("a phi has two different inputs from one predecessor", block)
            self.unmatched[source] -= 1
            self.inputs[source] = id
            if self.homes[id] != NONE and not self._crosses(id, source, block) and graph.is_reachable(source):
                raise _invalid("a phi has an input whose definition does not dominate its edge", block)

    def _crosses(self, id: i64, source: i64, target: i64) -> bool:
        if self.homes[id] != source:
            return self._is_available(id, source)
        return (
            self.function.values[id].op != op.INVOKE or self.function.blocks[source].successors[0] == target
        )

    def _check_entries(self, block: i64, is_pad: bool) -> None:
        graph = self.graph
        if is_pad and block == 0:
            raise InvalidInputError("the entry block is a landing pad")
        for edge in range(graph.source_starts[block], graph.source_starts[block + 1]):
            source = self.function.blocks[graph.sources[edge]]
            unwinds = self._ends_in_invoke(source) and source.successors[1] == block
            if unwinds != is_pad or (unwinds and source.successors[0] == block):
                raise _invalid("landing pads must be the blocks that invokes unwind to, and no others", block)

    def _ends_in_invoke(self, block: Block) -> bool:
        return self.function.values[block.instructions[len(block.instructions) - 1]].op == op.INVOKE
