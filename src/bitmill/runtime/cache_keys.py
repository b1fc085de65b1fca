"""Name a cache entry after all that decides its contents."""

import os
import sys
from _blake2 import blake2b  # `hashlib` would load OpenSSL, which takes longer than hashing a small link

import bitmill
from bitmill.pipeline.options import Options

_KEY_BYTES = 20


class Keys:
    """The keys of modules that are compiled with one set of options."""

    def __init__(self, options: Options) -> None:
        files = [*_own_files(), *_assemblers()]
        facts = [bitmill.__version__, options.key(), *map(_identity, files)]
        if options.cpu == "native":
            facts.append(_processor())
        self._state = blake2b(ascii(facts).encode(), digest_size=_KEY_BYTES)

    def of(self, data: bytes) -> str:
        """Return a module's key."""
        state = self._state.copy()
        state.update(data)
        return state.hexdigest()


def _own_files() -> list[str]:
    """Return the files that make this build of bitmill."""
    if library := sys.modules.get("bitmill.native__mypyc"):
        return [str(library.__file__)]
    folders = os.walk(os.path.dirname(bitmill.__file__))
    return sorted(
        [os.path.join(folder, name) for folder, _, names in folders for name in names if name.endswith(".py")]
    )


def _assemblers() -> list[str]:
    """Return the programs that a module's assembly text could go to."""
    paths = os.environ.get("PATH", os.defpath).split(":")
    names = ("as", "x86_64-linux-gnu-as", "aarch64-linux-gnu-as")
    return [
        next(filter(os.path.exists, [os.path.join(folder, name) for folder in paths]), "") for name in names
    ]


def _identity(path: str) -> tuple[int, ...]:
    if not path:
        return ()
    status = os.stat(path)
    return (status.st_ino, status.st_size, status.st_mtime_ns)


def _processor() -> list[bytes]:
    with open("/proc/cpuinfo", "rb") as file:
        first = file.read().partition(b"\n\n")[0]
    return [line for line in first.splitlines() if line.startswith((b"flags", b"Features"))]
