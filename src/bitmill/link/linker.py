"""Write an image as a shared library or a position-independent executable."""

from typing import TYPE_CHECKING, Final, final

from librt.strings import BytesWriter
from librt.vecs import vec
from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf import frames
from bitmill.elf.file import File
from bitmill.elf.frames import FrameWriter
from bitmill.elf.image import ABSOLUTE, COMMON, UNDEFINED, Image, Symbol
from bitmill.elf.sections import RELOCATION_FIELDS, Section
from bitmill.errors import LinkError, printable
from bitmill.link.boundaries import Boundaries
from bitmill.link.build_id import BuildId
from bitmill.link.dynamic import TAGS, DynamicTables
from bitmill.link.exports import Library
from bitmill.link.layout import FRAME_INDEX, LOADER_PATH, Layout, is_loaded
from bitmill.link.libraries import Libraries
from bitmill.link.references import OFFSET_TABLE, SETTLED, References
from bitmill.link.startup import Startup
from bitmill.link.target import LinkTarget, checked
from bitmill.link.variables import Copies, resolve_commons
from bitmill.support.tables import NONE

if TYPE_CHECKING:
    from bitmill.link.room import Room

FRAME_INDEX_HEADER_SIZE: Final = 12  # which ends with the number of rows
FRAME_INDEX_ROW_SIZE: Final = 8
_FRAME_INDEX_VERSION: Final = 1


@final
class Linker:
    """One link. Once it is made, `missing` holds the symbols that no library defines.

    If `interposable`, the library uses another module's definition of what it exports, as ELF's rules say.
    Otherwise it is bound to its own. The libraries that are `opened` already come before those that are named.
    An image that lacks some of its functions comes with the `room` for them.
    """

    def __init__(
        self,
        image: Image,
        target: LinkTarget,
        libraries: list[str],
        is_executable: bool,
        interposable: bool,
        opened: list[Library] | None = None,
        soname: bytes = b"",
        room: "Room | None" = None,
    ) -> None:
        self.image = image
        self.is_executable = is_executable
        self.target = target
        imports = (
            is_executable
            or interposable
            or any(image.symbols[id].section in (UNDEFINED, COMMON) for id in image.names.values())
        )
        found = Libraries(image.machine, self.target.loader, libraries + image.libraries, imports)
        found.needed = (opened or []) + found.needed
        self.frames = FrameWriter(image)
        startup = Startup(image, self.target, self.frames)
        _bind_default_versions(image)
        resolve_commons(image, found)
        copies = Copies(image)
        startup.add_exit_support()
        startup.add_start_file_symbols(is_executable)
        startup.add_cpu_features()
        self.entry = startup.add_entry(found) if is_executable else None
        for kind in (FRAME_INDEX, TAGS, OFFSET_TABLE):
            image.section(kind)
        if is_executable:
            image.section(LOADER_PATH).data.write(self.target.loader.encode() + b"\0")
        self._build_id = BuildId(image) if interposable else None  # a library that will be a file
        self.layout = Layout(image, self.target.page_size)
        if imports:
            Boundaries(self.layout, found, is_executable).define()
        for symbol in image.symbols:
            if symbol.section == UNDEFINED and symbol.binding == elf.STB_WEAK and symbol.visibility:
                symbol.section = ABSOLUTE  # it is null, since no other module may supply it
        references = References(image, self.target, found, copies if is_executable else None, interposable)
        if room is not None:
            room.reserve(references)
        for section in image.sections:
            if is_loaded(section):
                references.redirect(section)
        self._end_frames(references.stubs, 0 if room is None else room.frame_rows)
        self.tables = DynamicTables(image, references, found, soname)
        self.missing = [symbol.name for symbol in self.tables.missing]
        refuse_missing(
            [symbol.name for symbol in self.tables.missing if symbol.visibility != elf.STV_DEFAULT]
        )

    def _end_frames(self, stubs: Section, spare_rows: i64) -> None:
        if stubs.size():
            self.frames.describe(stubs, 0, b"", NONE, None, 0)
        self._frame_entries = frames.function_entries(self.frames.section)
        elf.put32(self.frames.section.data, 0)
        index = self.image.section(FRAME_INDEX)
        index.align(frames.FIELD_SIZE)
        index.skip(FRAME_INDEX_HEADER_SIZE + FRAME_INDEX_ROW_SIZE * (len(self._frame_entries) + spare_rows))

    def write(self) -> list[bytes]:
        """Return the pieces of the file."""
        file = File(self.image, elf.ET_DYN)
        loaded, others = self.layout.sort(), [each for each in self.image.sections if not is_loaded(each)]
        for section in loaded + others:
            file.add(section)
        if len(file.sections) >= elf.SHN_LORESERVE:
            raise LinkError(f"the module has more sections than the limit of {elf.SHN_LORESERVE}")
        self.layout.place()
        file.thread_base = self.layout.thread_start
        file.program_headers = self.layout.program_headers()
        file.entry = 0 if self.entry is None else self.image.address(self.entry)
        for section in loaded:
            self._apply_relocations(section)
        for section in others:
            self._apply_static_relocations(section, file)
        self._write_frame_index()
        self.tables.fill(file, self.is_executable)
        for symbol in self.image.symbols:
            if symbol.visibility == elf.STV_HIDDEN and symbol.section != UNDEFINED:
                symbol.binding = elf.STB_LOCAL
        if self._build_id is not None:
            self._build_id.fill()
        file.start()
        for section in file.sections:
            file.write_section(section)
        return file.finish()

    def _apply_relocations(self, section: Section) -> None:
        fields = section.relocations
        for index in range(i64(0), len(fields), RELOCATION_FIELDS):
            kind = fields[index + 1]
            if kind != SETTLED:
                value = self.value(self.image.symbols[fields[index + 2]], kind) + fields[index + 3]
                self.target.apply(section, fields[index], kind, value)

    def value(self, symbol: Symbol, kind: i64) -> i64:
        """Return what a kind of relocation takes a symbol for, once the sections are placed."""
        address, layout = self.image.address(symbol), self.layout
        if symbol.type != elf.STT_TLS or kind not in self.target.thread_offsets:
            return address
        if not self.is_executable:
            raise LinkError(
                f"{printable(symbol.name)} is reached as only an executable's thread-local can be"
            )
        return (
            address
            - layout.thread_start
            - self.target.thread_pointer(layout.thread_size, layout.thread_alignment)
        )

    def _apply_static_relocations(self, section: Section, file: File) -> None:
        """Tools read such a section from the file, so it holds addresses as they are before loading."""
        sizes = {kind: size for size, kind in self.image.machine.absolute.items()}
        fields = section.relocations
        for index in range(i64(0), len(fields), RELOCATION_FIELDS):
            kind, symbol = fields[index + 1], self.image.symbols[fields[index + 2]]
            value = file.value(symbol) + fields[index + 3]
            if kind == self.image.machine.pointer or kind in self.target.thread_lookup:
                section.patch(fields[index], elf.WORD_SIZE, value)
            elif kind in sizes:
                section.patch(fields[index], sizes[kind], value)
            else:
                self.target.apply(section, fields[index], kind, value)

    def _write_frame_index(self) -> None:
        """Write the sorted table in which an unwinder looks up an address."""
        table = self.frames.section
        index = self.image.section(FRAME_INDEX)
        index.clear()
        index.data.append(_FRAME_INDEX_VERSION)
        index.data.append(frames.RELATIVE_POINTER)
        index.data.append(frames.DW_EH_PE_UDATA4)
        index.data.append(frames.DW_EH_PE_DATAREL | frames.DW_EH_PE_SDATA4)
        elf.put32(index.data, checked(table.address - index.address - index.size(), 32))
        elf.put32(index.data, len(self._frame_entries))
        index.data.write(index_rows(table, self._frame_entries, index.address))


