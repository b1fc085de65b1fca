"""Write DWARF call frame instructions that are right at every instruction.

Rules follow the order of the code, not its control flow. So the encoder states the whole frame at the
start of each block, and each change as it happens, and only the differences are written. Each is a RULE mark: its
target is the opcode, plus 256 times one more than any register operand, and its addend is any other operand.
"""

from typing import Final, final

from librt.strings import BytesWriter, write_u16_le, write_u32_le
from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr, u8, u16, u32

from bitmill.codegen.emit.buffer import CodeBuffer
from bitmill.codegen.emit.compiled import RULE
from bitmill.support.bits import bit, lowest
from bitmill.support.leb128 import write_unsigned
from bitmill.support.tables import NO_IDS, NONE

_ADVANCE_LOC: Final = 0x40
_OFFSET: Final = 0x80
_RESTORE: Final = 0xC0
_ADVANCE_LOC1: Final = 0x02
_ADVANCE_LOC2: Final = 0x03
_ADVANCE_LOC4: Final = 0x04
_OFFSET_EXTENDED: Final = 0x05
_RESTORE_EXTENDED: Final = 0x06
_DEF_CFA: Final = 0x0C
_DEF_CFA_REGISTER: Final = 0x0D
_DEF_CFA_OFFSET: Final = 0x0E

_SHORT_LIMIT: Final = 0x40  # what fits beside an opcode
_DATA_FACTOR: Final = 8  # negated, as in the common information entry


@final
@mypyc_attr(acyclic=True)
class Unwinder:
    """The rules in force."""

    def __init__(self, code: CodeBuffer, columns: bytes) -> None:
        self.register: i64 = NONE  # the frame's address (CFA) is this register plus `offset`
        self.offset: i64 = 0
        self.saved: i64 = 0
        self.reserve: i64 = 0  # how far the true CFA is above the one that `offset` and `depths` count from
        self.depths = NO_IDS  # how far below the CFA each register is saved
        self._code: Final = code
        self._columns: Final = columns  # DWARF's number for each register

    def reset(self, register: i64, offset: i64, depths: vec[i64]) -> None:
        """Start at the entry of a function."""
        self.register, self.offset, self.saved, self.depths = register, offset, 0, depths
        self.reserve = 0

    def set_frame_address(self, register: i64, offset: i64) -> None:
        """From here on, the CFA is a register plus an offset."""
        if register != self.register and offset != self.offset:
            self.note(_DEF_CFA, self._columns[register], offset + self.reserve)
        elif register != self.register:
            self.note(_DEF_CFA_REGISTER, self._columns[register])
        elif offset != self.offset:
            self.note(_DEF_CFA_OFFSET, NONE, offset + self.reserve)
        self.register, self.offset = register, offset

    def set_reserve(self, size: i64) -> None:
        """From here on, so many bytes lie between the CFA and all that the frame knows of."""
        if size != self.reserve:
            self.reserve = size
            self.note(_DEF_CFA_OFFSET, NONE, self.offset + size)

    def set_saved(self, registers: i64) -> None:
        """From here on, just these registers are in their slots."""
        changed = registers ^ self.saved
        self.saved = registers
        while changed:
            register = lowest(changed)
            changed &= changed - 1
            if registers & bit(register):
                self._note_register(
                    _OFFSET,
                    _OFFSET_EXTENDED,
                    register,
                    (self.depths[register] + self.reserve) // _DATA_FACTOR,
                )
            else:
                self._note_register(_RESTORE, _RESTORE_EXTENDED, register, NONE)

    def _note_register(self, short: i64, extended: i64, register: i64, operand: i64) -> None:
        column: i64 = self._columns[register]
        if column < _SHORT_LIMIT:
            self.note(short | column, NONE, operand)
        else:
            self.note(extended, column, operand)

    def note(self, opcode: i64, column: i64 = NONE, operand: i64 = NONE) -> None:
        """Add a rule that holds from here on."""
        self._code.mark(RULE, opcode | (column + 1) << 8, operand)

    def frame_directive(self) -> bytes:
        """Tell an assembler, which cannot read our rules, what the CFA is now."""
        return b".cfi_def_cfa %d, %d\n" % (self._columns[self.register], self.offset + self.reserve)


def write_rule(out: BytesWriter, target: i64, addend: i64) -> None:
    """Write the instruction that a RULE mark stands for."""
    out.append(u8(target & 0xFF))
    if target >> 8:
        write_unsigned(out, (target >> 8) - 1)
    if addend != NONE:
        write_unsigned(out, addend)


def write_advance(out: BytesWriter, distance: i64) -> None:
    """Write the instruction that moves on by a number of the smallest instructions."""
    if distance >= 1 << 16:
        out.append(_ADVANCE_LOC4)
        write_u32_le(out, u32(distance))
    elif distance >= 1 << 8:
        out.append(_ADVANCE_LOC2)
        write_u16_le(out, u16(distance))
    elif distance >= _SHORT_LIMIT:
        out.append(_ADVANCE_LOC1)
        out.append(u8(distance))
    elif distance:
        out.append(u8(_ADVANCE_LOC | distance))
