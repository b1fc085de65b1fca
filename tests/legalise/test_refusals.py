"""What the legaliser cannot compile is refused by name."""

import pytest

import bitmill


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("%n = call i32 @llvm.get.fpenv.i32()", "intrinsic llvm.get.fpenv"),
        ("%n = call i32 @llvm.smul.fix.sat(i32 3, i32 4, i32 1)", "intrinsic llvm.smul.fix.sat.i32"),
        (
            "call void @llvm.memcpy.element.unordered.atomic(ptr align 1 %p, ptr align 1 %p, i32 4, i32 1)",
            "intrinsic llvm.memcpy.element.unordered.atomic",
        ),
        ("%n = load [1000000000 x i8], ptr %p", "more than 4096"),
        ("%n = load <5000 x i8>, ptr %p", "more than 4096"),
        ("%n = va_arg ptr %p, {i32, i32}", "va_arg of an aggregate"),
    ],
)
def test_the_construct_and_the_function_are_named(host_build, body, complaint):
    module = host_build.bitcode(f"define void @culprit(ptr %p) {{\n{body}\nret void\n}}", language="ll")
    with pytest.raises(bitmill.UnsupportedError, match=f"culprit.*{complaint}"):
        bitmill.compile(module)
