"""Constructs that the generated single-operation programs do not reach, run beside LLVM's code."""

import struct
from textwrap import dedent

import pytest

from tests.support.tools import call

SHOW = """
@format = private constant [6 x i8] c"%llx\\0A\\00"
declare i32 @printf(ptr, ...)
define void @show(i64 %number) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %number)
  ret void
}
"""


def printed(build, text):
    return build.agree(build.bitcode(SHOW + dedent(text), language="ll")).split()


def test_constants_that_need_code_reach_phis_from_any_edge(build):
    text = """
    @table = global [4 x i64] [i64 1, i64 2, i64 3, i64 4]
    @local = thread_local global [2 x i64] [i64 5, i64 6]
    define void @pick(i32 %n) noinline {
    start:
      switch i32 %n, label %other [i32 1, label %join i32 2, label %join]
    other:
      br label %join
    join:
      %pair = phi {ptr, i128} [{ptr getelementptr (i8, ptr @local, i64 8), i128 7}, %start],
                              [{ptr getelementptr (i8, ptr @local, i64 8), i128 7}, %start],
                              [{ptr @table, i128 ptrtoint (ptr @table to i128)}, %other]
      %gap = phi i64 [1, %start], [1, %start],
                     [sub (i64 ptrtoint (ptr getelementptr (i8, ptr @local, i64 8) to i64),
                           i64 ptrtoint (ptr @local to i64)), %other]
      %address = extractvalue {ptr, i128} %pair, 0
      %content = load i64, ptr %address
      call void @show(i64 %content)
      call void @show(i64 %gap)
      ret void
    }
    define i32 @main() {
      call void @pick(i32 2)
      call void @pick(i32 3)
      ret i32 0
    }
    """
    assert printed(build, text) == ["6", "1", "1", "8"]


def test_an_invoke_result_in_memory_reaches_a_phi(build):
    text = """
    declare i32 @__gcc_personality_v0(...)
    define [12 x i64] @many(i64 %n) noinline {
      %all = insertvalue [12 x i64] zeroinitializer, i64 %n, 11
      ret [12 x i64] %all
    }
    define i32 @main(i32 %count) personality ptr @__gcc_personality_v0 {
    start:
      %alone = icmp eq i32 %count, 1
      br i1 %alone, label %call, label %join
    call:
      %old = atomicrmw nand ptr @cell, i64 3 seq_cst
      %got = invoke [12 x i64] @many(i64 %old) to label %join unwind label %pad
    join:
      %all = phi [12 x i64] [%got, %call], [zeroinitializer, %start]
      %last = extractvalue [12 x i64] %all, 11
      call void @show(i64 %last)
      ret i32 0
    pad:
      %which = phi i64 [%old, %call]
      %exception = landingpad {ptr, i32} cleanup
      call void @show(i64 %which)
      resume {ptr, i32} %exception
    }
    @cell = global i64 42
    """
    assert printed(build, text) == ["2a"]


def test_va_arg_reads_registers_and_then_the_stack(build):
    kinds = [
        ("i32", "{}"),
        ("double", "{}.0"),
        ("i128", "{}"),
        ("<2 x i64>", "<i64 0, i64 {}>"),
        ("ptr", "null"),
    ] * 6
    widen = {
        "i32": "zext i32 %v{} to i64",
        "double": "fptoui double %v{} to i64",
        "i128": "trunc i128 %v{} to i64",
        "<2 x i64>": "extractelement <2 x i64> %v{}, i32 1",
        "ptr": "ptrtoint ptr %v{} to i64",
    }
    reads = "\n".join(
        f"%v{n} = va_arg ptr %copy, {kind}\n%w{n} = {widen[kind].format(n)}\ncall void @show(i64 %w{n})"
        for n, (kind, _) in enumerate(kinds)
    )
    arguments = ", ".join(f"{kind} {form.format(n)}" for n, (kind, form) in enumerate(kinds))
    reader = f"""
    define void @read(i32 %first, ...) {{
      %list = alloca [4 x i64]
      %copy = alloca [4 x i64]
      call void @llvm.va_start(ptr %list)
      call void @llvm.va_copy(ptr %copy, ptr %list)
      {reads}
      ret void
    }}
    """
    caller = f"""
    declare void @read(i32, ...)
    define i32 @main() {{
      call void (i32, ...) @read(i32 0, {arguments})
      ret i32 0
    }}
    """
    ours = build.bitmill(build.bitcode(SHOW + reader, language="ll"))
    outcome = build.run(ours, build.native(caller, language="ll"))
    assert outcome.output.split() == [f"{0 if kind == 'ptr' else n:x}" for n, (kind, _) in enumerate(kinds)]


