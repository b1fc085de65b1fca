"""Replace this process with a program."""

import os
from typing import NoReturn

from bitmill.runtime.code_files import lasting_file, memory_file
from bitmill.runtime.linked import Linked
from bitmill.signals import signal

# What Python ignores, and the variable that src/launcher.c sets if it was ignored already.
_IGNORED_BY_PYTHON = {
    signal.SIGPIPE: b"_BITMILL_IGNORED_SIGPIPE",
    signal.SIGXFSZ: b"_BITMILL_IGNORED_SIGXFSZ",
}


def become(program: Linked, arguments: list[str], is_watched: bool) -> NoReturn:
    """Replace this process with a program, undoing what Python did to its signals and environment."""
    file: str | int | None = program.file
    if file is None:
        file = (lasting_file(program.pieces, "") if is_watched else "") or memory_file(program.pieces)
    with open("/proc/self/environ", "rb") as original:
        entries = [entry.partition(b"=") for entry in original.read().split(b"\0")]
    environment = {name: value for name, _, value in entries if name}
    for number, variable in _IGNORED_BY_PYTHON.items():
        if environment.pop(variable, None) is None:
            signal.signal(number, signal.SIG_DFL)
    os.execve(file, arguments, environment)
