"""AArch64 constants, and the usual shapes of instructions."""

from typing import Final, final

from librt.strings import read_i64_le
from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.compiled import OWN_CONSTANTS
from bitmill.codegen.machine import (
    CONSTRAINTS,
    DEFINES,
    DST,
    INDEX,
    NEAR,
    NOTHING,
    ROLE,
    WIDTH,
    A,
    B,
    Instruction,
    MachineFunction,
    variable_of,
)
from bitmill.codegen.select.builder import Builder
from bitmill.codegen.select.convention import VECTOR_SIZE
from bitmill.codegen.select.usage import has_effect
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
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

ZERO: Final = -2
"""Stands for the zero register where a virtual register is expected."""


@final
class AArch64Builder(Builder):
    """Builds AArch64 code."""

    def __init__(self, module: Module, output: i64, function: Function, machine: MachineFunction) -> None:
        super().__init__(module, output, function, machine)
        self.signed_loads: dict[int, int] = {}  # the opcodes of loads whose users want them sign-extended
        self.loose_bits: set[int] = set()  # the i1 parameters and results of which just bit 0 is read
        # The loads and stores that follow the one being selected, nearest last, and the epoch before them.
        self.later_accesses = vec[Instruction]()
        self.later_count: i64 = 0
        self.later_epoch: i64 = NONE
        self._surveyed_block: i64 = NONE
        self._offsets: dict[int, set[int]] = {}
        self._symbols: dict[int, int] = {}
        self._words: dict[int, int] = {}
        self._doublewords: dict[int, int] = {}
        self._pages: dict[tuple[int, int], int] = {}

    def _recipe(self, opcode: i64, kind: i64, imm: i64, symbol: i64 = NONE, offset: i64 = 0) -> i64:
        instruction = Instruction(opcode, kind & WIDTH)
        instruction.imm = imm
        instruction.symbol = symbol
        instruction.offset = offset
        return self.rebuilt(kind, instruction)

    def integer(self, value: i64, size: i64) -> i64:
        known = self._words if size == 4 else self._doublewords
        variable: i64 = known.get(value, NONE)
        if variable == NONE:
            known[value] = variable = self._recipe(a64.CONSTANT, size, value)
        return variable

    def vector_constant(self, data: bytes, kind: i64) -> i64:
        width = kind & WIDTH
        data = data.ljust(width, b"\0")
        whole = data * (VECTOR_SIZE // width)
        bits = read_i64_le(whole, 0)
        if width < VECTOR_SIZE and float_immediate(bits if width == 8 else bits >> 32, width) != NONE:
            return self._recipe(
                a64.FMOV_IMMEDIATE, kind, float_immediate(bits if width == 8 else bits >> 32, width)
            )
        fields = vector_immediate(whole)
        if fields != NONE:
            return self._recipe(a64.MOVI, kind, fields)
        if width < VECTOR_SIZE and halves_unlike(bits, width, 0) <= 2:
            return self._recipe(a64.FLOAT_CONSTANT, kind, bits)
        return self._recipe(a64.LOAD_LITERAL, kind, 0, OWN_CONSTANTS, self.literal(data))

    def symbol_address(self, symbol: i64, offset: i64) -> i64:
        return self._recipe(a64.SYMBOL_ADDRESS, 8, 0, symbol, offset)

    def table_entry(self, symbol: i64) -> i64:
        return self._recipe(a64.LOAD_GOT, 8, 0, symbol)

    def page(self, symbol: i64, offset: i64) -> i64:
        """Return a virtual register with a recipe for the page that an address lies in."""
        key = (int(symbol), int(offset))
        if key not in self._pages:
            self._pages[key] = self._recipe(a64.PAGE, 8, 0, symbol, offset)
        return self._pages[key]

    def whole_symbol(self, symbol: i64) -> i64:
        """Return the virtual register for a near symbol's own address."""
        if symbol not in self._symbols:
            self._symbols[symbol] = self.symbol_address(symbol, 0)
        return self._symbols[symbol]

    def has_many_fields_accessed(self, symbol: i64) -> bool:
        """Whether the current block reaches a symbol at so many offsets that its address beats their pages."""
        if self._surveyed_block != self.source_block:
            self._surveyed_block = self.source_block
            self._offsets = {}
            for identity in self.function.blocks[self.source_block].instructions:
                access = self.values[identity]
                if access.op == op.LOAD or access.op == op.STORE:
                    pointer = self.values[access.a]
                    if pointer.op == op.SYMBOL:
                        self._offsets.setdefault(pointer.aux, set()).add(pointer.imm)
        return symbol in self._offsets and len(self._offsets[symbol]) > 2

    def slot_address(self, slot: i64, offset: i64) -> i64:
        instruction = Instruction(a64.SLOT_ADDRESS, 8)
        instruction.slot = slot
        instruction.offset = offset
        return self.rebuilt(8, instruction)

    def displaced(self, base: i64, offset: i64) -> i64:
        return self.add_constant(8, self.temporary(8), base, offset)

    def register_or_zero(self, identity: i64) -> i64:
        """Return a value for a field in which 31 is the zero register."""
        value = self.values[identity]
        return i64(ZERO) if value.op == op.INTEGER and value.imm == 0 else self.register(identity)

    def compute(
        self, opcode: i64, size: i64, result: i64, a: i64, b: i64 = NONE, fields: i64 = 0, third: i64 = NONE
    ) -> i64:
        """Emit an instruction with these registers, each of which may be ZERO or NONE, and return `result`."""
        instruction = self.emit(opcode, size)
        instruction.imm = fields
        self.read(instruction, a, A, a64.N_SHIFT)
        self.read(instruction, b, B, a64.M_SHIFT)
        self.read(instruction, third, INDEX, a64.A_SHIFT)
        if result >= 0:
            self.define(instruction, result, DST | NEAR if instruction.end else DST)
        elif result == ZERO:
            instruction.imm |= ZR
        return result

    def read(self, instruction: Instruction, variable: i64, role: i64, shift: i64) -> None:
        """Fill the register field that starts at bit `shift`."""
        if variable >= 0:
            self.use(instruction, variable, role)
        elif variable == ZERO:
            instruction.imm |= ZR << shift

    def operand(self, instruction: Instruction, role: i64) -> i64:
        """Return the virtual register that an instruction has in a role, or NONE."""
        for index in range(instruction.first, instruction.end):
            if self.machine.operands[index] & ROLE == role:
                return variable_of(self.machine.operands[index])
        return NONE

    def inherit(self, instruction: Instruction, first: i64, end: i64, defines: i64) -> None:
        """Give an instruction the uses, or with DEFINES the definitions, in a stretch of the pool."""
        for operand in self.machine.operands[first:end]:
            if operand & DEFINES == defines:
                self.machine.add_operand(instruction, variable_of(operand), operand & CONSTRAINTS)

    def drop(self, instruction: Instruction) -> None:
        """Take back an instruction that has been emitted."""
        instruction.op = NOTHING
        instruction.first = instruction.end = 0
        instruction.slot = NONE

    def add_constant(self, size: i64, result: i64, variable: i64, constant: i64) -> i64:
        """Emit a sum with any constant."""
        if fits_signed(constant, 2 * SUM_BITS):
            return self.compute(a64.ADD_CONSTANT, size, result, variable, NONE, constant)
        return self.compute(a64.ADD, size, result, variable, self.integer(constant, size))

    def mask(self, size: i64, result: i64, variable: i64, mask: i64) -> i64:
        """Emit an AND with any constant. If the result is ZERO, it sets the flags."""
        if mask >> 32 == 0 and logical_immediate(mask, 4) != NONE:
            size = 4  # which clears the upper half
        fields = logical_immediate(mask, size)
        if fields == NONE:
            opcode = a64.ANDS if result == ZERO else a64.AND
            return self.compute(opcode, size, result, variable, self.integer(mask, size))
        opcode = a64.ANDS_IMMEDIATE if result == ZERO else a64.AND_IMMEDIATE
        return self.compute(opcode, size, result, variable, NONE, fields)

    def extract(self, signed: bool, size: i64, result: i64, variable: i64, start: i64, width: i64) -> i64:
        """Emit a bit field, extended to `size`."""
        fields = bit_field(start, start + width - 1)
        return self.compute(a64.SBFM if signed else a64.UBFM, size, result, variable, NONE, fields)

    def deposit(self, signed: bool, size: i64, result: i64, variable: i64, start: i64, width: i64) -> i64:
        """Emit a register's low bits, extended and shifted left to `start`."""
        fields = bit_field(-start & (8 * size - 1), min(width, 8 * size - start) - 1)
        return self.compute(a64.SBFM if signed else a64.UBFM, size, result, variable, NONE, fields)

    def is_lone_load(self, identity: i64) -> bool:
        """Whether a value is a load whose only user may choose how it is extended."""
        value = self.values[identity]
        return (
            value.op == op.LOAD
            and self.usage.uses[identity] == 1
            and not has_effect(value)
            and value.type.bits > 1
        )

    def is_extended(self, identity: i64, signed: bool) -> bool:
        """Whether `extended` needs no instruction."""
        if not signed:
            return self.is_zero_extended(identity)
        code = self.values[identity].op
        return code == op.SEXT or code == op.ASHR or self.is_lone_load(identity)

    def extended(self, identity: i64, signed: bool) -> i64:
        """Return an integer of fewer than 32 bits extended to 32."""
        value = self.values[identity]
        bits = value.type.bits
        if value.op == op.INTEGER:
            return self.integer(
                value.imm & low_bits(bits) if not signed else -value.imm if bits == 1 else value.imm, 4
            )
        if not self.is_extended(identity, signed):
            return self.extract(signed, 4, self.temporary(4), self.register(identity), 0, bits)
        if signed and value.op == op.LOAD:
            self.signed_loads[identity] = a64.LOAD_SIGNED_32
        return self.register(identity)
