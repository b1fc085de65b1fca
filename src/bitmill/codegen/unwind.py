"""Write DWARF call frame instructions that are right at every instruction.

Rules follow the order of the code, not its control flow. So the encoder states the whole frame at the
start of each block, and each change as it happens, and only the differences are written.
"""

from typing import Final, final

from librt.strings import BytesWriter, write_u16_le, write_u32_le
from librt.vecs import append
from mypy_extensions import i64, mypyc_attr, u16, u32

from bitmill.codegen.registers import REGISTER_LIMIT
from bitmill.support.bits import bit, lowest
from bitmill.support.leb128 import write_unsigned
from bitmill.support.tables import NO_IDS, filled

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
    """The rules in force, and the changes so far."""

    def __init__(
        self, code: BytesWriter, columns: bytes, code_factor: i64, register: i64, offset: i64
    ) -> None:
        self.register = register  # the frame's address (CFA) is this register plus `offset`
        self.offset = offset
        self.saved: i64 = 0
        self.depth = filled(0, REGISTER_LIMIT)  # how far below the CFA each register is saved
        self.positions = NO_IDS  # in the code, of each change
        self._code = code
        self._columns = columns  # DWARF's number for each register
        self._code_factor = code_factor
        self._rules = BytesWriter()
        self._starts = NO_IDS  # in `_rules`, of each change

    def set_frame_address(self, register: i64, offset: i64) -> None:
        """From here on, the CFA is a register plus an offset."""
        if register != self.register:
            self.note(_DEF_CFA if offset != self.offset else _DEF_CFA_REGISTER)
            write_unsigned(self._rules, self._columns[register])
        elif offset != self.offset:
            self.note(_DEF_CFA_OFFSET)
        if offset != self.offset:
            write_unsigned(self._rules, offset)
        self.register, self.offset = register, offset

    def set_saved(self, registers: i64) -> None:
        """From here on, just these registers are in their slots."""
        changed = registers ^ self.saved
        self.saved = registers
        while changed:
            register = lowest(changed)
            changed &= changed - 1
            if registers & bit(register):
                self._note_register(_OFFSET, _OFFSET_EXTENDED, register)
                write_unsigned(self._rules, self.depth[register] // _DATA_FACTOR)
            else:
                self._note_register(_RESTORE, _RESTORE_EXTENDED, register)

    def _note_register(self, short: i64, extended: i64, register: i64) -> None:
        column: i64 = self._columns[register]
        if column < _SHORT_LIMIT:
            self.note(short | column)
        else:
            self.note(extended)
            write_unsigned(self._rules, column)

    def note(self, opcode: i64) -> None:
        """Begin a rule that holds from here on."""
        self.positions = append(self.positions, len(self._code))
        self._starts = append(self._starts, len(self._rules))
        self._rules.append(opcode)

    def rule(self, change: i64) -> bytes:
        """Return the instruction that makes one change."""
        end = self._starts[change + 1] if change + 1 < len(self._starts) else i64(len(self._rules))
        return bytes([self._rules[index] for index in range(self._starts[change], end)])

    def frame_directive(self) -> bytes:
        """Tell an assembler, which cannot read our rules, what the CFA is now."""
        return b".cfi_def_cfa %d, %d\n" % (self._columns[self.register], self.offset)

    def finish(self) -> bytes:
        """Return the instructions, once `positions` are final."""
        out = BytesWriter()
        reached: i64 = 0
        self._starts = append(self._starts, len(self._rules))
        for change in range(len(self.positions)):
            _advance(out, (self.positions[change] - reached) // self._code_factor)
            reached = self.positions[change]
            for index in range(self._starts[change], self._starts[change + 1]):
                out.append(self._rules[index])
        return out.getvalue()


def _advance(out: BytesWriter, distance: i64) -> None:
    if distance >= 1 << 16:
        out.append(_ADVANCE_LOC4)
        write_u32_le(out, u32(distance))
    elif distance >= 1 << 8:
        out.append(_ADVANCE_LOC2)
        write_u16_le(out, u16(distance))
    elif distance >= _SHORT_LIMIT:
        out.append(_ADVANCE_LOC1)
        out.append(distance)
    elif distance:
        out.append(_ADVANCE_LOC | distance)
