"""Compile translation units side by side, and link them, with GCC or clang."""

import os
import shlex
import shutil
import subprocess
import sysconfig
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from mypy.version import __version__ as mypy_version

from buildtools.units import INCLUDES

CORES = len(os.sched_getaffinity(0))
# Fused multiplications would round estimated frequencies otherwise than Python does, and so change the generated code.
_ALWAYS = ["-fPIC", "-fvisibility=hidden", "-fwrapv", "-ffp-contract=off", "-fno-plt", "-DNDEBUG"]


class Toolchain(ABC):
    """A C compiler and its linker. `CFLAGS` and `LDFLAGS` come after our flags."""

    def __init__(self, command: list[str], version: str) -> None:
        self.command = command
        self.version = version

    @abstractmethod
    def optimising_flags(self, folder: Path) -> list[str]:
        """Return the flags that optimise across units. Any files of their own go into the folder."""

    @abstractmethod
    def counting_flags(self, folder: Path) -> list[str]:
        """Return the further flags of a build that writes a profile into the folder as it runs."""

    @abstractmethod
    def guided_flags(self, folder: Path) -> list[str]:
        """Return the further flags of a build that follows that profile."""

    def can_profile(self) -> bool:
        """Whether all that a profile takes is installed."""
        return self._accepts("-fprofile-generate")

    def compile(self, units: dict[str, str], flags: list[str], folder: Path) -> list[Path]:
        """Return the units' objects. Those that are in the folder from the same text and flags are kept."""
        includes = [f"-I{path}" for path in (sysconfig.get_path("include"), *INCLUDES)]
        command = [*self.command, *_ALWAYS, *flags, *includes, *_from_environment("CFLAGS")]
        stamp = f"// {self.version}, mypy {mypy_version}: {command}\n"

        def compile_unit(name: str) -> Path:
            source, output, text = folder / f"{name}.c", folder / f"{name}.o", stamp + units[name]
            if not (output.exists() and source.read_text() == text):
                output.unlink(missing_ok=True)
                source.write_text(text)
                subprocess.run([*command, "-c", source, "-o", output.with_suffix(".new")], check=True)
                output.with_suffix(".new").replace(output)
            return output

        folder.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(CORES) as pool:
            return sorted(pool.map(compile_unit, sorted(units, key=lambda name: -len(units[name]))))

    def link(self, objects: list[Path], flags: list[str], output: Path) -> None:
        """Write a shared library. A process that has the old one open keeps it."""
        output.unlink(missing_ok=True)
        command = [*self.command, "-shared", *_ALWAYS, *flags, *_from_environment("CFLAGS", "LDFLAGS")]
        subprocess.run([*command, *objects, "-lm", "-o", output], check=True)

    def _accepts(self, flag: str) -> bool:
        with TemporaryDirectory() as folder:
            command = [*self.command, flag, "-shared", "-fPIC", "-xc", os.devnull, "-o", f"{folder}/empty"]
            return subprocess.run(command, capture_output=True, check=False).returncode == 0


class Gcc(Toolchain):
    """GCC, which keeps a unit's profile beside its object."""

    def optimising_flags(self, folder: Path) -> list[str]:
        # Error paths make mypyc's small functions look large.
        return ["-O2", f"-flto={CORES}", "--param=max-inline-insns-auto=30"]

    def counting_flags(self, folder: Path) -> list[str]:
        # These passes are slow, and come after the one that adds the counters.
        late = (
            "gcse tree-pre schedule-insns2 tree-dominator-opts tree-loop-optimize code-hoisting crossjumping"
        )
        return ["-fprofile-generate", "-fno-lto", *(f"-fno-{name}" for name in late.split())]

    def guided_flags(self, folder: Path) -> list[str]:
        limits = "max-inline-insns-auto=150 large-function-growth=600 hot-bb-count-ws-permille=997"
        # A profile turns these on. Our loops are short, and the code is far larger than the processor's caches for it.
        bulky = "unroll-loops peel-loops tree-vectorize tracer split-loops unswitch-loops"
        return [
            "-fprofile-use",
            *(f"-fno-{name}" for name in bulky.split()),
            "-fprofile-reorder-functions",
            *(f"--param={limit}" for limit in limits.split()),
        ]


class Clang(Toolchain):
    """Clang, whose linker, profile runtime and `llvm-profdata` may each be a package of its own."""

    def optimising_flags(self, folder: Path) -> list[str]:
        lld = [
            "-fuse-ld=lld",
            f"-Wl,--thinlto-cache-dir={folder}/cache,--thinlto-cache-policy=cache_size_bytes=99m",
        ]
        return ["-O2", "-flto=thin", "-Qunused-arguments", *(lld if self._accepts(lld[0]) else [])]

    def counting_flags(self, folder: Path) -> list[str]:
        return [f"-fprofile-generate={folder}", "-fno-lto", "-mllvm", "-vp-counters-per-site=8"]

    def guided_flags(self, folder: Path) -> list[str]:
        merged = folder / "merged.profdata"
        subprocess.run([self._profdata(), "merge", "-o", merged, *folder.glob("*.profraw")], check=True)
        return [f"-fprofile-use={merged}"]

    def can_profile(self) -> bool:
        return super().can_profile() and shutil.which(self._profdata()) is not None

    def _profdata(self) -> str:
        return _answer(self.command, "-print-prog-name=llvm-profdata")


def find_toolchain(default: str = sysconfig.get_config_var("CC")) -> Toolchain:
    """Return the compiler that `CC` names, or else a default one."""
    command = _from_environment("CC") or shlex.split(default)
    version = _answer(command, "--version")
    return (Clang if "clang" in version else Gcc)(command, version)


def _answer(command: list[str], option: str) -> str:
    return subprocess.check_output([*command, option], text=True).partition("\n")[0]


def _from_environment(*variables: str) -> list[str]:
    return [word for variable in variables for word in shlex.split(os.environ.get(variable, ""))]
