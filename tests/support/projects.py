"""Whole outside projects, built by their own build systems as the manual's recipes say, or by LLVM alone."""

import os
import resource
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.support.packages import fetch_debian
from tests.support.programs import WORKLOADS
from tests.support.tools import ToolError, cached, digest, llvm

LEVELS = {"debug": "-O0 -g", "release": "-O2"}
CMAKE = f"cmake -GNinja -B out -DCMAKE_BUILD_TYPE=None -DCMAKE_AR=/usr/bin/{llvm('llvm-ar')}"
GTESTS = "gtest_throw_on_failure_ex_test gtest-death-test_ex_catch_test gtest-typed-test_test gtest_unittest"
# What exercises the compiled parts, and needs neither a network nor a terminal.
CPYTHON_TESTS = (
    "array binascii builtin bytes cmath codecs collections complex ctypes datetime decimal descr dict exceptions "
    "float gc generators grammar hashlib itertools json list long marshal math pickle re set sort struct threading "
    "types unicode unicodedata weakref xml_etree_c zlib"
)
RUSTFLAGS = "-Clinker-plugin-lto -Clink-arg=-wrapper -Clink-arg=ld.bitmill,--linker"
CARGO_MANIFEST = """
[package]
name = "digests"
version = "1.0.0"
edition = "2021"
[dependencies]
blake3 = { version = "1", features = ["pure"] }
crossbeam-channel = "0.5"
rayon = "1"
sha2 = "0.10"
[workspace]
"""
CARGO_SETTINGS = """
[source.crates-io]
replace-with = "debian"
[source.debian]
directory = "/usr/share/cargo/registry"
"""


@dataclass(frozen=True)
class Project:
    """Each step is a shell command, run in a copy of the sources. `$PROFILE` is cargo's."""

    sources: Callable[[], Path]
    configure: str
    build: str
    test: str
    edited: str  # a source file of middling size
    edit: str = "int edited_{number}(void); int edited_{number}(void) {{ return 1; }}"
    bitcode_flag: str = "-Xclang -emit-llvm-bc"


def _crate() -> Path:
    source = WORKLOADS / "digests.rs"

    def make(folder: Path) -> None:
        for name in ("src", ".cargo"):
            (folder / name).mkdir(parents=True)
        (folder / "Cargo.toml").write_text(CARGO_MANIFEST)
        (folder / ".cargo/config.toml").write_text(CARGO_SETTINGS)
        shutil.copy(source, folder / "src/main.rs")

    return cached(f"packages/digests-{digest(CARGO_MANIFEST, CARGO_SETTINGS, source)}", make)


PROJECTS = {
    "libpng": Project(
        partial(fetch_debian, "libpng1.6"),
        CMAKE,
        "ninja -C out -j $JOBS",
        "ctest --test-dir out -j $JOBS --output-on-failure -E 'gamma|pngstest'",
        "pngget.c",
        bitcode_flag="-flto",  # it preprocesses under CFLAGS
    ),
    "googletest": Project(
        partial(fetch_debian, "googletest"),
        f"{CMAKE} -DBUILD_GMOCK=OFF -Dgtest_build_tests=ON",
        f"ninja -C out -j $JOBS {GTESTS}",
        f"ctest --test-dir out --no-tests=error --output-on-failure -R '^({GTESTS.replace(' ', '|')})$'",
        "googletest/src/gtest_main.cc",
    ),
    "cpython": Project(
        partial(fetch_debian, "python3.11"),
        "./configure OPT='-fwrapv -DNDEBUG' --without-ensurepip ax_cv_c_float_words_bigendian=no",
        "env -u CFLAGS -u LDFLAGS make -j $JOBS",  # it would add them to those that it was configured with
        f"./python -m test -j $JOBS {' '.join(f'test_{name}' for name in CPYTHON_TESTS.split())}",
        "Objects/rangeobject.c",
    ),
    "cargo": Project(
        _crate,
        "cargo generate-lockfile --offline",
        "cargo build --offline -j $JOBS --profile $PROFILE",
        "cargo test --offline -j $JOBS --profile $PROFILE && cargo run --offline --profile $PROFILE",
        "src/main.rs",
        "#[no_mangle] pub fn edited_{number}() {{}}",
    ),
}


class Workspace:
    """A copy of one project in a folder, with a cache of its own. Each step returns its processor time in seconds."""

    def __init__(self, project: Project, level: str, with_bitmill: bool, folder: Path, jobs: int) -> None:
        self.project, self.folder, self._edits = project, folder / "sources", 0
        shutil.copytree(project.sources(), self.folder, symlinks=True)
        flags = LEVELS[level] + f" {project.bitcode_flag}" * with_bitmill
        self._environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
            "PATH": f"{os.environ['PATH']}:{Path(sys.executable).parent}",
            "CC": llvm("clang"),
            "CXX": llvm("clang++"),
            "CFLAGS": flags,
            "CXXFLAGS": flags,
            "JOBS": str(jobs),
            "PROFILE": "dev" if level == "debug" else level,
        }
        if with_bitmill:
            self._environment |= {"LDFLAGS": "--ld-path=ld.bitmill", "BITMILL_CACHE": str(folder / "cache")}
        if with_bitmill and (self.folder / "Cargo.toml").exists():
            self._environment["RUSTFLAGS"] = RUSTFLAGS

    def configure(self) -> float:
        return self._run(self.project.configure)

    def build(self) -> float:
        return self._run(self.project.build)

    def test(self) -> float:
        return self._run(self.project.test)

    def rebuild(self) -> float:
        """Add a function to one file, and build again."""
        self._edits += 1
        with (self.folder / self.project.edited).open("a") as file:
            print(self.project.edit.format(number=self._edits), file=file)
        return self.build()

    def _run(self, command: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        # A background job ignores SIGINT, and some of CPython's tests need it.
        words = ["env", "--default-signal=INT", "sh", "-c", command]
        done = subprocess.run(words, cwd=self.folder, env=self._environment, capture_output=True, check=False)
        output = (done.stdout + done.stderr).decode(errors="replace")
        refusals = [line for line in output.splitlines() if line.startswith("ld.bitmill: ")]
        if done.returncode or refusals:  # CPython goes on without an extension that does not link
            raise ToolError(
                "\n".join([f"{shlex.quote(command)}: status {done.returncode}", *refusals, output[-4000:]])
            )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
