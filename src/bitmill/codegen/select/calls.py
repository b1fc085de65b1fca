"""Select parameters, calls, tail calls and returns."""

from typing import Final, cast, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen import machine
from bitmill.codegen.machine import DST, INCOMING_SLOT, NOTHING, OBJECT_SLOT, A, B, Instruction, fixed
from bitmill.codegen.registers import VECTOR_BANK
from bitmill.codegen.select.builder import kind_of
from bitmill.codegen.select.convention import VECTOR_SIZE, WORD, Placement, place_arguments, place_results
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.select.refusals import unsupported_convention
from bitmill.codegen.select.stack import copy_argument
from bitmill.codegen.slots import STACK_ALIGNMENT
from bitmill.errors import unsupported
from bitmill.ir import attributes as attribute
from bitmill.ir import opcodes as op
from bitmill.ir.attributes import Attributes
from bitmill.ir.constants import Constant
from bitmill.ir.types import I1, INTEGER_KIND, VOID, X86_FP80
from bitmill.ir.values import COLD_CONVENTION, PRESERVE_MOST_CONVENTION, Call, Value
from bitmill.support.bits import align_up
from bitmill.support.tables import NO_IDS, NONE

_EXTENDS: Final = attribute.ZERO_EXTEND | attribute.SIGN_EXTEND


def results_of(identity: i64, call: Call) -> vec[i64]:
    """Return the values that a call defines."""
    return call.results if call.type is VOID else vec[i64]([identity])


