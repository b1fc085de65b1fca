"""Golden dumps: what each pass makes of a few small functions. `python -m tests.support.golden` writes them anew."""

import re
import tempfile
from pathlib import Path

from tests.support.reference import bitcode
from tests.support.samples import command
from tests.support.targets import TARGETS, Target
from tests.support.tools import ROOT, call, llvm

SOURCES = sorted((ROOT / "tests" / "golden").glob("*.ll"))


def golden_file(source: Path, target: Target) -> Path:
    """Return where the dumps of a source are kept."""
    return source.with_suffix(f".{target.name}.txt")


def dumps(source: Path, target: Target) -> str:
    """Return a function after each pass that changes it, and then its object's code."""
    with tempfile.NamedTemporaryFile(suffix=".o") as output:
        done = command("compile", bitcode(target, source), "-o", output.name, "--verify", "--trace", "all")
        assert done.returncode == 0, done.stderr
        flags = ["-dr", "--no-show-raw-insn", "--x86-asm-syntax=intel"]
        listing = call(llvm("llvm-objdump"), *flags, output.name).decode().partition(">:\n")[2]
    _, *parts = re.split(r"^(; \S+ after \S+)\n", _renumbered(done.stderr.decode()), flags=re.MULTILINE)
    headings, texts = parts[0::2], parts[1::2]
    sections = [
        f"{heading}: no change\n" if text == before else f"{heading}\n{text}\n"
        for heading, text, before in zip(headings, texts, ["", *texts], strict=False)
    ]
    code = [" ".join(line.split()) for line in listing.splitlines()]
    return "".join(sections) + "\n; the object\n" + "".join(f"{line}\n" for line in code)


def _renumbered(text: str) -> str:
    """Number the IR's values as they appear, since constants take ids too."""
    numbers: dict[str, int] = {}
    return re.sub(r"%\d+", lambda name: f"%{numbers.setdefault(name[0], len(numbers))}", text)


if __name__ == "__main__":
    for path in SOURCES:
        for machine in TARGETS.values():
            golden_file(path, machine).write_text(dumps(path, machine))
