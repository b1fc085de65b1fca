"""Profilers, debuggers and signal handlers unwind from anywhere, so the tables hold at every instruction."""

import re
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import random_functions
from tests.support.stepper import step_through
from tests.support.tools import call

FRAMES = Path(__file__).with_name("frames.c")
FLAGS = [
    "-O0",
    "-fomit-frame-pointer",
    "-fno-omit-frame-pointer",
    "-fstack-protector-all -fstack-clash-protection",
]


def assert_steps_like_llvm(build, module, driver, **options):
    """The stepper itself checks the unwinding. LLVM's build is run plainly, for the results."""
    calls = step_through(build, build.bitmill(module, **options), driver)
    plain = '#define STEP(label, f, ...) printf("%ld\\n", ((long (*)())f)(__VA_ARGS__))\n#include <stdio.h>\n'
    expected = build.run(build.llc(module), build.native(plain + driver, "-w"))
    assert [str(call.result) for call in calls.values()] == expected.output.split()


@pytest.mark.parametrize("flags", FLAGS)
def test_every_kind_of_frame_unwinds_at_every_instruction(build, flags):
    names = re.findall(r"word (\w+)\(word \w+[^;]*?\) \{", FRAMES.read_text())
    steps = [
        f'STEP("{name}/{a}", {name}, {a}l, 2l, 3l, 4l, 5l, 6l, 7l, 8l);'
        for name in names
        for a in (0, 1, 2, 7)
    ]
    declarations = "".join(f"long {name}();" for name in names)
    driver = f"{random_functions.HELPERS}{declarations} int main(void) {{ {''.join(steps)} }}"
    assert len(names) == 10
    assert_steps_like_llvm(build, build.bitcode(FRAMES, "-fPIC", *flags.split()), driver)


@pytest.mark.parametrize(
    ("seed", "flag", "mode"),
    [
        (1, "-fomit-frame-pointer", "separate"),
        (2, "-fomit-frame-pointer", "separate"),
        (3, "-fno-omit-frame-pointer", "separate"),
        (4, "-fomit-frame-pointer", "whole"),
        (5, "-fomit-frame-pointer", "none"),
    ],
)
def test_random_functions_unwind_at_every_instruction(build, seed, flag, mode):
    arguments = ", ".join(f"arguments[{index}]" for index in range(random_functions.ARGUMENTS))
    driver = random_functions.driver(15, 4, f"STEP(label, function, {arguments})")
    module = build.bitcode(random_functions.functions(seed, 15), "-w", "-ffp-contract=off", flag)
    assert_steps_like_llvm(build, module, driver, shrink_wrap=mode)


def test_stepper_notices_a_save_that_the_tables_omit(build):
    code = {
        "x86_64": "push %rbx; .cfi_def_cfa_offset 16; xor %ebx, %ebx; pop %rbx; .cfi_def_cfa_offset 8",
        "aarch64": "mov x9, x19; mov x19, 0; mov x19, x9",
    }[build.target.name]
    source = f'__asm__(".text; .globl f; f: .cfi_startproc; {code}; ret; .cfi_endproc");'
    with pytest.raises(AssertionError, match=r"does not recover \['(rbx|x19)'\]"):
        step_through(build, build.native(source), 'void f(void); int main(void) { STEP("f", f, 0); }')


def test_gdb_shows_a_backtrace_through_shrink_wrapped_frames(build):
    source = """
        #define KEEP __attribute__((noinline))
        volatile long sink;
        KEEP long innermost(long x) { if (x == 3) __builtin_trap(); return x; }
        KEEP static long middle(long x) {
          if (__builtin_expect(x != 2, 1)) return x;
          long before = sink;
          return innermost(x + 1) * before + x;
        }
        KEEP long outermost(long x) { volatile char area[x + 100]; area[x] = middle(x + 1); return area[1]; }
        int main(int argc, char **argv) { return outermost(argc) + 1; }
    """
    executable = build.link(build.bitmill(build.bitcode(source, "-fomit-frame-pointer")))
    frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(\w+) \(", backtrace(build.target, executable), re.MULTILINE)
    assert frames == ["innermost", "middle", "outermost", "main"]


def backtrace(target, executable):
    """Run a program under gdb until it stops. A foreign one runs in qemu, which gdb reaches by a socket file."""
    gdb = ["gdb-multiarch", "-nx", "-batch", "-iex", f"set sysroot {target.sysroot}", executable]
    if target.is_host:
        return call(*gdb, "-ex", "run", "-ex", "backtrace").decode()
    folder = executable.parent
    with subprocess.Popen([*target.emulator, "-g", "gdb.socket", executable], cwd=folder) as emulator:
        try:
            while not (folder / "gdb.socket").exists() and emulator.poll() is None:
                time.sleep(0.01)
            return call(
                *gdb, "-ex", "target remote gdb.socket", "-ex", "continue", "-ex", "backtrace", cwd=folder
            ).decode()
        finally:
            emulator.kill()