@final
@mypyc_attr(acyclic=True)
class Calls:
    """Selects everything that the calling convention governs."""

    def __init__(self, lowering: Lowering) -> None:
        self.lowering = lowering
        self.builder = lowering.builder
        self.convention = lowering.convention
        self._returned_pointer: i64 = NONE  # an `sret` parameter that the ABI has the function return
        self._stack_parameters = NO_IDS  # pairs of a parameter that the entry loads and its source

    def place_parameters(self) -> None:
        """Before any block is selected, let parameters on the stack be read from there on demand."""
        builder, function = self.builder, self.builder.function
        self._check_convention(function.symbol.convention)
        placement = place_arguments(self.convention, builder.values, function.parameters, function.attributes)
        self.lowering.parameters = placement
        for position in range(len(function.parameters)):
            parameter, flags = function.parameters[position], function.attributes.param(position).flags
            if flags & attribute.STRUCT_RETURN and self._returns_pointer():
                self._returned_pointer = parameter
            if placement.places[position] >= 0:
                continue
            slot = self._incoming_slot(~placement.places[position])
            type = builder.values[parameter].type
            if flags & attribute.BY_VALUE:
                builder.variables[parameter] = builder.slot_address(slot, 0)
            elif type is I1 or builder.usage.has_must_tail:
                source = self.lowering.slot_contents(slot, type)
                self._stack_parameters = append(append(self._stack_parameters, parameter), source)
            else:
                builder.variables[parameter] = self.lowering.slot_contents(slot, type)

    def _returns_pointer(self) -> bool:
        """A caller of `preserve_most` expects the result register to be kept, unless there is a result in it."""
        is_preserving = self.builder.function.symbol.convention == PRESERVE_MOST_CONVENTION
        return self.convention.struct_return == NONE and not is_preserving

    def _incoming_slot(self, offset: i64) -> i64:
        slot = self.builder.machine.new_slot(INCOMING_SLOT, 0, 1)
        self.builder.machine.slots[slot].offset = offset
        return slot

    def _check_convention(self, number: i64) -> None:
        if number > 255 or int(number) not in self.convention.compatible:
            raise unsupported_convention(number)

    def need_register_area(self) -> None:
        """Have the entry save the argument registers, for VA_START."""
        if self.lowering.register_area == NONE:
            size = WORD * len(self.convention.integer_arguments)
            size += VECTOR_SIZE * len(self.convention.vector_arguments)
            self.lowering.register_area = self.builder.machine.new_slot(OBJECT_SLOT, size, VECTOR_SIZE)

    def receive_parameters(self) -> None:
        """Emit the start of the entry block, once all blocks have said which parameters they want."""
        builder = self.builder
        entry = builder.emit(NOTHING, 0)
        entry.care = machine.CONSTRAINED
        unnamed = self._receive_unnamed(entry)
        self.receive(entry, builder.function.parameters, self.lowering.parameters.places)
        for index in range(0, len(unnamed), 2):
            size = builder.machine.kinds[unnamed[index]] & machine.WIDTH
            self.lowering.store(unnamed[index], size, self.lowering.register_area, unnamed[index + 1])
        for index in range(0, len(self._stack_parameters), 2):
            parameter, source = self._stack_parameters[index], self._stack_parameters[index + 1]
            if builder.values[parameter].type is I1:
                self.lowering.truncate_to_bit(builder.result(parameter), source)
            else:
                copy = builder.emit(machine.COPY, builder.machine.kinds[source] & machine.WIDTH)
                builder.use(copy, source, A)
                builder.define(copy, builder.result(parameter), DST | machine.NEAR)

    def _receive_unnamed(self, entry: Instruction) -> vec[i64]:
        """Return pairs of a variadic argument register's contents and its offset in the register area."""
        found = NO_IDS
        if self.lowering.register_area == NONE:
            return found
        integers, vectors = self.convention.integer_arguments, self.convention.vector_arguments
        for index in range(self.lowering.parameters.integers, len(integers)):
            found = append(append(found, self.builder.temporary(WORD)), WORD * index)
            self.builder.define(entry, found[len(found) - 2], fixed(integers[index]))
        for index in range(self.lowering.parameters.vectors, len(vectors)):
            variable = self.builder.temporary(VECTOR_BANK | VECTOR_SIZE)
            found = append(append(found, variable), WORD * len(integers) + VECTOR_SIZE * index)
            self.builder.define(entry, variable, fixed(vectors[index]))
        return found

    def receive(self, instruction: Instruction, identities: vec[i64], registers: vec[i64]) -> None:
        """Have the last instruction define the values that are wanted, of those that arrive in registers."""
        builder = self.builder
        bits = NO_IDS
        for position in range(len(identities)):
            identity = identities[position]
            if registers[position] < 0 or not builder.is_wanted(identity):
                continue
            variable = builder.result(identity)
            if builder.values[identity].type is I1:
                bits = append(append(bits, variable), builder.temporary(4))
                variable = bits[len(bits) - 1]
            builder.define(instruction, variable, fixed(registers[position]))
        for index in range(0, len(bits), 2):
            self.lowering.truncate_to_bit(bits[index], bits[index + 1])

    def receive_results(self, instruction: Instruction, identity: i64, call: Call) -> None:
        """Have the last instruction define a call's results."""
        results = results_of(identity, call)
        if len(results) == 0:
            return
        registers = place_results(self.convention, self.builder.values, results)
        self.receive(instruction, results, registers)
        for position in range(len(results)):
            if registers[position] == NONE:
                self.lowering.pop_x87(self.builder.result(results[position]))

    def call(self, call: Call) -> Instruction:
        """Emit a call without its results."""
        function = self.builder.machine
        flags = self.builder.function.call_flags(self.builder.module, call)
        if flags & (attribute.COLD | attribute.NO_RETURN) or call.aux == COLD_CONVENTION:
            self.builder.block.cold = True
        placement = self._place(call)
        function.outgoing_size = max(function.outgoing_size, align_up(placement.stack_size, STACK_ALIGNMENT))
        if placement.stack_alignment > STACK_ALIGNMENT:
            function.stack_alignment = max(function.stack_alignment, placement.stack_alignment)
        instruction = self._transfer(call, placement, False)
        if flags & attribute.RETURNS_TWICE:
            function.returns_twice = True
            instruction.condition = machine.RETURNS_TWICE
        return instruction

    def call_runtime(self, name: bytes) -> None:
        """Emit a call of a library function that takes no arguments."""
        instruction = self.lowering.call_instruction(self.builder.runtime_symbol(name), False)
        self.builder.add(instruction)
        self.builder.mark_call(instruction, self.convention.clobbers)

    def _place(self, call: Call) -> Placement:
        self._check_convention(call.aux)
        return place_arguments(self.convention, self.builder.values, call.args, call.attributes)

    def _transfer(self, call: Call, placement: Placement, tail: bool) -> Instruction:
        builder, convention = self.builder, self.convention
        operands = vec[i64](capacity=2 * len(call.args) + 4)
        for position in range(len(call.args)):
            argument, place = call.args[position], placement.places[position]
            given = call.attributes.param(position)
            if place < 0:
                self._pass_on_stack(argument, given, ~place, tail)
            elif builder.values[argument].op != op.UNDEFINED:
                operands = append(append(operands, self._extended(argument, given)), fixed(place))
        if call.variadic and convention.vector_count != NONE:
            operands = append(
                append(operands, builder.integer(placement.vectors, 4)), fixed(convention.vector_count)
            )
        symbol = self._direct_callee(builder.values[call.a])
        if symbol == NONE:
            operands = append(
                append(operands, builder.register(call.a)), B | machine.NEAR | fixed(convention.callee)
            )
        instruction = self.lowering.call_instruction(symbol, tail)
        if symbol == NONE and call.attributes.function.flags & attribute.NO_CF_CHECK:
            self.lowering.exempt_from_tracking(instruction)
        builder.add(instruction)
        for index in range(0, len(operands), 2):
            builder.use(instruction, operands[index], operands[index + 1])
        if tail:
            instruction.care = machine.TRANSFER
        else:
            self.builder.mark_call(instruction, self.convention.clobbers)
        return instruction

    def _direct_callee(self, callee: Value) -> i64:
        if callee.op == op.RUNTIME_SYMBOL:
            return self.builder.runtime_symbol(cast(Constant, callee).data)
        return callee.aux if callee.op == op.SYMBOL and callee.imm == 0 else i64(NONE)

    def _extended(self, identity: i64, given: Attributes) -> i64:
        if given.flags & _EXTENDS:
            type = self.builder.values[identity].type
            if type.kind == INTEGER_KIND and type.bits < 32:
                return self.lowering.extend(identity, given.flags & attribute.SIGN_EXTEND != 0)
        return self.builder.register(identity)

    def _pass_on_stack(self, argument: i64, given: Attributes, offset: i64, tail: bool) -> None:
        builder = self.builder
        if not given.flags & attribute.BY_VALUE:
            type = builder.values[argument].type
            size = type.size if given.flags & attribute.GROUPED else kind_of(type) & machine.WIDTH
            slot = self._incoming_slot(0) if tail else i64(NONE)
            self.lowering.store(self._extended(argument, given), size, slot, offset)
        elif not tail:
            copy_argument(self.lowering, argument, given.type.size, offset)
        else:
            value = builder.values[argument]
            places = self.lowering.parameters.places
            parameters = builder.function.parameters
            if value.op != op.PARAMETER or not any(
                parameters[index] == argument and places[index] == ~offset for index in range(len(places))
            ):
                raise unsupported("a musttail call that replaces a byval argument")

    def may_leave_by(self, identity: i64, call: Call, returned: vec[i64]) -> bool:
        """Whether a call just before a return of these values can be a jump."""
        builder, function = self.builder, self.builder.function
        if call.flags & op.MUST_TAIL:
            return True
        if builder.values[call.a].op == op.INLINE_ASSEMBLY or self._returned_pointer != NONE:
            return False
        if int(function.symbol.convention) in self.convention.preserving:
            return False
        if function.call_flags(builder.module, call) & (attribute.RETURNS_TWICE | attribute.NO_RETURN):
            return False
        if function.attributes.function.strings.get(b"disable-tail-calls") == b"true":
            return False
        return self._passes_results_on(identity, call, returned) and self._place(call).stack_size == 0

    def _passes_results_on(self, identity: i64, call: Call, returned: vec[i64]) -> bool:
        results = results_of(identity, call)
        if len(returned) == 0:
            return all(self.builder.values[result].type is not X86_FP80 for result in results)
        if self.builder.function.attributes.result.flags & _EXTENDS & ~call.attributes.result.flags:
            return False
        return len(results) == len(returned) and all(results[n] == returned[n] for n in range(len(results)))

    def tail_call(self, call: Call) -> None:
        """Emit a jump in place of a call and a return."""
        placement = self._place(call)
        if call.flags & op.MUST_TAIL:
            if call.variadic or int(call.aux) in self.convention.preserving:
                raise unsupported("a musttail call that is variadic or preserves extra registers")
            if placement.stack_size > self.lowering.parameters.stack_size:
                raise unsupported("a musttail call with more stack arguments than its caller")
        self._transfer(call, placement, True)

    def leave(self, returned: vec[i64]) -> None:
        """Emit a return."""
        builder = self.builder
        if len(returned) == 0 and self._returned_pointer != NONE:
            returned = vec[i64]([self._returned_pointer])
        registers = place_results(self.convention, builder.values, returned)
        operands = NO_IDS
        position = len(returned)
        while position > 0:
            position -= 1
            builder.machine.result_registers |= (
                i64(0) if registers[position] == NONE else 1 << registers[position]
            )
            if registers[position] == NONE:
                self.lowering.push_x87(returned[position])
            elif builder.values[returned[position]].op != op.UNDEFINED:
                variable = self._extended(returned[position], builder.function.attributes.result)
                operands = append(append(operands, variable), fixed(registers[position]))
        instruction = self.lowering.return_instruction()
        instruction.care = machine.TRANSFER
        builder.add(instruction)
        for index in range(0, len(operands), 2):
            builder.use(instruction, operands[index], operands[index + 1])
