"""A program or a library that is ready to load, with all that loading needs to know of its image and its link."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Final, final

from bitmill.stream.sink import Piece

if TYPE_CHECKING:
    from bitmill.link.linker import Linker

SANITISER_CALLS: Final = (b"__asan_", b"__hwasan_", b"__msan_", b"__tsan_", b"__ubsan_")
_WORD_BYTES: Final = 8
_WORD_MASK: Final = (1 << 64) - 1


@final
class Linked:
    """It needs no part of the compiler, so one from the cache starts without them."""

    def __init__(
        self,
        pieces: Sequence[Piece],
        is_sanitised: bool,
        read_only_size: int,
        missing: list[bytes],
        absolutes: list[tuple[int, bytes, int]],
        consulted: dict[str, tuple[int, ...]],
    ) -> None:
        self.pieces = pieces  # of its file
        self.is_sanitised = is_sanitised
        self.read_only_size = read_only_size  # of its first segment
        self.missing = missing  # the imports that no library defines
        # The words that hold a fixed address: each one's offset, symbol and addend.
        self.absolutes = absolutes
        self.consulted = consulted  # the identity of each path at which a library was looked for
        # If it is compiled on demand, descriptors: of the file that its server fills, and of their mailbox.
        self.file: int | None = None
        self.mailbox: int | None = None

    def notes(self) -> tuple[object, ...]:
        """Return the arguments that follow `pieces`."""
        return self.is_sanitised, self.read_only_size, self.missing, self.absolutes, self.consulted

    def rebind(self, addresses: Mapping[bytes, int]) -> None:
        """Give other addresses to the imports that were bound when it was linked."""
        if not addresses:
            return
        contents = bytearray().join(self.pieces)
        for offset, name, addend in self.absolutes:
            if name in addresses:
                word = (addresses[name] + addend) & _WORD_MASK
                contents[offset : offset + _WORD_BYTES] = word.to_bytes(_WORD_BYTES, "little")
        self.pieces = [memoryview(contents)]


def written(linker: "Linker") -> Linked:
    """Finish a link."""
    pieces = linker.write()
    absolutes = [
        (int(word.section.file_offset + word.offset), word.symbol.name, int(word.addend))
        for word in linker.tables.references.absolutes
    ]
    is_sanitised = any(name.startswith(SANITISER_CALLS) for name in linker.image.names)
    size, consulted = linker.layout.read_only_size(), linker.tables.libraries.consulted
    return Linked(pieces, is_sanitised, size, linker.missing, absolutes, consulted)


def link_facts(libraries: Sequence[object]) -> tuple[object, ...]:
    """Return what decides where a link with these libraries looks for them."""
    return list(libraries), os.environ.get("LD_LIBRARY_PATH", "")