def test_memory_whose_lifetime_starts_through_a_select_is_not_shared(build):
    source = """
    define void @set(ptr %to, i64 %number) noinline {
      store i64 %number, ptr %to
      ret void
    }
    define i32 @main(i32 %count) {
      %a = alloca [4 x i64]
      %b = alloca [4 x i64]
      call void @llvm.lifetime.start.p0(i64 32, ptr %a)
      call void @set(ptr %a, i64 1)
      call void @llvm.lifetime.end.p0(i64 32, ptr %a)
      call void @llvm.lifetime.start.p0(i64 32, ptr %b)
      %alone = icmp eq i32 %count, 1
      %either = select i1 %alone, ptr %a, ptr null
      call void @llvm.lifetime.start.p0(i64 32, ptr %either)
      call void @set(ptr %b, i64 2)
      call void @set(ptr %either, i64 3)
      %kept = load i64, ptr %b
      %status = trunc i64 %kept to i32
      ret i32 %status
    }
    """
    text, module = build.folder / "old.ll", build.folder / "old.bc"
    text.write_text(source)
    call("clang-19", f"--target={build.target.triple}", "-w", "-O0", "-emit-llvm", "-c", text, "-o", module)
    assert build.run(build.bitmill(module)).status == 2


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_library_functions_that_are_expanded_keep_their_meaning(build, level):
    sizes = [1, 2, 3, 4, 5, 7, 8, 11, 16, 17, 31, 32]
    checks = "".join(f"CHECK({size})" for size in sizes)
    source = f"""
    #include <errno.h>
    #include <math.h>
    #include <stdio.h>
    #include <string.h>
    unsigned char left[32], right[32];
    #define CHECK(n) {{ int order = memcmp(left, right, n); printf("%d ", (order > 0) - (order < 0)); }} \\
                     putchar('.'); printf("%d ", !memcmp(left, right, n));
    __attribute__((noinline)) void compare(void) {{ {checks} puts(""); }}
    __attribute__((noinline)) double root(double x) {{ return sqrt(x); }}
    int main(void) {{
        for (int at = 0; at <= 32; at++) {{
            for (int n = 0; n < 32; n++)
                left[n] = n < at ? n : n == at ? 0x80 * (at & 1) : 0xff, right[n] = n < at ? n : 1;
            compare();
        }}
        for (int n = 2; n >= -2; n -= 2) {{
            errno = 0;
            double got = root(n);
            printf("%g %d\\n", fabs(got), errno == EDOM);
        }}
    }}
    """
    assert build.agree(build.bitcode(source, level)).splitlines()[-3:] == ["1.41421 0", "0 0", "nan 1"]


def test_code_that_changes_the_float_environment(build):
    source = """
    #include <fenv.h>
    #include <math.h>
    #include <stdio.h>
    #pragma STDC FENV_ACCESS ON
    #define SHOW(format, expression) { feclearexcept(FE_ALL_EXCEPT); __auto_type result = (expression); \\
        int raised = fetestexcept(FE_ALL_EXCEPT); printf(#expression " " format " %x\\n", result, raised); }
    volatile double one = 1, three = 3, large = 0x1.8p63, nothing = NAN;
    volatile unsigned long most = -1, none = 0;
    int main(void) {
        int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
        for (int n = 0; n < 4; n++) {
            fesetround(modes[n]);
            SHOW("%a", one / three) SHOW("%a", (float)(one / three)) SHOW("%a", rint(three / 2))
            SHOW("%a", (double)most) SHOW("%a", (float)most) SHOW("%a", (double)none)
            SHOW("%lx", (unsigned long)large) SHOW("%lx", (unsigned long)three)
            SHOW("%d", nothing < one) SHOW("%d", nothing == one) SHOW("%d", (one / three, 0))
        }
    }
    """
    lines = build.agree(build.bitcode(source, "-w")).splitlines()
    assert len({line for line in lines if line.startswith("one / three")}) == 2


