"""Compile the bitcode that a linker's command line names, and run the system's linker on the result."""

import gc
import os
import sys
from typing import Final, NoReturn

from bitmill.codegen.binding import OBJECT
from bitmill.elf.sections import DATA_SECTIONS, FUNCTION_SECTIONS
from bitmill.errors import Error, LinkError, printable_path
from bitmill.ld.command_line import CommandLine, response_text
from bitmill.ld.scratch import Scratch
from bitmill.ld.stand_ins import StandIns
from bitmill.ld.survey import Surveyor
from bitmill.pipeline.options import Options
from bitmill.runtime.cache.entries import open_cache
from bitmill.runtime.cache.keys import Keys
from bitmill.signals import signal
from bitmill.stream.sink import write_output

_INSIDE: Final = "_BITMILL_LINKING"
_LONGEST_COMMAND: Final = 100_000  # characters: beyond this the words go in a file
_SIGNALLED: Final = 128
_HEAP_BYTES: Final = 31 << 20


def main() -> NoReturn:
    """Run the command. It leaves with the linker's status."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(500_000)
    # Once glibc has freed so large a block, it keeps its pages from one module to the next.
    bytes(_HEAP_BYTES)
    try:
        status = _link(CommandLine(sys.argv[1:]))
    except (Error, OSError, MemoryError) as error:
        print(f"ld.bitmill: {_described(error)}", file=sys.stderr)
        status = 1
    sys.stderr.flush()
    os._exit(status)


def _link(line: CommandLine) -> int:
    if os.environ.get(_INSIDE):
        raise LinkError("the system's linker is ld.bitmill again: name the real one in BITMILL_LD")
    sections = FUNCTION_SECTIONS | DATA_SECTIONS if line.collects_sections else 0
    options = Options(OBJECT, debug=True, cpu=line.cpu, sections=sections)
    cache, keys = open_cache(), Keys(options)
    surveyor = Surveyor(cache, keys, line.has_whole_archives)
    files = [file for path in dict.fromkeys(line.inputs.values()) if (file := surveyor.survey(path))]
    if not files and _fits(line.words):
        return _run_linker(line.linker, line.words)
    with Scratch(os.path.join(cache.folder, "links") if cache else "") as scratch:
        stand_ins = StandIns(scratch, cache, keys, options)
        paths = {file.path: stand_ins.add(file) for file in files}
        jobs = os.environ.get("BITMILL_JOBS", "")
        stand_ins.finish(int(jobs) if jobs.isdecimal() else 0)
        words = [paths.get(line.inputs.get(place, ""), word) for place, word in enumerate(line.words)]
        status = _run_linker(line.linker, words if _fits(words) else _in_file(words, scratch))
    if status == 0 and os.path.isfile(line.dependency_file):
        _restore_names(line.dependency_file, stand_ins.originals)
    return status


def _fits(words: list[str]) -> bool:
    return sum([len(word) for word in words]) < _LONGEST_COMMAND


def _in_file(words: list[str], scratch: Scratch) -> list[str]:
    path = scratch.new_path("words")
    with open(path, "wb") as file:
        file.write(response_text(words))
    return [f"@{path}"]


def _run_linker(named: str, words: list[str]) -> int:
    name = named or os.environ.get("BITMILL_LD") or "ld"
    os.environ[_INSIDE] = "1"
    try:
        process = os.posix_spawnp(
            name, [name, *words], os.environb, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ]
        )
    except OSError as error:
        raise LinkError(f"cannot run the system's linker {printable_path(name)}: {error.strerror}") from None
    status = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
    return _SIGNALLED - status if status < 0 else status


def _restore_names(path: str, originals: dict[str, str]) -> None:
    """A build tool reads from this file what the output depends on."""
    with open(path, "rb") as file:
        text = os.fsdecode(file.read())
    for stand_in, original in sorted(originals.items(), reverse=True):  # one may start with another
        for spelling in (stand_in, stand_in.replace(" ", "\\ ")):
            text = text.replace(spelling, original.replace(" ", "\\ "))
    write_output(path, [os.fsencode(text)])


def _described(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{printable_path(os.fsdecode(error.filename))}: {error.strerror}"
    return "out of memory" if isinstance(error, MemoryError) else str(error)
