"""Give sections their addresses, and describe the result in program headers.

There are four segments, each on pages of its own: read-only, code, read-only once relocated, and
writable. No page is both writable and executable. An address is also the offset in the file.
"""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf import sections
from bitmill.elf.image import Image
from bitmill.elf.sections import Section, SectionKind
from bitmill.errors import printable, unsupported
from bitmill.link.dynamic import TAGS
from bitmill.link.references import OFFSET_TABLE
from bitmill.link.startup import FINALISER
from bitmill.link.variables import COPIES

LOADER_PATH: Final = SectionKind(b".interp", elf.SHT_PROGBITS, elf.SHF_ALLOC)
FRAME_INDEX: Final = SectionKind(b".eh_frame_hdr", elf.SHT_PROGBITS, elf.SHF_ALLOC)
# Of a link that comes before some functions: see `room.py`.
LATE_CODE: Final = SectionKind(b".text.late", elf.SHT_PROGBITS, sections.TEXT.flags)
MAILBOX: Final = SectionKind(b".mailbox", elf.SHT_NOBITS, sections.WRITABLE)

# The order of sections.
READ_ONLY: Final = 0
CODE: Final = 1
THREAD_DATA: Final = 2
THREAD_ZEROS: Final = 3
RELOCATED: Final = 4
DATA: Final = 5
ZEROS: Final = 6

_SEGMENTS: Final = (
    (READ_ONLY, READ_ONLY, elf.PF_R),
    (CODE, CODE, elf.PF_R | elf.PF_X),
    (THREAD_DATA, RELOCATED, elf.PF_R | elf.PF_W),
    (DATA, ZEROS, elf.PF_R | elf.PF_W),
)
_MOST_OTHER_HEADERS: Final = 12  # than those of notes
ARRAYS: Final = {
    elf.SHT_PREINIT_ARRAY: b"preinit_array",
    elf.SHT_INIT_ARRAY: b"init_array",
    elf.SHT_FINI_ARRAY: b"fini_array",
}
_NO_PRIORITY: Final = 1 << 16
_OBSOLETE: Final = [b".ctors", b".dtors", b".init.", b".fini."]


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
        loaded = [section for section in self.image.sections if is_loaded(section)]
        for section in loaded:
            name = section.kind.name
            dotted = name + b"."
            if any(dotted.startswith(start) for start in _OBSOLETE):
                raise unsupported(f"linking section {printable(name)}", "it needs the system's linker")
            rank = _rank(section.kind)
            ranks[name] = rank if ranks.get(name, rank) == rank else _common_rank(name, rank, ranks[name])
        self._ranked = [[] for _ in range(ZEROS + 1)]
        for section in sorted(loaded, key=_order):
            self._ranked[ranks[section.kind.name]].append(section)
        zeros, large = self._ranked[ZEROS], self.image.machine.large_section
        zeros[:] = [one for one in zeros if not one.kind.flags & large] + [
            one for one in zeros if one.kind.flags & large
        ]
        return self.between(READ_ONLY, ZEROS)

    def headers_end(self) -> i64:
        """Return the size of the file header and the program headers, which the first section follows."""
        count: i64 = _MOST_OTHER_HEADERS + len(self._notes())
        return elf.FILE_HEADER_SIZE + count * elf.PROGRAM_HEADER_SIZE

    def read_only_size(self) -> i64:
        """Return the size of the first segment, once it is placed."""
        return _end(self._ranked[READ_ONLY], 0)

    def _notes(self) -> list[list[Section]]:
        """Return the runs of notes that one header can describe: its alignment tells a reader their padding."""
        runs: dict[tuple[int, int], list[Section]] = {}
        for rank, members in enumerate(self._ranked):
            for section in members:
                if section.kind.type == elf.SHT_NOTE:
                    runs.setdefault((rank, int(section.alignment)), []).append(section)
        return list(runs.values())

    def place(self) -> None:
        """Give the sorted sections their addresses."""
        thread_parts = self.between(THREAD_DATA, THREAD_ZEROS)
        self.thread_alignment = max([1, *[section.alignment for section in thread_parts]])
        address: i64 = self.headers_end()
        for rank, members in enumerate(self._ranked):
            if rank in (CODE, DATA):
                address = elf.aligned(address, self.page_size)
            elif rank == THREAD_DATA:
                address = self.thread_start = elf.aligned(address, max(self.page_size, self.thread_alignment))
            end = address
            for section in members:
                section.address = section.file_offset = elf.aligned(end, section.alignment)
                end = section.address + section.size()
            if rank == THREAD_ZEROS:  # which exist only in each thread's copy
                self.thread_size = end - self.thread_start
            else:
                address = end

    def program_headers(self) -> bytes:
        """Return the headers for the placed sections."""
        size: i64 = self.headers_end() - elf.FILE_HEADER_SIZE
        self._add(elf.PT_PHDR, elf.PF_R, elf.FILE_HEADER_SIZE, size, size, elf.WORD_SIZE)
        for section in self._ranked[READ_ONLY]:
            if section.kind is LOADER_PATH:
                self._add_section(elf.PT_INTERP, elf.PF_R, section)
        for first, last, flags in _SEGMENTS:
            self._add_segment(first, last, flags)
        self._add_section(elf.PT_DYNAMIC, elf.PF_R | elf.PF_W, self.image.section(TAGS))
        self._add_section(elf.PT_GNU_EH_FRAME, elf.PF_R, self.image.section(FRAME_INDEX))
        if self.between(THREAD_DATA, THREAD_ZEROS):
            stored = _end(self._ranked[THREAD_DATA], self.thread_start) - self.thread_start
            self._add(
                elf.PT_TLS, elf.PF_R, self.thread_start, stored, self.thread_size, self.thread_alignment
            )
        for run in self._notes():
            length = _end(run, 0) - run[0].address
            self._add(elf.PT_NOTE, elf.PF_R, run[0].address, length, length, run[0].alignment)
        for section in self._ranked[READ_ONLY]:
            if section.kind is sections.PROPERTIES:
                self._add_section(elf.PT_GNU_PROPERTY, elf.PF_R, section)
        self._add(
            elf.PT_GNU_STACK,
            elf.PF_R | elf.PF_W | (elf.PF_X if self.image.executes_stack else 0),
            0,
            0,
            0,
            16,
        )
        return b"".join(self._headers).ljust(size, b"\0")

    def _add_segment(self, first: int, last: int, flags: i64) -> None:
        parts = [
            part for rank in range(first, last + 1) if rank != THREAD_ZEROS for part in self._ranked[rank]
        ]
        if not any(part.size() for part in parts):
            return
        start = 0 if first == READ_ONLY else parts[0].address & -self.page_size
        stored = _end([part for part in parts if part.file_size()], start) - start
        size = _end(parts, start) - start
        if last == RELOCATED:  # the loader protects only whole pages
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
        for _ in range(3):  # offset, virtual and physical
            elf.put64(out, address)
        elf.put64(out, stored)
        elf.put64(out, size)
        elf.put64(out, alignment)
        self._headers.append(out.getvalue())


