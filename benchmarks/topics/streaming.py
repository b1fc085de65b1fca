"""Time from a URL to the finished object on slow and fast links, beside downloading for llc.

The peer is `curl | xz -d | llc -O0` on the bitcode under `xz -9e`. The server shares this machine's cores.
"""

import shlex
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import bitmill
from benchmarks.builds import compile_command
from benchmarks.measure import Command, best_times, print_table
from tests.support.reference import llc_command
from tests.support.server import Reply, serving
from tests.support.tools import cached, call, digest

PEER = "xz and llc -O0"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--megabits", type=float, nargs="+", default=[10, 100, 1000], help="the links' speeds"
    )


def run(options: Namespace) -> None:
    totals, remainders = {}, {}
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "output.o")
        for program in options.programs:
            module = program.bitcode(options.target, options.variant)
            local = best_times({"": compile_command(module, output, "-j", "1")}, options, cores=1)[""]
            forms = _forms(module)
            for megabits in options.megabits:
                measure = partial(_measure, output=output, megabits=megabits, runs=options.runs)
                times = {name: measure(compile_command, reply) for name, reply in forms.items()}
                peer, _ = measure(_peer, Reply(data=_compressed(module)))
                row = f"{program.name}, {megabits:g} Mbit/s"
                totals[row] = {name: total for name, (total, _) in times.items()} | {PEER: peer}
                totals[row] |= {f"peer / {name}": peer / total for name, (total, _) in times.items()}
                remainders[row] = {name: rest for name, (_, rest) in times.items()} | {"local": local}
                remainders[row] |= {f"{name} / local": rest / local for name, (_, rest) in times.items()}
    print_table("From the command's start to the finished object, in ms", totals, mean=False)
    print_table(
        "From the last byte to the exit, in ms, beside a local compile on one core", remainders, mean=False
    )


def _forms(module: Path) -> dict[str, Reply]:
    return {
        "stock": Reply(data=module.read_bytes()),
        "streamable": Reply(data=bitmill.pack(module, bitcode=True), ranges=False),
        "stripped": Reply(data=bitmill.pack(module, strip=True), ranges=False),
    }


def _compressed(module: Path) -> bytes:
    name = f"programs/{module.stem}-{digest(module)}.bc.xz"
    return cached(name, lambda output: output.write_bytes(call("xz", "-9e", "-c", module))).read_bytes()


def _peer(url: str, output: Path) -> Command:
    return ["sh", "-c", f"curl -sSf {url} | xz -d | {shlex.join([*llc_command('-O0'), '-o', str(output)])}"]


def _measure(
    command: Callable[[str, Path], Command], reply: Reply, output: Path, megabits: float, runs: int
) -> tuple[float, float]:
    """Return the least total time and the least time after the last byte."""
    totals, remainders = [], []
    with serving(reply, megabits=megabits) as server:
        for _ in range(runs):
            start = time.perf_counter()
            call(*command(server.url, output))
            end = time.perf_counter()
            totals.append(end - start)
            remainders.append(end - server.last_byte_time)
    return 1000 * min(totals), 1000 * min(remainders)
