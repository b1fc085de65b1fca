"""Equal counters become one, and a multiple of a counter that several addresses need becomes a counter."""

import random

import pytest

from bitmill.ir import opcodes as op
from tests.support.watching import compile_watching

LOOP = """
    define i64 @{name}(ptr %p, ptr %q, i64 %n) {{
    entry:
        br label %loop
    loop:
        %i = phi i64 [{start}, %entry], [%i.next, %loop]
        %k = phi i64 [{other_start}, %entry], [%k.next, %loop]
        %ahead = add i64 %i, {ahead}
        %from = getelementptr [{scale} x i8], ptr %p, i64 %ahead, i64 1
        %to = getelementptr [{other_scale} x i8], ptr %q, i64 %i
        %byte = load i8, ptr %from
        store i8 %byte, ptr %to
        {call}
        {steps}
        %more = icmp slt i64 %k.next, 12
        br i1 %more, label %loop, label %done
    done:
        %last = load i8, ptr %from
        %wide = zext i8 %last to i64
        %high = shl i64 %k, 8
        %result = add i64 %high, %wide
        ret i64 %result
    }}
"""
USUAL = {"name": "f", "start": 0, "other_start": 0, "ahead": 1, "scale": 4, "other_scale": 4, "call": ""}


def loop(step=2, other_step=2, order=1, **changes):
    steps = [f"%i.next = add i64 %i, {step}", f"%k.next = add i64 %k, {other_step}"][::order]
    return LOOP.format(**USUAL | changes, steps="\n".join(steps))


@pytest.mark.parametrize(
    ("changes", "counters"),
    [
        ({}, 1),
        ({"order": -1}, 1),
        ({"start": "%n", "other_start": "%n"}, 1),
        ({"start": 1}, 2),
        ({"step": 1}, 2),
        ({"scale": 24, "other_scale": 24}, 2),
        ({"scale": 24}, 1),
        ({"scale": 24, "other_scale": 24, "call": "call i64 @f(ptr %p, ptr %q, i64 0)"}, 1),
    ],
)
def test_how_many_counters_a_loop_keeps(build, changes, counters):
    found = []

    def watch(function, _):
        found.extend(value.op for value in function.instructions(function.graph.blocks[1]))

    compile_watching(build.bitcode(loop(**changes), language="ll"), "select", watch)
    assert found.count(op.PHI) == counters


def test_random_loops_agree(build):
    chance, count = random.Random(0), 80
    loops = []
    for number in range(count):
        start, scale, step = (
            chance.choice((0, 3, "%n")),
            chance.choice((3, 8, 16, 24, 56)),
            chance.choice((1, 2)),
        )
        alike = {"start": start, "other_start": start, "scale": scale, "other_scale": scale, "step": step}
        changes = chance.choice(({}, {}, {"start": 1}, {"step": -1}, {"other_scale": 40}))
        shape = {"order": chance.choice((1, -1)), "ahead": chance.randint(-2, 2), "other_step": step}
        loops.append(loop(name=f"f{number}", **alike | changes | shape))
    table = ", ".join(f"ptr @f{number}" for number in range(count))
    module = build.bitcode("".join(loops) + f"@loops = constant [{count} x ptr] [{table}]", language="ll")
    main = f"""
        #include <stdio.h>
        extern long (*const loops[])(void *, void *, long);
        unsigned char from[4096], to[4096];
        int main(void) {{
            for (int i = 0; i < 4096; i++) from[i] = i * i / 7;
            for (int f = 0; f < {count}; f++) {{
                unsigned long sum = loops[f](from + 2048, to + 2048, -5);
                for (int i = 0; i < 4096; i++) sum = sum * 31 + to[i];
                printf("%lx\\n", sum);
            }}
        }}
    """
    assert len(set(build.agree(module, build.native(main)).split())) > count // 2
