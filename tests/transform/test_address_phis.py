"""A phi of equal addresses becomes that address, and any other phi stays."""

import re

import pytest

MODULE = """
define i64 @f(ptr %s, ptr %t, i1 %c) noinline {{
  br i1 %c, label %a, label %b
a:
  %p = getelementptr i8, ptr %s, i64 40
  store volatile i64 1, ptr %t
  br label %join
b:
  %q = getelementptr i8, ptr {base}, i64 {offset}
  store volatile i32 2, ptr %t
  br label %join
join:
  %r = phi ptr [%p, %a], [%q, %b]
  %x = load i64, ptr %r
  ret i64 %x
}}
"""
DRIVER = """
#include <stdio.h>
long f(long *, long *, _Bool);
long s[] = {0, 1, 2, 3, 4, 5, 6}, t[] = {10, 11, 12, 13, 14, 15, 16};
int main(void) { printf("%ld %ld", f(s, t, 1), f(s, t, 0)); }
"""


@pytest.mark.parametrize(
    ("base", "offset", "printed", "folds"),
    [("%s", 40, "5 5", True), ("%s", 48, "5 6", False), ("%t", 40, "5 15", False)],
)
def test_only_equal_addresses_fold_into_the_load(build, base, offset, printed, folds):
    module = build.bitcode(MODULE.format(base=base, offset=offset), language="ll")
    assert build.agree(module, build.native(DRIVER)) == printed
    listing = build.instructions(build.bitmill(module), "f")
    assert any(re.match(r"(mov|ldr) .*0x28\]", line) for line in listing) == folds
