"""A frame that realigns the stack can also grow."""

import pytest

from tests.support.targets import X86_64

GROWING = """
    declare i32 @printf(ptr, ...)
    declare void @inspect(ptr, ptr, i64, i64, i64, i64, i64, i64, i64, i64)
    define i64 @grow(i64 %n, i64, i64, i64, i64, i64, i64, i64, i64 %last) ATTRIBUTE {
    start:
      %fixed = alloca [4 x i64], align 16
      store volatile i64 11, ptr %fixed
      br label %loop
    loop:
      %i = phi i64 [1, %start], [%next, %loop]
      %more = alloca i64, i64 %i
      store volatile i64 %i, ptr %more
      call void @inspect(ptr %fixed, ptr %more, i64 %1, i64 %2, i64 %3, i64 %4, i64 %5, i64 %6, i64 %0, i64 %last)
      %next = add i64 %i, 1
      %again = icmp ult i64 %next, %n
      br i1 %again, label %loop, label %done
    done:
      %kept = load volatile i64, ptr %fixed
      ret i64 %kept
    }
"""
DRIVER = """
    #include <stdio.h>
    long grow(long, long, long, long, long, long, long, long, long);
    void inspect(long *fixed, long *more, long a, long b, long c, long d, long e, long f, long g, long h) {
        printf("%ld %ld %d %ld\\n", (*fixed)++, *more, ((long)fixed | (long)more) % 16 == 0, a + b + c + d + e + f + g + h);
    }
    #ifdef __x86_64__
    long misalign(void);
    __asm__("misalign: sub $8, %rsp; push $9; push $8; push $7; mov $5, %edi; mov $2, %esi; mov $3, %edx; mov $4, %ecx;"
            "mov $5, %r8d; mov $6, %r9d; call grow; add $32, %rsp; ret");
    #endif
    int main(void) {
        printf("%ld\\n", grow(5, 2, 3, 4, 5, 6, 7, 8, 9));
    #if defined __x86_64__ && MISALIGNS
        printf("%ld\\n", misalign());
    #endif
    }
"""


@pytest.mark.parametrize("attribute", ['"stackrealign"', "alignstack(64)"])
def test_locals_and_arguments_stay_within_reach(build, attribute):
    driver = build.native(DRIVER, f"-DMISALIGNS={build.target == X86_64:d}")
    output = build.agree(build.bitcode(GROWING.replace("ATTRIBUTE", attribute), language="ll"), driver)
    assert output.startswith("11 1 1 44\n")


def test_exceptions_pass_through_such_a_frame(build):
    source = """
        #include <cstdio>
        struct Note { int n; ~Note() { std::printf("%d\\n", n); } };
        [[gnu::noinline]] void fail(char *p) { throw *p + 1; }
        [[gnu::noinline]] void grow(int n) { Note note{n}; char room[n]; room[0] = 4; fail(room); }
        int main(int n, char **) { try { grow(n + 40); } catch (int k) { std::printf("%d %d\\n", k, n); } }
    """
    assert (
        build.agree(build.bitcode(source, "-mstackrealign", "-w", language="c++"), "-lstdc++") == "41\n5 1\n"
    )
