"""Size and speed of the packed format beside xz, and the cost of compiling from it."""

import random
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import compile_command
from benchmarks.measure import BITMILL, Command, best_times, peak_memory, print_table
from benchmarks.modules import ManySqlites
from tests.support.reference import llc
from tests.support.tools import cached, call, llvm

XZ = ("xz", "-9e", "-T1", "-c")
_SQLITE_BYTES = 2_500_000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--memory", type=int, metavar="MB", help="only pack's peak, on modules about this large"
    )


def run(options: Namespace) -> None:
    if options.memory:
        _memory(options)
        return
    sizes, times = {}, {}
    with TemporaryDirectory() as scratch:
        for program in options.programs:
            module = program.bitcode(options.target, options.variant)
            sizes[program.name] = _sizes(module, Path(scratch))
            times[program.name] = _times(module, Path(scratch), options)
    print_table(f"Bytes of packed files ({options.variant} bitcode; xz is xz -9e of the bitcode)", sizes)
    print_table("Milliseconds on one core, whole process", times)


def _sizes(module: Path, folder: Path) -> dict[str, float]:
    call(*BITMILL, "pack", module, "-o", folder / "whole.mill")
    call(*BITMILL, "pack", "--strip", module, "-o", folder / "stripped.mill")
    whole, stripped = ((folder / f"{name}.mill").stat().st_size for name in ("whole", "stripped"))
    xz = len(call(*XZ, module))
    stripped_bitcode = call(*BITMILL, "unpack", folder / "stripped.mill", "-o", "-")
    return {
        "bitcode": module.stat().st_size,
        "xz": xz,
        "packed": whole,
        "stripped": stripped,
        "packed / xz": whole / xz,
        "stripped / xz": stripped / xz,
        "stripped / xz of stripped": stripped / len(call(*XZ, stdin=stripped_bitcode)),
        "packed / zstd -19": whole / len(call("zstd", "-19", "-c", module)),
        "stripped / xz of llc's object": stripped / len(call(*XZ, llc(module))),
    }


def _times(module: Path, folder: Path, options: Namespace) -> dict[str, float]:
    output = folder / "output"
    commands: dict[str, Command] = {
        "pack": [*BITMILL, "pack", module, "-o", output],
        "xz": [*XZ, module],
        "compile .bc": compile_command(module, output),
        "compile .mill": compile_command(folder / "whole.mill", output),
    }
    times = best_times(commands, options, cores=1)
    return {
        **times,
        "pack / xz": times["pack"] / times["xz"],
        ".mill / .bc": times["compile .mill"] / times["compile .bc"],
        "pack's peak MB": peak_memory(commands["pack"]),
    }


def _memory(options: Namespace) -> None:
    size, chance = options.memory * 1_000_000, random.Random(0)

    def variable(name: str, type: str, count: int, write: Callable[[], str]) -> Path:
        def make(output: Path) -> None:
            text = f'target triple = "{options.target.triple}"\n@data = global [{count} x {type}] {write()}'
            call(llvm("llvm-as"), "-o", output, stdin=text.encode())

        return cached(f"programs/{name}-{options.target}-{count}.bc", make)

    def string() -> str:
        return 'c"\\' + chance.randbytes(size).hex("\\") + '"'

    def array() -> str:
        return "[" + ", ".join([f"i64 {chance.getrandbits(20)}" for _ in range(size // 3)]) + "]"

    code = ManySqlites(name="huge", copies=max(size // _SQLITE_BYTES, 1))
    modules = {
        "Copies of SQLite": code.bitcode(options.target, options.variant),
        "One string of random bytes": variable("string", "i8", size, string),
        "One array of small i64": variable("array", "i64", size // 3, array),
    }
    rows = {}
    for name, module in modules.items():
        row = rows[name] = {"MiB": module.stat().st_size / (1 << 20)}
        for words in (["pack"], ["pack", "--strip"]):
            row[f"{' '.join(words)} / input"] = (
                peak_memory([*BITMILL, *words, module, "-o", "/dev/null"]) / row["MiB"]
            )
    print_table("Peak memory", rows, mean=False)
