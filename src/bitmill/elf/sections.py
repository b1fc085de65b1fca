"""Sections under construction, and the usual kinds of them."""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import append, extend, vec
from mypy_extensions import i64, mypyc_attr, u8

from bitmill.elf import format as elf
from bitmill.errors import InvalidInputError, printable
from bitmill.support.tables import NO_IDS, NONE

MAX_FILE_SIZE: Final = 1 << 31  # what 32-bit distances reach
RELOCATION_FIELDS: Final = 4
MAX_ZERO_SIZE: Final = 1 << 46
# Which globals get a section each, so that a linker can drop them.
FUNCTION_SECTIONS: Final = 1
DATA_SECTIONS: Final = 2
_SHORTEST_HOLE: Final = 256
_BLANK_RELOCATION: Final = vec[i64]([0, 0, 0, 0])


@final
@mypyc_attr(acyclic=True)
class SectionKind:
    """What a section holds. Kinds are compared by identity."""

    def __init__(self, name: bytes, type: i64, flags: i64, entry_size: i64 = 0) -> None:
        self.name = name
        self.type = type
        self.flags = flags
        self.entry_size = entry_size


WRITABLE: Final = elf.SHF_ALLOC | elf.SHF_WRITE
TEXT: Final = SectionKind(b".text", elf.SHT_PROGBITS, elf.SHF_ALLOC | elf.SHF_EXECINSTR)
READ_ONLY: Final = SectionKind(b".rodata", elf.SHT_PROGBITS, elf.SHF_ALLOC)
RELOCATED_READ_ONLY: Final = SectionKind(b".data.rel.ro", elf.SHT_PROGBITS, WRITABLE)
DATA: Final = SectionKind(b".data", elf.SHT_PROGBITS, WRITABLE)
ZERO_DATA: Final = SectionKind(b".bss", elf.SHT_NOBITS, WRITABLE)
THREAD_DATA: Final = SectionKind(b".tdata", elf.SHT_PROGBITS, WRITABLE | elf.SHF_TLS)
THREAD_ZERO_DATA: Final = SectionKind(b".tbss", elf.SHT_NOBITS, WRITABLE | elf.SHF_TLS)
EXCEPTION_TABLES: Final = SectionKind(b".gcc_except_table", elf.SHT_PROGBITS, elf.SHF_ALLOC)
PROPERTIES: Final = SectionKind(b".note.gnu.property", elf.SHT_NOTE, elf.SHF_ALLOC)
_TEXTS: Final = elf.SHF_MERGE | elf.SHF_STRINGS
LIBRARIES: Final = SectionKind(b".deplibs", elf.SHT_LLVM_DEPENDENT_LIBRARIES, _TEXTS, 1)
COMMAND_LINES: Final = SectionKind(b".GCC.command.line", elf.SHT_PROGBITS, _TEXTS, 1)
FRAMES: Final = SectionKind(b".eh_frame", elf.SHT_PROGBITS, elf.SHF_ALLOC)


@final
@mypyc_attr(acyclic=True)
class Section:
    """Bytes and their relocations. Offsets count the zeros that `data` leaves out."""

    def __init__(self, kind: SectionKind) -> None:
        self.kind = kind
        self.id: i64 = NONE  # in `Image.sections`
        self.symbol: i64 = NONE  # the id of the symbol for its start
        self.group: i64 = NONE
        self.next_in_group: i64 = NONE  # an id
        self.associated: i64 = NONE  # under SHF_LINK_ORDER, a symbol in the section that it goes with
        self.alignment: i64 = 1
        self.data = BytesWriter()
        self.omitted: i64 = 0
        self.holes = NO_IDS  # for each run of zeros: its place in `data`, and `omitted` after it
        self.relocations = NO_IDS  # offset, kind, symbol id and addend of each
        # The rest is the file writer's.
        self.number: i64 = 0
        self.address: i64 = 0
        self.file_offset: i64 = 0
        self.link: i64 = 0
        self.info: i64 = 0

    def size(self) -> i64:
        """Return the size in memory."""
        return len(self.data) + self.omitted

    def file_size(self) -> i64:
        """Return the size in the file."""
        return 0 if self.kind.type == elf.SHT_NOBITS else self.size()

    def align(self, alignment: i64, filler: i64 = 0) -> i64:
        """Pad to a boundary and return its offset."""
        self.alignment = max(self.alignment, alignment)
        self.skip(-self.size() & (alignment - 1), filler)
        return self.size()

    def skip(self, count: i64, filler: i64 = 0) -> None:
        """Append `count` bytes of filler, or of zeros if the run is long."""
        if count == 0:
            return
        in_file = self.kind.type != elf.SHT_NOBITS
        if in_file and count < _SHORTEST_HOLE:
            for _ in range(count):
                self.data.append(u8(filler))
            return
        self.require_room(count)
        self.omitted += count
        if in_file:
            self.holes = append(append(self.holes, len(self.data)), self.omitted)

    def require_room(self, count: i64) -> None:
        """Refuse to grow past the limit."""
        limit: i64 = MAX_ZERO_SIZE if self.kind.type == elf.SHT_NOBITS else MAX_FILE_SIZE
        if count > limit - self.size():
            raise InvalidInputError(
                f"section {printable(self.kind.name)} is over the limit of {limit >> 30} GiB"
            )

    def clear(self) -> None:
        """Drop the bytes that reserved the section's room, so that the real ones can be written."""
        self.data = BytesWriter()
        self.omitted = 0
        self.holes = NO_IDS

    def relocate(self, offset: i64, kind: i64, symbol: i64, addend: i64) -> None:
        """Record a field that the linker fills in."""
        start: i64 = len(self.relocations)
        fields = self.relocations = extend(self.relocations, _BLANK_RELOCATION)
        fields[start], fields[start + 1], fields[start + 2], fields[start + 3] = offset, kind, symbol, addend

    def patch(self, offset: i64, size: i64, value: i64) -> None:
        """Overwrite a field that was written to `data`."""
        position = self._position(offset)
        for index in range(size):
            self.data[position + index] = u8((value >> (8 * index)) & 0xFF)

    def word(self, offset: i64) -> i64:
        """Return the 32-bit word at an offset that was written to `data`."""
        position = self._position(offset)
        word: i64 = 0
        for index in range(i64(4)):
            word |= i64(self.data[position + index]) << (8 * index)
        return word

    def _position(self, offset: i64) -> i64:
        low: i64 = 0
        high: i64 = len(self.holes) >> 1
        while low < high:
            middle = (low + high) >> 1
            if self.holes[2 * middle] + self.holes[2 * middle + 1] <= offset:
                low = middle + 1
            else:
                high = middle
        return offset - self.holes[2 * low - 1] if low else offset
