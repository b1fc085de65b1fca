"""Turn every reference into a direct one, by adding table entries, stubs and work for the loader.

    call puts               call stub           stub: jmp [entry]       entry: the loader stores puts
    mov rax, [x@GOTPCREL]   mov rax, [entry]

All symbols are bound at load time, so stubs need no resolver and the table can be made read-only.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.elf import format as elf
from bitmill.elf import sections
from bitmill.elf.image import ABSOLUTE, UNDEFINED, Image, Symbol
from bitmill.elf.sections import RELOCATION_FIELDS, Section, SectionKind
from bitmill.errors import LinkError, printable
from bitmill.link import target as entries
from bitmill.link.libraries import Libraries
from bitmill.link.target import LinkTarget
from bitmill.link.variables import Copies
from bitmill.support.tables import NONE, filled

OFFSET_TABLE: Final = SectionKind(b".got", elf.SHT_PROGBITS, sections.WRITABLE)
STUBS: Final = SectionKind(b".plt", elf.SHT_PROGBITS, sections.TEXT.flags)
SETTLED: Final = 0  # the kind of a relocation that is left to the loader


@final
@mypyc_attr(acyclic=True)
class LoaderTask:
    """A word that the loader fills in: from the symbol's name if `by_name`, else from its place here."""

    def __init__(self, section: Section, offset: i64, kind: i64, symbol: Symbol, addend: i64, by_name: bool):
        self.section = section
        self.offset = offset
        self.kind = kind
        self.symbol = symbol
        self.addend = addend
        self.by_name = by_name


