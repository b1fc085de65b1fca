"""bitmill's own executed instructions, by pass: steady where times drift. It needs a compiled build of this source."""

from argparse import Namespace
from collections import Counter

from benchmarks.measure import print_table
from benchmarks.phases import count_by_phase

SMALLEST_SHARE = 0.002  # of a row in some program


def run(options: Namespace) -> None:
    counts = {
        program.name: count_by_phase(program.bitcode(options.target, options.variant))
        for program in options.programs
    }
    rows = {}
    for phase, _ in sum(counts.values(), Counter()).most_common():
        if any(each[phase] >= SMALLEST_SHARE * each.total() for each in counts.values()):
            rows[phase] = {name: each[phase] for name, each in counts.items()}
    rows["the rest"] = {
        name: each.total() - sum(row[name] for row in rows.values()) for name, each in counts.items()
    }
    rows["total"] = {name: each.total() for name, each in counts.items()}
    millions = {phase: {name: count / 1e6 for name, count in row.items()} for phase, row in rows.items()}
    print_table(
        f"Millions of instructions executed ({options.target}, {options.variant} bitcode)",
        millions,
        mean=False,
    )
