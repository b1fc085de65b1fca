"""The loop round a compilation that pulls from its sources. `feeding.py` has the one that its caller feeds.

This module is not compiled: between two batches of functions, Python handles signals and lets other threads run.
"""

import os

from bitmill.codegen.binding import OBJECT, SHARED_LIBRARY
from bitmill.elf.image import Image
from bitmill.elf.relocatable import write_object
from bitmill.elf.sections import DATA_SECTIONS, FUNCTION_SECTIONS
from bitmill.errors import InvalidInputError, SeveralModulesError, UnsupportedError, printable, printable_path
from bitmill.ir.module import Module
from bitmill.pipeline.compilation import Compilation
from bitmill.pipeline.options import Options
from bitmill.pipeline.sinks import ImageSink
from bitmill.pipeline.store import BodyStore
from bitmill.stream.opening import chosen_sources, open_source
from bitmill.stream.source import STANDARD_STREAM, Input, Source
from bitmill.support.tables import NONE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from bitmill.pipeline.parts import Part

    Sources = Input | list[Input] | tuple[Input, ...]
    Watcher = Callable[[Compilation, Source], None]

_CHUNK_BYTES = 120_000  # small enough for malloc to give one chunk's pages to the next
_BULK_BYTES = 1 << 20  # for input that workers are to inherit
_WATCH_MILLISECONDS = 100
_COLLECTIONS = (b"!<", b"\x7fE")


def compile(
    source: "Sources | None" = None,
    *,
    text: object = None,
    jobs: int = 1,
    shared: bool = False,
    libraries: "Sequence[str]" = (),
    sha256: str | None = None,
    shrink_wrap: str = "separate",
    verify: bool = False,
    trace: str = "",
    debug: bool = True,
    cpu: str = "",
    soname: str = "",
    function_sections: bool = False,
    data_sections: bool = False,
) -> bytes:
    """Compile bitcode, textual IR or a packed file, and return an ELF object.

    source: a path, `-`, an http(s) URL, bytes or a binary file object; or a list of them, to be linked.
    text: in place of a source, a string of IR or any object whose `str` is one.
    jobs: how many processes compile. 1 forks none, and 0 forks as many as pay, up to the usable cores.
    shared: return a shared library, linked with the runtime libraries and with `libraries`.
    sha256: the digest that the whole input must have.
    cpu: the processor of functions that name none: "native", "x86-64-v3" and so on. By default, the baseline.
    shrink_wrap: "separate", "whole" or "none".
    verify, trace: check each pass's work; print pass times or dumps.
    debug: write DWARF, if the module has debug information.
    soname: the name by which programs will ask for a shared library.
    function_sections, data_sections: give each a section of its own in an object, so that a linker can drop it.
    """
    options = output_options(shared, libraries, shrink_wrap, verify, trace, debug, cpu)
    options.sections = sections_apart(function_sections, data_sections)
    if soname and not shared:
        raise ValueError("only a shared library has a soname")
    with compiling(chosen_sources(source, text), options, jobs, sha256) as (_, image):
        return b"".join(write_image(image, options, libraries, soname))


def sections_apart(functions: bool, data: bool) -> int:
    """Return the value of `Options.sections`."""
    return FUNCTION_SECTIONS * functions | DATA_SECTIONS * data


def warn_caller(message: str) -> None:
    """Issue a warning in Python's way."""
    import warnings

    warnings.warn(message, stacklevel=1)


class _Collection(Exception):
    """The input starts as an archive or an ELF file does. Its argument is what has been read."""


class compiling:
    """A context that compiles sources on entry. The workers end while the caller uses the module and its image.

    One module is compiled as it arrives. Anything more is read whole and joined, and `parts` then lists what was linked.
    """

    def __init__(
        self,
        source: "Sources",
        options: Options,
        jobs: int,
        sha256: str | None,
        to_run: bool = False,
        watcher: "Watcher | None" = None,
        warn: "Callable[[str], None]" = warn_caller,
        store: BodyStore | None = None,
    ) -> None:
        self.parts: list[Part] = []
        self._sources, self._trusted_only = chosen_sources(source, None), to_run and sha256 is None
        if sha256 is not None and len(self._sources) > 1:
            raise ValueError("a digest is that of one source")
        self._watcher, self._warn, self._jobs, self._sha256 = watcher, warn, jobs, sha256
        self._sink = ImageSink(options.output, options.sections, debug=options.debug)
        self._compilation = Compilation(store or BodyStore(sha256, options.debug), self._sink, options, jobs)
        self._is_joined = len(self._sources) > 1

    def __enter__(self) -> tuple[Module, Image]:
        module = self._compilation.store.module
        try:
            image = self._join(None) if self._is_joined else self._compile_one()
            for warning in image.warnings:
                self._warn(warning if self._is_joined else _naming_file(warning, self._sources[0], module))
        except BaseException as error:
            self.__exit__(None, error, None)
            raise
        return module, image

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._compilation.close()
        if isinstance(error, UnsupportedError) and not self._is_joined:
            raise UnsupportedError(
                _naming_file(str(error), self._sources[0], self._compilation.store.module)
            ) from None

    def _compile_one(self) -> Image:
        opened = open_source(self._sources[0], self._trusted_only)
        store = self._compilation.store
        if opened.descriptor != NONE or opened.size == NONE:  # it cannot go back if a second module follows
            store.chunks = []
        try:
            _pull(self._compilation, opened, self._watcher)
        except _Collection as collection:
            return self._compile_collection(opened, collection.args[0])
        except SeveralModulesError:
            from bitmill.pipeline.parts import read_rest

            self._compilation.close()
            if not (whole := read_rest(opened, b"".join(store.chunks)) if store.chunks else opened.tail(0)):
                raise
            return self._join(whole, unpacks=True)
        finally:
            store.chunks = None
            opened.close()
        return self._sink.finish()

    def _compile_collection(self, opened: Source, start: bytes) -> Image:
        from bitmill.pipeline.parts import SoleModule, read_rest

        sole = SoleModule(opened, self._compilation.store.pass_over)
        if not sole.starts(start):
            return self._join(read_rest(opened, start))
        _pull(self._compilation, sole, self._watcher)
        image = self._sink.finish()
        image.libraries += sole.libraries
        return image

    def _join(self, data: bytes | None, unpacks: bool = False) -> Image:
        from bitmill.pipeline.joining import Joining
        from bitmill.pipeline.parts import Inputs

        self._is_joined, inputs = True, Inputs(unpacks)
        if data is None:
            inputs.read(self._sources, self._trusted_only)
        else:
            if self._sha256 is not None:
                from bitmill.stream.checksum import Checksum

                checksum = Checksum(self._sha256)
                checksum.update(data)
                checksum.verify()
            inputs.add(self._sources[0], data)
        joining = Joining(inputs, self._compilation.options, self._jobs)
        image, self.parts = joining.image(), joining.linked
        return image


