"""Name a cache entry after all that decides its contents."""

import os
import sys
from _blake2 import blake2b  # `hashlib` would load OpenSSL, which takes longer than hashing a small link
from typing import Final, final

from bitmill import __version__
from bitmill.pipeline.options import Options
from bitmill.stream.sink import Piece
from bitmill.support.files import file_identity

_KEY_BYTES: Final = 20
_BUILD: Final[list[str]] = []


@final
class Keys:
    """The keys of modules that are compiled with one set of options."""

    def __init__(self, options: Options) -> None:
        processor = _processor() if options.cpu == "native" else b""
        self._facts: Final = [build_key(), options.key(), processor, *map(file_identity, _assemblers())]

    def of(self, data: bytes) -> str:
        """Return a module's key."""
        return self.of_digests([digest_of(data)])

    def of_digests(self, digests: list[bytes]) -> str:
        """Return the key of some sources together."""
        return key_of([self._facts, digests])


def digest_of(data: Piece) -> bytes:
    """Return what stands for a source's bytes."""
    return blake2b(data).digest()


def build_key() -> str:
    """Return the key of this build of bitmill. It is settled once, since an upgrade does not change a running process."""
    if not _BUILD:
        _BUILD.append(
            key_of([__version__, sys.version, os.uname().machine, *map(file_identity, _own_files())])
        )
    return _BUILD[0]


def key_of(facts: object) -> str:
    """Return the key of some strings and numbers, which may be nested in lists and tuples."""
    return blake2b(ascii(facts).encode(), digest_size=_KEY_BYTES).hexdigest()


def _own_files() -> list[str]:
    """Return the files that make this build of bitmill."""
    if library := sys.modules.get("bitmill.native__mypyc"):
        return [str(library.__file__)]
    folders = os.walk(sys.modules["bitmill"].__path__[0])
    return sorted(
        [os.path.join(folder, name) for folder, _, names in folders for name in names if name.endswith(".py")]
    )


def _assemblers() -> list[str]:
    """Return the programs that a module's assembly text could go to."""
    folders = [folder or "." for folder in os.environ.get("PATH", os.defpath).split(":")]
    return [
        next((f"{folder}/{name}" for folder in folders if os.access(f"{folder}/{name}", os.X_OK)), "")
        for name in ("as", "x86_64-linux-gnu-as", "aarch64-linux-gnu-as")
    ]


def _processor() -> bytes:
    """Stop at the first core: the kernel takes long to describe them all."""
    with open("/proc/cpuinfo", "rb") as listing:
        return next((line for line in listing if line.startswith((b"flags", b"Features"))), b"")
