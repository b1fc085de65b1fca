"""The AArch64 code of patchable entries and `-fzero-call-used-regs`."""

from typing import cast, final

from mypy_extensions import i64

from bitmill.codegen.emit.attachments import Attachments
from bitmill.codegen.emit.buffer import CodeBuffer
from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.frame.instrumentation import Instrumenter
from bitmill.ir.function import Function
from bitmill.mir.function import MachineFunction
from bitmill.mir.registers import VECTOR_BANK, WORD
from bitmill.support.bits import bit, lowest, mask_of
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.encode.writer import Writer
from bitmill.targets.aarch64.frame import AArch64Frame
from bitmill.targets.aarch64.registers import AAPCS64, SCRATCH, VECTOR_SCRATCH, X8, X15


@final
class AArch64Instrumenter(Instrumenter):
    """Instruments AArch64 functions."""

    def __init__(self, machine: MachineFunction, attachments: Attachments) -> None:
        super().__init__(machine, attachments)
        self.argument_registers = mask_of([X8, X15, *AAPCS64.integer_arguments, *AAPCS64.vector_arguments])
        self.scratch_registers = bit(SCRATCH) | bit(VECTOR_SCRATCH)

    def no_operations(self, count: i64, are_separate: bool) -> bytes:
        return a64.NOP.to_bytes(a64.INSTRUCTION_SIZE, "little") * count

    def entry_marker_size(self, function: Function, frame: Frame) -> i64:
        return a64.INSTRUCTION_SIZE if cast(AArch64Frame, frame).marks_targets else 0

    def clearing(self, function: Function, registers: i64, is_all: bool) -> bytes:
        writer = Writer(CodeBuffer())
        while registers:
            register = lowest(registers)
            registers &= registers - 1
            writer.write(a64.MOVZ if register < VECTOR_BANK else a64.MOVI, WORD, register)
        return writer.out.getvalue()
