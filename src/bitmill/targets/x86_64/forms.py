"""Derive an instruction's other forms from its entry in `opcodes`."""

from typing import Final

from mypy_extensions import i64

from bitmill.mir.instruction import Instruction
from bitmill.mir.registers import VECTOR_CLASS, VECTOR_SIZE, WIDTH
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features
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


def load_opcode(register_class: i64) -> i64:
    """Return the instruction that loads a whole value of a class."""
    if not register_class & VECTOR_CLASS:
        return x86.LOAD
    return x86.LOAD_UNALIGNED if register_class & WIDTH >= VECTOR_SIZE else x86.LOAD_SCALAR


def store_opcode(register_class: i64) -> i64:
    """Return the instruction that stores a whole value of a class."""
    if not register_class & VECTOR_CLASS:
        return x86.STORE
    return x86.STORE_UNALIGNED if register_class & WIDTH >= VECTOR_SIZE else x86.STORE_SCALAR


def vex_bits(available: i64) -> i64:
    """Return the bits that give an opcode a VEX prefix, in a function with some features."""
    return i64(x86.VEX | x86.SSE) if available & features.AVX else i64(x86.VEX)


def adds_in_place(sum: Instruction) -> bool:
    """Whether an allocated SUM or SUM_IMMEDIATE is encoded as an addition, which sets the flags, and not as `lea`."""
    return sum.dst == sum.a or (sum.op == x86.SUM and (sum.dst == sum.b or sum.b == NONE))


def form_suffix(opcode: i64, entry: i64) -> str | None:
    """Return what a dump adds to the name of an entry in `opcodes`, if an opcode is one of its forms."""
    if opcode == entry:
        return ""
    if entry in (x86.ADD, x86.OR, x86.ADC, x86.SBB, x86.AND, x86.SUB, x86.XOR, x86.CMP):
        if opcode & ~x86.LOCK == into_memory(entry):
            return "_locked" if opcode & x86.LOCK else "_into_memory"
        return "_immediate" if opcode == with_immediate(entry) else None
    if entry in (x86.ROL, x86.ROR, x86.SHL, x86.SHR, x86.SAR):
        return "_immediate" if any(opcode == by_immediate(entry, count) for count in range(3)) else None
    return "_64" if entry & x86.SCALAR and opcode == entry | x86.REX_W else None
