"""Select the arrival of a function's parameters, and of the results of its calls."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.select.builder import Builder
from bitmill.codegen.select.convention import Convention, Placement
from bitmill.codegen.select.lowering import Lowering
from bitmill.errors import unsupported
from bitmill.ir import attributes as attribute
from bitmill.ir import opcodes as op
from bitmill.ir.types import I1, VOID
from bitmill.ir.values import PRESERVE_MOST_CONVENTION, Value
from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import CONSTRAINED, Instruction
from bitmill.mir.opcodes import NOTHING
from bitmill.mir.operands import fixed
from bitmill.mir.registers import VECTOR_CLASS, VECTOR_SIZE, WIDTH, WORD, RegisterFile
from bitmill.mir.virtual import INCOMING_SLOT, OBJECT_SLOT
from bitmill.support.bits import bit
from bitmill.support.tables import NONE, Stack, filled


def incoming_slot(builder: Builder, offset: i64) -> i64:
    """Return a slot among the function's stack arguments."""
    slot = builder.machine.new_slot(INCOMING_SLOT, 0, 1)
    builder.machine.slots[slot].offset = offset + builder.machine.argument_reserve
    return slot


def check_registers(convention: Convention, machine: MachineFunction) -> None:
    """Refuse a variant that passes arguments in a register which the function must leave alone."""
    if any(not machine.registers.allocatable & bit(register) for register in convention.leading_arguments):
        raise unsupported("preserve_none together with -ffixed-xN for one of its argument registers")


