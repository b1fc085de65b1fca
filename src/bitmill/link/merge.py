"""Join relocatable objects into one image, as a static linker would.

Local names stay apart. Of global ones, a definition beats a common symbol, which beats a weak definition; two definitions
are an error. Of the groups with one name, the first stays.
"""

import os
from typing import Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf import frames, sections
from bitmill.elf.image import COMMON, UNDEFINED, Group, Image, Symbol
from bitmill.elf.objects import InputSection, ObjectFile
from bitmill.elf.sections import Section, SectionKind
from bitmill.errors import LinkError, printable, unsupported
from bitmill.support.tables import NONE

# The kinds that the linker knows by identity, each before any whose name starts its own.
_USUAL: Final = (
    *(sections.TEXT, sections.READ_ONLY, sections.RELOCATED_READ_ONLY, sections.DATA, sections.ZERO_DATA),
    *(sections.THREAD_DATA, sections.THREAD_ZERO_DATA, sections.EXCEPTION_TABLES, sections.PROPERTIES),
)
_TABLES: Final = (
    *(elf.SHT_NULL, elf.SHT_SYMTAB, elf.SHT_STRTAB, elf.SHT_RELA, elf.SHT_GROUP, elf.SHT_SYMTAB_SHNDX),
    *(elf.SHT_LLVM_ADDRSIG, elf.SHT_LLVM_CALL_GRAPH_PROFILE),
)
_STACK_NOTE: Final = b".note.GNU-stack"
_PLACEMENT: Final = elf.SHF_ALLOC | elf.SHF_WRITE | elf.SHF_EXECINSTR | elf.SHF_TLS
_OLD_LISTS: Final = (b".debug_loc", b".debug_ranges")  # where -1 announces a base address
_UNDEFINED, _WEAK, _COMMON, _STRONG = range(4)


