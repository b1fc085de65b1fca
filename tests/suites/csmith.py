"""Random programs from Csmith, spread over the clang versions, the levels and the kinds of bitcode."""

import itertools
from functools import partial
from pathlib import Path

from tests.suites.case import Case, Subject
from tests.support.reference import bitcode, llc
from tests.support.targets import HOST, Target
from tests.support.tools import cached, call, digest

COUNT = 2000
# The lengths share no factor, so consecutive programs go through every combination.
CLANGS = (14, 19, 22)
LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os")
EXTRAS = ("-fPIE", "-fPIC", "-g", "-flto", "-flto=thin", "-fno-inline", "-fstack-protector-strong")

SHAPE = "--concise --no-argc --max-funcs 4 --max-block-depth 4 --max-array-dim 2 --max-array-len-per-dim 6"
SOURCE_BYTES = range(8_000, 40_000)  # smaller programs do next to nothing, and larger ones only cost more
ENDLESS_SECONDS = 0.3


def cases(target: Target) -> list[Case]:
    return [Case(f"{number:04}", target, partial(_subject, target, number)) for number in range(COUNT)]


def source(number: int) -> Path:
    """Return one of the programs."""
    name = f"csmith/{digest(SHAPE, SOURCE_BYTES)}/{number:04}/csmith{number:04}.c"
    return cached(name, partial(_generate, number))


def _subject(target: Target, number: int) -> Subject:
    return Subject([_bitcode(target, source(number), number)], llc_flags=["-O0"])


def subject_of_clang(target: Target, number: int, clang: int) -> Subject:
    """Return one of the programs, from another release of clang than its own."""
    return Subject([_bitcode(target, source(number), number, clang)], llc_flags=["-O0"])


def _bitcode(target: Target, source: Path, number: int, clang: int = 0) -> Path:
    flags = "-w", "-I/usr/include/csmith", LEVELS[number % len(LEVELS)], EXTRAS[number % len(EXTRAS)]
    return bitcode(target, source, *flags, clang=clang or CLANGS[number % len(CLANGS)])


def _generate(number: int, source: Path) -> None:
    """Write the first program, of the seeds that belong to `number`, that has a useful size and ends."""
    for seed in itertools.count(number, COUNT):
        source.write_bytes(call("csmith", *SHAPE.split(), "--seed", str(seed), cwd=source.parent))
        if source.stat().st_size in SOURCE_BYTES:
            executable = HOST.link(source.parent / "program", llc(_bitcode(HOST, source, number), "-O0"))
            if HOST.run(executable, timeout=ENDLESS_SECONDS).status == 0:
                return
