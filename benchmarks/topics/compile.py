"""Compile time and peak memory, whole process, beside llc and LLVM's bare parse."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import LLC_O0, LLC_O2, compile_command
from benchmarks.measure import Command, best_times, peak_memory, print_table
from tests.support.reference import llc_command
from tests.support.tools import llvm

THROUGH_PYTHON = "import sys, bitmill; open(sys.argv[2], 'wb').write(bitmill.compile(sys.argv[1]))"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--brief", action="store_true", help="only the command on one core, and llc -O0")


def run(options: Namespace) -> None:
    times, ratios, memory = {}, {}, {}
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "output.o")
        for program in options.programs:
            module = program.bitcode(options.target, options.variant)
            commands: dict[str, Command] = {
                "1 core": compile_command(module, output, "-j", "1"),
                LLC_O0: [*llc_command("-O0"), module, "-o", output],
            }
            row = times[program.name] = _times(commands, module, output, options)
            ratios[program.name] = {
                f"{LLC_O0} / {name}": row[LLC_O0] / row[name]
                for name in ("1 core", "2 cores", "from Python", "LLVM's parse")
                if name in row
            }
            if program.name == "tiny" and not options.brief:
                print_table(
                    "Start-up", {"tiny": {"1 core / Python alone": row["1 core"] / row["Python alone"]}}
                )
            ours, theirs = peak_memory(commands["1 core"]), peak_memory(commands[LLC_O0])
            memory[program.name] = {"bitmill": ours, LLC_O0: theirs, f"bitmill / {LLC_O0}": ours / theirs}
    setting = f"{options.target.name}, {options.variant} bitcode"
    print_table(f"Compile time in ms ({setting})", times, mean=False)
    print_table("Compile speed: more is faster", ratios)
    print_table("Peak memory in MiB, one process", memory)


def _times(commands: dict[str, Command], module: Path, output: Path, options: Namespace) -> dict[str, float]:
    if options.brief:
        return best_times(commands, options, cores=1)
    others: dict[str, Command] = {
        "2 cores": compile_command(module, output),
        "from Python": [sys.executable, "-c", THROUGH_PYTHON, module, output],
        "LLVM's parse": [llvm("opt"), "-disable-output", "-disable-verify", module],
        "Python alone": [sys.executable, "-c", "pass"],
    }
    once = Namespace(**vars(options) | {"runs": 1})
    slowest = best_times({LLC_O2: [*llc_command("-O2"), module, "-o", output]}, once, cores=1)
    cores = dict.fromkeys(commands | others, 1) | {"2 cores": 2}
    return best_times(commands | others, options, cores) | slowest
