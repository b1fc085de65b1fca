"""Bind a module's imports to what the caller names, which wins over the process's own symbols."""

from __future__ import annotations

import os

from bitmill.errors import LinkError, printable
from bitmill.runtime import dynamic_loader
from bitmill.runtime.code_files import memory_file
from bitmill.runtime.dynamic_loader import PROCESS, find
from bitmill.runtime.linked import link_facts
from bitmill.runtime.outline import IS_THREAD_LOCAL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from bitmill.link.exports import Library
    from bitmill.runtime.loader import Unit
    from bitmill.runtime.outline import Entry

# By path: which file it was last, its name for the loader, and how many files it has been.
_files: dict[str, tuple[tuple[int, ...], bytes, int]] = {}


class Imports:
    """The imports of one image. They are offered to one provider after another."""

    def __init__(self, imports: Mapping[bytes, bool], unit: Unit) -> None:
        self.unit = unit
        self.open = dict(imports)  # whether each is thread-local
        self.bound: dict[bytes, int] = {}
        self.elsewhere: list[bytes] = []  # the thread-locals of other units, which only the loader can bind
        self.needed: list[Library] = []

    def facts(self) -> object:
        """Return what a link takes from here, less the addresses."""
        return sorted(self.bound), link_facts([(each.name, each.identity) for each in self.needed])

    def supply(self, name: bytes, address: int) -> None:
        """Bind an import to an address."""
        if self.open.pop(name):
            raise LinkError(f"{printable(name)} is thread-local, so it has no one address to supply")
        self.bound[name] = address

    def offer_unit(self, other: Unit, exports: Mapping[str, Entry]) -> None:
        """Bind what an earlier library exports."""
        self.unit.use(other)
        for name, is_thread_local in list(self.open.items()):
            if (export := exports.get(os.fsdecode(name))) is None:
                continue
            if bool(export[0] & IS_THREAD_LOCAL) != is_thread_local:
                raise LinkError(f"{printable(name)} is thread-local in only one of two modules")
            if is_thread_local:
                from bitmill.link.exports import unread_library

                self.elsewhere.append(name)
                self._need(unread_library(other.name))
                del self.open[name]
            else:
                self.supply(name, other.address(name))

    def offer_file(self, requested: str) -> None:
        """Bind what a shared library exports. The loader does that, unless it would prefer the process's symbol."""
        from bitmill.link.libraries import C_LIBRARY, Libraries
        from bitmill.targets.choice import host_descriptor

        host = host_descriptor()
        for library in Libraries(host.machine, host.make_link_target().loader, [requested]).requested:
            if os.path.basename(library.path) == C_LIBRARY:
                continue  # the process may have put its own `malloc` or `environ` first, and there is only one
            library = library.renamed(self._current_name(library))
            self._need(library)
            for name in [name for name in self.open if library.find(name)]:
                if find(PROCESS, name) and not self.open[name]:
                    self.supply(name, self._find_in(library, name))
                else:
                    del self.open[name]

    def _need(self, library: Library) -> None:
        if all(library.name != known.name for known in self.needed):
            self.needed.append(library)

    def _find_in(self, library: Library, name: bytes) -> int:
        handle = dynamic_loader.open_library(library.name, os.RTLD_LAZY)
        self.unit.at_unload.append(lambda: dynamic_loader.close_library(handle))
        return find(handle, name)

    def _current_name(self, library: Library) -> bytes:
        """Return a name that the loader cannot take for an earlier file at the same path."""
        identity, name, count = _files.get(library.path, ((), library.name, 0))
        if identity[:2] == library.identity[:2] and identity != library.identity:
            with open(library.path, "rb") as file:  # it was written over, and the loader goes by inodes too
                copy = memory_file([file.read()])
            self.unit.at_unload.append(lambda: os.close(copy))
            return dynamic_loader.descriptor_path(copy, is_for_others=True)
        if identity != library.identity and (identity or b"/" in name):
            count += 1
            name = os.fsencode(dynamic_loader.respelled(os.path.abspath(library.path), count))
        _files[library.path] = library.identity, name, count
        return name
