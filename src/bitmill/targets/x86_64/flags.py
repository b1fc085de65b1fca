"""What x86-64 instructions leave in the flags, and which have a shorter form that overwrites them."""

from typing import final

from mypy_extensions import i64

from bitmill.codegen.blocks.flags import FlagRules
from bitmill.mir import opcodes as generic
from bitmill.mir.instruction import Instruction
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import adds_in_place, with_immediate


@final
class X86FlagRules(FlagRules):
    """Arithmetic tests its own result, and an addition leaves its carry."""

    def implies(self, previous: Instruction, comparison: Instruction) -> bool:
        if comparison.op == x86.COMPARE_WITH_ZERO:
            return (
                previous.dst == comparison.b
                and _tests_result(previous)
                and _reads_result(previous, comparison)
            )
        return previous.op == x86.SUM and comparison.op == x86.CMP and _finds_carry(previous, comparison)

    def shorten(self, instruction: Instruction) -> None:
        instruction.op = i64(x86.CLEAR) if instruction.op == x86.LOAD_ZERO else i64(x86.ADD_TO_STACK)


def _tests_result(instruction: Instruction) -> bool:
    if instruction.op == x86.SUM or instruction.op == x86.SUM_IMMEDIATE:
        return adds_in_place(instruction)
    return instruction.op & x86.TESTS_RESULT != 0


def _reads_result(arithmetic: Instruction, comparison: Instruction) -> bool:
    """Whether a comparison with zero is read only for what the arithmetic says of its result."""
    reader = comparison.next
    if not reader.op & generic.READS_FLAGS:
        return False
    if reader.condition & ~1 == x86.EQUAL:
        if arithmetic.op == with_immediate(x86.AND) and 0 <= arithmetic.imm <= 0xFF:
            return comparison.size <= arithmetic.size or arithmetic.size == 4
        return arithmetic.size == comparison.size or (arithmetic.size == 4 and comparison.size == 8)
    return reader.condition & ~1 == x86.SIGN and arithmetic.size == comparison.size


def _finds_carry(sum: Instruction, comparison: Instruction) -> bool:
    """Whether a comparison is of a sum with one of its addends, and is read only to carry."""
    if sum.size != comparison.size or sum.dst != comparison.a or not adds_in_place(sum):
        return False
    is_addend = comparison.b != sum.dst and (comparison.b == sum.a or comparison.b == sum.b)
    return is_addend and (comparison.next.op == x86.ADC or comparison.next.op == with_immediate(x86.ADC))
