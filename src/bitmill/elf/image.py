"""Sections, symbols and groups: all that an output holds, before it takes the form of a file."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.elf import format as elf
from bitmill.elf.machine import Machine
from bitmill.elf.sections import Section, SectionKind
from bitmill.support.tables import NONE

# A symbol's section is an index in `Image.sections`, or one of these.
UNDEFINED: Final = NONE
ABSOLUTE: Final = -2
COMMON: Final = -3  # the value is the alignment


@final
@mypyc_attr(acyclic=True)
class Symbol:
    """A name for a place. One that is not `listed` enters the file only if a relocation uses it."""

    def __init__(self, name: bytes, binding: i64, type: i64) -> None:
        self.name = name
        self.binding = binding
        self.type = type
        self.visibility: i64 = elf.STV_DEFAULT
        self.section: i64 = UNDEFINED
        self.value: i64 = 0
        self.size: i64 = 0
        self.listed = False
        self.number: i64 = 0  # in the file's symbol table

    def define(self, section: i64, value: i64, size: i64, type: i64) -> None:
        """Give the symbol its place."""
        self.section = section
        self.value = value
        self.size = size
        self.type = type


@final
@mypyc_attr(acyclic=True)
class Group:
    """Sections that the linker keeps or drops together."""

    def __init__(self, name: bytes, deduplicates: bool) -> None:
        self.name = name
        self.deduplicates = deduplicates
        self.signature: i64 = NONE  # the symbol that bears its name, if there is one
        self.first: i64 = NONE  # the id of its first section, which links to the others
        self.last: i64 = NONE


@final
class Image:
    """The contents of one output. Symbols, sections and groups refer to each other by index."""

    def __init__(self, machine: Machine, source_name: bytes) -> None:
        self.machine = machine
        self.source_name = source_name
        self.sections: list[Section] = []
        self.symbols: list[Symbol] = []
        self.groups: list[Group] = []
        self.libraries: list[str] = []  # that the module asks to be linked with
        self.has_trampolines = False  # in an object that has been merged into it
        self.warnings: list[str] = []
        self.names: dict[bytes, int] = {}  # the symbols that are not local
        self._ungrouped: dict[SectionKind, Section] = {}
        self._later_members: dict[tuple[SectionKind, int], Section] = {}  # of groups
        self._kinds: dict[tuple[bytes, int, int, int], SectionKind] = {}

    @property
    def executes_stack(self) -> bool:
        """Whether the module writes trampolines, which run where they are written: on the stack."""
        return self.has_trampolines or b"llvm.init.trampoline" in self.names

    def add_symbol(self, symbol: Symbol) -> i64:
        """Give a symbol its id."""
        self.symbols.append(symbol)
        return len(self.symbols) - 1

    def add_place(self) -> i64:
        """Return a new symbol without a name. In a file, its section's symbol and an offset stand for it."""
        return self.add_symbol(Symbol(b"", elf.STB_LOCAL, elf.STT_NOTYPE))

    def named(self, name: bytes) -> i64:
        """Return the id of the global symbol of this name, which starts out undefined."""
        known = self.names.get(name)
        if known is not None:
            return known
        created = self.add_symbol(Symbol(name, elf.STB_GLOBAL, elf.STT_NOTYPE))
        self.names[name] = created
        return created

    def kind(self, name: bytes, type: i64, flags: i64, entry_size: i64 = 0) -> SectionKind:
        """Return this image's one kind of section with these properties."""
        key = (name, int(type), int(flags), int(entry_size))
        kind = self._kinds.get(key)
        if kind is None:
            kind = self._kinds[key] = SectionKind(name, type, flags, entry_size)
        return kind

    def section(self, kind: SectionKind, group: i64 = NONE) -> Section:
        """Return a group's section of this kind, or the ungrouped one, making it on first use."""
        if group == NONE:
            section = self._ungrouped.get(kind)
            if section is None:
                section = self._ungrouped[kind] = self._add_section(kind, NONE)
            return section
        first = self.groups[group].first
        if first == NONE:
            return self._add_section(kind, group)
        if self.sections[first].kind is kind:
            return self.sections[first]
        section = self._later_members.get((kind, group))
        if section is None:
            section = self._later_members[kind, group] = self._add_section(kind, group)
        return section

    def close_sections(self) -> None:
        """Have whatever comes from now on go into new sections."""
        self._ungrouped.clear()

    def _add_section(self, kind: SectionKind, group: i64) -> Section:
        section = Section(kind)
        section.id = len(self.sections)
        section.group = group
        section.symbol = self.add_place()
        self.symbols[section.symbol].define(section.id, 0, 0, elf.STT_SECTION)
        self.sections.append(section)
        if group != NONE:
            members = self.groups[group]
            if members.first == NONE:
                members.first = section.id
            else:
                self.sections[members.last].next_in_group = section.id
            members.last = section.id
        return section

    def add_pointer(self, section: Section, symbol: i64) -> i64:
        """Append an aligned word that holds a symbol's address, and return its offset."""
        offset = section.align(elf.WORD_SIZE)
        section.relocate(offset, self.machine.pointer, symbol, 0)
        elf.put64(section.data, 0)
        return offset

    def address(self, symbol: Symbol) -> i64:
        """Return a symbol's address, or its offset while sections have no addresses."""
        return symbol.value + (self.sections[symbol.section].address if symbol.section >= 0 else 0)
