"""Drive gdb on either target. A foreign program runs under qemu, which gdb reaches by a socket beside it."""

import json
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.support.targets import Target
from tests.support.tools import call, llvm

SECONDS = 120
ADDRESS = re.compile(r"0x[0-9a-f]{4,}")
SETTINGS = (
    "width 0",
    "confirm off",
    "debuginfod enabled off",
    "auto-load off",
    "print frame-arguments scalars",
)


@contextmanager
def _started(target: Target, executable: Path) -> Iterator[list[str]]:
    """Give the commands that leave a program stopped at its first instruction."""
    if target.is_host:
        yield ["starti > /dev/null"]
        return
    socket = executable.with_name("gdb.socket")
    socket.unlink(missing_ok=True)
    command = [*target.emulator, "-g", f"./{socket.name}", executable]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=socket.parent
    ) as qemu:
        try:
            while not socket.exists() and qemu.poll() is None:
                time.sleep(0.02)
            yield [f"set sysroot {target.sysroot}", f"target remote ./{socket.name}"]
        finally:
            qemu.kill()


def debug(target: Target, executable: Path, commands: Sequence[str]) -> str:
    """Return what gdb prints for some commands, errors included. The first that runs the program is `continue`."""
    with _started(target, executable) as start:
        words = [word for setting in SETTINGS for word in ("-iex", f"set {setting}")]
        words += [word for command in [*start, "echo BEGIN\\n", *commands] for word in ("-ex", command)]
        done = subprocess.run(
            ["gdb-multiarch", "-nx", "-batch", *words, executable],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=executable.parent,
            timeout=SECONDS,
            check=False,
        )
    return done.stdout.decode(errors="replace").partition("BEGIN\n")[2]


def transcript(target: Target, executable: Path, commands: Sequence[str]) -> list[str]:
    """As `debug`, without what differs between two right builds: addresses, and the number of the process."""
    text = re.sub(
        r"(?m)ADDRESS in |^ADDRESS\t|process \d+",
        "",
        ADDRESS.sub("ADDRESS", debug(target, executable, commands)),
    )
    return [line for line in text.splitlines() if line and not line.startswith("Run till exit")]


def verify(binary: Path) -> None:
    """Raise unless LLVM finds a file's DWARF well formed."""
    call(llvm("llvm-dwarfdump"), "--verify", binary)


def statistics(binary: Path) -> dict[str, Any]:
    """Return LLVM's figures for a file's DWARF."""
    return json.loads(call(llvm("llvm-dwarfdump"), "--statistics", binary))


def coverage(figures: dict[str, Any]) -> float:
    """Return the share of their scopes' bytes in which variables have locations."""
    covered = figures["sum_all_variables(#bytes in parent scope covered by DW_AT_location)"]
    return covered / figures["sum_all_variables(#bytes in parent scope)"]


def debug_size(figures: dict[str, Any]) -> int:
    """Return the bytes of the debug sections."""
    return sum(size for name, size in figures.items() if name.startswith("#bytes in .debug_"))