@final
class Merger:
    """Takes objects in order. An image that `is_object` keeps their groups and the names of their sections."""

    def __init__(self, image: Image, is_object: bool) -> None:
        self.image: Final = image
        self.is_object: Final = is_object
        self.definers: Final[dict[bytes, str]] = {}  # the file whose definition of each name stands
        self._signatures: Final[set[bytes]] = set()
        self._properties: Final[list[bytes]] = []
        # Of the object that is being added.
        self._name = ""
        self._places: list[Section | None] = []  # by section; None if it is dropped
        self._offsets: list[int] = []
        self._symbols: list[int] = []  # NONE for one in a dropped section

    def add(self, name: str, file: ObjectFile) -> None:
        """Add an object, whose name is for messages."""
        if file.machine != self.image.machine.number:
            raise LinkError(f"{name} is not for {self.image.machine.name}, as the first input is")
        self._name = name
        self._places, self._offsets = [None] * len(file.sections), [0] * len(file.sections)
        groups = self._add_groups(file)
        for number, section in enumerate(file.sections):
            follows = section.link if section.flags & elf.SHF_LINK_ORDER else 0
            if groups[number] is not None and groups[follows] is not None and self._is_copied(section):
                self._place(number, section, groups[number])
        self._properties.append(
            b"".join([s.data for s in file.sections if s.name == sections.PROPERTIES.name])
        )
        self._symbols = [self._add_symbol(symbol) for symbol in file.symbols]
        for number, section in enumerate(file.sections):
            if section.name == sections.FRAMES.name:
                self._add_frames(section)
            elif (place := self._places[number]) is not None:
                self._relocate(place, self._offsets[number], section.relocations)
                if (
                    self.is_object
                    and section.flags & elf.SHF_LINK_ORDER
                    and (other := self._places[section.link])
                ):
                    place.associated = other.symbol

    def is_wanted(self, name: bytes) -> bool:
        """Whether a name is needed and not yet defined."""
        if name not in self.image.names:
            return False
        symbol = self.image.symbols[self.image.names[name]]
        return symbol.section == UNDEFINED and symbol.binding != elf.STB_WEAK

    def finish(self) -> Image:
        """Return the image. Its code is marked as protected only if all of it is."""
        if len(set(self._properties)) == 1 and self._properties[0]:
            note = self.image.section(sections.PROPERTIES)
            note.align(elf.WORD_SIZE)
            note.data.write(self._properties[0])
        for group in self.image.groups:
            group.signature = self.image.names.get(group.name, NONE)
        return self.image

    def _add_groups(self, file: ObjectFile) -> list[int | None]:
        """Return the image's group for each section: NONE if it has none, and None if it is dropped with its group."""
        groups: list[int | None] = [NONE] * len(file.sections)
        for section in file.sections:
            if section.type != elf.SHT_GROUP:
                continue
            flags, *members = section.words()
            symbol = file.symbols[section.info]
            signature = symbol.name or file.sections[symbol.section].name
            is_comdat = bool(flags & elf.GRP_COMDAT)
            group: int | None = None if is_comdat and signature in self._signatures else NONE
            if (
                group is not None
                and self.is_object
                and any(self._is_copied(file.sections[n]) for n in members)
            ):
                group = len(self.image.groups)
                self.image.groups.append(Group(signature, is_comdat))
            if is_comdat:
                self._signatures.add(signature)
            for member in members:
                groups[member] = group
        return groups

    def _is_copied(self, section: InputSection) -> bool:
        if section.type in _TABLES or section.name in (sections.FRAMES.name, sections.PROPERTIES.name):
            return False
        if section.name == _STACK_NOTE:
            self.image.has_trampolines |= bool(section.flags & elf.SHF_EXECINSTR)
            return False
        if section.flags & elf.SHF_COMPRESSED or section.type == elf.SHT_REL:
            raise unsupported(f"{self._name}: the form of section {printable(section.name)}")
        if section.type == elf.SHT_LLVM_DEPENDENT_LIBRARIES:
            self.image.libraries += [os.fsdecode(name) for name in section.data.split(b"\0") if name]
            return self.is_object
        return self.is_object or not section.flags & elf.SHF_EXCLUDE

    def _place(self, number: int, section: InputSection, group: int | None) -> None:
        assert group is not None
        place = self._places[number] = self.image.section(self._kind(section), group)
        filler = self.image.machine.trap if section.flags & elf.SHF_EXECINSTR else i64(0)
        if section.alignment & (section.alignment - 1) or section.alignment > sections.MAX_FILE_SIZE:
            raise ValueError("a section's alignment is impossible")
        self._offsets[number] = place.align(max(section.alignment, 1), filler)
        place.require_room(section.size)
        place.data.write(section.data)
        place.skip(section.size - len(section.data))

    def _kind(self, section: InputSection) -> SectionKind:
        name, flags = section.name, section.flags & ~elf.SHF_GROUP
        if self.is_object and flags & elf.SHF_LINK_ORDER:
            return SectionKind(name, section.type, flags, section.entry_size)
        if self.is_object:
            return self.image.kind(name, section.type, flags, section.entry_size)
        flags &= _PLACEMENT | self.image.machine.large_section
        for usual in _USUAL:
            is_alike = usual.type == section.type and usual.flags == flags
            if is_alike and (name + b".").startswith(usual.name + b"."):
                return usual
        return self.image.kind(name, section.type, flags)

    def _add_symbol(self, symbol: Symbol) -> int:
        """Take over a symbol of the object, and return its id."""
        is_dropped = False
        if symbol.section >= 0:
            place = self._places[symbol.section]
            is_dropped = place is None
            symbol.value += self._offsets[symbol.section]
            symbol.section = UNDEFINED if place is None else place.id
        if symbol.binding != elf.STB_LOCAL:
            return self._resolve(symbol)
        if is_dropped or symbol.type == elf.STT_FILE or symbol.section == UNDEFINED:
            return NONE
        if symbol.type == elf.STT_SECTION:
            symbol.name, symbol.type = b"", elf.STT_NOTYPE
        symbol.listed = bool(symbol.name) and not symbol.name.startswith(b".L")
        return self.image.add_symbol(symbol)

    def _resolve(self, symbol: Symbol) -> int:
        is_new = symbol.name not in self.image.names
        id = self.image.named(symbol.name)
        known = self.image.symbols[id]
        old, new = _strength(known), _strength(symbol)
        if old == new == _STRONG:
            files = f"{self.definers[symbol.name]} and in {self._name}"
            raise LinkError(f"{printable(symbol.name)} is defined twice: in {files}")
        if not is_new and (known.type == elf.STT_TLS) != (symbol.type == elf.STT_TLS):
            raise LinkError(
                f"{printable(symbol.name)} is thread-local in only one of {self._name} and an earlier input"
            )
        if old == new == _COMMON:
            known.value, known.size = max(known.value, symbol.value), max(known.size, symbol.size)
        elif is_new or new > old:
            known.define(symbol.section, symbol.value, symbol.size, symbol.type)
            known.binding, known.listed = symbol.binding, new != _UNDEFINED
            self.definers[symbol.name] = self._name
        elif old == _UNDEFINED and symbol.binding != elf.STB_WEAK:
            known.binding = elf.STB_GLOBAL
        if symbol.visibility and known.visibility != elf.STV_HIDDEN:
            known.visibility = max(symbol.visibility, elf.STV_HIDDEN)
        return id

    def _relocate(self, place: Section, start: int, relocations: list[tuple[int, ...]]) -> None:
        """The DWARF of dropped code gets the address that tools know to skip. At 0 it would overlap real code."""
        size = place.size()
        for offset, kind, symbol, addend in relocations:
            if not 0 <= start + offset <= size - frames.FIELD_SIZE and place.kind.flags & elf.SHF_EXECINSTR:
                raise ValueError("a relocation is outside its section")
            if self._symbols[symbol] != NONE:
                place.relocate(start + offset, kind, self._symbols[symbol], addend)
            elif kind == self.image.machine.pointer and place.kind.name.startswith(b".debug_"):
                place.patch(start + offset, elf.WORD_SIZE, -2 if place.kind.name in _OLD_LISTS else -1)
            elif kind and place.kind.flags & elf.SHF_ALLOC and not place.kind.name.startswith(b".gcc_except"):
                raise LinkError(
                    f"{self._name}: {printable(place.kind.name)} refers to a section that was dropped"
                )

    def _add_frames(self, section: InputSection) -> None:
        """Copy each entry of an unwind table, unless its function has been dropped."""
        place, data = self.image.section(sections.FRAMES), section.data
        place.alignment = elf.WORD_SIZE
        pending = sorted(section.relocations, reverse=True)
        moved: dict[int, int] = {}
        offset, field = 0, frames.FIELD_SIZE
        while offset < len(data) and (length := int.from_bytes(data[offset : offset + field], "little")):
            end, own = offset + field + length, []
            while pending and pending[-1][0] < end:
                own.append(pending.pop())
            common = int.from_bytes(data[offset + field : offset + 2 * field], "little")
            if not common or (own and self._symbols[own[0][2]] != NONE):
                start = moved[offset] = place.size()
                place.data.write(data[offset:end])
                if common:
                    place.patch(start + field, field, start + field - moved[offset + field - common])
                self._relocate(place, start - offset, own)
            offset = end


def _strength(symbol: Symbol) -> int:
    if symbol.section == UNDEFINED:
        return _UNDEFINED
    if symbol.section == COMMON:
        return _COMMON
    return _STRONG if symbol.binding == elf.STB_GLOBAL else _WEAK
