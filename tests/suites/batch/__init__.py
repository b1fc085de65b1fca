"""Judge a module of many generated functions, each by itself, against LLVM's builds for both targets.

The functions compute the same on every target, and a driver prints one checksum for each. `llc` has faults of its
own, so no single build is the reference: a checksum is right unless more of LLVM's builds agree on another.
"""

import re
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import bitmill
from tests.suites.case import Case, Subject, Verdict, expected, run_once
from tests.support.reference import bitcode, llc
from tests.support.targets import TARGETS, Outcome, Target
from tests.support.tools import cached, call, digest, llvm

# Consecutive batches take these in turn, unless the suite is given one.
CPUS = {"x86_64": ("x86-64", "x86-64-v2", "x86-64", "x86-64-v3"), "aarch64": ("generic",)}
FIRST_OPINION = ("-O0", "--global-isel=false", "--disable-symbolication")
SECOND_OPINION = ("-O2", "--disable-symbolication")

Checksums = dict[str, str]  # by function


@dataclass(frozen=True)
class Batch:
    """Some of the functions of a module, and the C program that runs those named in its arguments."""

    modules: dict[Target, Path]
    driver: Path
    names: Sequence[str]

    def only(self, names: Sequence[str]) -> "Batch":
        """Return a batch with just these functions, and what they call."""
        return replace(
            self,
            names=names,
            modules={target: _extract(path, names) for target, path in self.modules.items()},
        )

    def halves(self) -> list["Batch"]:
        middle = len(self.names) // 2
        return [self.only(self.names[:middle]), self.only(self.names[middle:])] if middle else []

    def subject(self, target: Target, llc_flags: Sequence[str] = ()) -> Subject:
        others = [
            llc(bitcode(target, self.driver, "-fPIC", f"-I{_HERE}", f"-DHEADER={_HEADER}")),
            "-rdynamic",
        ]
        seconds = (
            2 + len(self.names) // 25
        )  # few, since finding a function on which `llc` hangs takes many tries
        return Subject([self.modules[target]], others, self.names, llc_flags=llc_flags, llc_seconds=seconds)


_HERE = Path(__file__).parent
_HEADER = digest(_HERE / "batch.h")  # in the command, so that a change to the header rebuilds the drivers


def usual_cpu(target: Target, number: int) -> str:
    """Return the processor that a numbered case is for."""
    return CPUS[target.name][number % len(CPUS[target.name])]


def cpu_flag(target: Target, cpu: str) -> str:
    """Return the option that makes clang compile for a processor."""
    return f"-march={cpu}" if target.name == "x86_64" else f"-mcpu={cpu}"


@dataclass(frozen=True)
class BatchSuite:
    """A suite of numbered batches."""

    count: int
    names: Callable[[int], list[str]]  # of the functions in a batch
    module: Callable[[int, Target, str], Path]  # the bitcode of a batch, for a target and a processor
    driver: Path

    def cases(self, target: Target, cpu: str | None = None) -> list[Case]:
        """Return a case for each batch, compiled for `cpu` if one is given."""
        return [
            Case(f"{number:03}", target, partial(self._batch, number, target, cpu), judge)
            for number in range(self.count)
        ]

    def _batch(self, number: int, target: Target, cpu: str | None) -> Batch:
        cpus = {each: usual_cpu(each, number) for each in TARGETS.values()}
        cpus[target] = cpu or cpus[target]
        modules = {each: self.module(number, each, name) for each, name in cpus.items()}
        return Batch(modules, self.driver, self.names(number))


def judge(target: Target, batch: Batch, shrink_wrap: str, llvm_only: bool) -> tuple[Verdict, str]:
    """Return the verdict on a batch. The reason names the first function at fault, and bitcode of it alone."""
    opinions = [_llvm_checksums(each, batch, FIRST_OPINION) for each in batch.modules]
    if not all(opinions):
        return Verdict.EXCLUDED, f"LLVM builds nothing that runs from {batch.modules[target]}"
    if llvm_only:
        return Verdict.PASSED, ""
    ours = _attempt(target, batch, shrink_wrap, opinions[0] if opinions[0] == opinions[1] else {})
    if isinstance(ours, _Failure):
        return _narrow(target, batch, shrink_wrap, ours)
    doubtful = [name for name in batch.names if any(found.get(name) != ours[name] for found in opinions)]
    if doubtful:
        opinions += [_llvm_checksums(each, batch.only(doubtful), SECOND_OPINION) for each in batch.modules]
    wrong = {name: votes for name in doubtful if _is_outvoted(ours[name], votes := _votes(name, opinions))}
    wrong = {name: votes for name, votes in wrong.items() if not _is_excused(batch, name, ours[name])}
    for name, votes in wrong.items():
        rest = f" ({len(wrong) - 1} more functions differ)" if len(wrong) > 1 else ""
        where = batch.only([name]).modules[target]
        return Verdict.FAILED, f"{name} gives {ours[name]}, and LLVM's builds {dict(votes)}{rest}\n{where}"
    return Verdict.PASSED, ""


