"""Link an image as an executable in memory, and become it."""

import os
from collections.abc import Sequence
from typing import NoReturn

from bitmill.elf.image import Image
from bitmill.errors import UnsupportedError
from bitmill.link.linker import Linker, refuse_missing
from bitmill.runtime.code_files import lasting_file, memory_file
from bitmill.signals import signal
from bitmill.targets.choice import link_target_of

# What Python ignores, and the variable that src/launcher.c sets if it was ignored already.
_IGNORED_BY_PYTHON = {
    signal.SIGPIPE: b"_BITMILL_IGNORED_SIGPIPE",
    signal.SIGXFSZ: b"_BITMILL_IGNORED_SIGXFSZ",
}


def link_program(image: Image, libraries: Sequence[str]) -> list[bytes]:
    """Return the pieces of an executable, all of whose symbols exist."""
    linker = Linker(image, link_target_of(image), list(libraries), is_executable=True, interposable=False)
    refuse_missing(linker.missing)
    return linker.write()


def require_host(image: Image) -> None:
    """Refuse code for another architecture."""
    host = os.uname().machine
    if image.machine.name != host:
        raise UnsupportedError(
            f"the module is for {image.machine.name}, and cannot run on this {host} machine"
        )


def become(program: Sequence[bytes], arguments: list[str], is_watched: bool) -> NoReturn:
    """Replace this process with a program, undoing what Python did to its signals and environment."""
    file: str | int = (lasting_file(program, "") if is_watched else "") or memory_file(program)
    with open("/proc/self/environ", "rb") as original:
        entries = [entry.partition(b"=") for entry in original.read().split(b"\0")]
    environment = {name: value for name, _, value in entries if name}
    for number, variable in _IGNORED_BY_PYTHON.items():
        if environment.pop(variable, None) is None:
            signal.signal(number, signal.SIG_DFL)
    os.execve(file, arguments, environment)
