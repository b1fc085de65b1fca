"""Size of the machine code beside llc's, for either target."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import DEFAULT_MODE, LLC_O0, LLC_O2, compile_module
from benchmarks.measure import print_table
from tests.support.tools import call, llvm


def run(options: Namespace) -> None:
    rows = {}
    with TemporaryDirectory() as scratch:
        for program in options.programs:
            module = program.bitcode(options.target, options.variant)
            sizes = {
                name: _code_bytes(compile_module(compiler, module, Path(scratch)))
                for name, compiler in {"bitmill": DEFAULT_MODE, LLC_O2: LLC_O2, LLC_O0: LLC_O0}.items()
            }
            rows[program.name] = {**sizes, f"bitmill / {LLC_O2}": sizes["bitmill"] / sizes[LLC_O2]}
    print_table(f"Bytes of machine code ({options.target.name}, {options.variant} bitcode)", rows)


def _code_bytes(binary: Path) -> int:
    """Add up the text sections, padding included."""
    sections = [line.split() for line in call(llvm("llvm-size"), "-A", binary).decode().splitlines()]
    return sum(int(words[1]) for words in sections if words and words[0].startswith(".text"))
