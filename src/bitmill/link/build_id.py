"""The note by which tools match a library with its symbols and its profiles: a digest of what it holds."""

from typing import Final, final

from bitmill.elf import format as elf
from bitmill.elf.image import Image
from bitmill.elf.sections import SectionKind

_NOTE: Final = SectionKind(b".note.gnu.build-id", elf.SHT_NOTE, elf.SHF_ALLOC)
_OWNER: Final = b"GNU\0"
_DIGEST_BYTES: Final = 20


@final
class BuildId:
    """Made before layout, and filled in once all else is final."""

    def __init__(self, image: Image) -> None:
        self._image: Final = image
        self._section: Final = image.section(_NOTE)
        self._section.align(4)
        for word in (len(_OWNER), _DIGEST_BYTES, elf.NT_GNU_BUILD_ID):
            elf.put32(self._section.data, word)
        self._section.data.write(_OWNER + bytes(_DIGEST_BYTES))

    def fill(self) -> None:
        """Write the digest."""
        from _blake2 import blake2b

        state = blake2b(
            b"\0".join([symbol.name for symbol in self._image.symbols]), digest_size=_DIGEST_BYTES
        )
        for section in self._image.sections:
            state.update(f"{section.address} {section.size()} {list(section.holes)}".encode())
            state.update(section.data.getvalue())
        self._section.data.truncate(len(self._section.data) - _DIGEST_BYTES)
        self._section.data.write(state.digest())
