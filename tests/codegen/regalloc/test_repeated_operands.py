"""An instruction may read one value twice, after that value was spilled and before it is defined again."""

import pytest

from tests.support.targets import X86_64


def high_half(extension):
    return f"""
        %wide = {extension} i64 %x to i128
        %square = mul i128 %wide, %wide
        %high = lshr i128 %square, 64
        %r = trunc i128 %high to i64"""


X = 0x9E3779B97F4A7C15
BODIES = {
    high_half("zext"): X * X >> 64,
    high_half("sext"): (X - (1 << 64)) ** 2 >> 64,
    "%r = mul i64 %x, %x": X * X % (1 << 64),
    "%r = udiv i64 %x, %x": 1,
    "%r = srem i64 %x, %x": 0,
    "%r = call i64 @llvm.fshl(i64 %x, i64 %x, i64 %x)": (X << X % 64 | X >> 64 - X % 64) % (1 << 64),
    "%n = and i64 %x, 63\n%r = lshr i64 %x, %n": X >> X % 64,
    "%n = xor i64 %x, -1\n%r = and i64 %n, %x": 0,
    "%p = cmpxchg ptr @cell, i64 %x, i64 %x monotonic monotonic\n%r = extractvalue {i64, i1} %p, 0": 5,
    """%p = call {i64, i1} @llvm.umul.with.overflow(i64 %x, i64 %x)
       %o = extractvalue {i64, i1} %p, 1
       %r = zext i1 %o to i64""": 1,
}
FUNCTION = """
define i64 @f{number}(i64 %x, i1 %changes) "target-features"="{features}" {{
entry:
  br i1 %changes, label %change, label %end
change:
  call void @note()
  {body}
  br label %end
end:
  %result = phi i64 [%x, %entry], [%r, %change]
  ret i64 %result
}}
"""


@pytest.mark.parametrize("extended", [False, True])
def test_result_replaces_a_value_that_was_reloaded_for_two_operands(build, extended):
    features = "+bmi,+bmi2" if extended and build.target == X86_64 else ""
    module = "@cell = global i64 5\ndeclare void @note()\n" + "".join(
        FUNCTION.format(number=number, features=features, body=body) for number, body in enumerate(BODIES)
    )
    calls = "".join(
        f'unsigned long f{number}(unsigned long, _Bool); printf("%lu\\n", f{number}({X}ul, 1));'
        for number in range(len(BODIES))
    )
    driver = build.native(f"#include <stdio.h>\nvoid note(void) {{}}\nint main(void) {{ {calls} }}")
    printed = build.agree(build.bitcode(module, language="ll"), driver)
    assert [int(line) for line in printed.split()] == list(BODIES.values())
