"""Single operations on integers, floats and vectors of every shape, run on edge values beside LLVM's code."""

import re
from dataclasses import replace
from functools import cache, partial
from random import Random

from tests.suites.case import Case, Subject
from tests.suites.operations import batches
from tests.suites.operations.catalogue import Operation, catalogue
from tests.suites.operations.idioms import extensions, idioms
from tests.support.targets import X86_64, Target

BATCH = 100  # operations in one program
# What LLVM 22 itself gets wrong, as patterns for the target's name and the operation.
_WRONG_IN_LLVM = (
    r"frexp\(<.*\n.*, 1$",  # loses the exponents of a vector
    r"itofp i(129|192|256|300) ",  # large numbers come out with the wrong sign or exponent
    r"aarch64 %r = fptrunc double %a to bfloat",  # some NaNs become zero
    r"aarch64 %r = trunc <3 x i64> %a to <3 x i8>",  # the last lane is not stored
)


@cache
def _shuffled(target: Target, kind: str) -> list[Operation]:
    calls = kind in ("callers", "callees")
    candidates = {"idioms": idioms, "extensions": extensions}.get(kind, catalogue)(target)
    operations = [operation for operation in candidates if bool(operation.callee) == calls]
    Random(0).shuffle(operations)
    return operations


def cases(target: Target, cpu: str | None = None) -> list[Case]:
    """Each program is a random mixture, so that a few of them are a fair sample."""
    later = ("x86-64-v2", "x86-64-v3") if target == X86_64 else ()
    return [
        Case(
            f"{name}{name and '-'}{kind}-{start // BATCH:03}",
            target,
            partial(_subject, target, kind, start, name),
        )
        for name in ([cpu] if cpu else ["", *later])
        for kind in ("compute", "idioms", "extensions", "callers", "callees")
        for start in range(0, len(_shuffled(target, kind)), BATCH)
    ]


def batch(target: Target, kind: str, start: int, cpu: str = "") -> list[batches.Trial]:
    """Return the trials of one program."""
    random = Random(start)
    operations = _shuffled(target, kind)[start : start + BATCH]
    wrong = re.compile("|".join(_WRONG_IN_LLVM))
    operations = [
        replace(one, cpu=cpu) for one in operations if not wrong.search(f"{target.name} {one.body}")
    ]
    return batches.compilable(target, [trial for one in operations for trial in batches.trials(one, random)])


def _subject(target: Target, kind: str, start: int, cpu: str) -> Subject:
    return batches.subject(target, batch(target, kind, start, cpu), kind == "callees")
