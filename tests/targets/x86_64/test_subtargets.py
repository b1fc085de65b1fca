"""Code uses no instruction that its processor lacks, and computes on every processor what LLVM's does."""

import re
import signal
from functools import cache
from pathlib import Path

import pytest

import bitmill
from bitmill.targets.x86_64.features import FEATURES
from tests.suites import chains
from tests.support.reference import bitcode, llc
from tests.support.targets import X86_64
from tests.support.tools import ToolError, call, llvm

KERNELS = Path(__file__).parents[3] / "benchmarks" / "kernels"
# Each has some extension without the one that usually comes with it.
PROCESSORS = [
    "x86-64",
    "core2",
    "penryn",
    "barcelona",
    "silvermont",
    "sandybridge",
    "ivybridge",
    "bdver2",
    "x86-64-v3",
]
EXTENSIONS = (
    "sse3 ssse3 sse4.1 sse4.2 avx avx2 fma f16c bmi bmi2 lzcnt popcnt movbe avx512f avx512bw avx512vl"
)


def loops(cpu):
    return bitcode(X86_64, KERNELS / "loops.c", "-O3", "-fno-math-errno", f"-march={cpu}")


@cache
def for_any_processor():
    """Return modules with wide vectors, and no word of the processor."""
    text = call(llvm("llvm-dis"), loops("x86-64-v3"), "-o", "-").decode()
    texts = [re.sub(r'"(target-cpu|target-features|tune-cpu)"=".*?"', "", text), chains.module_text(0)]
    return [bitcode(X86_64, text, language="ll") for text in texts]


def assemble_for(cpu, code, folder):
    """Put the disassembly through the GNU assembler, which rejects what the extensions that it is given lack."""
    (folder / "code.o").write_bytes(code)
    listing = call(
        X86_64.tool("objdump"), "-d", "--no-show-raw-insn", "--no-addresses", folder / "code.o"
    ).decode()
    lines = {
        line for line in re.findall(r"(?m)^\t([^#\n]*)", listing) if "<" not in line and "nop" not in line
    }
    lines = {
        line.replace("tzcnt", "rep bsf") for line in lines
    }  # as which it runs, where zero does not matter
    available = FEATURES.resolve(cpu.encode(), b"")
    allowed = [f".arch .{name}" for name in EXTENSIONS.split() if available & FEATURES.bits[name.encode()]]
    text = "\n".join([".arch generic64", *allowed, *lines, ""])
    call(X86_64.tool("as"), "-o", folder / "again.o", stdin=text.encode())


@pytest.mark.parametrize("cpu", [*PROCESSORS, "knl"])
def test_no_instruction_is_beyond_the_processor(cpu, tmp_path):
    for module in for_any_processor():
        assemble_for(cpu, bitmill.compile(module, cpu=cpu), tmp_path)


@pytest.mark.parametrize(
    ("cpu", "older"), [("penryn", "core2"), ("x86-64-v3", "bdver2"), ("knl", "x86-64-v3")]
)
def test_later_processors_get_later_instructions(cpu, older, tmp_path):
    with pytest.raises(ToolError, match="not supported|unsupported|bad register"):
        assemble_for(older, bitmill.compile(for_any_processor()[0], cpu=cpu), tmp_path)


def checksums(code, folder):
    program = X86_64.link(folder / "kernels", code, llc(bitcode(X86_64, KERNELS / "driver.c")), "-rdynamic")
    kernels = re.findall(r"(?m)^KERNEL\((\w+), (\w+),", (KERNELS / "loops.c").read_text())
    return {name: X86_64.run(program, name, type, "1") for name, type in kernels}


@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v2", "sandybridge", "x86-64-v3", "znver4"])
def test_vectorised_loops_agree_with_llvm(cpu, tmp_path):
    theirs = checksums(llc(loops(cpu)), tmp_path)
    if any(outcome.status == -signal.SIGILL for outcome in theirs.values()):
        pytest.skip("this machine cannot run LLVM's code")
    (tmp_path / "ours.o").write_bytes(bitmill.compile(loops(cpu), verify=True))
    ours = checksums(tmp_path / "ours.o", tmp_path)
    assert {name: ours[name].output for name in ours} == {name: theirs[name].output for name in theirs}
