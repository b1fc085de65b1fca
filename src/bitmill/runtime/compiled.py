"""The side of `load` that needs the compiler. A hit in the cache does not import it."""

from __future__ import annotations

from bitmill.codegen.binding import SHARED_LIBRARY
from bitmill.link.linker import Linker, bind_address, imports_of
from bitmill.pipeline.driver import compiling
from bitmill.pipeline.options import Options
from bitmill.pipeline.store import BodyStore
from bitmill.runtime.linked import written
from bitmill.runtime.outline import outline_of
from bitmill.runtime.program import require_host
from bitmill.targets.choice import link_target_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from bitmill.elf.image import Image
    from bitmill.link.exports import Library
    from bitmill.link.room import Room
    from bitmill.runtime.cache.lookup import Lookup
    from bitmill.runtime.imports import Imports
    from bitmill.runtime.linked import Linked
    from bitmill.runtime.outline import Outline
    from bitmill.stream.source import Input


def compile_library(
    sources: list[Input],
    lookup: Lookup,
    jobs: int,
    resolve: Callable[[Outline, Callable[[], list[BodyStore]]], Imports],
) -> Linked:
    """Compile sources, link them with the imports that `resolve` finds, and offer the result to the cache."""
    store = keeping_store(lookup.sha256)
    compilation = compiling(sources, lookup.options, jobs, lookup.sha256, to_run=True, store=store)
    with compilation as (_, image):
        require_host(image)
        parts = [part.data for part in compilation.parts if not part.is_native]
        stores = list(map(read_again, parts)) or [store]
        modules = [each.module for each in stores]
        outline = outline_of(modules, image)
        imports = resolve(outline, lambda: stores)
        linked = written(library_linker(image, imports.bound, imports.needed))
    if lookup.scope is not None and not image.warnings:  # a warning must come each time
        lookup.scope.put("outline", [], (outline.notes(modules), parts))
        lookup.scope.put_linked(imports.facts(), linked)
    return linked


def library_linker(
    image: Image, bound: Mapping[bytes, int], libraries: list[Library], room: Room | None = None
) -> Linker:
    """Start to link an image for this process, with some of its imports at fixed addresses."""
    for name, address in bound.items():
        bind_address(image, name, address)
    return Linker(image, link_target_of(image), [], False, False, libraries, room=room)


def compile_generated(text: str, address_of: Callable[[bytes], int]) -> Linked:
    """Compile and link bitmill's own IR. It calls through the table of addresses, which saves a jump."""
    lines = [f"{line} nonlazybind" if line.startswith("declare") else line for line in text.splitlines()]
    with compiling("\n".join(lines).encode(), Options(SHARED_LIBRARY), 1, None) as (_, image):
        require_host(image)
        return written(
            library_linker(image, {name: at for name in imports_of(image) if (at := address_of(name))}, [])
        )


def keeping_store(sha256: str | None = None) -> BodyStore:
    """Return a store that keeps what an `Interface` needs."""
    store = BodyStore(sha256, debug=True)
    store.kept = {}
    return store


def read_again(data: bytes) -> BodyStore:
    """Return such a store for a module that has been compiled elsewhere, or for a bundle of one."""
    if data.startswith(b"!<"):
        from bitmill.pipeline.parts import Inputs

        data = Inputs().add(data, data).parts[0].data
    store = keeping_store()
    store.feed(data)
    store.end_input()
    if store.damage is not None:
        raise store.damage
    return store
