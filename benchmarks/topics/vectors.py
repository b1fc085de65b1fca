"""Run time of vectorised loops, xxHash and zlib-ng beside llc -O2's. Both builds must print the same.

Each row is a process that repeats one function, as often as takes llc's build about the same time for every row.
"""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import DEFAULT_MODE, LLC_O2, compile_module
from benchmarks.measure import Command, best_times, children_cpu_time, print_table
from tests.suites.batch import cpu_flag
from tests.support import libraries
from tests.support.reference import bitcode, llc
from tests.support.targets import HOST, X86_64
from tests.support.tools import call

_KERNELS = Path(__file__).parents[1] / "kernels"
_LIBRARIES = {
    "xxhash": (libraries.xxhash, ("XXH32", "XXH64", "XXH3", "XXH128", "XXH3-short")),
    "zlib": (libraries.zlib_ng, ("adler32", "crc32", "deflate-1", "deflate-6", "inflate")),
}
_BASELINE = "x86-64" if HOST == X86_64 else "generic"
_CPUS = ["x86-64-v3", _BASELINE] if HOST == X86_64 else [_BASELINE]


@dataclass(frozen=True)
class Subject:
    """A program, and by row, the arguments that go before the number of repeats."""

    name: str
    modules: Sequence[Path]
    objects: Sequence[Path]
    rows: dict[str, Sequence[str]]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--cpu", action="append", metavar="NAME", help=f"given to clang (default: {' and '.join(_CPUS)})")
    add("-k", "--match", default="*", metavar="GLOB", help="only the rows with such a name")
    add("--milliseconds", type=float, default=100, help="how long each process is to run (default: 100)")
    add("--keep", type=Path, metavar="FOLDER", help="build there, as for a profiler")


def run(options: Namespace) -> None:
    if not options.target.is_host:
        raise SystemExit("an emulated time is no run time: measure this target on its own hardware")
    with TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        for cpu in options.cpu or _CPUS:
            rows = dict(row for subject in _subjects(cpu) for row in measure(subject, folder, options))
            if not rows:
                raise SystemExit(f"no row matches the pattern {options.match!r}")
            print_table(f"Run time in ms ({cpu_flag(HOST, cpu)})", rows)


def kernels(name: str, *flags: str) -> Subject:
    """Return the functions of one file in `kernels/`, with their driver."""
    source = _KERNELS / f"{name}.c"
    found = re.findall(r"^KERNEL\((\w+), (\w+),", source.read_text(), re.MULTILINE)
    module = bitcode(HOST, source, "-O3", "-fno-math-errno", *flags)
    return Subject(
        name, [module], [llc(bitcode(HOST, _KERNELS / "driver.c"))], {row[0]: row for row in found}
    )


def _subjects(cpu: str) -> Iterator[Subject]:
    flags = [] if cpu == _BASELINE else [cpu_flag(HOST, cpu)]
    yield kernels("loops", *flags)
    for name, (build, functions) in _LIBRARIES.items():
        library = build(HOST, *flags)
        driver = llc(library.client(_KERNELS / f"{name}.c"))
        rows: dict[str, Sequence[str]] = {f"{name} {function}": [function] for function in functions}
        yield Subject(name, library.modules, [driver, *library.objects], rows)


def measure(subject: Subject, folder: Path, options: Namespace) -> Iterator[tuple[str, dict[str, float]]]:
    """Time the rows that the options match."""
    rows = [row for row in subject.rows if fnmatch(row, options.match)]
    programs = {}
    for name, compiler in {"bitmill": DEFAULT_MODE, LLC_O2: LLC_O2}.items() if rows else ():
        objects = [compile_module(compiler, module, folder) for module in subject.modules]
        output = folder / f"{subject.name}-{name.split()[0]}"
        programs[name] = HOST.link(output, *objects, *subject.objects, "-rdynamic")
    for row in rows:
        repeats = _repeats([programs[LLC_O2], *subject.rows[row]], options.milliseconds)
        commands: dict[str, Command] = {
            name: [program, *subject.rows[row], str(repeats)] for name, program in programs.items()
        }
        if len({call(*command) for command in commands.values()}) != 1:
            raise SystemExit(f"{row}: the builds print different results")
        times = best_times(commands, options)
        yield row, times | {f"bitmill / {LLC_O2}": times["bitmill"] / times[LLC_O2]}


def _repeats(command: Command, milliseconds: float) -> int:
    """Return the count with which a command runs for about so long."""
    repeats = 10
    while True:
        start = children_cpu_time()
        call(*command, str(repeats))
        taken = 1000 * (children_cpu_time() - start)
        if taken > milliseconds / 4:
            return max(1, round(repeats * milliseconds / taken))
        repeats *= 8
