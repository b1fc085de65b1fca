"""Each program in `programs/` prints the same whether bitmill or LLVM compiles its bitcode."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
each_c_program = pytest.mark.parametrize("source", sorted(PROGRAMS.glob("*.c")), ids=lambda path: path.stem)


@each_c_program
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_c_program_agrees_with_llvm(build, source, level):
    build.agree(build.bitcode(source, level))


@each_c_program
def test_old_bitcode_with_debug_info_agrees_with_llvm(build, source):
    build.agree(build.bitcode(source, "-Os", "-g", "-fPIC", clang=14))


@pytest.mark.parametrize("source", sorted(PROGRAMS.glob("*.ll")), ids=lambda path: path.stem)
def test_ir_program_agrees_with_llvm(build, source):
    build.agree(build.bitcode(source))


@pytest.mark.parametrize("name", ["register_pressure", "stack", "setjmp"])
@pytest.mark.parametrize("mode", ["whole", "none"])
def test_other_shrink_wrapping_modes_agree_with_llvm(build, name, mode):
    build.agree(build.bitcode(PROGRAMS / f"{name}.c"), shrink_wrap=mode)