def test_intrinsics_that_search_and_regroup_lanes(build):
    text = """
    @numbers = global <8 x i32> <i32 1, i32 2, i32 30, i32 4, i32 50, i32 6, i32 7, i32 8>
    define i32 @main() {
      %all = load volatile <8 x i32>, ptr @numbers
      %large = icmp ugt <8 x i32> %all, splat (i32 9)
      %first = call i64 @llvm.experimental.cttz.elts(<8 x i1> %large, i1 false)
      call void @show(i64 %first)
      %wide = zext <8 x i32> %all to <8 x i64>
      %last = call i64 @llvm.experimental.vector.extract.last.active(<8 x i64> %wide, <8 x i1> %large, i64 0)
      call void @show(i64 %last)
      %both = call {<4 x i64>, <4 x i64>} @llvm.vector.deinterleave2(<8 x i64> %wide)
      %even = extractvalue {<4 x i64>, <4 x i64>} %both, 0
      %odd = extractvalue {<4 x i64>, <4 x i64>} %both, 1
      %swapped = call <8 x i64> @llvm.vector.interleave2(<4 x i64> %odd, <4 x i64> %even)
      %third = extractelement <8 x i64> %swapped, i32 3
      call void @show(i64 %third)
      %sums = call <4 x i64> @llvm.vector.partial.reduce.add(<4 x i64> %odd, <8 x i64> %wide)
      %total = call i64 @llvm.vector.reduce.add(<4 x i64> %sums)
      call void @show(i64 %total)
      ret i32 0
    }
    """
    assert printed(build, text) == ["2", "32", "1e", "80"]


def test_system_intrinsics(build):
    source = """
    #include <pthread.h>
    #include <stdio.h>
    #ifdef __x86_64__
    #include <x86intrin.h>
    __attribute__((target("xsave"))) unsigned special(void) {
        printf("%llx\\n", _xgetbv(0));
        _mm_pause(); _mm_lfence(); _mm_sfence(); _mm_setcsr(_mm_getcsr() | 0x8000);
        return _mm_getcsr();
    }
    #else
    #include <arm_acle.h>
    volatile unsigned long seed = 0x123456789abcdef;
    __attribute__((target("crc"))) unsigned special(void) {
        __yield(); __isb(15); __dmb(11); __dsb(11);
        return __crc32cd(__crc32b(__crc32ch(__crc32w(1, seed), seed), seed), seed);
    }
    #endif
    int main(void) {
        unsigned long before = __builtin_readcyclecounter();
        printf("%x %ld\\n", special(), (char *)pthread_self() - (char *)__builtin_thread_pointer());
        return __builtin_readcyclecounter() - before > 1ul << 40;
    }
    """
    build.agree(build.bitcode(source))


def test_very_wide_integers_round_to_nearest_even(build):
    """LLVM 22 gets these wrong, so Python is the reference."""
    tie = (2**53 + 1) << 150
    numbers = [0, 1, tie, tie + 1, tie + (2 << 150), 2**255 - 1, 2**128 + 1, 3**150]
    steps, wanted = [], []
    for n, (number, sign) in enumerate([(number, sign) for number in numbers for sign in (1, -1)]):
        cast = "sitofp" if sign < 0 else "uitofp"
        steps.append(f"""
          store volatile i256 {sign * number}, ptr %cell
          %n{n} = load volatile i256, ptr %cell
          %f{n} = {cast} i256 %n{n} to double
          %b{n} = bitcast double %f{n} to i64
          call void @show(i64 %b{n})""")
        wanted.append(struct.pack(">d", float(sign * number)).hex().lstrip("0") or "0")
    text = f"{SHOW}define i32 @main() {{\n%cell = alloca i256{''.join(steps)}\nret i32 0\n}}"
    assert build.run(build.bitmill(build.bitcode(text, language="ll"))).output.split() == wanted


def test_big_endian_fields_take_one_access(build):
    source = """
    unsigned get(unsigned char *p) { return p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }
    void put(unsigned char *p, unsigned n) { p[0] = n >> 24; p[1] = n >> 16; p[2] = n >> 8; p[3] = n; }
    """
    code = build.bitmill(build.bitcode(source, clang=19))
    for name in ("get", "put"):
        assert (
            len([line for line in build.instructions(code, name) if "[" in line and "nop" not in line]) == 1
        )
