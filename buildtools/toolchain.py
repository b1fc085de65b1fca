"""Compile translation units side by side, and link them, with GCC or clang."""

import os
import shlex
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mypy.version import __version__ as mypy_version

from buildtools.units import INCLUDES

CORES = len(os.sched_getaffinity(0))
_ALWAYS = ["-fPIC", "-fvisibility=hidden", "-fwrapv", "-fno-plt", "-DNDEBUG", "-w"]


class Toolchain:
    """The C compiler that `CC` names, or else a default one. `CFLAGS` and `LDFLAGS` come after our flags."""

    def __init__(self, default: str = sysconfig.get_config_var("CC")) -> None:
        self.command = shlex.split(os.environ.get("CC", default))
        self.version = self.answer("--version").partition("\n")[0]
        self.is_clang = "clang" in self.version

    def answer(self, option: str) -> str:
        """Return what the compiler prints when asked something."""
        return subprocess.check_output([*self.command, option], text=True).strip()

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


def _from_environment(*variables: str) -> list[str]:
    return [word for variable in variables for word in shlex.split(os.environ.get(variable, ""))]
