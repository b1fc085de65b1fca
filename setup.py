"""Compile the package with mypyc: one library, so that calls between modules can be inlined.

`BITMILL_OPTIMIZE=0` or `1` builds sooner, without link-time optimisation, for work on bitmill itself.
"""

import os
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import ClassVar

from mypyc.build import mypycify
from setuptools import Command, Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = Path("src/bitmill")
# What runs rarely, or mostly waits, stays Python. Everything else is compiled.
COLD = (
    "__init__.py",
    "__main__.py",
    "bitmill/errors.py",
    "bitmill/signals.py",
    "cli/*.py",
    "container/convert.py",
    "container/diagnosis.py",
    "pipeline/driver.py",
    "report/*.py",
    "runtime/*.py",
    "stream/http*.py",
    "view/loader.py",
    "view/module.py",
)
LEVEL = os.environ.get("BITMILL_OPTIMIZE", "2")
CORES = len(os.sched_getaffinity(0))
MODULES_IN_BUNDLE = 16
INLINING = "--param=max-inline-insns-auto=30"  # error paths make mypyc's small functions look large


class ParallelBuild(build_ext):
    """Compiles the files of one extension side by side, which setuptools does only for whole extensions."""

    def build_extensions(self) -> None:
        compile_files = self.compiler.compile
        with ThreadPoolExecutor(CORES) as pool:

            def compile_each(sources: list[str], **settings: object) -> list[str]:
                return list(pool.map(lambda source: compile_files([source], **settings)[0], sources))

            self.compiler.compile = compile_each
            self.parallel = CORES
            self.force = not self.inplace  # an earlier wheel may have been built at another level
            super().build_extensions()


class BuildLauncher(Command):
    """Takes the place of `build_scripts`, to compile the `bitmill` command from the one script's C source."""

    user_options: ClassVar = []

    def initialize_options(self) -> None:
        self.build_dir = None

    def finalize_options(self) -> None:
        self.set_undefined_options("build", ("build_scripts", "build_dir"))

    def get_source_files(self) -> list[str]:
        return self.distribution.scripts

    def run(self) -> None:
        self.mkpath(self.build_dir)
        compiler = shlex.split(os.environ.get("CC", "cc"))
        self.spawn([*compiler, "-O2", "-s", *self.get_source_files(), "-o", f"{self.build_dir}/bitmill"])


def bundled(sources: list[str]) -> list[str]:
    """Include the modules' C files in a few larger ones: reading the shared header would be half of the work."""
    modules = [Path(source) for source in sources if Path(source).name.startswith("__native_bitmill")]
    bundles = []
    for start in range(0, len(modules), MODULES_IN_BUNDLE):
        members = modules[start : start + MODULES_IN_BUNDLE]
        bundle = members[0].with_name(f"bundle{start}.c")
        bundle.write_text("".join(f'#include "{member.name}"\n' for member in members))
        bundles.append(str(bundle))
    return bundles + [source for source in sources if Path(source) not in modules]


def native_extensions() -> list[Extension]:
    """Translate the hot modules to C, and return the library and each module's stub."""
    hot = sorted(str(path) for path in PACKAGE.rglob("*.py") if not any(map(path.match, COLD)))
    extensions = mypycify(
        ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports", *hot],
        opt_level=LEVEL,
        debug_level="0",
        multi_file=True,
        group_name="bitmill.native",
    )
    library = extensions[0]
    library.sources = bundled(library.sources)
    library.include_dirs.append("build/bitmill")
    library.extra_compile_args = [flag for flag in library.extra_compile_args if flag != "-Werror"]
    if LEVEL not in ("0", "1"):
        library.extra_compile_args += ["-flto", INLINING]
        library.extra_link_args += [f"-flto={CORES}", f"-O{LEVEL}", "-g0", INLINING]
    if "bdist_wheel" in sys.argv:  # only a profiler has a use for symbols and unwind tables
        for extension in extensions:
            extension.extra_compile_args = [*extension.extra_compile_args, "-fno-asynchronous-unwind-tables"]
            extension.extra_link_args += ["-s", "-fno-asynchronous-unwind-tables"]
        for stub in extensions[1:]:
            stub.extra_link_args += ["-nostartfiles", "-Wl,-z,noseparate-code"]
    return extensions


# Metadata, source distributions and editable installs need no extensions.
builds = not {"bdist_wheel", "build_ext"}.isdisjoint(sys.argv)
setup(
    ext_modules=native_extensions() if builds else [],
    scripts=["src/launcher.c"],
    cmdclass={"build_ext": ParallelBuild, "build_scripts": BuildLauncher},
)
