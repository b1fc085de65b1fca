"""Round trips: the text of each module of the other suites must give the same object as its bitcode."""

from dataclasses import replace
from pathlib import Path

import bitmill
from tests.suites import csmith, graphs, ir_signatures, programs, signatures, torture
from tests.suites.case import Case, Subject, Verdict
from tests.support.targets import Target
from tests.support.tools import call, llvm

_SUITES = (programs, torture, csmith, signatures, ir_signatures, graphs)


def printed(module: Path) -> bytes:
    """Return a module's text. LLVM 22 would upgrade one of LLVM 14, so that prints its own."""
    with bitmill.open(module) as opened:
        tool = "llvm-dis-14" if opened.producer.startswith("LLVM14") else llvm("llvm-dis")
    return call(tool, module, "-o", "-")


def _reference(module: Path, text: bytes) -> Path | bytes:
    """LLVM folds and merges the constants of another producer as it reads them, so its text is of another module."""
    with bitmill.open(module) as opened:
        return module if opened.producer.startswith("LLVM") else call(llvm("llvm-as"), "-o", "-", stdin=text)


def _judge(target: Target, subject: Subject, shrink_wrap: str, llvm_only: bool) -> tuple[Verdict, str]:
    for module in [] if llvm_only else subject.modules:
        text = printed(module)
        try:
            wanted = bitmill.compile(_reference(module, text), shrink_wrap=shrink_wrap)
        except bitmill.UnsupportedError as error:
            return Verdict.EXCLUDED, str(error)
        try:
            if bitmill.compile(text, shrink_wrap=shrink_wrap) != wanted:
                return Verdict.FAILED, f"the text gives another object\n{module}"
        except bitmill.Error as error:
            return Verdict.FAILED, f"{error}\n{module}"
    return Verdict.PASSED, ""


def cases(target: Target) -> list[Case]:
    return [
        replace(case, name=f"{suite.__name__.rpartition('.')[2]}-{case.name}", judge=_judge)
        for suite in _SUITES
        for case in suite.cases(target)
    ]
