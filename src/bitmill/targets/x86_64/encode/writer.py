"""Write one x86-64 instruction: prefixes, REX or VEX, opcode, ModRM, SIB, displacement and immediate.

The bytes from REX to the displacement are gathered in one word, last byte first, and written at once.
"""

from typing import Final, final

from librt.strings import write_i32_le, write_i64_le
from mypy_extensions import i64, mypyc_attr, u8

from bitmill.codegen.emit.buffer import CodeBuffer
from bitmill.mir.registers import WIDE_VECTOR_SIZE, WIDEST_VECTOR_SIZE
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
_SHORT_VEX_PREFIX: Final = 0xC5  # implies the map 0F, and that REX has only its R bit
_EVEX_PREFIX: Final = 0x48_04_10_62  # its four bytes, for 512 bits with no mask and the first 16 registers
_PREFIXES: Final = b"\x00\x66\xf3\xf2"
_SECOND_ESCAPES: Final = b"\x00\x00\x38\x3a"
_DISPLACEMENT_8: Final = 0x40  # the `mod` field
_DISPLACEMENT_32: Final = 0x80
_DIRECT: Final = 0xC0
_WITH_SIB: Final = RSP  # as `r/m`; as an index, none
_RIP_RELATIVE: Final = RBP  # as `r/m` with no displacement; as a SIB base, none
_ACCUMULATOR_FORM: Final = 5  # added to eight times the digit
_TEST_ACCUMULATOR: Final = 0xA9
_SHORT_FORM: Final = 2  # of an opcode: its immediate is a sign-extended byte
_PREFIXED: Final = x86.MAP_0F3A | x86.PF2 | x86.SCALAR | x86.LOCK | x86.VEX  # any map, and any prefix
_BYTE_BITS: Final = 8

ELABORATE: Final = _PREFIXED | x86.HAS_DIGIT | x86.REX_W | x86.IMM | x86.IMM8


def _has_evex(opcode: i64, size: i64) -> bool:
    return opcode & x86.EVEX != 0 or size == WIDEST_VECTOR_SIZE


