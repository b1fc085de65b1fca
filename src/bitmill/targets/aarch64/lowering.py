"""Route each legal instruction to its selection, and supply the pieces of branches and calls."""

from typing import final

from mypy_extensions import i64

from bitmill.codegen.compiled import OWN_CONSTANTS
from bitmill.codegen.machine import BASE, DST, EARLY, INDEX, A, B, Instruction, MachineBlock
from bitmill.codegen.select.builder import fits_signed, kind_of
from bitmill.codegen.select.convention import WORD
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.select.operand import at, in_slot
from bitmill.errors import UnsupportedError
from bitmill.ir import opcodes as op
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64 import (
    select_atomic,
    select_bits,
    select_flags,
    select_integer,
    select_memory,
    select_stack,
)
from bitmill.targets.aarch64.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.combine import combine
from bitmill.targets.aarch64.registers import AAPCS64, SP
from bitmill.targets.aarch64.select_float import select_bitcast, select_float
from bitmill.targets.aarch64.select_vector import select_vector


@final
class AArch64Lowering(Lowering):
    """Selects AArch64 instructions."""

    def __init__(self, builder: AArch64Builder) -> None:
        super().__init__(builder, AAPCS64)
        self._builder = builder

    def select(self, identity: i64, value: Value) -> None:
        builder, code = self._builder, value.op
        if code == op.LOAD:
            select_memory.select_load(builder, identity, value)
        elif code == op.STORE:
            select_memory.select_store(builder, identity, value)
        elif code == op.ADDRESS:
            select_integer.select_address(builder, identity, value)
        elif code <= op.XOR:
            self._select_arithmetic(identity, value)
        elif code == op.ICMP or code == op.FCMP or code == op.OVERFLOWS:
            select_flags.select_boolean(builder, identity)
        elif op.TRUNC <= code <= op.SEXT:
            select_bits.select_extension(builder, identity, value)
        elif code == op.SELECT:
            select_flags.select_choice(builder, identity, value)
        elif code == op.BITCAST:
            select_bitcast(builder, identity, value)
        elif code <= op.FPEXT or code == op.FABS or code == op.SQRT:
            select_float(builder, identity, value)
        elif code <= op.SHUFFLE or code == op.TARGET_OPERATION or code == op.TARGET_EFFECT:
            select_vector(builder, identity, value)
        elif code <= op.MUL_HIGH_SIGNED:
            select_integer.select_multiply_high(builder, identity, value)
        elif code <= op.ROTATE_RIGHT:
            select_bits.select_shift(builder, identity, value)
        elif code <= op.TRAILING_ZEROS:
            select_bits.select_bit_order(builder, identity, value)
        else:
            self._select_system(identity, value)

    def _select_arithmetic(self, identity: i64, value: Value) -> None:
        builder, code = self._builder, value.op
        if code == op.ADD:
            select_integer.select_add(builder, identity, value)
        elif code == op.SUB:
            select_integer.select_subtract(builder, identity, value)
        elif code == op.MUL:
            select_integer.select_multiply(builder, identity, value)
        elif code <= op.SREM:
            select_integer.select_divide(builder, identity, value)
        elif code <= op.ASHR:
            select_bits.select_shift(builder, identity, value)
        else:
            select_bits.select_logic(builder, identity, value)

    def _select_system(self, identity: i64, value: Value) -> None:
        builder, code = self._builder, value.op
        if code == op.THREAD_LOCAL:
            select_stack.select_thread_local(builder, identity, value)
        elif code == op.ATOMIC_RMW:
            select_atomic.select_atomic_update(builder, identity, value)
        elif code == op.CMPXCHG:
            select_atomic.select_compare_exchange(builder, identity, value)
        elif code == op.FENCE:
            select_atomic.select_fence(builder, value)
        elif code == op.PREFETCH:
            select_memory.select_prefetch(builder, value)
        elif code == op.VA_START:
            select_stack.select_va_start(builder, value, self.parameters, self.register_area)
        elif code == op.TRAP:
            builder.emit(a64.DEBUG_TRAP if value.imm else a64.TRAP, 0)
        elif code in (op.STACK_SAVE, op.STACK_RESTORE, op.FRAME_ADDRESS, op.RETURN_ADDRESS):
            select_stack.select_frame_access(builder, identity, value)
        else:
            raise UnsupportedError(f"the instruction with record code {value.aux}")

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
        select_flags.select_branch(self._builder, condition)

    def branch_on_comparison(self, variable: i64, size: i64, predicate: i64, constant: i64) -> None:
        builder = self._builder
        if predicate == op.EQ and constant == 0:
            select_flags.branch_on_register(builder, a64.CBZ, size, variable, a64.EQ)
        else:
            select_flags.branch_on_flags(
                builder, select_flags.compare_with(builder, variable, size, predicate, constant)
            )

    def branch_on_membership(self, variable: i64, members: i64) -> None:
        select_flags.branch_on_bit(self._builder, 8, self._builder.integer(members, 8), variable, a64.NE)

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
        select_flags.branch_on_flags(self._builder, a64.NE)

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
