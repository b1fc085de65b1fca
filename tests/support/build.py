"""Build one program with bitmill and with LLVM, and compare what the two do."""

import itertools
import re
from pathlib import Path
from typing import Any

import bitmill
from bitmill.codegen.binding import EXECUTABLE
from bitmill.pipeline.driver import compiling
from bitmill.pipeline.options import Options
from bitmill.runtime.program import link_program
from bitmill.stream.sink import write_output
from tests.support import reference
from tests.support.targets import Outcome, Target
from tests.support.tools import LLVM_VERSION, call, llvm


class Build:
    """Builds for one target in one scratch folder. Each step takes and returns paths."""

    def __init__(self, target: Target, folder: Path) -> None:
        self.target = target
        self.folder = folder
        self._serial = itertools.count()

    def bitcode(
        self, source: str | Path, *flags: str, language: str = "c", clang: int = LLVM_VERSION
    ) -> Path:
        """See `reference.bitcode`. The file is shared: do not change it."""
        return reference.bitcode(self.target, source, *flags, language=language, clang=clang)

    def bitmill(self, module: Path, **options: Any) -> Path:
        """Compile bitcode with bitmill in verify mode."""
        output = self._fresh(f"{module.stem}.o")
        output.write_bytes(bitmill.compile(module, verify=True, **options))
        return output

    def executable(self, module: Path | list[Path]) -> Path:
        """Compile and link a program as `bitmill run` does, but for either target."""
        output = self._fresh("program")
        with compiling(module, Options(EXECUTABLE, verify=True), 1, None) as (_, image):
            write_output(str(output), link_program(image, []).pieces, executable=True)
        return output

    def llc(self, module: Path, *flags: str) -> Path:
        """Compile bitcode with LLVM."""
        return reference.llc(module, *flags)

    def native(self, source: str | Path, *flags: str, language: str = "c") -> Path:
        """Compile source with LLVM alone, as for the driver of the code under test."""
        return self.llc(self.bitcode(source, *flags, language=language))

    def link(self, *inputs: str | Path, lld: bool = False) -> Path:
        """Link objects, libraries and linker flags."""
        return self.target.link(self._fresh("linked"), *inputs, lld=lld)

    def run(self, *inputs: str | Path, lld: bool = False) -> Outcome:
        """Link a program and run it."""
        return self.target.run(self.link(*inputs, lld=lld))

    def agree(self, module: Path, *others: str | Path, **options: Any) -> str:
        """Check that `module`, linked with `others`, succeeds and prints what LLVM's build prints.

        Returns that output. `options` go to `bitmill.compile`.
        """
        expected = self.run(self.llc(module), *others)
        assert expected.status == 0, f"LLVM's own build fails: {expected}"
        actual = self.run(self.bitmill(module, **options), *others)
        assert actual.stdout.splitlines() == expected.stdout.splitlines(), (module, actual.status)
        assert actual == expected, module
        return actual.stdout

    def instructions(self, binary: Path, function: str) -> list[str]:
        """Disassemble one function, as lines such as `push rbx` or `stp x29, x30, [sp, #-0x10]!`."""
        flags = ["--no-show-raw-insn", "--x86-asm-syntax=intel", f"--disassemble-symbols={function}"]
        listing = call(llvm("llvm-objdump"), *flags, binary).decode()
        return [
            " ".join(line.split()) for line in re.findall(r"^ *[0-9a-f]+:\s+(.+)$", listing, re.MULTILINE)
        ]

    def _fresh(self, name: str) -> Path:
        return self.folder / f"{next(self._serial)}-{name}"
