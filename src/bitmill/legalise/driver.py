"""Walk a function once, in dominator order, and hand each instruction over with its operands made final."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError
from bitmill.ir import attributes
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge
from bitmill.ir.module import Module
from bitmill.ir.values import Value
from bitmill.legalise import constants, control, parts
from bitmill.legalise.calls import invokes, passing, profiling
from bitmill.legalise.dispatch import Dispatcher
from bitmill.legalise.editor import Rules
from bitmill.legalise.memory import accesses, merging
from bitmill.legalise.vector import sums
from bitmill.support.tables import NONE, Stack


def _is_plain(function: Function, value: Value) -> bool:
    """Whether an instruction is one of the commonest, and needs no second look."""
    code = value.op
    if code == op.LOAD:
        return value.type.legal and not value.flags & op.ATOMIC
    if code == op.STORE:
        return function.values[value.b].type.legal and not value.flags & op.ATOMIC
    return code == op.BRANCH or code == op.JUMP


@final
class Legaliser:
    """Legalises the functions of one module."""

    def __init__(self, module: Module, rules: Rules) -> None:
        self._edit: Final = Dispatcher(module, rules)
        self._no_ops: Final = invokes.find_no_ops(module)
        self._reducers: Final = sums.find_reducers(module)
        self._phis: Final = Stack()  # the original ones
        self._built: Final[dict[int, int]] = {}  # the constants that the current block has computed
        self._has_built = False

    def run(self, function: Function) -> None:
        """Rewrite a function in place."""
        edit, graph = self._edit, function.graph
        if function.has_invokes and self._no_ops:
            invokes.drop_invokes(function, self._no_ops)
        if len(graph.order) < graph.block_count:
            _cut_off_unreachable(function)
        function.has_switches = function.has_invokes = False
        function.has_computed_jumps = function.has_must_tail = False
        function.location = NONE
        if function.has_vectors and self._reducers:
            sums.mark_sums(function, self._reducers)
        edit.start(function)
        self._phis.clear()
        for block in graph.order:
            self._walk(function, block)
        for index in range(self._phis.size):
            self._complete_phi(function, function.values[self._phis[index]])
        if edit.lifetimes_mislead:
            accesses.drop_lifetimes(edit)
        function.location = NONE

    def has_made_vector_code(self) -> bool:
        """Whether the latest function has any of the target's instructions on vectors."""
        return self._edit.has_vector_code()

    def _walk(self, function: Function, block: Block) -> None:
        edit = self._edit
        id = edit.open_block(block)
        edit.in_entry = block.number == 0
        if edit.in_entry:
            passing.enter(edit)
            if function.attributes.function.flags & attributes.PROFILED:
                profiling.notify(edit, profiling.ENTRY)
        if self._has_built:
            self._forget_built()
        store: i64 = NONE
        merges_stores = merges_loads = False
        while id != NONE:
            value = function.values[id]
            id = value.next
            function.location = value.location
            code = value.op
            if code == op.PHI:
                value.replacement = self._start_phi(value)
                continue
            self._resolve_operands(function, value)
            value.replacement = edit.keep(value) if _is_plain(function, value) else edit.make(value)
            if code == op.STORE:
                if store != NONE and not merges_stores:
                    merges_stores = merging.may_merge_stores(edit, function.values[store], value)
                store = value.id
            elif code == op.OR:
                merges_loads = merges_loads or merging.may_merge_loads(edit, value)
        if (merges_stores or merges_loads) and not function.is_unoptimised:
            merging.merge_accesses(edit, merges_stores, merges_loads)

    def _forget_built(self) -> None:
        self._built.clear()
        self._has_built = False

    def _resolve_operands(self, function: Function, value: Value) -> None:
        if value.a != NONE:
            value.a = self._resolve(function, value.a)
        if value.b != NONE:
            value.b = self._resolve(function, value.b)
            if value.c != NONE:
                value.c = self._resolve(function, value.c)
        if len(value.args) and value.op != op.LANDING_PAD:
            args = value.args
            for position in range(len(args)):
                args[position] = self._resolve(function, args[position])

    def _resolve(self, function: Function, id: i64) -> i64:
        known = function.values[id].replacement
        return known if known != NONE else self._resolve_constant(function.values[id])

    def _resolve_constant(self, value: Value) -> i64:
        """Legalise a constant at its first use. One that needs instructions is computed again in each block."""
        edit = self._edit
        if not value.is_constant():
            raise InvalidInputError("an instruction does not dominate its use")
        is_plain = value.op == op.INTEGER and value.type.legal  # then its `constant` may be a recycled one's
        if is_plain or constants.is_legal(edit, value.constant):
            value.replacement = value.id
            return value.id
        if value.id in self._built:
            return self._built[value.id]
        last = edit.block.last
        block = edit.block
        result = constants.lower(edit, value.constant)
        if edit.block is block and block.last == last:
            value.replacement = result
        else:
            self._built[value.id] = result
            self._has_built = True
        return result

    def _start_phi(self, phi: Value) -> i64:
        edit = self._edit
        self._phis.push(phi.id)
        if phi.type.legal:
            return edit.keep(phi)
        return parts.assemble(edit, phi.type, control.new_phis(edit, phi.type))

    def _complete_phi(self, function: Function, phi: Value) -> None:
        """Make a phi's inputs final, now that all are known. Edges that share a port are neighbours."""
        edit = self._edit
        pieces = None if phi.type.legal else parts.flatten(edit, phi.replacement)
        inputs: list[i64] | None = None
        port: i64 = NONE
        edge = function.graph.blocks[phi.block].first_in
        while edge is not None:
            operand = phi.args[edge.port]
            if pieces is not None:
                if inputs is None or edge.port != port:
                    inputs = self._inputs(operand, edge)
                control.set_inputs(edit, pieces, inputs, edge)
            else:
                if edge.port != port:
                    input = function.values[operand]
                    if input.replacement != NONE:
                        operand = input.replacement
                    elif not constants.is_legal(edit, input.constant):
                        operand = self._inputs(operand, edge)[0]
                function.set_input(phi, edge.port, operand)
            port = edge.port
            edge = edge.next_in

    def _inputs(self, operand: i64, edge: Edge) -> list[i64]:
        """Return the legal parts of a phi's input. Any code for them goes at the end of the edge's source."""
        edit = self._edit
        self._forget_built()
        terminator = edit.function.terminator(edge.source)
        edit.function.location = terminator.location
        edit.take_back(edge.source, terminator)
        inputs = parts.flatten(edit, self._resolve(edit.function, operand))
        edit.keep(terminator)
        return inputs


def _cut_off_unreachable(function: Function) -> None:
    graph = function.graph
    for block in graph.blocks[: graph.block_count]:
        if block.rank == NONE:
            for edge in block.outgoing():
                function.clear_inputs(edge)
            graph.unlink_successors(block)
