"""The long correctness suites. `python -m suites` runs them; the tests run a seeded sample."""

from collections.abc import Callable

from harness.targets import Target
from suites import csmith, graphs, ir_signatures, operations, programs, signatures, torture
from suites.case import Case

SUITES: dict[str, Callable[[Target], list[Case]]] = {
    "torture": torture.cases,
    "csmith": csmith.cases,
    "signatures": signatures.cases,
    "ir-signatures": ir_signatures.cases,
    "graphs": graphs.cases,
    "operations": operations.cases,
    "programs": programs.cases,
}
