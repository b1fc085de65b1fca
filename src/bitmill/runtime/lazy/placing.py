"""Link functions into a program that is running, in the room that its first link left.

A call of a function that has no body yet leads to its stub. When the body comes, the stub and such calls are aimed at
it, so that warm code calls as directly as any. A pointer to a function is always the stub.

A body becomes reachable last: after its code, constants and unwind entry, and its row in the frame index.
"""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen.emit.compiled import PREFIX, CompiledFunction
from bitmill.elf import format as elf
from bitmill.elf import frames, sections
from bitmill.elf.image import ABSOLUTE, UNDEFINED, Symbol
from bitmill.elf.output import Output
from bitmill.elf.sections import RELOCATION_FIELDS, Section
from bitmill.errors import Error, LinkError, printable, unsupported
from bitmill.link import target as entries
from bitmill.link.layout import ARRAYS, FRAME_INDEX
from bitmill.link.linker import FRAME_INDEX_HEADER_SIZE, FRAME_INDEX_ROW_SIZE, Linker, index_rows
from bitmill.link.room import Room
from bitmill.runtime.lazy.code_file import CodeFile, can_replace
from bitmill.runtime.lazy.mailbox import Mailbox
from bitmill.support.tables import NONE, filled

_ADVICE: Final = "the module must be compiled before it starts"


@final
class _Arena:
    """One of the room's sections, which is handed out from its start."""

    def __init__(self, section: Section) -> None:
        self.next = section.address
        self._end: Final = section.address + section.size()

    def take(self, size: i64, alignment: i64) -> i64:
        start = elf.aligned(self.next, alignment)
        if size > self._end - start:
            raise _out_of_room()
        self.next = start + size
        return start


