"""Connect each family of operations to its selection, and supply the pieces of branches and calls."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.binding import binds_locally
from bitmill.codegen.compiled import OWN_CONSTANTS
from bitmill.codegen.machine import BASE, DST, EARLY, INDEX, WIDTH, B, Instruction
from bitmill.codegen.registers import VECTOR_BANK
from bitmill.codegen.select.builder import kind_of
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.select.operand import Operand, in_slot
from bitmill.ir import attributes as attribute
from bitmill.ir import opcodes as op
from bitmill.ir.types import X86_FP80, Type
from bitmill.ir.values import Call, Value
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64 import (
    select_atomic,
    select_flags,
    select_integer,
    select_memory,
    select_products,
    select_stack,
    select_x87,
)
from bitmill.targets.x86_64.builder import X86Builder, load_opcode
from bitmill.targets.x86_64.registers import SYSTEM_V
from bitmill.targets.x86_64.select_float import select_bitcast, select_float
from bitmill.targets.x86_64.select_vector import select_vector

_CANARY_OFFSET: Final = 0x28  # in the thread control block


@final
class X86Lowering(Lowering):
    """Selects x86-64 instructions."""

    def __init__(self, builder: X86Builder) -> None:
        super().__init__(builder, SYSTEM_V)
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
        select_products.select_multiply(self._builder, identity, value)

    def select_multiply_high(self, identity: i64, value: Value) -> None:
        select_products.select_multiply_high(self._builder, identity, value)

    def select_divide(self, identity: i64, value: Value) -> None:
        select_products.select_divide(self._builder, identity, value)

    def select_shift(self, identity: i64, value: Value) -> None:
        select_integer.select_shift(self._builder, identity, value)

    def select_logic(self, identity: i64, value: Value) -> None:
        select_integer.select_logic(self._builder, identity, value)

    def select_bit_operation(self, identity: i64, value: Value) -> None:
        builder = self._builder
        if value.op == op.BYTE_SWAP:
            builder.modify(x86.BSWAP, value.type.size, builder.result(identity), builder.register(value.a))
        else:
            select_integer.select_bit_count(builder, identity, value)

    def select_resize(self, identity: i64, value: Value) -> None:
        if value.op == op.TRUNC:
            self.truncate_to_bit(self._builder.result(identity), self._builder.register(value.a))
        else:
            select_integer.select_extension(self._builder, identity, value)

    def select_boolean(self, identity: i64, value: Value) -> None:
        select_flags.select_boolean(self._builder, identity, value)

    def select_choice(self, identity: i64, value: Value) -> None:
        select_flags.select_choice(self._builder, identity, value)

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
        self._builder.raw(x86.INT3 if value.imm else x86.UD2)

    def extend(self, identity: i64, signed: bool) -> i64:
        return self._builder.extended(identity, signed)

    def truncate_to_bit(self, result: i64, variable: i64) -> None:
        self._builder.modify_by(x86.AND, 4, result, variable, 1)

    def subtract(self, variable: i64, size: i64, constant: i64) -> i64:
        builder = self._builder
        if constant == 0:
            return (
                variable if size == 8 else builder.unary(x86.LOAD, 4, builder.temporary(4), Operand(variable))
            )
        if fits_signed(constant, 31):
            return select_integer.add_constant(builder, size, builder.temporary(size), variable, -constant)
        return builder.modify_by(x86.SUB, size, builder.temporary(size), variable, constant)

    def _branch(self, condition: i64) -> None:
        self._builder.emit(x86.BRANCH, 0).condition = condition

    def branch_on(self, condition: i64) -> None:
        self._branch(select_flags.set_flags(self._builder, condition))

    def branch_on_comparison(self, variable: i64, size: i64, predicate: i64, constant: i64) -> None:
        select_flags.compare_with(self._builder, Operand(variable), size, constant)
        self._branch(select_flags.integer_condition(predicate))

    def branch_on_membership(self, variable: i64, members: i64) -> None:
        self._branch(select_flags.test_bit(self._builder, self._builder.integer(members, 8), variable, 8))

    def _canary(self) -> i64:
        canary = self._builder.temporary(8)
        instruction = self._builder.emit(x86.LOAD_THREAD_WORD, 8)
        instruction.imm = _CANARY_OFFSET
        self._builder.define(instruction, canary, DST)
        return canary

    def store_guard(self, slot: i64) -> None:
        self._builder.effect(x86.STORE, 8, self._canary(), in_slot(slot))

    def branch_on_broken_guard(self, slot: i64) -> None:
        self._builder.effect(x86.CMP, 8, self._canary(), in_slot(slot))
        self._branch(x86.NOT_EQUAL)

    def jump_through_table(self, variable: i64, table: i64) -> None:
        builder = self._builder
        start = builder.symbol_address(OWN_CONSTANTS, table)
        instruction = builder.emit(x86.JUMP_TABLE, 8)
        instruction.imm = table
        builder.use(instruction, start, BASE)
        builder.use(instruction, variable, INDEX)
        builder.define(instruction, builder.temporary(8), DST | EARLY)

    def jump_to_address(self, variable: i64) -> None:
        self._builder.use(self._builder.emit(x86.JUMP_INDIRECT, 8), variable, B)

    def trap(self) -> None:
        self._builder.raw(x86.UD2)

    def call_instruction(self, symbol: i64, tail: bool) -> Instruction:
        if symbol == NONE:
            return Instruction(x86.JUMP_INDIRECT if tail else x86.CALL_INDIRECT, 8)
        instruction = Instruction(x86.TAIL_CALL if tail else x86.CALL, 8)
        instruction.symbol = symbol
        if symbol >= 0:
            callee = self._builder.module.globals[symbol]
            if callee.attributes.function.flags & attribute.NON_LAZY_BIND:
                instruction.imm = 0 if binds_locally(callee, self._builder.output) else 1
        return instruction

    def exempt_from_tracking(self, call: Instruction) -> None:
        call.op = x86.CALL if call.op == x86.CALL_INDIRECT else x86.TAIL_CALL

    def return_instruction(self) -> Instruction:
        instruction = Instruction(x86.RAW, 1)
        instruction.imm = x86.RET
        return instruction

    def slot_contents(self, slot: i64, type: Type) -> i64:
        kind = kind_of(type)
        instruction = Instruction(load_opcode(kind), kind & WIDTH)
        instruction.slot = slot
        return self._builder.rebuilt(kind, instruction, True)

    def store(self, variable: i64, size: i64, slot: i64, offset: i64) -> None:
        select_stack.store_argument(self._builder, variable, size, slot, offset)

    def load(self, pointer: i64, size: i64, offset: i64) -> i64:
        builder = self._builder
        place = builder.address(pointer)
        place.offset += offset
        kind: i64 = VECTOR_BANK | size if size > 8 else i64(8)
        return builder.unary(
            load_opcode(kind) if size >= 4 else i64(x86.ZERO_EXTEND), size, builder.temporary(kind), place
        )

    def copy_large_argument(self, variable: i64, size: i64, offset: i64) -> None:
        select_stack.copy_by_string(self._builder, variable, size, offset)

    def align_down(self, result: i64, variable: i64, alignment: i64) -> None:
        self._builder.modify_by(x86.AND, 8, result, variable, -alignment)

    def grow_stack(self, probes: bool) -> Instruction:
        instruction = self._builder.emit(x86.GROW_STACK, 8)
        instruction.imm = 1 if probes else 0
        return instruction

    def push_x87(self, identity: i64) -> None:
        select_x87.push(self._builder, identity)

    def pop_x87(self, variable: i64) -> None:
        select_x87.pop(self._builder, variable, X86_FP80)
