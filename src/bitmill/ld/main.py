"""Compile the bitcode that a linker's command line names, and run the system's linker on the result."""

from __future__ import annotations

import fcntl
import gc
import os
import sys
import time

from bitmill.codegen.binding import OBJECT
from bitmill.elf.sections import DATA_SECTIONS, FUNCTION_SECTIONS
from bitmill.errors import Error, LinkError, printable_path
from bitmill.ld.command_line import CommandLine, response_text
from bitmill.ld.objects import StandIns, survey
from bitmill.pipeline.options import Options
from bitmill.runtime.cache.entries import open_cache
from bitmill.signals import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from bitmill.ld.objects import Piece

_INSIDE = "_BITMILL_LINKING"
_LONGEST_COMMAND = 100_000  # characters: beyond this the words go in a file
_GRACE_SECONDS = 60  # in which a new folder may not be locked yet
_SIGNALLED = 128


def main() -> NoReturn:
    """Run the command. It leaves with the linker's status."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(500_000)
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
    found = {path: survey(path) for path in dict.fromkeys(line.inputs.values())}
    if not any(found.values()) and sum(map(len, line.words)) < _LONGEST_COMMAND:
        return _run_linker(line.words)
    cache = open_cache()
    with _Scratch(os.path.join(cache.folder, "links") if cache else "") as folder:
        sections = FUNCTION_SECTIONS | DATA_SECTIONS if line.collects_sections else 0
        stand_ins = StandIns(folder, cache, Options(OBJECT, debug=True, cpu=line.cpu, sections=sections))
        words = _replaced(line, found, stand_ins)
        if sum(map(len, words)) >= _LONGEST_COMMAND:
            with open(os.path.join(folder, "words"), "wb") as file:
                file.write(response_text(words))
            words = [f"@{file.name}"]
        status = _run_linker(words)
    if status == 0 and os.path.isfile(line.dependency_file):
        _restore_names(line.dependency_file, stand_ins.originals)
    return status


def _replaced(line: CommandLine, found: dict[str, list[Piece]], stand_ins: StandIns) -> list[str]:
    paths = {path: stand_ins.add(path, pieces) for path, pieces in found.items() if pieces}
    jobs = os.environ.get("BITMILL_JOBS", "")
    stand_ins.finish(int(jobs) if jobs.isdecimal() else 0)
    return [paths.get(line.inputs.get(place, ""), word) for place, word in enumerate(line.words)]


def _run_linker(words: list[str]) -> int:
    name = os.environ.get("BITMILL_LD") or "ld"
    try:
        process = os.posix_spawnp(
            name, [name, *words], {**os.environ, _INSIDE: "1"}, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ]
        )
    except OSError as error:
        raise LinkError(f"cannot run the system's linker {printable_path(name)}: {error.strerror}") from None
    status = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
    return _SIGNALLED - status if status < 0 else status


def _restore_names(path: str, originals: dict[str, str]) -> None:
    """A build tool reads from this file what the output depends on."""
    from bitmill.stream.sink import write_output

    with open(path, "rb") as file:
        text = os.fsdecode(file.read())
    for stand_in, original in sorted(originals.items(), reverse=True):  # one may start with another
        for spelling in (stand_in, stand_in.replace(" ", "\\ ")):
            text = text.replace(spelling, original.replace(" ", "\\ "))
    write_output(path, [os.fsencode(text)])


class _Scratch:
    """A folder for one link, within the cache if it can be. It is locked, so a later link can tell that a kill left it."""

    def __init__(self, parent: str) -> None:
        try:
            os.makedirs(parent, 0o700, exist_ok=True)
            _remove_abandoned(parent)
            self._folder = _new_folder(parent)
        except OSError:
            self._folder = _new_folder(os.path.abspath(os.environ.get("TMPDIR") or "/tmp"))
        self._lock = os.open(self._folder, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_SH)

    def __enter__(self) -> str:
        return self._folder

    def __exit__(self, *exception: object) -> None:
        _remove(self._folder)


def _new_folder(parent: str) -> str:
    folder = os.path.join(parent, f"bitmill-{os.urandom(6).hex()}")
    os.mkdir(folder, 0o700)
    return folder


def _remove_abandoned(parent: str) -> None:
    for entry in os.scandir(parent):
        try:
            if entry.stat().st_mtime < time.time() - _GRACE_SECONDS:
                descriptor = os.open(entry.path, os.O_RDONLY)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(entry.path)
                finally:
                    os.close(descriptor)
        except OSError:
            continue  # it is in use, or another link is removing it


def _remove(folder: str) -> None:
    """Importing `shutil` would take longer than all the rest of a small link."""
    for parent, _, files in os.walk(folder, topdown=False):
        for name in files:
            os.unlink(os.path.join(parent, name))
        os.rmdir(parent)


def _described(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{printable_path(os.fsdecode(error.filename))}: {error.strerror}"
    return "out of memory" if isinstance(error, MemoryError) else str(error)
