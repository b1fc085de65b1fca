"""The patterns on whole vectors are right for every shape, also those that no register holds."""

import random

import pytest

from tests.support.reference import llc

DRIVER = """
#include <stdio.h>
extern void (*cases[])(void *, void *);
int main(void) {
    _Alignas(64) unsigned char in[512], out[256];
    for (int i = 0; i < 512; i++) in[i] = i * i * 5 + i / 3;
    for (int n = 0; cases[n]; n++) {
        for (int i = 0; i < 256; i++) out[i] = 0;
        cases[n](in, out);
        for (int i = 0; i < 256; i++) printf("%x%s", out[i], i < 255 ? "" : "\\n");
    }
}
"""
# Each computes %r, of the type W, from %a and %b of the narrower type N. D has twice as many lanes as N.
PATTERNS = [
    "%x = sext N %a to W; %y = sext N %b to W; %r = mul W %x, %y",
    "%x = sext N %a to W; %y = sext N %b to W; %d = sub W %x, %y; %r = call W @llvm.abs(W %d, i1 false)",
    "%w = load D, ptr %in; %o = shufflevector D %w, D poison, ODD; %r = sext N %o to W",
    "%w = load W, ptr %in; %t = trunc W %w to N; %r = sext N %t to W",
    "%c = icmp sgt N %a, %b; %x = sub N %a, %b; %y = sub N %b, %a; %s = select B %c, N %x, N %y; %r = zext N %s to W",
    "%w = load W, ptr %in; %x = zext N %b to W; %p = mul W %w, %x; %t = trunc W %p to N; %r = zext N %t to W",
    "%p = getelementptr {i8, [3 x i16]}, ptr null, N %a, i32 1, N %b; %r = ptrtoint P %p to W",
    "%p = inttoptr N %a to P; %q = getelementptr [5 x i32], P %p, i64 2, N %b; %r = ptrtoint P %q to W",
]


def function(number, pattern, narrow, wide, count):
    odd = ", ".join(f"i32 {2 * lane + 1}" for lane in range(count))
    text = f"""define void @f{number}(ptr %in, ptr %out) #0 {{
    %second = getelementptr i8, ptr %in, i64 256; %a = load N, ptr %in; %b = load N, ptr %second
    {pattern}; store W %r, ptr %out, align 1; ret void; }}"""
    types = {
        "N": (count, narrow),
        "W": (count, wide),
        "D": (2 * count, narrow),
        "B": (count, "i1"),
        "P": (count, "ptr"),
    }
    text = text.replace("ODD", f"<{count} x i32> <{odd}>").replace("; ", "\n")
    for letter, (lanes, lane) in types.items():
        text = text.replace(letter, f"<{lanes} x {lane}>")
    return text


@pytest.mark.parametrize("later", [False, True])
def test_patterns_agree_with_llvm(build, later):
    cpu = "x86-64-v3" if later and build.target.name == "x86_64" else "generic"
    pairs = [("i8", "i16"), ("i16", "i32"), ("i32", "i64"), ("i24", "i32")]
    shapes = [(narrow, wide, count) for narrow, wide in pairs for count in ((3, 16) if later else (1, 4))]
    cases = [
        (pattern, *shape) for pattern in PATTERNS for shape in shapes if shape[0] != "i24" or shape[2] < 16
    ]
    agree(build, [function(number, *case) for number, case in enumerate(cases)], cpu)


@pytest.mark.parametrize("later", [False, True])
def test_products_of_words_with_zero_halves_agree_with_llvm(build, later):
    rng = random.Random(1)
    functions = []
    for number in range(120):
        count = rng.choice([1, 2, 2, 2, 3, 4, 4, 8])
        mask = ", ".join(f"i32 {rng.choice([0, 0, 0, -1, 255])}" for _ in range(2 * count))
        order = ", ".join(f"i32 {rng.randrange(2 * count + 1)}" for _ in range(2 * count))
        factor = ", ".join(
            f"i64 {rng.getrandbits(31) << rng.choice([32, 32, 32, 31, 0])}" for _ in range(count)
        )
        pattern = (
            f"%w = load D, ptr %in; %m = and D %w, <{mask}>; %s = shufflevector D %m, D %w, D <{order}>; "
            f"%x = bitcast D %s to W; %y = load W, ptr %second; %p = mul W %y, %x; %q = mul W %x, <{factor}>; "
            "%r = add W %p, %q"
        )
        functions.append(function(number, pattern, "i32", "i64", count))
    agree(build, functions, "x86-64-v3" if later and build.target.name == "x86_64" else "generic")


def agree(build, functions, cpu):
    table = ", ".join([*(f"ptr @f{number}" for number in range(len(functions))), "ptr null"])
    lines = [
        *functions,
        f"@cases = constant [{len(functions) + 1} x ptr] [{table}]",
        f'attributes #0 = {{ "target-cpu"="{cpu}" }}',
    ]
    build.agree(build.bitcode("\n".join(lines), language="ll"), llc(build.bitcode(DRIVER)))
