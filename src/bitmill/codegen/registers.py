"""Physical registers, and sets of them as bit masks.

Integer registers are numbered from 0 and vector registers from `VECTOR_BANK`. Register 63 is never
allocated, so every mask is a positive i64.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

INTEGER_BANK: Final = 0
VECTOR_BANK: Final = 32
REGISTER_LIMIT: Final = 64
INTEGER_REGISTERS: Final = (1 << VECTOR_BANK) - 1


def in_bank(registers: i64, bank: i64) -> i64:
    """Return the members of a set that belong to a bank."""
    return registers & INTEGER_REGISTERS if bank == INTEGER_BANK else registers & ~INTEGER_REGISTERS


@final
@mypyc_attr(acyclic=True)
class RegisterFile:
    """The registers that the allocator may use. It prefers low numbers."""

    def __init__(self, allocatable: i64, callee_saved: i64, half_saved: i64 = 0) -> None:
        self.allocatable = allocatable
        self.callee_saved = callee_saved & allocatable
        self.volatile = allocatable & ~callee_saved
        self.half_saved = half_saved  # callee-saved registers of which a call keeps only 8 bytes
