"""Encode the prologue, the epilogue and other moves of the stack, with their unwind rules."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.machine import INCOMING_SLOT, Instruction
from bitmill.codegen.registers import INTEGER_REGISTERS
from bitmill.codegen.select.convention import VECTOR_SIZE, WORD
from bitmill.codegen.unwind import Unwinder
from bitmill.support.bits import bit
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.branches import SHORT_BRANCH, SHORT_JUMP, SHORT_SIZE
from bitmill.targets.x86_64.forms import with_immediate
from bitmill.targets.x86_64.frame import FRAME, PAGE, PROBE_SCRATCH, X86Frame
from bitmill.targets.x86_64.registers import RBP, RSP
from bitmill.targets.x86_64.writer import Writer

_PUSH: Final = 0x50
_POP: Final = 0x58
_MOST_UNROLLED_PROBES: Final = 8


@final
@mypyc_attr(acyclic=True)
class FrameCoder:
    """Knows where the frame is at the instruction being written."""

    def __init__(self, frame: X86Frame, writer: Writer, unwinder: Unwinder) -> None:
        self.frame = frame
        self.function = frame.function
        self.writer = writer
        self.unwinder = unwinder
        unwinder.depth = frame.depths
        self._restates = True

    def enter_block(self, active: i64, leaves: bool) -> None:
        """State the frame at the start of a block."""
        if not active & FRAME:
            self.unwinder.set_frame_address(RSP, WORD)
        elif self.function.frame_pointer:
            self.unwinder.set_frame_address(RBP, 2 * WORD)
            active |= bit(RBP)
        else:
            self.unwinder.set_frame_address(RSP, self.frame.depth)
        self.unwinder.set_saved(active & ~FRAME & INTEGER_REGISTERS)
        # A restored register's slot stays good, in the red zone, for the rest of a block that returns.
        self._restates = not (leaves and self.frame.has_red_zone)

    def point_at_slot(self, instruction: Instruction) -> None:
        """Make an instruction's slot the writer's memory operand."""
        slot = self.function.slots[instruction.slot]
        base, offset = self.unwinder.register, self.unwinder.offset
        if slot.kind != INCOMING_SLOT:
            if self.function.stack_alignment:
                base, offset = RSP, self.function.outgoing_size
            else:
                offset -= self.frame.locals_depth
        self.writer.at(base, offset + slot.offset + instruction.offset, instruction.index, instruction.shift)

    def encode(self, instruction: Instruction, flags_live: bool) -> None:
        """Write one step of a prologue or epilogue."""
        writer, op, register = self.writer, instruction.op, instruction.a
        if op == x86.PUSH or op == x86.POP:
            writer.with_register(_PUSH if op == x86.PUSH else _POP, 4, register)
            if op == x86.POP and register == self.unwinder.register:
                self.unwinder.set_frame_address(RSP, instruction.offset)
            self._note_depth(instruction.offset)
            self._note_register(register, op == x86.PUSH)
        elif op == x86.SAVE or op == x86.RESTORE:
            writer.at(self.unwinder.register, self.unwinder.offset - self.frame.depths[register])
            if bit(register) & INTEGER_REGISTERS:
                writer.write(x86.STORE if op == x86.SAVE else x86.LOAD, WORD, register, NONE)
                self._note_register(register, op == x86.SAVE)
            else:
                opcode = x86.STORE_UNALIGNED if op == x86.SAVE else x86.LOAD_UNALIGNED
                writer.write(opcode, VECTOR_SIZE, register, NONE)
        elif op == x86.ADJUST_STACK:
            self._adjust(instruction.imm, flags_live)
            self._note_depth(instruction.offset)
        elif op == x86.PROBE_STACK:
            self._probe(-instruction.imm, instruction.offset)
        elif op == x86.LINK_FRAME:
            writer.write(x86.LOAD, WORD, RBP, RSP)
            self.unwinder.set_frame_address(RBP, instruction.offset)
        elif op == x86.ALIGN_STACK:
            writer.write(with_immediate(x86.AND), WORD, 0, RSP, instruction.imm)
        else:
            writer.at(RBP, 2 * WORD - instruction.offset)
            writer.write(x86.LEA, WORD, RSP, NONE)

    def _note_depth(self, depth: i64) -> None:
        if self.unwinder.register == RSP:
            self.unwinder.set_frame_address(RSP, depth)

    def _note_register(self, register: i64, saved: bool) -> None:
        if saved:
            self.unwinder.set_saved(self.unwinder.saved | bit(register))
        elif self._restates:
            self.unwinder.set_saved(self.unwinder.saved & ~bit(register))

    def _adjust(self, amount: i64, flags_live: bool) -> None:
        if flags_live:
            self.writer.at(RSP, amount)
            self.writer.write(x86.LEA, WORD, RSP, NONE)
        else:
            self.writer.write(with_immediate(x86.SUB if amount < 0 else x86.ADD), WORD, 0, RSP, abs(amount))

    def _touch_top(self) -> None:
        self.writer.at(RSP, 0)
        self.writer.write(x86.TEST, WORD, RSP, NONE)

    def _probe(self, amount: i64, depth: i64) -> None:
        """Lower the stack a page at a time. Prologues stand only where no flags are live."""
        writer, unwinder = self.writer, self.unwinder
        pages, rest = amount // PAGE, amount % PAGE
        if pages <= _MOST_UNROLLED_PROBES:
            for page in range(pages):
                self._adjust(-PAGE, False)
                self._note_depth(depth - amount + PAGE * (page + 1))
                self._touch_top()
        else:
            writer.at(RSP, rest - amount)
            writer.write(x86.LEA, WORD, PROBE_SCRATCH, NONE)
            if unwinder.register == RSP:
                unwinder.set_frame_address(PROBE_SCRATCH, depth - rest)
            top = len(writer.out)
            self._adjust(-PAGE, False)
            self._touch_top()
            writer.write(x86.CMP, WORD, RSP, PROBE_SCRATCH)
            self._jump_back(SHORT_BRANCH | x86.NOT_EQUAL, top)
            if unwinder.register == PROBE_SCRATCH:
                unwinder.set_frame_address(RSP, depth - rest)
        if rest:
            self._adjust(-rest, False)
            self._note_depth(depth)

    def _jump_back(self, opcode: i64, position: i64) -> None:
        distance = position - len(self.writer.out) - SHORT_SIZE
        self.writer.byte(opcode)
        self.writer.byte(distance)

    def grow_stack(self, instruction: Instruction) -> None:
        """Write a GROW_STACK. The new space lies above the outgoing arguments."""
        writer, size = self.writer, instruction.dst
        if instruction.imm:
            top = len(writer.out)
            self._touch_top()
            writer.write(with_immediate(x86.CMP), WORD, 0, size, PAGE)
            writer.byte(SHORT_BRANCH | x86.BELOW)
            writer.byte(0)
            skipped_from = len(writer.out)
            self._adjust(-PAGE, False)
            writer.write(with_immediate(x86.SUB), WORD, 0, size, PAGE)
            self._jump_back(SHORT_JUMP, top)
            writer.patch(skipped_from - 1, len(writer.out) - skipped_from)
        writer.write(x86.SUB, WORD, RSP, size)
        if instruction.imm:
            self._touch_top()
        writer.at(RSP, self.function.outgoing_size)
        writer.write(x86.LEA, WORD, size, NONE)
