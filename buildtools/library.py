"""Build the native library, at one of three levels."""

import sysconfig
from pathlib import Path

from buildtools.frontend import analyse
from buildtools.toolchain import CORES, Toolchain
from buildtools.units import translation_units

PACKAGE = Path("src/bitmill")
LIBRARY = f"native__mypyc{sysconfig.get_config_var('EXT_SUFFIX')}"
LEVELS = ("quick", "optimised")

# What runs rarely, mostly waits, or is seen by users stays Python. Everything else is compiled.
INTERPRETED = (
    "bitmill/__init__.py",
    "__main__.py",
    "bitmill/errors.py",
    "cli/usage.py",
    "container/convert.py",
    "container/diagnosis.py",
    "pipeline/driver.py",
    "report/*.py",
    "runtime/library.py",
    "runtime/signatures.py",
    "stream/http*.py",
    "view/loader.py",
    "view/module.py",
)


def build_library(toolchain: Toolchain, level: str, package: Path, scratch: Path, extra: list[str]) -> None:
    """Write the library into a copy of the package. `extra` are further flags for compiling and linking."""
    paths = sorted(path for path in PACKAGE.rglob("*.py") if not any(map(path.match, INTERPRETED)))
    units = translation_units(analyse(paths, scratch / "mypy"))
    flags = ["-O0"] if level == "quick" else _optimising_flags(toolchain)
    linking = []
    if toolchain.is_clang:
        linking = ["-fuse-ld=lld", f"-Wl,--thinlto-cache-dir={scratch / 'thinlto'}"]
    objects = toolchain.compile(units, flags + extra, scratch / level)
    toolchain.link(objects, flags + extra + linking, package / LIBRARY)


def _optimising_flags(toolchain: Toolchain) -> list[str]:
    if toolchain.is_clang:
        return ["-O2", "-flto=thin"]
    return ["-O2", f"-flto={CORES}", "--param=max-inline-insns-auto=30"]
