"""Stack slots of unoptimised input become registers, where that is safe."""

from random import Random

import pytest


def test_an_unoptimised_loop_touches_no_memory(build):
    source = "long sum(long n) { long total = 0; for (long i = 0; i < n; i++) total += i & 1 ? i : 2; return total; }"
    code = build.instructions(build.bitmill(build.bitcode(source, "-O0", "-fomit-frame-pointer")), "sum")
    assert code
    assert not [line for line in code if "[" in line and not line.startswith(("lea", "nop"))]


def test_slots_survive_a_second_return(build):
    source = """
    #include <setjmp.h>
    #include <stdio.h>
    jmp_buf place;
    void leave(int n) { longjmp(place, n); }
    int main(void) {
        int rounds = 0, fixed = 17;
        if (setjmp(place) < 3) leave(++rounds);
        printf("%d %d\\n", rounds, fixed);
    }
    """
    assert build.agree(build.bitcode(source, "-O0")) == "3 17\n"


@pytest.mark.parametrize("seed", range(3))
def test_variables_keep_their_values_through_random_jumps(build, seed):
    random = Random(seed)
    kinds = ["char", "int", "long", "__int128", "short", "long"]
    blocks = []
    for label in range(40):
        to, left, right = (f"v{random.randrange(len(kinds))}" for _ in range(3))
        change = random.choice(
            [f"{to} = ({left} & 999) * 3 + ({right} & 999);", f"{to} = {label};", "*alias ^= 5;", ""]
        )
        jump = f"if (({left} + fuel) % 3 == 0 && --fuel > 0) goto at{random.randrange(40)};"
        blocks.append(f"at{label}: {change} digest = digest * 31 + {right}; {jump}")
    variables = "".join(f"{kind} v{n} = {n};" for n, kind in enumerate(kinds))
    source = f"""
    int printf(const char *, ...);
    int main(void) {{
        {variables} long *alias = &v5; int fuel = 2000; unsigned long digest = 0;
        while (--fuel > 0) {{ {"".join(blocks)} }}
        printf("%lx\\n", digest);
    }}
    """
    build.agree(build.bitcode(source, "-O0"))


def test_a_cheap_slot_is_promoted_after_costly_ones_have_spent_the_budget(build):
    costly = range(200)
    source = f"""
        long get(void); void put(long);
        void f(void) {{
          {"".join(f"long a{n} = 0;" for n in costly)}
          {"".join(f"if (!(a{n} = get())) goto out;" for n in costly)}
          out: {"".join(f"put(a{n});" for n in costly)}
          for (long counter = 0; counter < 1234; counter++) __builtin_debugtrap();
        }}
    """
    code = build.instructions(build.bitmill(build.bitcode(source, "-O0")), "f")
    comparison = next(position for position, line in enumerate(code) if "0x4d2" in line)
    assert not [line for line in code[comparison - 2 : comparison + 3] if "[" in line and "nop" not in line]
