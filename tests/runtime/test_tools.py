"""Debuggers, profilers and sanitisers see the names in code that is run or loaded."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import reference
from tests.support.samples import COMMAND
from tests.support.targets import HOST

SOURCE = """
#include <stdlib.h>
__attribute__((noinline)) int crash(int *pointer, int spare) {
    return *pointer + spare;
}
__attribute__((noinline)) long spin(long count) { volatile long total = 0; while (count--) total += count; return total; }
__attribute__((noinline)) int overrun(void) { int *volatile block = malloc(4); return block[1]; }
int main(int count, char **words) {
    return *words[1] == 'c' ? crash(0, 41 + count) : *words[1] == 's' ? !spin(100000000) : overrun() & 0;
}
"""
GDB = ("gdb", "-q", "-nx", "-batch", "-iex", "set auto-load off")


def commands(call, word, *flags, debug=False):
    """Return the commands that reach one function by `run` and by `load`."""
    module = reference.bitcode(HOST, SOURCE, "-fPIC", "-O0", *flags)
    script = f"import bitmill, sys; bitmill.load(sys.argv[1], debug={debug}).{call}"
    return {
        "run": [*COMMAND, "run", module, *["-g"] * debug, "--", word],
        "load": [sys.executable, "-c", script, module],
    }


def output(*words, **options):
    return subprocess.run(
        words,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=200,
        check=False,
        **options,
    ).stdout


@pytest.mark.parametrize("way", ["run", "load"])
def test_gdb_sees_names(way):
    command = commands("crash(None, 43)", "crash", "-g")[way]
    assert " in crash ()" in output(*GDB, "-ex", "run", "-ex", "bt 1", "--args", *command)


@pytest.mark.parametrize("way", ["run", "load"])
def test_gdb_sees_lines_and_variables_if_they_are_asked_for(way):
    command = commands("crash(None, 43)", "crash", "-g", debug=True)[way]
    report = output(*GDB, "-ex", "run", "-ex", "bt 1", "--args", *command)
    assert "crash (pointer=0x0, spare=43)" in report and ".c:4" in report


@pytest.mark.parametrize("way", ["run", "load"])
def test_code_runs_under_gdb_where_no_file_can_be_kept(way):
    nowhere = os.environ | {"BITMILL_CACHE": "/dev/null/cache", "TMPDIR": "/dev/null"}
    assert "SIGSEGV" in output(
        *GDB, "-ex", "run", "--args", *commands("crash(None, 1)", "crash")[way], env=nowhere
    )


def test_gdb_attaches_after_loading():
    script = "import bitmill, sys; lib = bitmill.load(sys.argv[1]); lib.spin(1); print(flush=True); input()"
    module = reference.bitcode(HOST, SOURCE, "-fPIC", "-O0")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, module], **pipes) as process:
        process.stdout.readline()
        report = output(*GDB, "-p", str(process.pid), "-ex", "info address overrun")
        process.communicate(b"\n")
    assert 'Symbol "overrun" is at' in report or os.geteuid() != 0


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
@pytest.mark.parametrize("way", ["run", "load"])
def test_perf_sees_names(way, tmp_path):
    record = ("perf", "record", "--no-buildid-cache", "-o", "perf.data", "-e", "cpu-clock:u")
    if "Captured" not in output(*record, *commands("spin(100000000)", "spin")[way], cwd=tmp_path):
        pytest.skip("this system does not let perf record")
    assert "] spin" in output("perf", "report", "--stdio", "-i", "perf.data", cwd=tmp_path)


def test_valgrind_follows_run_and_sees_names():
    report = output("valgrind", "-q", "--tool=none", "--trace-children=yes", *commands("", "crash")["run"])
    assert ": crash (" in report and ": main (" in report


def test_valgrind_finds_the_command_on_the_path():
    run = commands("", "overrun", "-g", debug=True)["run"][len(COMMAND) :]
    assert re.search(
        r"Invalid read.*\n.* overrun \(\w+\.c:7\)",
        output("valgrind", "--trace-children=yes", "bitmill", *run),
    )


def test_a_sanitiser_sees_names():
    *command, _, _ = commands("", "overrun", "-fsanitize=undefined", "-fno-sanitize=function")["run"]
    environment = os.environ | {"UBSAN_OPTIONS": "print_stacktrace=1"}
    assert " in crash " in output(*command, "-l", "libubsan.so.1", "--", "crash", env=environment)


def test_code_that_nothing_watches_leaves_no_file(tmp_path):
    for command in commands("spin(1)", "overrun").values():
        subprocess.run(command, env=os.environ | {"BITMILL_CACHE": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())
