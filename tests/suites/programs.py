"""Real programs: each workload in every variant of its bitcode, and Lua's own test suite."""

from functools import partial

from tests.suites.case import Case, Subject
from tests.support.programs import HELD_OUT, LUA, PROGRAMS, VARIANTS, Program
from tests.support.targets import Target

SCALE = 3
SECONDS = 300


def cases(target: Target) -> list[Case]:
    workloads = [
        Case(f"{program.name}-{variant}", target, partial(_workload, target, program, variant))
        for program in PROGRAMS.values()
        for variant in (["O2"] if program in HELD_OUT else VARIANTS)
        if target.is_host or not program.host_only
    ]
    own = [Case(f"lua-suite-{variant}", target, partial(_lua_suite, target, variant)) for variant in VARIANTS]
    return workloads + own


def _workload(target: Target, program: Program, variant: str) -> Subject:
    modules = program.modules(target, variant)
    return Subject(modules, program.libraries, program.arguments(SCALE), timeout=SECONDS, llc_flags=["-O0"])


def _lua_suite(target: Target, variant: str) -> Subject:
    return Subject(
        LUA.modules(target, variant),
        arguments=["-e", "_U=true", "all.lua"],
        cwd=LUA.folder / "third-party/lua54/testes",
        verdict_line="final OK !!!",
        timeout=SECONDS,
        llc_flags=["-O0"],
    )
