"""The bytes of a file, as a list of pieces that are neither tiny nor copies of large ones."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.elf.sections import Section
from bitmill.stream.sink import ZEROS

_PIECE_BYTES: Final = 60_000  # so that `pending` never outgrows 64 KiB by much
_MOST_SINGLE_ZEROS: Final = 16


@final
class Output:
    """Small things are written to `pending`, and `flush_if_full` makes a piece of them now and then."""

    def __init__(self) -> None:
        self.pending: Final = BytesWriter()
        self._pieces: Final[list[bytes]] = []
        self._flushed: i64 = 0

    def size(self) -> i64:
        """Return the number of bytes so far."""
        return self._flushed + len(self.pending)

    def flush_if_full(self) -> None:
        """Make a piece of what is pending, if that is enough for one."""
        if len(self.pending) >= _PIECE_BYTES:
            self._flush()

    def write(self, data: bytes) -> None:
        """Append bytes."""
        if len(data) + len(self.pending) >= _PIECE_BYTES:
            self._flush()
        if len(data) < _PIECE_BYTES:
            self.pending.write(data)
        else:
            self._pieces.append(data)
            self._flushed += len(data)

    def pad_to(self, offset: i64) -> None:
        """Append zeros. A long run takes next to no memory."""
        count = offset - self.size()
        while count > _MOST_SINGLE_ZEROS:
            self.write(ZEROS if count >= len(ZEROS) else ZEROS[:count])
            count = offset - self.size()
        self.flush_if_full()
        for _ in range(count):
            self.pending.append(0)

    def write_section(self, section: Section) -> None:
        """Append a section's bytes, with the zeros that it leaves out."""
        data, holes = section.data.getvalue(), section.holes
        origin = self.size()
        start: i64 = 0
        for index in range(i64(0), len(holes), 2):
            self.write(data[start : holes[index]])
            start = holes[index]
            self.pad_to(origin + start + holes[index + 1])
        self.write(data[start:] if start else data)

    def pieces(self) -> list[bytes]:
        """Return everything."""
        self._flush()
        return self._pieces

    def _flush(self) -> None:
        if len(self.pending):
            self._pieces.append(self.pending.getvalue())
            self._flushed += len(self.pending)
            self.pending.truncate(0)
