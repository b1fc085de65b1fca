"""Gather a module's variables and its compiled functions into an image.

The variables are laid out at once and each function as it comes, so that little is left for `finish`.
The image depends only on the order of the functions.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.binding import is_emitted
from bitmill.codegen.emit import compiled
from bitmill.codegen.emit.compiled import CompiledFunction, Fragment
from bitmill.elf import format as elf
from bitmill.elf import sections
from bitmill.elf.assembled import Assembled
from bitmill.elf.data import DataWriter
from bitmill.elf.frames import FrameWriter
from bitmill.elf.image import ABSOLUTE, COMMON, UNDEFINED, Image
from bitmill.elf.linkage import Linkage, checked_name
from bitmill.elf.machine import Machine
from bitmill.elf.sections import Section, SectionKind
from bitmill.errors import InvalidInputError, printable
from bitmill.ir import module as ir
from bitmill.ir import types
from bitmill.ir.module import Global, Module
from bitmill.legalise.numbers import as_signed
from bitmill.support.tables import NONE

if TYPE_CHECKING:
    from bitmill.elf.debug import DebugWriter

_PATCH_SITES: Final = b"__patchable_function_entries"


@final
class ImageBuilder:
    """Takes a module whose names are known, then its functions one by one."""

    def __init__(
        self,
        module: Module,
        output: i64,
        machine: Machine,
        assemble: Callable[[Linkage, list[CompiledFunction]], Assembled],
        apart: i64 = 0,
        is_part: bool = False,
    ) -> None:
        self.module = module
        self._assemble = assemble
        self.image = Image(machine, module.source_name)
        self.linkage = Linkage(module, self.image, output, apart, is_part)
        self.image.section(sections.TEXT)
        self.frames = FrameWriter(self.image)
        self._note_protections()
        self.image.libraries = [os.fsdecode(checked_name(name)) for name in module.libraries]
        if self.linkage.is_object:
            self._list_texts(sections.LIBRARIES, module.libraries)
            self._list_texts(sections.COMMAND_LINES, [b"", *module.command_lines])
        self.data = DataWriter(self.linkage)
        self.data.write_all()
        self.debug: DebugWriter | None = None
        self._cells: dict[int, int] = {}
        self._block_offsets: dict[int, dict[int, int]] = {}  # by function
        self._unassembled: list[CompiledFunction] = []  # they wait for the assembler
        # Where the parts of the function being added start.
        self._own_symbols = vec[i64]([NONE, NONE])
        self._own_offsets = vec[i64]([0, 0])
        self._runtime_names: list[bytes] = []

    def _note_protections(self) -> None:
        """The system enforces branch protection only on code that is marked as ready for it."""
        machine = self.image.machine
        bits = sum([1 << bit for bit, flag in enumerate(machine.protections) if self.module.flags.get(flag)])
        if bits:
            owner = b"GNU\0"
            description = [machine.protection_property, 4, bits, 0]  # type, size, value and padding
            note = self.image.section(sections.PROPERTIES)
            note.align(elf.WORD_SIZE)
            for word in [len(owner), 4 * len(description), elf.NT_GNU_PROPERTY_TYPE_0]:
                elf.put32(note.data, word)
            note.data.write(owner)
            for word in description:
                elf.put32(note.data, word)

    def _list_texts(self, kind: SectionKind, texts: list[bytes]) -> None:
        if any(texts):
            self.image.section(kind).data.write(b"\0".join(texts) + b"\0")

    def add(self, function: CompiledFunction) -> None:
        """Append a function's code, constants, exception table and unwind entry."""
        if function.find(compiled.ASSEMBLY) is not None:
            self._unassembled.append(function)
            return
        value = self.module.globals[function.symbol]
        group = self.linkage.group(value)
        code = self.linkage.section(value, sections.TEXT, value.section)
        start = self._start_function(code, function, max(function.code.alignment, value.alignment))
        self._runtime_names.clear()
        unwind = b""
        for fragment in function.fragments:
            if fragment.kind == compiled.RUNTIME_NAME:
                self._runtime_names.append(fragment.data)
            elif fragment.kind == compiled.UNWIND:
                unwind = fragment.data
            elif fragment.kind == compiled.PATCH_SITE:
                self._list_patch_site(value, code, start + int(fragment.data))
            elif fragment.kind == compiled.WARNING:
                self.image.warnings.append(f"function {printable(value.name)}: {printable(fragment.data)}")
        self._own_symbols[0] = code.symbol
        self._own_offsets[0] = start
        if (literals := function.find(compiled.CONSTANTS)) is not None:
            constants = self.image.section(self.linkage.own_kind(value, sections.READ_ONLY), group)
            self._own_symbols[1] = constants.symbol
            self._own_offsets[1] = constants.align(literals.alignment)
            self._append(constants, literals, function)
        self._append(code, function.code, function)
        self.linkage.define(value, code.id, start, len(function.code.data), elf.STT_FUNC)
        if self.debug is not None:
            self.debug.add(function, code, start)
        if (table := function.find(compiled.EXCEPTION_TABLE)) is not None:
            tables = self.image.section(self.linkage.own_kind(value, sections.EXCEPTION_TABLES), group)
            offset = tables.align(table.alignment)
            self._append(tables, table, function)
            self.frames.describe(code, start, unwind, self._personality(value), tables, offset)
        else:
            self.frames.describe(code, start, unwind, NONE, None, 0)

    def _list_patch_site(self, function: Global, code: Section, offset: i64) -> None:
        """In an object, each entry of the list is kept or dropped with its code."""
        name = function.attributes.function.strings.get(b"patchable-function-entry-section") or _PATCH_SITES
        kind = self.image.kind(checked_name(name), elf.SHT_PROGBITS, sections.WRITABLE)
        if self.linkage.is_object:
            kind = SectionKind(kind.name, kind.type, kind.flags | elf.SHF_LINK_ORDER)
        section = self.image.section(kind, code.group)
        section.associated = code.symbol if self.linkage.is_object else i64(NONE)
        section.relocate(section.align(elf.WORD_SIZE), self.image.machine.pointer, code.symbol, offset)
        elf.put64(section.data, 0)

    def _start_function(self, code: Section, function: CompiledFunction, alignment: i64) -> i64:
        """Return the offset of a function's entry. It is aligned, and any prefix ends there."""
        trap = self.image.machine.trap
        if (prefix := function.find(compiled.PREFIX)) is not None:
            code.skip(-(code.size() + len(prefix.data)) & (alignment - 1), trap)
            code.data.write(prefix.data)
        return code.align(alignment, trap)

    def _append(self, section: Section, fragment: Fragment, function: CompiledFunction) -> None:
        start = section.size()
        section.data.write(fragment.data)
        fields = fragment.marks
        for index in range(i64(0), len(fields), compiled.MARK_FIELDS):
            kind = fields[index + compiled.KIND_FIELD]
            target = fields[index + compiled.TARGET_FIELD]
            if not compiled.is_relocation(kind):
                if kind == compiled.LABEL and (block := compiled.addressed_block(target)) != NONE:
                    self._block_offsets.setdefault(function.symbol, {})[block] = fields[index]
                continue
            addend = fields[index + compiled.ADDEND_FIELD]
            if target >= 0:
                symbol = self.linkage.code_symbols[target]
            elif target <= compiled.FIRST_RUNTIME_NAME:
                symbol = self._runtime_symbol(self._runtime_names[compiled.FIRST_RUNTIME_NAME - target])
            else:
                symbol = self._own_symbols[compiled.OWN_CODE - target]
                addend += self._own_offsets[compiled.OWN_CODE - target]
            if kind < 0:
                if kind == compiled.DISTANCE_TO_POINTER:
                    symbol = self._cell(symbol)
                kind = self.image.machine.distance
            section.relocate(start + fields[index], kind, symbol, addend)

    def _cell(self, target: i64) -> i64:
        """Return the symbol of a word that holds another symbol's address."""
        if target not in self._cells:
            section = self.image.section(sections.RELOCATED_READ_ONLY)
            offset = self.image.add_pointer(section, target)
            cell = self._cells[target] = self.image.add_place()
            self.image.symbols[cell].define(section.id, offset, 0, elf.STT_NOTYPE)
        return self._cells[target]

    def _personality(self, function: Global) -> i64:
        if function.personality is not None:
            routine = self.data.evaluator.scalar(function.personality)
            if routine.plus != NONE and routine.minus == NONE and routine.number == 0:
                return self._cell(routine.plus)
        raise InvalidInputError(
            f"function {printable(function.name)} has landing pads but no personality routine"
        )

    def _runtime_symbol(self, name: bytes) -> i64:
        if not name.startswith(compiled.BLOCK_NAME):
            return self.image.named(name)
        function, block = name.removeprefix(compiled.BLOCK_NAME).split()
        return self.linkage.label(int(function), int(block))

    def finish(self) -> Image:
        """Settle what depended on the functions' places, and return the image."""
        if self._unassembled or self.module.assembly.strip():
            self._finish_with_assembly()
        else:
            self._define_aliases()
        symbols = self.image.symbols
        for index in self.linkage.twins:
            original = symbols[self.linkage.symbols[index]]
            twin = symbols[self.linkage.code_symbols[index]]
            twin.define(original.section, original.value, 0, original.type)
        self.linkage.place_labels(self._block_offsets)
        self.data.settle_fields()
        if self.debug is not None:
            self.debug.finish()
        for symbol in symbols:
            if symbol.binding == elf.STB_LOCAL and symbol.section == UNDEFINED:
                symbol.binding = elf.STB_GLOBAL  # never defined, so a reference to it fails to link
        return self.image

    def add_late(self, functions: list[CompiledFunction]) -> list[Section]:
        """After `finish`, take the code of functions that it saw as stubs. Return the new sections that this makes."""
        first = len(self.image.sections)
        self.image.close_sections()
        self._cells.clear()
        self.frames = FrameWriter(self.image)
        for function in functions:
            self.linkage.separate_body(self.module.globals[function.symbol])
        self._unassembled = []
        for function in functions:
            self.add(function)
        if self._unassembled:
            self._add_assembled().define_aliases()
        if len(functions) > 1:  # they take the addresses of each other's blocks
            self.linkage.place_labels(self._block_offsets)
        return self.image.sections[first:]

    def _add_assembled(self) -> Assembled:
        batch = self._assemble(self.linkage, self._unassembled)
        for function in self._unassembled:
            self.add(function)
        batch.merge(self.frames.section)
        return batch

    def _finish_with_assembly(self) -> None:
        batch = self._add_assembled()
        self._define_aliases()
        batch.define_aliases()

    def _define_aliases(self) -> None:
        """Define aliases and ifuncs, each after the one that it names."""
        waiting: dict[int, Global] = {}
        for value in self.module.globals:
            if (value.kind == ir.ALIAS or value.kind == ir.IFUNC) and is_emitted(value):
                waiting[self.linkage.symbols[value.index]] = value
        for first in list(waiting):
            chain: list[Global] = []
            symbol = first
            while symbol in waiting:
                alias = waiting.pop(symbol)
                chain.append(alias)
                symbol = (
                    NONE if alias.initializer is None else self.data.evaluator.scalar(alias.initializer).plus
                )
            for alias in reversed(chain):
                self._define_alias(alias)

    def _define_alias(self, alias: Global) -> None:
        target = None if alias.initializer is None else self.data.evaluator.scalar(alias.initializer)
        if target is not None and target.is_number() and alias.kind == ir.ALIAS:
            self.linkage.define(alias, ABSOLUTE, as_signed(target.number, 64), 0, elf.STT_NOTYPE)
            return
        if target is not None and target.plus != NONE and target.minus == NONE:
            base = self.image.symbols[target.plus]
            if base.section != UNDEFINED and base.section != COMMON:
                type: i64 = elf.STT_GNU_IFUNC if alias.kind == ir.IFUNC else base.type
                size = base.size if alias.type.kind == types.FUNCTION_KIND else alias.type.size
                value: i64 = as_signed(int(base.value) + target.number, 64)
                self.linkage.define(alias, base.section, value, size, type)
                return
        raise InvalidInputError(f"{printable(alias.name)} must stand for a definition in this module")
