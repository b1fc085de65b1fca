"""Physical registers, sets of them as bit masks, and register classes.

Integer registers are numbered from 0 and vector registers from `VECTOR_BANK`. Register 63 is never allocated,
so every mask is a positive i64.

A *register class* says what can hold a value: its width in bytes, up to 64, plus `VECTOR_CLASS` if it lives in
the vector bank.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

VECTOR_BANK: Final = 32
REGISTER_LIMIT: Final = 64
INTEGER_REGISTERS: Final = (1 << VECTOR_BANK) - 1

INTEGER_CLASS: Final = 0
VECTOR_CLASS: Final = 0x80
WIDTH: Final = 0x7F

WORD: Final = 8  # the width of an integer register, and of an address
VECTOR_SIZE: Final = 16  # that of the narrowest vector register
WIDE_VECTOR_SIZE: Final = 32
WIDEST_VECTOR_SIZE: Final = 64


def class_in(register: i64, width: i64) -> i64:
    """Return the class of a value of some width in a physical register."""
    return VECTOR_CLASS | width if register >= VECTOR_BANK else width


def in_class(registers: i64, register_class: i64) -> i64:
    """Return the members of a set that are in the bank of a class."""
    return registers & ~INTEGER_REGISTERS if register_class & VECTOR_CLASS else registers & INTEGER_REGISTERS


@final
@mypyc_attr(acyclic=True)
class RegisterFile:
    """The registers that the allocator may use. It prefers low numbers."""

    def __init__(self, allocatable: i64, callee_saved: i64, half_saved: i64 = 0, avoided: i64 = 0) -> None:
        self.allocatable: Final = allocatable
        self.callee_saved: Final = callee_saved & allocatable
        self.volatile: Final = allocatable & ~callee_saved
        self.half_saved: Final = half_saved  # callee-saved registers of which a call keeps only a word
        self.avoided: Final = avoided  # left for arguments while others are free

    def without(self, registers: i64) -> "RegisterFile":
        """Return the file that lacks some registers."""
        return RegisterFile(self.allocatable & ~registers, self.callee_saved, self.half_saved, self.avoided)

    def preserving(self, register_class: i64) -> i64:
        """Return the registers in which all of a value outlasts a call."""
        registers = in_class(self.callee_saved, register_class)
        return registers & ~self.half_saved if register_class & WIDTH > WORD else registers
