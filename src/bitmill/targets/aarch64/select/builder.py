"""AArch64 constants, and the usual shapes of instructions."""

from typing import Final, final

from librt.strings import read_i64_le
from mypy_extensions import i64

from bitmill.codegen.emit.attachments import Attachments
from bitmill.codegen.emit.compiled import OWN_CONSTANTS
from bitmill.codegen.select.builder import Builder
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.values import Value
from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import Instruction
from bitmill.mir.opcodes import NOTHING
from bitmill.mir.operands import CONSTRAINTS, DEFINES, DST, HINTED, INDEX, ROLE, A, B, vreg_of
from bitmill.mir.registers import VECTOR_SIZE, WIDTH, WORD
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NO_IDS, NONE, Stack, grown
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.immediates import (
    SUM_BITS,
    bit_field,
    float_immediate,
    halves_unlike,
    logical_immediate,
    low_bits,
    vector_immediate,
)
from bitmill.targets.aarch64.registers import ZR
from bitmill.targets.aarch64.select.fields import FieldCounter

ZERO: Final = -2
"""Stands for the zero register where a virtual register is expected."""


@final
class AArch64Builder(Builder):
    """Builds AArch64 code."""

    def __init__(
        self, module: Module, output: i64, machine: MachineFunction, attachments: Attachments
    ) -> None:
        super().__init__(module, output, machine, attachments)
        self.clears_upper_half = True
        self.loose_bits: Final[set[int]] = set()  # the i1 parameters and results of which just bit 0 is read
        # Of the current block, as numbers of instructions with the earliest last.
        self.candidates: Final = Stack()  # the comparisons and pointer steps that `combine` may merge away
        self.later_accesses: Final = Stack()  # the loads and stores that `pairs` may merge with the next
        self.later_epoch: i64 = NONE  # the epoch just before those
        self.list_end: i64 = 0  # where the latest list of registers ended; see `register_lists`
        self._signed_loads: Final = Stack()  # the loads whose users want them sign-extended
        self._load_opcodes = NO_IDS  # by id: NONE, but for those
        self.fields: Final = FieldCounter()

    def start(self, function: Function) -> None:
        Builder.start(self, function)
        self.loose_bits.clear()
        self.candidates.size = self.later_accesses.size = self.list_end = 0
        while self._signed_loads.size:
            self._load_opcodes[self._signed_loads.pop()] = NONE
        self.fields.reset()

    def integer(self, value: i64, size: i64) -> i64:
        return self.shared(a64.CONSTANT, size, value)

    def vector_constant(self, data: bytes, register_class: i64) -> i64:
        width = register_class & WIDTH
        data = data.ljust(width, b"\0")
        whole = data * (VECTOR_SIZE // width)
        bits, is_scalar = read_i64_le(whole, 0), width < VECTOR_SIZE
        remat = self.machine.new_instruction(a64.FMOV_IMMEDIATE, width)
        if is_scalar and (fields := float_immediate(bits if width == 8 else bits >> 32, width)) != NONE:
            remat.variant = fields
        elif (fields := vector_immediate(whole)) != NONE:
            remat.op, remat.variant = a64.MOVI, fields
        elif is_scalar and halves_unlike(bits, width, 0) <= 2:
            remat.op, remat.imm = a64.FLOAT_CONSTANT, bits
        else:
            remat.op, remat.symbol, remat.offset = (
                a64.LOAD_LITERAL,
                OWN_CONSTANTS,
                self.attachments.literal(data),
            )
        return self.rematerialised(register_class, remat)

    def symbol_address(self, symbol: i64, offset: i64) -> i64:
        return self.shared(a64.SYMBOL_ADDRESS, WORD, 0, symbol, offset)

    def table_entry(self, symbol: i64) -> i64:
        return self.shared(a64.LOAD_GOT, WORD, 0, symbol)

    def page(self, symbol: i64, offset: i64) -> i64:
        """Return a rematerialisable virtual register for the page that an address lies in."""
        return self.shared(a64.PAGE, WORD, 0, symbol, offset)

    def slot_address(self, slot: i64, offset: i64) -> i64:
        remat = self.machine.new_instruction(a64.SLOT_ADDRESS, WORD)
        remat.slot, remat.offset = slot, offset
        return self.rematerialised(WORD, remat)

    def displaced(self, base: i64, offset: i64) -> i64:
        return self.add_constant(8, self.temporary(8), base, offset)

    def register_or_zero(self, id: i64) -> i64:
        """Return a value for a field in which 31 is the zero register."""
        value = self.values[id]
        return i64(ZERO) if value.op == op.INTEGER and value.imm == 0 else self.register(id)

    def compute(
        self, opcode: i64, size: i64, result: i64, a: i64, b: i64 = NONE, fields: i64 = 0, third: i64 = NONE
    ) -> i64:
        """Emit an instruction with these registers, each of which may be ZERO or NONE, and return `result`."""
        instruction = self.emit(opcode, size)
        instruction.variant = fields
        self.read(instruction, a, A, a64.N_SHIFT)
        self.read(instruction, b, B, a64.M_SHIFT)
        self.read(instruction, third, INDEX, a64.A_SHIFT)
        if result >= 0:
            self.define(instruction, result, DST | HINTED if instruction.end else DST)
        elif result == ZERO:
            instruction.variant |= ZR
        return result

    def read(self, instruction: Instruction, vreg: i64, role: i64, shift: i64) -> None:
        """Fill the register field that starts at bit `shift`."""
        if vreg >= 0:
            self.use(instruction, vreg, role)
        elif vreg == ZERO:
            instruction.variant |= ZR << shift

    def compare(self, opcode: i64, size: i64, a: i64, b: i64, fields: i64 = 0) -> None:
        """Emit a sum or difference that only sets the flags."""
        self.compute(opcode, size, ZERO, a, b, fields)
        self.candidates.push(self.anchor.previous.number)

    def vreg_in(self, instruction: Instruction, role: i64) -> i64:
        """Return the virtual register that an instruction has in a role, or NONE."""
        for index in range(instruction.first, instruction.end):
            if self.machine.operands.items[index] & ROLE == role:
                return vreg_of(self.machine.operands.items[index])
        return NONE

    def inherit(self, instruction: Instruction, first: i64, end: i64, defines: i64) -> None:
        """Give an instruction the uses, or with DEFINES the definitions, in a stretch of the pool."""
        for index in range(first, end):
            operand = self.machine.operands.items[index]
            if operand & DEFINES == defines:
                self.machine.add_operand(instruction, vreg_of(operand), operand & CONSTRAINTS)

    def drop(self, instruction: Instruction) -> None:
        """Take back an instruction. Nothing more may be emitted for the current IR instruction."""
        instruction.unlink()
        instruction.op = NOTHING

    def add_constant(self, size: i64, result: i64, vreg: i64, constant: i64) -> i64:
        """Emit a sum with any constant."""
        if not fits_signed(constant, 2 * SUM_BITS):
            return self.compute(a64.ADD, size, result, vreg, self.integer(constant, size))
        instruction = self.emit(a64.ADD_CONSTANT, size)
        instruction.imm = constant
        self.use(instruction, vreg, A)
        self.define(instruction, result, DST | HINTED)
        return result

    def mask(self, size: i64, result: i64, vreg: i64, mask: i64) -> i64:
        """Emit an AND with any constant. If the result is ZERO, it sets the flags."""
        if mask >> 32 == 0 and logical_immediate(mask, 4) != NONE:
            size = 4  # which clears the upper half
        fields = logical_immediate(mask, size)
        if fields == NONE:
            opcode = a64.ANDS if result == ZERO else a64.AND
            return self.compute(opcode, size, result, vreg, self.integer(mask, size))
        opcode = a64.ANDS_IMMEDIATE if result == ZERO else a64.AND_IMMEDIATE
        return self.compute(opcode, size, result, vreg, NONE, fields)

    def extract(self, signed: bool, size: i64, result: i64, vreg: i64, start: i64, width: i64) -> i64:
        """Emit a bit field, extended to `size`."""
        fields = bit_field(start, start + width - 1)
        return self.compute(a64.SBFM if signed else a64.UBFM, size, result, vreg, NONE, fields)

    def deposit(self, signed: bool, size: i64, result: i64, vreg: i64, start: i64, width: i64) -> i64:
        """Emit a register's low bits, extended and shifted left to `start`."""
        fields = bit_field(-start & (8 * size - 1), min(width, 8 * size - start) - 1)
        return self.compute(a64.SBFM if signed else a64.UBFM, size, result, vreg, NONE, fields)

    def is_lone_load(self, id: i64) -> bool:
        """Whether a value is a load whose only user may choose how it is extended."""
        value = self.values[id]
        return value.op == op.LOAD and value.uses == 1 and not value.has_effect() and value.type.bits > 1

    def extend_load(self, id: i64, opcode: i64) -> None:
        """Have a lone load, which has yet to be selected, use an instruction that extends the sign."""
        if id >= len(self._load_opcodes):
            self._load_opcodes = grown(self._load_opcodes, id + 1)
        self._load_opcodes[id] = opcode
        self._signed_loads.push(id)

    def integer_load_opcode(self, load: Value) -> i64:
        """Return the instruction that extends a load as its user wants."""
        if load.flags & op.SIGN_ABOVE:
            return a64.LOAD_SIGNED_64
        is_signed = load.id < len(self._load_opcodes) and self._load_opcodes[load.id] != NONE
        return self._load_opcodes[load.id] if is_signed else i64(a64.LOAD)

    def is_extended(self, id: i64, signed: bool) -> bool:
        """Whether `extended` needs no instruction."""
        if not signed:
            return self.is_zero_extended(id)
        code = self.values[id].op
        return code == op.SEXT or code == op.ASHR or self.is_lone_load(id)

    def extended(self, id: i64, signed: bool) -> i64:
        """Return an integer of fewer than 32 bits extended to 32."""
        value = self.values[id]
        bits = value.type.bits
        if value.op == op.INTEGER:
            return self.integer(
                value.imm & low_bits(bits) if not signed else -value.imm if bits == 1 else value.imm, 4
            )
        if not self.is_extended(id, signed):
            return self.extract(signed, 4, self.temporary(4), self.register(id), 0, bits)
        if signed and value.op == op.LOAD:
            self.extend_load(id, a64.LOAD_SIGNED_32)
        return self.register(id)
