"""The examples in the README and the manual run, and print what their comments say."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.samples import COMMAND
from tests.support.tools import ROOT, llvm

README, USAGE, PYTHON = ROOT / "README.md", ROOT / "docs" / "usage.md", ROOT / "docs" / "python.md"


def blocks(language, *pages):
    pattern = rf"^```{language}\n(.*?)^```"
    return [
        block for page in pages for block in re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL)
    ]


def promised(block):
    return re.findall(r"\S  +# (.*)", block)


@pytest.fixture
def run(tmp_path):
    """Runs a command beside a copy of the examples, with the bitmill under test on its path."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (script := tmp_path / "bitmill").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    script.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    def output(*words):
        return subprocess.check_output(words, cwd=tmp_path, env=environment, text=True).splitlines()

    return output


def test_the_first_command(run):
    *install, first_run = blocks("sh", README)[0].split(" && ")
    assert "pip install ." in install
    assert run("sh", "-ec", first_run) == ["78498 primes below 1000000"]


@pytest.mark.parametrize("block", [block for block in blocks("sh", README, USAGE) if promised(block)])
def test_shell_examples(run, block):
    assert run("sh", "-ec", block) == promised(block)


@pytest.mark.parametrize("block", blocks("python", README, PYTHON, ROOT / "docs" / "loading.md"))
def test_python_examples(run, block):
    assert run(sys.executable, "-c", block) == promised(block)


def test_the_make_build(run, tmp_path):
    (tmp_path / "examples" / "Makefile").write_text(*blocks("make", USAGE))
    assert "bitmill compile primes.bc -o primes.o" in run("make", "-C", "examples", f"CLANG={llvm('clang')}")
    assert run("examples/primes", "10") == ["4 primes below 10"]


def test_the_committed_bitcode_is_that_of_the_source(build):
    committed = ROOT / "examples" / f"primes-{build.target.name}.bc"
    expected = build.run(build.native(ROOT / "examples" / "primes.c")).output
    assert build.run(build.bitmill(committed)).output == expected == "78498 primes below 1000000\n"


def test_the_formula_language(run):
    lines = ["fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)", "show(fib(20)) / -pow(2, 1 + 1)", "1 +", "no(1)"]
    assert run(sys.executable, "examples/formula.py", *lines) == [
        "showing 6765.0",
        "-1691.25",
        "error: expected a value, not end of line",
        "error: undefined symbols: no",
    ]
