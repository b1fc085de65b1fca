"""The long correctness suites. `python -m tests.suites` runs them; the tests run a seeded sample."""

from collections.abc import Callable

from tests.suites import (
    builds,
    chains,
    csmith,
    debugging,
    graphs,
    intrinsics,
    ir_signatures,
    lazy,
    libraries,
    loops,
    newest,
    operations,
    programs,
    signatures,
    text,
    torture,
)
from tests.suites.case import Case

SUITES: dict[str, Callable[..., list[Case]]] = {
    "torture": torture.cases,
    "csmith": csmith.cases,
    "debugging": debugging.cases,
    "signatures": signatures.cases,
    "ir-signatures": ir_signatures.cases,
    "graphs": graphs.cases,
    "operations": operations.cases,
    "chains": chains.cases,
    "loops": loops.cases,
    "programs": programs.cases,
    "lazy": lazy.cases,
    "intrinsics": intrinsics.cases,
    "libraries": libraries.cases,
    "builds": builds.cases,
    "newest": newest.cases,
    "text": text.cases,
}
TAKE_A_CPU = (
    "chains",
    "loops",
    "operations",
    "signatures",
    "ir-signatures",
)  # as the second argument of `cases`
