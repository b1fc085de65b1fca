"""How compile time, memory and output grow when one dimension of a module grows tenfold.

Each figure is taken inside the process, after start-up, which would otherwise hide the growth. Memory is the
rise of the resident peak.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmarks.measure import print_table
from benchmarks.shapes import SHAPES
from tests.support.reference import bitcode
from tests.support.tools import call

FACTOR = 10
PROBE = """
import sys, time, bitmill

def peak():
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))

bitmill.compile(sys.argv[1])
before, start = peak(), time.process_time()
code = bitmill.compile(sys.argv[2])
print(1000 * (time.process_time() - start), (peak() - before) / 1024, len(code))
"""
LEAST_MEMORY = 1.0  # MiB: a smaller rise says more of the allocator's slack than of the module


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--shapes", nargs="+", choices=SHAPES, default=list(SHAPES), metavar="SHAPE", help=", ".join(SHAPES)
    )


def run(options: Namespace) -> None:
    rows = {}
    for name in options.shapes:
        generate, size = SHAPES[name]
        warm_up, small, large = (
            bitcode(options.target, generate(count), language="ll") for count in (FACTOR, size, FACTOR * size)
        )
        turns = [_measure(warm_up, small) + _measure(warm_up, large) for _ in range(options.runs)]
        least = map(min, zip(*turns, strict=True))
        small_time, small_memory, small_output, large_time, large_memory, large_output = least
        rows[name] = {
            "size": size,
            "ms": small_time,
            "ms at 10x": large_time,
            "time 10x / 1x": large_time / small_time,
            "MiB": small_memory,
            "MiB at 10x": large_memory,
            "memory 10x / 1x": large_memory / max(small_memory, LEAST_MEMORY),
            "output 10x / 1x": large_output / small_output,
        }
    print_table(f"Growth ({options.target.name})", rows, mean=False)


def _measure(warm_up: Path, module: Path) -> list[float]:
    return [float(figure) for figure in call(sys.executable, "-c", PROBE, warm_up, module).split()]
