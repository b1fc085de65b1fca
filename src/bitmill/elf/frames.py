"""Write `.eh_frame`: a CIE for each personality routine, and an FDE for each function."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u8

from bitmill.elf import format as elf
from bitmill.elf.image import Image
from bitmill.elf.sections import FRAMES, Section
from bitmill.support.tables import NONE

DW_EH_PE_UDATA4: Final = 0x03
DW_EH_PE_SDATA4: Final = 0x0B
DW_EH_PE_PCREL: Final = 0x10
DW_EH_PE_DATAREL: Final = 0x30
DW_EH_PE_INDIRECT: Final = 0x80
RELATIVE_POINTER: Final = DW_EH_PE_PCREL | DW_EH_PE_SDATA4

FIELD_SIZE: Final = 4
_CIE_ID: Final = 0
_CIE_VERSION: Final = 1


@final
class FrameWriter:
    """Appends entries to an image's unwind table."""

    def __init__(self, image: Image) -> None:
        self.machine = image.machine
        self.section: Section = image.section(FRAMES)
        self._common_entries: dict[int, int] = {}

    def describe(
        self, code: Section, start: i64, instructions: bytes, personality: i64, table: Section | None, at: i64
    ) -> None:
        """Add the FDE of the function that runs from `start` to the present end of `code`.

        `personality` is the symbol of a cell that points to the routine, and `at` the offset of the function's
        exception table in `table`. Without a table, `personality` is NONE.
        """
        common: i64 = self._common_entries.get(personality, NONE)
        if common == NONE:
            common = self._write_common_entry(personality)
        data = self.section.data
        entry = self._open()
        elf.put32(data, len(data) - common)
        self._point_to(code.symbol, start)
        elf.put32(data, code.size() - start)
        data.append(u8(0 if table is None else FIELD_SIZE))
        if table is not None:
            self._point_to(table.symbol, at)
        data.write(instructions)
        self._close(entry)

    def _write_common_entry(self, personality: i64) -> i64:
        data = self.section.data
        entry = self._open()
        elf.put32(data, _CIE_ID)
        data.append(_CIE_VERSION)
        data.write(b"zR\0" if personality == NONE else b"zPLR\0")
        data.write(self.machine.frame_basics)
        if personality == NONE:
            data.append(1)
        else:
            data.append(3 + FIELD_SIZE)  # three encodings and a pointer
            data.append(DW_EH_PE_INDIRECT | RELATIVE_POINTER)
            self._point_to(personality, 0)
            data.append(RELATIVE_POINTER)
        data.append(RELATIVE_POINTER)
        data.write(self.machine.entry_frame)
        self._close(entry)
        self._common_entries[personality] = entry
        return entry

    def _open(self) -> i64:
        entry = self.section.size()
        elf.put32(self.section.data, 0)
        return entry

    def _close(self, entry: i64) -> None:
        end = self.section.align(elf.WORD_SIZE)  # a zero is DW_CFA_nop
        self.section.patch(entry, FIELD_SIZE, end - entry - FIELD_SIZE)

    def _point_to(self, symbol: i64, offset: i64) -> None:
        self.section.relocate(self.section.size(), self.machine.distance, symbol, offset)
        elf.put32(self.section.data, 0)


def function_entries(frames: Section) -> vec[i64]:
    """Return the offsets of the FDEs in an unwind table."""
    entries = vec[i64]()
    offset: i64 = 0
    while offset < frames.size():
        if frames.word(offset + FIELD_SIZE) != _CIE_ID:
            entries = append(entries, offset)
        offset += FIELD_SIZE + frames.word(offset)
    return entries


def function_start(frames: Section, entry: i64) -> i64:
    """Return the address of an FDE's function, once the table has been relocated."""
    field = entry + 2 * FIELD_SIZE
    sign: i64 = 1 << 31
    return frames.address + field + (frames.word(field) ^ sign) - sign
