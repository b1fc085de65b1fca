"""LLVM's side of every comparison: bitcode from source, and objects from `llc`. All of it is cached."""

from pathlib import Path

from tests.support import conda
from tests.support.targets import Target
from tests.support.tools import LLVM_VERSION, cached, cached_text, call, digest, llvm

SUFFIXES = {"c": ".c", "c++": ".cpp", "ll": ".ll"}
_NEWEST = f"+{conda.NEWEST_LLVM}+"  # with a triple, it ends the name of bitcode that `llc` is too old for
LLC_SECONDS = 30  # of processor time for each half megabyte: on some generated modules llc never ends


def clang_command(version: int) -> str:
    return conda.newest_clang() if version == conda.NEWEST_LLVM else f"clang-{version}"


def mark_of(target: Target, clang: int) -> str:
    """Return what the name of a release's bitcode must end in, for `llc` to take it to the right back end."""
    return _NEWEST + target.triple if clang == conda.NEWEST_LLVM else ""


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
        command = [clang_command(clang), f"--target={target.triple}", "-O2", *flags, "-emit-llvm", "-c"]
    name = f"bitcode/{path.stem}-{digest(command, path, *headers)}{mark_of(target, clang)}.bc"
    return cached(name, lambda output: call(*command, path.name, "-o", output, cwd=path.parent))


def llc_command(*flags: str) -> list[str]:
    """Return the command that compiles bitcode as bitmill does: to a position-independent object."""
    return [llvm("llc"), "-filetype=obj", "-relocation-model=pic", *flags]


def llc(module: Path, *flags: str, seconds: int = LLC_SECONDS) -> Path:
    """Return LLVM's object for a bitcode file, at `-O2` unless `flags` say otherwise."""
    command = llc_command(*flags)
    if _NEWEST in module.stem:
        options = [f"--target={module.stem.partition(_NEWEST)[2]}", "-fPIC", "-O2", *flags]
        command = [conda.newest_clang(), *options, "-Xclang", "-disable-llvm-passes", "-c"]
    name = f"objects/{module.stem}-{digest(command, module)}.o"
    limit = f"--cpu={seconds * (1 + module.stat().st_size // 500_000)}"
    return cached(name, lambda output: call("prlimit", limit, *command, module, "-o", output))
