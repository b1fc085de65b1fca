"""Read the instructions and the unwind table of a linked file."""

import re
from collections.abc import Iterator
from pathlib import Path

from tests.support.targets import X86_64, Target
from tests.support.tools import call

_LOCAL_LABEL = re.compile(r"<\.L(BB|tmp|func_|JTI|CPI)[\w$]*\d>")


def disassemble(target: Target, executable: Path) -> Iterator[tuple[str, int, str]]:
    """Yield each instruction's function, address and text. GCC's clones and cold parts join their originals."""
    function = ""
    syntax = ["-Mintel"] if target == X86_64 else []
    for line in (
        call(target.tool("objdump"), "-d", *syntax, "--no-show-raw-insn", executable).decode().splitlines()
    ):
        address, tab, text = line.partition(":\t")
        if tab:
            yield function, int(address, 16), text
        elif line.endswith(">:") and not _LOCAL_LABEL.search(line):
            function = re.sub(r"\.(cold|part|isra|constprop).*", "", line[line.index("<") + 1 : -2])


def unwind_rows(target: Target, executable: Path) -> dict[int, dict[str, str]]:
    """Return the unwind rules by the address where they begin: `u` is untouched, and `c-16` is a slot."""
    at_entry = {"CFA": "rsp+8" if target == X86_64 else "sp+0"}
    rows, columns, in_function = {0: at_entry}, [], False
    for line in call("readelf", "--debug-dump=frames-interp", "-wN", executable).decode().splitlines():
        words = re.sub(r" \(\w+\)", "", line).split()
        if " CIE" in line or " FDE " in line:
            in_function = " FDE " in line
            if in_function:
                rows[int(words[-1].removeprefix("pc=").partition("..")[0], 16)] = at_entry
        elif words[:1] == ["LOC"]:
            columns = words[1:]
        elif in_function and len(words) == len(columns) + 1 and columns and "ZERO" not in words:
            rows[int(words[0], 16)] = dict(zip(columns, words[1:], strict=True))
    return rows
