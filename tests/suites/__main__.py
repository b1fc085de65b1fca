"""Run the long correctness suites: the same bitcode through bitmill and through LLVM, on both targets."""

import argparse
import os
import random
import sys
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatch

from pebble import ProcessExpired, ProcessPool

from tests.suites import SUITES, TAKE_A_CPU
from tests.suites.case import Case, Verdict, check
from tests.support.targets import TARGETS

CASE_SECONDS = 900


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.suites", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    add("-t", "--target", choices=TARGETS, help="one target (default: both)")
    add("--cpu", metavar="NAME", help=f"one processor of that target, for {', '.join(TAKE_A_CPU)}")
    add("-k", "--match", default="*", metavar="GLOB", help="only the cases with such a name")
    add("--sample", type=int, metavar="N", help="only N random cases of each suite and target")
    add("--seed", type=int, default=0, help="chooses the sample")
    add("--part", default="1/1", metavar="I/N", help="only the Ith of N equal parts")
    add("--shrink-wrap", default="separate", metavar="MODE", help="passed to bitmill")
    add("--llvm-only", action="store_true", help="only fill the cache with bitcode and LLVM's results")
    add("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("-v", "--verbose", action="store_true", help="say why each excluded case is excluded")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    if options.cpu and not (options.target and set(options.suites or SUITES) <= set(TAKE_A_CPU)):
        parser.error(f"--cpu needs --target, and no suites but {', '.join(TAKE_A_CPU)}")
    return options


def select(cases: list[Case], options: argparse.Namespace) -> list[Case]:
    cases = [case for case in cases if fnmatch(case.name, options.match)]
    if options.sample is not None:
        cases = random.Random(options.seed).sample(cases, min(options.sample, len(cases)))
    part, parts = map(int, options.part.split("/"))
    return cases[(part - 1) * len(cases) // parts : part * len(cases) // parts]


def verdicts(cases: list[Case], options: argparse.Namespace) -> Iterator[tuple[Case, Verdict, str]]:
    """Check cases in worker processes, so that a crash or a hang of the compiler fails only its own case."""
    with ProcessPool(options.jobs) as pool:
        settings = options.shrink_wrap, options.llvm_only
        futures = [pool.schedule(check, [case, *settings], timeout=CASE_SECONDS) for case in cases]
        try:
            for case, future in zip(cases, futures, strict=True):
                try:
                    yield case, *future.result()
                except (ProcessExpired, TimeoutError) as error:
                    yield case, Verdict.FAILED, repr(error)
        finally:
            pool.stop()  # type: ignore[no-untyped-call]


def main() -> int:
    options = parse()
    total: Counter[Verdict] = Counter()
    for suite in options.suites or SUITES:
        for target in [options.target] if options.target else TARGETS:
            counts: Counter[Verdict] = Counter()
            cases = SUITES[suite](TARGETS[target], *([options.cpu] if options.cpu else []))
            for case, verdict, reason in verdicts(select(cases, options), options):
                counts[verdict] += 1
                if reason and (verdict != Verdict.EXCLUDED or options.verbose):
                    reason = reason.strip().replace("\n", "\n    ")
                    print(f"{verdict.upper()} {suite} {target} {case.name}: {reason}", flush=True)
            print(f"{suite} {target}:", ", ".join(f"{counts[kind]} {kind}" for kind in Verdict), flush=True)
            total += counts
    return 1 if total[Verdict.FAILED] or not total[Verdict.PASSED] else 0


if __name__ == "__main__":
    sys.exit(main())
