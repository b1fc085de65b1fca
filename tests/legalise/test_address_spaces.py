"""Pointers into other address spaces are plain ones, but for those of x86's segments."""

import pytest

import bitmill
from tests.support.targets import X86_64

PROGRAM = """
    #include <stdio.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    typedef float four __attribute__((vector_size(16), aligned(4)));
    struct Big { long words[4]; char tail[3]; };
    struct Block { long self, count; int small[4]; char byte; four lanes; long double extended; __int128 wide; struct Big big; };
    static struct Block block = {0, 5, {1, 2, 3, 4}, 9, {1, 2, 3, 4}, 2.5, 77, {{1, 2, 3, 4}, "ab"}};
    __attribute__((noinline)) static long work(SPACE struct Block *p, int n) {
        p->count += p->small[n];
        p->small[0] = p->byte++;
        p->lanes = p->lanes * 2;
        p->extended *= 3;
        p->wide <<= 70;
        struct Big big = p->big;
        big.words[1] += n;
        p->big = big;
        long expected = 7;
        __atomic_compare_exchange_n(&p->count, &expected, 100, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
        return __atomic_fetch_nand(&p->small[2], 6, __ATOMIC_SEQ_CST) + __atomic_fetch_add(&p->count, 1, __ATOMIC_RELAXED) + big.tail[1];
    }
    int main(int n) {
        char *base = 0;
        SET_BASE;
        long result = work((SPACE struct Block *)((char *)&block - base), n);
        printf("%ld %ld %d %d %d %g %Lg %ld %ld\\n", result, block.count, block.small[0], block.small[2], block.byte,
               block.lanes[3], block.extended, (long)(block.wide >> 64), block.big.words[1]);
    }
"""
EXPECTED = "201 101 9 -3 10 8 7.5 4928 3\n"
ARCH_SET_GS = 0x1001


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_plain_address_space_is_the_usual_one(build, level):
    space = "-DSPACE=__attribute__((address_space(3)))"
    assert build.agree(build.bitcode(PROGRAM, level, space, "-DSET_BASE=", "-w")) == EXPECTED


@pytest.mark.parametrize("target", [X86_64], ids=str)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("space", "base"),
    [
        ("__seg_fs", "base = __builtin_thread_pointer()"),
        ("__seg_gs", f"syscall(SYS_arch_prctl, {ARCH_SET_GS}, base = (char *)&block)"),
    ],
)
def test_accesses_go_through_the_segment(build, level, space, base):
    module = build.bitcode(PROGRAM, level, f"-DSPACE={space}", f"-DSET_BASE={base}", "-w")
    assert build.agree(module) == EXPECTED


@pytest.mark.parametrize("target", [X86_64], ids=str)
@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (
            'void f(__seg_gs int *p) { __asm__("incl %0" : "+m"(*p)); }',
            "assembly operand that lies in the segment",
        ),
        ("struct S { char a[5000]; }; void f(__seg_fs struct S *p, struct S *q) { *q = *p; }", "may exceed"),
        ("int f(__attribute__((address_space(270))) int *p) { return *p; }", "address space 270"),
    ],
)
def test_what_would_miss_the_segment_or_the_width_is_refused(build, source, complaint):
    with pytest.raises(bitmill.UnsupportedError, match=complaint):
        build.bitmill(build.bitcode(source))
