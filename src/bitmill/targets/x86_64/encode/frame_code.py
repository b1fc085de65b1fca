"""Encode the prologue, the epilogue and other moves of the stack, with their unwind rules."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.emit.unwind import Unwinder
from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import Instruction
from bitmill.mir.registers import INTEGER_REGISTERS, VECTOR_BANK, VECTOR_SIZE, WORD
from bitmill.mir.virtual import INCOMING_SLOT, STACK_ALIGNMENT
from bitmill.support.bits import bit, fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.encode.branches import SHORT_BRANCH, SHORT_JUMP, SHORT_SIZE
from bitmill.targets.x86_64.encode.writer import Writer
from bitmill.targets.x86_64.forms import with_immediate
from bitmill.targets.x86_64.frame import FRAME, PAGE, PROBE_SCRATCH, X86Frame
from bitmill.targets.x86_64.registers import RBP, RSP

_PUSH: Final = 0x50
_POP: Final = 0x58
_MOST_UNROLLED_PROBES: Final = 8


@final
@mypyc_attr(acyclic=True)
class FrameCoder:
    """Knows where the frame is at the instruction being written."""

    def __init__(self, function: MachineFunction, writer: Writer, unwinder: Unwinder) -> None:
        self._function: Final = function
        self._writer: Final = writer
        self._unwinder: Final = unwinder
        self._depth: i64 = 0  # these three are the frame's
        self._locals_depth: i64 = 0
        self._has_red_zone = False
        self._restates = True

    def start(self, frame: X86Frame) -> None:
        """Turn to another function."""
        self._unwinder.reset(RSP, WORD, frame.depths)
        self._depth, self._locals_depth, self._has_red_zone = (
            frame.depth,
            frame.locals_depth,
            frame.has_red_zone,
        )

    def enter_block(self, active: i64, leaves: bool) -> None:
        """State the frame at the start of a block."""
        unwinder = self._unwinder
        register: i64 = RSP
        offset: i64 = WORD
        if active & FRAME:
            offset = self._depth
            if self._function.frame_pointer:
                register, offset, active = RBP, 2 * WORD, active | bit(RBP)
        if register != unwinder.register or offset != unwinder.offset:
            unwinder.set_frame_address(register, offset)
        active &= ~FRAME & INTEGER_REGISTERS
        if active != unwinder.saved:
            unwinder.set_saved(active)
        # A restored register's slot stays good, in the red zone, for the rest of a block that returns.
        self._restates = not (leaves and self._has_red_zone)

    def point_at_slot(self, instruction: Instruction) -> None:
        """Make an instruction's slot the writer's memory operand."""
        slot = self._function.slots[instruction.slot]
        base, offset = self._unwinder.register, self._unwinder.offset
        if slot.kind != INCOMING_SLOT:
            if self._function.stack_alignment:
                base = i64(RSP) if self._function.base_pointer == NONE else self._function.base_pointer
                offset = self._function.outgoing_size
            else:
                offset -= self._locals_depth
        offset += slot.offset + instruction.offset
        if base == RBP and not fits_signed(offset, 8):
            above_top = offset + self._depth - self._unwinder.offset
            if fits_signed(above_top, 8) and not (
                self._function.moves_stack or self._function.stack_alignment
            ):
                base, offset = RSP, above_top
        self._writer.at(base, offset, instruction.index, instruction.shift)

    def encode(self, instruction: Instruction) -> None:
        """Write one step of a prologue or epilogue."""
        writer, unwinder, op, register = self._writer, self._unwinder, instruction.op, instruction.a
        if op == x86.POP:
            writer.with_register(_POP, 4, register)
            if register == unwinder.register:
                unwinder.set_frame_address(RSP, WORD)
            else:
                self._note_adjustment(WORD)
            self._note_register(register, False)
        elif op == x86.PUSH:
            writer.with_register(_PUSH, 4, register)
            self._note_adjustment(-WORD)
            self._note_register(register, True)
        elif op == x86.SAVE or op == x86.RESTORE:
            self._move(register, op == x86.SAVE)
        elif op == x86.ADD_TO_STACK:
            self._add(instruction.imm)
            self._note_adjustment(instruction.imm)
        elif op == x86.ADJUST_STACK:
            self._point(RSP, RSP, instruction.imm)
            self._note_adjustment(instruction.imm)
        elif op == x86.PROBE_STACK:
            self._probe(-instruction.imm)
        elif op == x86.LINK_FRAME:
            writer.write_simple(x86.LOAD, WORD, RBP, RSP)
            unwinder.set_frame_address(RBP, unwinder.offset)
        elif op == x86.ALIGN_STACK:
            writer.write(with_immediate(x86.AND), WORD, 0, RSP, instruction.imm)
            if self._function.base_pointer != NONE:
                writer.write_simple(x86.LOAD, WORD, self._function.base_pointer, RSP)
        else:
            self._point(RSP, RBP, instruction.offset)

    def _move(self, register: i64, saves: bool) -> None:
        writer, unwinder = self._writer, self._unwinder
        writer.at(unwinder.register, unwinder.offset - unwinder.depths[register])
        if register < VECTOR_BANK:
            writer.write_simple(i64(x86.STORE) if saves else i64(x86.LOAD), WORD, register, NONE)
            self._note_register(register, saves)
        else:
            writer.write(x86.STORE_UNALIGNED if saves else x86.LOAD_UNALIGNED, VECTOR_SIZE, register, NONE)

    def _note_adjustment(self, amount: i64) -> None:
        if self._unwinder.register == RSP:
            self._unwinder.set_frame_address(RSP, self._unwinder.offset - amount)

    def _note_register(self, register: i64, saved: bool) -> None:
        if saved:
            self._unwinder.set_saved(self._unwinder.saved | bit(register))
        elif self._restates:
            self._unwinder.set_saved(self._unwinder.saved & ~bit(register))

    def _point(self, register: i64, base: i64, offset: i64) -> None:
        self._writer.at(base, offset)
        self._writer.write_simple(x86.LEA, WORD, register, NONE)

    def _add(self, amount: i64) -> None:
        if amount < 0:
            self._writer.write(with_immediate(x86.SUB), WORD, 0, RSP, -amount)
        else:
            self._writer.write(with_immediate(x86.ADD), WORD, 0, RSP, amount)

    def _touch_top(self) -> None:
        self._writer.at(RSP, 0)
        self._writer.write(x86.TEST, WORD, RSP, NONE)

    def _probe(self, amount: i64) -> None:
        """Lower the stack a page at a time."""
        writer, unwinder = self._writer, self._unwinder
        pages, rest = amount // PAGE, amount % PAGE
        if pages <= _MOST_UNROLLED_PROBES:
            for _ in range(pages):
                self._add(-PAGE)
                self._note_adjustment(-PAGE)
                self._touch_top()
        else:
            self._point(PROBE_SCRATCH, RSP, rest - amount)
            if unwinder.register == RSP:
                unwinder.set_frame_address(PROBE_SCRATCH, unwinder.offset + amount - rest)
            top = len(writer.out)
            self._add(-PAGE)
            self._touch_top()
            writer.write(x86.CMP, WORD, RSP, PROBE_SCRATCH)
            self._jump_back(SHORT_BRANCH | x86.NOT_EQUAL, top)
            if unwinder.register == PROBE_SCRATCH:
                unwinder.set_frame_address(RSP, unwinder.offset)
        if rest:
            self._add(-rest)
            self._note_adjustment(-rest)

    def _jump_back(self, opcode: i64, position: i64) -> None:
        distance = position - len(self._writer.out) - SHORT_SIZE
        self._writer.byte(opcode)
        self._writer.byte(distance)

    def grow_stack(self, instruction: Instruction) -> None:
        """Write a GROW_STACK. The new space lies above the outgoing arguments."""
        writer, size = self._writer, instruction.dst
        if instruction.variant == x86.PROBES:
            top = len(writer.out)
            self._touch_top()
            writer.write(with_immediate(x86.CMP), WORD, 0, size, PAGE)
            writer.byte(SHORT_BRANCH | x86.BELOW)
            writer.byte(0)
            skipped_from = len(writer.out)
            self._add(-PAGE)
            writer.write(with_immediate(x86.SUB), WORD, 0, size, PAGE)
            self._jump_back(SHORT_JUMP, top)
            writer.patch(skipped_from - 1, len(writer.out) - skipped_from)
        writer.write(x86.SUB, WORD, RSP, size)
        if self._function.stack_alignment > STACK_ALIGNMENT:
            writer.write(with_immediate(x86.AND), WORD, 0, RSP, -self._function.stack_alignment)
        if instruction.variant == x86.PROBES:
            self._touch_top()
        self._point(size, RSP, self._function.outgoing_size)
