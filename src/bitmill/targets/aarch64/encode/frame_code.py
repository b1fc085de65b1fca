"""Encode the prologue, the epilogue and other moves of the stack, with their unwind rules."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.emit.unwind import Unwinder
from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import Instruction
from bitmill.mir.registers import VECTOR_BANK, WORD
from bitmill.mir.virtual import INCOMING_SLOT, STACK_ALIGNMENT
from bitmill.support.bits import bit
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.encode.branches import branch_if
from bitmill.targets.aarch64.encode.writer import Writer
from bitmill.targets.aarch64.frame import FRAME, AArch64Frame
from bitmill.targets.aarch64.immediates import SUM_BITS, SUM_MASK, logical_immediate
from bitmill.targets.aarch64.registers import FP, LR, SCRATCH, SP, ZR

_PAGE: Final = 4096
_NEGATE_RA_STATE: Final = 0x2D  # the call frame instruction


@final
@mypyc_attr(acyclic=True)
class FrameCoder:
    """Knows where the frame is at the instruction being written."""

    def __init__(self, function: MachineFunction, writer: Writer, unwinder: Unwinder) -> None:
        self.function: Final = function
        self.writer: Final = writer
        self.unwinder: Final = unwinder
        self.frame: AArch64Frame
        self._active: i64 = 0  # the components that the rules describe, or NONE within frame code
        self._is_signed = False

    def start(self, frame: AArch64Frame) -> None:
        """Turn to another function."""
        self.frame = frame
        self._active = 0
        self._is_signed = False
        self.unwinder.reset(SP, 0, frame.depths)

    def enter_block(self, active: i64) -> None:
        """State the frame at the start of a block."""
        if active == self._active:
            return
        self._active = active
        frame = self.frame
        if active & FRAME and frame.is_dynamic:
            self.unwinder.set_frame_address(FP, frame.depths[FP])
        else:
            self.unwinder.set_frame_address(SP, frame.depth if active & FRAME else i64(0))
        self.unwinder.set_saved(frame.stored_by(active))
        self._note_signed(frame.signs and active & FRAME != 0)

    def _note_signed(self, is_signed: bool) -> None:
        if is_signed != self._is_signed:
            self._is_signed = is_signed
            self.unwinder.note(_NEGATE_RA_STATE)

    def locate(self, instruction: Instruction) -> tuple[i64, i64]:
        """Return the base register and the offset of an instruction's memory."""
        if instruction.slot == NONE:
            return instruction.base, instruction.offset
        slot = self.function.slots[instruction.slot]
        offset = slot.offset + instruction.offset
        if slot.kind != INCOMING_SLOT:
            if self.function.stack_alignment:
                base = i64(SP) if self.function.base_pointer == NONE else self.function.base_pointer
                return base, offset + self.function.outgoing_size
            offset -= self.frame.locals_depth
        return self.unwinder.register, self.unwinder.offset + offset

    def encode(self, instruction: Instruction) -> None:
        """Write one step of a prologue or epilogue."""
        writer, unwinder, op = self.writer, self.unwinder, instruction.op
        self._active = NONE
        if op == a64.SAVE or op == a64.RESTORE:
            self._transfer(instruction)
        elif op == a64.LINK_FRAME:
            writer.add(WORD, FP, SP, unwinder.offset - self.frame.depths[FP])
            if self.frame.is_dynamic:
                unwinder.set_frame_address(FP, self.frame.depths[FP])
        elif op == a64.ADJUST_STACK:
            self._adjust(instruction.imm)
        elif op == a64.PROBE_STACK:
            self._probe(-instruction.imm)
        elif op == a64.RESET_STACK:
            writer.add(WORD, SP, FP, 0)
            unwinder.set_frame_address(SP, self.frame.upper)
        elif op == a64.ALIGN_STACK:
            self._align_stack()
            if self.function.base_pointer != NONE:
                writer.add(WORD, self.function.base_pointer, SP, 0)
        else:
            writer.word(a64.PACIASP if op == a64.SIGN else a64.AUTIASP)
            self._note_signed(op == a64.SIGN)

    def _align_stack(self) -> None:
        fields = logical_immediate(-self.function.stack_alignment, WORD)
        self.writer.add(WORD, SCRATCH, SP, 0)
        self.writer.write(a64.AND_IMMEDIATE | fields, WORD, SP, SCRATCH)

    def _transfer(self, instruction: Instruction) -> None:
        writer, unwinder = self.writer, self.unwinder
        first, second, saves = instruction.a, instruction.b, instruction.op == a64.SAVE
        opcode = a64.store_opcode(first >= VECTOR_BANK) if saves else a64.load_opcode(first >= VECTOR_BANK)
        when, offset = i64(0), unwinder.offset - instruction.offset
        if instruction.imm:
            when, offset = a64.STEPS_BEFORE if saves else a64.STEPS_AFTER, instruction.imm
        if second != NONE:
            writer.access_pair(opcode, WORD, first, second, unwinder.register, offset, when)
        elif instruction.imm:
            writer.access_and_step(opcode, WORD, first, SP, offset, when)
        else:
            writer.access(opcode, WORD, first, unwinder.register, offset)
        self._note_step(instruction.imm)
        registers = bit(first) if second == NONE else bit(first) | bit(second)
        unwinder.set_saved(unwinder.saved | registers if saves else unwinder.saved & ~registers)

    def _note_step(self, amount: i64) -> None:
        if self.unwinder.register == SP:
            self.unwinder.set_frame_address(SP, self.unwinder.offset - amount)

    def _adjust(self, amount: i64) -> None:
        """Move the stack pointer, in steps of which each is one instruction and so has its own rule."""
        low = i64(0) if abs(amount) >> (2 * SUM_BITS) else abs(amount) & SUM_MASK
        low = -low if amount < 0 else low
        if amount != low:
            self.writer.add(WORD, SP, SP, amount - low)
            self._note_step(amount - low)
        if low:
            self.writer.add(WORD, SP, SP, low)
            self._note_step(low)

    def _touch_top(self) -> None:
        self.writer.access(a64.LOAD, WORD, ZR, SP, 0)

    def _probe(self, amount: i64) -> None:
        """Lower the stack, touching every page. Prologues stand only where no flags are live."""
        unwinder = self.unwinder
        if amount <= _PAGE:
            self._touch_top()
            self._adjust(-amount)
        else:
            self.writer.add(WORD, SCRATCH, SP, -amount)
            if unwinder.register == SP:
                unwinder.set_frame_address(SCRATCH, unwinder.offset + amount)
            self._descend_to_scratch()
            if unwinder.register == SCRATCH:
                unwinder.set_frame_address(SP, unwinder.offset)
        self._touch_top()

    def _descend_to_scratch(self) -> None:
        writer = self.writer
        top = len(writer.out)
        self._touch_top()
        writer.add(WORD, SP, SP, -_PAGE)
        writer.write(a64.SUBS | a64.EXTENDED | a64.UXTX, WORD, ZR, SP, SCRATCH)
        writer.word(branch_if(a64.HI, top - len(writer.out)))
        writer.add(WORD, SP, SCRATCH, 0)

    def grow_stack(self, instruction: Instruction) -> None:
        """Write a GROW_STACK. The new space lies above the outgoing arguments."""
        writer, size, probes = self.writer, instruction.dst, instruction.variant == a64.PROBES
        writer.write(a64.SUB | a64.EXTENDED | a64.UXTX, WORD, SCRATCH if probes else SP, SP, size)
        if probes:
            self._descend_to_scratch()
            self._touch_top()
        if self.function.stack_alignment > STACK_ALIGNMENT:
            self._align_stack()
        writer.add(WORD, size, SP, self.function.outgoing_size)

    def read_return_address(self, target: i64) -> None:
        """Write a RETURN_ADDRESS, without any signature. The instruction that strips one knows only x30."""
        unwinder = self.unwinder
        self.writer.access(a64.LOAD, WORD, LR, unwinder.register, unwinder.offset - self.frame.depths[LR])
        self.writer.word(a64.XPACLRI)
        self.writer.move(WORD, target, LR)
