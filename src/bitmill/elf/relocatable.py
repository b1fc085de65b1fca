"""Write an image as an object file for the system's linker."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.compiled import RELOCATION_FIELDS
from bitmill.elf import format as elf
from bitmill.elf.file import File
from bitmill.elf.image import Group, Image, Symbol
from bitmill.elf.sections import Section, SectionKind
from bitmill.support.tables import NONE

_GROUP: Final = SectionKind(b".group", elf.SHT_GROUP, 0, 4)
_NO_EXECUTABLE_STACK: Final = SectionKind(b".note.GNU-stack", elf.SHT_PROGBITS, 0)


def write_object(image: Image) -> list[bytes]:
    """Return the pieces of a relocatable object."""
    file = File(image, elf.ET_REL)
    groups = [_start_group(file, group) for group in image.groups]  # each must precede its members
    tables: list[tuple[Section, Section]] = []
    for section in image.sections:
        _add_member(file, section, groups)
        if len(section.relocations):
            table = _start_relocations(image, section)
            _add_member(file, table, groups)
            tables.append((section, table))
    for section in image.sections:
        if section.associated != NONE and image.symbols[section.associated].section >= 0:
            section.link = image.sections[image.symbols[section.associated].section].number
    file.add(Section(_NO_EXECUTABLE_STACK))
    file.add_symbol_table()
    for section, table in tables:
        table.link = file.symbols.number
        _write_relocations(image, section, table)
    for index, header in enumerate(groups):
        header.link = file.symbols.number
        header.info = image.symbols[image.groups[index].signature].number
    return file.pieces()


def _start_group(file: File, group: Group) -> Section:
    image = file.image
    header = Section(_GROUP)
    header.alignment = 4
    elf.put32(header.data, elf.GRP_COMDAT if group.deduplicates else 0)
    file.add(header)
    if group.signature == NONE or image.symbols[group.signature].name != group.name:
        signature = Symbol(group.name, elf.STB_LOCAL, elf.STT_NOTYPE)
        for member in group.sections.values():
            signature.section = member.id
        group.signature = image.add_symbol(signature)
    image.symbols[group.signature].listed = True
    return header


def _add_member(file: File, section: Section, groups: list[Section]) -> None:
    file.add(section)
    if section.group != NONE:
        elf.put32(groups[section.group].data, section.number)


def _start_relocations(image: Image, section: Section) -> Section:
    """Return an empty table for a section's relocations, and list the symbols that they use."""
    table = Section(
        SectionKind(b".rela" + section.kind.name, elf.SHT_RELA, elf.SHF_INFO_LINK, elf.RELOCATION_SIZE)
    )
    table.alignment = elf.WORD_SIZE
    table.group = section.group
    table.info = section.number
    fields = section.relocations
    for index in range(i64(0), len(fields), RELOCATION_FIELDS):
        symbol = image.symbols[fields[index + 2]]
        if not symbol.name:
            fields[index + 2] = image.sections[symbol.section].symbol
            fields[index + 3] += symbol.value
        image.symbols[fields[index + 2]].listed = True
    return table


def _write_relocations(image: Image, section: Section, table: Section) -> None:
    fields = section.relocations
    for index in range(i64(0), len(fields), RELOCATION_FIELDS):
        symbol = image.symbols[fields[index + 2]].number
        elf.put_relocation(table.data, fields[index], fields[index + 1], symbol, fields[index + 3])
