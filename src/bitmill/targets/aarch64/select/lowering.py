"""Send each operation to the function that selects it, and supply the pieces of branches and calls."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.emit.compiled import OWN_CONSTANTS
from bitmill.codegen.select.builder import class_of
from bitmill.codegen.select.lowering import Lowering
from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.attributes import NO_IMPLICIT_FLOAT
from bitmill.ir.types import FLOAT_KIND, Type
from bitmill.ir.values import Value
from bitmill.mir.function import MachineBlock
from bitmill.mir.instruction import Instruction
from bitmill.mir.operands import BASE, DST, EARLY, INDEX, A, B
from bitmill.mir.registers import WORD
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.registers import AAPCS64, SP
from bitmill.targets.aarch64.select.addresses import access_at, access_slot
from bitmill.targets.aarch64.select.atomic import (
    select_atomic_pair,
    select_atomic_update,
    select_compare_exchange,
    select_fence,
)
from bitmill.targets.aarch64.select.bits import select_bit_order, select_extension, select_logic, select_shift
from bitmill.targets.aarch64.select.branches import branch_on_bit, branch_on_flags, select_branch
from bitmill.targets.aarch64.select.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.select.choice import select_choice
from bitmill.targets.aarch64.select.combine import combine
from bitmill.targets.aarch64.select.effects import select_effect
from bitmill.targets.aarch64.select.flags import select_boolean
from bitmill.targets.aarch64.select.floats import FLOAT_OPCODES, select_bitcast, select_float
from bitmill.targets.aarch64.select.integer import (
    select_add,
    select_address,
    select_divide,
    select_multiply,
    select_multiply_high,
    select_subtract,
)
from bitmill.targets.aarch64.select.memory import (
    load_piece,
    select_load,
    select_prefetch,
    select_store,
    store_opcode,
)
from bitmill.targets.aarch64.select.stack import select_frame_access, select_thread_local, select_va_start
from bitmill.targets.aarch64.select.vector import select_vector


@final
class AArch64Lowering(Lowering):
    """Selects AArch64 instructions."""

    def __init__(self, builder: AArch64Builder) -> None:
        super().__init__(builder, AAPCS64)
        self._builder: Final = builder

    def select(self, value: Value) -> None:
        builder, code = self._builder, value.op
        if code == op.LOAD:
            select_load(builder, value)
        elif code == op.STORE:
            select_store(builder, value)
        elif code == op.ADDRESS:
            select_address(builder, value)
        elif code == op.ADD:
            select_add(builder, value)
        elif code in (op.AND, op.OR, op.XOR):
            select_logic(builder, value)
        elif code in (op.ZEXT, op.SEXT, op.TRUNC):
            select_extension(builder, value)
        elif code == op.SELECT:
            select_choice(builder, value)
        elif code in (op.SHL, op.LSHR, op.ASHR, op.ROTATE_LEFT, op.ROTATE_RIGHT):
            select_shift(builder, value)
        elif code == op.SUB:
            select_subtract(builder, value)
        elif code in (op.ICMP, op.FCMP, op.OVERFLOWS):
            select_boolean(builder, value)
        elif code in (op.TARGET_OPERATION, op.EXTRACT_ELEMENT, op.INSERT_ELEMENT):
            select_vector(builder, value)
        elif code == op.MUL:
            select_multiply(builder, value)
        else:
            self._select_rare(value)

    def _select_rare(self, value: Value) -> None:
        builder, code = self._builder, value.op
        if code in (op.MUL_HIGH_UNSIGNED, op.MUL_HIGH_SIGNED):
            select_multiply_high(builder, value)
        elif code in (op.UDIV, op.SDIV, op.UREM, op.SREM):
            select_divide(builder, value)
        elif code in (op.BYTE_SWAP, op.BIT_REVERSE, op.LEADING_ZEROS, op.TRAILING_ZEROS):
            select_bit_order(builder, value)
        elif code == op.BITCAST:
            select_bitcast(builder, value)
        elif code in FLOAT_OPCODES:
            select_float(builder, value)
        elif code == op.THREAD_LOCAL:
            select_thread_local(builder, value)
        elif code == op.ATOMIC_RMW:
            select_atomic_update(builder, value)
        elif code == op.CMPXCHG:
            select_compare_exchange(builder, value)
        elif code == op.ATOMIC_PAIR:
            select_atomic_pair(builder, value)
        elif code == op.TARGET_EFFECT:
            select_effect(builder, value)
        elif code == op.FENCE:
            select_fence(builder, value)
        elif code == op.PREFETCH:
            select_prefetch(builder, value)
        elif code == op.VA_START:
            select_va_start(builder, value, self.parameters, self.register_area)
        elif code == op.TRAP:
            builder.emit(a64.DEBUG_TRAP if value.imm else a64.TRAP, 0)
        elif code in (op.STACK_SAVE, op.STACK_RESTORE, op.FRAME_ADDRESS, op.RETURN_ADDRESS):
            select_frame_access(builder, value)
        else:
            raise unsupported(f"the instruction with record code {value.aux}")

    def refine(self, code: MachineBlock) -> None:
        self._builder.later_accesses.clear()
        combine(self._builder)

    def extend(self, id: i64, signed: bool) -> i64:
        return self._builder.extended(id, signed)

    def truncate_to_bit(self, result: i64, vreg: i64) -> None:
        if result in self._builder.loose_bits:
            self._builder.copy(result, vreg)
        else:
            self._builder.mask(4, result, vreg, 1)

    def branch_on(self, id: i64) -> None:
        select_branch(self._builder, id)

    def branch_on_membership(self, id: i64, members: i64) -> None:
        builder = self._builder
        branch_on_bit(builder, 8, builder.integer(members, 8), self._low_part(id, 8), a64.NE)

    def _low_part(self, id: i64, bits: i64) -> i64:
        """Return a register that has so many of a value's low bits."""
        value = self._builder.values[id]
        is_needless = value.op == op.ZEXT and self._builder.values[value.a].type.bits >= bits
        return self._builder.register(value.a if is_needless else id)

    def _read_word(self, slot: i64) -> i64:
        """Return the canary in a slot, or with NONE, the true one."""
        builder = self._builder
        if slot == NONE:
            guard = builder.far_address(builder.attachments.runtime_symbol(b"__stack_chk_guard"))
            load = access_at(builder, a64.LOAD, WORD, guard, 0)
        else:
            load = access_slot(builder, a64.LOAD, WORD, slot, 0)
        word = builder.temporary(WORD)
        builder.define(load, word, DST)
        return word

    def store_guard(self, slot: i64) -> None:
        self.store(self._read_word(NONE), WORD, slot, 0)

    def branch_on_broken_guard(self, slot: i64) -> None:
        self._builder.compute(a64.SUBS, WORD, ZERO, self._read_word(NONE), self._read_word(slot))
        branch_on_flags(self._builder, a64.NE)

    def jump_through_table(self, id: i64, table: i64) -> None:
        builder = self._builder
        start, vreg = builder.symbol_address(OWN_CONSTANTS, table), self._low_part(id, 32)
        instruction = builder.emit(a64.JUMP_TABLE, 8)
        builder.use(instruction, start, BASE)
        builder.use(instruction, vreg, INDEX)

    def jump_to_address(self, vreg: i64) -> None:
        self._builder.use(self._builder.emit(a64.JUMP, 8), vreg, B)

    def trap(self) -> None:
        self._builder.emit(a64.TRAP, 0)

    def emit_call(self, symbol: i64, is_tail: bool) -> Instruction:
        instruction = self._builder.emit(a64.JUMP if is_tail else a64.CALL, 8)
        instruction.symbol = symbol
        return instruction

    def emit_return(self) -> Instruction:
        return self._builder.emit(a64.RET, 0)

    def emit_popping_return(self) -> Instruction:
        return self._builder.emit(a64.POPPING_RETURN, 0)

    def slot_contents(self, slot: i64, type: Type) -> i64:
        remat = self._builder.machine.new_instruction(a64.load_opcode(type.kind >= FLOAT_KIND), type.size)
        remat.slot = slot
        return self._builder.rematerialised(class_of(type), remat, True)

    def store(self, vreg: i64, size: i64, slot: i64, offset: i64) -> None:
        instruction = access_slot(self._builder, store_opcode(self._builder, vreg), size, slot, offset)
        self._builder.use(instruction, vreg, A)
        if slot == NONE:
            instruction.base = SP

    def load(self, id: i64, size: i64, offset: i64) -> i64:
        return load_piece(self._builder, id, size, offset)

    def copy_large_argument(self, vreg: i64, size: i64, offset: i64) -> None:
        builder = self._builder
        if builder.function.attributes.function.flags & NO_IMPLICIT_FLOAT:
            raise unsupported("a large byval argument under -mno-implicit-float")
        instruction = builder.emit(a64.COPY_LOOP, 8)
        instruction.imm, instruction.offset = size, offset
        builder.use(instruction, vreg, A)
        builder.define(instruction, builder.temporary(8), DST | EARLY)

    def align_down(self, result: i64, vreg: i64, alignment: i64) -> None:
        self._builder.mask(8, result, vreg, -alignment)

    def grow_stack(self, probes: bool) -> Instruction:
        instruction = self._builder.emit(a64.GROW_STACK, 8)
        instruction.variant = a64.PROBES if probes else 0
        return instruction
