"""Make `modules/` from `sources/`, from the vectoriser's suite and from bitmill's own generated C.

Run it in the checkout, with the test tools installed. Nothing may come from the benchmarks' programs.
"""

import lzma
import shutil
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

import bitmill
from buildtools.library import translate
from buildtools.units import INCLUDES
from tests.suites import loops
from tests.support.targets import AARCH64, X86_64
from tests.support.tools import call, llvm

HERE = Path(__file__).parent
GENERATED_UNIT = "bitmill.container.bitcode"
CLANG_BUILDS = {
    "systems.c": ((X86_64, AARCH64), ("-O0", "-O2", "-O3 -g")),
    "objects.cpp": ((X86_64, AARCH64), ("-O0", "-O2")),
    "generated.c": ((X86_64, AARCH64), ("-O0", "-O2")),
    "loops.c": ((X86_64, AARCH64), ("-O2",)),
    "loops-wide.c": ((X86_64,), ("-O3 -march=x86-64-v3",)),
    "intrinsics.c": ((X86_64,), ("-O2",)),
}
AS_TEXT = ("systems-x86_64-O2", "systems-x86_64-O3-g", "objects-aarch64-O0")
RUST_BUILDS = {"O0": ["-Copt-level=0"], "O2": ["-Copt-level=2"], "O2-g": ["-Copt-level=2", "-g"]}


def main(scratch: Path) -> None:
    shutil.copytree(HERE / "sources", scratch, dirs_exist_ok=True)
    (scratch / "generated.c").write_text(translate(scratch)[GENERATED_UNIT])
    (scratch / "loops.c").write_text(loops.source(0))
    (scratch / "loops-wide.c").write_text(loops.source(2))
    shutil.rmtree(HERE / "modules", ignore_errors=True)
    (HERE / "modules").mkdir()

    def make(name: str, *command: str) -> None:
        (HERE / "modules" / f"{name}.mill").write_bytes(bitmill.pack(call(*command, "-o", "-", cwd=scratch)))

    common = ["-c", "-emit-llvm", "-fPIC", "-w", "-DNDEBUG", "-ffile-compilation-dir=."]
    common += [f"-I{path}" for path in (sysconfig.get_path("include"), *INCLUDES)]
    for source, (targets, levels) in CLANG_BUILDS.items():
        for target in targets:
            for flags in levels:
                name = f"{Path(source).stem}-{target}{flags.replace(' ', '')}"
                make(name, llvm("clang"), f"--target={target.triple}", *common, *flags.split(), source)
    rustc = "rustc", "--edition=2021", "--crate-type=lib", "--emit=llvm-bc", f"--target={X86_64.triple}"
    for name, words in RUST_BUILDS.items():
        make(f"values-{X86_64}-{name}", *rustc, *words, f"--remap-path-prefix={scratch}=.", "values.rs")
    for name in AS_TEXT:
        text = call(llvm("llvm-dis"), "-o", "-", stdin=bitmill.unpack(HERE / "modules" / f"{name}.mill"))
        (HERE / "modules" / f"{name}.ll.xz").write_bytes(lzma.compress(text))


with TemporaryDirectory() as folder:
    main(Path(folder))