def _is_excused(batch: Batch, name: str, checksum: str) -> bool:
    """Whether a function meets a fault that all of LLVM's builds share, and bitmill's agree on both targets.

    LLVM 22 loads a vector such as `<6 x i28>`, which it must widen, as if each lane began on a whole byte.
    """
    alone = batch.only([name])
    text = call(llvm("llvm-dis"), next(iter(alone.modules.values())), "-o", "-").decode()
    shapes = re.findall(r"load (?:volatile )?<(\d+) x i(\d+)>", text)
    if not any(int(lanes).bit_count() > 1 and int(bits) > 8 and int(bits) % 8 for lanes, bits in shapes):
        return False
    return all(_attempt(each, alone, "separate", {}) == {name: checksum} for each in alone.modules)


def _votes(name: str, opinions: list[Checksums]) -> Counter[str]:
    return Counter(found[name] for found in opinions if name in found)


def _is_outvoted(checksum: str, votes: Counter[str]) -> bool:
    return votes[checksum] < max(votes.values(), default=0)


def _llvm_checksums(target: Target, batch: Batch, flags: Sequence[str]) -> Checksums:
    """Run one of LLVM's builds. It has no say on a function that crashes `llc`, or whose code crashes."""
    outcome = expected(target, batch.subject(target, flags))
    if outcome.status == 0:
        return _parse(outcome)
    culprit = re.search(r"on function '@(\w+)", outcome.stderr)
    if culprit and len(batch.names) > 1:
        parts = [batch.only([name for name in batch.names if name != culprit[1]])]
    else:
        parts = batch.halves()
    return {name: sum for part in parts for name, sum in _llvm_checksums(target, part, flags).items()}


@dataclass(frozen=True)
class _Failure:
    """Why bitmill's build of a batch gave no checksums."""

    verdict: Verdict
    reason: str


def _attempt(target: Target, batch: Batch, shrink_wrap: str, wanted: Checksums) -> Checksums | _Failure:
    lines = "".join(f"{name} {wanted.get(name)}\n" for name in batch.names)
    try:
        code = bitmill.compile(batch.modules[target], verify=True, shrink_wrap=shrink_wrap)
        outcome = run_once(target, batch.subject(target), [code], Outcome(0, lines))
    except bitmill.UnsupportedError as error:
        return _Failure(Verdict.REFUSED, str(error))
    except Exception as error:  # noqa: BLE001 - a fault of any kind fails this case, and the suite goes on
        return _Failure(Verdict.FAILED, f"{error!r}\n{traceback.format_exc(limit=-3)}".strip())
    checksums = _parse(outcome)
    if outcome.status != 0 or list(checksums) != list(batch.names):
        return _Failure(Verdict.FAILED, f"status {outcome.status}, errors {outcome.stderr[-200:]!r}")
    return checksums


def _narrow(target: Target, batch: Batch, shrink_wrap: str, failure: _Failure) -> tuple[Verdict, str]:
    """Halve a batch for as long as one half fails by itself."""
    for half in batch.halves():
        found = _attempt(target, half, shrink_wrap, {})
        if isinstance(found, _Failure) and found.verdict == failure.verdict:
            return _narrow(target, half, shrink_wrap, found)
    which = batch.names[0] if len(batch.names) == 1 else f"{batch.names[0]} to {batch.names[-1]}"
    return failure.verdict, f"{which}: {failure.reason}\n{batch.modules[target]}"


def _parse(outcome: Outcome) -> Checksums:
    return dict(re.findall(r"^(\w+) (\w+)$", outcome.stdout, re.MULTILINE))


def _extract(module: Path, names: Sequence[str]) -> Path:
    command = [
        llvm("llvm-extract"),
        "--recursive",
        "--keep-const-init",
        *(f"--func={name}" for name in names),
    ]
    name = f"bitcode/{names[0]}-{digest(command, module)}.bc"
    return cached(name, lambda output: call(*command, module, "-o", output))
