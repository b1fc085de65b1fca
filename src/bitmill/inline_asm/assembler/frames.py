"""Sort the assembler's unwind entries: a function with gaps takes its own back, and the rest are copied."""

from typing import Final, final

from bitmill.elf import format as elf
from bitmill.elf.frames import FIELD_SIZE
from bitmill.elf.objects import ObjectFile
from bitmill.elf.sections import FRAMES, Section
from bitmill.errors import unsupported
from bitmill.inline_asm.assembler.merge import Merger

_START_FIELD: Final = 2 * FIELD_SIZE  # after the length and the distance to the common entry
_INSTRUCTIONS: Final = 4 * FIELD_SIZE + 1  # after the start, the size and an empty augmentation


@final
class _Entry:
    def __init__(self, offset: int, data: bytes) -> None:
        self.offset = offset
        self.data = data
        self.relocations: list[tuple[int, ...]] = []


@final
class UnwindEntries:
    """The entries of an object's `.eh_frame`."""

    def __init__(self, file: ObjectFile) -> None:
        self._entries: list[_Entry] = []
        self._first_in: dict[int, _Entry] = {}  # by the section that it describes from its start
        self._taken: set[_Entry] = set()
        tables = [section for section in file.sections if section.name == FRAMES.name]
        if len(tables) > 1:
            raise unsupported("assembly with more than one unwind table")
        for table in tables:
            self._split(table.data)
            self._assign_relocations(file, sorted(table.relocations))

    def _split(self, data: bytes) -> None:
        offset = 0
        while offset < len(data):
            end = offset + FIELD_SIZE + _word(data, offset)
            if not offset + _START_FIELD < end <= len(data) or end % FIELD_SIZE:
                raise unsupported("assembly with a malformed unwind table")
            self._entries.append(_Entry(offset, data[offset:end]))
            offset = end

    def _assign_relocations(self, file: ObjectFile, relocations: list[tuple[int, ...]]) -> None:
        for entry in reversed(self._entries):
            while relocations and relocations[-1][0] >= entry.offset:
                offset, _, target, addend = relocations[-1]
                entry.relocations.insert(0, relocations.pop())
                if offset == entry.offset + _START_FIELD and file.symbols[target].value + addend == 0:
                    self._first_in[file.symbols[target].section] = entry

    def take(self, section: int) -> bytes:
        """Return the call frame instructions of the function that a section holds."""
        entry = self._first_in.get(section)
        if entry is None:
            raise unsupported("inline assembly that displaces its function's unwind entry")
        self._taken.add(entry)
        return entry.data[_INSTRUCTIONS:]

    def copy_rest(self, merger: Merger, table: Section) -> None:
        """Append the entries that no function took."""
        rest = [entry for entry in self._entries if entry not in self._taken]
        needed = {_common_entry(entry) for entry in rest if _word(entry.data, FIELD_SIZE)}
        starts: dict[int, int] = {}
        for entry in rest:
            start = table.size()
            if entry.offset in needed and not _word(entry.data, FIELD_SIZE):
                starts[entry.offset] = start
                table.data.write(entry.data)
            elif _common_entry(entry) in starts:
                table.data.write(entry.data[:FIELD_SIZE])
                elf.put32(table.data, start + FIELD_SIZE - starts[_common_entry(entry)])
                table.data.write(entry.data[_START_FIELD:])
            else:
                continue
            for offset, kind, target, addend in entry.relocations:
                merger.relocate(table, start + offset - entry.offset, kind, target, addend)


def _word(data: bytes, offset: int) -> int:
    return int.from_bytes(data[offset : offset + FIELD_SIZE], "little")


def _common_entry(entry: _Entry) -> int:
    return entry.offset + FIELD_SIZE - _word(entry.data, FIELD_SIZE)
