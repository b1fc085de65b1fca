"""Let an image be linked before some of its functions are compiled, by leaving room for all that they can need.

The loader binds symbols once, and unwinders know only what it has loaded. So the file has, from the start:

    a stub for each such function, which is its address       see `first_calls.py`
    empty sections for code, constants and variables          holes in the file, which cost nothing until they are filled
    spare rows in the frame index                             late code lies last and only grows, so rows are appended
    a table entry for every import and thread-local           and a stub for every import
"""

import os
from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.binding import thread_local_model
from bitmill.elf import format as elf
from bitmill.elf import sections
from bitmill.elf.builder import ImageBuilder
from bitmill.elf.image import UNDEFINED, Symbol
from bitmill.elf.sections import RELOCATION_FIELDS, Section, SectionKind
from bitmill.ir import module as ir
from bitmill.ir.module import Global
from bitmill.legalise.runtime_names import RUNTIME_LIBRARIES, runtime_names
from bitmill.link import first_calls
from bitmill.link import target as entries
from bitmill.link.first_calls import STUB_NUMBER, STUB_SIZE, FirstCalls
from bitmill.link.layout import LATE_CODE, MAILBOX
from bitmill.link.references import OFFSET_TABLE, References
from bitmill.link.target import LinkTarget
from bitmill.support.tables import NONE

_ROUTINES: Final = SectionKind(b".text.stubs", elf.SHT_PROGBITS, sections.TEXT.flags)
_LATE_CONSTANTS: Final = SectionKind(b".rodata.late", elf.SHT_PROGBITS, elf.SHF_ALLOC)
_LATE_DATA: Final = SectionKind(b".data.late", elf.SHT_PROGBITS, sections.WRITABLE)
_LEAST_CODE_BYTES: Final = 32 << 20
_CODE_BYTES_EACH: Final = 16 << 10
_DATA_PAGES: Final = 256  # only assembly defines variables within a function
_ASSEMBLY_FRAMES: Final = 1024  # beyond one for each function
_WORD: Final = 4
# The offsets of the routines' parameters.
_MAILBOX_SIZE: Final = 8
_COPIED_ENTRIES: Final = 12
_MESSAGE: Final = 28
_SECOND_START: Final = b"bitmill: a program that is compiled on demand cannot execute itself\n"


