"""Random C loops, as clang's vectoriser leaves them.

They reduce, widen, narrow, saturate, average, choose, stride and interleave, over elements of mixed types. None has
undefined behaviour, and each computes the same on both targets.
"""

from pathlib import Path
from random import Random

from tests.suites.batch import BatchSuite, cpu_flag
from tests.suites.loops.expressions import PRELUDE
from tests.suites.loops.statements import Loop
from tests.support.reference import bitcode
from tests.support.targets import Target

COUNT = 20_000
BATCH = 50
# These lengths, and those of the lists of processors, share no factor.
CLANGS = (22, 19, 14)
LEVELS = (("-O2",), ("-O3",), ("-O2",), ("-O3", "-ffast-math"), ("-O3",))

_HERE = Path(__file__).parent


def source(batch: int) -> str:
    """Return the C of a batch."""
    exact = "-ffast-math" in LEVELS[batch % len(LEVELS)]
    loops = [Loop(Random(name), exact).text(name) for name in _names(batch)]
    return "\n".join([(_HERE / "loops.h").read_text(), PRELUDE, *loops])


def _names(batch: int) -> list[str]:
    return [f"loop{number}" for number in range(batch * BATCH, (batch + 1) * BATCH)]


def _module(batch: int, target: Target, cpu: str) -> Path:
    flags = "-w", "-fno-math-errno", *LEVELS[batch % len(LEVELS)], "-ffp-contract=off", cpu_flag(target, cpu)
    return bitcode(target, source(batch), *flags, clang=CLANGS[batch % len(CLANGS)])


cases = BatchSuite(COUNT // BATCH, _names, _module, _HERE / "driver.c").cases
