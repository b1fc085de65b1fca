"""Tail calls under `tailcc` and `preserve_none` use no stack, and `ms_abi` functions mix with LLVM's."""

import pytest

from tests.support.targets import X86_64

COUNTS = (0, 1, 7, 10, 13, 20)  # of arguments, beside the two that all have
ROUNDS = 1_000_000  # far more frames than a stack holds


def ring(convention, marker, counts, owned):
    """Each function adds its arguments up, and passes the sum on to the next. Only some are defined."""
    lines = ["declare void @note(i64)"]
    for n, count in enumerate(counts):
        parameters = ", ".join(f"{'double' if k % 5 == 4 else 'i64'} %a{k}" for k in range(count + 2))
        if n not in owned:
            lines.append(f"declare {convention} i64 @f{n}({parameters})")
            continue
        lines += [f"define {convention} i64 @f{n}({parameters}) noinline {{", "%s1 = mul i64 %a1, 3"]
        for k in range(2, count + 2):
            lines.append(f"%b{k} = bitcast {'double' if k % 5 == 4 else 'i64'} %a{k} to i64")
            lines += [f"%m{k} = mul i64 %b{k}, {k}", f"%s{k} = add i64 %s{k - 1}, %m{k}"]
        total, following = f"%s{count + 1}", (n + 1) % len(counts)
        lines += [f"call void @note(i64 {total})"] * (n % 2)
        lines += [
            "%done = icmp eq i64 %a0, 0",
            "br i1 %done, label %end, label %more",
            "end:",
            f"ret i64 {total}",
        ]
        lines += ["more:", "%left = sub i64 %a0, 1"]
        arguments = ["i64 %left", f"i64 {total}"]
        for k in range(2, counts[following] + 2):
            kept = f"%b{count + 3 - k}" if 2 <= count + 3 - k < count + 2 else "%left"
            lines.append(f"%c{k} = bitcast i64 {kept} to {'double' if k % 5 == 4 else 'i64'}")
            arguments.append(f"{'double' if k % 5 == 4 else 'i64'} %c{k}")
        lines += [
            f"%r = {marker} call {convention} i64 @f{following}({', '.join(arguments)})",
            "ret i64 %r",
            "}",
        ]
    if 0 in owned:
        zeros = "".join(f", {'double 0.0' if k % 5 == 4 else 'i64 0'}" for k in range(2, counts[0] + 2))
        calls = f"%x = call {convention} i64 @f0(i64 %n, i64 1{zeros})\n%y = call {convention} i64 @f0(i64 8, i64 %x{zeros})"
        lines.append(f"define i64 @start(i64 %n) {{\n{calls}\n%z = add i64 %y, %n\nret i64 %z\n}}")
    return "\n".join(lines)


DRIVER = f"""
    #include <stdio.h>
    long start(long), seen;
    void note(long n) {{ seen ^= n; }}
    int main(void) {{ long result = start({ROUNDS}); printf("%ld %ld\\n", result, seen); }}
"""


@pytest.mark.parametrize(
    ("convention", "marker", "counts"),
    [
        ("tailcc", "tail", COUNTS),
        ("tailcc", "musttail", COUNTS[::-1]),
        ("preserve_nonecc", "musttail", (11,) * 4),
        ("win64cc", "musttail", (5,) * 4),
    ],
)
def test_a_ring_of_tail_calls_agrees_with_llvm_whoever_compiles_each_function(
    build, convention, marker, counts
):
    """LLVM's part has plain `tail` calls, since it gets some that are `musttail` wrong."""

    def module(owned, marker="tail" if convention == "tailcc" else marker):
        return build.bitcode(ring(convention, marker, counts, owned), language="ll")

    if convention == "win64cc" and build.target != X86_64:
        convention = "ccc"  # which is the same there, and which LLVM does not crash on
    everyone, driver = range(len(counts)), build.native(DRIVER)
    expected = build.run(build.llc(module(everyone)), driver).output
    assert build.run(build.bitmill(module(everyone, marker)), driver).output == expected
    for parity in range(2):
        ours, theirs = module(everyone[parity::2], marker), module(everyone[1 - parity :: 2])
        assert build.run(build.bitmill(ours), build.llc(theirs), driver).output == expected


