"""Read the relocatable object that the assembler wrote."""

from struct import iter_unpack, unpack_from
from typing import Final, final

from bitmill.elf import format as elf
from bitmill.elf.image import ABSOLUTE, COMMON, UNDEFINED, Symbol

_SECTION_TABLE: Final = "<40xQ12xHH"  # in the file header: its offset, its length, and the section of names
_SECTION: Final = "<IIQ8xQQIIQQ"
_SYMBOL: Final = "<IBBHqq"
_RELOCATION: Final = "<QIIq"
_WORD: Final = "<I"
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
