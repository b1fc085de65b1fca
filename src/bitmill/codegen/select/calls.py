"""Select calls, tail calls and returns."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.select.builder import class_of
from bitmill.codegen.select.convention import Placement
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.select.parameters import Receiver, check_registers, incoming_slot
from bitmill.codegen.select.stack import copy_argument
from bitmill.errors import unsupported
from bitmill.ir import attributes as attribute
from bitmill.ir import opcodes as op
from bitmill.ir.attributes import Attributes
from bitmill.ir.types import I1, INTEGER_KIND, PTR
from bitmill.ir.values import Value
from bitmill.mir.instruction import RETURNS_TWICE, TRANSFER, UNMERGEABLE, Instruction
from bitmill.mir.operands import BASE, MAY_STAY, B, fixed
from bitmill.mir.registers import WIDTH, WORD
from bitmill.mir.virtual import STACK_ALIGNMENT
from bitmill.support.bits import align_up, bit
from bitmill.support.tables import NONE, Stack, filled

_EXTENDS: Final = attribute.ZERO_EXTEND | attribute.SIGN_EXTEND


@final
class Calls:
    """Puts values where the calling convention wants them."""

    def __init__(self, lowering: Lowering, receiver: Receiver) -> None:
        self._lowering: Final = lowering
        self._receiver: Final = receiver
        self._builder: Final = lowering.builder
        self._convention: Final = lowering.convention
        self._placement: Final = Placement()
        self._callee = lowering.convention  # that of the call that was placed last
        self._operands: Final = Stack()  # pairs of a virtual register and its constraints

    def call(self, call: Value) -> Instruction:
        """Emit a call without its results."""
        machine, placement = self._builder.machine, self._place(call)
        popped = self._callee.popped(placement.stack_size)
        if placement.stack_size or popped:
            size = align_up(max(placement.stack_size, popped), STACK_ALIGNMENT)
            machine.outgoing_size = max(machine.outgoing_size, size)
            if placement.stack_alignment > STACK_ALIGNMENT:
                machine.stack_alignment = max(machine.stack_alignment, placement.stack_alignment)
        instruction = self._transfer(call, False, 0)
        instruction.imm = popped
        self._builder.mark_call(instruction, self._callee.clobbers)
        flags = self._builder.function.call_flags(self._builder.module, call)
        if flags & attribute.NO_MERGE:
            instruction.variant |= UNMERGEABLE
        if flags & attribute.RETURNS_TWICE:
            machine.returns_twice = True
            instruction.variant |= RETURNS_TWICE
        return instruction

    def _place(self, call: Value) -> Placement:
        self._callee = self._convention.numbered(call.aux)
        if self._callee is not self._convention:
            check_registers(self._callee, self._builder.machine)
        self._placement.is_variadic = call.flags & op.VARIADIC != 0
        self._placement.place_arguments(self._callee, self._builder.values, call.args, call.attributes)
        return self._placement

    def _transfer(self, call: Value, is_tail: bool, shift: i64) -> Instruction:
        """The stack arguments of a tail call start so far above the function's own."""
        builder, convention = self._builder, self._callee
        self._operands.clear()
        for position in range(len(call.args)):
            argument, place = call.args[position], self._placement.places[position]
            if place >= 0:
                self._pass_in(place, argument, call.attributes.param(position))
            else:
                self._pass_on_stack(argument, call.attributes.param(position), ~place + shift, is_tail)
        if call.flags & op.VARIADIC and convention.vector_count != NONE:
            self._add(builder.integer(self._placement.vectors, 4), fixed(convention.vector_count))
        symbol = self._direct_callee(builder.values[call.a])
        # What a tail call would read may lie in the frame that it has left.
        memory = self._lowering.callee_in_memory(call.a) if symbol == NONE and not is_tail else None
        if memory is not None:
            if memory.base != NONE:
                self._add(memory.base, BASE | MAY_STAY | fixed(convention.callee))
            instruction = self._lowering.emit_call_through(memory)
        else:
            if symbol == NONE:
                self._add(builder.register(call.a), B | MAY_STAY | fixed(convention.callee))
            instruction = self._lowering.emit_call(symbol, is_tail)
        if symbol == NONE and call.attributes.function.flags & attribute.NO_CF_CHECK:
            self._lowering.exempt_from_tracking(instruction)
        self._attach_operands(instruction)
        if builder.machine.is_described:
            builder.machine.calls.push_pair(instruction.number, call.id)
            builder.machine.calls.push(i64(is_tail))
            builder.machine.calls.push_all(self._placement.places.items, 0, len(call.args))
        return instruction

    def _add(self, vreg: i64, constraints: i64) -> None:
        self._operands.push_pair(vreg, constraints)

    def _attach_operands(self, instruction: Instruction) -> None:
        for index in range(0, self._operands.size, 2):
            self._builder.use(instruction, self._operands[index], self._operands[index + 1])

    def _direct_callee(self, callee: Value) -> i64:
        if callee.op == op.RUNTIME_SYMBOL:
            return self._builder.attachments.runtime_symbol(callee.constant.data)
        return callee.aux if callee.op == op.SYMBOL and callee.imm == 0 else i64(NONE)

    def _extended(self, id: i64, given: Attributes) -> i64:
        if given.flags & _EXTENDS:
            type = self._builder.values[id].type
            if type.kind == INTEGER_KIND and type.bits < 32:
                return self._lowering.extend(id, given.flags & attribute.SIGN_EXTEND != 0)
        return self._builder.register(id)

    def _pass_in(self, register: i64, id: i64, given: Attributes) -> None:
        if self._builder.values[id].op != op.UNDEFINED:
            self._add(self._extended(id, given), fixed(register))

    def _pass_on_stack(self, id: i64, given: Attributes, offset: i64, is_tail: bool) -> None:
        builder, value = self._builder, self._builder.values[id]
        if not given.flags & attribute.BY_VALUE:
            size = value.type.size if given.flags & attribute.GROUPED else class_of(value.type) & WIDTH
            slot = incoming_slot(builder, 0) if is_tail else i64(NONE)
            self._lowering.store(self._extended(id, given), size, slot, offset)
        elif not is_tail:
            copy_argument(self._lowering, id, given.type.size, offset)
        elif not self._arrived_at(id, offset):
            raise unsupported("a musttail call that replaces a byval argument")

    def _arrived_at(self, id: i64, offset: i64) -> bool:
        parameters, places = self._builder.function.parameters, self._lowering.parameters.places
        return any(parameters[index] == id and places[index] == ~offset for index in range(len(parameters)))

    def may_leave_by(self, call: Value, returned: vec[i64]) -> bool:
        """Whether a call that is marked `tail`, just before a return of these values, can be a jump."""
        builder, function = self._builder, self._builder.function
        if builder.values[call.a].op == op.INLINE_ASSEMBLY or self._receiver.returned_pointer != NONE:
            return False
        own, callee = self._receiver.convention, self._convention.numbered(call.aux)
        if self._convention.preserves_more(function.symbol.convention) or own.callee_saved & callee.clobbers:
            return False
        if own.pops_arguments or callee.pops_arguments:
            return own is callee and self._passes_results_on(call, returned) and not _copies_arguments(call)
        if function.call_flags(builder.module, call) & (attribute.RETURNS_TWICE | attribute.NO_RETURN):
            return False
        return self._passes_results_on(call, returned) and self._place(call).stack_size == 0

    def _passes_results_on(self, call: Value, returned: vec[i64]) -> bool:
        results = self._receiver.results_of(call)
        if len(returned) == 0:
            return all(
                self._builder.values[result].type is not self._convention.unbanked for result in results
            )
        if self._builder.function.attributes.result.flags & _EXTENDS & ~call.attributes.result.flags:
            return False
        return len(results) == len(returned) and all(results[n] == returned[n] for n in range(len(results)))

    def tail_call(self, call: Value) -> None:
        """Emit a jump in place of a call and a return."""
        placement = self._place(call)
        if call.flags & op.MUST_TAIL and self._callee is not self._receiver.convention:
            raise unsupported("a musttail call with another calling convention than its caller's")
        if self._callee.pops_arguments:
            self._replace_arguments(call)
            return
        if call.flags & op.MUST_TAIL:
            if call.flags & op.VARIADIC or self._convention.preserves_more(call.aux):
                raise unsupported("a musttail call that is variadic or preserves extra registers")
            if placement.stack_size > self._lowering.parameters.stack_size:
                raise unsupported("a musttail call with more stack arguments than its caller")
        self._transfer(call, True, 0).kind = TRANSFER

    def _replace_arguments(self, call: Value) -> None:
        """Jump to a callee that pops other stack arguments than this function would. The return address follows them."""
        builder, lowering, convention = self._builder, self._lowering, self._callee
        if self._placement.stack_alignment > STACK_ALIGNMENT:
            raise unsupported("a tail call with stack arguments that are more aligned than the stack")
        shift = convention.popped(lowering.parameters.stack_size) - convention.popped(
            self._placement.stack_size
        )
        if shift and convention.return_address_size:
            address = builder.copy(
                builder.temporary(WORD), lowering.slot_contents(incoming_slot(builder, -WORD), PTR)
            )
            jump = self._transfer(call, True, shift)
            builder.anchor = jump
            lowering.store(address, WORD, incoming_slot(builder, 0), shift - WORD)
        else:
            jump = self._transfer(call, True, shift)
        jump.kind, jump.imm = TRANSFER, shift

    def reserve_for_tail_calls(self) -> None:
        """Before any block is selected, make room below the stack arguments for those that tail calls add."""
        function, convention = self._builder.function, self._receiver.convention
        own = Placement()
        own.place_arguments(convention, function.values, function.parameters, function.attributes)
        for block in function.graph.order:
            id = function.last_tail_call(block)
            if id != NONE and function.values[id].aux == function.symbol.convention:
                more = convention.popped(self._place(function.values[id]).stack_size) - convention.popped(
                    own.stack_size
                )
                self._builder.machine.argument_reserve = max(self._builder.machine.argument_reserve, more)

    def leave(self, returned: vec[i64]) -> None:
        """Emit a return."""
        builder, places = self._builder, self._placement.places
        if len(returned) == 0 and self._receiver.returned_pointer != NONE:
            returned = filled(self._receiver.returned_pointer, 1)
        self._placement.place_results(self._convention, builder.values, returned)
        self._operands.clear()
        extends_sign = builder.function.attributes.result.flags & attribute.SIGN_EXTEND != 0
        position = len(returned)
        while position > 0:
            position -= 1
            if places[position] == NONE:
                self._lowering.push_result(returned[position])
            else:
                builder.machine.result_registers |= bit(places[position])
                if builder.values[returned[position]].type is I1 and not extends_sign:
                    builder.read_low_byte(returned[position])
                self._pass_in(places[position], returned[position], builder.function.attributes.result)
        if self._receiver.convention.pops_arguments:
            instruction = self._lowering.emit_popping_return()
            instruction.imm = self._receiver.convention.popped(self._lowering.parameters.stack_size)
        else:
            instruction = self._lowering.emit_return()
        instruction.kind = TRANSFER
        self._attach_operands(instruction)


def _copies_arguments(call: Value) -> bool:
    return any(
        call.attributes.param(position).flags & attribute.BY_VALUE for position in range(len(call.args))
    )
