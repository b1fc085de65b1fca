"""Track the condition flags while encoding: whether they are live, and what they already say."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.codegen import machine
from bitmill.codegen.comparisons import KnownComparison
from bitmill.codegen.machine import Instruction, MachineBlock, MachineFunction
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import with_immediate

_HORIZON: Final = 12  # instructions; flags are taken to be live beyond it


def _keeps_flags(op: i64) -> bool:
    if op < machine.FIRST_TARGET_OPCODE:
        return op != machine.SWAP and op != machine.ASSEMBLY  # which write more than `dst`
    return op == x86.CMOV or op == x86.LOAD or op == x86.STORE or op == x86.LEA or op == x86.BOOLEAN


@final
@mypyc_attr(acyclic=True)
class Flags:
    """What is known at the instruction being encoded."""

    def __init__(self, function: MachineFunction) -> None:
        self.position: i64 = 0
        self._function = function
        self._block = function.blocks[0]
        self._code = self._block.instructions
        self._result: i64 = NONE  # the position of the last instruction that set them from its result
        self._comparison = KnownComparison(function)

    def enter(self, block: MachineBlock) -> None:
        """Turn to the next block."""
        self._block = block
        self._code = block.instructions
        self._result = NONE
        self._comparison.enter(block)

    def step(self, instruction: Instruction) -> None:
        """Note an instruction that has been encoded."""
        known = self._comparison.instruction
        if known is not None and known is not instruction:
            self._comparison.note_write(instruction.dst)
            if not _keeps_flags(instruction.op):
                self._comparison.forget()

    def note_result(self) -> None:
        """Note that the current instruction sets the zero and sign flags from its result."""
        self._result = self.position

    def is_repeat(self, comparison: Instruction) -> bool:
        """Note a comparison of registers, and return whether the flags hold its outcome already."""
        return self._comparison.is_repeat(comparison)

    def describe(self, register: i64, size: i64) -> bool:
        """Whether the last instruction computed a register, and only its sign or zeroness is read next."""
        position, code = self.position, self._code
        if position == 0 or self._result != position - 1 or position + 2 > len(code):
            return False
        last, reader = code[position - 1], code[position + 1]
        if last.dst != register or not reader.op & x86.READS_FLAGS:
            return False
        if reader.condition & ~1 == x86.EQUAL:
            return last.size == size or (last.size == 4 and size == 8)
        return reader.condition & ~1 == x86.SIGN and last.size == size

    def hold_carry(self, comparison: Instruction) -> bool:
        """Whether a comparison is of the last instruction's sum with an addend, only to be carried next."""
        position, code = self.position, self._code
        if position == 0 or self._result != position - 1 or position + 2 > len(code):
            return False
        last = code[position - 1]
        if last.op != x86.SUM or last.size != comparison.size or last.dst != comparison.a:
            return False
        is_addend = comparison.b != last.dst and (comparison.b == last.a or comparison.b == last.b)
        return is_addend and code[position + 1].op in (x86.ADC, with_immediate(x86.ADC))

    def are_live(self) -> bool:
        """Whether the flags may be read after the current instruction."""
        block, position = self._block, self.position + 1
        for _ in range(_HORIZON):
            if position == len(block.instructions):
                if not block.passes_flags or block.exit != machine.JUMPS:
                    return False
                block, position = self._function.blocks[block.successors[0]], 0
            op = block.instructions[position].op
            if op & (x86.READS_FLAGS | x86.KILLS_FLAGS):
                return op & x86.READS_FLAGS != 0
            position += 1
        return True
