"""x86-64 operands: constants, addressing modes, and the usual shapes of instructions."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.emit.attachments import Attachments
from bitmill.codegen.emit.compiled import OWN_CONSTANTS
from bitmill.codegen.select.builder import SYMBOL_OFFSET_BITS, Builder, is_fixed_object
from bitmill.codegen.select.operand import Operand
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.values import Value
from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import Instruction
from bitmill.mir.operands import COMMUTES, DST, FOLDS, HINTED, TIED, A, B
from bitmill.mir.registers import WIDE_VECTOR_SIZE, WIDEST_VECTOR_SIZE, WIDTH, WORD
from bitmill.mir.virtual import SCRATCH_SLOT
from bitmill.support.bits import bit, exponent_of, fits_signed, lowest
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import by_immediate, load_opcode, vex_bits, with_immediate

_OFFSET_BITS: Final = 30  # so that a frame offset or a second displacement can still be added
_ZEROS: Final = bytes(WIDEST_VECTOR_SIZE)
_ONES: Final = b"\xff" * WIDE_VECTOR_SIZE
_LONGEST_CHAIN: Final = 6  # of address computations that fold into one operand


@final
class X86Builder(Builder):
    """Builds x86-64 code."""

    def __init__(
        self, module: Module, output: i64, machine: MachineFunction, attachments: Attachments
    ) -> None:
        super().__init__(module, output, machine, attachments)
        self.clears_upper_half = self.tests_bytes = True
        self.vex: i64 = x86.VEX  # an opcode with any of these bits has that prefix
        self._scratch: i64 = NONE

    def start(self, function: Function) -> None:
        super().start(function)
        self.vex = vex_bits(function.features)
        self._scratch = NONE

    def symbol_address(self, symbol: i64, offset: i64) -> i64:
        return self.shared(x86.LEA, WORD, 0, symbol, offset)

    def table_entry(self, symbol: i64) -> i64:
        remat = self.machine.new_instruction(x86.LOAD_GOT, WORD)
        remat.symbol = symbol
        return self.rematerialised(WORD, remat)

    def integer(self, value: i64, size: i64) -> i64:
        return self.shared(x86.LOAD_IMMEDIATE, size, value) if value else self.shared(x86.LOAD_ZERO, WORD, 0)

    def vector_constant(self, data: bytes, register_class: i64) -> i64:
        width = register_class & WIDTH
        data = data.ljust(width, b"\0")
        fills_ones = width < WIDE_VECTOR_SIZE or self.has_feature(features.AVX2)
        if data == _ZEROS[:width] or (data == _ONES[:width] and fills_ones):
            remat = self.machine.new_instruction(x86.VECTOR_FILL, width)
            remat.imm = -1 if data[0] else 0
            return self.rematerialised(register_class, remat)
        remat = self.machine.new_instruction(load_opcode(register_class), width)
        remat.symbol, remat.offset = OWN_CONSTANTS, self.attachments.literal(data)
        return self.rematerialised(register_class, remat, True)

    def slot_address(self, slot: i64, offset: i64) -> i64:
        remat = self.machine.new_instruction(x86.LEA, WORD)
        remat.slot, remat.offset = slot, offset
        return self.rematerialised(WORD, remat)

    def displaced(self, base: i64, offset: i64) -> i64:
        place = self.at(base, offset)
        if not fits_signed(offset, 32):
            place.index, place.offset = self.integer(offset, 8), 0
        return self.unary(x86.LEA, 8, self.temporary(8), place)

    def scratch_slot(self) -> i64:
        """Return 32 aligned bytes of the frame, for use within one IR instruction."""
        if self._scratch == NONE:
            self._scratch = self.machine.new_slot(SCRATCH_SLOT, 32, 16)
        return self._scratch

    def is_immediate(self, id: i64) -> bool:
        """Whether a value fits a 32-bit immediate."""
        value = self.values[id]
        return value.op == op.INTEGER and fits_signed(value.imm, 32)

    def source(self, id: i64, size: i64) -> Operand:
        """Return a value as an `r/m` operand of up to 8 bytes: the memory, if it is a load that may fold."""
        if self.is_foldable_load(id):
            load = self.values[id]
            if load.type.size == size:
                return self.address(load.a)
        return self.operand(self.register(id))

    def address(self, id: i64) -> Operand:
        """Return the memory that a pointer points to."""
        return self.fold_address(self.operand(), id)

    def unindexed_address(self, id: i64) -> Operand:
        """Return the same as a base or a symbol, and an offset."""
        place, pointer = self.operand(), self.values[id]
        if pointer.op == op.ADDRESS and pointer.b == NONE and self._absorbs(place, pointer):
            place.base, place.offset = self.register(pointer.a), pointer.imm
        elif self.is_near_symbol(pointer):
            place.symbol, place.offset = pointer.aux, pointer.imm
        else:
            place.base = self.register(id)
        return place

    def fold_address(self, place: Operand, id: i64) -> Operand:
        """Add a pointer to an operand that has no base yet."""
        value = self.values[id]
        room: i64 = _LONGEST_CHAIN
        while value.op == op.ADDRESS and room and self._absorbs(place, value):
            place.offset += value.imm
            if value.b != NONE:
                self.set_index(place, value.b, value.aux)
            value = self.values[value.a]
            room -= 1
        if is_fixed_object(value) and fits_signed(place.offset, SYMBOL_OFFSET_BITS - 4):
            place.slot = self.slot(value.id)
        elif (
            place.index == NONE
            and self.is_near_symbol(value)
            and fits_signed(place.offset, SYMBOL_OFFSET_BITS)
        ):
            place.symbol = value.aux
            place.offset += value.imm
        else:
            place.base = self.register(value.id)
        return place

    def _absorbs(self, place: Operand, address: Value) -> bool:
        if not fits_signed(address.imm, _OFFSET_BITS) or not fits_signed(place.offset, _OFFSET_BITS):
            return False
        if address.b == NONE:
            return self.is_foldable_address(address) or is_fixed_object(self.values[address.a])
        if place.index != NONE or not self.is_foldable_address(address):
            return False
        return 0 <= exponent_of(address.aux) <= 3 or self.is_private(address.id)

    def set_index(self, place: Operand, id: i64, scale: i64) -> None:
        """Give an operand its index: a 64-bit value times any scale."""
        value = self.values[id]
        if 0 < scale <= 8 and value.type.size == 8 and self._may_absorb_index(value):
            amount = self.values[value.b].imm
            if value.op == op.SHL and 0 <= amount <= 3 and scale << amount <= 8:
                id, scale = value.a, scale << amount
            elif value.op != op.SHL and fits_signed(amount, SYMBOL_OFFSET_BITS):
                id = value.a
                place.offset += amount * scale
        if scale > 8 and self._scales_whole(place, value, scale):
            return
        place.index = self.register(id)
        while place.shift < 3 and scale & 1 == 0 and scale != 0:
            place.shift += 1
            scale >>= 1
        if scale != 1:
            place.index = self.multiply(self.temporary(8), place.index, 8, scale)

    def _scales_whole(self, place: Operand, index: Value, scale: i64) -> bool:
        """Leave no scale to the address, where it costs a cycle, if one instruction or none can do it all."""
        exponent = exponent_of(scale)
        if exponent != NONE:
            place.index = self._scaled_field(index, exponent)
            if place.index != NONE:
                return True
        if exponent != NONE:
            pays = self.is_private(index.id)
        else:
            pays = scale < 128 and scale >> min(lowest(scale), 3) not in (3, 5, 9)
        if pays:
            place.index = self.multiply(self.temporary(8), self.register(index.id), 8, scale)
        return pays

    def _scaled_field(self, index: Value, exponent: i64) -> i64:
        """Emit `(x >> n & mask) << k` as `x >> n - k & mask << k`, or return NONE."""
        if index.op == op.ZEXT and self.is_private(index.id):
            index = self.values[index.a]
        if index.op != op.AND or not self.is_private(index.id) or index.type.bits < 32:
            return NONE
        shift, mask = self.values[index.a], self.values[index.b]
        if shift.op != op.LSHR or not self.is_private(shift.id) or mask.op != op.INTEGER:
            return NONE
        count, size = self.values[shift.b], index.type.size
        if count.op != op.INTEGER or not exponent < count.imm < 8 * size:
            return NONE
        if not 0 < mask.imm < bit(31) >> exponent:
            return NONE
        rest = count.imm - exponent
        moved = self.modify(
            by_immediate(x86.SHR, rest), size, self.temporary(size), self.register(shift.a), rest
        )
        return self.modify_by(x86.AND, 4, self.temporary(8), moved, mask.imm << exponent)

    def _may_absorb_index(self, value: Value) -> bool:
        """An unrolled loop's `i | 1` to `i | 7` are absorbed even from another block, as one register serves all."""
        if value.op == op.ADD or value.op == op.SHL:
            is_near = value.block == self.block
        else:
            is_near = value.op == op.OR and value.flags & op.DISJOINT != 0
        return is_near and value.phi_uses == 0 and self.values[value.b].op == op.INTEGER

    def multiply(self, result: i64, vreg: i64, size: i64, factor: i64) -> i64:
        """Emit a product with a constant."""
        exponent = exponent_of(factor)
        if exponent > 1:
            return self.modify(by_immediate(x86.SHL, exponent), size, result, vreg, exponent)
        if factor in (2, 3, 5, 9):
            place = self.at(vreg)
            place.index, place.shift = vreg, exponent_of(factor - 1)
            return self.unary(x86.LEA, size, result, place)
        if not fits_signed(factor, 32):
            return self.binary(x86.IMUL, size, result, vreg, self.operand(self.integer(factor, 8)), True)
        return self.unary(x86.IMUL_IMMEDIATE, size, result, self.operand(vreg), factor)

    def attach(self, instruction: Instruction, operand: Operand, folds: i64 = FOLDS) -> None:
        """Give an instruction its `r/m` operand. A register that has been spilled is read from its slot."""
        if operand.vreg != NONE:
            self.use(instruction, operand.vreg, B | folds)
        else:
            self.point(instruction, operand)

    def unary(self, opcode: i64, size: i64, result: i64, operand: Operand, imm: i64 = 0) -> i64:
        """Emit `result = op(operand)`."""
        instruction = self.emit(opcode, size)
        instruction.imm = imm
        self.attach(instruction, operand)
        self.define(instruction, result, DST | HINTED if operand.vreg != NONE else DST)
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
        """Emit `result = left op right`. Without a VEX prefix, the instruction overwrites its first operand."""
        instruction = self.emit(opcode, size)
        instruction.imm = imm
        self.use(instruction, left, A | COMMUTES if commutes and right.vreg != NONE else A)
        self.attach(instruction, right)
        self.define(instruction, result, DST | HINTED if opcode & self.vex else DST | TIED)
        return result

    def modify(self, opcode: i64, size: i64, result: i64, vreg: i64, imm: i64 = 0) -> i64:
        """Emit `result = op(vreg, imm)`, for an instruction that overwrites its operand."""
        instruction = self.emit(opcode, size)
        instruction.imm = imm
        self.use(instruction, vreg, A)
        self.define(instruction, result, DST | TIED)
        return result

    def modify_by(self, arithmetic: i64, size: i64, result: i64, vreg: i64, constant: i64) -> i64:
        """Emit arithmetic with a constant of any size."""
        if fits_signed(constant, 32):
            return self.modify(with_immediate(arithmetic), size, result, vreg, constant)
        return self.binary(
            arithmetic, size, result, vreg, self.operand(self.integer(constant, 8)), arithmetic != x86.SUB
        )

    def effect(self, opcode: i64, size: i64, vreg: i64, operand: Operand, imm: i64 = 0) -> Instruction:
        """Emit an instruction with no result, such as a store or a comparison. `vreg` may be NONE."""
        instruction = self.emit(opcode, size)
        instruction.imm = imm
        if vreg != NONE:
            self.use(instruction, vreg, A)
        self.attach(instruction, operand)
        return instruction

    def vector_to_integer(self, result: i64, vreg: i64, size: i64) -> i64:
        """Emit a move of a vector register's low bytes."""
        instruction = self.emit(x86.MOVD_FROM_VECTOR, size)
        self.use(instruction, vreg, A)
        self.define(instruction, result, DST)
        return result

    def extended(self, id: i64, signed: bool) -> i64:
        """Return an integer of fewer than 32 bits extended to 32."""
        value = self.values[id]
        if value.op == op.INTEGER:
            ones: i64 = (1 << value.type.bits) - 1
            return self.integer(value.imm & ones if not signed else -value.imm if ones == 1 else value.imm, 4)
        if not signed and self.is_zero_extended(id):
            return self.register(id)
        if value.type.bits == 1:
            return self.modify(x86.NEG, 4, self.temporary(4), self.register(id))
        operand = self.source(id, value.type.size)
        return self.unary(
            x86.SIGN_EXTEND if signed else x86.ZERO_EXTEND, value.type.size, self.temporary(4), operand
        )
