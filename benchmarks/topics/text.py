"""Time to compile textual IR, beside llc -O0 on the same text and beside the module's bitcode."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import compile_command
from benchmarks.measure import Command, best_times, print_table
from tests.suites.text import printed
from tests.support.reference import llc_command


def run(options: Namespace) -> None:
    rows = {}
    with TemporaryDirectory() as scratch:
        text, output = Path(scratch, "module.ll"), Path(scratch, "output")
        for program in options.programs:
            module = program.bitcode(options.target, options.variant)
            text.write_bytes(printed(module))
            commands: dict[str, Command] = {
                "compile .ll": compile_command(text, output),
                "compile .bc": compile_command(module, output),
                "llc -O0 .ll": [*llc_command("-O0"), text, "-o", output],
            }
            times = best_times(commands, options, cores=1)
            rows[program.name] = {
                **times,
                ".ll / .bc": times["compile .ll"] / times["compile .bc"],
                "llc / bitmill": times["llc -O0 .ll"] / times["compile .ll"],
            }
    print_table("Milliseconds on one core, whole process", rows)
