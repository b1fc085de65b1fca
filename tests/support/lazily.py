"""Run a module as `bitmill run --lazy` does, but for either target, and never in the usual way instead.

python -m tests.support.lazily SOURCE JOBS [ARGUMENT...]
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bitmill.codegen.binding import EXECUTABLE
from bitmill.pipeline.options import Options
from bitmill.pipeline.store import BodyStore
from bitmill.runtime.lazy.start import LazyStart
from bitmill.runtime.program import program_linker
from tests.support.targets import TARGETS, Outcome

NOT_STARTED = 99
ON_DEMAND, AHEAD = 1, 0  # for `jobs`
ROOT = str(Path(__file__).resolve().parents[2])
FILLER = "".join(
    f"\nint filler{number}(int x) {{ {f'x = x * {number} ^ x >> 3;' * 12} return x; }}"
    for number in range(600)
)
"""Enough C for several chunks of a packed file."""


def start_lazily(source, *arguments, jobs=ON_DEMAND, **settings) -> subprocess.Popen:
    paths = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(":") if path]
    environment = {"PATH": os.environ["PATH"], "LC_ALL": "C", "PYTHONPATH": ":".join([*paths, ROOT])}
    command = [sys.executable, "-m", __name__, source, str(jobs), *arguments]
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment, **streams | settings)


def outcome_of(process: subprocess.Popen, timeout: float = 120) -> Outcome:
    """Wait for the end of a process, and for that of its output."""
    try:
        output = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        return Outcome(None, "", f"still running after {timeout} s")
    return Outcome(process.returncode, *(text.decode(errors="backslashreplace") for text in output))


def run_lazily(source, *arguments, **settings) -> Outcome:
    return outcome_of(start_lazily(source, *arguments, **settings))


def helpers_of(word: str | Path) -> list[int]:
    """Return the live forks of the bitmill whose command line had this word. A program's own has been replaced."""
    found = []
    for entry in sorted(Path("/proc").glob("[0-9]*"), key=lambda path: int(path.name)):
        with suppress(OSError):
            words = (entry / "cmdline").read_bytes().split(b"\0")
            if os.fsencode(word) in words[1:]:
                found.append(int(entry.name))
    return found


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def main() -> None:
    source, jobs, *arguments = sys.argv[1:]
    store = BodyStore()
    attempt = LazyStart(source, store, Options(EXECUTABLE, verify=True), None, int(jobs))
    program = attempt.start(lambda room: program_linker(room.image, [], room))
    if program is None or program.file is None:
        sys.exit(NOT_STARTED)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    emulator = TARGETS[store.module.triple.decode().partition("-")[0]].emulator
    if emulator:
        os.set_inheritable(program.file, True)
        os.execvp(emulator[0], [*emulator, f"/proc/self/fd/{program.file}", *arguments])
    os.execve(program.file, ["program", *arguments], os.environ)


if __name__ == "__main__":
    main()
