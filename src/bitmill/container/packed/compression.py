"""A section's literals, which are raw LZMA2. Wide arrays make them many times the size of the bitcode, so they stream."""

from io import BytesIO
from lzma import FILTER_LZMA2, FORMAT_RAW, LZMACompressor, LZMADecompressor, LZMAError
from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from bitmill.container.packed.primitives import Channel, damaged

LARGEST_DICTIONARY: Final = 1 << 26
_SMALLEST_DICTIONARY: Final = 1 << 12
_WINDOW_BYTES: Final = 3 << 17  # that are held at once, and the least that the compressor searches
_FEW_BYTES: Final = 1 << 13  # too few to learn a context for each literal
_INPUT_PER_SEARCHED_BYTE: Final = 64  # compressing takes eleven times the dictionary's memory


def dictionary_for(input_size: int) -> int:
    """Return how far back to search in the literals of a bitcode file."""
    return min(max(input_size // _INPUT_PER_SEARCHED_BYTE, _WINDOW_BYTES), LARGEST_DICTIONARY)


def _filter(size: int, dictionary: int) -> dict[str, int]:
    return {"id": FILTER_LZMA2, "dict_size": min(max(size, _SMALLEST_DICTIONARY), dictionary)}


@final
class Compressor(Channel):
    """Writes literals."""

    def __init__(self, dictionary: int) -> None:
        self.size: i64 = 0
        self._dictionary: Final = dictionary
        self._pending: Final = BytesWriter()
        self._output = BytesIO()
        self._lzma: LZMACompressor | None = None

    def byte(self, value: i64) -> i64:
        self._pending.append(u8(value))
        self.size += 1
        return value

    def raw(self, value: bytes, length: i64) -> bytes:
        for start in range(0, len(value), _WINDOW_BYTES):
            self._pending.write(value[start : start + _WINDOW_BYTES])
            if len(self._pending) >= _WINDOW_BYTES:
                self._compress(self._dictionary)
        self.size += length
        return value

    def finish(self) -> bytes:
        """Give up the compressed bytes."""
        if self.size:
            self._output.write(self._compress(self.size).flush())
        output, self._output, self._lzma = self._output, BytesIO(), None
        return output.getvalue()

    def _compress(self, size: int) -> LZMACompressor:
        if self._lzma is None:
            settings = {"preset": 6, "lc": 3 if size > _FEW_BYTES else 0, "pb": 0}
            self._lzma = LZMACompressor(FORMAT_RAW, filters=[_filter(size, self._dictionary) | settings])
        self._output.write(self._lzma.compress(self._pending.getvalue()))
        self._pending.truncate(0)
        return self._lzma


@final
class Decompressor(Channel):
    """Reads literals of a stated size. Whoever compressed them may know that a smaller `dictionary` does."""

    def __init__(self, compressed: memoryview, size: i64, dictionary: int = LARGEST_DICTIONARY) -> None:
        self._compressed = compressed
        self._fed: i64 = 0
        self._left = size  # that are still compressed
        self._lzma = LZMADecompressor(FORMAT_RAW, None, [_filter(size, dictionary)]) if size else None
        self._window = b""
        self._position: i64 = 0
        self._fill(0)

    def byte(self, value: i64) -> i64:
        if self._position >= len(self._window):
            self._fill(1)
        self._position += 1
        return self._window[self._position - 1]

    def raw(self, value: bytes, length: i64) -> bytes:
        if length < 0 or length > len(self._window) - self._position:
            self._fill(length)
        self._position += length
        return self._window[self._position - length : self._position]

    def holds(self, text: bytes) -> bool:
        """Whether some text is among the literals that are still to be read."""
        self._fill(len(self._window) - self._position + self._left)
        return text in self._window

    def _fill(self, length: i64) -> None:
        parts = [self._window[self._position :]]
        if length < 0 or length - len(parts[0]) > self._left:
            raise damaged("a field runs past the end of its block")
        wanted = min(max(length - len(parts[0]), _WINDOW_BYTES), self._left)
        self._left -= wanted
        while wanted:
            parts.append(self._decompress(wanted))
            wanted -= len(parts[-1])
        self._window, self._position = b"".join(parts), 0
        if not self._left:
            self._compressed, self._lzma = memoryview(b""), None

    def _decompress(self, most: i64) -> bytes:
        """The input goes in by parts, since what is left of it would be copied."""
        lzma = self._lzma
        if lzma is None or lzma.eof or (lzma.needs_input and self._fed >= len(self._compressed)):
            raise damaged("its literals have the wrong length")
        more = self._compressed[self._fed : self._fed + _WINDOW_BYTES] if lzma.needs_input else b""
        self._fed += len(more)
        try:
            return lzma.decompress(more, most)
        except LZMAError:
            raise damaged("its literals do not decompress") from None
