"""The modules that `--programs` can name: the real programs, a tiny one and a huge one."""

import re
from argparse import ArgumentTypeError
from dataclasses import dataclass
from pathlib import Path

from tests.support.programs import (
    C_PROGRAMS,
    HELD_OUT,
    OTHER_LANGUAGES,
    PROGRAMS,
    SQLITE,
    ClangProgram,
    Program,
)
from tests.support.targets import Target
from tests.support.tools import cached, cached_text, call, digest, llvm

TEN_LINES = """\
#include <stdio.h>

static int steps(long n) {
  return n == 1 ? 0 : 1 + steps(n % 2 ? 3 * n + 1 : n / 2);
}

int main(int argc, char **argv) {
  printf("%d\\n", steps(25 + argc));
  return 0;
}
"""
EXPORTED = re.compile(rb"@(sqlite3_(?!sqlean_init)\w+|core_init)")  # by SQLite


@dataclass(frozen=True, kw_only=True)
class ManySqlites(Program):
    """SQLite with further copies of itself under other names."""

    copies: int

    def bitcode(self, target: Target, variant: str = "O2") -> Path:
        original = SQLITE.bitcode(target, variant)

        def make(output: Path) -> None:
            text = call(llvm("llvm-dis"), original, "-o", "-")
            copies = [output.with_name(f"{number}.bc") for number in range(1, self.copies)]
            for copy in copies:
                call(llvm("llvm-as"), "-o", copy, stdin=EXPORTED.sub(rb"\g<0>_" + copy.stem.encode(), text))
            call(llvm("llvm-link"), original, *copies, "-o", output)

        return cached(f"programs/{self.name}-{digest(self.copies, original)}.bc", make)

    def drivers(self, target: Target, variant: str = "O2") -> list[Path]:
        return SQLITE.drivers(target, variant)


TINY = ClangProgram(name="tiny", sources=[cached_text(TEN_LINES, ".c")])
HUGE = ManySqlites(name="huge", copies=10, command_line=SQLITE.command_line)

MODULES: dict[str, Program] = {**PROGRAMS, TINY.name: TINY, HUGE.name: HUGE}
GROUPS: dict[str, tuple[Program, ...]] = {
    "c": C_PROGRAMS,
    "languages": OTHER_LANGUAGES,
    "held-out": HELD_OUT,
    "real": tuple(PROGRAMS.values()),
}


def expand(names: str) -> list[Program]:
    """Return the programs that a comma-separated list of modules and groups names."""
    known = GROUPS | {name: (program,) for name, program in MODULES.items()}
    try:
        return [program for name in names.split(",") for program in known[name]]
    except KeyError as error:
        raise ArgumentTypeError(f"{error} is none of {', '.join(known)}") from None
