"""conda-forge's Python. It is built against an old C library, so its `os` lacks functions that others have."""

import tomllib
from pathlib import Path

from tests.support.tools import ROOT, cached, call, digest

VERSION = "3.14"


def python() -> Path:
    """Return the interpreter of an environment that has bitmill's dependencies, but not bitmill."""
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

    def create(prefix: Path) -> None:
        packages = [f"python={VERSION}", "pip"]
        call(
            "micromamba",
            "create",
            "--yes",
            "--prefix",
            prefix.resolve(),
            "--channel",
            "conda-forge",
            *packages,
        )
        call(prefix / "bin" / "python", "-I", "-m", "pip", "install", *requirements)

    return cached(f"python-{VERSION}-{digest(requirements)}", create) / "bin" / "python"
