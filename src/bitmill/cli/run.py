"""`bitmill run`."""

from typing import TYPE_CHECKING

from bitmill.cli.arguments import (
    COMPILE_OPTIONS,
    SOURCES,
    Arguments,
    Command,
    Parameter,
    check_digest,
    switch,
)
from bitmill.codegen.binding import EXECUTABLE
from bitmill.errors import printable_path
from bitmill.pipeline.options import Options
from bitmill.runtime.cache.lookup import Lookup
from bitmill.runtime.code_files import is_watched
from bitmill.runtime.linked import Linked, link_facts
from bitmill.runtime.process import become
from bitmill.stream.source import Input

if TYPE_CHECKING:
    from collections.abc import Callable

    from bitmill.elf.image import Image
    from bitmill.link.linker import Linker
    from bitmill.link.room import Room
    from bitmill.runtime.cache.scope import Scope


def execute(arguments: Arguments) -> None:
    """Replace this process with the program, from the cache or else newly compiled."""
    cpu = arguments.cpu or "native"
    options = Options(
        EXECUTABLE, arguments.shrink_wrap, arguments.verify, arguments.trace, arguments.debug, cpu
    )
    check_digest(arguments)
    lookup = Lookup(arguments.sources, options, arguments.sha256, not arguments.no_cache)
    facts = link_facts(arguments.libraries)

    def find(scope: "Scope") -> Linked | None:
        return scope.get_linked(facts)

    def link(image: "Image") -> Linked:
        from bitmill.runtime.program import link_program, require_host

        require_host(image)
        program = link_program(image, arguments.libraries)
        if lookup.scope is not None and not image.warnings:  # a warning must come each time
            lookup.scope.put_linked(facts, program)
        return program

    def make(sources: list[Input]) -> Linked:
        if arguments.lazy:
            started, sources = _start_lazily(
                sources, options, arguments, None if lookup.scope is None else link
            )
            if started is not None:
                return started
        from bitmill.cli.progress import compile_source

        with compile_source(arguments, options, sources) as image:
            return link(image)

    program: Linked = lookup.result(find, make, is_eager=not arguments.lazy)
    words = [_program_name(arguments.sources[0]), *arguments.passed_on]
    become(program, words, arguments.debug or is_watched(program))


def _start_lazily(
    sources: list[Input], options: Options, arguments: Arguments, keep: "Callable[[Image], object] | None"
) -> tuple[Linked | None, list[Input]]:
    """Return a program that compiles on demand, or else the sources to compile in the usual way."""
    from bitmill.pipeline.store import BodyStore
    from bitmill.runtime.lazy.start import LazyStart, may_be_lazy
    from bitmill.runtime.program import program_linker, require_host

    def link(room: "Room") -> "Linker":
        require_host(room.image)
        return program_linker(room.image, arguments.libraries, room)

    if not may_be_lazy(sources, options):
        return None, sources
    attempt = LazyStart(sources[0], BodyStore(arguments.sha256), options, arguments.sha256, arguments.jobs)
    started = attempt.start(link, keep)
    return started, [attempt.source()] if started is None else []


def _program_name(source: str) -> str:
    """A URL may hold a password or a token, and any user can read a process's arguments."""
    return printable_path(source).rpartition("/")[2] if "://" in source else source


_DEBUG = Parameter("-g", "debug", "", "keep the module's debug information, for gdb and other tools")
_NO_CACHE = switch("no-cache", "neither look for the compiled program in the cache nor keep it there")
_LAZY = switch("lazy", "start at once, and compile each function when it is first called")
COMMAND = Command(
    [SOURCES, _DEBUG, _LAZY, _NO_CACHE, *COMPILE_OPTIONS],
    execute,
    usage="%(prog)s SOURCE... [OPTIONS] [-- ARGS...]",
    epilog="The program is native code with all your rights: this is not a sandbox.",
    passes_on=True,
)
