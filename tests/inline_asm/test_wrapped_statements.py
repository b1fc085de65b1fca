"""`asm goto`, operands on the x87 stack and `.symver` do what they do under LLVM."""

import pytest

from tests.support.targets import X86_64
from tests.support.tools import call, llvm

GOTO = r"""
    #include <stdio.h>
    #ifdef __x86_64__
    #define CLASSIFY "{mov %1, %0; add %2, %0|mov %0, %1; add %0, %2}; jz %l[zero]; js %l[negative]"
    #define COUNT "dec %0; jnz %l[again]"
    #define JUMP "jmp "
    #else
    #define CLASSIFY "adds %0, %1, %2; b.eq %l[zero]; b.mi %l[negative]"
    #define COUNT "subs %0, %0, 1; b.ne %l[again]"
    #define JUMP "b "
    #endif
    static inline __attribute__((always_inline)) long classify(long a, long b) {
        long sum;
        __asm__ goto(CLASSIFY : "=&r"(sum) : "r"(a), "r"(b) : "cc" : zero, negative);
        return sum;
    zero:
        return 1000;
    negative:
    #if __clang_major__ >= 16
        return sum * 100;
    #else
        return (a + b) * 100;
    #endif
    }
    __attribute__((noinline)) static int through_a_section(int n) {
        __asm__ goto(JUMP "1f; .pushsection .text.aside, \"ax\"; 1: " JUMP "%l0; .popsection" :::: taken);
        return -1;
    taken:
        return n + printf("taken ");
    }
    int main(int n) {
        for (long k = -2; k < 2; k++) printf("%ld %ld ", classify(k, n), classify(k, k));
        printf("%d\n", through_a_section(n));
    #if __clang_major__ >= 16
        long left = 3 + n;
    again:
        printf("%ld", left);
        __asm__ goto(COUNT : "+r"(left) :: "cc" : again);
    #endif
    }
"""


@pytest.mark.parametrize(("clang", "level"), [(22, "-O0"), (22, "-O2"), (19, "-O2"), (14, "-O2")])
def test_goto_reaches_each_label_with_its_outputs(build, clang, level):
    output = build.agree(build.bitcode(GOTO, level, "-w", clang=clang))
    assert output.startswith("-100 -400 1000 -200 1 1000 2 2 taken 7\n")


X87 = r"""
    #include <stdio.h>
    #define EACH __attribute__((noinline)) static
    EACH long double root(long double x) { __asm__("fsqrt" : "+t"(x)); return x; }
    EACH double angle(double y, float x) { double r; __asm__("fpatan" : "=t"(r) : "0"((double)x), "u"(y) : "st(1)"); return r; }
    EACH long double both(long double x) { long double c, s; __asm__("fsincos" : "=t"(c), "=u"(s) : "0"(x)); return c + 2 * s; }
    EACH long double scale(long double x, long double n) { __asm__("fscale" : "+t"(x) : "u"(n)); return x; }
    EACH long rounded(long double x) { long n; __asm__("{fistpll %0|fistp qword ptr %0}" : "=m"(n) : "t"(x) : "st"); return n; }
    EACH float pi(void) { float r; __asm__("fldpi" : "=t"(r)); return r; }
    EACH long double sum(long double x, long double y) { __asm__("fadd {%1, %0|%0, %1}" : "+t"(x) : "f"(y)); return x; }
    EACH int kind(long double x, int k) { short s; __asm__("fxam; fnstsw %0; inc %1" : "=a"(s), "+r"(k) : "t"(x)); return (s & 0x4700) + k; }
    int main(int n) {
        for (int k = 0; k < 12; k++)  // any leak would overflow the stack
            printf("%La %a %La %La %ld %a %La %x\n", root(k + n), angle(k, 2), both(k), scale(3, k), rounded(k * 1.3L),
                   pi(), sum(k, 0.5), kind(k - 1, k));
    }
"""


@pytest.mark.parametrize("target", [X86_64], ids=str)
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -masm=intel"])
def test_x87_operands_leave_the_stack_as_they_found_it(build, flags):
    assert "nan" not in build.agree(build.bitcode(X87, *flags.split(), "-w"))


@pytest.mark.parametrize("target", [X86_64], ids=str)
def test_goto_in_intel_syntax(build):
    build.agree(build.bitcode(GOTO, "-masm=intel", "-w"))


VERSIONED = """
    int old(void) { return 1; }
    int new(void) { return 2; }
    int gone(void) { return 3; }
    int only(void) { return 4; }
    int wanted(void), unused(void);
    int use(void) { return wanted() + gone(); }
    __asm__(".symver old, f@V1; .symver new, f@@V2; .symver gone, g@V1, remove; .symver only, h@@@V2\\n"
            ".macro pin name; .symver \\\\name, \\\\name@V1; .endm; pin wanted\\n"
            ".if 0; .symver use, never@V1; .endif");
"""


def test_symver_gives_the_symbols_that_llvm_does(build):
    module = build.bitcode(VERSIONED, "-fPIC", "-O0")

    def symbols(binary):
        lines = call(llvm("llvm-nm"), "--extern-only", binary).decode().splitlines()
        return sorted(line.split()[-2:] for line in lines)

    ours = symbols(build.bitmill(module))
    assert ours == symbols(build.llc(module)) and ["U", "wanted@V1"] in ours


def test_symver_picks_the_old_version_from_the_c_library(build):
    version = "GLIBC_2.2.5" if build.target == X86_64 else "GLIBC_2.17"
    source = f"""
        #include <math.h>
        #include <stdio.h>
        __asm__(".symver exp, exp@{version}");
        int main(int n) {{ printf("%.3f\\n", exp(n)); }}
    """
    module = build.bitcode(source, "-w")
    assert build.agree(module) == "2.718\n"
    for program in build.link(build.bitmill(module)), build.executable(module):
        assert f"exp@{version}" in call(llvm("llvm-nm"), "-D", program).decode()
        assert build.target.run(program).output == "2.718\n"
