"""Write one x86-64 instruction: prefixes, REX or VEX, opcode, ModRM, SIB, displacement and immediate."""

from typing import Final, final

from librt.strings import BytesWriter, write_i32_le
from mypy_extensions import i32, i64, mypyc_attr, u8

from bitmill.codegen.compiled import OWN_CODE, Fragment
from bitmill.codegen.encoder import label_addend
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.registers import RAX, RBP, RSP
from bitmill.targets.x86_64.relocations import R_X86_64_PC32

REX: Final = 0x40
WIDE_BIT: Final = 8  # REX.W
OPERAND_SIZE_PREFIX: Final = 0x66
ESCAPE: Final = 0x0F
FIELD_SIZE: Final = 4

_LOCK_PREFIX: Final = 0xF0
_VEX_PREFIX: Final = 0xC4
_PREFIXES: Final = b"\x00\x66\xf3\xf2"
_SECOND_ESCAPES: Final = b"\x00\x00\x38\x3a"
_DISPLACEMENT_8: Final = 0x40  # the `mod` field
_DISPLACEMENT_32: Final = 0x80
_DIRECT: Final = 0xC0
_WITH_SIB: Final = RSP  # as `r/m`; as an index, none
_RIP_RELATIVE: Final = RBP  # as `r/m` with no displacement; as a SIB base, none
_ACCUMULATOR_FORM: Final = 5  # added to eight times the digit
_TEST_ACCUMULATOR: Final = 0xA9


