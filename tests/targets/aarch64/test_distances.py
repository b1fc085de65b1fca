"""Branches, frames and offsets that are too large for the fields of one instruction."""

import pytest

from tests.support.stepper import step_through


@pytest.mark.parametrize(("stores", "least_bytes"), [(1_500, 1 << 15), (38_000, 1 << 20)])
def test_branches_reach_over_a_very_large_block(build, stores, least_bytes):
    filler = "".join(f"store volatile i64 {0x123456789AB0001 + n}, ptr %far\n" for n in range(stores))
    module = f"""
        define i64 @f(i64 %bits, i64 %nonzero, i64 %limit, ptr %area) {{
        entry:
          %far = getelementptr i8, ptr %area, i64 70001
          br label %top
        top:
          %round = phi i64 [0, %entry], [%next, %body]
          %bit = and i64 %bits, 1099511627776
          %is_set = icmp ne i64 %bit, 0
          br i1 %is_set, label %by_bit, label %second, !prof !0
        second:
          %is_zero = icmp eq i64 %nonzero, 0
          br i1 %is_zero, label %by_zero, label %body, !prof !0
        body:
          {filler}
          %next = add i64 %round, 1
          %again = icmp slt i64 %next, %limit
          br i1 %again, label %top, label %done
        done:
          ret i64 %next
        by_bit:
          ret i64 -1
        by_zero:
          ret i64 -2
        }}
        !0 = !{{!"branch_weights", i32 1, i32 100000}}
    """
    driver = """
        #include <stdio.h>
        long f(long, long, long, char *);
        char area[80000];
        int main(void) { printf("%ld %ld %ld", f(1l << 40, 1, 3, area), f(0, 0, 3, area), f(0, 1, 3, area)); }
    """
    code = build.bitmill(build.bitcode(module, language="ll"))
    listing = build.instructions(code, "f")
    assert 4 * len(listing) > least_bytes
    assert sum(line.startswith("b ") for line in listing) >= (1 if least_bytes < 1 << 20 else 3)
    assert build.run(code, build.native(driver)).output == "-1 -2 3"


LARGE_FRAME = """
    typedef long word;
    word work(word), many(word, word, word, word, word, word, word, word, word, word);
    void fill(char *, word, word);
    word f(word a, word b, word c, word d, word e, word g, word h, word i, word on_stack) {
      char low[SIZE], high[SIZE];
      EXTRA
      fill(low, SIZE, a), fill(high, SIZE, b);
      word sum = low[SIZE - 1] + *(int *)(high + 4) + high[SIZE - 2];
      if (__builtin_expect(a == 2, 0)) {
        double real = work(3) * 0.5;
        word p = work(1), q = work(2), r = work(4);
        sum += work(p) * q + r * p + work(q) * real + work(r) * real;
      }
      __builtin_memcpy(high + SIZE - 16, &(word[2]){c, d}, 16);
      return sum + many(a, b, c, d, e, g, h, i, on_stack, (word)high & 15) + high[SIZE - 8] + on_stack;
    }
"""
HELPERS = """
    typedef long word;
    word work(word x) { return 3 * x + 1; }
    word many(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j) {
      return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
    }
    void fill(char *area, word size, word byte) { __builtin_memset(area, byte, size); }
"""
ON_A_LARGE_STACK = """
    #include <pthread.h>
    #include <stdio.h>
    word f(word, word, word, word, word, word, word, word, word);
    static void *run(void *unused) {
      for (word a = 1; a < 3; a++) printf("%ld\\n", f(a, 2, 3, 4, 5, 6, 7, 8, 9));
      return 0;
    }
    int main(void) {
      pthread_t thread;
      pthread_attr_t attributes;
      pthread_attr_init(&attributes), pthread_attr_setstacksize(&attributes, 64 << 20);
      return pthread_create(&thread, &attributes, run, 0) || pthread_join(thread, 0);
    }
"""
EXTRAS = {
    "plain": "-DEXTRA=",
    "dynamic": "-DEXTRA=fill(__builtin_alloca(a * 5000), a * 5000, 7);",
    "aligned": "-DEXTRA=_Alignas(256) char line[8]; fill(line, 8, (word)line); c += line[0];",
}


@pytest.mark.parametrize("size", [96, 200, 256, 2_040, 20_000, 9_000_000])
@pytest.mark.parametrize(
    ("extra", "flag"),
    [
        ("plain", "-fomit-frame-pointer"),
        ("plain", "-fstack-clash-protection"),
        ("dynamic", "-fstack-protector-all"),
        ("aligned", "-w"),
    ],
)
def test_large_frames_work(build, size, extra, flag):
    module = build.bitcode(LARGE_FRAME, f"-DSIZE={size}", EXTRAS[extra], flag)
    build.agree(module, build.native(HELPERS + ON_A_LARGE_STACK))


@pytest.mark.parametrize("size", [96, 256, 20_000])
@pytest.mark.parametrize(
    "flags", ["-fomit-frame-pointer -fstack-clash-protection", "-mno-omit-leaf-frame-pointer"]
)
def test_large_frames_unwind_at_every_instruction(build, size, flags):
    source = LARGE_FRAME.replace(", word on_stack)", ")").replace("on_stack", "9")
    code = build.bitmill(build.bitcode(source, f"-DSIZE={size}", "-DEXTRA=", *flags.split()))
    driver = HELPERS + 'word f(); int main(void) { STEP("cold", f, 2l, 2l, 3l, 4l, 5l, 6l, 7l, 8l); }'
    assert step_through(build, code, driver)["cold"].frame_size >= 2 * size


@pytest.mark.parametrize("size", [3, 24, 256, 257, 5001])
def test_arguments_by_value_are_copied_whole(build, size):
    callee = f"""
        define i64 @sum(i64 %a, ptr byval([{size} x i8]) %p, ptr byval([{size} x i8]) %q) {{
          %first = call i64 @hash(ptr %p, i64 {size})
          %second = call i64 @hash(ptr %q, i64 {size})
          %both = sub i64 %first, %second
          ret i64 %both
        }}
        declare i64 @hash(ptr, i64)
    """
    caller = f"""
        define i64 @pass(ptr %p, ptr %q) {{
          %sum = call i64 @sum(i64 0, ptr byval([{size} x i8]) %p, ptr byval([{size} x i8]) %q)
          ret i64 %sum
        }}
        declare i64 @sum(i64, ptr, ptr)
    """
    driver = build.native("""
        #include <stdio.h>
        unsigned long pass(char *, char *);
        unsigned long hash(char *p, long n) { return n ? 31 * hash(p + 1, n - 1) + *p : 0; }
        char area[6000];
        int main(void) { for (int i = 0; i < 6000; i++) area[i] = i * i / 7; printf("%lx", pass(area + 5, area + 70)); }
    """)
    for ours, theirs in ((caller, callee), (callee, caller)):
        build.agree(build.bitcode(ours, language="ll"), build.native(theirs, language="ll"), driver)