@final
class Receiver:
    """Defines the values that the calling convention delivers, if they are wanted."""

    def __init__(self, lowering: Lowering) -> None:
        self.returned_pointer: i64 = NONE  # an `sret` parameter that the ABI has the function return
        self.convention = lowering.convention  # the function's own
        self._lowering: Final = lowering
        self._builder: Final = lowering.builder
        self._convention: Final = lowering.convention
        self._results: Final = Placement()
        self._single: Final = filled(NONE, 1)
        # All three hold pairs.
        self._loaded: Final = Stack()  # a parameter that the entry loads from the stack, and its source
        self._unnamed: Final = Stack()  # a variadic argument, and its offset in the register area
        self._bits: Final = Stack()  # an i1, and the register that it is the lowest bit of

    def results_of(self, call: Value) -> vec[i64]:
        """Return the values that a call defines, in a table that lasts until the next request."""
        if call.type is VOID:
            return call.results
        self._single[0] = call.id
        return self._single

    def place_parameters(self) -> None:
        """Before any block is selected, let parameters on the stack be read from there on demand."""
        builder, lowering, function = self._builder, self._lowering, self._builder.function
        lowering.parameters.is_variadic = function.symbol.type.variadic
        lowering.parameters.place_arguments(
            self.convention, builder.values, function.parameters, function.attributes
        )
        lowering.register_area = self.returned_pointer = NONE
        for position in range(len(function.parameters)):
            parameter = builder.values[function.parameters[position]]
            flags, place = function.attributes.param(position).flags, lowering.parameters.places[position]
            if flags & attribute.STRUCT_RETURN and self._returns_pointer():
                self.returned_pointer = parameter.id
            if place >= 0:
                continue
            slot = incoming_slot(builder, ~place)
            if flags & attribute.BY_VALUE:
                parameter.vreg = builder.slot_address(slot, 0)
            elif parameter.type is I1 or function.has_must_tail or self.convention.pops_arguments:
                self._loaded.push(parameter.id)
                self._loaded.push(lowering.slot_contents(slot, parameter.type))
            else:
                parameter.vreg = lowering.slot_contents(slot, parameter.type)

    def _returns_pointer(self) -> bool:
        """A caller of `preserve_most` expects the result register to be kept, unless there is a result in it."""
        is_preserving = self._builder.function.symbol.convention == PRESERVE_MOST_CONVENTION
        return self._convention.struct_return == NONE and not is_preserving

    def reset(self) -> None:
        """Turn to another function, and give it the registers of its convention."""
        self._loaded.size = self._unnamed.size = self._bits.size = 0
        machine = self._builder.machine
        self.convention = self._convention.numbered(self._builder.function.symbol.convention)
        if self.convention is not self._convention:
            check_registers(self.convention, machine)
            usual = machine.registers
            saved = self.convention.callee_saved
            machine.registers = RegisterFile(usual.allocatable, saved, usual.half_saved, usual.avoided)

    def need_register_area(self) -> None:
        """Have the entry save the argument registers, for VA_START."""
        if self._lowering.register_area == NONE:
            size = WORD * len(self._convention.integer_arguments) + VECTOR_SIZE * len(
                self._convention.vector_arguments
            )
            self._lowering.register_area = self._builder.machine.new_slot(OBJECT_SLOT, size, VECTOR_SIZE)

    def emit_arrival(self) -> Instruction:
        """Emit an instruction that only defines the registers which a block starts with."""
        arrival = self._builder.emit(NOTHING, 0)
        arrival.kind = CONSTRAINED
        return arrival

    def receive_parameters(self) -> None:
        """Emit the start of the entry block, once all blocks have said which parameters they want."""
        builder, lowering = self._builder, self._lowering
        entry = self.emit_arrival()
        if lowering.register_area != NONE:
            self._receive_unnamed(entry)
        self._receive(entry, builder.function.parameters, lowering.parameters.places)
        for index in range(0, self._unnamed.size, 2):
            vreg = self._unnamed[index]
            lowering.store(
                vreg, builder.class_of(vreg) & WIDTH, lowering.register_area, self._unnamed[index + 1]
            )
        for index in range(0, self._loaded.size, 2):
            parameter, source = builder.values[self._loaded[index]], self._loaded[index + 1]
            if parameter.type is I1:
                lowering.truncate_to_bit(builder.result(parameter), source)
            else:
                builder.copy(builder.result(parameter), source)

    def _receive_unnamed(self, entry: Instruction) -> None:
        integers, vectors = self._convention.integer_arguments, self._convention.vector_arguments
        for index in range(self._lowering.parameters.integers, len(integers)):
            self._receive_for_area(entry, WORD, integers[index], WORD * index)
        for index in range(self._lowering.parameters.vectors, len(vectors)):
            offset = WORD * len(integers) + VECTOR_SIZE * index
            self._receive_for_area(entry, VECTOR_CLASS | VECTOR_SIZE, vectors[index], offset)

    def _receive_for_area(self, entry: Instruction, register_class: i64, register: i64, offset: i64) -> None:
        vreg = self._builder.temporary(register_class)
        self._builder.define(entry, vreg, fixed(register))
        self._unnamed.push(vreg)
        self._unnamed.push(offset)

    def receive_results(self, instruction: Instruction, results: vec[i64]) -> None:
        """Have the last instruction define the results of a call, or those of a landing pad."""
        builder, places = self._builder, self._results.places
        self._results.place_results(self._convention, builder.values, results)
        self._receive(instruction, results, places)
        for position in range(len(results)):
            if places[position] == NONE:
                self._lowering.pop_result(builder.result(builder.values[results[position]]))

    def _is_extended(self, value: Value, position: i64) -> bool:
        """Whether the other side of a call makes a byte of an i1."""
        if value.op == op.PARAMETER:
            return self._builder.function.attributes.param(position).flags & attribute.ZERO_EXTEND != 0
        return value.op != op.RESULT and value.attributes.result.flags & attribute.ZERO_EXTEND != 0

    def _receive(self, instruction: Instruction, ids: vec[i64], registers: Stack) -> None:
        builder, bits = self._builder, self._bits
        for position in range(len(ids)):
            value = builder.values[ids[position]]
            if value.is_wanted and registers[position] >= 0:
                vreg = value.vreg
                if value.type is I1 and not (
                    value.flags & op.LOW_BYTE and self._is_extended(value, position)
                ):
                    vreg = builder.temporary(4)
                    bits.push(vreg)
                    bits.push(value.vreg)
                builder.define(instruction, vreg, fixed(registers[position]))
        while bits.size:
            result = bits.pop()
            self._lowering.truncate_to_bit(result, bits.pop())
