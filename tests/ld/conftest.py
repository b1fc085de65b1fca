"""`ld.bitmill`, as it is installed beside the package under test."""

import os
import sys
from pathlib import Path

import pytest

import bitmill
from buildtools.command import build_command
from tests.support.tools import llvm


@pytest.fixture(scope="session")
def commands(tmp_path_factory):
    """A folder with `ld.bitmill`, and with the reference LLVM's tools under their plain names."""
    root = tmp_path_factory.mktemp("installed")
    build_command(["cc"], root / "bin", sys.executable)
    (root / "bitmill").symlink_to(Path(bitmill.__file__).parent)
    for name in ("clang", "clang++", "llvm-ar", "llvm-ranlib", "llvm-nm", "ld.lld"):
        (root / "bin" / name).symlink_to(f"/usr/bin/{llvm(name)}")
    return root / "bin"


@pytest.fixture(autouse=True)
def environment(commands, tmp_path, monkeypatch):
    """Each test works in a folder of its own, with a cache of its own."""
    monkeypatch.setenv("PATH", f"{commands}:{os.environ['PATH']}")
    monkeypatch.setenv("BITMILL_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
