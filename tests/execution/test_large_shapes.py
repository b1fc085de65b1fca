"""Modules that are large in one way, as the growth benchmark makes them, still compute the right thing."""

import pytest

from benchmarks.shapes import SHAPES

DRIVER = """
    #include <stdio.h>
    long shape(long);
    long work(long x) { return x > 1l << 32 ? 0 : x * 7 % 1001; }
    int main(void) { for (long x = 0; x < 200; x += 39) printf("%ld\\n", shape(x)); }
"""
# Large enough that the allocator demotes values, where a shape can make it.
SIZES = {"live-across-blocks": 330, "nested-loops": 420}


@pytest.mark.parametrize("name", SHAPES)
def test_shape_agrees_with_llvm(build, name):
    generate, _ = SHAPES[name]
    module = build.bitcode(generate(SIZES.get(name, 300)), language="ll")
    driver = build.native(DRIVER)
    expected = build.run(build.llc(module, "-O0"), driver).output
    assert build.run(build.bitmill(module), driver).output == expected
