"""What a target supplies to turn instructions into bytes."""

from abc import abstractmethod
from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen.emit.buffer import CodeBuffer
from bitmill.codegen.emit.compiled import GAP
from bitmill.codegen.emit.unwind import Unwinder
from bitmill.codegen.frame.hooks import Frame
from bitmill.ir.function import Function
from bitmill.mir.function import MachineBlock, MachineFunction
from bitmill.mir.instruction import Instruction
from bitmill.mir.operands import register_of
from bitmill.support.tables import Stack


class Encoder:
    """Writes the bodies of blocks to `code`. The emitter adds the branches."""

    def __init__(self, function: MachineFunction, dwarf_columns: bytes) -> None:
        self.function: Final = function
        self.code: Final = CodeBuffer()
        self.unwinder: Final = Unwinder(self.code, dwarf_columns)
        self.columns: Final = dwarf_columns
        self.written: Final = Stack()  # of a described function: instructions and their offsets in `code`
        self.texts: Final[list[bytes]] = []  # for the gaps
        self.instruction_alignment: i64 = 1
        self.entry_alignment: i64 = 0  # to which it pays to pad these two, if any
        self.loop_alignment: i64 = 0
        self.short_reach: i64 = 0  # every branch reaches this far, either way, in its shortest form
        self.short_span: i64 = 0  # the same in typical instructions, if that is so few that layout must mind
        self.return_point: i64 = 0  # in `code`, of the latest call whose callee pops its arguments
        self.compound: i64 = 0  # the bits of the opcodes that may become several instructions
        self.keeps_lines = False  # no two instructions may become one
        self.marks_table_targets = False  # branch protection covers jump tables too

    def note(self, instruction: Instruction) -> None:
        """Note that an instruction of a function with debug information starts here."""
        self.written.push_pair(instruction.number, len(self.code.out))

    def leave_gap(self, text: bytes, size: i64) -> None:
        """Reserve room for what the assembler will make of some text. The size is never 0."""
        self.code.mark(GAP, len(self.texts), size)
        self.texts.append(text)
        self.code.out.write(bytes(size))

    def encode_assembly(self, instruction: Instruction) -> None:
        """Reserve room for an ASSEMBLY instruction."""
        statement = self.function.statements[instruction.variant]
        registers = [int(register_of(operand)) for operand in self.function.operands_of(instruction)]
        self.leave_gap(statement.expand(registers, self.unwinder.frame_directive()), statement.likely_size())

    def place_loop(self, block: MachineBlock, size: i64) -> tuple[i64, i64]:
        """Return the alignment for a hot loop of one block, and how far past such a boundary it is to start."""
        return self.loop_alignment, 0

    @abstractmethod
    def start(self, source: Function, frame: Frame) -> None:
        """Turn to another function, given its own frame."""

    @abstractmethod
    def encode_block(
        self, block: MachineBlock, end: Instruction, is_entry: bool, entered_indirectly: bool
    ) -> None:
        """State the block's frame to the unwinder, and write its instructions up to one."""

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
