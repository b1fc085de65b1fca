"""Give sections their addresses, and describe the result in program headers.

There are four segments, each on pages of its own: read-only, code, read-only once relocated, and
writable. No page is both writable and executable. An address is also the offset in the file.
"""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf import sections
from bitmill.elf.image import UNDEFINED, Image
from bitmill.elf.link.dynamic import TAGS
from bitmill.elf.link.references import OFFSET_TABLE
from bitmill.elf.link.startup import FINALISER
from bitmill.elf.sections import Section, SectionKind
from bitmill.errors import printable, unsupported

LOADER_PATH: Final = SectionKind(b".interp", elf.SHT_PROGBITS, elf.SHF_ALLOC)
FRAME_INDEX: Final = SectionKind(b".eh_frame_hdr", elf.SHT_PROGBITS, elf.SHF_ALLOC)

# The order of sections.
_READ_ONLY: Final = 0
_CODE: Final = 1
_THREAD_DATA: Final = 2
_THREAD_ZEROS: Final = 3
_RELOCATED: Final = 4
_DATA: Final = 5
_ZEROS: Final = 6

_SEGMENTS: Final = (
    (_READ_ONLY, _READ_ONLY, elf.PF_R),
    (_CODE, _CODE, elf.PF_R | elf.PF_X),
    (_THREAD_DATA, _RELOCATED, elf.PF_R | elf.PF_W),
    (_DATA, _ZEROS, elf.PF_R | elf.PF_W),
)
_MOST_HEADERS: Final = 13
_HEADERS_END: Final = elf.FILE_HEADER_SIZE + _MOST_HEADERS * elf.PROGRAM_HEADER_SIZE
_ARRAYS: Final = {
    elf.SHT_PREINIT_ARRAY: b"preinit_array",
    elf.SHT_INIT_ARRAY: b"init_array",
    elf.SHT_FINI_ARRAY: b"fini_array",
}
_NO_PRIORITY: Final = 1 << 16
_OBSOLETE: Final = (b".ctors", b".dtors", b".init.", b".fini.")


