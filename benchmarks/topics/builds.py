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
            with tempfile.TemporaryDirectory() as scratch:
                ours, theirs = pair = [
                    Workspace(PROJECTS[name], level, side, Path(scratch, str(side)), options.jobs)
                    for side in (True, False)
                ]
                times = {
                    "configure": [each.configure() for each in pair],
                    "build": [each.build() for each in pair],
                }
                turns = [(ours.rebuild(), theirs.rebuild()) for _ in range(options.runs)]
                times["rebuild"] = [min(samples) for samples in zip(*turns, strict=True)]
                if options.test:
                    ours.test()
            for step, (mine, peer) in times.items():
                row = {"bitmill": 1000 * mine, "LLVM": 1000 * peer, "bitmill / LLVM": mine / peer}
                rows[f"{name}, {level}: {step}"] = row
    print_table("Builds, in ms of processor time", rows, mean=False)
