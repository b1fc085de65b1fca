"""Route each operation to its selection, and supply the pieces of branches and calls."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.binding import binds_locally
from bitmill.codegen.emit.compiled import OWN_CONSTANTS
from bitmill.codegen.select.builder import class_of
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.select.operand import Operand
from bitmill.errors import unsupported
from bitmill.ir import attributes as attribute
from bitmill.ir import opcodes as op
from bitmill.ir.types import I1, PTR, X86_FP80, Type
from bitmill.ir.values import Value
from bitmill.mir.instruction import Instruction
from bitmill.mir.operands import BASE, DST, EARLY, INDEX, ROLE, B, vreg_of
from bitmill.mir.registers import VECTOR_CLASS, WIDTH
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.forms import load_opcode
from bitmill.targets.x86_64.registers import SYSTEM_V
from bitmill.targets.x86_64.select import (
    atomic,
    carries,
    conditions,
    floats,
    fusion,
    integer,
    lanes,
    masked,
    memory,
    products,
    stack,
    vector,
    x87,
)
from bitmill.targets.x86_64.select.builder import X86Builder

_CANARY_OFFSET: Final = 0x28  # in the thread control block


def _select_native(builder: X86Builder, value: Value) -> None:
    if value.type is I1:
        conditions.select_boolean(builder, value)
    elif value.aux & sse.MASKED:
        masked.select_load(builder, value)
    elif value.aux & sse.FUSED:
        fusion.select_fused(builder, value)
    else:
        vector.select_operation(builder, value)


@final
class X86Lowering(Lowering):
    """Selects x86-64 instructions."""

    def __init__(self, builder: X86Builder) -> None:
        super().__init__(builder, SYSTEM_V)
        self._builder: Final = builder

    def select(self, value: Value) -> None:
        builder, code = self._builder, value.op
        if value.flags & (op.IN_FS | op.IN_GS):
            self._select_in_segment(value)
        elif code == op.LOAD:
            memory.select_load(builder, value)
        elif code == op.STORE:
            memory.select_store(builder, value)
        elif code == op.ADD:
            integer.select_add(builder, value)
        elif code == op.ADDRESS:
            integer.select_address(builder, value)
        elif code in (op.AND, op.OR, op.XOR):
            integer.select_logic(builder, value)
        elif code in (op.SEXT, op.ZEXT):
            integer.select_extension(builder, value)
        elif code in (op.SHL, op.LSHR, op.ASHR, op.ROTATE_LEFT, op.ROTATE_RIGHT):
            integer.select_shift(builder, value)
        elif code == op.SELECT:
            conditions.select_choice(builder, value)
        elif code == op.SUB:
            integer.select_subtract(builder, value)
        elif code in (op.ICMP, op.FCMP, op.OVERFLOWS):
            conditions.select_boolean(builder, value)
        elif code == op.MUL:
            products.select_multiply(builder, value)
        else:
            self._select_uncommon(builder, value, code)

    def _select_in_segment(self, access: Value) -> None:
        """Select an access at a register of its own, and give a prefix to each instruction that has that as its base."""
        builder, prefix = self._builder, x86.FS_PREFIX if access.flags & op.IN_FS else x86.GS_PREFIX
        address = builder.function.new(op.RESULT, PTR)
        builder.values = builder.function.values
        address.vreg = builder.copy(builder.temporary(PTR.size), builder.register(access.a))
        access.a, access.flags = address.id, access.flags & ~(op.IN_FS | op.IN_GS)
        instruction, end = builder.anchor.previous, builder.anchor
        self.select(access)
        while (instruction := instruction.next) is not end:
            for operand in builder.machine.operands_of(instruction):
                if operand & ROLE == BASE and vreg_of(operand) == address.vreg:
                    instruction.op, instruction.variant = instruction.op | x86.SEGMENTED, prefix

    def _select_uncommon(self, builder: X86Builder, value: Value, code: i64) -> None:
        if value.flags & op.CONTRACT and fusion.contract(builder, value):
            return
        if code == op.TARGET_OPERATION:
            _select_native(builder, value)
        elif code in (
            op.FADD,
            op.FSUB,
            op.FMUL,
            op.FDIV,
            op.FNEG,
            op.FABS,
            op.SQRT,
            op.SITOFP,
            op.FPTOSI,
            op.FPEXT,
            op.FPTRUNC,
        ):
            floats.select_float(builder, value)
        elif code == op.TRUNC:
            self.truncate_to_bit(builder.result(value), builder.register(value.a))
        elif code == op.BITCAST:
            floats.select_bitcast(builder, value)
        elif code == op.EXTRACT_ELEMENT:
            lanes.select_extract(builder, value)
        elif code == op.INSERT_ELEMENT:
            lanes.select_insert(builder, value)
        elif code in (op.UDIV, op.SDIV, op.UREM, op.SREM):
            products.select_divide(builder, value)
        elif code in (op.MUL_HIGH_UNSIGNED, op.MUL_HIGH_SIGNED):
            products.select_multiply_high(builder, value)
        elif code in (op.POPULATION_COUNT, op.LEADING_ZEROS, op.TRAILING_ZEROS):
            integer.select_bit_count(builder, value)
        elif code == op.BYTE_SWAP:
            memory.select_byte_swap(builder, value)
        else:
            self._select_system(builder, value, code)

    def _select_system(self, builder: X86Builder, value: Value, code: i64) -> None:
        if code == op.THREAD_LOCAL:
            stack.select_thread_local(builder, value)
        elif code == op.ATOMIC_RMW:
            atomic.select_atomic_update(builder, value)
        elif code == op.CMPXCHG:
            atomic.select_compare_exchange(builder, value)
        elif code == op.ATOMIC_PAIR:
            atomic.select_atomic_pair(builder, value)
        elif code == op.FENCE:
            atomic.select_fence(builder, value)
        elif code == op.PREFETCH:
            memory.select_prefetch(builder, value)
        elif code == op.TARGET_EFFECT and (value.aux == x86.SET_JUMP or value.aux == x86.LONG_JUMP):
            stack.select_nonlocal_jump(builder, value)
        elif code == op.TARGET_EFFECT and value.aux == x86.CARRY_CHAIN:
            carries.select_chain(builder, value)
        elif code == op.TARGET_EFFECT and value.aux & sse.MASKED:
            masked.select_store(builder, value)
        elif code == op.TARGET_EFFECT:
            vector.select_effect(builder, value)
        elif code == op.VA_START:
            stack.select_va_start(builder, value, self.parameters, self.register_area)
        elif code == op.TRAP:
            builder.emit(x86.INT3 if value.imm else x86.UD2, 0)
        elif code in (op.STACK_SAVE, op.STACK_RESTORE, op.FRAME_ADDRESS, op.RETURN_ADDRESS):
            stack.select_frame_access(builder, value)
        else:
            raise unsupported(f"the instruction with record code {value.aux}")

    def extend(self, id: i64, signed: bool) -> i64:
        return self._builder.extended(id, signed)

    def truncate_to_bit(self, result: i64, vreg: i64) -> None:
        self._builder.modify_by(x86.AND, 4, result, vreg, 1)

    def _branch(self, condition: i64) -> None:
        self._builder.emit(x86.BRANCH, 0).condition = condition

    def branch_on(self, id: i64) -> None:
        builder = self._builder
        condition = memory.update_and_test(builder, builder.values[id])
        if condition == NONE:
            builder.read_low_byte(id)
            condition = conditions.set_flags(builder, id)
        self._branch(condition)

    def branch_on_membership(self, id: i64, members: i64) -> None:
        builder = self._builder
        self._branch(conditions.test_bit(builder, builder.integer(members, 8), builder.register(id), 8))

    def _canary(self) -> i64:
        canary = self._builder.temporary(8)
        instruction = self._builder.emit(x86.LOAD_THREAD_WORD, 8)
        instruction.offset = _CANARY_OFFSET
        self._builder.define(instruction, canary, DST)
        return canary

    def store_guard(self, slot: i64) -> None:
        self._builder.effect(x86.STORE, 8, self._canary(), self._builder.in_slot(slot))

    def branch_on_broken_guard(self, slot: i64) -> None:
        self._builder.effect(x86.CMP, 8, self._canary(), self._builder.in_slot(slot))
        self._branch(x86.NOT_EQUAL)

    def jump_through_table(self, id: i64, table: i64) -> None:
        builder = self._builder
        start, index = builder.symbol_address(OWN_CONSTANTS, table), builder.register(id)
        instruction = builder.emit(x86.JUMP_TABLE, 8)
        builder.use(instruction, start, BASE)
        builder.use(instruction, index, INDEX)
        builder.define(instruction, builder.temporary(8), DST | EARLY)

    def jump_to_address(self, vreg: i64) -> None:
        self._builder.use(self._builder.emit(x86.JUMP_INDIRECT, 8), vreg, B)

    def trap(self) -> None:
        self._builder.emit(x86.UD2, 0)

    def emit_call(self, symbol: i64, is_tail: bool) -> Instruction:
        builder = self._builder
        call = builder.emit(i64(x86.TAIL_CALL) if is_tail else i64(x86.CALL), 8)
        call.symbol = symbol
        if symbol >= 0:
            callee = builder.module.globals[symbol]
            if callee.attributes.function.flags & attribute.NON_LAZY_BIND and not binds_locally(
                callee, builder.output
            ):
                call.variant = x86.THROUGH_GOT
        return call

    def callee_in_memory(self, id: i64) -> Operand | None:
        builder = self._builder
        return builder.unindexed_address(builder.values[id].a) if builder.is_foldable_load(id) else None

    def emit_call_through(self, place: Operand) -> Instruction:
        call = self._builder.emit(x86.CALL, 8)
        call.variant, call.symbol, call.offset = x86.THROUGH_MEMORY, place.symbol, place.offset
        return call

    def exempt_from_tracking(self, call: Instruction) -> None:
        call.variant |= x86.UNTRACKED

    def emit_return(self) -> Instruction:
        return self._builder.emit(x86.RET, 0)

    def emit_popping_return(self) -> Instruction:
        return self._builder.emit(x86.POPPING_RETURN, 0)

    def push_result(self, id: i64) -> None:
        x87.push(self._builder, id)

    def pop_result(self, vreg: i64) -> None:
        x87.pop(self._builder, vreg, X86_FP80)

    def slot_contents(self, slot: i64, type: Type) -> i64:
        register_class = class_of(type)
        remat = self._builder.machine.new_instruction(load_opcode(register_class), register_class & WIDTH)
        remat.slot = slot
        return self._builder.rematerialised(register_class, remat, True)

    def store(self, vreg: i64, size: i64, slot: i64, offset: i64) -> None:
        stack.store_argument(self._builder, vreg, size, slot, offset)

    def load(self, id: i64, size: i64, offset: i64) -> i64:
        builder = self._builder
        place = builder.address(id)
        place.offset += offset
        register_class: i64 = VECTOR_CLASS | size if size > 8 else i64(8)
        return builder.unary(
            load_opcode(register_class) if size >= 4 else i64(x86.ZERO_EXTEND),
            size,
            builder.temporary(register_class),
            place,
        )

    def copy_large_argument(self, vreg: i64, size: i64, offset: i64) -> None:
        stack.copy_by_string(self._builder, vreg, size, offset)

    def align_down(self, result: i64, vreg: i64, alignment: i64) -> None:
        self._builder.modify_by(x86.AND, 8, result, vreg, -alignment)

    def grow_stack(self, probes: bool) -> Instruction:
        instruction = self._builder.emit(x86.GROW_STACK, 8)
        instruction.variant = x86.PROBES if probes else 0
        return instruction