@final
@mypyc_attr(acyclic=True)
class Writer:
    """Writes instructions. Those with a memory operand use the last one that was set."""

    def __init__(self, out: BytesWriter, code: Fragment) -> None:
        self.out = out
        self.code = code
        self._base: i64 = NONE
        self._index: i64 = NONE
        self._shift: i64 = 0
        self._offset: i64 = 0
        self._symbol: i64 = NONE
        self._relocation: i64 = R_X86_64_PC32

    def at(self, base: i64, offset: i64, index: i64 = NONE, shift: i64 = 0) -> None:
        """Set the memory operand. The base may be NONE."""
        self._base, self._offset, self._index, self._shift, self._symbol = base, offset, index, shift, NONE

    def at_symbol(self, symbol: i64, offset: i64, relocation: i64 = R_X86_64_PC32) -> None:
        """Set a RIP-relative memory operand."""
        self.at(NONE, offset)
        self._symbol, self._relocation = symbol, relocation

    def byte(self, value: i64) -> None:
        """Write the low byte of a number."""
        self.out.append(u8(value & 0xFF))

    def patch(self, position: i64, value: i64) -> None:
        """Change a byte that has been written."""
        self.out[position] = u8(value)

    def number(self, value: i64, size: i64) -> None:
        """Write the low bytes of a number, lowest first."""
        if size == FIELD_SIZE:
            write_i32_le(self.out, i32(((value & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000))
            return
        for index in range(size):
            self.byte(value >> (8 * index))

    def raw(self, code: i64, size: i64) -> None:
        """Write fixed bytes, highest first."""
        while size > 0:
            size -= 1
            self.byte(code >> (8 * size))

    def relocated_field(self, kind: i64, symbol: i64, addend: i64) -> None:
        """Write a 32-bit field for the linker to fill."""
        self.code.relocate(len(self.out), kind, symbol, addend)
        write_i32_le(self.out, 0)

    def with_register(self, opcode: i64, size: i64, register: i64) -> None:
        """Write an opcode that has the register in its low bits."""
        rex = (WIDE_BIT if size == 8 else 0) | (register >> 3 & 1)
        if rex:
            self.byte(REX | rex)
        if opcode & x86.MAP_0F:
            self.byte(ESCAPE)
        self.byte(opcode | register & 7)

    def write(self, opcode: i64, size: i64, reg: i64, rm: i64, imm: i64 = 0, extra: i64 = 0) -> None:
        """Write an instruction with a ModRM byte. `rm` is NONE for memory; `extra` is the VEX register."""
        imm_size: i64 = 0
        if opcode & x86.IMM:
            imm_size = min(size, FIELD_SIZE)
            if opcode & x86.HAS_SHORT_FORM and size > 1 and fits_signed(imm, 8):
                opcode, imm_size = opcode | 2, 1
        elif opcode & x86.IMM8:
            imm_size = 1
        rex: i64 = WIDE_BIT if opcode & x86.REX_W or (size == 8 and opcode & x86.WIDE) else 0
        if size == 1:
            # Without REX, the byte registers 4 to 7 would be ah, ch, dh and bh.
            if RSP <= rm < 8 or (opcode & (x86.WIDE | x86.HAS_DIGIT) == x86.WIDE and RSP <= reg < 8):
                rex |= REX
            if opcode & x86.HAS_BYTE_FORM:
                opcode &= ~1
        if opcode & x86.HAS_DIGIT:
            reg = opcode >> x86.DIGIT_SHIFT & 7
        rex |= reg >> 1 & 4
        if rm != NONE:
            rex |= rm >> 3 & 1
        else:
            rex |= (self._base >> 3 & 1 if self._base != NONE else i64(0)) | (
                self._index >> 2 & 2 if self._index != NONE else i64(0)
            )
        if (
            rm == RAX
            and opcode & x86.IMM
            and imm_size == min(size, FIELD_SIZE)
            and self._to_accumulator(opcode, size, rex)
        ):
            self.number(imm, imm_size)
            return
        self._write_opcode(opcode, size, rex, extra)
        if rm != NONE:
            self.byte(_DIRECT | (reg & 7) << 3 | rm & 7)
        else:
            self._write_memory((reg & 7) << 3, imm_size)
        if imm_size:
            self.number(imm, imm_size)

    def _to_accumulator(self, opcode: i64, size: i64, rex: i64) -> bool:
        """Write the form without a ModRM byte, if there is one."""
        family = opcode & 0xFF | 1
        if family == x86.IMMEDIATE_GROUP & 0xFF:
            short = (opcode >> x86.DIGIT_SHIFT & 7) << 3 | _ACCUMULATOR_FORM
        elif family == x86.TEST_IMMEDIATE & 0xFF:
            short = _TEST_ACCUMULATOR
        else:
            return False
        self._write_opcode(opcode & ~0xFF | short & (opcode | ~1), size, rex, 0)
        return True

    def _write_opcode(self, opcode: i64, size: i64, rex: i64, extra: i64) -> None:
        prefix, map = opcode >> x86.PREFIX_SHIFT & 3, opcode >> x86.MAP_SHIFT & 3
        if opcode & x86.SCALAR:
            prefix = (x86.PF3 if size == 4 else x86.PF2) >> x86.PREFIX_SHIFT
        if opcode & x86.VEX:
            self.byte(_VEX_PREFIX)
            self.byte((~rex & 7) << 5 | map)
            self.byte((rex & WIDE_BIT) << 4 | (~extra & 15) << 3 | prefix)
        else:
            if size == 2 and opcode & x86.WIDE:
                self.byte(OPERAND_SIZE_PREFIX)
            if opcode & x86.LOCK:
                self.byte(_LOCK_PREFIX)
            if prefix:
                self.byte(_PREFIXES[prefix])
            if rex:
                self.byte(REX | rex)
            if map:
                self.byte(ESCAPE)
                if map > 1:
                    self.byte(_SECOND_ESCAPES[map])
        self.byte(opcode)

    def _write_memory(self, reg_field: i64, imm_size: i64) -> None:
        base, offset = self._base, self._offset
        if self._symbol != NONE:
            self.byte(reg_field | _RIP_RELATIVE)
            to_next = -FIELD_SIZE - imm_size
            addend = label_addend(offset, to_next) if self._symbol == OWN_CODE else offset + to_next
            self.relocated_field(self._relocation, self._symbol, addend)
            return
        index_fields = (
            self._shift << 6 | (self._index & 7) << 3 if self._index != NONE else i64(_WITH_SIB << 3)
        )
        if base == NONE:
            self.byte(reg_field | _WITH_SIB)
            self.byte(index_fields | _RIP_RELATIVE)
            self.number(offset, FIELD_SIZE)
            return
        mode: i64 = 0
        if offset != 0 or base & 7 == _RIP_RELATIVE:
            mode = _DISPLACEMENT_8 if fits_signed(offset, 8) else _DISPLACEMENT_32
        if self._index != NONE or base & 7 == _WITH_SIB:
            self.byte(mode | reg_field | _WITH_SIB)
            self.byte(index_fields | base & 7)
        else:
            self.byte(mode | reg_field | base & 7)
        if mode == _DISPLACEMENT_8:
            self.byte(offset)
        elif mode:
            self.number(offset, FIELD_SIZE)
