"""The intrinsics that may be invoked and do nothing go on to the normal destination."""

import pytest

import bitmill

SOURCE = """
    declare i32 @__gxx_personality_v0(...)
    declare void @_ZSt20__throw_length_errorPKc(ptr)
    @text = constant [1 x i8] zeroinitializer
    define i32 @alone() personality ptr @__gxx_personality_v0 {
      invoke void @llvm.NAME() to label %fine unwind label %pad
    fine:
      ret i32 1
    pad:
      %e = landingpad { ptr, i32 } cleanup
      resume { ptr, i32 } %e
    }
    define i32 @main() personality ptr @__gxx_personality_v0 {
    entry:
      %one = call i32 @alone()
      invoke void @llvm.NAME() to label %fine unwind label %pad, !prof !{!"branch_weights", i32 9, i32 1}
    fine:
      %n = phi i32 [%one, %entry]
      invoke void @_ZSt20__throw_length_errorPKc(ptr @text) to label %out unwind label %pad
    pad:
      %origin = phi i128 [10, %entry], [20, %fine]
      %e = landingpad { ptr, i32 } catch ptr null
      %narrow = trunc i128 %origin to i32
      %sum = add i32 %narrow, %one
      ret i32 %sum
    out:
      ret i32 %n
    }
"""


@pytest.mark.parametrize(
    "name", ["donothing", "seh.try.begin", "seh.try.end", "seh.scope.begin", "seh.scope.end"]
)
def test_the_landing_pad_is_reached_only_by_real_calls(build, name):
    module = build.bitcode(SOURCE.replace("NAME", name), language="ll")
    assert build.run(build.bitmill(module), "-lstdc++").status == 21


def test_a_patch_point_is_refused_by_name(build):
    call = "(i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, i32 16, ptr null, i32 0)"
    source = "declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)"
    with pytest.raises(bitmill.UnsupportedError, match="function alone: .*patchpoint.* is not supported"):
        build.bitmill(build.bitcode(source + SOURCE.replace("@llvm.NAME()", call), language="ll"))
