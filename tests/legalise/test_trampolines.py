"""A trampoline gives a nested function its parent's frame, as Fortran's internal procedures need."""

from tests.support.tools import call, llvm

NESTED = """
    @format = constant [5 x i8] c"%ld\\0A\\00"
    declare i32 @printf(ptr, ...)
    define internal i64 @add(ptr nest %frame, i64 %x) { %k = load i64, ptr %frame  %r = add i64 %k, %x  ret i64 %r }
    define i64 @apply(ptr %f) noinline { %r = call i64 %f(i64 4)  ret i64 %r }
    define i32 @main() {
      %k = alloca i64
      %code = alloca [32 x i8], align 8
      store i64 30, ptr %k
      call void @llvm.init.trampoline(ptr %code, ptr @add, ptr %k)
      %f = call ptr @llvm.adjust.trampoline(ptr %code)
      %r = call i64 @apply(ptr %f)
      call i32 (ptr, ...) @printf(ptr @format, i64 %r)
      ret i32 0
    }
"""


def test_a_trampoline_passes_the_frame(build):
    module = build.bitcode(NESTED, language="ll")
    assert build.agree(module, "-Wl,-z,execstack") == "34\n"
    assert build.run(build.bitmill(module)).output == "34\n"
    assert build.target.run(build.executable(module)).output == "34\n"


def test_only_a_module_with_trampolines_gets_an_executable_stack(build):
    def flags(source):
        headers = call(
            llvm("llvm-readelf"), "-l", build.executable(build.bitcode(source, language="ll"))
        ).decode()
        return next(line.split()[-2] for line in headers.splitlines() if "GNU_STACK" in line)

    assert (flags(NESTED), flags("define i32 @main() { ret i32 0 }")) == ("RWE", "RW")
