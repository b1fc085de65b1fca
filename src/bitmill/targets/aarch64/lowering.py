"""Connect each family of operations to its selection, and supply the pieces of branches and calls."""

from typing import final

from mypy_extensions import i64

from bitmill.codegen.compiled import OWN_CONSTANTS
from bitmill.codegen.machine import BASE, DST, EARLY, INDEX, A, B, Instruction, MachineBlock
from bitmill.codegen.select.builder import kind_of
from bitmill.codegen.select.convention import WORD
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.select.operand import at, in_slot
from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.attributes import NO_IMPLICIT_FLOAT
from bitmill.ir.types import Type
from bitmill.ir.values import Call, Value
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64 import (
    select_atomic,
    select_bits,
    select_branches,
    select_flags,
    select_integer,
    select_memory,
    select_stack,
)
from bitmill.targets.aarch64.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.combine import combine
from bitmill.targets.aarch64.registers import AAPCS64, SP
from bitmill.targets.aarch64.select_choice import select_choice
from bitmill.targets.aarch64.select_float import select_bitcast, select_float
from bitmill.targets.aarch64.select_vector import select_vector


@final
class AArch64Lowering(Lowering):
    """Selects AArch64 instructions."""

    def __init__(self, builder: AArch64Builder) -> None:
        super().__init__(builder, AAPCS64)
        self._builder = builder

    def select_load(self, identity: i64, value: Value) -> None:
        select_memory.select_load(self._builder, identity, value)

    def select_store(self, value: Value) -> None:
        select_memory.select_store(self._builder, value)

    def select_address(self, identity: i64, value: Value) -> None:
        select_integer.select_address(self._builder, identity, value)

    def select_add(self, identity: i64, value: Value) -> None:
        select_integer.select_add(self._builder, identity, value)

    def select_subtract(self, identity: i64, value: Value) -> None:
        select_integer.select_subtract(self._builder, identity, value)

    def select_multiply(self, identity: i64, value: Value) -> None:
        select_integer.select_multiply(self._builder, identity, value)

    def select_multiply_high(self, identity: i64, value: Value) -> None:
        select_integer.select_multiply_high(self._builder, identity, value)

    def select_divide(self, identity: i64, value: Value) -> None:
        select_integer.select_divide(self._builder, identity, value)

    def select_shift(self, identity: i64, value: Value) -> None:
        select_bits.select_shift(self._builder, identity, value)

    def select_logic(self, identity: i64, value: Value) -> None:
        select_bits.select_logic(self._builder, identity, value)

    def select_bit_operation(self, identity: i64, value: Value) -> None:
        select_bits.select_bit_order(self._builder, identity, value)

    def select_resize(self, identity: i64, value: Value) -> None:
        select_bits.select_extension(self._builder, identity, value)

    def select_boolean(self, identity: i64, value: Value) -> None:
        select_flags.select_boolean(self._builder, identity)

    def select_choice(self, identity: i64, value: Value) -> None:
        select_choice(self._builder, identity, value)

    def select_float(self, identity: i64, value: Value) -> None:
        select_float(self._builder, identity, value)

    def select_bitcast(self, identity: i64, value: Value) -> None:
        select_bitcast(self._builder, identity, value)

    def select_vector(self, identity: i64, value: Value) -> None:
        select_vector(self._builder, identity, value)

    def select_atomic_update(self, identity: i64, value: Value) -> None:
        select_atomic.select_atomic_update(self._builder, identity, value)

    def select_compare_exchange(self, identity: i64, value: Value) -> None:
        select_atomic.select_compare_exchange(self._builder, identity, value)

    def select_atomic_pair(self, pair: Call) -> None:
        select_atomic.select_atomic_pair(self._builder, pair)

    def select_thread_local(self, identity: i64, value: Value) -> None:
        select_stack.select_thread_local(self._builder, identity, value)

    def select_frame_access(self, identity: i64, value: Value) -> None:
        select_stack.select_frame_access(self._builder, identity, value)

    def select_fence(self, value: Value) -> None:
        select_atomic.select_fence(self._builder, value)

    def select_prefetch(self, value: Value) -> None:
        select_memory.select_prefetch(self._builder, value)

    def select_va_start(self, value: Value) -> None:
        select_stack.select_va_start(self._builder, value, self.parameters, self.register_area)

    def select_trap(self, value: Value) -> None:
        self._builder.emit(a64.DEBUG_TRAP if value.imm else a64.TRAP, 0)

    def refine(self, block: MachineBlock) -> None:
        combine(self._builder, block.instructions)

    def extend(self, identity: i64, signed: bool) -> i64:
        return self._builder.extended(identity, signed)

    def truncate_to_bit(self, result: i64, variable: i64) -> None:
        if result in self._builder.loose_bits:
            self._builder.copy(result, variable)
        else:
            self._builder.mask(4, result, variable, 1)

    def subtract(self, variable: i64, size: i64, constant: i64) -> i64:
        builder = self._builder
        if constant == 0:  # no user of the difference reads the upper half of a 32-bit one
            return variable
        if fits_signed(constant, 31):
            return builder.add_constant(size, builder.temporary(size), variable, -constant)
        return builder.compute(
            a64.SUB, size, builder.temporary(size), variable, builder.integer(constant, size)
        )

    def branch_on(self, condition: i64) -> None:
        select_branches.select_branch(self._builder, condition)

    def branch_on_comparison(self, variable: i64, size: i64, predicate: i64, constant: i64) -> None:
        builder = self._builder
        if predicate == op.EQ and constant == 0:
            select_branches.branch_on_register(builder, a64.CBZ, size, variable, a64.EQ)
        else:
            select_branches.branch_on_flags(
                builder, select_flags.compare_with(builder, variable, size, predicate, constant)
            )

    def branch_on_membership(self, variable: i64, members: i64) -> None:
        select_branches.branch_on_bit(self._builder, 8, self._builder.integer(members, 8), variable, a64.NE)

    def _read_word(self, slot: i64) -> i64:
        """Return the canary in a slot, or with NONE, the true one."""
        builder = self._builder
        place = (
            in_slot(slot)
            if slot != NONE
            else at(builder.far_address(builder.runtime_symbol(b"__stack_chk_guard")))
        )
        word = builder.temporary(WORD)
        select_memory.load(builder, a64.LOAD, WORD, word, place)
        return word

    def store_guard(self, slot: i64) -> None:
        self.store(self._read_word(NONE), WORD, slot, 0)

    def branch_on_broken_guard(self, slot: i64) -> None:
        self._builder.compute(a64.SUBS, WORD, ZERO, self._read_word(NONE), self._read_word(slot))
        select_branches.branch_on_flags(self._builder, a64.NE)

    def jump_through_table(self, variable: i64, table: i64) -> None:
        builder = self._builder
        start = builder.symbol_address(OWN_CONSTANTS, table)
        instruction = builder.emit(a64.JUMP_TABLE, 8)
        instruction.imm = table
        builder.use(instruction, start, BASE)
        builder.use(instruction, variable, INDEX)

    def jump_to_address(self, variable: i64) -> None:
        self._builder.use(self._builder.emit(a64.JUMP, 8), variable, B)

    def trap(self) -> None:
        self._builder.emit(a64.TRAP, 0)

    def call_instruction(self, symbol: i64, tail: bool) -> Instruction:
        instruction = Instruction(a64.JUMP if tail else a64.CALL, 8)
        instruction.symbol = symbol
        return instruction

    def return_instruction(self) -> Instruction:
        return Instruction(a64.RET, 0)

    def slot_contents(self, slot: i64, type: Type) -> i64:
        instruction = Instruction(select_memory.load_opcode(kind_of(type)), type.size)
        instruction.slot = slot
        return self._builder.rebuilt(kind_of(type), instruction, True)

    def store(self, variable: i64, size: i64, slot: i64, offset: i64) -> None:
        instruction = select_memory.store(self._builder, variable, size, in_slot(slot, offset))
        if slot == NONE:
            instruction.base = SP

    def load(self, pointer: i64, size: i64, offset: i64) -> i64:
        return select_memory.load_piece(self._builder, pointer, size, offset)

    def copy_large_argument(self, variable: i64, size: i64, offset: i64) -> None:
        builder = self._builder
        if builder.function.attributes.function.flags & NO_IMPLICIT_FLOAT:
            raise unsupported("a large byval argument under -mno-implicit-float")
        instruction = builder.emit(a64.COPY_LOOP, 8)
        instruction.imm, instruction.offset = size, offset
        builder.use(instruction, variable, A)
        builder.define(instruction, builder.temporary(8), DST | EARLY)

    def align_down(self, result: i64, variable: i64, alignment: i64) -> None:
        self._builder.mask(8, result, variable, -alignment)

    def grow_stack(self, probes: bool) -> Instruction:
        instruction = self._builder.emit(a64.GROW_STACK, 8)
        instruction.imm = 1 if probes else 0
        return instruction
