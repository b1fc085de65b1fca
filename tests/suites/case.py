"""One comparison with LLVM: the same bitcode, built by both compilers, must do the same thing."""

import json
import re
import tempfile
import traceback
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import bitmill
from tests.support.reference import LLC_SECONDS, llc
from tests.support.targets import Outcome, Target
from tests.support.tools import CACHE, ToolError, cached, digest

ADDRESS = re.compile(r"0x[0-9a-f]{10,12}\b")  # as `%p` prints it: different in every run


@dataclass(frozen=True)
class Subject:
    """A program and how to run it."""

    modules: Sequence[Path]  # bitcode, for the compiler under test
    others: Sequence[str | Path] = ()  # objects and flags, for the linker
    arguments: Sequence[str | Path] = ()
    cwd: Path | None = None
    verdict_line: str = ""  # if the output differs from run to run: the one line of it that counts
    timeout: float = 20
    llc_flags: Sequence[str] = ()
    llc_seconds: int = LLC_SECONDS


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # wrong code, a crash, or valid bitcode called invalid
    REFUSED = "refused"  # bitmill named a construct that it does not support
    EXCLUDED = "excluded"  # fails with clang and llc too, so it says nothing of bitmill


def observe(target: Target, subject: Subject, objects: Sequence[Path], folder: Path) -> Outcome:
    """Link the subject from `objects` in `folder`, and run it."""
    executable = target.link(folder / "program", *objects, *subject.others)
    outcome = target.run(executable, *subject.arguments, cwd=subject.cwd, timeout=subject.timeout)
    if subject.verdict_line in outcome.stdout.splitlines() and subject.verdict_line:
        return Outcome(outcome.status, subject.verdict_line)
    return replace(outcome, stdout=ADDRESS.sub("ADDRESS", outcome.stdout))


def expected(target: Target, subject: Subject) -> Outcome:
    """Return what LLVM's build of the subject does."""

    def record(path: Path) -> None:
        try:
            objects = [
                llc(module, *subject.llc_flags, seconds=subject.llc_seconds) for module in subject.modules
            ]
            outcome = observe(target, subject, objects, path.parent)
        except ToolError as error:
            outcome = Outcome(1, "", str(error))
        path.write_text(json.dumps(asdict(outcome)))

    name = f"expected/{digest(_identity(subject), *subject.llc_flags)}.json"
    return Outcome(**json.loads(cached(name, record).read_text()))


def compare(target: Target, subject: Subject, shrink_wrap: str, llvm_only: bool) -> tuple[Verdict, str]:
    """Judge a whole program by LLVM's build of it."""
    wanted = expected(target, subject)
    if wanted.status != 0:
        return Verdict.EXCLUDED, str(wanted)
    if llvm_only:
        return Verdict.PASSED, ""
    where = " ".join(str(module) for module in subject.modules)
    try:
        code = [bitmill.compile(module, verify=True, shrink_wrap=shrink_wrap) for module in subject.modules]
        actual = run_once(target, subject, code, wanted)
    except bitmill.UnsupportedError as error:
        return Verdict.REFUSED, f"{error}\n{where}"
    except Exception as error:  # noqa: BLE001 - a fault of any kind fails this case, and the suite goes on
        return Verdict.FAILED, f"{error!r}\n{where}\n{traceback.format_exc(limit=-3)}"
    if actual != wanted:
        return Verdict.FAILED, f"{_difference(actual, wanted)}\n{where}"
    return Verdict.PASSED, ""


@dataclass(frozen=True)
class Case:
    """A named subject, and how to judge it. Making it is the slow part, so that waits until it is needed."""

    name: str
    target: Target
    subject: Callable[[], Any]
    judge: Callable[[Target, Any, str, bool], tuple[Verdict, str]] = compare


def check(case: Case, shrink_wrap: str = "separate", llvm_only: bool = False) -> tuple[Verdict, str]:
    """Return the verdict on a case, and the reason for it. `llvm_only` stops before bitmill's turn."""
    try:
        subject = case.subject()
    except ToolError as error:
        return Verdict.EXCLUDED, str(error)
    return case.judge(case.target, subject, shrink_wrap, llvm_only)


def run_once(target: Target, subject: Subject, code: list[bytes], wanted: Outcome) -> Outcome:
    """Link and run bitmill's objects, unless these very bytes have passed before."""
    passed = CACHE / "passed" / digest(_identity(subject), *code)
    if passed.exists():
        return wanted
    with tempfile.TemporaryDirectory() as scratch:
        objects = [Path(scratch, f"{number}.o") for number in range(len(code))]
        for path, content in zip(objects, code, strict=True):
            path.write_bytes(content)
        actual = observe(target, subject, objects, Path(scratch))
    if actual == wanted:
        passed.parent.mkdir(exist_ok=True)
        passed.touch()
    return actual


def _identity(subject: Subject) -> str:
    return digest(*subject.modules, *subject.others, *subject.arguments, subject.verdict_line)


def _difference(actual: Outcome, wanted: Outcome) -> str:
    for ours, theirs in zip(actual.stdout.splitlines(), wanted.stdout.splitlines(), strict=False):
        if ours != theirs:
            return f"status {actual.status}, printed {ours[:200]!r} for {theirs[:200]!r}"
    return f"status {actual.status}, output ends {actual.stdout[-100:]!r}, errors {actual.stderr[-200:]!r}"
