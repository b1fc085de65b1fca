"""The first bytes of each binary container."""

from typing import Final

MAGIC: Final = b"BC\xc0\xde"
WRAPPER_MAGIC: Final = b"\xde\xc0\x17\x0b"
PACKED_MAGIC: Final = b"\x89MIL"
MODULE_MAGICS: Final = (MAGIC, WRAPPER_MAGIC, PACKED_MAGIC)
