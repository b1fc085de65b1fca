"""x86-64 operands: constants, addressing modes, and the usual shapes of instructions."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.compiled import OWN_CONSTANTS
from bitmill.codegen.machine import (
    COMMUTES,
    DST,
    FOLDS,
    NEAR,
    SCRATCH_SLOT,
    TIED,
    WIDTH,
    A,
    B,
    Instruction,
    MachineFunction,
)
from bitmill.codegen.select.builder import SYMBOL_OFFSET_BITS, Builder, is_fixed_object
from bitmill.codegen.select.operand import Operand, at
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.values import Value
from bitmill.support.bits import exponent_of, fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import by_immediate, with_immediate

_OFFSET_BITS: Final = 30  # so that a frame offset or a second displacement can still be added
_LONGEST_CHAIN: Final = 6  # of address computations that fold into one operand


def load_opcode(kind: i64) -> i64:
    """Return the instruction that loads a whole virtual register."""
    if kind <= WIDTH:
        return x86.LOAD
    return x86.LOAD_UNALIGNED if kind & WIDTH == 16 else x86.LOAD_SCALAR


def store_opcode(kind: i64) -> i64:
    """Return the instruction that stores a whole virtual register."""
    if kind <= WIDTH:
        return x86.STORE
    return x86.STORE_UNALIGNED if kind & WIDTH == 16 else x86.STORE_SCALAR


@final
class X86Builder(Builder):
    """Builds x86-64 code."""

    def __init__(self, module: Module, output: i64, function: Function, machine: MachineFunction) -> None:
        super().__init__(module, output, function, machine)
        self._scratch: i64 = NONE

    def symbol_address(self, symbol: i64, offset: i64) -> i64:
        instruction = Instruction(x86.LEA, 8)
        instruction.symbol = symbol
        instruction.offset = offset
        return self.rebuilt(8, instruction)

    def table_entry(self, symbol: i64) -> i64:
        instruction = Instruction(x86.LOAD_GOT, 8)
        instruction.symbol = symbol
        return self.rebuilt(8, instruction)

    def integer(self, value: i64, size: i64) -> i64:
        instruction = Instruction(x86.LOAD_IMMEDIATE, size)
        instruction.imm = value
        return self.rebuilt(size, instruction)

    def vector_constant(self, data: bytes, kind: i64) -> i64:
        width = kind & WIDTH
        data = data.ljust(width, b"\0")
        if data in (bytes(width), b"\xff" * width):
            instruction = Instruction(x86.VECTOR_FILL, width)
            instruction.imm = -1 if data[0] else 0
            return self.rebuilt(kind, instruction)
        instruction = Instruction(load_opcode(kind), width)
        instruction.symbol = OWN_CONSTANTS
        instruction.offset = self.literal(data)
        return self.rebuilt(kind, instruction, True)

    def slot_address(self, slot: i64, offset: i64) -> i64:
        instruction = Instruction(x86.LEA, 8)
        instruction.slot = slot
        instruction.offset = offset
        return self.rebuilt(8, instruction)

    def displaced(self, base: i64, offset: i64) -> i64:
        place = at(base, offset)
        if not fits_signed(offset, 32):
            place.index, place.offset = self.integer(offset, 8), 0
        return self.unary(x86.LEA, 8, self.temporary(8), place)

    def scratch_slot(self) -> i64:
        """Return 32 aligned bytes of the frame, for use within one IR instruction."""
        if self._scratch == NONE:
            self._scratch = self.machine.new_slot(SCRATCH_SLOT, 32, 16)
        return self._scratch

    def is_immediate(self, identity: i64) -> bool:
        """Whether a value fits a 32-bit immediate."""
        value = self.values[identity]
        return value.op == op.INTEGER and fits_signed(value.imm, 32)

    def source(self, identity: i64, size: i64) -> Operand:
        """Return a value as an `r/m` operand of `size` bytes: the memory, if it is a load that may fold."""
        if self.is_foldable_load(identity):
            load = self.values[identity]
            if load.type.size == size and (size < 16 or (load.imm >= 16 and load.type.bits == 128)):
                return self.address(load.a)
        return Operand(self.register(identity))

    def address(self, identity: i64) -> Operand:
        """Return the memory that a pointer points to."""
        return self.fold_address(Operand(), identity)

    def fold_address(self, place: Operand, identity: i64) -> Operand:
        """Add a pointer to an operand that has no base yet."""
        value = self.values[identity]
        for _ in range(_LONGEST_CHAIN):
            if value.op != op.ADDRESS or not self._absorbs(place, identity, value):
                break
            place.offset += value.imm
            if value.b != NONE:
                self.set_index(place, value.b, value.aux)
            identity = value.a
            value = self.values[identity]
        if is_fixed_object(value) and fits_signed(place.offset, SYMBOL_OFFSET_BITS - 4):
            place.slot = self.slot(identity)
        elif (
            place.index == NONE
            and self.is_near_symbol(value)
            and fits_signed(place.offset, SYMBOL_OFFSET_BITS)
        ):
            place.symbol = value.aux
            place.offset += value.imm
        else:
            place.base = self.register(identity)
        return place

    def _absorbs(self, place: Operand, identity: i64, address: Value) -> bool:
        if not fits_signed(address.imm, _OFFSET_BITS) or not fits_signed(place.offset, _OFFSET_BITS):
            return False
        if address.b == NONE:
            return is_fixed_object(self.values[address.a]) or self.is_foldable_address(identity, address)
        if place.index != NONE or not self.is_foldable_address(identity, address):
            return False
        return 0 <= exponent_of(address.aux) <= 3 or self.is_private(identity)

    def set_index(self, place: Operand, identity: i64, scale: i64) -> None:
        """Give an operand its index: a 64-bit value times any scale."""
        value = self.values[identity]
        if 0 < scale <= 8 and value.type.size == 8 and self._may_absorb_index(identity, value):
            amount = self.values[value.b].imm
            if value.op == op.SHL and 0 <= amount <= 3 and scale << amount <= 8:
                identity, scale = value.a, scale << amount
            elif value.op != op.SHL and fits_signed(amount, SYMBOL_OFFSET_BITS):
                identity = value.a
                place.offset += amount * scale
        place.index = self.register(identity)
        while place.shift < 3 and scale & 1 == 0 and scale != 0:
            place.shift += 1
            scale >>= 1
        if scale != 1:
            place.index = self.multiply(self.temporary(8), place.index, 8, scale)

    def _may_absorb_index(self, identity: i64, value: Value) -> bool:
        if not (
            value.op == op.ADD or value.op == op.SHL or (value.op == op.OR and value.flags & op.DISJOINT)
        ):
            return False
        usage = self.usage
        is_local = usage.block[identity] == self.source_block and usage.phi_uses[identity] == 0
        return is_local and self.values[value.b].op == op.INTEGER

    def multiply(self, result: i64, variable: i64, size: i64, factor: i64) -> i64:
        """Emit a product with a constant."""
        exponent = exponent_of(factor)
        if exponent > 1:
            return self.modify(by_immediate(x86.SHL, exponent), size, result, variable, exponent)
        if factor in (2, 3, 5, 9):
            place = at(variable)
            place.index, place.shift = variable, exponent_of(factor - 1)
            return self.unary(x86.LEA, size, result, place)
        if not fits_signed(factor, 32):
            return self.binary(x86.IMUL, size, result, variable, Operand(self.integer(factor, 8)), True)
        return self.unary(x86.IMUL_IMMEDIATE, size, result, Operand(variable), factor)

    def attach(self, instruction: Instruction, operand: Operand, folds: i64 = FOLDS) -> None:
        """Give an instruction its `r/m` operand. A register that has been spilled is read from its slot."""
        if operand.variable != NONE:
            self.use(instruction, operand.variable, B | folds)
        else:
            self.point(instruction, operand)

    def unary(self, opcode: i64, size: i64, result: i64, operand: Operand, imm: i64 = 0) -> i64:
        """Emit `result = op(operand)`."""
        instruction = self.emit(opcode, size)
        instruction.imm = imm
        self.attach(instruction, operand)
        self.define(instruction, result, DST | NEAR if operand.variable != NONE else DST)
        return result

    def binary(
        self,
        opcode: i64,
        size: i64,
        result: i64,
        left: i64,
        right: Operand,
        commutes: bool = False,
        imm: i64 = 0,
    ) -> i64:
        """Emit `result = left op right`, for an instruction that overwrites its first operand."""
        instruction = self.emit(opcode, size)
        instruction.imm = imm
        self.use(instruction, left, A | COMMUTES if commutes and right.variable != NONE else A)
        self.attach(instruction, right)
        self.define(instruction, result, DST | TIED)
        return result

    def modify(self, opcode: i64, size: i64, result: i64, variable: i64, imm: i64 = 0) -> i64:
        """Emit `result = op(variable, imm)`, for an instruction that overwrites its operand."""
        instruction = self.emit(opcode, size)
        instruction.imm = imm
        self.use(instruction, variable, A)
        self.define(instruction, result, DST | TIED)
        return result

    def modify_by(self, arithmetic: i64, size: i64, result: i64, variable: i64, constant: i64) -> i64:
        """Emit arithmetic with a constant of any size."""
        if fits_signed(constant, 32):
            return self.modify(with_immediate(arithmetic), size, result, variable, constant)
        return self.binary(
            arithmetic, size, result, variable, Operand(self.integer(constant, 8)), arithmetic != x86.SUB
        )

    def effect(self, opcode: i64, size: i64, variable: i64, operand: Operand, imm: i64 = 0) -> Instruction:
        """Emit an instruction with no result, such as a store or a comparison. `variable` may be NONE."""
        instruction = self.emit(opcode, size)
        instruction.imm = imm
        if variable != NONE:
            self.use(instruction, variable, A)
        self.attach(instruction, operand)
        return instruction

    def vector_to_integer(self, result: i64, variable: i64, size: i64) -> i64:
        """Emit a move of a vector register's low bytes."""
        instruction = self.emit(x86.MOVD_FROM_VECTOR, size)
        self.use(instruction, variable, A)
        self.define(instruction, result, DST)
        return result

    def raw(self, code: i64) -> Instruction:
        """Emit an instruction that has no operands."""
        instruction = self.emit(x86.RAW, raw_size(code))
        instruction.imm = code
        return instruction

    def extended(self, identity: i64, signed: bool) -> i64:
        """Return an integer of fewer than 32 bits extended to 32."""
        value = self.values[identity]
        if value.op == op.INTEGER:
            ones: i64 = (1 << value.type.bits) - 1
            return self.integer(value.imm & ones if not signed else -value.imm if ones == 1 else value.imm, 4)
        if not signed and self.is_zero_extended(identity):
            return self.register(identity)
        if value.type.bits == 1:
            return self.modify(x86.NEG, 4, self.temporary(4), self.register(identity))
        operand = self.source(identity, value.type.size)
        return self.unary(
            x86.SIGN_EXTEND if signed else x86.ZERO_EXTEND, value.type.size, self.temporary(4), operand
        )


def raw_size(code: i64) -> i64:
    """Return the length of an instruction for RAW."""
    size: i64 = 1
    while code >> (8 * size):
        size += 1
    return size
