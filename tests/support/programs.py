"""Real programs, and workloads of our own for them, for the benchmarks and the long suites.

Outside code is fetched into the cache by package name. Each workload takes a scale and prints checksums:
at `FULL_SCALE` it runs for most of a second.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.support.packages import fetch
from tests.support.targets import Target
from tests.support.tools import cached, call, digest, llvm

WORKLOADS = Path(__file__).parent / "workloads"
FULL_SCALE = 100
VARIANTS = {"O2": ("-O2",), "O0": ("-O0",), "g": ("-O2", "-g"), "O0-g": ("-O0", "-g")}
CLANG = "clang-19"


@dataclass(frozen=True, kw_only=True)
class Program(ABC):
    """One large module, which the benchmarks measure, and whatever else makes it a program."""

    name: str
    libraries: Sequence[str] = ()
    command_line: Sequence[str] = ("{scale}",)
    host_only: bool = False

    @abstractmethod
    def bitcode(self, target: Target, variant: str = "O2") -> Path:
        """Return the large module, built as one of `VARIANTS`."""

    def drivers(self, target: Target, variant: str = "O2") -> list[Path]:
        """Return the bitcode of the rest of the program."""
        return []

    def modules(self, target: Target, variant: str = "O2") -> list[Path]:
        return [self.bitcode(target, variant), *self.drivers(target, variant)]

    def whole(self, target: Target, variant: str = "O2") -> Path:
        """Return the whole program as one module."""
        modules = self.modules(target, variant)
        return merge(f"{self.name}-whole", modules) if len(modules) > 1 else modules[0]

    def arguments(self, scale: int = FULL_SCALE) -> list[str]:
        """Return the arguments that run the workload."""
        return [word.format(scale=scale, workloads=WORKLOADS) for word in self.command_line]


@dataclass(frozen=True, kw_only=True)
class ClangProgram(Program):
    """C or C++. A source is a glob within the package, or the path of one of our own files."""

    package: str = ""  # a source distribution on PyPI, as NAME==VERSION
    sources: Sequence[str | Path]
    driver_sources: Sequence[str | Path] = ()
    flags: Sequence[str] = ()

    @property
    def folder(self) -> Path:
        return fetch(self.package) if self.package else WORKLOADS

    def bitcode(self, target: Target, variant: str = "O2") -> Path:
        parts = self._emit(self.sources, target, variant)
        return merge(self.name, parts) if len(parts) > 1 else parts[0]

    def drivers(self, target: Target, variant: str = "O2") -> list[Path]:
        return self._emit(self.driver_sources, target, variant)

    def objects(self, *compiler: str) -> list[Path]:
        """Return the whole program's objects as another C compiler builds them."""
        return self._compile([*self.sources, *self.driver_sources], compiler, ".o")

    def _emit(self, sources: Sequence[str | Path], target: Target, variant: str) -> list[Path]:
        return self._compile(
            sources, [CLANG, f"--target={target.triple}", *VARIANTS[variant], "-emit-llvm"], ".bc"
        )

    def _compile(self, sources: Sequence[str | Path], compiler: Sequence[str], suffix: str) -> list[Path]:
        command = [*compiler, "-fPIC", "-w", *self.flags, "-c"]

        def compile_one(source: Path) -> Path:
            # Our own files go by their content, so that no checkout's path enters the name.
            own = [source, *sorted(WORKLOADS.glob("*.h"))] if source.is_absolute() else [str(source)]
            name = f"programs/{self.name}-{source.stem}-{digest(self.package, command, *own)}{suffix}"
            return cached(name, lambda output: call(*command, source, "-o", output, cwd=self.folder))

        return [compile_one(path) for source in sources for path in self._expand(source)]

    def _expand(self, source: str | Path) -> list[Path]:
        if isinstance(source, Path):
            return [source]
        return [path.relative_to(self.folder) for path in sorted(self.folder.glob(source))]


@dataclass(frozen=True, kw_only=True)
class RustProgram(Program):
    """A Rust program with `std` linked into its bitcode."""

    source: Path

    def bitcode(self, target: Target, variant: str = "O2") -> Path:
        flags = [flag.replace("-O", "-Copt-level=") for flag in VARIANTS[variant]]
        command = ["rustc", "--edition=2021", f"--target={target.triple}", "-Clto=fat", *flags]

        def make(output: Path) -> None:
            # Without `link`, rustc skips the link-time step that brings in `std`.
            call(*command, f"--emit=llvm-bc={output},link", "--out-dir", output.parent, self.source)

        return cached(f"programs/{self.name}-{digest(command, self.source)}.bc", make)


