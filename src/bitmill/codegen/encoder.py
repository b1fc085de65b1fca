"""What a target supplies to turn instructions into bytes."""

from abc import abstractmethod

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen.machine import Instruction, MachineBlock, MachineFunction, register_of
from bitmill.codegen.unwind import Unwinder
from bitmill.inline_asm.sketch import Gap, unique_number


class Encoder:
    """Encodes one function. It writes the bodies of blocks to `out`; `emit` adds the branches."""

    def __init__(self, function: MachineFunction, out: BytesWriter, unwinder: Unwinder) -> None:
        self.function = function
        self.out = out
        self.unwinder = unwinder
        self.code = function.output.code
        self.gaps: list[Gap] = []

    def relocate(self, kind: i64, target: i64, addend: i64) -> None:
        """Record a relocation at the next byte. With OWN_CODE, the addend is a `label_addend`."""
        self.code.relocate(len(self.out), kind, target, addend)

    def leave_gap(self, instruction: Instruction) -> None:
        """Reserve room for an ASSEMBLY instruction."""
        function = self.function
        statement = function.assembly[instruction.imm]
        registers = [
            int(register_of(operand)) for operand in function.operands[instruction.first : instruction.end]
        ]
        text = statement.expand(registers, unique_number(function.output.symbol, instruction.imm))
        if statement.template.mentions([b".cfi_"]):
            text = self.unwinder.frame_directive() + text
        self.gaps.append(Gap(len(self.out), statement.likely_size(), text))
        self.out.write(bytes(statement.likely_size()))

    @abstractmethod
    def encode_block(self, block: MachineBlock, count: i64, entered_indirectly: bool) -> None:
        """State the block's frame to the unwinder, and write its first `count` instructions."""

    @abstractmethod
    def invert(self, branch: Instruction) -> None:
        """Make a conditional branch test the opposite."""

    @abstractmethod
    def branch_size(self, branch: Instruction | None, distance: i64) -> i64:
        """Return the fewest bytes in which a branch, or a plain jump, reaches so far from its own start."""

    @abstractmethod
    def write_branch(self, out: BytesWriter, branch: Instruction | None, distance: i64, size: i64) -> None:
        """Write a branch in a size that `branch_size` gave for this distance or a longer one."""

    @abstractmethod
    def write_padding(self, out: BytesWriter, size: i64) -> None:
        """Write code that does nothing."""


def label_addend(label: i64, addend: i64) -> i64:
    """Pack an IR block's number and a small addend, for a relocation that `emit` completes."""
    return (label << 8) + (addend & 0xFF)
