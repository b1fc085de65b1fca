"""The lanes of an accumulator may take any terms only if nothing but their sum is ever used."""

import pytest

from tests.support.reference import llc

DRIVER = """
#include <stdio.h>
typedef int Total(unsigned char *, unsigned char *, int *);
Total NAMES, *totals[] = {NAMES};
int main(void) {
    unsigned char a[64], b[64];
    int seen[16] = {0};
    for (int i = 0; i < 64; i++) a[i] = i * i * 3, b[i] = 200 - i * 9;
    for (int n = 0; n < sizeof totals / sizeof *totals; n++) {
        printf("\\n%d", totals[n](a, b, seen));
        for (int i = 0; i < 16; i++) printf(" %d", seen[i]);
    }
}
"""
TERMS = {
    "distances": "%d = sub V %x, %y\n%term = call V @llvm.abs(V %d, i1 false)",
    "products": "%term = mul V %x, %y",
    "bytes": "%term = zext B %left to V",
}


@pytest.mark.parametrize("count", [4, 8, 16])
def test_sums_are_right_whether_or_not_their_lanes_are_seen(build, count):
    functions = [
        f"""
        define i32 @{name}{number}(ptr %a, ptr %b, ptr %seen) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%after, %loop]
          %old = phi V [zeroinitializer, %entry], [%new, %loop]
          %p = getelementptr i8, ptr %a, i64 %i
          %q = getelementptr i8, ptr %b, i64 %i
          %left = load B, ptr %p, align 1
          %right = load B, ptr %q, align 1
          %x = zext B %left to V
          %y = zext B %right to V
          {term}
          %new = add V %old, %term
          {escape}
          %after = add i64 %i, {count}
          %done = icmp eq i64 %after, 64
          br i1 %done, label %exit, label %loop
        exit:
          %sum = call i32 @llvm.vector.reduce.add(V %new)
          ret i32 %sum
        }}
        """
        for name, term in TERMS.items()
        for number, escape in enumerate(["", "store V %old, ptr %seen, align 4"])
    ]
    text = "".join(functions).replace("V", f"<{count} x i32>").replace("B", f"<{count} x i8>")
    names = [f"{name}{number}" for name in TERMS for number in range(2)]
    driver = DRIVER.replace("NAMES", ", ".join(names))
    build.agree(build.bitcode(text, language="ll"), llc(build.bitcode(driver)))
