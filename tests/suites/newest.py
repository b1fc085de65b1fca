"""Bitcode of the newest LLVM, which comes from conda-forge, against the code of its own back end."""

from functools import partial
from pathlib import Path

from tests.suites import csmith
from tests.suites.case import Case, Subject
from tests.suites.intrinsics import aarch64, generator
from tests.support.conda import NEWEST_LLVM
from tests.support.reference import bitcode
from tests.support.targets import AARCH64, Target
from tests.support.tools import ROOT

PROGRAMS = sorted((ROOT / "tests" / "execution" / "programs").glob("*.c"))
LEVELS = {"O0": ["-O0", "-g"], "O3": ["-O3", "-g", "-fPIC"]}
CSMITH_COUNT = 100


def cases(target: Target) -> list[Case]:
    found = [
        Case(f"{source.stem}-{level}", target, partial(_program, target, source, flags))
        for source in PROGRAMS
        for level, flags in LEVELS.items()
    ]
    found += [
        Case(f"csmith-{number:04}", target, partial(csmith.subject_of_clang, target, number, NEWEST_LLVM))
        for number in range(CSMITH_COUNT)
    ]
    if target == AARCH64:
        header = generator.Header("neon", aarch64.INCLUDES, ["-O2", aarch64.ARCHITECTURE], NEWEST_LLVM)
        found += generator.cases(target, header, aarch64.prototypes(NEWEST_LLVM), aarch64.BATCH)
    return found


def _program(target: Target, source: Path, flags: list[str]) -> Subject:
    return Subject([bitcode(target, source, *flags, clang=NEWEST_LLVM)])
