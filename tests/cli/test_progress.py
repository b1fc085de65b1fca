"""Long jobs show how far they have come, within the terminal's width."""

import os
import pty
import re
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

import bitmill
from tests.support.samples import many_functions

# The clock runs a second for each look at it, so that every job is a long one.
HURRIED = """
import itertools, time
time.monotonic = itertools.count().__next__
from bitmill.cli.main import main
main()
"""


def lines_shown(columns, *words):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    process = subprocess.Popen([sys.executable, "-c", HURRIED, *words], stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # which is how a terminal ends
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert process.wait(60) == 0 and b"\n" not in shown
    return shown.decode().split("\r")


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("pack", r"(un)?packing: \d+%"),
        ("unpack", r"unpacking: \d+%"),
        ("explain", r"compiling: \d+%"),
        ("compile", r"[\d.]+kB, \d+ of 11 compiled"),
    ],
)
def test_progress_fits_a_narrow_terminal_and_is_erased(command, line, tmp_path):
    source = tmp_path / "module.mill"
    source.write_bytes(bitmill.pack(many_functions(10)))
    lines = lines_shown(30, command, source, "-o", tmp_path / "output")
    assert any(re.fullmatch(line, shown.strip()) for shown in lines), lines
    assert max(map(len, lines)) < 30 and not "".join(lines[-2:]).strip()


@pytest.mark.parametrize("output", ["joined.o", "folder/"])
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_several_inputs_count_as_one_job(tmp_path, output, jobs):
    sources = [tmp_path / f"{number}.ll" for number in range(4)]
    for source in sources:
        source.write_text(f"define void @f{source.stem}() {{ ret void }}")
    lines = lines_shown(80, "compile", *sources, "-j", jobs, "-o", f"{tmp_path}/{output}")
    shares = [int(share) for line in lines for share in re.findall(r"compiling: (\d+)%", line)]
    assert shares == sorted(shares) and not "".join(lines[-2:]).strip()
    assert set(shares) == {25, 50, 75, 100} if jobs == "1" else set(shares) <= {25, 50, 75, 100}
