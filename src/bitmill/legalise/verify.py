"""Check a legal function: its types and operations, its links and ports, its use counts, and dominance."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import VerificationError
from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.dominators import Dominators
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Graph
from bitmill.ir.properties import has
from bitmill.ir.types import I1, VECTOR_KIND
from bitmill.ir.values import Value
from bitmill.support.tables import NONE, filled

_SUCCESSOR_COUNTS: Final = {
    op.RETURN: 0,
    op.UNREACHABLE: 0,
    op.JUMP: 1,
    op.BRANCH: 2,
    op.BIT_TEST: 2,
    op.CHECK_GUARD: 2,
    op.INVOKE: 2,
}


def verify_legality(function: Function) -> None:
    """Raise `VerificationError` at the first broken guarantee. The function is left as it is."""
    _Verifier(function).run()


def _copy_of(graph: Graph) -> Graph:
    copy = Graph()
    for _ in range(graph.block_count):
        copy.new_block()
    for number in range(graph.block_count):
        for edge in graph.blocks[number].outgoing():
            copy.link(copy.blocks[number], copy.blocks[edge.target.number])
    return copy


@final
class _Verifier:
    def __init__(self, function: Function) -> None:
        self._function: Final = function
        self._copy: Final = _copy_of(function.graph)  # since finding dominators ranks the blocks
        self._dominators: Final = Dominators()
        self._defining_blocks: Final = filled(NONE, function.count)
        self._uses: Final = filled(0, function.count)
        self._address_uses: Final = filled(0, function.count)
        self._phi_uses: Final = filled(0, function.count)

    def run(self) -> None:
        function = self._function
        self._dominators.find(self._copy)
        blocks = [function.graph.blocks[block.number] for block in self._copy.order]
        for id in function.parameters:
            self._defining_blocks[id] = 0
        for block in blocks:
            self._check_edges(block)
            self._check_instructions(block)
        for block in blocks:
            for value in function.instructions(block):
                if value.op == op.PHI:
                    self._check_phi(value, block)
        for id in range(function.count):
            value = function.values[id]
            is_short = value.uses < self._uses[id] or value.phi_uses < self._phi_uses[id]
            if is_short or value.address_uses < self._address_uses[id]:
                raise VerificationError(f"%{id} has more uses than are counted")

    def _check_edges(self, block: Block) -> None:
        outgoing, incoming = block.outgoing(), block.incoming()
        is_sound = len(outgoing) == block.successor_count and len(incoming) == block.predecessor_count
        is_sound = is_sound and len(incoming) == self._copy.blocks[block.number].predecessor_count
        is_sound = is_sound and block.last_out is (outgoing[-1] if outgoing else None)
        is_sound = is_sound and all(edge.source is block for edge in outgoing)
        if not is_sound or not all(
            edge.target is block and 0 <= edge.port < block.port_count for edge in incoming
        ):
            raise VerificationError(f"the edges of block {block.number} are not linked properly")
        if block.rank == NONE:
            raise VerificationError(f"block {block.number} is reachable but has no rank")
        if block.number and not self._dominators.dominates(block.dominator, block.number):
            raise VerificationError(f"block {block.number} is not dominated by its dominator")

    def _check_instructions(self, block: Block) -> None:
        function = self._function
        previous: i64 = NONE
        id = block.first
        while id != NONE:
            value = function.values[id]
            if value.previous != previous or value.block != block.number or self._defining_blocks[id] != NONE:
                raise VerificationError(f"%{id} is not linked properly in block {block.number}")
            is_late_phi = value.op == op.PHI and previous != NONE and function.values[previous].op != op.PHI
            if is_late_phi or has(value.op, properties.TERMINATOR) != (value.next == NONE):
                raise VerificationError(f"%{id} is out of place in block {block.number}")
            self._check_instruction(value, block)
            previous, id = id, value.next
        if previous == NONE or previous != block.last:
            raise VerificationError(f"block {block.number} is not finished")
        last = function.values[previous]
        wanted = len(last.args) + 1 if last.op == op.SWITCH else _SUCCESSOR_COUNTS.get(last.op)
        if wanted is not None and wanted != block.successor_count:
            raise VerificationError(f"block {block.number} has the wrong number of successors")

    def _check_instruction(self, value: Value, block: Block) -> None:
        self._check_form(value)
        if value.op != op.PHI and value.op != op.LANDING_PAD:
            for operand in (value.a, value.b, value.c, *value.args):
                if operand != NONE:
                    self._check_use(operand, block)
        if value.op == op.LOAD or value.op == op.STORE:
            self._address_uses[value.a] += 1
        self._defining_blocks[value.id] = block.number
        if value.has_results():
            for result in value.results:
                self._defining_blocks[result] = block.number

    def _check_form(self, value: Value) -> None:
        code, values = value.op, self._function.values
        if has(code, properties.ILLEGAL) or not value.type.legal:
            raise VerificationError(f"%{value.id} is illegal")
        if has(code, properties.SCALAR_ONLY) and value.type.kind == VECTOR_KIND:
            raise VerificationError(f"%{value.id} is a generic operation on vectors")
        if has(code, properties.INTEGER_BINARY | properties.FLOAT_BINARY | properties.COMPARISON):
            type = values[value.a].type
            if type.bits != values[value.b].type.bits or (type is I1 and not has(code, properties.BITWISE)):
                raise VerificationError(f"%{value.id} has operands of the wrong type")

    def _check_use(self, id: i64, block: Block) -> None:
        self._uses[id] += 1
        defining = self._defining_blocks[id]
        if self._function.values[id].is_constant():
            self._check_form(self._function.values[id])
        elif defining == NONE or not self._dominators.dominates(defining, block.number):
            raise VerificationError(f"%{id} does not dominate its use in block {block.number}")

    def _check_phi(self, phi: Value, block: Block) -> None:
        """An input counts as one use, however many edges bring it."""
        ports: set[int] = set()
        for edge in block.incoming():
            if self._copy.blocks[edge.source.number].rank == NONE:
                continue
            id = phi.args[edge.port] if edge.port < len(phi.args) else i64(NONE)
            if id == NONE:
                raise VerificationError(f"%{phi.id} has no input from block {edge.source.number}")
            self._check_use(id, edge.source)
            if edge.port in ports:
                self._uses[id] -= 1
            else:
                self._phi_uses[id] += 1
                ports.add(edge.port)