def is_loaded(section: Section) -> bool:
    """Whether a section is in memory. Code may ask for the bounds of one whose name is an identifier."""
    return section.kind.flags & elf.SHF_ALLOC != 0 or not section.kind.name.startswith(b".")


def _rank(kind: SectionKind) -> int:
    if kind.flags & elf.SHF_TLS:
        return THREAD_ZEROS if kind.type == elf.SHT_NOBITS else THREAD_DATA
    if kind.flags & elf.SHF_EXECINSTR:
        if kind.flags & elf.SHF_WRITE:
            raise unsupported(f"section {printable(kind.name)}, which is both writable and executable,")
        return CODE
    if not kind.flags & elf.SHF_WRITE:
        return READ_ONLY
    if kind.type == elf.SHT_NOBITS:
        return ZEROS
    is_sealed = kind is TAGS or kind is OFFSET_TABLE or kind.name == sections.RELOCATED_READ_ONLY.name
    return RELOCATED if is_sealed or kind.type in ARRAYS else DATA


def _common_rank(name: bytes, one: int, other: int) -> int:
    if {one, other} <= {READ_ONLY, RELOCATED, DATA, ZEROS}:
        return DATA
    if {one, other} == {READ_ONLY, CODE}:
        return CODE
    if {one, other} == {THREAD_DATA, THREAD_ZEROS}:
        return THREAD_DATA
    raise unsupported(f"section {printable(name)}, which mixes contents that cannot share a page,")


def _order(section: Section) -> tuple[int, int, bytes]:
    """Constructors go by the number that ends their section's name."""
    kind = section.kind
    if kind is FRAME_INDEX:  # first, at a known distance from the file header
        return (0, 0, b"")
    if kind is LATE_CODE:  # last, so that the frame index stays sorted as it grows
        return (elf.SHT_NOBITS + 1, 0, b"")
    if kind is COPIES or kind is MAILBOX:
        # Before the other zeros, since it grows after their end has been named.
        return (kind.type, -1, b"")
    if kind.type == elf.SHT_NOTE:
        return (kind.type, section.alignment, kind.name)
    if kind.type not in ARRAYS:
        return (kind.type, 0, kind.name)
    suffix = kind.name.rpartition(b".")[2]
    priority = int(suffix) if suffix.isdigit() and len(suffix) < 10 else _NO_PRIORITY
    return (kind.type, priority, b"" if kind is FINALISER else kind.name)


def _end(parts: list[Section], default: i64) -> i64:
    return parts[-1].address + parts[-1].size() if parts else default
