"""Branch protection, reserved registers and later atomics: what a function asks for holds when it runs."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

import bitmill
from tests.support import random_functions
from tests.support.stepper import step_through
from tests.support.tools import call

EXECUTION = Path(__file__).parents[2] / "execution"


def emulated_status(build, executable):
    """The host may lack BTI and PAC, but qemu's `max` processor has both."""
    command = ["qemu-aarch64", "-cpu", "max", "-L", build.target.sysroot, executable]
    return subprocess.run(command, cwd=executable.parent, capture_output=True, check=False).returncode


# The C library's start-up code has no landing pads, and one such object turns enforcement off.
INDIRECT = """
    typedef long (*function)(long);
    static long twice(long x) { return 2 * x; }
    function volatile pointer = twice;
    __attribute__((noinline)) long by_tail_call(function f, long x) { return f(x); }
    __attribute__((noinline)) long by_table(long x) {
      switch (x) { case 0: return pointer(1); case 1: return pointer(5) + 1; case 2: return x * pointer(7);
                   case 3: return -pointer(2); case 4: return pointer(x) ^ 9; default: return 0; }
    }
    __attribute__((noinline)) long by_label(long x) {
      static void *const labels[] = {&&even, &&odd};
      goto *labels[x & 1];
      even: return pointer(x) + 1;
      odd: return x;
    }
    void _start(void) {
      long sum = by_tail_call(pointer, 3);
      for (volatile long x = 0; x < 6; x++) sum += by_table(x) + by_label(x);
      sum += ((function)((char *)pointer + SKIP))(1);
      register long status __asm__("x0") = sum, number __asm__("x8") = 93;
      __asm__ volatile("svc 0" : : "r"(status), "r"(number));
    }
"""


@pytest.mark.parametrize("protection", ["bti", "standard"])
@pytest.mark.parametrize(("skip", "status"), [(0, 70), (4, -signal.SIGILL)])
def test_indirect_branches_land_only_on_marked_targets(build, protection, skip, status):
    code = build.bitmill(build.bitcode(INDIRECT, f"-mbranch-protection={protection}", f"-DSKIP={skip}"))
    assert emulated_status(build, build.link(code, "-nostdlib", "-static")) == status


@pytest.mark.parametrize("clang", [14, 22])
@pytest.mark.parametrize(
    ("protection", "survives"), [("none", True), ("pac-ret", False), ("pac-ret+leaf", False)]
)
def test_signed_return_address_cannot_be_replaced(build, clang, protection, survives):
    """A signature has few bits, and a forgery may be lucky once: there are four in a row."""
    source = """
        void replace(void **record);
        long victim(long x) { if (x) replace(__builtin_frame_address(0)); return x; }
    """
    driver = """
        long victim(long);
        void replace(void **record) { record[1] = (void *)((long)record[1] & 0xffffffffffff); }
        int main(void) { return victim(0) + victim(1) + victim(1) + victim(1) + victim(1) - 4; }
    """
    code = build.bitmill(build.bitcode(source, f"-mbranch-protection={protection}", clang=clang))
    assert (emulated_status(build, build.link(code, build.native(driver))) == 0) == survives


@pytest.mark.parametrize("protection", ["standard", "pac-ret+leaf"])
def test_signed_frames_unwind_at_every_instruction(build, protection):
    arguments = ", ".join(f"arguments[{index}]" for index in range(random_functions.ARGUMENTS))
    driver = random_functions.driver(8, 3, f"STEP(label, function, {arguments})")
    module = build.bitcode(random_functions.functions(6, 8), "-w", f"-mbranch-protection={protection}")
    calls = step_through(build, build.bitmill(module), driver)
    assert any(step.instruction == "paciasp" for one in calls.values() for step in one.steps)


def test_return_address_has_no_signature(build):
    source = "void *where(void) { return __builtin_return_address(0); }"
    driver = "void *where(void); int main(void) { return (unsigned long)(where() - (void *)main) > 100; }"
    code = build.bitmill(build.bitcode(source, "-mbranch-protection=pac-ret+leaf"))
    assert emulated_status(build, build.link(code, build.native(driver))) == 0


def test_reserved_registers_are_left_alone(build):
    def mentions(*flags):
        code = build.bitmill(build.bitcode(EXECUTION / "programs/register_pressure.c", *flags))
        return set(re.findall(r"\b[wx](9|18|20)\b", call(build.target.tool("objdump"), "-d", code).decode()))

    assert mentions() == {"9", "18", "20"}
    assert mentions("-ffixed-x9", "-ffixed-x18", "-ffixed-x20") == set()


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("-ffixed-x3", r"\+reserve-x3"),
        ("-fcall-saved-x9", "call-saved"),
        ("-mgeneral-regs-only", "-fp-armv8|-neon"),
        ("-mstrict-align", "strict-align"),
        ("-mharden-sls=all", "harden-sls"),
        ("-mbranch-protection=pac-ret+b-key", "b-key"),
        ("-mbranch-protection=pac-ret+pc", "pauth-lr"),
        ("-Xclang -fptrauth-returns", "ptrauth"),
        ("-mtp=el1", "tpidr-el1"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(build, flags, named):
    module = build.bitcode("void g(void); int f(void) { g(); return 1; }", *flags.split())
    with pytest.raises(bitmill.UnsupportedError, match=named):
        build.bitmill(module)


ORDERINGS = """
    #define RELAXED __ATOMIC_RELAXED
    long load(long *p) { return __atomic_load_n(p, __ATOMIC_ACQUIRE); }
    void store(long *p) { __atomic_store_n(p, 0, __ATOMIC_SEQ_CST); }
    long count(long *p) { return __atomic_fetch_add(p, 1, RELAXED); }
    long release(long *p) { return __atomic_fetch_or(p, 1, __ATOMIC_RELEASE); }
    long lock(long *p, long old) { return __atomic_compare_exchange_n(p, &old, 1, 0, __ATOMIC_ACQUIRE, RELAXED); }
    long swap(long *p) { return __atomic_exchange_n(p, 1, __ATOMIC_SEQ_CST); }
"""


@pytest.mark.parametrize(
    ("architecture", "expected"),
    [
        ("armv8-a", "ldar; stlr; ldxr stxr; ldxr stlxr; ldaxr stxr; ldaxr stlxr"),
        ("armv8.1-a", "ldar; stlr; ldadd; ldsetl; casa; swpal"),
    ],
)
def test_atomics_have_their_orderings(build, architecture, expected):
    """An emulator on a strongly ordered host would not notice one missing."""
    code = build.bitmill(build.bitcode(ORDERINGS, f"-march={architecture}"))
    listings = [build.instructions(code, name) for name in re.findall(r"(\w+)\(long \*p", ORDERINGS)]
    assert "; ".join(" ".join(line.split()[0] for line in one if "[" in line) for one in listings) == expected


def test_single_instruction_atomics_agree_with_llvm(build):
    build.agree(build.bitcode(EXECUTION / "programs/atomics.c", "-march=armv8.1-a"), "-latomic")
