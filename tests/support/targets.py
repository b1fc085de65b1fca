"""The two targets, and how to link and run for each. The foreign one runs under qemu-user."""

import os
import platform
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.tools import call, llvm


@dataclass(frozen=True)
class Outcome:
    """What a program did. Standard error is kept for the reader of a failure, and is not compared."""

    status: int | None  # negative for a signal, None if it ran out of time
    stdout: str
    stderr: str = field(default="", compare=False)

    @property
    def output(self) -> str:
        """Standard output, of a program that must have succeeded."""
        assert self.status == 0, self
        return self.stdout


@dataclass(frozen=True)
class Target:
    """An architecture, with Debian's toolchain for it."""

    name: str

    def __str__(self) -> str:
        return self.name

    @property
    def triple(self) -> str:
        return f"{self.name}-unknown-linux-gnu"

    @property
    def is_host(self) -> bool:
        return self.name == platform.machine()

    @property
    def sysroot(self) -> str:
        return "/" if self.is_host else f"/usr/{self.name}-linux-gnu"

    @property
    def emulator(self) -> list[str]:
        """The words to put before an executable's path to run it."""
        return [] if self.is_host else [f"qemu-{self.name}", "-L", self.sysroot]

    def tool(self, name: str) -> str:
        """Return the command for a GNU tool, such as `gcc` or `objdump`."""
        return f"{self.name}-linux-gnu-{name}"

    def link(self, output: Path, *inputs: str | Path, lld: bool = False) -> Path:
        """Link objects, libraries and linker flags with GNU ld or lld."""
        driver = [self.tool("gcc")]
        if lld:
            driver = [llvm("clang"), f"--target={self.triple}", f"-fuse-ld={llvm('lld')}"]
        call(*driver, "-o", output, *inputs, "-lm")
        return output

    def run(
        self,
        executable: Path,
        *arguments: str | Path,
        stdin: bytes = b"",
        cwd: Path | None = None,
        timeout: float = 120,
    ) -> Outcome:
        """Run an executable of this target to its end."""
        command = [*self.emulator, executable, *arguments]
        try:
            done = subprocess.run(
                command,
                input=stdin,
                capture_output=True,
                cwd=cwd or executable.parent,
                env={"PATH": os.environ["PATH"], "LC_ALL": "C"},
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return Outcome(None, "", f"still running after {timeout} s")
        stdout, stderr = (text.decode(errors="backslashreplace") for text in (done.stdout, done.stderr))
        return Outcome(done.returncode, stdout, stderr)


X86_64 = Target("x86_64")
AARCH64 = Target("aarch64")
TARGETS = {target.name: target for target in (X86_64, AARCH64)}
HOST = TARGETS[platform.machine()]
