"""Run time of the generated code beside llc's, on this machine. Every build must print the same."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import DEFAULT_MODE, LLC_O0, LLC_O2, executable
from benchmarks.measure import best_times, print_table
from tests.support.programs import FULL_SCALE
from tests.support.tools import call


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--brief", action="store_true", help="leave out llc -O0")
    parser.add_argument("--scale", type=int, default=FULL_SCALE, help="size of the workloads")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build there, as for a profiler")


def run(options: Namespace) -> None:
    if not options.target.is_host:
        raise SystemExit("an emulated time is no run time: measure this target on its own hardware")
    compilers = {"bitmill": DEFAULT_MODE, LLC_O2: LLC_O2} | ({} if options.brief else {LLC_O0: LLC_O0})
    rows = {}
    with TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        for program in options.programs:
            commands = {
                name: [
                    executable(compiler, program, options.variant, folder),
                    *program.arguments(options.scale),
                ]
                for name, compiler in compilers.items()
            }
            if len({call(*command) for command in commands.values()}) != 1:
                raise SystemExit(f"{program.name}: the builds print different results")
            times = best_times(commands, options)
            ratios = {f"{name} / {LLC_O2}": times[name] / times[LLC_O2] for name in times if name != LLC_O2}
            rows[program.name] = times | ratios
    print_table(f"Run time in ms ({options.variant} bitcode)", rows)
