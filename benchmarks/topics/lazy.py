"""`bitmill run --lazy`: the first output beside the usual run and lli's lazy JIT, a slow download, and warm speed.

Nothing comes from the cache. A short job is the least that a program can be asked to do, unless its row names another.
"""

import os
import re
import subprocess
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import bitmill
from benchmarks.measure import BITMILL, Command, print_table
from benchmarks.modules import HUGE
from tests.support import reference
from tests.support.lazily import helpers_of, wait_until
from tests.support.programs import LUA, QUICKJS, SQLITE, Program, merge
from tests.support.server import Reply, serving
from tests.support.targets import HOST
from tests.support.tools import cached_text, llvm

RUN = (*BITMILL, "run", "--no-cache")
DOWNLOAD_SECONDS = 2
PEER_SECONDS = 60  # after which its time is given as nan
SELECT = [":memory:", "SELECT 1 + 1"]
TABLE = [":memory:", "CREATE TABLE t(a, b); INSERT INTO t VALUES (1, 2), (3, 4); SELECT * FROM t WHERE a > 1"]
# Holds the program until its input ends, and reports the processor time that it takes from then on.
STOPWATCH = r"""
    #include <stdio.h>
    #include <time.h>
    #include <unistd.h>
    static clock_t start;
    __attribute__((constructor)) static void wait_for_start(void) {
        char byte;
        write(2, "ready\n", 6);
        while (read(0, &byte, 1) > 0);
        start = clock();
    }
    __attribute__((destructor)) static void report(void) { fprintf(stderr, "clock %ld\n", clock() - start); }"""


def add_arguments(parser: ArgumentParser) -> None:
    tables = ["start", "download", "warm"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables, help="default: all")


def run(options: Namespace) -> None:
    jobs = [
        (program, name, words) for program in options.programs for name, words in _short_jobs(program).items()
    ]
    if "start" in options.tables:
        many = [(HUGE, "ten SQLites", SELECT)] if SQLITE in options.programs else []
        rows = {
            name: _starts(program.whole(HOST), words, options.runs) for program, name, words in jobs + many
        }
        print_table("Time to the first output, in ms", rows, mean=False)
    if "download" in options.tables:
        rows = {name: _downloads(program.whole(HOST), words, options.runs) for program, name, words in jobs}
        title = f"Percent of a stripped file that is sent before the first output, in a {DOWNLOAD_SECONDS} s download"
        print_table(title, rows, mean=False)
    if "warm" in options.tables:
        rows = {program.name: _workloads(program, options.runs) for program in options.programs}
        print_table("Processor time of the workload once all is compiled, in ms", rows)


def _short_jobs(program: Program) -> dict[str, list[str]]:
    if program is SQLITE:
        return {"sqlite": SELECT, "sqlite, with a table": TABLE}
    if program is LUA:
        return {"lua": ["-e", "print(1)"]}
    script = [str(cached_text("1 + 1", ".js")), "1"]
    return {program.name: script if program is QUICKJS else program.arguments(1)}


def _first_output(command: Command) -> float:
    """Return the time of the first byte, by `time.perf_counter`, or NaN if the command fails before it."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        has_output = process.stdout.read(1)
        moment = time.perf_counter()
        process.terminate()
    return moment if has_output else float("nan")


def _starts(module: Path, words: list[str], runs: int) -> dict[str, float]:
    commands: dict[str, Command] = {
        "eager": [*RUN, module, "--", *words],
        "eager, -j 1": [*RUN, "-j", "1", module, "--", *words],
        "lazy": [*RUN, "--lazy", module, "--", *words],
        "lazy, -j 1": [*RUN, "--lazy", "-j", "1", module, "--", *words],
        "lli, lazy": ["timeout", str(PEER_SECONDS), llvm("lli"), "-jit-kind=orc-lazy", "-O0", module, *words],
    }
    samples: dict[str, list[float]] = {name: [] for name in commands}
    for turn in range(runs):
        for name, command in commands.items():
            if turn == 0 or not name.startswith("lli"):  # which takes seconds, or minutes
                start = time.perf_counter()
                samples[name].append(1000 * (_first_output(command) - start))
                wait_until(lambda: not helpers_of(module))
    times = {name: min(found) for name, found in samples.items()}
    return times | {
        "lazy / eager": times["lazy"] / times["eager"],
        "the same with -j 1 / eager": times["lazy, -j 1"] / times["eager, -j 1"],
    }


def _downloads(module: Path, words: list[str], runs: int) -> dict[str, float]:
    data, shares = bitmill.pack(module, strip=True), []
    for _ in range(runs):
        with serving(
            Reply(data=data, piece=1 << 9), megabits=8 * len(data) / DOWNLOAD_SECONDS / 1e6
        ) as server:
            moment = _first_output([*RUN, "--lazy", server.url, "--", *words])
            shares.append(100 * sum(size for sent, size in server.pieces if not sent > moment) / len(data))
    return {"KiB": len(data) >> 10, "percent": min(shares)}


def _workloads(program: Program, runs: int) -> dict[str, float]:
    module = merge(f"{program.name}-timed", [program.whole(HOST), reference.bitcode(HOST, STOPWATCH, "-w")])
    samples: dict[str, list[float]] = {"eager": [], "lazy": []}
    for _ in range(runs):
        for name, flags in (("eager", []), ("lazy", ["--lazy"])):
            command = [*RUN, *flags, module, "--", *program.arguments()]
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            ) as process:
                assert process.stderr is not None
                os.read(process.stderr.fileno(), len("ready\n"))
                wait_until(lambda: not helpers_of(module), seconds=600)
                (ticks,) = re.findall(rb"clock (\d+)", process.communicate()[1])
            samples[name].append(int(ticks) / 1000)
    times = {name: min(found) for name, found in samples.items()}
    return times | {"lazy / eager": times["lazy"] / times["eager"]}
