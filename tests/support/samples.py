"""Modules and a way to call the command, for the tests of how input and output travel."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from tests.support import reference
from tests.support.targets import HOST

COMMAND = (sys.executable, "-m", "bitmill")


def many_functions(count: int, salt: int = 0) -> Path:
    """Return a program of `count` functions that use strings, jump tables, labels and library routines."""
    lines = ["#include <stdio.h>", "#include <string.h>"]
    for number in range(count):
        lines.append(f"""
            __attribute__((noinline)) int step{number}(int x, char *to, const char *from) {{
                static void *const places[] = {{&&even, &&odd}};
                memcpy(to, from, x & 7);
                goto *places[x & 1];
            even:
                switch (x >> 1 & 7) {{
                case 0: return puts("zero in {number}");
                case 1: return x * {number + salt + 3};
                case 2: return to[1] + x;
                case 3: return x * 1.{number}5;
                case 4: return from[2] - x;
                }}
            odd:
                return x + {number};
            }}""")
    calls = "".join(f'x = step{number}(x, text, "abcdefgh") & 0xFFFF;' for number in range(count))
    lines.append(f'int main(int x, char **v) {{ char text[8] = ""; {calls} printf("%d\\n", x); }}')
    return reference.bitcode(HOST, "\n".join(lines))


def command(*words: str | Path, **settings: Any) -> subprocess.CompletedProcess[bytes]:
    """Run `bitmill` to its end."""
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | settings
    return subprocess.run([*COMMAND, *words], check=False, **settings)


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    """Check that a command failed as it should on bad input or I/O, and return its one line."""
    assert done.returncode == 1, done
    (line,) = done.stderr.decode().splitlines()
    assert line.startswith("bitmill: ")
    return line