@final
class References:
    """The global offset table, the stubs and the loader's tasks of one link."""

    def __init__(
        self,
        image: Image,
        target: LinkTarget,
        libraries: Libraries,
        copies: Copies | None,
        interposable: bool,
    ) -> None:
        self.image = image
        self.target = target
        self.libraries = libraries
        self.copies = copies  # only a program may have them
        self.interposable = interposable  # whether another module's definition overrides an exported one
        self.table = image.section(OFFSET_TABLE)
        self.table.align(elf.WORD_SIZE)
        self.stubs = image.section(STUBS)
        self.tasks: list[LoaderTask] = []
        self.absolutes: list[LoaderTask] = []  # words that need no loader, since their symbols never move
        self.uses_static_threads = False
        self._entries = filled(NONE, len(image.symbols) * entries.ENTRY_KINDS)
        self._stubs = filled(NONE, len(image.symbols))

    def redirect(self, section: Section) -> None:
        """Rewrite a section's relocations in place."""
        fields = section.relocations
        for index in range(i64(0), len(fields), RELOCATION_FIELDS):
            offset = fields[index]
            kind = fields[index + 1]
            id = fields[index + 2]
            symbol = self.image.symbols[id]
            if kind == self.image.machine.pointer:
                self._store_address(section, offset, symbol, fields[index + 3], kind)
                fields[index + 1] = SETTLED
            elif kind in self.target.indirect:
                holds, direct = self.target.indirect[kind]
                fields[index + 1] = direct
                if not self.relax(section, offset, kind, symbol):
                    fields[index + 2] = self.table.symbol
                    fields[index + 3] += self.entry(id, holds)
            elif not self.is_fixed(symbol) and self.needs_stub(symbol, kind):
                fields[index + 2] = self.stubs.symbol
                fields[index + 3] += self.stub(id)
            elif symbol.section < 0:
                self._copy(symbol)

    def relax(self, section: Section, offset: i64, kind: i64, symbol: Symbol) -> bool:
        """Try to make a reference do without its entry in the table."""
        return self.is_fixed(symbol) and not self._is_far(symbol) and self.target.relax(section, offset, kind)

    def known_entry(self, id: i64, holds: i64) -> i64:
        """Return the offset of a symbol's entry in the table, or NONE if it has none."""
        return self._entries[id * entries.ENTRY_KINDS + holds] if id < len(self._stubs) else i64(NONE)

    def known_stub(self, id: i64) -> i64:
        """Return the offset of a symbol's stub, or NONE if it has none."""
        return self._stubs[id] if id < len(self._stubs) else i64(NONE)

    def _is_bound_by_name(self, symbol: Symbol) -> bool:
        if symbol.section == UNDEFINED:
            return True
        is_open = symbol.binding != elf.STB_LOCAL and symbol.visibility == elf.STV_DEFAULT
        return self.interposable and is_open and symbol.type != elf.STT_GNU_IFUNC and symbol.section >= 0

    def is_fixed(self, symbol: Symbol) -> bool:
        """Whether the symbol is at a known distance from the code."""
        return symbol.section >= 0 and symbol.type != elf.STT_GNU_IFUNC and not self._is_bound_by_name(symbol)

    def _is_far(self, symbol: Symbol) -> bool:
        return self.image.sections[symbol.section].kind.flags & self.image.machine.large_section != 0

    def needs_stub(self, symbol: Symbol, kind: i64) -> bool:
        """Whether a stub may stand for a symbol that is not fixed."""
        if kind in self.target.calls or symbol.type == elf.STT_GNU_IFUNC:
            return True
        if symbol.section != UNDEFINED:
            return False
        if symbol.visibility != elf.STV_DEFAULT:
            return True  # it is reported later, with all that are missing
        export = self.libraries.definition(symbol.name, True)
        return export is not None and export.is_function()

    def _copy(self, symbol: Symbol) -> None:
        """Bring a library's variable to a known distance from the code."""
        export = self.libraries.definition(symbol.name, True) if symbol.section == UNDEFINED else None
        if self.copies is None or export is None or not export.is_variable():
            raise LinkError(f"{printable(symbol.name)} is addressed as if this module defined it")
        self.copies.add(symbol, export)
        self.tasks.append(LoaderTask(self.copies.section, symbol.value, self.target.copy, symbol, 0, True))

    def _store_address(self, section: Section, offset: i64, symbol: Symbol, addend: i64, kind: i64) -> None:
        if symbol.section == ABSOLUTE:
            section.patch(offset, elf.WORD_SIZE, symbol.value + addend)
            self.absolutes.append(LoaderTask(section, offset, kind, symbol, addend, False))
            return
        if not section.kind.flags & elf.SHF_WRITE:
            raise LinkError(f"the read-only section {printable(section.kind.name)} holds an address")
        by_name = self._is_bound_by_name(symbol)
        if not by_name:
            kind = self.target.resolved if symbol.type == elf.STT_GNU_IFUNC else self.target.relative
        self.tasks.append(LoaderTask(section, offset, kind, symbol, addend, by_name))

    def entry(self, id: i64, holds: i64) -> i64:
        """Return the offset of a symbol's entry in the table, which is made on first use."""
        key = id * entries.ENTRY_KINDS + holds
        if self._entries[key] == NONE:
            offset = self._entries[key] = self.table.size()
            symbol = self.image.symbols[id]
            self.table.skip(elf.WORD_SIZE * (2 if holds == entries.THREAD_LOOKUP else 1))
            if holds == entries.ADDRESS:
                self._store_address(self.table, offset, symbol, 0, self.target.symbol_address)
            elif holds == entries.THREAD_OFFSET:
                self.uses_static_threads = True
                self._store_thread_local(offset, self.target.thread_offset, symbol)
            else:
                for word, kind in enumerate(self.target.thread_lookup):
                    self._store_thread_local(offset + word * elf.WORD_SIZE, kind, symbol)
        return self._entries[key]

    def _store_thread_local(self, offset: i64, kind: i64, symbol: Symbol) -> None:
        self.tasks.append(LoaderTask(self.table, offset, kind, symbol, 0, self._is_bound_by_name(symbol)))

    def stub(self, id: i64) -> i64:
        """Return the offset of a symbol's stub, which is made on first use."""
        if self._stubs[id] == NONE:
            self._stubs[id] = self.target.start_stub(self.stubs, self.image.machine.trap)
            self.target.write_jump(self.stubs, self.table.symbol, self.entry(id, entries.ADDRESS))
        return self._stubs[id]