@final
class Layout:
    """The sections of an image, in the order of their addresses."""

    def __init__(self, image: Image, page_size: i64) -> None:
        self.image = image
        self.page_size = page_size
        self.thread_start: i64 = 0
        self.thread_size: i64 = 0
        self.thread_alignment: i64 = 1
        self._ranked: list[list[Section]] = []
        self._headers: list[bytes] = []

    def between(self, first: int, last: int) -> list[Section]:
        """Return the sections of a range of ranks."""
        return [section for rank in self._ranked[first : last + 1] for section in rank]

    def sort(self) -> list[Section]:
        """Order the sections. Those of one name stay together, where the most demanding of them belongs."""
        ranks: dict[bytes, int] = {}
        for section in self.image.sections:
            name = section.kind.name
            if (name + b".").startswith(_OBSOLETE):
                raise unsupported(f"linking section {printable(name)}", "it needs the system's linker")
            rank = _rank(section.kind)
            ranks[name] = rank if ranks.get(name, rank) == rank else _common_rank(name, rank, ranks[name])
        self._ranked = [[] for _ in range(_ZEROS + 1)]
        for section in sorted(self.image.sections, key=_order):
            self._ranked[ranks[section.kind.name]].append(section)
        return self.between(_READ_ONLY, _ZEROS)

    def define_boundaries(self) -> None:
        """Define the symbols by which a program finds its own parts, if it asks for them."""
        everything = self.sort()
        by_name: dict[bytes, list[Section]] = {}
        for section in everything:
            by_name.setdefault(section.kind.name, []).append(section)
        for name, parts in by_name.items():
            self._bound(b"__start_" + name, b"__stop_" + name, parts)
        for type, name in _ARRAYS.items():
            parts = [section for section in everything if section.kind.type == type]
            self._bound(b"__" + name + b"_start", b"__" + name + b"_end", parts)
        self._bound(b"_DYNAMIC", b"", [self.image.section(TAGS)])
        self._bound(b"_GLOBAL_OFFSET_TABLE_", b"", [self.image.section(OFFSET_TABLE)])
        self._bound(b"__bss_start", b"", self._ranked[_ZEROS])
        for name, last in ((b"etext", _CODE), (b"edata", _DATA), (b"end", _ZEROS)):
            self._bound(b"", name, self.between(_READ_ONLY, last))
            self._bound(b"", b"_" + name, self.between(_READ_ONLY, last))
        for name in (b"__ehdr_start", b"__executable_start"):
            self._define(name, self.image.section(FRAME_INDEX), -_HEADERS_END)

    def _bound(self, start: bytes, end: bytes, parts: list[Section]) -> None:
        if parts:
            self._define(start, parts[0], 0)
            self._define(end, parts[-1], parts[-1].size())
        else:
            self._define(start, self.image.section(TAGS), 0)
            self._define(end, self.image.section(TAGS), 0)

    def _define(self, name: bytes, section: Section, offset: i64) -> None:
        if name in self.image.names:
            symbol = self.image.symbols[self.image.names[name]]
            if symbol.section == UNDEFINED:
                symbol.define(section.id, offset, 0, elf.STT_NOTYPE)
                symbol.visibility = elf.STV_HIDDEN

    def place(self) -> None:
        """Give the sorted sections their addresses."""
        thread_parts = self.between(_THREAD_DATA, _THREAD_ZEROS)
        self.thread_alignment = max([1, *[section.alignment for section in thread_parts]])
        address: i64 = _HEADERS_END
        for rank, members in enumerate(self._ranked):
            if rank in (_CODE, _DATA):
                address = elf.aligned(address, self.page_size)
            elif rank == _THREAD_DATA:
                address = self.thread_start = elf.aligned(address, max(self.page_size, self.thread_alignment))
            end = address
            for section in members:
                section.address = section.file_offset = elf.aligned(end, section.alignment)
                end = section.address + section.size()
            if rank == _THREAD_ZEROS:  # which exist only in each thread's copy
                self.thread_size = end - self.thread_start
            else:
                address = end

    def program_headers(self) -> bytes:
        """Return the headers for the placed sections."""
        size: i64 = _MOST_HEADERS * elf.PROGRAM_HEADER_SIZE
        self._add(elf.PT_PHDR, elf.PF_R, elf.FILE_HEADER_SIZE, size, size, elf.WORD_SIZE)
        for section in self._ranked[_READ_ONLY]:
            if section.kind is LOADER_PATH:
                self._add_section(elf.PT_INTERP, elf.PF_R, section)
        for first, last, flags in _SEGMENTS:
            self._add_segment(first, last, flags)
        self._add_section(elf.PT_DYNAMIC, elf.PF_R | elf.PF_W, self.image.section(TAGS))
        self._add_section(elf.PT_GNU_EH_FRAME, elf.PF_R, self.image.section(FRAME_INDEX))
        if self.between(_THREAD_DATA, _THREAD_ZEROS):
            stored = _end(self._ranked[_THREAD_DATA], self.thread_start) - self.thread_start
            self._add(
                elf.PT_TLS, elf.PF_R, self.thread_start, stored, self.thread_size, self.thread_alignment
            )
        for section in self._ranked[_READ_ONLY]:
            if section.kind is sections.PROPERTIES:
                self._add_section(elf.PT_NOTE, elf.PF_R, section)
                self._add_section(elf.PT_GNU_PROPERTY, elf.PF_R, section)
        self._add(elf.PT_GNU_STACK, elf.PF_R | elf.PF_W, 0, 0, 0, 16)
        return b"".join(self._headers).ljust(size, b"\0")

    def _add_segment(self, first: int, last: int, flags: i64) -> None:
        parts = [part for part in self.between(first, last) if part not in self._ranked[_THREAD_ZEROS]]
        if not any(part.size() for part in parts):
            return
        start = 0 if first == _READ_ONLY else parts[0].address & -self.page_size
        stored = _end([part for part in parts if part.file_size()], start) - start
        size = _end(parts, start) - start
        if last == _RELOCATED:  # the loader protects only whole pages
            size = elf.aligned(size, self.page_size)
            self._add(elf.PT_GNU_RELRO, elf.PF_R, start, stored, size, 1)
        self._add(
            elf.PT_LOAD,
            flags,
            start,
            stored,
            size,
            max([self.page_size, *[part.alignment for part in parts]]),
        )

    def _add_section(self, type: i64, flags: i64, section: Section) -> None:
        self._add(type, flags, section.address, section.size(), section.size(), section.alignment)

    def _add(self, type: i64, flags: i64, address: i64, stored: i64, size: i64, alignment: i64) -> None:
        out = BytesWriter()
        elf.put32(out, type)
        elf.put32(out, flags)
        for field in (address, address, address, stored, size, alignment):  # offset, virtual and physical
            elf.put64(out, field)
        self._headers.append(out.getvalue())


def _rank(kind: SectionKind) -> int:
    if kind.flags & elf.SHF_TLS:
        return _THREAD_ZEROS if kind.type == elf.SHT_NOBITS else _THREAD_DATA
    if kind.flags & elf.SHF_EXECINSTR:
        if kind.flags & elf.SHF_WRITE:
            raise unsupported(f"section {printable(kind.name)}, which is both writable and executable,")
        return _CODE
    if not kind.flags & elf.SHF_WRITE:
        return _READ_ONLY
    if kind.type == elf.SHT_NOBITS:
        return _ZEROS
    is_sealed = kind is TAGS or kind is OFFSET_TABLE or kind.name == sections.RELOCATED_READ_ONLY.name
    return _RELOCATED if is_sealed or kind.type in _ARRAYS else _DATA


def _common_rank(name: bytes, one: int, other: int) -> int:
    if {one, other} <= {_READ_ONLY, _RELOCATED, _DATA, _ZEROS}:
        return _DATA
    if {one, other} == {_READ_ONLY, _CODE}:
        return _CODE
    if {one, other} == {_THREAD_DATA, _THREAD_ZEROS}:
        return _THREAD_DATA
    raise unsupported(f"section {printable(name)}, which mixes contents that cannot share a page,")


def _order(section: Section) -> tuple[int, int, bytes]:
    """Constructors go by the number that ends their section's name."""
    kind = section.kind
    if kind is FRAME_INDEX:  # first, at a known distance from the file header
        return (0, 0, b"")
    if kind.type not in _ARRAYS:
        return (kind.type, 0, kind.name)
    suffix = kind.name.rpartition(b".")[2]
    priority = int(suffix) if suffix.isdigit() and len(suffix) < 10 else _NO_PRIORITY
    return (kind.type, priority, b"" if kind is FINALISER else kind.name)


def _end(parts: list[Section], default: i64) -> i64:
    return parts[-1].address + parts[-1].size() if parts else default
