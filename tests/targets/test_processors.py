"""`cpu` is the processor of the functions that name none, and code that is run at once is for this machine."""

import re
import struct

import pytest

import bitmill
from bitmill.targets.aarch64 import host as aarch64_host
from bitmill.targets.aarch64.features import FEATURES as AARCH64_FEATURES
from bitmill.targets.x86_64 import host as x86_host
from bitmill.targets.x86_64.features import FEATURES as X86_FEATURES
from tests.support.reference import bitcode
from tests.support.targets import HOST, TARGETS, X86_64
from tests.support.tools import call, llvm

# A later processor, the baseline, an operation, and the instruction that only the later one has for it.
CASES = {
    "x86_64": ("haswell", "x86-64", "call i64 @llvm.ctpop.i64(i64 %x)", "popcnt"),
    "aarch64": ("neoverse-n1", "generic", "atomicrmw add ptr %p, i64 %x monotonic", "ldadd"),
}


def module(target):
    _, baseline, operation, _ = CASES[target.name]
    attributes = {"plain": "", "named": f'"target-cpu"="{baseline}"'}
    attributes["barred"] = '"target-features"="-popcnt"' if target == X86_64 else '"target-features"="-lse"'
    functions = [
        f"define i64 @{name}(i64 %x, ptr %p) {words} {{\n%r = {operation}\nret i64 %r\n}}"
        for name, words in attributes.items()
    ]
    return bitcode(target, "\n".join(functions), language="ll")


def functions_using(build, code):
    path = build.folder / "chosen.o"
    path.write_bytes(code)
    wanted = CASES[build.target.name][3]
    return [name for name in ("plain", "named", "barred") if wanted in str(build.instructions(path, name))]


def test_only_functions_that_name_no_processor_take_the_chosen_one(build):
    source, later = module(build.target), CASES[build.target.name][0]
    assert functions_using(build, bitmill.compile(source)) == []
    assert functions_using(build, bitmill.compile(source, cpu=later)) == ["plain"]
    assert call("bitmill", "compile", source, "--cpu", later, "-o", "-") == bitmill.compile(source, cpu=later)


def test_an_unknown_processor_is_refused(target):
    other = next(CASES[name][0] for name in CASES if name != target.name)
    with pytest.raises(bitmill.UnsupportedError, match=f"processor '{other}' for {target.name}"):
        bitmill.compile(module(target), cpu=other)


def test_native_is_refused_for_the_other_target():
    foreign = next(target for target in TARGETS.values() if not target.is_host)
    with pytest.raises(bitmill.UnsupportedError, match=f"a module for {foreign.name}"):
        bitmill.compile(module(foreign), cpu="native")


def test_native_has_what_clang_finds():
    host, table = (x86_host, X86_FEATURES) if HOST == X86_64 else (aarch64_host, AARCH64_FEATURES)
    flag = "-march=native" if HOST == X86_64 else "-mcpu=native"
    text = call(llvm("clang"), flag, "-S", "-emit-llvm", "-xc", "-", "-o", "-", stdin=b"void f(void) {}")
    theirs = table.resolve(*re.search(rb'"target-cpu"="(.*?)" "target-features"="(.*?)"', text).groups())
    ours = table.resolve(b"", b",".join(b"+" + name for name in host.host_features()))
    # The kernel hides random numbers where they are faulty, and clang guesses much of an AArch64 from its model.
    compared = ~(table.bits[b"rdrnd"] | table.bits[b"rdseed"]) if HOST == X86_64 else table.bits[b"crc"]
    assert ours & compared == theirs & compared


def test_features_that_need_hidden_registers_are_not_used():
    assert x86_host.features_named(b"fpu pni sse4_2 abm fma vaes avx512_vnni".split()) == [
        *(b"sse3", b"sse4.2", b"crc32", b"lzcnt")
    ]


def test_aarch64_capabilities_need_all_their_bits():
    vector = struct.pack("<6Q", 16, 1 << 3 | 1 << 7 | 1 << 8 | 1 << 22, 26, 1 << 14, 0, 0)
    assert aarch64_host.features_reported(vector) == [b"crc", b"lse", b"bf16"]
    everything = aarch64_host.features_reported(struct.pack("<4q", 16, -1, 26, -1))
    assert all(AARCH64_FEATURES.bits[name] for name in everything)


@pytest.mark.skipif(HOST != X86_64 or b"fma" not in x86_host.host_features(), reason="the baseline fuses too")
def test_run_and_load_default_to_this_machine():
    """The product is 1 - 2^-60, which only a fused operation keeps apart from 1."""
    source = bitcode(
        HOST,
        """
        @x = global double 0x3FF0000000400000
        @y = global double 0x3FEFFFFFFF800000
        define i32 @fuses() {
          %x = load double, ptr @x
          %y = load double, ptr @y
          %r = call double @llvm.fmuladd.f64(double %x, double %y, double -1.0)
          %t = fcmp one double %r, 0.0
          %n = zext i1 %t to i32
          ret i32 %n
        }
        @format = constant [3 x i8] c"%d\\00"
        declare i32 @printf(ptr, ...)
        define i32 @main() {
          %n = call i32 @fuses()
          call i32 (ptr, ...) @printf(ptr @format, i32 %n)
          ret i32 0
        }
        """,
        language="ll",
    )
    assert [bitmill.load(source).fuses(), bitmill.load(source, cpu="x86-64").fuses()] == [1, 0]
    assert [call("bitmill", "run", source), call("bitmill", "run", source, "--cpu", "x86-64")] == [b"1", b"0"]
