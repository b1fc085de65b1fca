"""Whole projects build through the `ld.bitmill` on the path, in debug and release, and pass their own tests."""

import os
import tempfile
from functools import partial
from pathlib import Path

from tests.suites.case import Case, Verdict
from tests.support.projects import LEVELS, PROJECTS, Project, Workspace
from tests.support.targets import Target
from tests.support.tools import ToolError


def cases(target: Target) -> list[Case]:
    names = [(name, level) for name in PROJECTS for level in LEVELS if target.is_host]
    return [
        Case(f"{name}-{level}", target, partial(PROJECTS.get, name), partial(judge, level))
        for name, level in names
    ]


def judge(
    level: str, target: Target, project: Project, shrink_wrap: str, llvm_only: bool
) -> tuple[Verdict, str]:
    """Build and test, and check that bitmill did compile."""
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(project, level, not llvm_only, Path(scratch), len(os.sched_getaffinity(0)))
        try:
            for step in (workspace.configure, workspace.build, workspace.test):
                step()
        except ToolError as error:
            return Verdict.EXCLUDED if llvm_only else Verdict.FAILED, str(error)
        if not llvm_only and len(_objects_in(Path(scratch))) < 4:
            return Verdict.FAILED, "next to nothing went through ld.bitmill"
    return Verdict.PASSED, ""


def _objects_in(scratch: Path) -> list[Path]:
    return [path for path in scratch.glob("cache/code-*/*") if path.read_bytes().startswith(b"\x7fELF")]