@final
class Placer:
    """Takes functions once the program has connected."""

    def __init__(self, room: Room, linker: Linker, file: CodeFile, mailbox: Mailbox) -> None:
        self._room: Final = room
        self._image: Final = room.image
        self._linker: Final = linker
        self._target: Final = linker.target
        self._references: Final = linker.tables.references
        self._file: Final = file
        self._mailbox: Final = mailbox
        self._code: Final = _Arena(room.code)
        self._constants: Final = _Arena(room.constants)
        self._data: Final = _Arena(room.data)
        self._index: Final = room.image.section(FRAME_INDEX).address
        self._rows = file.field(self._index + FRAME_INDEX_HEADER_SIZE - frames.FIELD_SIZE)
        self._most_rows: Final = self._rows + room.frame_rows
        self._bodies: Final = filled(NONE, len(room.builder.module.globals))  # their addresses, by function
        self._callers: Final[dict[int, list[int]]] = {}  # by function without a body: the fields that call it
        # Such functions and fields, in what is being placed.
        self._new_calls: Final[list[tuple[int, int]]] = []
        self._entries: Final[dict[int, int]] = {}  # by symbol: a word that holds its address
        for section, offset, symbol in room.early_calls:
            self._note_call(room.function_at(symbol), section.address + offset)

    def place(self, functions: list[CompiledFunction]) -> None:
        """Make functions callable, and answer for them. After an error none of them is."""
        builder = self._room.builder
        if any(function.find(PREFIX) is not None for function in functions):
            raise unsupported("data before the entry of a function that is compiled on demand", _ADVICE)
        added, first = builder.add_late(functions), self._code.next
        self._new_calls.clear()
        for section in added:
            section.address = self._allocate(section)
        for section in added:
            self._relocate(section)
        for section in added:
            self._write(section)
        self._file.let_run(first, self._code.next)
        self._index_frames(builder.frames.section)
        for callee, field in self._new_calls:
            self._note_call(callee, field)
        for function in functions:
            body = builder.linkage.symbol(builder.module.globals[function.symbol])
            self._publish(function.symbol, self._image.address(body))
        for section in added:
            section.clear()

    def _allocate(self, section: Section) -> i64:
        kind, size = section.kind, section.size()
        if kind.flags & elf.SHF_TLS or kind.type in ARRAYS:
            construct = f"assembly that adds to section {printable(kind.name)} of a running program"
            raise unsupported(construct, _ADVICE)
        if kind.flags & elf.SHF_WRITE and kind is not sections.RELOCATED_READ_ONLY:
            if kind.flags & elf.SHF_EXECINSTR:
                raise unsupported(f"section {printable(kind.name)}, which is both writable and executable,")
            # A page that the program has written to is its own copy, and no longer shows the file.
            return self._data.take(size, max(section.alignment, self._target.page_size))
        return (self._code if kind.flags & elf.SHF_EXECINSTR else self._constants).take(
            size, section.alignment
        )

    def _relocate(self, section: Section) -> None:
        target, references, fields = self._target, self._references, section.relocations
        for index in range(i64(0), len(fields), RELOCATION_FIELDS):
            offset, kind, id, addend = fields[index], fields[index + 1], fields[index + 2], fields[index + 3]
            symbol = self._image.symbols[id]
            if kind == self._image.machine.pointer:
                section.patch(offset, elf.WORD_SIZE, self._loaded_address(id) + addend)
                continue
            if self._room.is_call_of_stub(section, index):
                value = self._callee(symbol, section.address + offset)
            elif kind in target.indirect:
                holds, direct = target.indirect[kind]
                is_relaxed = references.relax(section, offset, kind, symbol)
                value, kind = self._image.address(symbol) if is_relaxed else self._entry(id, holds), direct
            elif references.is_fixed(symbol):
                value = self._linker.value(symbol, kind)
            else:
                value = self._stub(id, kind)
            target.apply(section, offset, kind, value + addend)

    def _callee(self, stub: Symbol, field: i64) -> i64:
        function = self._room.function_at(stub)
        if self._bodies[function] != NONE:
            return self._bodies[function]
        self._new_calls.append((function, field))
        return self._image.address(stub)

    def _entry(self, id: i64, holds: i64) -> i64:
        offset = self._references.known_entry(id, holds)
        if offset != NONE:
            return self._references.table.address + offset
        if holds != entries.ADDRESS:
            raise _unreachable(self._image.symbols[id])
        if id not in self._entries:
            word = BytesWriter()
            elf.put64(word, self._loaded_address(id))
            self._entries[id] = self._constants.take(elf.WORD_SIZE, elf.WORD_SIZE)
            self._file.write(self._entries[id], word.getvalue())
        return self._entries[id]

    def _stub(self, id: i64, kind: i64) -> i64:
        symbol, offset = self._image.symbols[id], self._references.known_stub(id)
        if offset == NONE or not self._references.needs_stub(symbol, kind):
            raise _unreachable(symbol)
        return self._references.stubs.address + offset

    def _loaded_address(self, id: i64) -> i64:
        """Return a symbol's address in the program."""
        symbol = self._image.symbols[id]
        if symbol.section == ABSOLUTE:
            return symbol.value
        if self._references.is_fixed(symbol):
            return self._mailbox.load_address() + self._image.address(symbol)
        offset = self._references.known_entry(id, entries.ADDRESS)
        if offset == NONE or symbol.section != UNDEFINED:
            # The table was copied before any ifunc was resolved.
            raise _unreachable(symbol)
        return self._mailbox.table_entry(offset)

    def _write(self, section: Section) -> None:
        if section.file_size():
            output = Output()
            output.write_section(section)
            self._file.write(section.address, b"".join(output.pieces()))

    def _index_frames(self, table: Section) -> None:
        """An unwinder reads the number of rows first."""
        found = frames.function_entries(table)
        if self._rows + len(found) > self._most_rows:
            raise _out_of_room()
        rows = self._index + FRAME_INDEX_HEADER_SIZE
        self._file.write(rows + FRAME_INDEX_ROW_SIZE * self._rows, index_rows(table, found, self._index))
        self._rows += len(found)
        self._file.replace(rows - frames.FIELD_SIZE, self._rows)

    def _note_call(self, function: i64, field: i64) -> None:
        if can_replace(field):
            self._callers.setdefault(function, []).append(field)

    def _publish(self, function: i64, body: i64) -> None:
        room, file = self._room, self._file
        self._bodies[function] = body
        stub = self._image.address(self._image.symbols[room.builder.linkage.symbols[function]])
        for field in [stub + room.calls.stub_field, *self._callers.pop(function, [])]:
            file.replace(field, room.calls.aimed(file.field(field), field, body))
            file.let_run(field, field + frames.FIELD_SIZE)
        self._mailbox.answer(function, body)


def _unreachable(symbol: Symbol) -> Error:
    return LinkError(
        f"code that is compiled on demand cannot refer to {printable(symbol.name)} in this way: {_ADVICE}"
    )


def _out_of_room() -> Error:
    return unsupported("more code than a running program has room for", _ADVICE)
