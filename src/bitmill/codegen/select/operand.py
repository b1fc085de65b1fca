"""An operand that a target's patterns have matched, on its way into an instruction."""

from typing import final

from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NONE


@final
@mypyc_attr(acyclic=True)
class Operand:
    """A virtual register, or if that is NONE, a place in memory. It lasts until the next IR instruction."""

    def __init__(self) -> None:
        self.vreg: i64 = NONE
        self.base: i64 = NONE
        self.slot: i64 = NONE
        self.symbol: i64 = NONE
        self.index: i64 = NONE
        self.shift: i64 = 0
        self.offset: i64 = 0
        self.modifier: i64 = 0  # how the instruction shifts or widens the register or the index
