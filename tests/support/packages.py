"""Fetch the sources of outside programs by package name into the cache."""

import sys
import tarfile
from pathlib import Path

from tests.support.tools import cached, call

# pip asks a source distribution's build back end for its metadata, and meson-python answers by building it all.
METADATA_ONLY = """
import os, shutil
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    os.mkdir(folder + "/{name}.dist-info")
    shutil.copy("PKG-INFO", folder + "/{name}.dist-info/METADATA")
    return "{name}.dist-info"
"""


def fetch(package: str, uses_meson: bool = False) -> Path:
    """Return the unpacked source distribution NAME==VERSION from PyPI."""

    def unpack(folder: Path) -> None:
        name = package.partition("==")[0]
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name, package]
        if uses_meson:
            (folder.parent / "mesonpy.py").write_text(METADATA_ONLY.format(name=name))
            command = ["env", f"PYTHONPATH={folder.parent}", *command, "--no-build-isolation"]
        call(*command, cwd=folder.parent)
        (archive,) = folder.parent.glob("*.tar.gz")
        _unpack(archive, folder)

    return cached(f"packages/{package.replace('==', '-')}", unpack)


def fetch_debian(package: str) -> Path:
    """Return the upstream sources of a source package of Debian, from the system's own archives."""

    def unpack(folder: Path) -> None:
        scratch = folder.parent
        for part in ("sources", "lists/partial"):
            (scratch / part).mkdir(parents=True)
        binary = Path("/etc/apt/sources.list.d/debian.sources").read_text()
        (scratch / "sources/debian.sources").write_text(binary.replace("Types: deb", "Types: deb-src"))
        private = {
            "Dir::Etc::SourceList": "/dev/null",
            "Dir::Etc::SourceParts": scratch / "sources",
            "Dir::State::Lists": scratch / "lists",
            "Dir::Cache": scratch,
        }
        apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in private.items())]
        call(*apt, "update")
        call(*apt, "source", "--download-only", package, cwd=scratch)
        (archive,) = scratch.glob("*.orig.tar.?z")
        _unpack(archive, folder)

    return cached(f"packages/{package}", unpack)


def _unpack(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as content:
        content.extractall(folder.parent / "content", filter="data")
    (top,) = (folder.parent / "content").iterdir()
    top.rename(folder)
