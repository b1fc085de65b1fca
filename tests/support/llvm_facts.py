"""What the installed LLVM says of itself: its headers, its targets' features, and what those imply."""

import re
import subprocess
from functools import cache
from pathlib import Path

from tests.support.targets import Target
from tests.support.tools import cached, call, digest, llvm

_SUBTARGETS = Path(__file__).with_name("subtargets.cpp")


@cache
def header(name: str) -> str:
    """Return the text of one of LLVM's headers, such as `IR/CallingConv.h`."""
    return Path(call(llvm("llvm-config"), "--includedir").decode().strip(), "llvm", name).read_text()


@cache
def processors_and_features(target: Target) -> tuple[list[str], list[str]]:
    """Return the names that `llc` accepts after `-mcpu` and after `-mattr`."""
    command = [llvm("llc"), f"-mtriple={target.triple}", "-mattr=help"]
    listing = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    processors, features = (
        re.findall(r"^  (\S+) +- ", part, re.MULTILINE) for part in listing.split("Available features")[:2]
    )
    return processors, features


def subtarget_features(target: Target, questions: list[tuple[str, str]]) -> list[set[str]]:
    """Return the features that are on for each pair of a processor and a feature string."""
    flags = call(llvm("llvm-config"), "--cxxflags", "--ldflags", "--libs").decode().split()
    program = cached(
        f"tools/subtargets-{digest(_SUBTARGETS, flags)}",
        lambda output: call(llvm("clang++"), _SUBTARGETS, *flags, "-o", output),
    )
    lines = "".join(f"{processor} {features or ','}\n" for processor, features in questions)
    return [
        set(line.split()) for line in call(program, target.triple, stdin=lines.encode()).decode().splitlines()
    ]
