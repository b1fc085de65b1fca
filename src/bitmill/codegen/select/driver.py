"""Walk a legal function backwards, and select each block's terminator and then its body."""

from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.emit.compiled import PREFIX
from bitmill.codegen.emit.emitter import TABLE_ENTRY_SIZE
from bitmill.codegen.select.builder import Builder, is_fixed_object
from bitmill.codegen.select.calls import Calls
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.select.parameters import Receiver, incoming_slot
from bitmill.codegen.select.phis import declare_phis, pass_arguments
from bitmill.codegen.select.stack import save_all_registers, select_alloca, settle_frame
from bitmill.codegen.subtarget import Subtarget
from bitmill.errors import InvalidInputError, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.ir.values import Value
from bitmill.mir import opcodes as generic
from bitmill.mir.function import BRANCHES, DISPATCHES, HALTS, INVOKES, LEAVES, MachineBlock
from bitmill.mir.registers import WORD
from bitmill.mir.virtual import OBJECT_SLOT
from bitmill.support.tables import NONE


class StatementSelector:
    """Selects inline assembly."""

    def select(self, builder: Builder, call: Value) -> None:
        """Emit a statement."""
        raise NotImplementedError


@final
class Selector:
    """Fills the machine function of a lowering's builder."""

    def __init__(self, lowering: Lowering, make_statement_selector: Callable[[], StatementSelector]) -> None:
        self._lowering: Final = lowering
        self._make_statement_selector: Final = make_statement_selector
        self._statements: StatementSelector | None = None  # until the first is met
        self._builder: Final = lowering.builder
        self._machine: Final = lowering.builder.machine
        self._receiver: Final = Receiver(lowering)
        self._calls: Final = Calls(lowering, self._receiver)
        self._actions: Final[dict[int, int]] = {}  # by the `aux` of a landing pad
        self._tail_call: i64 = NONE
        self._allows_tail_calls = False
        self._probes_stack = False

    def run(self, function: Function, subtarget: Subtarget) -> None:
        """Select a function whose graph has its final shape and order."""
        builder, machine, order = self._builder, self._machine, function.graph.order
        self._start(function, subtarget)
        rank = len(order)
        while rank > 0:
            rank -= 1
            self._select_block(order[rank])
        builder.enter(0)
        builder.location = NONE
        self._receiver.receive_parameters()
        if machine.guard_slot != NONE:
            self._lowering.store_guard(machine.guard_slot)
        settle_frame(machine, subtarget)

    def _start(self, function: Function, subtarget: Subtarget) -> None:
        machine = self._machine
        machine.reset(function.graph, subtarget.registers)
        machine.optimize_for_size = subtarget.optimize_for_size
        machine.stack_alignment = subtarget.stack_alignment
        self._allows_tail_calls, self._probes_stack = subtarget.allows_tail_calls, subtarget.probes_stack
        self._tail_call = NONE
        self._actions.clear()
        self._builder.start(function)
        if len(function.prefix):
            self._builder.attachments.add(PREFIX, function.prefix)
        if function.guard_ranks is not None:
            machine.guard_slot = machine.new_slot(OBJECT_SLOT, WORD, WORD)
        self._receiver.reset()
        if self._receiver.convention.pops_arguments:
            self._calls.reserve_for_tail_calls()
        self._receiver.place_parameters()

    def _select_block(self, block: Block) -> None:
        builder, values = self._builder, self._builder.values
        code, value = self._machine.code(block), values[block.last]
        builder.enter(block.number)
        builder.begin(value)
        edge = block.first_out
        while edge is not None:
            if edge.target.rank <= block.rank or self._machine.blocks[edge.target.number].phi_count:
                pass_arguments(builder, edge)
            edge = edge.next_out
        if value.op != op.JUMP:
            self._select_terminator(block, code, value)
        while value.previous != NONE:
            value = values[value.previous]
            if value.op == op.PHI:
                if code.phi_count == 0:
                    declare_phis(builder, block, True)
                break
            if value.is_wanted or value.has_effect():
                builder.begin(value)
                self._select(value)
        self._lowering.refine(code)

    def _select(self, value: Value) -> None:
        builder, code = self._builder, value.op
        if code == op.CALL:
            self._select_call(value)
        elif code == op.LIFETIME_START or code == op.LIFETIME_END:
            self._select_lifetime_marker(value)
        elif code == op.ALLOCA:
            select_alloca(self._lowering, value, self._probes_stack)
        elif code == op.LANDING_PAD:
            self._receiver.receive_results(self._receiver.emit_arrival(), value.results)
        elif code == op.TYPE_ID:
            selector = builder.attachments.handlers.type_id(self._type_info(value.a))
            builder.copy(builder.result(value), builder.integer(selector, 4))
        elif code == op.CALL_FRAME_ADDRESS:
            builder.copy(builder.result(value), builder.slot_address(incoming_slot(builder, 0), 0))
        elif code == op.SAVE_REGISTERS:
            save_all_registers(builder)
        else:
            if code == op.VA_START:
                self._receiver.need_register_area()
            self._lowering.select(value)

    def _select_call(self, call: Value) -> None:
        if self._builder.values[call.a].op == op.INLINE_ASSEMBLY:
            statements = self._statements = self._statements or self._make_statement_selector()
            statements.select(self._builder, call)
        elif call.id != self._tail_call:
            if call.flags & op.MUST_TAIL:
                raise InvalidInputError("a musttail call is not followed by a return")
            self._receiver.receive_results(self._calls.call(call), self._receiver.results_of(call))

    def _select_lifetime_marker(self, marker: Value) -> None:
        builder = self._builder
        if is_fixed_object(builder.values[marker.a]):
            slot = builder.slot(marker.a)
            if marker.op == op.LIFETIME_START:
                self._machine.slots[slot].has_lifetime = True
                builder.emit(generic.LIFETIME_START, 0).slot = slot
            else:
                builder.emit(generic.LIFETIME_END, 0).slot = slot

    def _select_terminator(self, block: Block, code: MachineBlock, value: Value) -> None:
        lowering = self._lowering
        code.exit = BRANCHES
        if value.op == op.BRANCH:
            lowering.branch_on(value.a)
        elif value.op == op.RETURN:
            code.exit = LEAVES
            self._select_return(block, value)
        elif value.op == op.INVOKE:
            code.exit = INVOKES
            self._select_invoke(block, code, value)
        elif value.op == op.UNREACHABLE:
            self._halt(block, code, value)
            return
        elif value.op == op.BIT_TEST:
            lowering.branch_on_membership(value.a, value.imm)
        elif value.op == op.CHECK_GUARD:
            lowering.branch_on_broken_guard(self._machine.guard_slot)
        else:
            code.exit = DISPATCHES
            self._select_dispatch(code, value)
        code.terminator = code.boundary.previous

    def _select_return(self, block: Block, value: Value) -> None:
        id = self._builder.function.last_tail_call(block)
        if id != NONE:
            call = self._builder.values[id]
            if call.flags & op.MUST_TAIL or (
                self._allows_tail_calls and self._calls.may_leave_by(call, value.args)
            ):
                self._tail_call = id
                self._builder.location = call.location
                self._calls.tail_call(call)
                return
        self._calls.leave(value.args)

    def _halt(self, block: Block, code: MachineBlock, value: Value) -> None:
        """Code that is not known to have stopped already must not run on into whatever follows."""
        code.exit = HALTS
        previous: i64 = value.previous
        if previous == NONE and block.predecessor_count == 1:
            source = block.only_entrance.source
            previous = source.last if source.first_out is block.first_in else i64(NONE)
        if previous == NONE or self._builder.values[previous].op not in (op.CALL, op.INVOKE, op.TRAP):
            self._lowering.trap()

    def _select_dispatch(self, code: MachineBlock, value: Value) -> None:
        builder = self._builder
        if value.op == op.JUMP_TABLE:
            code.table = value.numbers
            code.table_offset = builder.attachments.reserve_constants(
                TABLE_ENTRY_SIZE * len(code.table), TABLE_ENTRY_SIZE
            )
            self._lowering.jump_through_table(value.a, code.table_offset)
        elif value.op == op.INDIRECT_BRANCH:
            code.labels = value.numbers
            self._lowering.jump_to_address(builder.register(value.a))
        else:
            raise unsupported(f"the terminator with record code {value.aux}")

    def _select_invoke(self, block: Block, code: MachineBlock, call: Value) -> None:
        """The results arrive in the normal successor, which nothing else leads to."""
        builder = self._builder
        builder.enter(block.first_edge.target.number)
        self._receiver.receive_results(self._receiver.emit_arrival(), self._receiver.results_of(call))
        builder.enter(block.number)
        code.action = self._action(builder.values[block.last_edge.target.first])
        self._calls.call(call)

    def _action(self, pad: Value) -> i64:
        if len(pad.args) == 0:
            return 0
        if pad.aux not in self._actions:
            clauses = [self._type_info(clause) for clause in pad.args]
            self._actions[pad.aux] = self._builder.attachments.handlers.action(
                clauses, pad.flags & op.CLEANUP != 0
            )
        return self._actions[pad.aux]

    def _type_info(self, id: i64) -> Constant:
        value = self._builder.values[id]
        if not value.is_constant():
            raise InvalidInputError("an exception type is not a constant")
        return Constant(op.INTEGER, value.type, value.imm) if value.op == op.INTEGER else value.constant
