"""Ten times the input takes about ten times the memory, and gives about ten times the output."""

import tracemalloc

import pytest

import bitmill
from benchmarks.shapes import SHAPES


def cost(module):
    tracemalloc.start()
    size = len(bitmill.compile(module))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return size, peak


@pytest.mark.parametrize(("shape", "count"), [("cleanup", 100), ("flags", 100), ("insertions", 400)])
def test_cost_is_in_proportion(host_build, shape, count):
    generate, _ = SHAPES[shape]
    sizes = (3, count, 10 * count)  # the first only loads the compiler
    _, small, large = (cost(host_build.bitcode(generate(size), language="ll")) for size in sizes)
    assert all(after <= 14 * before for before, after in zip(small, large, strict=True)), (small, large)
