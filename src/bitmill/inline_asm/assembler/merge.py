"""Bring the sections, symbols and relocations of the assembler's object into the image.

Text and IR share one space of names, as they do in LLVM, where both end up in one file: either may use what
the other defines, even if that is local.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf import sections
from bitmill.elf.image import ABSOLUTE, COMMON, UNDEFINED, Group, Symbol
from bitmill.elf.linkage import Linkage
from bitmill.elf.objects import InputSection, ObjectFile
from bitmill.errors import InvalidInputError, printable, unsupported
from bitmill.inline_asm.constraints import small_number
from bitmill.inline_asm.text import GLOBAL, RESERVED, VERSIONS
from bitmill.support.tables import NONE

_CONTENTS: Final = (
    *(elf.SHT_PROGBITS, elf.SHT_NOBITS, elf.SHT_NOTE),
    *(elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY),
)
_TABLES: Final = (
    elf.SHT_NULL,
    elf.SHT_SYMTAB,
    elf.SHT_SYMTAB_SHNDX,
    elf.SHT_STRTAB,
    elf.SHT_RELA,
    elf.SHT_GROUP,
)
_KNOWN_FLAGS: Final = (
    sections.WRITABLE | elf.SHF_EXECINSTR | elf.SHF_MERGE | elf.SHF_STRINGS | elf.SHF_TLS | elf.SHF_GNU_RETAIN
)
_USUAL_KINDS: Final = (
    sections.TEXT,
    sections.READ_ONLY,
    sections.RELOCATED_READ_ONLY,
    sections.DATA,
    sections.ZERO_DATA,
)
_STACK_NOTE: Final = b".note.GNU-stack"
_MAPPING_SYMBOLS: Final = (b"$x", b"$d")  # they would also describe whatever the image has after them
_NO_RELOCATION: Final = 0  # on both machines
_USUAL_FIELD_SIZE: Final = 4
_MOST_ALIGNMENT: Final = 1 << 32


def symbols_by_name(linkage: Linkage) -> dict[bytes, int]:
    """Return the image's symbol for each name by which text can mean one of the module's globals."""
    return {linkage.image.symbols[symbol].name: symbol for symbol in linkage.symbols}


@final
class Merger:
    """Takes an object in: first `place` or `stand_in` for sections that exist already, then the steps in order."""

    def __init__(self, linkage: Linkage, file: ObjectFile, names: dict[bytes, int]) -> None:
        self.linkage = linkage
        self.image = linkage.image
        self.file = file
        self._names = names
        self._places: dict[int, tuple[int, int]] = {}  # each section's id and offset in the image
        self._stand_ins: dict[int, int] = {}  # the symbol for which a section stands
        self._aliases: list[tuple[Symbol, Symbol]] = []
        self._symbols: list[int] = []

    def place(self, number: int, section: int, offset: int) -> None:
        """Take note that a section's bytes are in the image."""
        self._places[number] = (section, offset)

    def stand_in(self, number: int, symbol: int) -> None:
        """Take note that a section only gives the assembler a definition of a symbol that the IR defines."""
        self._stand_ins[number] = symbol

    def add_sections(self) -> None:
        """Copy the remaining sections."""
        groups = self._find_groups()
        labelled = {int(symbol.section) for symbol in self.file.symbols}
        for number, source in enumerate(self.file.sections):
            if number in self._places or number in self._stand_ins or not self._is_wanted(source):
                continue
            if source.size or number in labelled:
                section = self.image.section(self._kind(source), groups.get(number, NONE))
                self.place(number, section.id, section.align(max(source.alignment, 1)))
                if source.type == elf.SHT_NOBITS:
                    section.skip(min(source.size, sections.MAX_ZERO_SIZE + 1))
                section.data.write(source.data)

    def _is_wanted(self, source: InputSection) -> bool:
        if source.name == _STACK_NOTE and source.flags & elf.SHF_EXECINSTR:
            raise unsupported("assembly that asks for an executable stack")
        if source.name in (_STACK_NOTE, VERSIONS, sections.PROPERTIES.name, sections.FRAMES.name):
            return False
        if source.flags & elf.SHF_ALLOC:
            return True
        return self.linkage.is_object and source.type not in _TABLES

    def _kind(self, source: InputSection) -> sections.SectionKind:
        flags = source.flags & ~elf.SHF_GROUP
        if source.type not in _CONTENTS or flags & ~_KNOWN_FLAGS or source.alignment > _MOST_ALIGNMENT:
            raise unsupported(
                f"assembly with this type, flags or alignment of section {printable(source.name)}"
            )
        for kind in _USUAL_KINDS:
            if kind.name == source.name and kind.type == source.type and kind.flags == flags:
                return kind
        return self.image.kind(source.name, source.type, flags, source.entry_size)

    def _find_groups(self) -> dict[int, int]:
        headers = [source for source in self.file.sections if source.type == elf.SHT_GROUP]
        if not headers or not self.linkage.is_object:
            return {}
        known = {group.name: index for index, group in enumerate(self.image.groups)}
        groups: dict[int, int] = {}
        for header in headers:
            signature, words = self.file.symbols[header.info], header.words()
            name = signature.name or self.file.sections[signature.section].name
            if known.setdefault(name, len(self.image.groups)) == len(self.image.groups):
                self.image.groups.append(Group(name, words[0] & elf.GRP_COMDAT != 0))
            groups.update({member: known[name] for member in words[1:]})
        return groups

    def add_symbols(self) -> None:
        """Give each of the object's symbols its id in the image."""
        for source in self.file.symbols:
            self._symbols.append(self._add_symbol(source))

    def _add_symbol(self, source: Symbol) -> i64:
        name = source.name
        if name.startswith(GLOBAL) and 0 <= small_number(name[len(GLOBAL) :]) < len(self.linkage.symbols):
            index = small_number(name[len(GLOBAL) :])
            id = self.linkage.symbols[index]
            if source.section == UNDEFINED:
                return self._operand_symbol(index)
        elif not name or name.startswith(RESERVED) or name in _MAPPING_SYMBOLS or source.type == elf.STT_FILE:
            return NONE
        elif name in self._names:
            id = self._names[name]
        elif source.binding == elf.STB_LOCAL and name not in self.image.names:
            id = self.image.add_symbol(Symbol(name, elf.STB_LOCAL, source.type))
        else:
            id = self.image.named(name)
        self._describe(id, source)
        return id

    def _operand_symbol(self, index: i64) -> i64:
        """A local twin needs a name here: text may ask for its entry in the offset table, which takes no addend."""
        symbols, id = self.image.symbols, self.linkage.code_symbols[index]
        if not symbols[id].name:
            symbols[id].name = b".L%s$local" % symbols[self.linkage.symbols[index]].name
        return id

    def _describe(self, id: i64, source: Symbol) -> None:
        symbol = self.image.symbols[id]
        is_own = self._stand_ins.get(source.section, NONE) == id
        if source.type == elf.STT_GNU_IFUNC and is_own:
            raise unsupported(f"assembly that makes {printable(source.name)} an indirect function")
        sets_binding = symbol.binding == elf.STB_LOCAL if is_own else source.section != UNDEFINED
        if sets_binding or source.binding == elf.STB_WEAK:
            symbol.binding = source.binding
        if source.visibility != elf.STV_DEFAULT:
            symbol.visibility = source.visibility
        if source.section == UNDEFINED:
            symbol.type = symbol.type or source.type
        elif source.section in self._stand_ins:
            if not is_own:
                self._aliases.append((symbol, source))
        elif source.section in self._places:
            section, offset = self._places[source.section]
            _define(symbol, section, offset + source.value, source.size, source.type)
        elif source.section == ABSOLUTE or source.section == COMMON:
            _define(symbol, source.section, source.value, source.size, source.type)

    def define_aliases(self) -> None:
        """Define what `.set` made of the IR's own symbols, once all of those have their places."""
        for symbol, source in self._aliases:
            base = self.image.symbols[self._stand_ins[source.section]]
            size = source.size or (0 if source.value else base.size)
            _define(symbol, base.section, base.value + source.value, size, source.type or base.type)

    def add_relocations(self) -> None:
        """Copy the relocations of every section that has a place."""
        machine = self.image.machine
        sizes = {kind: size for kinds in (machine.absolute, machine.relative) for size, kind in kinds.items()}
        sizes[_NO_RELOCATION] = 0
        for number, (section, start) in self._places.items():
            source = self.file.sections[number]
            for offset, kind, target, addend in source.relocations:
                if offset + sizes.get(kind, _USUAL_FIELD_SIZE) > len(source.data):
                    raise InvalidInputError(f"a relocation lies outside section {printable(source.name)}")
                self.relocate(self.image.sections[section], start + offset, kind, target, addend)

    def relocate(self, section: sections.Section, offset: int, kind: int, target: int, addend: int) -> None:
        """Record a relocation against one of the object's symbols."""
        source, id = self.file.symbols[target], self._symbols[target]
        if source.section in self._stand_ins:
            id, addend = self._stand_ins[source.section], addend + source.value
        elif id == NONE and source.section in self._places:
            merged, start = self._places[source.section]
            id, addend = self.image.sections[merged].symbol, addend + start + source.value
        elif id == NONE:
            raise unsupported("assembly that refers to a fixed address, or to a section that is not kept,")
        section.relocate(offset, kind, id, addend)


def _define(symbol: Symbol, section: i64, value: i64, size: i64, type: i64) -> None:
    if symbol.section != UNDEFINED:
        raise InvalidInputError(f"symbol {printable(symbol.name)} is defined twice")
    symbol.define(section, value, size, type)
    symbol.listed = True