@final
@mypyc_attr(acyclic=True)
class Writer:
    """Writes instructions. Those with a memory operand use the last one that was set."""

    def __init__(self, code: CodeBuffer) -> None:
        self.out: Final = code.out
        self.vex: i64 = x86.VEX  # an opcode with any of these bits takes that prefix
        self._code: Final = code
        # The memory operand: ModRM without its `reg` field, SIB and displacement; and its bits of REX.
        self._address: i64 = 0
        self._address_size: i64 = 0
        self._address_rex: i64 = 0
        self._symbol: i64 = NONE
        self._addend: i64 = 0
        self._relocation: i64 = R_X86_64_PC32

    def at(self, base: i64, offset: i64, index: i64 = NONE, shift: i64 = 0) -> None:
        """Set the memory operand. The base may be NONE."""
        rex: i64 = 0
        field: i64 = _RIP_RELATIVE
        mode: i64 = 0
        size: i64 = 1 + FIELD_SIZE
        if base != NONE:
            rex, field = base >> 3, base & 7
            if offset == 0 and field != _RIP_RELATIVE:
                size = 1
            elif fits_signed(offset, _BYTE_BITS):
                mode, size = _DISPLACEMENT_8, 2
            else:
                mode = _DISPLACEMENT_32
        if index != NONE:
            offset = offset << _BYTE_BITS | shift << 6 | (index & 7) << 3 | field
            rex, field, size = rex | index >> 2 & 2, _WITH_SIB, size + 1
        elif field == _WITH_SIB or base == NONE:
            offset = offset << _BYTE_BITS | _WITH_SIB << 3 | field
            field, size = _WITH_SIB, size + 1
        self._address = offset << _BYTE_BITS | mode | field
        self._address_size, self._address_rex, self._symbol = size, rex, NONE

    def at_symbol(self, symbol: i64, offset: i64, relocation: i64 = R_X86_64_PC32) -> None:
        """Set a RIP-relative memory operand."""
        self._address, self._address_size, self._address_rex = _RIP_RELATIVE, 1, 0
        self._symbol, self._addend, self._relocation = symbol, offset, relocation

    def byte(self, value: i64) -> None:
        """Write the low byte of a number."""
        self.out.append(u8(value & 0xFF))

    def patch(self, position: i64, value: i64) -> None:
        """Change a byte that has been written."""
        self.out[position] = u8(value)

    def number(self, value: i64, size: i64) -> None:
        """Write the low bytes of a number, lowest first."""
        end: i64 = len(self.out)
        write_i64_le(self.out, value)
        self.out.truncate(end + size)

    def bare(self, opcode: i64) -> None:
        """Write an opcode that is BARE."""
        code = opcode & x86.BARE_BYTES
        word: i64 = 0
        size: i64 = 0
        while code:
            word, code, size = word << _BYTE_BITS | code & 0xFF, code >> _BYTE_BITS, size + 1
        self.number(word, size)

    def relocated_field(self, kind: i64, symbol: i64, addend: i64) -> None:
        """Write a 32-bit field for the linker to fill."""
        self._code.mark(kind, symbol, addend)
        write_i32_le(self.out, 0)

    def with_register(self, opcode: i64, size: i64, register: i64) -> None:
        """Write an opcode that has the register in its low bits."""
        rex = (i64(WIDE_BIT) if size == 8 else i64(0)) | register >> 3
        if rex:
            self.byte(REX | rex)
        if opcode & x86.MAP_0F:
            self.byte(ESCAPE)
        self.byte(opcode | register & 7)

    def write_simple(self, opcode: i64, size: i64, reg: i64, rm: i64) -> None:
        """Do what `write` does, for an opcode that is not ELABORATE and a size of 4 or 8."""
        if rm == NONE:
            word, length, rex = self._address, self._address_size + 1, self._address_rex
        else:
            word, length, rex = _DIRECT | rm & 7, 2, rm >> 3
        rex |= size & WIDE_BIT | reg >> 1 & 4
        word = (word | (reg & 7) << 3) << _BYTE_BITS | opcode & 0xFF
        if rex:
            word, length = word << _BYTE_BITS | REX | rex, length + 1
        self.number(word, length)
        if rm == NONE and self._symbol != NONE:
            self.relocated_field(self._relocation, self._symbol, self._addend - FIELD_SIZE)

    def write(self, opcode: i64, size: i64, reg: i64, rm: i64, imm: i64 = 0, extra: i64 = 0) -> None:
        """Write an instruction with a ModRM byte. `rm` is NONE for memory; `extra` is the VEX register."""
        imm_size: i64 = 0
        if opcode & x86.IMM:
            imm_size = min(size, FIELD_SIZE)
            if opcode & x86.HAS_SHORT_FORM and size > 1 and fits_signed(imm, _BYTE_BITS):
                opcode, imm_size = opcode | _SHORT_FORM, 1
            elif rm == RAX and self._to_accumulator(opcode, size):
                self.number(imm, imm_size)
                return
        elif opcode & x86.IMM8:
            imm_size = 1
        if opcode & x86.HAS_DIGIT:
            reg = opcode >> x86.DIGIT_SHIFT & 7
        if rm == NONE:
            word, length, rex = self._address, self._address_size, self._address_rex
        else:
            word, length, rex = _DIRECT | rm & 7, 1, rm >> 3 & 1
        rex |= reg >> 1 & 4
        if opcode & x86.REX_W or (size == 8 and opcode & x86.WIDE):
            rex |= WIDE_BIT
        if size == 1:
            # Without REX, the byte registers 4 to 7 would be ah, ch, dh and bh.
            if RSP <= rm < 8 or (opcode & (x86.WIDE | x86.HAS_DIGIT) == x86.WIDE and RSP <= reg < 8):
                rex |= REX
            if opcode & x86.HAS_BYTE_FORM:
                opcode &= ~1
        elif size == 2 and opcode & x86.WIDE:
            self.byte(OPERAND_SIZE_PREFIX)
        word = (word | (reg & 7) << 3) << _BYTE_BITS | opcode & 0xFF
        if opcode & _PREFIXED:
            if _has_evex(opcode, size) and word >> _BYTE_BITS & _DIRECT == _DISPLACEMENT_8:
                # A single byte would be scaled.
                word, length = (word ^ _DIRECT << _BYTE_BITS, length + FIELD_SIZE - 1)
            self._write_prefixes(opcode, size, rex, extra)
        elif rex:
            word, length = word << _BYTE_BITS | REX | rex, length + 1
        self.number(word, length + 1)
        if rm == NONE and self._symbol != NONE:
            self.relocated_field(self._relocation, self._symbol, self._addend - FIELD_SIZE - imm_size)
        if imm_size == 1:
            self.byte(imm)
        elif imm_size:
            self.number(imm, imm_size)

    def _to_accumulator(self, opcode: i64, size: i64) -> bool:
        """Write the opcode of the form without a ModRM byte, if there is one."""
        if opcode & 0xFF == x86.IMMEDIATE_GROUP & 0xFF:
            short = (opcode >> x86.DIGIT_SHIFT & 7) << 3 | _ACCUMULATOR_FORM
        elif opcode & 0xFF == x86.TEST_IMMEDIATE & 0xFF:
            short = _TEST_ACCUMULATOR
        else:
            return False
        if size == 2:
            self.byte(OPERAND_SIZE_PREFIX)
        self.with_register(short & ~1 if size == 1 else short, size, RAX)
        return True

    def _write_prefixes(self, opcode: i64, size: i64, rex: i64, extra: i64) -> None:
        prefix, map = opcode >> x86.PREFIX_SHIFT & 3, opcode >> x86.MAP_SHIFT & 3
        if opcode & x86.SCALAR:
            prefix = (i64(x86.PF3) if size == 4 else i64(x86.PF2)) >> x86.PREFIX_SHIFT
        if _has_evex(opcode, size):
            fields = (
                ((rex & WIDE_BIT) << 4 | (~extra & 15) << 3 | prefix) << _BYTE_BITS | (~rex & 7) << 5 | map
            )
            self.number(fields << _BYTE_BITS | _EVEX_PREFIX, 4)
            return
        if opcode & self.vex:
            is_wide = size == WIDE_VECTOR_SIZE or opcode & x86.VEX_L != 0
            self._write_vex(map, rex, (~extra & 15) << 3 | (i64(4) if is_wide else i64(0)) | prefix)
            return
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

    def _write_vex(self, map: i64, rex: i64, last: i64) -> None:
        """`last` is the final byte, but for its top bit."""
        if map == 1 and not rex & (WIDE_BIT | 3):
            self.number(((~rex & 4) << 5 | last) << _BYTE_BITS | _SHORT_VEX_PREFIX, 2)
        else:
            fields = ((rex & WIDE_BIT) << 4 | last) << _BYTE_BITS | (~rex & 7) << 5 | map
            self.number(fields << _BYTE_BITS | _VEX_PREFIX, 3)
