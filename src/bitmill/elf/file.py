"""What every ELF file has: a header, sections with their table, and a symbol table."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.image import ABSOLUTE, COMMON, UNDEFINED, Image, Symbol
from bitmill.elf.sections import MAX_FILE_SIZE, Section, SectionKind, write_zeros
from bitmill.errors import InvalidInputError

_SYMBOLS: Final = SectionKind(b".symtab", elf.SHT_SYMTAB, 0, elf.SYMBOL_SIZE)
_SYMBOL_SECTIONS: Final = SectionKind(b".symtab_shndx", elf.SHT_SYMTAB_SHNDX, 0, 4)
_STRINGS: Final = SectionKind(b".strtab", elf.SHT_STRTAB, 0)
_IDENTITY_PADDING: Final = bytes(8)


@final
class StringTable:
    """A section of zero-terminated strings."""

    def __init__(self, section: Section) -> None:
        self.section = section
        self.section.data.append(0)
        self._known: dict[bytes, int] = {}

    def add(self, text: bytes) -> i64:
        """Append a string and return its offset."""
        if not text:
            return 0
        data = self.section.data
        offset = len(data)
        data.write(text)
        data.append(0)
        return offset

    def intern(self, text: bytes) -> i64:
        """As `add`, for strings that repeat."""
        if text not in self._known:
            self._known[text] = self.add(text)
        return self._known[text]


@final
class File:
    """A file's sections in order. One string table serves symbols and sections alike."""

    def __init__(self, image: Image, type: i64) -> None:
        self.image = image
        self.type = type
        self.sections: list[Section] = []
        self.strings = StringTable(Section(_STRINGS))
        self.symbols = Section(_SYMBOLS)
        self.uses_gnu_features = False
        self.entry: i64 = 0
        self.program_headers = b""
        self.thread_base: i64 = 0  # the address of the thread-local template

    def add(self, section: Section) -> None:
        """Give a section its number."""
        self.sections.append(section)
        section.number = len(self.sections)
        if section.kind.flags & elf.SHF_GNU_RETAIN:
            self.uses_gnu_features = True

    def add_symbol_table(self) -> None:
        """Number and write the listed symbols, locals first. Their sections must have been added."""
        table = self.symbols
        wide = Section(_SYMBOL_SECTIONS) if len(self.sections) >= elf.SHN_LORESERVE else None
        source = Symbol(self.image.source_name.replace(b"\0", b""), elf.STB_LOCAL, elf.STT_FILE)
        source.section = ABSOLUTE
        ordered = [Symbol(b"", elf.STB_LOCAL, elf.STT_NOTYPE), source]
        listed = [symbol for symbol in self.image.symbols if symbol.listed]
        ordered += [symbol for symbol in listed if symbol.binding == elf.STB_LOCAL]
        table.info = len(ordered)
        ordered += [symbol for symbol in listed if symbol.binding != elf.STB_LOCAL]
        for number, symbol in enumerate(ordered):
            symbol.number = number
            self.put_symbol(table.data, symbol, self.strings.add(symbol.name))
            if wide is not None:
                elf.put32(wide.data, self.image.sections[symbol.section].number if symbol.section >= 0 else 0)
        table.alignment = elf.WORD_SIZE
        self.add(table)
        if wide is not None:
            wide.alignment = 4
            wide.link = table.number
            self.add(wide)
        self.add(self.strings.section)
        table.link = self.strings.section.number

    def value(self, symbol: Symbol) -> i64:
        """Return a symbol's address, or a thread-local's offset in its block."""
        is_thread_local = symbol.type == elf.STT_TLS and symbol.section >= 0
        return self.image.address(symbol) - (self.thread_base if is_thread_local else 0)

    def put_symbol(self, out: BytesWriter, symbol: Symbol, name: i64) -> None:
        """Append an `Elf64_Sym`."""
        if symbol.type == elf.STT_GNU_IFUNC:
            self.uses_gnu_features = True
        elf.put32(out, name)
        out.append(symbol.binding << 4 | symbol.type)
        out.append(symbol.visibility)
        elf.put16(out, self._section_number(symbol))
        elf.put64(out, self.value(symbol))
        elf.put64(out, symbol.size)

    def _section_number(self, symbol: Symbol) -> i64:
        if symbol.section == UNDEFINED:
            return elf.SHN_UNDEF
        if symbol.section == ABSOLUTE:
            return elf.SHN_ABS
        if symbol.section == COMMON:
            return elf.SHN_COMMON
        return _escaped(self.image.sections[symbol.section].number, elf.SHN_XINDEX)

    def pieces(self) -> list[bytes]:
        """Return the file. A section that has no offset yet follows the one before it."""
        names = [self.strings.intern(section.kind.name) for section in self.sections]
        pieces = [b"", self.program_headers]
        position: i64 = elf.FILE_HEADER_SIZE + len(self.program_headers)
        headers = BytesWriter()
        self._put_first_section_header(headers)
        for index, section in enumerate(self.sections):
            if not section.file_offset:
                section.file_offset = elf.aligned(position, min(section.alignment, elf.WORD_SIZE))
            if section.kind.type != elf.SHT_NOBITS:
                end = section.file_offset + section.size()
                if end > MAX_FILE_SIZE:
                    raise InvalidInputError(f"the output is over the limit of {MAX_FILE_SIZE >> 30} GiB")
                write_zeros(pieces, section.file_offset - position)
                section.write_to(pieces)
                position = end
            _put_section_header(headers, section, names[index], section.size())
        table = elf.aligned(position, elf.WORD_SIZE)
        write_zeros(pieces, table - position)
        pieces.append(headers.getvalue())
        pieces[0] = self._header(table)
        return pieces

    def _put_first_section_header(self, out: BytesWriter) -> None:
        """It is empty, unless it holds numbers that are too large for the file header."""
        first = Section(SectionKind(b"", elf.SHT_NULL, 0))
        first.alignment = 0
        count: i64 = len(self.sections) + 1
        if self.strings.section.number >= elf.SHN_LORESERVE:
            first.link = self.strings.section.number
        _put_section_header(out, first, 0, count if count >= elf.SHN_LORESERVE else 0)

    def _header(self, section_table: i64) -> bytes:
        out = BytesWriter()
        out.write(elf.IDENTITY)
        out.append(elf.ELFOSABI_GNU if self.uses_gnu_features else elf.ELFOSABI_NONE)
        out.write(_IDENTITY_PADDING)
        elf.put16(out, self.type)
        elf.put16(out, self.image.machine.number)
        elf.put32(out, elf.EV_CURRENT)
        elf.put64(out, self.entry)
        elf.put64(out, elf.FILE_HEADER_SIZE if self.program_headers else 0)
        elf.put64(out, section_table)
        elf.put32(out, 0)  # flags
        elf.put16(out, elf.FILE_HEADER_SIZE)
        elf.put16(out, elf.PROGRAM_HEADER_SIZE if self.program_headers else 0)
        elf.put16(out, len(self.program_headers) // elf.PROGRAM_HEADER_SIZE)
        elf.put16(out, elf.SECTION_HEADER_SIZE)
        elf.put16(out, _escaped(len(self.sections) + 1, 0))
        elf.put16(out, _escaped(self.strings.section.number, elf.SHN_XINDEX))
        return out.getvalue()


def _escaped(number: i64, escape: i64) -> i64:
    return number if number < elf.SHN_LORESERVE else escape


def _put_section_header(out: BytesWriter, section: Section, name: i64, size: i64) -> None:
    elf.put32(out, name)
    elf.put32(out, section.kind.type)
    elf.put64(out, section.kind.flags | (elf.SHF_GROUP if section.group >= 0 else 0))
    elf.put64(out, section.address)
    elf.put64(out, section.file_offset)
    elf.put64(out, size)
    elf.put32(out, section.link)
    elf.put32(out, section.info)
    elf.put64(out, section.alignment)
    elf.put64(out, section.kind.entry_size)
