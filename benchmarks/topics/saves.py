"""Executed saves, stack stores and instructions: the shrink-wrapping modes, llc -O2 and GCC 16 (x86-64).

`--functions` shows where bitmill loses most against llc, and `--show` shows why.
"""

import os
from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import DEFAULT_MODE, GCC, LLC_O2, executable
from benchmarks.counts import KINDS, Profile, profile
from benchmarks.measure import print_table
from tests.support.programs import C_PROGRAMS, HELD_OUT, WORKLOADS, Program
from tests.support.targets import HOST, X86_64

SCALE = 5  # callgrind runs a program some fifty times slower


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--brief", action="store_true", help="only the default mode")
    add("--functions", choices=KINDS, help="list the functions that execute the most of these beyond llc")
    add("--most", action="store_true", help="list the functions that execute the most, whatever llc does")
    add("--top", type=int, default=25, metavar="N", help="how many to list (default: 25)")
    add("--show", metavar="FUNCTION", help="print bitmill's and llc's code for a function, with counts")
    add("--cold", action="store_true", help="also show the instructions that never ran")


def run(options: Namespace) -> None:
    if not HOST == options.target == X86_64:
        print("\nExecuted saves are counted on x86-64 only.")
        return
    only_default = options.brief or options.functions or options.show
    compilers = [DEFAULT_MODE, *([] if only_default else ["whole", "none"]), LLC_O2]
    if options.variant == "O2" and all(program in C_PROGRAMS + HELD_OUT for program in options.programs):
        compilers.append(GCC)
    profiles = {program.name: _profiles(program, compilers, options.variant) for program in options.programs}
    for name, builds in profiles.items():
        if options.show:
            _show(builds, options)
        elif options.functions:
            _list_functions(name, builds, options)
    if not options.show:
        for kind in reversed(KINDS):
            rows = {name: _totals(builds, kind) for name, builds in profiles.items()}
            print_table(f"Executed {kind.replace('stores', 'stack stores of every kind')}", rows)


def _profiles(program: Program, compilers: list[str], variant: str) -> dict[str, Profile]:
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        builds = dict(zip(compilers, pool.map(partial(_profile, program, variant), compilers), strict=True))
    if len({build.output for build in builds.values()}) != 1:
        raise SystemExit(f"{program.name}: the builds print different results")
    return builds


def _profile(program: Program, variant: str, compiler: str) -> Profile:
    with TemporaryDirectory() as scratch:
        binary = executable(compiler, program, variant, Path(scratch))
        return profile(binary, program.arguments(SCALE), sorted(WORKLOADS.iterdir()))


def _totals(builds: dict[str, Profile], kind: str) -> dict[str, float]:
    reference = builds[LLC_O2].total(kind)
    ratios = {
        f"{name} / llc": build.total(kind) / reference for name, build in builds.items() if name != LLC_O2
    }
    return {DEFAULT_MODE: builds[DEFAULT_MODE].total(kind), LLC_O2: reference} | ratios


def _list_functions(program: str, builds: dict[str, Profile], options: Namespace) -> None:
    def count(compiler: str, function: str, kind: str = options.functions) -> int:
        return builds[compiler].functions.get(function, {}).get(kind, 0)

    def loss(function: str) -> int:
        return count(DEFAULT_MODE, function) - (0 if options.most else count(LLC_O2, function))

    labels = {DEFAULT_MODE: "", LLC_O2: "llc "} | ({GCC: "GCC "} if GCC in builds else {})
    rows = {
        function: {
            label + kind: count(compiler, function, kind)
            for kind in KINDS
            for compiler, label in labels.items()
        }
        for function in sorted(builds[DEFAULT_MODE].functions, key=loss, reverse=True)[: options.top]
    }
    print_table(f"{program}: functions by {options.functions}", rows, mean=False)


def _show(builds: dict[str, Profile], options: Namespace) -> None:
    for compiler in DEFAULT_MODE, LLC_O2:
        if options.show in builds[compiler].listings:
            print(f"\n{options.show}, {compiler}: {builds[compiler].functions[options.show]}")
            for line in builds[compiler].listings[options.show]:
                if options.cold or line[:10].strip():
                    print(line.replace(f"<{options.show}+", "<+"))
