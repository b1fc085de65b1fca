"""Run time of loops on integers of several words and on `long double`, beside llc -O2's."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import print_table
from benchmarks.topics.vectors import kernels, measure


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-k", "--match", default="*", metavar="GLOB", help="only the rows with such a name")
    add("--milliseconds", type=float, default=100, help="how long each process is to run (default: 100)")


def run(options: Namespace) -> None:
    if not options.target.is_host:
        raise SystemExit("an emulated time is no run time: measure this target on its own hardware")
    with TemporaryDirectory() as scratch:
        rows = dict(measure(kernels("arithmetic"), Path(scratch), options))
    if not rows:
        raise SystemExit(f"no row matches the pattern {options.match!r}")
    print_table("Run time in ms", rows)
