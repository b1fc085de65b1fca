"""Give each of a module's globals its symbol, its group and its section."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.codegen.binding import OBJECT, binds_locally, is_emitted, is_for_executable
from bitmill.elf import format as elf
from bitmill.elf import sections
from bitmill.elf.image import Group, Image, Symbol
from bitmill.elf.sections import DATA_SECTIONS, FUNCTION_SECTIONS, WRITABLE, Section, SectionKind
from bitmill.errors import InvalidInputError, printable
from bitmill.ir import module as ir
from bitmill.ir.module import Global, Module
from bitmill.support.tables import NONE, filled

_VERBATIM: Final = b"\x01"  # starts a name that LLVM must not mangle
_VISIBILITIES: Final = (elf.STV_DEFAULT, elf.STV_HIDDEN, elf.STV_PROTECTED)
_ARRAY_TYPES: Final = {
    b"init_array": elf.SHT_INIT_ARRAY,
    b"fini_array": elf.SHT_FINI_ARRAY,
    b"preinit_array": elf.SHT_PREINIT_ARRAY,
}
_LARGE_NAMES: Final = {
    sections.ZERO_DATA: b".lbss",
    sections.DATA: b".ldata",
    sections.READ_ONLY: b".lrodata",
    sections.RELOCATED_READ_ONLY: b".ldata.rel.ro",
}
_EXCLUDED_TYPES: Final = {b".llvm.offloading": elf.SHT_LLVM_OFFLOADING, b".llvm.lto": elf.SHT_LLVM_LTO}


@final
class Linkage:
    """The map from a module's globals to an image's symbols.

    An image that `is_part` is written as an object, to be merged with others into the output.
    """

    def __init__(self, module: Module, image: Image, output: i64, apart: i64, is_part: bool) -> None:
        self.module = module
        self.image = image
        self.is_object = output == OBJECT or is_part
        self._apart: Final = apart if output == OBJECT else i64(0)
        self.symbols: Final = filled(NONE, len(module.globals))  # by global
        # By global: what code refers to, which may be a local twin.
        self.code_symbols: Final = self.symbols[:]
        self.twins = vec[i64]()  # the globals that have one
        self.retained: set[int] = set()  # the globals that `llvm.used` names
        self._bodies: Final[dict[int, int]] = {}  # by function whose symbol is a stub: that of its code
        self._labels: dict[int, dict[int, int]] = {}  # by function and block: symbols for block addresses
        self._block_offsets: dict[int, dict[int, int]] | None = None  # once every function has its place
        self._groups: Final = filled(NONE, module.comdat_count)
        may_be_shared = not is_for_executable(module, output)
        for value in module.globals:
            symbol = self._declare(value)
            self.symbols[value.index] = symbol
            if may_be_shared and _needs_twin(value) and binds_locally(value, output):
                symbol = image.add_place()
                self.twins = append(self.twins, value.index)
            self.code_symbols[value.index] = symbol

    def _declare(self, value: Global) -> i64:
        image = self.image
        name = symbol_name(value)
        type: i64 = elf.STT_TLS if value.thread_local else elf.STT_NOTYPE
        if value.linkage == ir.PRIVATE:
            return image.add_symbol(Symbol(b".L" + name, elf.STB_LOCAL, type))
        if value.linkage == ir.INTERNAL:
            return image.add_symbol(Symbol(name, elf.STB_LOCAL, type))
        count: i64 = len(image.symbols)
        id = image.named(name)
        if id < count and not is_emitted(value):
            return id  # an `asm` label gave two globals one name: the definition describes the symbol
        symbol = image.symbols[id]
        symbol.type = type
        symbol.visibility = _VISIBILITIES[value.visibility]
        symbol.binding = elf.STB_WEAK if _is_weak(value) else elf.STB_GLOBAL
        return id

    def symbol(self, value: Global) -> Symbol:
        """Return the symbol of a global's contents."""
        if self._bodies and value.index in self._bodies:
            return self.image.symbols[self._bodies[value.index]]
        return self.image.symbols[self.symbols[value.index]]

    def separate_body(self, function: Global) -> None:
        """Let a function that has been defined as a stub be defined again. References still mean the stub."""
        self._bodies[function.index] = self.image.add_place()

    def define(self, value: Global, section: i64, offset: i64, size: i64, type: i64) -> None:
        """Give a global its place."""
        symbol = self.symbol(value)
        if symbol.section != NONE:
            raise InvalidInputError(f"symbol {printable(symbol.name)} is defined twice")
        symbol.define(section, offset, size, type)
        # Profilers should name even a private function.
        symbol.listed = value.linkage != ir.PRIVATE or value.kind == ir.FUNCTION
        comdat = value.comdat
        if comdat is not None and self.is_object and comdat.name == value.name:
            self.image.groups[self.group(value)].signature = self.symbols[value.index]

    def label(self, function: i64, block: i64) -> i64:
        """Return a symbol for a block's address, to be defined when its function has been compiled."""
        labels = self._labels.setdefault(function, {})
        if block not in labels:
            if not is_emitted(self.module.globals[function]):
                raise InvalidInputError("a block address names a function that the module does not define")
            labels[block] = self.image.add_place()
            self._place_label(function, block)
        return labels[block]

    def place_labels(self, offsets: dict[int, dict[int, int]]) -> None:
        """Define the labels so far and those to come, given the offsets of blocks in each function."""
        self._block_offsets = offsets
        for function, labels in self._labels.items():
            for block in labels:
                self._place_label(function, block)

    def _place_label(self, function: int, block: int) -> None:
        """A block that no `indirectbr` reaches has no code of its own, and any address will do for it."""
        if self._block_offsets is not None:
            start = self.symbol(self.module.globals[function])
            offset = start.value + self._block_offsets.get(function, {}).get(block, 0)
            self.image.symbols[self._labels[function][block]].define(start.section, offset, 0, elf.STT_NOTYPE)

    def group(self, value: Global) -> i64:
        """Return the group of a global's sections. Only a later link has a use for groups."""
        comdat = value.comdat
        if comdat is None or not self.is_object:
            return NONE
        if self._groups[comdat.index] == NONE:
            self._groups[comdat.index] = len(self.image.groups)
            self.image.groups.append(Group(checked_name(comdat.name), comdat.deduplicates))
        return self._groups[comdat.index]

    def section(self, value: Global, kind: SectionKind, name: bytes) -> Section:
        """Return the section of a global whose contents are of this kind. An empty name means the usual one."""
        if name:
            kind = self._named_kind(checked_name(name), kind, name != value.section)
            if value.excluded and self.is_object:
                kind = self.image.kind(name, _EXCLUDED_TYPES.get(name, elf.SHT_PROGBITS), elf.SHF_EXCLUDE)
        if value.is_large and self.image.machine.large_section and (name or kind in _LARGE_NAMES):
            flags = kind.flags | self.image.machine.large_section
            kind = self.image.kind(name or _LARGE_NAMES[kind], kind.type, flags)
        if self._apart and not name:
            kind = self.own_kind(value, kind)
        if self.retained and value.index in self.retained:
            kind = self.image.kind(kind.name, kind.type, kind.flags | elf.SHF_GNU_RETAIN, kind.entry_size)
        if value.associated == NONE or not self.is_object:
            return self.image.section(kind, self.group(value))
        own_kind = SectionKind(kind.name, kind.type, kind.flags | elf.SHF_LINK_ORDER, kind.entry_size)
        section = self.image.section(own_kind, self.group(value))
        section.associated = self.symbols[value.associated]
        return section

    def own_kind(self, value: Global, kind: SectionKind) -> SectionKind:
        """Return the kind for a global or for what only it uses, which bears its name if it is to be kept apart."""
        wanted: i64 = FUNCTION_SECTIONS if value.kind == ir.FUNCTION else DATA_SECTIONS
        if not self._apart & wanted or kind.flags & elf.SHF_MERGE:
            return kind
        return self.image.kind(kind.name + b"." + self.symbol(value).name, kind.type, kind.flags)

    def _named_kind(self, name: bytes, contents: SectionKind, by_pragma: bool) -> SectionKind:
        """Linkers give meaning to some names, and expect the type and flags that go with them."""
        family = name.split(b".")[1] if name.startswith(b".") else b""
        type = contents.type if by_pragma else i64(elf.SHT_PROGBITS)
        flags = contents.flags
        if family in _ARRAY_TYPES:
            type = _ARRAY_TYPES[family]
            flags = WRITABLE
        elif family == b"note":
            type = elf.SHT_NOTE
        elif family in (b"bss", b"lbss", b"tbss"):
            type = contents.type
        elif family == b"text":
            flags |= elf.SHF_EXECINSTR
        elif family == b"data":
            flags |= elf.SHF_WRITE
        return self.image.kind(name, type, flags)


def symbol_name(value: Global) -> bytes:
    """Return the name that linkers know a global by."""
    name = checked_name(value.name)
    if name.startswith(_VERBATIM):
        name = name[1:]
    return name if name else b"__unnamed_%d" % value.index


def checked_name(name: bytes) -> bytes:
    """Return a name that ELF can store."""
    if 0 in name:
        raise InvalidInputError(f"the name {printable(name)} holds a zero byte, which ELF cannot store")
    return name


def _is_weak(value: Global) -> bool:
    return value.linkage in (ir.WEAK, ir.WEAK_ODR, ir.LINK_ONCE, ir.LINK_ONCE_ODR, ir.EXTERNAL_WEAK)


def _needs_twin(value: Global) -> bool:
    """A linker refuses direct references to what a shared library exports, however `dso_local` it is."""
    return (
        value.dso_local
        and value.defined
        and value.linkage == ir.EXTERNAL
        and value.visibility == ir.DEFAULT_VISIBILITY
        and value.kind != ir.IFUNC
        and value.kind != ir.ALIAS
        and not value.thread_local
        and value.comdat is None
    )
