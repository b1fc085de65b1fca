"""Write an image as an object file for the system's linker.

Each group's section comes before its members, and each table of relocations straight after its own section. C++
has thousands of both, so they are written from the image and never become a `Section`.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.file import File, Header
from bitmill.elf.image import Group, Image, Symbol
from bitmill.elf.sections import RELOCATION_FIELDS, Section, SectionKind
from bitmill.support.tables import NONE

_GROUP: Final = SectionKind(b".group", elf.SHT_GROUP, 0, 4)
_NO_EXECUTABLE_STACK: Final = SectionKind(b".note.GNU-stack", elf.SHT_PROGBITS, 0)
_EXECUTABLE_STACK: Final = SectionKind(_NO_EXECUTABLE_STACK.name, elf.SHT_PROGBITS, elf.SHF_EXECINSTR)


def write_object(image: Image) -> list[bytes]:
    """Return the pieces of a relocatable object."""
    return _Writer(image).write()


@final
class _Writer:
    def __init__(self, image: Image) -> None:
        self._image: Final = image
        self._file: Final = File(image, elf.ET_REL)
        self._header: Final = Header()
        self._table_kinds: Final[dict[SectionKind, SectionKind]] = {}

    def write(self) -> list[bytes]:
        image, file = self._image, self._file
        for group in image.groups:
            self._list_signature(group)
        file.count = len(image.groups)
        for section in image.sections:
            file.add(section)
            if len(section.relocations):
                self._list_targets(section)
                file.count += 1
        note = Section(_EXECUTABLE_STACK if image.executes_stack else _NO_EXECUTABLE_STACK)
        file.add(note)
        file.start()
        for group in image.groups:
            self._write_group(group)
        for section in image.sections:
            if section.associated != NONE and image.symbols[section.associated].section >= 0:
                section.link = image.sections[image.symbols[section.associated].section].number
            file.write_section(section)
            if len(section.relocations):
                self._write_relocations(section)
        file.write_section(note)
        return file.finish()

    def _list_signature(self, group: Group) -> None:
        image = self._image
        if group.signature == NONE or image.symbols[group.signature].name != group.name:
            signature = Symbol(group.name, elf.STB_LOCAL, elf.STT_NOTYPE)
            signature.section = group.last
            group.signature = image.add_symbol(signature)
        image.symbols[group.signature].listed = True

    def _list_targets(self, section: Section) -> None:
        """List the symbols that relocations use. A nameless one gives way to its section's."""
        symbols, fields = self._image.symbols, section.relocations
        for index in range(i64(0), len(fields), RELOCATION_FIELDS):
            symbol = symbols[fields[index + 2]]
            if len(symbol.name) == 0:
                fields[index + 2] = self._image.sections[symbol.section].symbol
                fields[index + 3] += symbol.value
                symbol = symbols[fields[index + 2]]
            symbol.listed = True

    def _write_group(self, group: Group) -> None:
        file, header = self._file, self._header
        file.begin_section(header, _GROUP, _GROUP.entry_size)
        out = file.output.pending
        elf.put32(out, elf.GRP_COMDAT if group.deduplicates else 0)
        member = group.first
        while member != NONE:
            section = self._image.sections[member]
            elf.put32(out, section.number)
            if len(section.relocations):
                elf.put32(out, section.number + 1)
            member = section.next_in_group
        header.link = file.symbol_table
        header.info = self._image.symbols[group.signature].number
        file.end_section(header)

    def _write_relocations(self, section: Section) -> None:
        file, header = self._file, self._header
        file.begin_section(header, self._table_kind(section.kind), elf.WORD_SIZE)
        symbols, fields, output = self._image.symbols, section.relocations, file.output
        for index in range(i64(0), len(fields), RELOCATION_FIELDS):
            symbol = symbols[fields[index + 2]].number
            elf.put_relocation(output.pending, fields[index], fields[index + 1], symbol, fields[index + 3])
            output.flush_if_full()
        header.is_grouped = section.group != NONE
        header.link = file.symbol_table
        header.info = section.number
        file.end_section(header)

    def _table_kind(self, kind: SectionKind) -> SectionKind:
        table = self._table_kinds.get(kind)
        if table is None:
            table = SectionKind(b".rela" + kind.name, elf.SHT_RELA, elf.SHF_INFO_LINK, elf.RELOCATION_SIZE)
            self._table_kinds[kind] = table
        return table
