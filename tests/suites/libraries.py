"""Libraries that choose SIMD code at run time: every file must compile, and then their own tests must pass.

On x86-64 each is built with its default flags and for x86-64-v3. A library chooses the widest code that the
machine has, so there the C libraries' tests also run under qemu, as older processors.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import bitmill
from tests.suites import case
from tests.suites.case import Case, Verdict
from tests.support import libraries, reference
from tests.support.libraries import Library, Workshop
from tests.support.programs import WORKLOADS
from tests.support.targets import X86_64, Target
from tests.support.tools import ToolError, call

FLAGS = {"x86_64": {"": (), "-v3": ("-march=x86-64-v3",)}, "aarch64": {"": ()}}
OLDER_PROCESSORS = {(): ("Nehalem", "Haswell"), ("-march=x86-64-v3",): ("Haswell",)}
SECONDS = 800
# The quick tests of numpy's compiled parts, but for those that start compilers or need the documentation's tools.
NUMPY_TESTS = ["_core", "fft", "linalg", "random"]
NUMPY_SKIPS = (
    "not (test_cython or test_limited_api or test_mem_policy or test_extending or test_array_interface)"
)


@dataclass(frozen=True)
class Test:
    """A program that uses a library, and exits with 0 if all is well."""

    module: Path
    arguments: Sequence[str | Path] = ()
    is_slow: bool = False  # too slow to repeat as other processors
    as_with_llvm: bool = False  # it only prints, and must print what LLVM's build does


@dataclass(frozen=True)
class Subject:
    library: Library
    test: Callable[
        [Library, dict[Path, Path], Path], object
    ]  # given the object for each module, and a folder


def cases(target: Target) -> list[Case]:
    found = []
    for suffix, flags in FLAGS[target.name].items():
        for name, (build, tests) in C_LIBRARIES.items():
            found.append(
                Case(name + suffix, target, partial(_with_tests, build, tests, target, flags), judge)
            )
        if target.is_host:
            found.append(Case(f"numpy{suffix}", target, partial(_numpy, target, flags), judge))
            found.append(Case(f"rust-hashes{suffix}", target, partial(_rust_hashes, target, flags)))
            for level in ("-O0", "-O2"):
                found.append(
                    Case(f"eigen{level}{suffix}", target, partial(_eigen, target, *flags, level), judge)
                )
    if target is X86_64 and target.is_host:
        for level in ("-O0", "-O2"):
            subject = partial(_eigen, target, "-march=x86-64-v4", level)
            found.append(Case(f"eigen{level}-v4", target, subject, judge))
    return found


def judge(target: Target, subject: Subject, shrink_wrap: str, llvm_only: bool) -> tuple[Verdict, str]:
    """Compile every module, and run the tests."""
    if llvm_only:
        return Verdict.PASSED, ""
    with tempfile.TemporaryDirectory() as scratch:
        objects, faults = {}, []
        for number, module in enumerate(subject.library.modules):
            objects[module] = Path(scratch, f"{number}-{module.stem}.o")
            try:
                objects[module].write_bytes(bitmill.compile(module, verify=True, shrink_wrap=shrink_wrap))
            except Exception as error:  # noqa: BLE001 - every file is to be compiled, so a refusal fails too
                faults.append(f"{module}: {error!r}")
        if not faults:
            try:
                subject.test(subject.library, objects, Path(scratch))
            except (AssertionError, ToolError, bitmill.Error, subprocess.TimeoutExpired) as error:
                faults.append(str(error))
    return (Verdict.FAILED if faults else Verdict.PASSED), "\n".join(faults)


def _with_tests(build: Callable, tests: Callable, target: Target, flags: Sequence[str]) -> Subject:
    library = build(target, *flags)
    return Subject(library, partial(_run_tests, tests(library)))


def _run_tests(tests: list[Test], library: Library, objects: dict[Path, Path], folder: Path) -> None:
    target = library.workshop.target
    rest = [*library.objects, "-lpthread", "-lstdc++"]
    for test in tests:
        (folder / "test.o").write_bytes(bitmill.compile(test.module, verify=True))
        program = target.link(folder / "test", folder / "test.o", *objects.values(), *rest)
        outputs = {target.run(program, *test.arguments, timeout=SECONDS).output}
        if target is X86_64 and not test.is_slow:
            for processor in OLDER_PROCESSORS.get(tuple(library.workshop.flags), ()):
                qemu = ["qemu-x86_64", "-L", target.sysroot, "-cpu", processor]
                outputs.add(call(*qemu, program, *test.arguments, cwd=folder).decode())
        if test.as_with_llvm:
            theirs = [reference.llc(module) for module in [test.module, *library.modules]]
            wanted = target.run(target.link(folder / "reference", *theirs, *rest), *test.arguments).output
            assert outputs == {wanted}, f"{test.module} prints other results than LLVM's build"


def _zlib_ng_tests(library: Library) -> list[Test]:
    flags = ["-DZLIB_COMPAT", "-DWITH_GZFILEOP"]
    own = [
        Test(library.client(library.sources / "test" / name, *flags)) for name in ("example.c", "infcover.c")
    ]
    return [*own, Test(library.client(WORKLOADS / "zlib_answers.c"))]


def _libsodium_tests(library: Library) -> list[Test]:
    """Each compares what it prints with the known answers beside it."""
    folder = library.sources / "test/default"
    flags = [f'-DTEST_SRCDIR="{folder}"', f"-I{library.sources}/test/quirks", "-DHAVE_CATCHABLE_ABRT"]
    slow = (
        "pwhash",
        "core3",
        "box7",
        "box8",
        "stream",
        "sign",
        "core_ristretto",
        "core_ed",
        "auth5",
        "auth7",
    )
    return [
        Test(library.client(path.with_suffix(".c"), *flags), is_slow=path.stem.startswith(slow))
        for path in sorted(folder.glob("*.exp"))
    ]


def _xxhash_tests(library: Library) -> list[Test]:
    return [Test(library.client(WORKLOADS / "xxhash_answers.c"), as_with_llvm=True)]


def _libpng_tests(library: Library) -> list[Test]:
    sources = library.sources
    flags = ["-DPNG_FREESTANDING_TESTS", f"-I{sources}/contrib/visupng"]
    pngvalid = library.client(sources / "contrib/libtests/pngvalid.c", *flags)
    pngimage = library.client(sources / "contrib/libtests/pngimage.c", *flags)
    return [
        Test(library.client(sources / "pngtest.c"), ["--relaxed", sources / "pngtest.png"]),
        Test(pngvalid, ["--strict", "--standard"], is_slow=True),
        Test(pngvalid, ["--strict", "--size", "--progressive-read"], is_slow=True),
        Test(pngimage, ["--list-combos", *sorted(sources.glob("contrib/pngsuite/*.png"))], is_slow=True),
    ]


C_LIBRARIES = {
    "zlib-ng": (libraries.zlib_ng, _zlib_ng_tests),
    "libsodium": (libraries.libsodium, _libsodium_tests),
    "xxhash": (libraries.xxhash, _xxhash_tests),
    "libpng": (libraries.libpng, _libpng_tests),
}


def _eigen(target: Target, *flags: str) -> Subject:
    library = Library(Workshop("eigen", target, flags), WORKLOADS, [], [Path("/usr/include/eigen3")])
    return Subject(
        library, partial(_run_tests, [Test(library.client(WORKLOADS / "eigen_product.cpp", flags[-1]))])
    )


def _rust_hashes(target: Target, flags: Sequence[str]) -> case.Subject:
    return case.Subject([libraries.rust_hashes(target, *flags)], llc_flags=["-O0"])


def _numpy(target: Target, flags: Sequence[str]) -> Subject:
    return Subject(libraries.numpy(target, *flags), _test_numpy)


def _test_numpy(library: Library, objects: dict[Path, Path], folder: Path) -> None:
    site = install_numpy(library, objects, folder)
    packages = [f"numpy.{name}" for name in NUMPY_TESTS]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=line",
        "-m",
        "not slow",
        "-k",
        NUMPY_SKIPS,
        "--pyargs",
    ]
    done = subprocess.run(
        [*command, *packages],
        cwd=site,
        env={**os.environ, "PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
        timeout=SECONDS,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]


def install_numpy(library: Library, objects: dict[Path, Path], folder: Path) -> Path:
    """Link numpy by its own commands from other objects, and return the folder that holds the package."""
    build, copy, site = library.workshop.folder / "build", folder / "build", folder / "site"
    for path in library.files:
        _link(copy / path.relative_to(build), objects.get(path, path))
    for rules in (["STATIC_LINKER"], ["c_LINKER", "cpp_LINKER", "cpp_LINKER_RSP"]):
        for step in json.loads(call("ninja", "-t", "compdb", "-x", *rules, cwd=build)):
            (copy / step["output"]).parent.mkdir(parents=True, exist_ok=True)
            call("sh", "-c", step["command"].replace(" ../", f" {build}/../"), cwd=copy)
    for source, place in json.loads((build / "meson-info/intro-installed.json").read_text()).items():
        made = Path(source.replace(str(build), str(copy)))
        installed = site / place.partition("site-packages/")[2]
        installed.parent.mkdir(parents=True, exist_ok=True)
        found = made if made.exists() else Path(source)
        if found.is_dir():
            shutil.copytree(found, installed, dirs_exist_ok=True)
        else:
            shutil.copy(found, installed)
    return site


def _link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
