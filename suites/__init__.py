"""The long correctness suites. `python -m suites` runs them; the tests run a seeded sample."""

from collections.abc import Callable

from harness.targets import Target
from suites import csmith, programs, signatures, torture
from suites.case import Case

SUITES: dict[str, Callable[[Target], list[Case]]] = {
    "torture": torture.cases,
    "csmith": csmith.cases,
    "signatures": signatures.cases,
    "programs": programs.cases,
}
