"""Other suites' programs under `--lazy`: on demand alone, with workers, and from a server that stalls or fails."""

import random
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import bitmill
from tests.suites import programs, torture
from tests.suites.case import ADDRESS, Case, Subject, Verdict, expected
from tests.support.lazily import AHEAD, NOT_STARTED, ON_DEMAND, outcome_of, start_lazily
from tests.support.programs import merge
from tests.support.server import Reply, serving
from tests.support.targets import Outcome, Target

WAYS = ("demand", "ahead", "stalling", "failing")


def cases(target: Target) -> list[Case]:
    found = [(case, way) for case in programs.cases(target) for way in WAYS]
    found += [(case, "demand") for case in torture.cases(target)]
    return [
        replace(case, name=f"{case.name}-{way}", judge=partial(_judge, way, case.name)) for case, way in found
    ]


def run_from_server(module: Path, seed: object, fails: bool, start) -> Outcome:
    """Serve a stripped module, which stalls at one random place and perhaps breaks off for good at another."""
    data, chooser = bitmill.pack(module, strip=True), random.Random(str(seed))
    hold, end = sorted(chooser.randrange(len(data)) for _ in range(2))
    replies = [Reply(data=data, hold_at=hold, reset_at=end), Reply(status=404) if fails else Reply(data=data)]
    with serving(*replies) as server:
        (timer := threading.Timer(chooser.uniform(0.2, 1), server.release.set)).start()
        outcome = start(server.url)
        timer.cancel()
    return outcome


def is_failed_download(outcome: Outcome) -> bool:
    """Whether a program did not start, or ended with the one line."""
    lines = [line for line in outcome.stderr.splitlines() if "bitmill: " in line]
    return outcome.status == NOT_STARTED or (outcome.status == 1 and len(lines) == 1 and "404" in lines[0])


def _judge(
    way: str, seed: str, target: Target, subject: Subject, _: str, llvm_only: bool
) -> tuple[Verdict, str]:
    wanted = expected(target, subject)
    if wanted.status != 0 or llvm_only:
        return Verdict.EXCLUDED if wanted.status != 0 else Verdict.PASSED, str(wanted)
    module = merge("lazy", subject.modules) if len(subject.modules) > 1 else subject.modules[0]

    def start(source: object) -> Outcome:
        jobs = ON_DEMAND if way == "demand" else AHEAD
        process = start_lazily(source, *subject.arguments, jobs=jobs, cwd=subject.cwd)
        return outcome_of(process, subject.timeout + 60)

    is_local = way in ("demand", "ahead")
    outcome = start(module) if is_local else run_from_server(module, seed, way == "failing", start)
    if way == "failing" and is_failed_download(outcome):
        return Verdict.PASSED, ""
    if outcome.status == NOT_STARTED:
        return Verdict.REFUSED, f"it does not start before it is compiled\n{module}"
    if subject.verdict_line and subject.verdict_line in outcome.stdout.splitlines():
        outcome = replace(outcome, stdout=subject.verdict_line)
    if replace(outcome, stdout=ADDRESS.sub("ADDRESS", outcome.stdout)) == wanted:
        return Verdict.PASSED, ""
    return Verdict.FAILED, f"status {outcome.status}: {outcome.stderr[-300:]!r}\n{module}"
