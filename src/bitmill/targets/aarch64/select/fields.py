"""Find the symbols that a block accesses at so many offsets that one address beats a page for each access."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.values import Value
from bitmill.support.tables import NO_IDS, NONE, grown

# A symbol's row: the count in which it was last seen, whether that found three offsets, and the first two.
_ROW: Final = 4
_HAS_MANY: Final = 1
_FIRST: Final = 2
_SECOND: Final = 3


@final
@mypyc_attr(acyclic=True)
class FieldCounter:
    """Counts in one block at a time, when first asked about it."""

    def __init__(self) -> None:
        self._rows = NO_IDS
        self._serial: i64 = 0
        self._block: i64 = NONE

    def reset(self) -> None:
        """Start on another function."""
        self._block = NONE

    def has_many(self, function: Function, block: i64, symbol: i64) -> bool:
        """Whether a block loads or stores at more than two offsets from a symbol."""
        if block != self._block:
            self._block = block
            self._serial += 1
            values, id = function.values, function.graph.blocks[block].first
            while id != NONE:
                if (values[id].op == op.LOAD or values[id].op == op.STORE) and values[
                    values[id].a
                ].op == op.SYMBOL:
                    self._note(values[values[id].a])
                id = values[id].next
        row = _ROW * symbol
        return row < len(self._rows) and self._rows[row] == self._serial and self._rows[row + _HAS_MANY] != 0

    def _note(self, address: Value) -> None:
        row, offset = _ROW * address.aux, address.imm
        if row + _ROW > len(self._rows):
            self._rows = grown(self._rows, row + _ROW)
        rows = self._rows
        if rows[row] != self._serial:
            rows[row], rows[row + _HAS_MANY] = self._serial, 0
            rows[row + _FIRST] = rows[row + _SECOND] = offset
        elif rows[row + _FIRST] == rows[row + _SECOND]:
            rows[row + _SECOND] = offset
        elif offset != rows[row + _FIRST] and offset != rows[row + _SECOND]:
            rows[row + _HAS_MANY] = 1
