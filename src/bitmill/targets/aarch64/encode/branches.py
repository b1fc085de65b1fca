"""Encode branches within a function. A conditional one that does not reach skips over a plain jump."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.errors import unsupported
from bitmill.mir.instruction import Instruction
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.encode.writer import word_of, write_word
from bitmill.targets.aarch64.immediates import low_bits
from bitmill.targets.aarch64.opcodes import INSTRUCTION_SIZE

# The widths of distances, which count instructions.
_JUMP_BITS: Final = 26
_CONDITIONAL_BITS: Final = 19
_BIT_TEST_BITS: Final = 14
SHORT_REACH: Final = INSTRUCTION_SIZE * ((1 << _BIT_TEST_BITS - 1) - 1)

_DISTANCE_SHIFT: Final = 5


def _reach(opcode: i64) -> i64:
    return _BIT_TEST_BITS if opcode == a64.TBZ else _CONDITIONAL_BITS


def _distance_field(opcode: i64, distance: i64) -> i64:
    return (distance >> 2 & low_bits(_reach(opcode))) << _DISTANCE_SHIFT


def branch_if(condition: i64, distance: i64) -> i64:
    """Return a branch on the flags."""
    return a64.B_COND | condition | _distance_field(a64.B_COND, distance)


def branch_if_nonzero(register: i64, distance: i64) -> i64:
    """Return a branch on the low half of a register."""
    return a64.CBZ | a64.IF_NOT_ZERO | _distance_field(a64.CBZ, distance) | register


def invert(branch: Instruction) -> None:
    """Make a conditional branch test the opposite."""
    if branch.op == a64.B_COND:
        branch.condition ^= 1
    else:
        branch.variant ^= a64.IF_NOT_ZERO


def _conditional(branch: Instruction, distance: i64) -> i64:
    if branch.op == a64.B_COND:
        return branch_if(branch.condition, distance)
    return word_of(
        branch.op | branch.variant | _distance_field(branch.op, distance), branch.size, branch.a, NONE, NONE
    )


def branch_size(branch: Instruction | None, distance: i64) -> i64:
    """Return the size of a branch over a distance from its start."""
    if branch is None or fits_signed(distance >> 2, _reach(branch.op)):
        return INSTRUCTION_SIZE
    return 2 * INSTRUCTION_SIZE


def write_branch(out: BytesWriter, branch: Instruction | None, distance: i64, size: i64) -> None:
    """Write a branch of a given size."""
    if branch is not None:
        if size == INSTRUCTION_SIZE:
            write_word(out, _conditional(branch, distance))
            return
        write_word(out, _conditional(branch, size) ^ (1 if branch.op == a64.B_COND else a64.IF_NOT_ZERO))
        distance -= INSTRUCTION_SIZE
    if not fits_signed(distance >> 2, _JUMP_BITS):
        raise unsupported("a jump over 128 MiB of code")
    write_word(out, a64.B | distance >> 2 & low_bits(_JUMP_BITS))
