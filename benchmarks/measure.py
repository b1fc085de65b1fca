"""Time whole processes, and print tables of the results."""

import os
import resource
import shutil
import statistics
import time
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from tabulate import tabulate

from tests.support.tools import call

Command = Sequence[str | Path]
BITMILL = (shutil.which("bitmill") or "bitmill",)  # the installed command, as its users start it


def best_times(
    commands: Mapping[str, Command], options: Namespace, cores: int | Mapping[str, int] | None = None
) -> dict[str, float]:
    """Return each command's best time in milliseconds. The commands take turns, so that they share any noise.

    `cores` limits them all, or each by name.
    """
    clock = children_cpu_time if options.cpu_time else time.perf_counter
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(options.runs):
        for name, command in commands.items():
            with _pinned(cores[name] if isinstance(cores, Mapping) else cores):
                start = clock()
                call(*command)
                times[name].append(1000 * (clock() - start))
    return {name: min(samples) for name, samples in times.items()}


def peak_memory(command: Command) -> float:
    """Return a command's peak resident memory in MiB."""
    # GNU time is the go-between because a child's figure is never below its parent's size at the fork.
    with NamedTemporaryFile() as report:
        call("time", "-f", "%M", "-o", report.name, *command)
        return int(report.read()) / 1024


def print_table(title: str, rows: Mapping[str, Mapping[str, float]], mean: bool = True) -> None:
    """Print named rows as Markdown. A column with `/` in its name holds ratios, and gets a geometric mean."""
    columns = list(next(iter(rows.values())))
    lines = [[name, *(_format(column, row[column]) for column in columns)] for name, row in rows.items()]
    if mean and len(rows) > 1:
        means = {
            column: _format(column, statistics.geometric_mean(row[column] for row in rows.values()))
            for column in columns
            if "/" in column and all(row[column] > 0 for row in rows.values())
        }
        lines.append(["geometric mean", *(means.get(column, "") for column in columns)])
    alignment = ["left"] + ["right"] * len(columns)
    table = tabulate(lines, ["", *columns], tablefmt="pipe", colalign=alignment, disable_numparse=True)
    print(f"\n{title}\n\n{table}", flush=True)


def _format(column: str, value: float) -> str:
    if "/" in column:
        return f"{value:.3f}"
    return f"{value:,.0f}" if isinstance(value, int) or value >= 100 else f"{value:.1f}"


def children_cpu_time() -> float:
    """Return the seconds that finished child processes have run."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def _pinned(cores: int | None) -> Iterator[None]:
    """Keep this process, and so its children, on that many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
