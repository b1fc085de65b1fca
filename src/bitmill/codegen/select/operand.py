"""An operand that a target's patterns have matched, on its way into an instruction."""

from typing import final

from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NONE


@final
@mypyc_attr(acyclic=True)
class Operand:
    """A virtual register, or if that is NONE, a place in memory."""

    def __init__(self, variable: i64 = NONE) -> None:
        self.variable = variable
        self.base: i64 = NONE
        self.slot: i64 = NONE
        self.symbol: i64 = NONE
        self.index: i64 = NONE
        self.shift: i64 = 0
        self.offset: i64 = 0
        self.modifier: i64 = 0  # how the instruction shifts or widens the register or the index


def in_slot(slot: i64, offset: i64 = 0) -> Operand:
    """Return a place in the frame."""
    operand = Operand()
    operand.slot = slot
    operand.offset = offset
    return operand


def at(base: i64, offset: i64 = 0) -> Operand:
    """Return the place that a virtual register points to."""
    operand = Operand()
    operand.base = base
    operand.offset = offset
    return operand
