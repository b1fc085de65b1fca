"""Size and speed of the packed format beside xz, and the cost of compiling from it."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.builds import compile_command
from benchmarks.measure import BITMILL, Command, best_times, peak_memory, print_table
from tests.support.reference import llc
from tests.support.tools import call

XZ = ("xz", "-9e", "-T1", "-c")


def run(options: Namespace) -> None:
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
