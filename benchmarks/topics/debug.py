"""Debug information: compile time beside llc -O0, and variable coverage and size beside llc -O2."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import DEFAULT_MODE, LLC_O0, LLC_O2, compile_command, compile_module
from benchmarks.measure import best_times, print_table
from tests.support.debugger import coverage, debug_size, statistics, verify
from tests.support.reference import llc_command


def run(options: Namespace) -> None:
    times, contents = {}, {}
    with TemporaryDirectory() as scratch:
        for program in options.programs:
            module = program.bitcode(options.target, "g")
            times[program.name] = _times(module, Path(scratch, "output.o"), options)
            contents[program.name] = _contents(module, Path(scratch))
    print_table(f"Compile time in ms on one core ({options.target.name}, -O2 -g bitcode)", times)
    print_table("Variables' locations, in percent of their scopes' bytes, and KiB of DWARF", contents)


def _times(module: Path, output: Path, options: Namespace) -> dict[str, float]:
    commands = {
        "bitmill": compile_command(module, output, "-j", "1"),
        "--no-debug": compile_command(module, output, "-j", "1", "--no-debug"),
        LLC_O0: [*llc_command("-O0"), module, "-o", output],
    }
    row = best_times(commands, options, cores=1)
    return row | {f"{LLC_O0} / bitmill": row[LLC_O0] / row["bitmill"]}


def _contents(module: Path, folder: Path) -> dict[str, float]:
    code = compile_module(DEFAULT_MODE, module, folder)
    verify(code)
    ours, theirs = statistics(code), statistics(compile_module(LLC_O2, module, folder))
    return {
        "coverage": 100 * coverage(ours),
        f"coverage / {LLC_O2}": coverage(ours) / coverage(theirs),
        "size": debug_size(ours) / 1024,
        f"size / {LLC_O2}": debug_size(ours) / debug_size(theirs),
    }
