"""The intrinsics that touch the processor's state, which no single call can test, and a sample of the headers'."""

import random

import pytest

import bitmill
from tests.suites.case import Verdict, check
from tests.suites.intrinsics import aarch64, generator
from tests.support.tools import LLVM_VERSION

PROGRAM = """
    #include <arm_acle.h>
    #include <fenv.h>
    #include <stdio.h>
    #if __clang_major__ > 14
    #define FPCR "3:3:4:4:0"
    #else
    #define FPCR "fpcr"
    #endif
    register unsigned long pinned __asm__("x21");
    __attribute__((noinline)) static void bump(void) { pinned += 5; }
    #define ADD(place, n) for (int tries = 0; __builtin_arm_stlex(__builtin_arm_ldaex(&place) + n, &place) && tries < 99; tries++)
    static unsigned char bytes[2] = {250, 7};
    static unsigned short half = 300;
    static unsigned long word = 1ul << 40;
    static unsigned __int128 pair = (unsigned __int128)3 << 64 | ~0ul;
    int main(int n) {
        unsigned long old = pinned, random[2];
        pinned = n;
        bump();
        ADD(bytes[0], 10); ADD(half, 1); ADD(word, n); ADD(pair, 2);
        __builtin_arm_ldrex(&word);
        __builtin_arm_clrex();
        int failed = __builtin_arm_strex(0, &word);
        printf("%lu %d %d %d %lx %lx %lx %d\\n", pinned, bytes[0], bytes[1], half, word, (long)(pair >> 64), (long)pair, failed);
        __arm_wsr64("fpcr", 1 << 22);
        printf("%d %lx %d\\n", fegetround() == FE_UPWARD, __arm_rsr64(FPCR),
               __arm_rsr64("TPIDR_EL0") == (unsigned long)__builtin_thread_pointer());
        __pld(&word); __pli(main); __dmb(11); __isb(15); __yield();
    #ifdef RANDOM
        failed = __rndr(&random[0]) | __rndrrs(&random[1]);
        printf("%d %d\\n", failed, random[0] != random[1]);
    #endif
        pinned = old;
    }
"""


@pytest.mark.parametrize("clang", [14, 22])
def test_exclusive_accesses_and_named_registers(build, clang):
    extra = [] if build.target.is_host else ["-DRANDOM", "-march=armv8-a+rng"]
    output = build.agree(build.bitcode(PROGRAM, "-ffixed-x21", "-w", *extra, clang=clang))
    assert output.startswith("6 4 7 301 10000000001 4 1 1\n1 400000 1\n")


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("x20", "reserve it with -ffixed-x20"), ("nzcv", "the register 'nzcv'"), ("0:3:4:2:6", "register")],
)
def test_a_register_that_the_code_may_be_using_is_refused(build, name, complaint):
    source = (
        f'define i64 @f() {{ %r = call i64 @llvm.read_register.i64(metadata !{{!"{name}"}})\nret i64 %r }}'
    )
    with pytest.raises(bitmill.UnsupportedError, match=complaint):
        build.bitmill(build.bitcode(source, language="ll"))


def test_a_sample_of_the_headers_agrees_with_llvm(target):
    header = generator.Header("sample", aarch64.INCLUDES, ["-O2", aarch64.ARCHITECTURE])
    prototypes = aarch64.prototypes(LLVM_VERSION)
    assert len(prototypes) > 4300
    (case,) = generator.cases(target, header, random.Random(1).sample(prototypes, 150))
    verdict, reason = check(case)
    assert verdict == Verdict.PASSED and (target.is_host or not reason), reason
