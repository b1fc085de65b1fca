"""What the tests of compiling on demand share."""

import os
import time
from contextlib import suppress
from pathlib import Path

FILLER = "".join(
    f"\nint filler{number}(int x) {{ {f'x = x * {number} ^ x >> 3;' * 12} return x; }}"
    for number in range(600)
)
"""Enough C for several chunks of a packed file."""


def helpers_of(word):
    """Return the live forks of the bitmill whose command line had this word. A program's own has been replaced."""
    found = []
    for entry in sorted(Path("/proc").glob("[0-9]*"), key=lambda path: int(path.name)):
        with suppress(OSError):
            words = (entry / "cmdline").read_bytes().split(b"\0")
            if os.fsencode(word) in words[1:]:
                found.append(int(entry.name))
    return found


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
