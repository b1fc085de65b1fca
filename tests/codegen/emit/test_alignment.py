"""On x86-64, padding goes only before loops that are short enough to gain by it."""

import pytest

from tests.support.build import Build
from tests.support.targets import X86_64
from tests.support.tools import call, llvm


def alignment(tmp_path, body, *flags):
    build = Build(X86_64, tmp_path)
    source = f"void g(void); void f(unsigned *restrict p, long n) {{ {body} }}"
    listing = call(
        llvm("llvm-readelf"), "-SW", build.bitmill(build.bitcode(source, "-fno-unroll-loops", *flags))
    )
    return next(int(line.split()[-1]) for line in listing.decode().splitlines() if " .text " in line)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("*p = n;", 4),
        ("while (n--) g();", 4),
        ("while (n--) p[*p] += 3;", 16),
        ("while (n--) *p++ += 3;", 64),
    ],
)
def test_a_function_is_as_aligned_as_its_loops_need(tmp_path, body, expected):
    assert alignment(tmp_path, body) == expected


def test_a_function_that_is_optimised_for_size_has_no_padding(tmp_path):
    assert alignment(tmp_path, "while (n--) p[*p] += 3;", "-Os") == 1
