"""Single operations on integers, floats and vectors of every shape, run on edge values beside LLVM's code."""

import re
from functools import cache, partial
from random import Random

from harness.targets import Target
from suites.case import Case, Subject
from suites.operations import batches
from suites.operations.catalogue import Operation, catalogue
from suites.operations.idioms import extensions, idioms

BATCH = 100  # operations in one program
# LLVM 22 loses the exponents of `frexp` on a vector, and misconverts large integers of over 128 bits.
_WRONG_IN_LLVM = r"frexp\(<.*\n.*, 1$|itofp i(129|192|256|300) "


@cache
def _shuffled(target: Target, kind: str) -> list[Operation]:
    calls = kind in ("callers", "callees")
    candidates = {"idioms": idioms, "extensions": extensions}.get(kind, catalogue)(target)
    operations = [operation for operation in candidates if bool(operation.callee) == calls]
    Random(0).shuffle(operations)
    return operations


def cases(target: Target) -> list[Case]:
    """Each program is a random mixture, so that a few of them are a fair sample."""
    return [
        Case(f"{kind}-{start // BATCH:03}", target, partial(_subject, target, kind, start))
        for kind in ("compute", "idioms", "extensions", "callers", "callees")
        for start in range(0, len(_shuffled(target, kind)), BATCH)
    ]


def batch(target: Target, kind: str, start: int) -> list[batches.Trial]:
    """Return the trials of one program."""
    random = Random(start)
    operations = _shuffled(target, kind)[start : start + BATCH]
    operations = [one for one in operations if not re.search(_WRONG_IN_LLVM, one.body)]
    return batches.compilable(target, [trial for one in operations for trial in batches.trials(one, random)])


def _subject(target: Target, kind: str, start: int) -> Subject:
    return batches.subject(target, batch(target, kind, start), kind == "callees")