def index_rows(table: Section, entries: vec[i64], index: i64) -> bytes:
    """Return the sorted rows for the FDEs of a relocated unwind table, in a frame index at some address."""
    out = BytesWriter()
    for start, entry in sorted(
        [(frames.function_start(table, entry), table.address + entry) for entry in entries]
    ):
        elf.put32(out, checked(start - index, 32))
        elf.put32(out, entry - index)
    return out.getvalue()


def _bind_default_versions(image: Image) -> None:
    """A definition of `name@@version` also serves for `name` and `name@version`."""
    for full_name in [name for name in image.names if b"@@" in name]:
        definition = image.symbols[image.names[full_name]]
        if definition.section < 0:
            continue
        for name in (full_name.partition(b"@")[0], full_name.replace(b"@@", b"@")):
            symbol = image.symbols[image.named(name)]
            if symbol.section == UNDEFINED:
                symbol.define(definition.section, definition.value, definition.size, definition.type)
                symbol.visibility = definition.visibility


def imports_of(image: Image) -> list[bytes]:
    """Return the names that an image declares and does not define."""
    return [name for name, id in image.names.items() if image.symbols[id].section == UNDEFINED]


def bind_address(image: Image, name: bytes, address: i64) -> None:
    """Give an import a fixed address, so that the loader never looks for it."""
    symbol = image.symbols[image.names[name]]
    symbol.define(ABSOLUTE, address, 0, elf.STT_NOTYPE)
    symbol.binding, symbol.listed = elf.STB_LOCAL, False


def refuse_missing(names: list[bytes]) -> None:
    """Raise if any symbols are missing, and list them."""
    if names:
        raise LinkError("undefined symbols: " + ", ".join([printable(name) for name in sorted(names)]))
