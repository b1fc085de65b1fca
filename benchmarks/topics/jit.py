"""`bitmill.load` as a JIT, within one process: text to first result, calls, and unloading, beside llvmlite, ctypes and numba."""

import ctypes
import itertools
import time
import timeit
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from pathlib import Path

import llvmlite.binding as llvmlite
import numba
import numpy

import bitmill
from benchmarks.measure import print_table
from tests.support.numba_kernels import KERNELS, recompiled

CALLED = """
define i64 @f(i64 %x) { ret i64 %x }
define double @first(ptr %p) { %x = load double, ptr %p  ret double %x }
declare i64 @python(i64)
define i64 @back(i64 %x) { %r = call i64 @python(i64 %x)  ret i64 %r }
"""
PARTS = ("first", "calls", "rounds", "numba")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--only", choices=PARTS, help="measure one part")
    parser.add_argument("--rounds", type=int, default=100_000, help="of load, call and close")


def run(options: Namespace) -> None:
    for name, part in zip(PARTS, (first_results, calls, rounds, kernels), strict=True):
        if options.only in (None, name):
            part(options)


def module(size: int, seed: int) -> str:
    """Return a loop of `size` instructions, which differs for each seed."""
    operations = itertools.cycle(["mul", "add", "xor", "sub", "lshr", "or"])
    steps = size - 7
    body = "".join(
        f"  %v{i + 1} = {next(operations)} i64 %v{i}, {'%i' if i % 2 else i + 3}\n" for i in range(steps)
    )
    return (
        f"define i64 @f(i64 %n) {{\nentry:\n  br label %loop\nloop:\n  %i = phi i64 [0, %entry], [%next, %loop]\n"
        f"  %v0 = phi i64 [{seed}, %entry], [%v{steps}, %loop]\n{body}  %next = add i64 %i, 1\n"
        f"  %more = icmp slt i64 %next, %n\n  br i1 %more, label %loop, label %done\ndone:\n  ret i64 %v{steps}\n}}\n"
    )


def with_bitmill(text: str) -> tuple[int, float]:
    """Return the result, and the seconds until it came. Unloading is not counted."""
    start = time.perf_counter()
    with bitmill.load(text=text) as lib:
        return lib.f(3), time.perf_counter() - start


def with_llvmlite(text: str) -> tuple[int, float]:
    """An engine owns its target machine, so each needs a new one."""
    start = time.perf_counter()
    machine = llvmlite.Target.from_default_triple().create_target_machine(opt=0)
    with llvmlite.create_mcjit_compiler(llvmlite.parse_assembly(text), machine) as engine:
        engine.finalize_object()
        function = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(engine.get_function_address("f"))
        return function(3), time.perf_counter() - start


def best(work: Mapping[str, Callable[[], float]], options: Namespace) -> dict[str, float]:
    """Return each one's least figure. They take turns."""
    samples = [{name: measure() for name, measure in work.items()} for _ in range(options.runs)]
    return {name: min(sample[name] for sample in samples) for name in work}


def first_results(options: Namespace) -> None:
    llvmlite.initialize_native_target()
    llvmlite.initialize_native_asmprinter()
    rows = {}
    for size in (15, 50):
        texts = [module(size, seed) for seed in range(50)]
        assert with_bitmill(texts[1])[0] == with_llvmlite(texts[1])[0]

        def each(
            compile: Callable[[str], tuple[int, float]], texts: list[str] = texts
        ) -> Callable[[], float]:
            return lambda: 1e6 * sum([compile(text)[1] for text in texts]) / len(texts)

        times = best({"bitmill": each(with_bitmill), "MCJIT -O0": each(with_llvmlite)}, options)
        rows[f"{size} instructions"] = times | {"bitmill / MCJIT": times["bitmill"] / times["MCJIT -O0"]}
    print_table("From text to the first result, in µs", rows, mean=False)


def calls(options: Namespace) -> None:
    prototype = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
    lib = bitmill.load(text=CALLED, symbols={"python": abs})
    dll = ctypes.CDLL(None)
    dll.f = prototype(lib.f.address)
    scope = {
        "lib": lib,
        "through_ctypes": bitmill.load(text=CALLED, symbols={"python": prototype(abs)}),
        "dll": dll,
        "first": numba.njit(lambda values: values[0]),
        "array": numpy.ones(10),
    }
    pairs = {
        "`lib.f(1)`, beside ctypes": ("lib.f(1)", "dll.f(1)"),
        "A NumPy array, beside numba": ("lib.first(array)", "first(array)"),
        "A call and a callback, beside a ctypes callback": ("lib.back(1)", "through_ctypes.back(1)"),
    }

    def each(statement: str) -> Callable[[], float]:
        return lambda: 1e9 * min(timeit.repeat(statement, number=20_000, globals=scope)) / 20_000

    rows = {}
    for name, (ours, theirs) in pairs.items():
        times = best({"bitmill": each(ours), "peer": each(theirs)}, options)
        rows[name] = times | {"bitmill / peer": times["bitmill"] / times["peer"]}
    print_table("Calls, in ns", rows, mean=False)


def rounds(options: Namespace) -> None:
    rows, step = {}, options.rounds // 5
    for first in range(0, options.rounds, step):
        start = time.process_time()
        for seed in range(first, first + step):
            with_bitmill(module(15, seed))
        rows[f"{first + step:,} rounds"] = {
            "µs each": 1e6 * (time.process_time() - start) / step,
            "resident KiB": int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]),
            "mappings": len(Path("/proc/self/maps").read_text().splitlines()),
        }
    print_table("Load, call and close", rows, mean=False)


def kernels(options: Namespace) -> None:
    entry, rows = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object, ctypes.c_void_p), {}
    for function, arguments in KERNELS.items():
        compiled, address = recompiled(function, arguments)
        assert numpy.array_equal(entry(address)(None, arguments, None), compiled(*arguments))
        text = compiled.inspect_llvm(compiled.signatures[0])
        machine = llvmlite.Target.from_default_triple().create_target_machine(opt=2)
        work = {
            "bitmill": lambda text=text: bitmill.compile(text=text),
            "llvmlite -O2": lambda text=text, machine=machine: machine.emit_object(
                llvmlite.parse_assembly(text)
            ),
        }
        times = best(
            {name: lambda do=do: 1e3 * timeit.timeit(do, number=1) for name, do in work.items()}, options
        )
        rows[function.__name__] = times | {"llvmlite / bitmill": times["llvmlite -O2"] / times["bitmill"]}
    print_table("numba's IR, checked against numba's results: text to object in ms", rows)
