"""Tell setuptools to make the native library and the `bitmill` command with `buildtools`."""

import sys
from pathlib import Path
from typing import ClassVar

from setuptools import Command, Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent))


class BuildLibrary(build_ext):
    """Compiles the package."""

    def build_extension(self, extension: Extension) -> None:
        from buildtools.library import build_library
        from buildtools.toolchain import find_toolchain

        package = Path(self.get_ext_fullpath(extension.name)).parent
        package.mkdir(parents=True, exist_ok=True)
        build_library(find_toolchain(), "release", package, Path(self.build_temp))


class BuildLauncher(Command):
    """Takes the place of `build_scripts`, to make the `bitmill` command from the one script's C source."""

    user_options: ClassVar = []

    def initialize_options(self) -> None:
        self.build_dir = None

    def finalize_options(self) -> None:
        self.set_undefined_options("build", ("build_scripts", "build_dir"))

    def get_source_files(self) -> list[str]:
        return self.distribution.scripts

    def run(self) -> None:
        from buildtools.command import build_command
        from buildtools.toolchain import find_toolchain

        build_command(find_toolchain().command, Path(self.build_dir), "python")


setup(
    ext_modules=[] if "editable_wheel" in sys.argv else [Extension("bitmill.native__mypyc", [])],
    scripts=["src/launcher.c"],
    cmdclass={"build_ext": BuildLibrary, "build_scripts": BuildLauncher},
)
