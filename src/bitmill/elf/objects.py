"""Read an ELF file's sections and symbols. Damage raises one of `DAMAGE`."""

from struct import error, iter_unpack, unpack_from
from typing import Final, final

from librt.strings import read_u16_le, read_u32_le
from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.image import ABSOLUTE, COMMON, UNDEFINED, Symbol

DAMAGE: Final = (error, IndexError, KeyError, ValueError, OverflowError)

_KIND: Final = "<16xHH"  # in the file header: its type and its machine
_SECTION_TABLE: Final = "<40xQ12xHH"  # in the file header: its offset, its length, and the section of names
_SECTION: Final = "<IIQ8xQQIIQQ"
_SYMBOL: Final = "<IBBHqq"
_RELOCATION: Final = "<QIIq"
_WORD: Final = "<I"
_SH_TYPE: Final = 4
_ST_SHNDX: Final = 6
_PLACES: Final = {elf.SHN_UNDEF: UNDEFINED, elf.SHN_ABS: ABSOLUTE, elf.SHN_COMMON: COMMON}


@final
class InputSection:
    """A section, with its relocations."""

    def __init__(self, file: bytes, header: int) -> None:
        fields: tuple[int, ...] = unpack_from(_SECTION, file, header)
        self.name_offset, self.type, self.flags, offset, self.size = fields[:5]
        self.link, self.info, self.alignment, self.entry_size = fields[5:]
        self.name = b""
        self.data = b"" if self.type in (elf.SHT_NOBITS, elf.SHT_NULL) else file[offset : offset + self.size]
        if self.type not in (elf.SHT_NOBITS, elf.SHT_NULL) and len(self.data) != self.size:
            raise ValueError("a section lies beyond the end of the file")
        self.relocations: list[tuple[int, ...]] = []  # offset, kind, symbol and addend of each

    def text(self, offset: int) -> bytes:
        """Return one string of a string table."""
        return self.data[offset : self.data.index(b"\0", offset)]

    def words(self) -> list[int]:
        """Return the contents as 32-bit numbers."""
        return [row[0] for row in iter_unpack(_WORD, self.data)]


@final
class ObjectFile:
    """An object's sections and symbols, under its own numbers."""

    def __init__(self, file: bytes) -> None:
        kind: tuple[int, ...] = unpack_from(_KIND, file)
        self.type, self.machine = kind
        table, count, names = unpack_from(_SECTION_TABLE, file)
        first = InputSection(file, table)  # holds the numbers that are too large for the file header
        self.sections = [
            InputSection(file, table + n * elf.SECTION_HEADER_SIZE) for n in range(count or first.size)
        ]
        self.symbols: list[Symbol] = []
        for section in self.sections:
            section.name = self.sections[first.link if names == elf.SHN_XINDEX else names].text(
                section.name_offset
            )
            if section.type == elf.SHT_RELA and not section.flags & elf.SHF_ALLOC:
                self.sections[section.info].relocations = list(iter_unpack(_RELOCATION, section.data))
            elif section.type == elf.SHT_SYMTAB:
                self._read_symbols(section)

    def _read_symbols(self, table: InputSection) -> None:
        wide = [
            word
            for section in self.sections
            if section.type == elf.SHT_SYMTAB_SHNDX
            for word in section.words()
        ]
        for name, info, other, place, value, size in iter_unpack(_SYMBOL, table.data):
            symbol = Symbol(self.sections[table.link].text(name), info >> 4, info & 0xF)
            symbol.visibility = other & elf.STV_PROTECTED
            section = wide[len(self.symbols)] if place == elf.SHN_XINDEX else _PLACES.get(place, place)
            symbol.define(section, value, size, symbol.type)
            self.symbols.append(symbol)


def defined_names(file: bytes) -> list[bytes]:
    """Return what an archive's index lists for an object. This reads far less than `ObjectFile` does."""
    table, count, _ = unpack_from(_SECTION_TABLE, file)
    end: i64 = table + (count or InputSection(file, table).size) * elf.SECTION_HEADER_SIZE
    names: list[bytes] = []
    for header in range(i64(table), end, elf.SECTION_HEADER_SIZE):
        if read_u32_le(file, header + _SH_TYPE) == elf.SHT_SYMTAB:
            symbols = InputSection(file, header)
            strings, data = InputSection(file, table + symbols.link * elf.SECTION_HEADER_SIZE), symbols.data
            for start in range(i64(symbols.info * elf.SYMBOL_SIZE), len(data), elf.SYMBOL_SIZE):
                if read_u16_le(data, start + _ST_SHNDX) != elf.SHN_UNDEF:
                    names.append(strings.text(int(read_u32_le(data, start))))
    return names