def _naming_file(message: str, source: Input, module: Module) -> str:
    """Input without a name of its own goes by that of the file that it was compiled from."""
    name = printable(module.source_name)
    if isinstance(source, (str, os.PathLike)) and source != STANDARD_STREAM:
        name = printable_path(os.fsdecode(source))
    return f"{name}: {message}" if name else message


def _pull(compilation: Compilation, source: Source, watcher: "Watcher | None") -> None:
    """Compile all of a source, each function as soon as it has arrived."""
    try:
        _compile_all(compilation, source, watcher)
    except (InvalidInputError, UnsupportedError):
        if compilation.store.has_tail:
            _raise_damage_before_names(source)
        raise


def _raise_damage_before_names(source: Source) -> None:
    """Read in order, such damage is met before any function's error. Taking the names early must not change that."""
    if whole := source.tail(0):
        store = BodyStore()
        store.feed(whole)
        if store.damage is not None and not store.parser.named:
            raise store.damage from None


def _compile_all(compilation: Compilation, source: Source, watcher: "Watcher | None") -> None:
    store, parser = compilation.store, compilation.store.parser
    may_fetch_tail = True
    while True:
        if watcher is not None:
            watcher(compilation, source)
        if compilation.wants_more_at_once() and source.ready():
            _read(store, source, _BULK_BYTES)
        elif may_fetch_tail and parser.tail_offset != NONE and store.damage is None:
            may_fetch_tail = False
            if tail := source.tail(parser.tail_offset):
                store.supply_tail(tail)
        elif compilation.work():
            source.drain()
        elif parser.buffer.closed and not compilation.awaits_workers():
            return compilation.finish()
        else:
            _take_input(compilation, source, None if watcher is None else _WATCH_MILLISECONDS)


def _take_input(compilation: Compilation, source: Source, patience: int | None) -> None:
    """Read if that need not wait, or if nothing else would be kept waiting."""
    store = compilation.store
    if store.parser.buffer.closed or store.damage is not None:
        compilation.wait(patience)
    elif source.ready():
        _read(store, source, _CHUNK_BYTES)
    elif compilation.work_ahead():
        source.drain()
    elif source.descriptor != NONE or compilation.must_tend_workers():
        compilation.wait(patience, source.descriptor)
    else:
        _read(store, source, _CHUNK_BYTES)


def _read(store: BodyStore, source: Source, limit: int) -> None:
    if chunk := source.read(limit):
        if not store.parser.buffer.size and chunk.startswith(_COLLECTIONS):
            raise _Collection(chunk)
        store.feed(chunk)
    else:
        store.end_input()


def output_options(
    shared: bool,
    libraries: "Sequence[str]",
    shrink_wrap: str,
    verify: bool,
    trace: str,
    debug: bool = False,
    cpu: str = "",
) -> Options:
    """Return the options for an object or a shared library."""
    if isinstance(libraries, str):
        raise TypeError("libraries must be a list of names")
    if libraries and not shared:
        raise ValueError("only a shared library is linked with other libraries")
    return Options(SHARED_LIBRARY if shared else OBJECT, shrink_wrap, verify, trace, debug, cpu)


def write_image(image: Image, options: Options, libraries: "Sequence[str]", soname: str = "") -> list[bytes]:
    """Return the pieces of an object or a shared library."""
    if options.output == OBJECT:
        return write_object(image)
    from bitmill.link.linker import Linker
    from bitmill.targets.choice import link_target_of

    return Linker(
        image,
        link_target_of(image),
        [os.fspath(name) for name in libraries],
        is_executable=False,
        interposable=True,
        soname=os.fsencode(soname),
    ).write()
