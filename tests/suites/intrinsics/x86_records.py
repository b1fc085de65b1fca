"""What is kept in files about the table of x86 intrinsics: the manual's list, and what AVX-512's rows give.

Run as a program, on a processor with AVX-512, this writes both anew.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path

from bitmill.targets.x86_64.intrinsics.table import all_rows
from tests.suites.intrinsics.probes import run
from tests.suites.intrinsics.x86_rows import QUICK, batch, by_way
from tests.support import reference
from tests.support.targets import X86_64
from tests.support.tools import ROOT, digest

MANUAL = ROOT / "docs/x86-intrinsics.md"
MANUAL_HEAD = "| Feature | Intrinsics |"
ANSWERS = Path(__file__).with_name("avx512_answers.json")
_UNRECORDED = ("reciprocal", "dot")  # processors may estimate as they like, and VNNI keeps its instructions


def digests(compile: Callable[[Path], bytes]) -> dict[str, str]:
    """Sum up what the expanded rows of AVX-512 give, for each way."""
    found = {}
    for way, rows in by_way().items():
        if way not in _UNRECORDED and (rows := [row for row in rows if row.name.startswith(b"avx512")]):
            one = batch(rows, QUICK)
            results = zip(one.probes, run(X86_64, compile(one.module)), strict=True)
            kept = [(probe, records) for probe, records in results if "+avx512" in probe.name]
            found[way] = digest([[probe.canonical(record) for record in records] for probe, records in kept])
    return found


def manual() -> str:
    """Return the manual's list: the names for each feature, without their widths and overloaded types."""
    groups: dict[str, dict[str, None]] = {}
    for row in all_rows():
        name = re.sub(r"(\.(128|256|512|v\d+[if]\d+|i\d+))+$", "", row.name.decode())
        groups.setdefault(row.features.decode().replace("|", " or ").replace("+", " and "), {})[name] = None
    lines = [
        f"| {feature} | {' '.join(f'`{name}`' for name in names)} |" for feature, names in groups.items()
    ]
    return "\n".join([MANUAL_HEAD, "|---|---|", *lines, ""])


if __name__ == "__main__":
    MANUAL.write_text(MANUAL.read_text().partition(MANUAL_HEAD)[0] + manual())
    ANSWERS.write_text(
        json.dumps(digests(lambda module: reference.llc(module).read_bytes()), indent=0) + "\n"
    )
