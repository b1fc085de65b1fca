"""What every ELF file has: a header, sections with their table, and a symbol table."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from bitmill.elf import format as elf
from bitmill.elf.image import ABSOLUTE, COMMON, UNDEFINED, Image, Symbol
from bitmill.elf.output import Output
from bitmill.elf.sections import MAX_FILE_SIZE, Section, SectionKind
from bitmill.errors import InvalidInputError

_NULL: Final = SectionKind(b"", elf.SHT_NULL, 0)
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
        offset = self._known.get(text)
        if offset is None:
            offset = self._known[text] = self.add(text)
        return offset


@final
class Header:
    """The fields of one `Elf64_Shdr`, to be used for one section after another."""

    def __init__(self) -> None:
        self.kind = _NULL
        self.is_grouped = False
        self.address: i64 = 0
        self.offset: i64 = 0
        self.size: i64 = 0
        self.link: i64 = 0
        self.info: i64 = 0
        self.alignment: i64 = 0


@final
class File:
    """Writes a file in one pass: `add` each section, `start`, write each in the same order, and `finish`.

    One string table serves symbols and sections alike.
    """

    def __init__(self, image: Image, type: i64) -> None:
        self.image: Final = image
        self.type: Final = type
        self.sections: Final[list[Section]] = []
        self.count: i64 = 0  # of the sections so far, with those that the caller generates as it writes
        self.symbol_table: i64 = 0  # its number, from `start` on
        self.uses_gnu_features = False
        self.entry: i64 = 0
        self.program_headers = b""
        self.thread_base: i64 = 0  # the address of the thread-local template
        self.output: Final = Output()
        self._headers: Final = Output()
        self._header: Final = Header()
        self._symbols: Final[list[Symbol]] = []
        self._locals: i64 = 0
        self._symbol_name_bytes: i64 = 0
        self._section_names: Final = StringTable(Section(_STRINGS))  # they follow those of the symbols
        self._string_table: i64 = 0  # its number

    def add(self, section: Section) -> None:
        """Give a section its number."""
        self.sections.append(section)
        self.count += 1
        section.number = self.count
        if section.kind.flags & elf.SHF_GNU_RETAIN:
            self.uses_gnu_features = True

    def start(self) -> None:
        """Number the listed symbols, locals first, and the sections that hold them."""
        source = Symbol(self.image.source_name.replace(b"\0", b""), elf.STB_LOCAL, elf.STT_FILE)
        source.section = ABSOLUTE
        self._number(Symbol(b"", elf.STB_LOCAL, elf.STT_NOTYPE))
        self._number(source)
        for symbol in self.image.symbols:
            if symbol.listed and symbol.binding == elf.STB_LOCAL:
                self._number(symbol)
        self._locals = len(self._symbols)
        for symbol in self.image.symbols:
            if symbol.listed and symbol.binding != elf.STB_LOCAL:
                self._number(symbol)
        self.symbol_table = self.count + 1
        self._string_table = self.symbol_table + (2 if self.count >= elf.SHN_LORESERVE else 1)
        self.count = self._string_table
        self.output.pad_to(elf.FILE_HEADER_SIZE)
        self.output.write(self.program_headers)
        first = Header()  # which is empty, unless it holds numbers that are too large for the file header
        first.size = self.count + 1 if self.count + 1 >= elf.SHN_LORESERVE else i64(0)
        first.link = self._string_table if self._string_table >= elf.SHN_LORESERVE else i64(0)
        self._put_section_header(first)

    def _number(self, symbol: Symbol) -> None:
        symbol.number = len(self._symbols)
        self._symbols.append(symbol)
        if len(symbol.name):
            self._symbol_name_bytes += len(symbol.name) + 1

    def write_section(self, section: Section) -> None:
        """Write the next section. One that has no offset yet follows the one before it."""
        header = self._header
        self._place(header, section.kind, section.alignment)
        header.offset = section.file_offset or header.offset
        if section.kind.type != elf.SHT_NOBITS:
            _check_size(header.offset + section.size())
            self.output.pad_to(header.offset)
            self.output.write_section(section)
        header.is_grouped, header.address, header.size = section.group >= 0, section.address, section.size()
        header.link, header.info = section.link, section.info
        self._put_section_header(header)

    def begin_section(self, header: Header, kind: SectionKind, alignment: i64) -> None:
        """Start the next section, whose bytes the caller writes to `output`."""
        self._place(header, kind, alignment)
        self.output.pad_to(header.offset)

    def end_section(self, header: Header) -> None:
        """End the section that `begin_section` started."""
        _check_size(self.output.size())
        header.size = self.output.size() - header.offset
        self._put_section_header(header)

    def _place(self, header: Header, kind: SectionKind, alignment: i64) -> None:
        header.kind, header.alignment, header.is_grouped = kind, alignment, False
        header.offset = elf.aligned(self.output.size(), min(alignment, elf.WORD_SIZE))
        header.address = header.link = header.info = 0

    def finish(self) -> list[bytes]:
        """Write the tables of symbols, strings and sections, and return the pieces of the file."""
        self._write_symbols()
        if self._string_table > self.symbol_table + 1:
            self._write_symbol_sections()
        self._write_strings()
        table = elf.aligned(self.output.size(), elf.WORD_SIZE)
        self.output.pad_to(table)
        pieces = self.output.pieces() + self._headers.pieces()
        pieces[0] = self._file_header(table) + pieces[0][elf.FILE_HEADER_SIZE :]
        return pieces

    def _write_symbols(self) -> None:
        header, output = self._header, self.output
        self.begin_section(header, _SYMBOLS, elf.WORD_SIZE)
        name: i64 = 1
        for symbol in self._symbols:
            self.put_symbol(output.pending, symbol, name if len(symbol.name) else i64(0))
            output.flush_if_full()
            if len(symbol.name):
                name += len(symbol.name) + 1
        header.link, header.info = self._string_table, self._locals
        self.end_section(header)

    def _write_symbol_sections(self) -> None:
        header = self._header
        self.begin_section(header, _SYMBOL_SECTIONS, _SYMBOL_SECTIONS.entry_size)
        for symbol in self._symbols:
            number = self.image.sections[symbol.section].number if symbol.section >= 0 else i64(0)
            elf.put32(self.output.pending, number)
        header.link = self.symbol_table
        self.end_section(header)

    def _write_strings(self) -> None:
        header, output = self._header, self.output
        self.begin_section(header, _STRINGS, 1)
        for symbol in self._symbols:
            if len(symbol.name):
                output.pending.append(0)
                output.write(symbol.name)
        self._section_names.intern(_STRINGS.name)
        output.write_section(self._section_names.section)
        self.end_section(header)

    def _put_section_header(self, header: Header) -> None:
        out, kind = self._headers.pending, header.kind
        elf.put32(
            out, self._symbol_name_bytes + self._section_names.intern(kind.name) if len(kind.name) else 0
        )
        elf.put32(out, kind.type)
        elf.put64(out, kind.flags | elf.SHF_GROUP if header.is_grouped else kind.flags)
        elf.put64(out, header.address)
        elf.put64(out, header.offset)
        elf.put64(out, header.size)
        elf.put32(out, header.link)
        elf.put32(out, header.info)
        elf.put64(out, header.alignment)
        elf.put64(out, kind.entry_size)
        self._headers.flush_if_full()

    def value(self, symbol: Symbol) -> i64:
        """Return a symbol's address, or a thread-local's offset in its block."""
        is_thread_local = symbol.type == elf.STT_TLS and symbol.section >= 0
        return self.image.address(symbol) - (self.thread_base if is_thread_local else 0)

    def put_symbol(self, out: BytesWriter, symbol: Symbol, name: i64) -> None:
        """Append an `Elf64_Sym`."""
        if symbol.type == elf.STT_GNU_IFUNC:
            self.uses_gnu_features = True
        elf.put32(out, name)
        out.append(u8(symbol.binding << 4 | symbol.type))
        out.append(u8(symbol.visibility))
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

    def _file_header(self, section_table: i64) -> bytes:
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
        elf.put16(out, _escaped(self.count + 1, 0))
        elf.put16(out, _escaped(self._string_table, elf.SHN_XINDEX))
        return out.getvalue()


def _escaped(number: i64, escape: i64) -> i64:
    return number if number < elf.SHN_LORESERVE else escape


def _check_size(size: i64) -> None:
    if size > MAX_FILE_SIZE:
        raise InvalidInputError(f"the output is over the limit of {MAX_FILE_SIZE >> 30} GiB")
