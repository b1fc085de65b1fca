"""Csmith programs under gdb: each value that it prints must be the one that LLVM's unoptimised build has there.

A trap before each statement stops every build at the same moments, and unlike a call it leaves all registers in use.
The optimiser's own records are sometimes wrong, so a value also passes if `llc -O2` does not show the right one.
Of the real programs, LLVM checks the form of the DWARF.
"""

import json
import re
import tempfile
from functools import partial
from pathlib import Path

import bitmill
from tests.suites import csmith
from tests.suites.case import Case, Verdict
from tests.support.debugger import debug, verify
from tests.support.programs import PROGRAMS
from tests.support.reference import bitcode, llc
from tests.support.targets import Target
from tests.support.tools import ToolError, cached, digest

COUNT = 300
STOPS = 60
LEVELS = ("-O2", "-O1", "-O3", "-Os", "-O0")
SCRIPT = Path(__file__).parent / "probe.gdb"
UNREADABLE = "unreadable"  # in place of a value, as the script has it
TRAPS = {"x86_64": "int3; nop", "aarch64": "brk #0"}
STATEMENT = re.compile(r"(?<=[;{} ]\n)(?= +(?:if \(|for \([gpl]_|return |[gpl]_\d+[^;=]* [-+|&^]?= |\(\*))")

Probes = list[tuple[int, dict[str, int]]]


def cases(target: Target) -> list[Case]:
    real = [
        Case(f"{name}-{variant}", target, partial(program.bitcode, target, variant), _judge_form)
        for name, program in PROGRAMS.items()
        for variant in ("g", "O0-g")
        if target.is_host or not program.host_only
    ]
    return real + random_cases(target)


def random_cases(target: Target) -> list[Case]:
    return [
        Case(f"{number:04}", target, partial(_subject, target, number), _judge) for number in range(COUNT)
    ]


def _judge_form(target: Target, module: Path, shrink_wrap: str, llvm_only: bool) -> tuple[Verdict, str]:
    with tempfile.NamedTemporaryFile() as code:
        try:
            if not llvm_only:
                Path(code.name).write_bytes(bitmill.compile(module, shrink_wrap=shrink_wrap))
                verify(Path(code.name))
        except ToolError as error:
            return Verdict.FAILED, f"{error}\n{module}"
    return Verdict.PASSED, ""


def _subject(target: Target, number: int) -> tuple[Path, Path]:
    """Return the bitcode under test, and the unoptimised bitcode."""
    functions, main, rest = csmith.source(number).read_text().partition("\nint main")
    text = STATEMENT.sub(f'__asm__ volatile("{TRAPS[target.name]}" ::: "memory");', functions) + main + rest
    flags = "-w", "-I/usr/include/csmith", f"-gdwarf-{4 + number % 2}"
    clang = csmith.CLANGS[number % len(csmith.CLANGS)]
    tested = bitcode(target, text, *flags, LEVELS[number % len(LEVELS)], clang=clang)
    return tested, bitcode(target, text, *flags, "-O0", clang=clang)


def _probes(target: Target, code: Path) -> Probes:
    def record(path: Path) -> None:
        program = target.link(path.parent / "program", code)
        path.write_text(debug(target, program, [f"source {SCRIPT}", f"python probe({STOPS})"]))

    text = cached(f"expected/probes-{digest(code, SCRIPT, STOPS)}.txt", record).read_text()
    assert "Error" not in text, text[-500:]
    return [tuple(json.loads(line)) for line in re.findall(r"(?m)^PROBE (.*)", text)]


def _judge(
    target: Target, subject: tuple[Path, Path], shrink_wrap: str, llvm_only: bool
) -> tuple[Verdict, str]:
    tested, unoptimised = subject
    expected = _probes(target, llc(unoptimised, "-O0"))
    if llvm_only:
        return Verdict.PASSED, ""
    with tempfile.TemporaryDirectory() as scratch:
        code = Path(scratch, "code.o")
        code.write_bytes(bitmill.compile(tested, verify=True, shrink_wrap=shrink_wrap))
        verify(code)
        actual = _probes(target, code)
    if len(actual) != len(expected) or not actual:
        return Verdict.FAILED, f"{len(actual)} stops for {len(expected)}\n{tested}"
    for stop, ((_, found), (line, wanted)) in enumerate(zip(actual, expected, strict=True)):
        for name in [name for name, value in found.items() if value == UNREADABLE]:
            if _probes(target, llc(tested))[stop][1].get(name) != UNREADABLE:
                return Verdict.FAILED, f"stop {stop}, line {line}: gdb fails on {name}\n{tested}"
        for name in wanted if tested == unoptimised else found.keys() & wanted.keys():
            if found.get(name) != wanted[name] and _is_shown_rightly(
                target, tested, stop, name, wanted[name]
            ):
                reason = f"stop {stop}, line {line}: {name} is {found.get(name)}, not {wanted[name]}"
                return Verdict.FAILED, f"{reason}\n{tested}"
    return Verdict.PASSED, ""


def _is_shown_rightly(target: Target, module: Path, stop: int, name: str, value: int) -> bool:
    return _probes(target, llc(module))[stop][1].get(name) == value
