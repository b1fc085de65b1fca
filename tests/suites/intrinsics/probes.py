"""Run a module of probes as bitmill and as `llc` compile it, and compare every result.

A probe is a function that calls one intrinsic: see `driver.c`. One whose reference code is an illegal instruction on
this machine, or under qemu, is only compiled.
"""

import signal
import struct
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isclose
from pathlib import Path

import bitmill
from tests.suites.case import Verdict
from tests.suites.intrinsics import inputs
from tests.support import reference
from tests.support.targets import Target
from tests.support.tools import cached, digest

DRIVER = Path(__file__).with_name("driver.c")
CHECKSUM = 8
MOST_REPORTS = 40

Results = list[bytes] | signal.Signals  # a record for each round


@dataclass(frozen=True)
class Probe:
    """One call, and how near its result must be."""

    name: str
    floats: int = 0  # if any NaN may stand for another: the size of the result's lanes
    tolerance: float = 0  # relative, for such lanes

    def canonical(self, record: bytes) -> object:
        """Return what a record has in common with all that stand for it."""
        return (repr(self._lanes(record)), record[-CHECKSUM:]) if self.floats else record

    def agree(self, ours: bytes, theirs: bytes) -> bool:
        if ours == theirs or self.canonical(ours) == self.canonical(theirs):
            return True
        if not self.tolerance:
            return False
        pairs = zip(self._lanes(ours), self._lanes(theirs), strict=True)
        return all(repr(a) == repr(b) or isclose(a, b, rel_tol=self.tolerance) for a, b in pairs)

    def _lanes(self, record: bytes) -> tuple[float, ...]:
        count = (len(record) - CHECKSUM) // self.floats
        return struct.unpack_from(f"<{count}{inputs.FLOAT_FORMATS[self.floats][0]}", record)


@dataclass(frozen=True)
class Batch:
    """A module that defines `probes` and `probe_count`."""

    module: Path
    probes: Sequence[Probe]
    faults: Sequence[str] = ()  # found in making it


def run(target: Target, code: bytes) -> list[Results]:
    """Return what each probe in an object gives."""
    data = b"".join(b"".join(slots) for slots in inputs.rounds())
    arguments = cached(f"intrinsics/inputs-{digest(data)}", lambda path: path.write_bytes(data))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "probes.o").write_bytes(code)
        driver = reference.llc(reference.bitcode(target, DRIVER, "-fPIC"))
        outcome = target.run(target.link(folder / "driver", driver, folder / "probes.o"), arguments, "output")
        assert outcome.status == 0, outcome
        return list(_parse((folder / "output").read_bytes()))


def _parse(output: bytes) -> Iterator[Results]:
    position = 0
    while position < len(output):
        (size,) = struct.unpack_from("<i", output, position)
        start = position + 4
        position = start + max(size, 0) * inputs.ROUNDS
        yield (
            [output[n : n + size] for n in range(start, position, size)]
            if size > 0
            else signal.Signals(-size)
        )


def difference(probe: Probe, ours: Results, theirs: Results) -> str:
    """Describe the first round on which two builds of a probe disagree, if there is one."""
    if ours == theirs and isinstance(ours, list):
        return ""
    if not isinstance(ours, list) or not isinstance(theirs, list):
        return f"{probe.name}: {'llc' if isinstance(ours, list) else 'bitmill'}'s code raises a signal"
    for slots, one, other in zip(inputs.rounds(), ours, theirs, strict=True):
        if not probe.agree(one, other):
            size = max(len(one) - CHECKSUM, 16)
            rows = [(f"slot {n}", slot[:size]) for n, slot in enumerate(slots[:4])]
            rows += [("bitmill", one), ("llc", other)]
            return "\n  ".join([probe.name, *(f"{label:8}{data.hex(' ', -4)}" for label, data in rows)])
    return ""


def judge(target: Target, batch: Batch, shrink_wrap: str, llvm_only: bool) -> tuple[Verdict, str]:
    """Give the verdict on a batch."""
    wanted = reference.llc(batch.module).read_bytes()
    if llvm_only:
        return Verdict.PASSED, ""
    try:
        code = bitmill.compile(batch.module, verify=True, shrink_wrap=shrink_wrap)
    except Exception as error:  # noqa: BLE001 - these are all to be compiled, so a refusal fails too
        return Verdict.FAILED, f"{error!r}\n{batch.module}"
    results = zip(batch.probes, run(target, code), run(target, wanted), strict=True)
    reports = [difference(probe, ours, theirs) for probe, ours, theirs in results if theirs != signal.SIGILL]
    faults = [report for report in [*batch.faults, *reports] if report]
    if faults:
        return Verdict.FAILED, "\n".join([*faults[:MOST_REPORTS], f"{len(faults)} in {batch.module}"])
    unrun = len(batch.probes) - len(reports)
    return Verdict.PASSED, f"{unrun} of {len(batch.probes)} cannot run here" if unrun else ""
