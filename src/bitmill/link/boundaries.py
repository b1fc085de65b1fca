"""Define the symbols by which a program finds its own parts, as GNU ld's default script and the start files do."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf import sections
from bitmill.elf.image import UNDEFINED
from bitmill.elf.sections import Section
from bitmill.link import layout as ranks
from bitmill.link.dynamic import TAGS
from bitmill.link.layout import FRAME_INDEX, Layout
from bitmill.link.libraries import Libraries
from bitmill.link.references import OFFSET_TABLE

# For a rank of sections: the names of its start, and those of its end.
_RANK_NAMES: Final = {
    ranks.CODE: ([], [b"etext", b"_etext", b"__etext"]),
    ranks.THREAD_DATA: ([b"__tdata_start"], []),
    ranks.DATA: ([], [b"edata", b"_edata", b"__TMC_END__"]),
    ranks.ZEROS: (
        [b"__bss_start", b"__bss_start__"],
        [b"end", b"_end", b"__end__", b"_bss_end__", b"__bss_end__"],
    ),
}


@final
class Boundaries:
    """Each is defined only if the module asks for it, or if a program's library does, as a garbage collector may."""

    def __init__(self, layout: Layout, libraries: Libraries, is_executable: bool) -> None:
        self.image = layout.image
        self.layout = layout
        self.libraries = libraries
        self.is_executable = is_executable

    def define(self) -> None:
        """Call this once the sections that lie last in each rank have their sizes."""
        image = self.image
        image.section(sections.DATA)
        everything = self.layout.sort()
        by_name: dict[bytes, list[Section]] = {}
        for section in everything:
            by_name.setdefault(section.kind.name, []).append(section)
        for name, parts in by_name.items():
            self._bound([b"__start_" + name], [b"__stop_" + name], parts)
        for type, name in ranks.ARRAYS.items():
            parts = [section for section in everything if section.kind.type == type]
            self._bound([b"__" + name + b"_start"], [b"__" + name + b"_end"], parts)
        for rank, (starts, ends) in _RANK_NAMES.items():
            self._bound(starts, ends, self.layout.between(rank, rank))
        if self.is_executable:  # a library means the program's
            self._bound([b"data_start", b"__data_start"], [], self.layout.between(ranks.DATA, ranks.DATA))
        self._define(b"_DYNAMIC", image.section(TAGS), 0)
        self._define(b"_GLOBAL_OFFSET_TABLE_", image.section(OFFSET_TABLE), 0)
        self._define(b"__GNU_EH_FRAME_HDR", image.section(FRAME_INDEX), 0)
        for name in (b"__ehdr_start", b"__executable_start"):
            self._define(name, image.section(FRAME_INDEX), -self.layout.headers_end())

    def _bound(self, starts: list[bytes], ends: list[bytes], parts: list[Section]) -> None:
        anywhere = self.image.section(TAGS)
        for name in starts:
            self._define(name, parts[0] if parts else anywhere, 0)
        for name in ends:
            self._define(name, parts[-1] if parts else anywhere, parts[-1].size() if parts else i64(0))

    def _define(self, name: bytes, section: Section, offset: i64) -> None:
        is_exported = self.is_executable and self.libraries.any_imports(name)
        if is_exported or name in self.image.names:
            symbol = self.image.symbols[self.image.named(name)]
            if symbol.section == UNDEFINED:
                symbol.define(section.id, offset, 0, elf.STT_NOTYPE)
                symbol.visibility = elf.STV_DEFAULT if is_exported else elf.STV_HIDDEN
