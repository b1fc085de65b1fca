"""LLVM's side of every comparison: bitcode from source, and objects from `llc`. All of it is cached."""

from pathlib import Path

from tests.support.targets import Target
from tests.support.tools import LLVM_VERSION, cached, cached_text, call, digest, llvm

SUFFIXES = {"c": ".c", "c++": ".cpp", "ll": ".ll"}
LLC_SECONDS = 30  # of processor time for each half megabyte: on some generated modules llc never ends


def bitcode(
    target: Target, source: str | Path, *flags: str, language: str = "c", clang: int = LLVM_VERSION
) -> Path:
    """Return bitcode for C, C++ or textual IR: a file, whose suffix tells which, or text in `language`.

    C and C++ get `-O2` unless `flags` say otherwise. IR needs no triple or data layout, and is not optimised.
    """
    if isinstance(source, str):
        path, headers = cached_text(source, SUFFIXES[language]), []
    else:
        path, headers = source, sorted(source.parent.glob("*.h"))
    if path.suffix == ".ll":
        command = [llvm("opt"), f"-mtriple={target.triple}", *flags]
    else:
        command = [f"clang-{clang}", f"--target={target.triple}", "-O2", *flags, "-emit-llvm", "-c"]
    name = f"bitcode/{path.stem}-{digest(command, path, *headers)}.bc"
    return cached(name, lambda output: call(*command, path.name, "-o", output, cwd=path.parent))


def llc_command(*flags: str) -> list[str]:
    """Return the command that compiles bitcode as bitmill does: to a position-independent object."""
    return [llvm("llc"), "-filetype=obj", "-relocation-model=pic", *flags]


def llc(module: Path, *flags: str, seconds: int = LLC_SECONDS) -> Path:
    """Return LLVM's object for a bitcode file, at `-O2` unless `flags` say otherwise."""
    command = llc_command(*flags)
    name = f"objects/{module.stem}-{digest(command, module)}.o"
    limit = f"--cpu={seconds * (1 + module.stat().st_size // 500_000)}"
    return cached(name, lambda output: call("prlimit", limit, *command, module, "-o", output))
