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


def bit(register: i64) -> i64:
    """Return the set of one register."""
    one: i64 = 1
    return one << register


def lowest(registers: i64) -> i64:
    """Return the lowest-numbered member of a set that is not empty."""
    return int(registers & -registers).bit_length() - 1


def count(registers: i64) -> i64:
    """Return the size of a set."""
    total: i64 = 0
    while registers:
        registers &= registers - 1
        total += 1
    return total


def members(registers: i64) -> list[int]:
    """List a set in ascending order."""
    found: list[int] = []
    while registers:
        found.append(lowest(registers))
        registers &= registers - 1
    return found


def mask_of(registers: list[int]) -> i64:
    """Return the set of the listed registers."""
    mask: i64 = 0
    for register in registers:
        mask |= bit(register)
    return mask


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
