"""Build a program with bitmill or one of its peers."""

from pathlib import Path

from benchmarks.measure import BITMILL, Command
from tests.support.programs import ClangProgram, Program
from tests.support.reference import llc
from tests.support.targets import HOST
from tests.support.tools import CACHE, call

# A compiler is one of bitmill's shrink-wrapping modes, or one of these.
LLC_O2, LLC_O0, GCC = "llc -O2", "llc -O0", "GCC 16"
DEFAULT_MODE = "separate"

GCC_PACKAGE = "gcc_impl_linux-64=16.2.0"
# Clang inlines exported functions in position-independent code, and Debian's linker predates some relocations.
GCC_FLAGS = ("-O2", "-std=gnu17", "-fno-semantic-interposition", "-Wa,-mrelax-relocations=no")


def compile_command(module: str | Path, output: Path, *flags: str) -> Command:
    return [*BITMILL, "compile", module, "-o", output, *flags]


def compile_module(compiler: str, module: Path, folder: Path) -> Path:
    if compiler in (LLC_O2, LLC_O0):
        return llc(module) if compiler == LLC_O2 else llc(module, "-O0")
    output = folder / f"{module.stem}-{compiler}.o"
    call(*compile_command(module, output, "--shrink-wrap", compiler))
    return output


def executable(compiler: str, program: Program, variant: str, folder: Path) -> Path:
    """Return the program, built for this machine. GCC starts from the source, and the others from bitcode."""
    if compiler == GCC:
        assert isinstance(program, ClangProgram)
        objects = program.objects(_gcc(), *GCC_FLAGS)
    else:
        objects = [compile_module(compiler, module, folder) for module in program.modules(HOST, variant)]
    return HOST.link(folder / f"{program.name}-{compiler.replace(' ', '')}", *objects, *program.libraries)


def _gcc() -> str:
    """Return GCC 16, installed from conda-forge on first use. It cannot be moved, so it is made in place."""
    prefix = CACHE.resolve() / "gcc-16"
    command = prefix / "bin" / "x86_64-conda-linux-gnu-gcc"
    if not command.exists():
        call("micromamba", "create", "--yes", "--prefix", prefix, "--channel", "conda-forge", GCC_PACKAGE)
    return str(command)