THROWING = """
    declare void @fail(i64)
    declare ptr @__cxa_begin_catch(ptr)
    declare void @__cxa_end_catch()
    declare i32 @__gxx_personality_v0(...)
    define CC i64 @many(i64 %a, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64 %z) noinline {
      %s = add i64 %a, %z
      ret i64 %s
    }
    define CC i64 @few(i64 %a) noinline {
      call void @fail(i64 %a)
      %r = tail call CC i64 @many(i64 %a, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10)
      ret i64 %r
    }
    define CC i64 @passing(i64 %a, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64 %z) noinline {
      %r = call CC i64 @few(i64 %a)
      %s = add i64 %r, %z
      ret i64 %s
    }
    define i64 @guarded(i64 %a, i64 %kept) personality ptr @__gxx_personality_v0 {
      %r = invoke CC i64 @passing(i64 %a, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 100)
          to label %fine unwind label %pad
    fine:
      %s = add i64 %r, %kept
      ret i64 %s
    pad:
      %e = landingpad { ptr, i32 } catch ptr null
      %p = extractvalue { ptr, i32 } %e, 0
      call ptr @__cxa_begin_catch(ptr %p)
      call void @__cxa_end_catch()
      ret i64 %kept
    }
"""
THROWER = """
    #include <cstdio>
    extern "C" long guarded(long, long);
    extern "C" void fail(long n) { if (n % 2) throw n; }
    int main() { for (long n = 0; n < 4; n++) std::printf("%ld ", guarded(n, 1000 * n)); }
"""


@pytest.mark.parametrize("convention", ["tailcc", "preserve_nonecc", "win64cc"])
def test_exceptions_pass_through_each_convention(build, convention):
    module = build.bitcode(THROWING.replace("CC", convention), language="ll")
    output = build.run(build.bitmill(module), build.native(THROWER, language="c++"), "-lstdc++").output
    assert output == "110 1000 2112 3000 "


def test_a_struct_that_is_passed_by_value_under_preserve_none_is_a_copy(build):
    source = """
        struct Big { long words[5]; } big = {{1, 2}};
        __attribute__((preserve_none, noinline)) long spoil(struct Big b) { return ++*(volatile long *)b.words; }
        int main(void) { return 10 * spoil(big) + *(volatile long *)big.words; }
    """
    assert build.run(build.bitmill(build.bitcode(source))).status == 21


WINDOWS = """
    #include <stdio.h>
    #define MS __attribute__((ms_abi, noinline))
    typedef float four __attribute__((vector_size(16)));
    struct Three { int a, b, c; };
    MS double total(const char *kinds, ...);
    MS struct Three mixed(float x, struct Three t, four v, long double l, char c, __int128 wide, double y);
    #ifdef CALLEE
    MS double total(const char *kinds, ...) {
        __builtin_ms_va_list list;
        __builtin_ms_va_start(list, kinds);
        double sum = 0;
        for (; *kinds; kinds++) sum = 2 * sum + (*kinds == 'd' ? __builtin_va_arg(list, double) : __builtin_va_arg(list, int));
        __builtin_ms_va_end(list);
        return sum;
    }
    MS struct Three mixed(float x, struct Three t, four v, long double l, char c, __int128 wide, double y) {
        printf("%g %d %g %Lg %d %ld %g\\n", x, t.c, v[3], l, c, (long)(wide >> 64), y);
        return (struct Three){t.b, c, v[1]};
    }
    #else
    int main(int n) {
        volatile double seed = n;
        double kept = seed * 3, sum = total("didiid", 1.5, 2, 3.25, 4, 5, 6.5);
        struct Three t = mixed(0.5, (struct Three){1, 2, 3}, (four){4, 5, 6, 7}, 8.5, -9, (__int128)10 << 64, 11);
        printf("%g %g %d %d %d %d\\n", sum, kept, t.a, t.b, t.c, n);
    }
    #endif
"""


@pytest.mark.parametrize("target", [X86_64], ids=str)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_ms_abi_functions_in_c_mix_with_llvms(build, level):
    caller, callee = build.bitcode(WINDOWS, level, "-w"), build.bitcode(WINDOWS, level, "-DCALLEE")
    assert build.agree(caller, build.llc(callee)) == build.agree(callee, build.llc(caller))
