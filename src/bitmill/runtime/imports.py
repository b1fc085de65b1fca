"""Bind a module's imports to what the caller names, which wins over the process's own symbols."""

from __future__ import annotations

import os

from bitmill.elf import format as elf
from bitmill.errors import LinkError, printable
from bitmill.link.exports import unread_library
from bitmill.link.libraries import C_LIBRARY, Libraries
from bitmill.link.linker import bind_address, imports_of
from bitmill.runtime import dynamic_loader
from bitmill.runtime.code_files import memory_file
from bitmill.runtime.dynamic_loader import PROCESS, find
from bitmill.targets.choice import link_target_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from bitmill.elf.image import Image
    from bitmill.ir.module import Global
    from bitmill.link.exports import Library
    from bitmill.runtime.loader import Unit

_files: dict[
    str, tuple[tuple[int, ...], bytes]
] = {}  # by path: which file it was last, and its name for the loader


class Imports:
    """The imports of one image. They are offered to one provider after another."""

    def __init__(self, image: Image, unit: Unit) -> None:
        self.image, self.unit = image, unit
        self.open = dict.fromkeys(imports_of(image))
        self.elsewhere: list[bytes] = []  # the thread-locals of other units, which only the loader can bind
        self.needed: list[Library] = []

    def supply(self, name: bytes, address: int) -> None:
        """Bind an import to an address."""
        if self._is_thread_local(name):
            raise LinkError(f"{printable(name)} is thread-local, so it has no one address to supply")
        bind_address(self.image, name, address)
        del self.open[name]

    def offer_unit(self, other: Unit, exports: Mapping[str, Global]) -> None:
        """Bind what an earlier library exports."""
        self.unit.use(other)
        for name in list(self.open):
            if (export := exports.get(os.fsdecode(name))) is None:
                continue
            if bool(export.thread_local) != self._is_thread_local(name):
                raise LinkError(f"{printable(name)} is thread-local in only one of two modules")
            if export.thread_local:
                self.elsewhere.append(name)
                self._need(unread_library(other.name))
                del self.open[name]
            else:
                self.supply(name, other.address(name))

    def offer_file(self, requested: str) -> None:
        """Bind what a shared library exports. The loader does that, unless it would prefer the process's symbol."""
        for library in Libraries(
            self.image.machine, link_target_of(self.image).loader, [requested]
        ).requested:
            if os.path.basename(library.path) == C_LIBRARY:
                continue  # the process may have put its own `malloc` or `environ` first, and there is only one
            library = library.renamed(self._current_name(library))
            self._need(library)
            for name in [name for name in self.open if library.find(name)]:
                if find(PROCESS, name) and not self._is_thread_local(name):
                    self.supply(name, self._find_in(library, name))
                else:
                    del self.open[name]

    def _need(self, library: Library) -> None:
        if all(library.name != known.name for known in self.needed):
            self.needed.append(library)

    def _is_thread_local(self, name: bytes) -> bool:
        return self.image.symbols[self.image.names[name]].type == elf.STT_TLS

    def _find_in(self, library: Library, name: bytes) -> int:
        handle = dynamic_loader.open_library(library.name, os.RTLD_LAZY)
        self.unit.at_unload.append(lambda: dynamic_loader.close_library(handle))
        return find(handle, name)

    def _current_name(self, library: Library) -> bytes:
        """Return a name that the loader cannot take for an earlier file at the same path."""
        identity, name = _files.get(library.path, ((), library.name))
        if identity[:2] == library.identity[:2] and identity != library.identity:
            with open(library.path, "rb") as file:  # it was written over, and the loader goes by inodes too
                copy = memory_file([file.read()])
            self.unit.at_unload.append(lambda: os.close(copy))
            return dynamic_loader.descriptor_path(copy, is_for_others=True)
        if identity != library.identity and (identity or b"/" in name):
            name = os.fsencode(dynamic_loader.respelled(os.path.abspath(library.path)))
        _files[library.path] = library.identity, name
        return name
