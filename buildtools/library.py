"""Build the native library, at one of three levels."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from buildtools.frontend import analyse
from buildtools.toolchain import Toolchain
from buildtools.units import translation_units

PACKAGE = Path("src/bitmill")
LIBRARY = f"native__mypyc{sysconfig.get_config_var('EXT_SUFFIX')}"
LEVELS = ("quick", "optimised", "release")

# What runs rarely, mostly waits, or is seen by users stays Python. Everything else is compiled.
INTERPRETED = (
    "bitmill/__init__.py",
    "__main__.py",
    "bitmill/errors.py",
    "cli/usage.py",
    "container/diagnosis.py",
    "pipeline/convert.py",
    "pipeline/driver.py",
    "pipeline/feeding.py",
    "pipeline/joining.py",
    "pipeline/parts.py",
    "pipeline/team.py",
    "report/*.py",
    "runtime/calls/*.py",
    "runtime/compiled.py",
    "runtime/debug_types.py",
    "runtime/dynamic_loader.py",
    "runtime/failures.py",
    "runtime/imports.py",
    "runtime/interface.py",
    "runtime/library.py",
    "runtime/loader.py",
    "runtime/records.py",
    "runtime/variables.py",
    "stream/http*.py",
    "targets/x86_64/intrinsics/rows/*.py",
    "view/loader.py",
    "view/metadata.py",
    "view/module.py",
)


def compiled_sources() -> list[Path]:
    """Return the files that go into the library."""
    return sorted(path for path in PACKAGE.rglob("*.py") if not any(map(path.match, INTERPRETED)))


def translate(scratch: Path) -> dict[str, str]:
    """Return the package's C, as the text of each unit by its name."""
    return translation_units(analyse(compiled_sources(), scratch / "mypy"))


def build_library(toolchain: Toolchain, level: str, package: Path, scratch: Path) -> None:
    """Write the library into a copy of the package."""
    units, folder = translate(scratch), (scratch / level).resolve()
    flags = ["-O0"] if level == "quick" else toolchain.optimising_flags(folder)

    def build(flags: list[str]) -> None:
        toolchain.link(toolchain.compile(units, flags, folder), flags, package / LIBRARY)

    if level == "release" and not toolchain.can_profile():
        print(
            f"warning: {toolchain.version} lacks its profiling tools: bitmill will be slower", file=sys.stderr
        )
    elif level == "release":
        shutil.rmtree(folder, ignore_errors=True)
        build(flags + toolchain.counting_flags(folder))
        _train(package, folder)
        flags += toolchain.guided_flags(folder)
    build(flags)


def _train(package: Path, scratch: Path) -> None:
    """Run the package that counts what it executes. Its dependencies are wherever the build's own are."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    environment["PYTHONPATH"] = os.pathsep.join([str(package.parent.resolve()), *sys.path])
    workload = Path(__file__).parent / "training" / "workload.py"
    subprocess.run([sys.executable, "-P", workload, scratch], env=environment, check=True)
