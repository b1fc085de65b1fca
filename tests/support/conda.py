"""Programs from conda-forge: its Python, whose `os` lacks functions that others have, and the newest LLVM."""

import tomllib
from pathlib import Path

from tests.support.tools import ROOT, cached, call, digest

VERSION = "3.14"
NEWEST_LLVM = 23


def python() -> Path:
    """Return the interpreter of an environment that has bitmill's dependencies, but not bitmill."""
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

    def create(prefix: Path) -> None:
        _create(prefix, f"python={VERSION}", "pip")
        call(prefix / "bin" / "python", "-I", "-m", "pip", "install", *requirements)

    return cached(f"python-{VERSION}-{digest(requirements)}", create) / "bin" / "python"


def newest_clang() -> str:
    """Return the command for the clang that Debian does not have yet."""
    prefix = cached(f"clang-{NEWEST_LLVM}", lambda prefix: _create(prefix, f"clang={NEWEST_LLVM}"))
    return str(prefix.resolve() / "bin" / f"clang-{NEWEST_LLVM}")


def _create(prefix: Path, *packages: str) -> None:
    call("micromamba", "create", "--yes", "--prefix", prefix.resolve(), "--channel", "conda-forge", *packages)
