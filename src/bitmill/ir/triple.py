"""The parts of a target triple, such as `aarch64-unknown-linux-android29`."""

from typing import Final, final

_VERSION_CHARACTERS: Final = b".0123456789"
_VERSIONED: Final = (b"android", b"gnu", b"musl")
_OTHER_NAMES: Final = {b"amd64": b"x86_64", b"arm64": b"aarch64"}


@final
class Triple:
    """The vendor may be missing. Zig adds versions to the system and to the C library."""

    def __init__(self, text: bytes) -> None:
        self.text: Final = text
        words = text.removesuffix(b"-elf").split(b"-")
        systems = [word.rstrip(_VERSION_CHARACTERS) for word in words]
        self.architecture = _OTHER_NAMES.get(words[0], words[0])
        self.is_linux = b"linux" in systems
        rest = b"-".join(words[systems.index(b"linux") + 1 :]) if self.is_linux else b""
        name = rest.rstrip(_VERSION_CHARACTERS)
        self.environment = name if name in _VERSIONED else rest or b"unknown"
        self.has_glibc = self.environment in (b"gnu", b"unknown")
        major = rest[len(self.environment) :].partition(b".")[0]
        self.version = int(major[:9] or b"0")  # of the environment


_latest: Final = [Triple(b"")]


def triple_of(text: bytes) -> Triple:
    """Return the parts of a triple. Each module is asked several times, and a JIT's modules all have the same."""
    triple = _latest[0]
    if triple.text != text:
        triple = _latest[0] = Triple(text)
    return triple