@final
class Room:
    """Made once the other functions are in the builder, and before it finishes. The link then calls `reserve`.

    The program maps its mailbox from a `descriptor`, which must be at a `position`, and which it closes if it `owns` it.
    """

    def __init__(
        self,
        builder: ImageBuilder,
        target: LinkTarget,
        output: i64,
        late: list[Global],
        descriptor: i64,
        position: i64,
        owns: bool,
    ) -> None:
        image = self.image = builder.image
        self.builder: Final = builder
        self.late: Final = late
        self.calls: Final[FirstCalls] = target.first_calls()
        self.frame_rows: Final[i64] = len(late) + _ASSEMBLY_FRAMES
        self.stubs: Final = image.section(_ROUTINES)
        self.code: Final = image.section(LATE_CODE)
        self.constants: Final = image.section(_LATE_CONSTANTS)
        self.data: Final = image.section(_LATE_DATA)
        self.mailbox: Final = image.section(MAILBOX)
        self.answers_at: Final[i64] = elf.aligned(
            first_calls.WANTED + len(builder.module.globals), elf.WORD_SIZE
        )
        self.table_at: Final[i64] = elf.aligned(
            self.answers_at + _WORD * len(builder.module.globals), elf.WORD_SIZE
        )
        self.early_calls: Final[list[tuple[Section, int, Symbol]]] = []  # the fields that lead to stubs
        self._target: Final = target
        self._output: Final = output
        self._connect: Final = self._write_routines(descriptor, position, owns)
        self._write_stubs()
        self._declared: Final[i64] = len(image.symbols)  # those that follow are imported only if they exist
        for name in runtime_names():
            image.named(name)

    def function_at(self, symbol: Symbol) -> i64:
        """Return the function whose stub a symbol names, or NONE."""
        return self.stubs.word(symbol.value + STUB_NUMBER) if symbol.section == self.stubs.id else i64(NONE)

    def is_call_of_stub(self, code: Section, index: i64) -> bool:
        """Whether the relocation at an index in a section's list could as well lead to a stub's body."""
        fields = code.relocations
        symbol = self.image.symbols[fields[index + 2]]
        return (
            symbol.section == self.stubs.id
            and symbol.type != elf.STT_GNU_IFUNC  # whose value is its resolver
            and fields[index + 1] in self._target.calls
            and code.kind.flags & elf.SHF_EXECINSTR != 0
            and self.calls.is_call(code, fields[index], fields[index + 3])
        )

    def reserve(self, references: References) -> None:
        """Make the entries, before any other so that `connect` runs first, and give the sections their sizes."""
        references.entry(self._connect, entries.ADDRESS)
        self._reserve_thread_locals(references)
        self._reserve_imports(references)
        self._reserve_space(references.table.size())
        for section in self.image.sections:
            if section.kind.flags & elf.SHF_EXECINSTR:
                fields = section.relocations
                for index in range(i64(0), len(fields), RELOCATION_FIELDS):
                    if self.is_call_of_stub(section, index):
                        self.early_calls.append(
                            (section, fields[index], self.image.symbols[fields[index + 2]])
                        )

    def _write_routines(self, descriptor: i64, position: i64, owns: bool) -> i64:
        """Return the symbol of `connect`, as an ifunc."""
        image, code, calls = self.image, self.stubs, self.calls
        code.align(STUB_SIZE)
        code.relocate(0, image.machine.distance, self.mailbox.symbol, 0)
        code.relocate(_WORD, image.machine.distance, image.section(OFFSET_TABLE).symbol, 0)
        for word in [0, 0, 0, 0, descriptor, descriptor if owns else i64(NONE), position, 0]:
            elf.put32(code.data, word)
        self._write_routine(b"bitmill.wait_for_function", calls.wait, calls.wait_frame)
        start = self._write_routine(b"bitmill.signal_compiler", calls.leaves, b"")
        code.patch(_MESSAGE, _WORD, code.align(_WORD, image.machine.trap))
        elf.put32(code.data, len(_SECOND_START))
        code.data.write(_SECOND_START)
        connect = image.add_place()
        image.symbols[connect].define(code.id, start + calls.connect, 0, elf.STT_GNU_IFUNC)
        return connect

    def _write_routine(self, name: bytes, instructions: bytes, frame: bytes) -> i64:
        start = self.stubs.size()
        self.stubs.data.write(instructions)
        self.builder.frames.describe(self.stubs, start, frame, NONE, None, 0)
        symbol = Symbol(name, elf.STB_LOCAL, elf.STT_FUNC)
        symbol.define(self.stubs.id, start, len(instructions), elf.STT_FUNC)
        symbol.listed = True
        self.image.add_symbol(symbol)
        return start

    def _write_stubs(self) -> None:
        code, linkage, trap = self.stubs, self.builder.linkage, self.image.machine.trap
        first = code.align(STUB_SIZE, trap)
        for function in self.late:
            start = code.align(max(function.alignment, STUB_SIZE), trap)
            self.calls.write_stub(code)
            elf.put32(code.data, function.index)
            linkage.define(function, code.id, start, STUB_SIZE, elf.STT_FUNC)
        self.builder.frames.describe(code, first, b"", NONE, None, 0)

    def _reserve_thread_locals(self, references: References) -> None:
        module = self.builder.module
        for value in module.globals:
            if value.thread_local:
                is_dynamic = thread_local_model(value, module, self._output) == ir.GENERAL_DYNAMIC
                holds: i64 = entries.THREAD_LOOKUP if is_dynamic else entries.THREAD_OFFSET
                references.entry(self.builder.linkage.symbols[value.index], holds)

    def _reserve_imports(self, references: References) -> None:
        symbols, libraries = self.image.symbols, references.libraries
        for library in [os.path.basename(self._target.loader), *RUNTIME_LIBRARIES]:
            libraries.add_if_present(library)
        linkage = self.builder.linkage
        inlined = {
            int(linkage.symbols[each.index])
            for each in linkage.module.globals
            if each.linkage == ir.AVAILABLE_EXTERNALLY
        }
        for id in range(i64(len(symbols))):
            symbol = symbols[id]
            if symbol.type == elf.STT_TLS or references.is_fixed(symbol) or id == self._connect:
                continue
            if symbol.section != UNDEFINED:
                references.stub(id)
            elif id >= self._declared or id in inlined:
                if libraries.definition(symbol.name, id < self._declared) is not None:
                    references.stub(id)
            elif not symbol.name.startswith(b"llvm."):
                references.stub(id)

    def _reserve_space(self, table_size: i64) -> None:
        page = self._target.page_size
        early = sum([each.size() for each in self.image.sections if each.kind.flags & elf.SHF_EXECINSTR])
        size = min(_LEAST_CODE_BYTES + _CODE_BYTES_EACH * len(self.late), self.calls.reach - early - page)
        for section, length in [
            (self.code, size),
            (self.constants, size // 2),
            (self.data, _DATA_PAGES * page),
            (self.mailbox, elf.aligned(self.table_at + table_size, page)),
        ]:
            section.align(page)
            section.skip(max(length, 0))
        self.stubs.patch(_MAILBOX_SIZE, _WORD, self.mailbox.size())
        self.stubs.patch(_COPIED_ENTRIES, _WORD, table_size // elf.WORD_SIZE)
