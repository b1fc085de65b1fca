"""The stack protector guards the functions that LLVM's does, lays them out alike, and checks at the same exits."""

import re
import signal

import pytest

from tests.support.targets import X86_64
from tests.support.tools import call, llvm

LOCALS = {
    "nothing": "",
    "scalar": "volatile int x = n; n = x;",
    "escapes": "int x; use(&x);",
    "stored": "int x; kept = &x; use(0);",
    "member": "struct { long a, b; } x; use(&x.b);",
    "in_bounds": "volatile struct { long a, b; } x; x.b = n; n = x.b;",
    "indexed": "volatile struct { long a, b; } x; (&x.a)[n] = n;",
    "overread": "volatile int x = n; n = *(volatile long *)&x;",
    "few_characters": "char x[7]; use(x);",
    "characters": "char x[8]; use(x);",
    "many_characters": "char x[40]; use(x);",
    "numbers": "int x[40]; use(x);",
    "rows": "char x[9][9]; use(x);",
    "nested": "struct { int a; struct { char b[20]; } c; } x; use(&x);",
    "variable": "int x[n]; use(x);",
    "allocated": "use(__builtin_alloca(4));",
    "scratch": '_Pragma("STDC FENV_ACCESS ON") n = n / 3.0;',
}


def protected(code):
    listing = call(llvm("llvm-objdump"), "-dr", code).decode()
    bodies = re.split(r"^[0-9a-f]+ <(\w+)>:$", listing, flags=re.MULTILINE)
    return {name for name, body in zip(bodies[1::2], bodies[2::2], strict=True) if "__stack_chk_fail" in body}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "flags",
    ["-fstack-protector", "-fstack-protector --param=ssp-buffer-size=30", "-fstack-protector-strong"],
)
def test_the_same_functions_have_a_canary(build, level, flags):
    functions = "".join(f"int {name}(int n) {{ {body} return n; }}\n" for name, body in LOCALS.items())
    module = build.bitcode(f"void use(void *), *kept;\n{functions}", level, "-w", *flags.split())
    expected = protected(build.llc(module))
    assert "many_characters" in expected
    assert protected(build.bitmill(module)) == expected


def test_large_arrays_lie_above_small_ones_and_those_above_other_variables(build):
    source = """
        struct handler { char tag[4]; void (*run)(void); };
        void look(char *, struct handler *, long *);
        void locals(void) { char large[8]; struct handler small; long numbers; look(large, &small, &numbers); }
    """
    driver = """
        #include <stdio.h>
        void locals(void);
        void look(char *large, char *small, char *number) { printf("%d %d", large > small, small > number); }
        int main(void) { locals(); }
    """
    assert build.agree(build.bitcode(source, "-fstack-protector-strong"), build.native(driver)) == "1 1"


UNWINDING = """
    void fill(char *area, int count);
    struct Cleanup { ~Cleanup(); };
    void fail();
    void throws(int count) { alignas(8) char area[16]; fill(area, count); throw 1; }
    void throws_past_a_cleanup(int count) { Cleanup cleanup; alignas(8) char area[16]; fill(area, count); throw 1; }
    void resumes(int count) { Cleanup cleanup; alignas(8) char area[16]; fill(area, count); fail(); }
"""
UNWINDING_DRIVER = """
    #include <stdio.h>
    struct Cleanup { ~Cleanup(); };
    Cleanup::~Cleanup() {}
    void fail() { throw 1; }
    // Just the canary is overwritten, so that unwinding could go on.
    void fill(char *area, int count) {
    #ifdef __x86_64__
      long canary = *(long __attribute__((address_space(257))) *)0x28;
    #else
      extern long __stack_chk_guard;
      long canary = __stack_chk_guard;
    #endif
      for (long *word = (long *)(area + 16); count; word++) if (*word == canary) *word = count = 0;
    }
    void FUNCTION(int);
    int main() {
      for (int count = 0; count < 2; count++) try { FUNCTION(count); } catch (int) { puts("caught"), fflush(stdout); }
    }
"""


@pytest.mark.parametrize("function", ["throws", "throws_past_a_cleanup", "resumes"])
def test_the_canary_is_checked_before_unwinding(build, function):
    module = build.bitcode(UNWINDING, "-fstack-protector-strong", "-fPIC", language="c++")
    driver = build.native(UNWINDING_DRIVER, f"-DFUNCTION={function}", "-fPIC", language="c++")
    references = (
        [build.llc(module)] if build.target == X86_64 else []
    )  # for AArch64, llc checks only at returns
    for code in (*references, build.bitmill(module)):
        outcome = build.run(code, driver, "-lstdc++")
        assert (outcome.status, outcome.stdout) == (-signal.SIGABRT, "caught\n")


def test_a_protected_function_still_makes_tail_calls(build):
    source = """
        #include <stdio.h>
        long odd(long);
        __attribute__((noinline)) long even(long n) { return n ? odd(n - 1) : 1; }
        __attribute__((noinline)) long odd(long n) { return n ? even(n - 1) : 0; }
        int main(int count, char **words) { printf("%ld", even(5000000 * count)); }
    """
    assert build.agree(build.bitcode(source, "-fstack-protector-all")) == "1"