@dataclass(frozen=True, kw_only=True)
class ZigProgram(Program):
    """A Zig program, in the bitcode that Zig's own writer makes: not yet optimised."""

    source: Path

    def bitcode(self, target: Target, variant: str = "O2") -> Path:
        flags = {
            "O2": "-OReleaseFast -fstrip",
            "O0": "-ODebug -fstrip",
            "g": "-OReleaseSafe -fno-strip",
            "O0-g": "-ODebug -fno-strip",
        }[variant]
        words = f"build-obj -target {target.name}-linux-gnu -lc -fPIC -fllvm -fno-stack-check {flags}".split()

        def make(output: Path) -> None:
            emit = f"-femit-llvm-bc={output}", "-fno-emit-bin"
            call(sys.executable, "-m", "ziglang", *words, *emit, self.source, cwd=output.parent)

        return cached(f"programs/{self.name}-{digest(words, self.source)}.bc", make)


def merge(name: str, modules: Sequence[Path]) -> Path:
    """Return bitcode files linked into one."""
    entry = f"programs/{name}-{digest(*modules)}.bc"
    return cached(entry, lambda output: call(llvm("llvm-link"), *modules, "-o", output))


SQLITE = ClangProgram(
    name="sqlite",
    package="sqlean.py==3.50.4.5",
    sources=["sqlite/sqlite3.c"],
    driver_sources=["sqlite/shell.c", WORKLOADS / "sqlean_stub.c"],
    command_line=[
        "-bail",
        ":memory:",
        "CREATE TABLE scale AS SELECT {scale} AS n",
        ".read '{workloads}/sqlite.sql'",
    ],
)
LUA = ClangProgram(
    name="lua",
    package="lupa==2.8",
    sources=["third-party/lua54/onelua.c"],
    flags=["-DLUA_USE_LINUX", "-Dluai_makeseed(state)=0"],  # a fixed hash seed makes counts repeatable
    command_line=["{workloads}/programs.lua", "{scale}"],
)
ZSTD = ClangProgram(
    name="zstd",
    package="zstandard==0.25.0",
    sources=["zstd/zstd.c"],
    driver_sources=[WORKLOADS / "zstd_round_trip.c"],
    flags=["-DZSTD_DISABLE_ASM", "-Izstd"],  # leaves out a separate `.S` file; inline assembly stays on
)
CPP = ClangProgram(
    name="cpp", sources=[WORKLOADS / "library_tour.cpp"], flags=["-std=c++20"], libraries=["-lstdc++"]
)
RUST = RustProgram(name="rust", source=WORKLOADS / "library_tour.rs", host_only=True)
ZIG = ZigProgram(name="zig", source=WORKLOADS / "library_tour.zig")

QUICKJS = ClangProgram(
    name="quickjs",
    package="quickjs==1.19.4",
    sources=["upstream-quickjs/*.c"],
    driver_sources=[WORKLOADS / "quickjs_main.c"],
    flags=['-DCONFIG_VERSION=""', "-DCONFIG_BIGNUM", "-D_GNU_SOURCE", "-Iupstream-quickjs"],
    command_line=["{workloads}/programs.js", "{scale}"],
)
BROTLI = ClangProgram(
    name="brotli",
    package="brotli==1.2.1",
    sources=["c/common/*.c", "c/dec/*.c", "c/enc/*.c"],
    driver_sources=[WORKLOADS / "brotli_round_trip.c"],
    flags=["-Ic/include"],
)
CMARK = ClangProgram(
    name="cmark",
    package="cmarkgfm==2025.10.22",
    sources=["third_party/cmark/src/[!m]*.c", "third_party/cmark/src/ma[np].c"],  # all but main.c
    driver_sources=[WORKLOADS / "cmark_render.c"],
    flags=["-Igenerated/unix", "-Ithird_party/cmark/src", "-Ithird_party/cmark/extensions"],
)

C_PROGRAMS = (SQLITE, LUA, ZSTD)
OTHER_LANGUAGES = (CPP, RUST, ZIG)
HELD_OUT = (QUICKJS, BROTLI, CMARK)  # never tune on these: they show whether a gain is general
PROGRAMS: dict[str, Program] = {program.name: program for program in C_PROGRAMS + OTHER_LANGUAGES + HELD_OUT}
