"""Derive an instruction's other forms from its entry in `opcodes`."""

from typing import Final

from mypy_extensions import i64

from bitmill.targets.x86_64 import opcodes as x86

OPCODE_BYTE: Final = 0xFF

_DIRECTION: Final = 2
_OPERATION_SHIFT: Final = 3


def into_memory(arithmetic: i64) -> i64:
    """Return the form whose first operand is `r/m` and whose second is the register `a`."""
    return arithmetic & ~_DIRECTION


def with_immediate(arithmetic: i64) -> i64:
    """Return the form whose first operand is `r/m` and whose second is `imm`."""
    digit = (arithmetic & OPCODE_BYTE) >> _OPERATION_SHIFT
    return arithmetic & ~OPCODE_BYTE | x86.IMMEDIATE_GROUP | digit << x86.DIGIT_SHIFT


def by_immediate(shift: i64, count: i64) -> i64:
    """Return the form of a shift whose count is `imm`."""
    if count != 0 and shift != x86.ROL and shift != x86.ROR:
        shift |= x86.TESTS_RESULT
    return shift & ~OPCODE_BYTE | (x86.SHIFT_BY_ONE if count == 1 else x86.SHIFT_BY_IMMEDIATE)
