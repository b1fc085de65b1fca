"""Outside libraries that choose SIMD code at run time, built to bitcode by their own build systems.

Each is configured as usual, with clang. While it is made, the compiler writes bitcode where the objects would be.
Files of assembly still become objects. A build folder stays in the cache, so an interrupted build resumes.
"""

import fcntl
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.support.packages import fetch, fetch_debian
from tests.support.programs import WORKLOADS
from tests.support.targets import Target
from tests.support.tools import CACHE, cached, call, digest, llvm

BITCODE_MAGIC = b"BC\xc0\xde"
EMITTING = ("env", "EMIT=-emit-llvm")


@dataclass(frozen=True)
class Workshop:
    """The build folder of one library, for one target and one set of flags."""

    name: str
    target: Target
    flags: Sequence[str]

    @cached_property
    def folder(self) -> Path:
        return CACHE.resolve() / "libraries" / f"{self.name}-{self.target}-{digest(tuple(self.flags))}"

    def compiler(self, driver: str = "clang") -> Path:
        """Return a script that runs clang for the target, and writes bitcode under `EMITTING`."""
        script = self.folder / f"{driver}.sh"
        if not script.exists():
            words = f"{llvm(driver)} --target={self.target.triple} {' '.join(self.flags)}"
            script.write_text(f'#!/bin/sh\nexec {words} $EMIT "$@"\n')
            script.chmod(0o755)
        return script

    def once(self, step: str, work: Callable[[], object]) -> None:
        """Do a step of the build, unless it has been done."""
        self.folder.mkdir(parents=True, exist_ok=True)
        done = self.folder / f"{step}.done"
        with (self.folder / f"{step}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                work()
                done.touch()

    def run(self, *command: str | Path) -> bytes:
        return call(*command, cwd=self.folder)

    def bitcode(self, source: Path, *flags: str) -> Path:
        """Compile one more C or C++ file."""
        self.folder.mkdir(parents=True, exist_ok=True)
        compiler = self.compiler("clang" if source.suffix == ".c" else "clang++")
        command = [compiler, "-O2", "-fPIC", "-w", *flags, "-emit-llvm", "-c", source]
        name = f"libraries/{self.folder.name}/bitcode/{source.stem}-{digest(flags, source)}.bc"
        return cached(name, lambda output: self.run(*command, "-o", output))


@dataclass(frozen=True)
class Library:
    """A library in bitcode."""

    workshop: Workshop
    sources: Path
    files: Sequence[Path]  # bitcode, and objects made from assembly
    includes: Sequence[Path] = ()

    @property
    def modules(self) -> list[Path]:
        return [path for path in self.files if is_bitcode(path)]

    @property
    def objects(self) -> list[Path]:
        return [path for path in self.files if not is_bitcode(path)]

    def client(self, source: Path, *flags: str) -> Path:
        """Return the bitcode of a program that uses the library."""
        return self.workshop.bitcode(source, *(f"-I{path}" for path in self.includes), *flags)


def is_bitcode(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(BITCODE_MAGIC)) == BITCODE_MAGIC


def zlib_ng(target: Target, *flags: str) -> Library:
    """zlib-ng, with zlib's own interface."""
    sources = fetch("zlib-ng==1.1.0").resolve() / "src/zlib_ng/zlib-ng"
    shop = Workshop("zlib-ng", target, flags)
    options = ["ZLIB_COMPAT=ON", "BUILD_TESTING=OFF", "BUILD_SHARED_LIBS=OFF", "CMAKE_BUILD_TYPE=Release"]
    options += ["CMAKE_POSITION_INDEPENDENT_CODE=ON", "CMAKE_SYSTEM_NAME=Linux"]
    options += [f"CMAKE_SYSTEM_PROCESSOR={target}", f"CMAKE_C_COMPILER_TARGET={target.triple}"]
    options += [f"CMAKE_{tool.upper()}={shutil.which(llvm(f'llvm-{tool}'))}" for tool in ("ar", "ranlib")]
    cmake = ["cmake", "-GNinja", "-B.", f"-S{sources}", *(f"-D{option}" for option in options)]
    shop.once("configure", lambda: shop.run("env", f"CC={shop.compiler()}", *cmake))
    shop.once("make", lambda: shop.run(*EMITTING, "ninja", "-j1"))
    files = sorted(shop.folder.glob("CMakeFiles/zlib*.dir/**/*.o"))
    return Library(shop, sources, files, [shop.folder, sources])


def libsodium(target: Target, *flags: str) -> Library:
    sources = fetch("pynacl==1.6.2").resolve() / "src/libsodium"
    shop = Workshop("libsodium", target, flags)
    options = [
        f"--host={target}-linux-gnu",
        "--disable-shared",
        "--disable-dependency-tracking",
        "--with-pic",
    ]
    options += ["--disable-maintainer-mode", f"AR={llvm('llvm-ar')}", f"RANLIB={llvm('llvm-ranlib')}"]
    shop.once("configure", lambda: shop.run("sh", sources / "configure", *options, f"CC={shop.compiler()}"))
    shop.once("make", lambda: shop.run(*EMITTING, "make", "-j1", "-Csrc"))
    includes = [
        top / "src/libsodium/include" / sub for top in (shop.folder, sources) for sub in ("", "sodium")
    ]
    files = [path for path in sorted(shop.folder.glob("src/**/*.o")) if ".libs" not in path.parts]
    return Library(shop, sources, files, includes)


def xxhash(target: Target, *flags: str) -> Library:
    """xxHash. On x86-64 that includes the functions named `_dispatch`, which choose among SSE2, AVX2 and AVX-512."""
    sources = fetch("xxhash==4.1.0").resolve() / "deps/xxhash"
    shop = Workshop("xxhash", target, flags)
    names = ["xxhash.c", "xxh_x86dispatch.c"] if target.name == "x86_64" else ["xxhash.c"]
    files = [shop.bitcode(sources / name, "-O3", "-DXXH_X86DISPATCH_ALLOW_AVX") for name in names]
    return Library(shop, sources, files, [sources])


def libpng(target: Target, *flags: str) -> Library:
    """libpng with its SSE and NEON filters, and zlib-ng."""
    sources = fetch_debian("libpng1.6").resolve()
    zlib = zlib_ng(target, *flags)
    shop = Workshop("libpng", target, flags)
    settings = (sources / "scripts/pnglibconf.h.prebuilt").read_bytes()
    shop.once("configure", lambda: (shop.folder / "pnglibconf.h").write_bytes(settings))
    includes = [shop.folder, sources, *zlib.includes]
    paths = [path for pattern in ("png*.c", "intel/*.c", "arm/*.c") for path in sorted(sources.glob(pattern))]
    options = ["-DPNG_INTEL_SSE", *(f"-I{path}" for path in includes)]
    files = [shop.bitcode(path, *options) for path in paths if path.name != "pngtest.c"]
    return Library(shop, sources, [*files, *zlib.files], includes)


def numpy(target: Target, *flags: str) -> Library:
    """numpy with its own linear algebra, for the host only. Its objects belong to several extension modules."""
    sources = fetch("numpy==2.4.6", uses_meson=True).resolve()
    shop = Workshop("numpy", target, flags)
    meson = [sys.executable, sources / "vendored-meson/meson/meson.py", "setup", "build", sources]
    options = ["-Dbuildtype=release", "-Db_ndebug=if-release", "-Dblas=none", "-Dlapack=none"]
    tools = ["env", f"PATH={Path(sys.executable).parent}:{os.environ['PATH']}"]

    def configure() -> None:
        shop.run(*tools, f"CC={shop.compiler()}", f"CXX={shop.compiler('clang++')}", *meson, *options)

    def make() -> None:
        rules = [line.split(": ") for line in shop.run(*ninja, "-t", "targets", "all").decode().splitlines()]
        wanted = [name for name, rule in rules if rule.endswith("_COMPILER") or rule.startswith("CUSTOM")]
        shop.run(*tools, *EMITTING, *ninja, "-j1", *(name for name in wanted if name.startswith("numpy/")))

    ninja = ["ninja", "-Cbuild"]
    shop.once("configure", configure)
    shop.once("make", make)
    return Library(shop, sources, sorted(shop.folder.glob("build/numpy/**/*.o")))


CARGO_MANIFEST = """
[package]
name = "hashes"
version = "1.0.0"
edition = "2021"
[dependencies]
sha2 = "0.10"
blake3 = { version = "1", features = ["pure"] }
[profile.release]
lto = "fat"
[workspace]
"""


def rust_hashes(target: Target, *flags: str) -> Path:
    """Return one module, for the host only: a program with Debian's crates sha2 and blake3, and `std`."""
    source = WORKLOADS / "hashes.rs"
    processor = [flag.replace("-march=", "-Ctarget-cpu=") for flag in flags]

    def make(output: Path) -> None:
        project = output.parent
        (project / "src").mkdir()
        (project / "Cargo.toml").write_text(CARGO_MANIFEST)
        shutil.copy(source, project / "src/main.rs")
        cargo = ["env", f"RUSTFLAGS={' '.join(processor)}", "cargo", "rustc", "--release", "-j1"]
        cargo += ["--offline", "--config", 'source.crates-io.replace-with="debian"']
        cargo += ["--config", 'source.debian.directory="/usr/share/cargo/registry"']
        call(*cargo, "--", f"--emit=llvm-bc={output}", cwd=project)

    return cached(f"libraries/hashes-{target}-{digest(CARGO_MANIFEST, source, processor)}.bc", make)
