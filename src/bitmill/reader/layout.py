"""The module's data layout string, as far as it decides sizes and alignments."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.records import IN_PROPERTY
from bitmill.errors import Fault, printable

# An empty string means the target's own layout. Both of our targets agree on these entries.
_ASSUMED: Final = b"e-p270:32:32-p271:32:32-i64:64-i128:128"
_NATURAL_WIDTHS: Final = (8, 16, 32, 64)
_LARGEST_ALIGNMENT: Final = 1 << 16
_MOST_KNOWN: Final = 4
_KNOWN: Final[dict[bytes, "DataLayout"]] = {}


@final
class DataLayout:
    """Alignments in bytes, by width in bits."""

    def __init__(self, text: bytes) -> None:
        self._integers = {1: 1, 8: 1, 16: 2, 32: 4, 64: 4}
        self._vectors: dict[int, int] = {}
        self.odd_spaces: set[int] = set()  # those whose pointers are unlike the usual address space's
        self.native = True  # it agrees with the types that `ir.types` fixes
        try:
            for entry in (text or _ASSUMED).split(b"-"):
                self._apply(entry[:1], entry[1:].split(b":"))
        except (ValueError, IndexError):
            complaint = f"the data layout '{printable(text[:200])}' is malformed"
            raise Fault(complaint, IN_PROPERTY, codes.MODULE_DATA_LAYOUT) from None
        if any(self._integers[bits] != bits // 8 for bits in _NATURAL_WIDTHS):
            self.native = False
        if self._vectors.get(128, 16) != 16:
            self.native = False

    def _apply(self, letter: bytes, fields: list[bytes]) -> None:
        if letter == b"i":
            self._integers[int(fields[0])] = _alignment(fields[1])
        elif letter == b"v":
            self._vectors[int(fields[0])] = _alignment(fields[1])
        elif letter == b"f":
            self.native &= _alignment(fields[1]) == natural_alignment(min(int(fields[0]), 128))
        elif letter == b"p" and fields[0] in (b"", b"0"):
            self.native &= all(int(field) == 64 for field in fields[1:])
        elif letter == b"p":
            if any(int(field) != 64 for field in fields[1:]):
                self.odd_spaces.add(int(fields[0].lstrip(b"ue") or b"0"))
        elif letter == b"a":
            self.native &= int(fields[1]) <= 8
        elif letter == b"E":
            self.native = False

    def integer_alignment(self, bits: i64) -> i64:
        """Return the alignment of the next listed width, or of the largest."""
        wider = [width for width in self._integers if width >= bits]
        return self._integers[min(wider) if wider else max(self._integers)]

    def vector_alignment(self, bits: i64) -> i64:
        """Return the alignment of a vector."""
        return self._vectors.get(bits, natural_alignment(bits))


def layout_of(text: bytes) -> DataLayout:
    """Return the layout that a string describes. A JIT's modules all have the same."""
    layout = _KNOWN.get(text)
    if layout is None:
        if len(_KNOWN) >= _MOST_KNOWN:
            _KNOWN.clear()
        layout = _KNOWN[text] = DataLayout(text)
    return layout


def natural_alignment(bits: int) -> int:
    """Return the smallest power of two of bytes that holds the bits."""
    return 1 << ((bits + 7) // 8 - 1).bit_length()


def _alignment(field: bytes) -> int:
    size = int(field) // 8
    if not 0 < size <= _LARGEST_ALIGNMENT or size & (size - 1):
        raise ValueError(field)
    return size
