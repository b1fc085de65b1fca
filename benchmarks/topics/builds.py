"""Whole projects through `ld.bitmill`, beside plain clang and cargo: processor time of a clean build and of a rebuild."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmarks.measure import print_table
from tests.support.projects import LEVELS, PROJECTS, Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--project", action="append", choices=PROJECTS, help="default: libpng and cargo")
    parser.add_argument("--level", action="append", choices=LEVELS, help="default: both")
    parser.add_argument("--jobs", type=int, default=1, help="of the build system (default: 1)")
    parser.add_argument("--test", action="store_true", help="run the tests of bitmill's build too")


def run(options: Namespace) -> None:
    rows = {}
    for name in options.project or ["libpng", "cargo"]:
        for level in options.level or LEVELS:
            turns = [_turn(name, level, options) for _ in range(options.runs)]
            for step in turns[0]:
                mine, peer = map(min, zip(*[turn[step] for turn in turns], strict=True))
                row = {"bitmill": 1000 * mine, "LLVM": 1000 * peer, "bitmill / LLVM": mine / peer}
                rows[f"{name}, {level}: {step}"] = row
    print_table("Builds, in ms of processor time", rows, mean=False)


def _turn(name: str, level: str, options: Namespace) -> dict[str, list[float]]:
    """Return both sides' times for each step, from fresh sources and an empty cache."""
    with tempfile.TemporaryDirectory() as scratch:
        pair = [
            Workspace(PROJECTS[name], level, side, Path(scratch, str(side)), options.jobs)
            for side in (True, False)
        ]
        times = {step: [getattr(each, step)() for each in pair] for step in ("configure", "build", "rebuild")}
        if options.test:
            pair[0].test()
    return times
