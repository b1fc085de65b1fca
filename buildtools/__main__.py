"""Make a compiled build with symbols, for work on bitmill. Run it from the checkout, and use it by PYTHONPATH=FOLDER."""

import argparse
import compileall
import os
import shutil
import sys
from pathlib import Path

from buildtools.command import build_command
from buildtools.library import LEVELS, PACKAGE, build_library
from buildtools.toolchain import find_toolchain

parser = argparse.ArgumentParser(prog="python -m buildtools", description=__doc__)
parser.add_argument("level", choices=LEVELS)
parser.add_argument(
    "folder", type=Path, help="gets the package `bitmill` and `bin/bitmill`; src builds in place"
)
arguments = parser.parse_args()

toolchain = find_toolchain("clang-22")
package = arguments.folder / PACKAGE.name
if package.resolve() != PACKAGE.resolve():
    if (package / "py.typed").exists():
        shutil.rmtree(package)
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__", "*.so"))
    compileall.compile_dir(package, quiet=1)
    build_command(toolchain.command, arguments.folder / "bin", sys.executable)
build_library(toolchain, arguments.level, package, Path("build"))
os._exit(0)  # freeing mypy's objects would take a second
