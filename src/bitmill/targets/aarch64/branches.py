"""Encode branches within a function. A conditional one that does not reach skips over a plain jump."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen.machine import Instruction
from bitmill.errors import unsupported
from bitmill.support.bits import fits_signed
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.immediates import low_bits
from bitmill.targets.aarch64.writer import INSTRUCTION_SIZE, write_word

# The widths of distances, which count instructions.
_JUMP_BITS: Final = 26
_CONDITIONAL_BITS: Final = 19
_BIT_TEST_BITS: Final = 14

_DISTANCE_SHIFT: Final = 5
_BIT_SHIFT: Final = 19
_IF_NOT_ZERO_SHIFT: Final = 24


def _reach(opcode: i64) -> i64:
    return _BIT_TEST_BITS if opcode == a64.TBZ else _CONDITIONAL_BITS


def _distance_field(opcode: i64, distance: i64) -> i64:
    return (distance >> 2 & low_bits(_reach(opcode))) << _DISTANCE_SHIFT


def branch_if(condition: i64, distance: i64) -> i64:
    """Return a branch on the flags."""
    return a64.B_COND | condition | _distance_field(a64.B_COND, distance)


def branch_if_register(condition: i64, size: i64, register: i64, distance: i64) -> i64:
    """Return a branch on whether a register is zero (EQ) or not (NE)."""
    word = a64.CBZ | (a64.WIDE if size == 8 else 0) | condition << _IF_NOT_ZERO_SHIFT
    return word | _distance_field(a64.CBZ, distance) | register


def _conditional(branch: Instruction, condition: i64, distance: i64) -> i64:
    if branch.op == a64.B_COND:
        return branch_if(condition, distance)
    if branch.op == a64.CBZ:
        return branch_if_register(condition, branch.size, branch.a, distance)
    word = a64.TBZ | (a64.WIDE if branch.imm >= 32 else 0) | (branch.imm & 31) << _BIT_SHIFT
    return word | condition << _IF_NOT_ZERO_SHIFT | _distance_field(a64.TBZ, distance) | branch.a


def branch_size(branch: Instruction | None, distance: i64) -> i64:
    """Return the size of a branch over a distance from its start."""
    if branch is None or fits_signed(distance >> 2, _reach(branch.op)):
        return INSTRUCTION_SIZE
    return 2 * INSTRUCTION_SIZE


def write_branch(out: BytesWriter, branch: Instruction | None, distance: i64, size: i64) -> None:
    """Write a branch of a given size."""
    if branch is not None:
        if size == INSTRUCTION_SIZE:
            write_word(out, _conditional(branch, branch.condition, distance))
            return
        write_word(out, _conditional(branch, branch.condition ^ 1, size))
        distance -= INSTRUCTION_SIZE
    if not fits_signed(distance >> 2, _JUMP_BITS):
        raise unsupported("a jump over 128 MiB of code")
    write_word(out, a64.B | distance >> 2 & low_bits(_JUMP_BITS))
