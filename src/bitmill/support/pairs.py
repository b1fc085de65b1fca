"""A hash table from pairs of integers to ids, which unlike a `dict` allocates nothing for a key."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.support.tables import NO_IDS, NONE, refilled

_FIELDS: Final = 3  # the pair and the id
_SMALLEST: Final = 16
_LOW_BITS: Final = (1 << 31) - 1
_MIXER: Final = 0x4F1BBCDD  # odd, and small enough that no product overflows
_OTHER_MIXER: Final = 0x2545F491


@final
class PairTable:
    """Open addressing, at most half full."""

    def __init__(self) -> None:
        self._cells = NO_IDS
        self._mask: i64 = 0
        self._count: i64 = 0
        self.clear()

    def clear(self, expected: i64 = 0) -> None:
        """Forget all pairs, and make room for some."""
        size: i64 = _SMALLEST
        while size < 2 * expected:
            size *= 2
        self._cells = refilled(self._cells, NONE, _FIELDS * size)
        self._mask, self._count = size - 1, 0

    def get(self, first: i64, second: i64) -> i64:
        """Return a pair's id, or NONE."""
        return self._cells[self._cell(first, second) + 2]

    def put(self, first: i64, second: i64, id: i64) -> None:
        """Give an id to a pair that has none."""
        if 2 * self._count > self._mask:
            self._grow()
        cells, cell = self._cells, self._cell(first, second)
        cells[cell], cells[cell + 1], cells[cell + 2] = first, second, id
        self._count += 1

    def _cell(self, first: i64, second: i64) -> i64:
        cells = self._cells
        index = ((first & _LOW_BITS) * _MIXER + (second & _LOW_BITS) * _OTHER_MIXER) >> 20
        while True:
            cell = _FIELDS * (index & self._mask)
            if cells[cell + 2] == NONE or (cells[cell] == first and cells[cell + 1] == second):
                return cell
            index += 1

    def _grow(self) -> None:
        old = self._cells[: _FIELDS * (self._mask + 1)]
        self.clear(4 * self._count)
        for cell in range(i64(0), len(old), _FIELDS):
            if old[cell + 2] != NONE:
                self.put(old[cell], old[cell + 1], old[cell + 2])
