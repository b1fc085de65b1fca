"""The x86-64 code of patchable entries, `-mfentry` and `-fzero-call-used-regs`."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen.emit.attachments import Attachments
from bitmill.codegen.emit.buffer import CodeBuffer
from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.frame.instrumentation import Instrumenter
from bitmill.ir.attributes import NO_CF_CHECK
from bitmill.ir.function import Function
from bitmill.ir.types import X86_FP80
from bitmill.legalise import shapes
from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import Instruction
from bitmill.mir.registers import VECTOR_BANK, VECTOR_SIZE, WORD
from bitmill.support.bits import bit, lowest, mask_of
from bitmill.targets.x86_64 import features
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.encode.branches import write_padding
from bitmill.targets.x86_64.encode.writer import Writer
from bitmill.targets.x86_64.forms import vex_bits
from bitmill.targets.x86_64.registers import RAX, SYSTEM_V

_NOP: Final = b"\x90"
_ENDBR64_SIZE: Final = 4
_X87_REGISTERS: Final = 8
_X87_RESULTS: Final = 2
_FLDZ: Final[i64] = x86.BARE | 0xD9EE


def _avx512_clearing() -> bytes:
    """Return `vpxord zmmN, zmm16, zmm16` from 16 to 31, and `kxorw kN, k0, k0` from 0 to 7."""
    vectors = [bytes([0x62, 0xA1 ^ n >> 3 << 7, 0x7D, 0x40, 0xEF, 0xC0 | (n & 7) << 3]) for n in range(16)]
    return b"".join(vectors + [bytes([0xC5, 0xFC, 0x47, 0xC0 | n << 3]) for n in range(8)])


@final
class X86Instrumenter(Instrumenter):
    """Instruments x86-64 functions."""

    def __init__(self, machine: MachineFunction, attachments: Attachments, tracks_branches: bool) -> None:
        super().__init__(machine, attachments)
        self.argument_registers = mask_of(list(SYSTEM_V.integer_arguments + SYSTEM_V.vector_arguments)) | bit(
            RAX
        )
        self._tracks_branches: Final = tracks_branches

    def no_operations(self, count: i64, are_separate: bool) -> bytes:
        out = BytesWriter()
        write_padding(out, count)
        return _NOP * count if are_separate else out.getvalue()

    def entry_marker_size(self, function: Function, frame: Frame) -> i64:
        is_marked = self._tracks_branches and not function.attributes.function.flags & NO_CF_CHECK
        return _ENDBR64_SIZE if is_marked else 0

    def call_tracer(self, anchor: Instruction) -> None:
        self.machine.insert(x86.CALL, WORD, anchor).symbol = self.attachments.runtime_symbol(b"__fentry__")

    def clearing(self, function: Function, registers: i64, is_all: bool) -> bytes:
        writer = Writer(CodeBuffer())
        writer.vex = vex_bits(function.features)
        while registers:
            register = lowest(registers)
            registers &= registers - 1
            if register < VECTOR_BANK:
                writer.write_simple(x86.XOR, 4, register, register)
            else:
                writer.write(x86.XORPS, VECTOR_SIZE, register, register, 0, register)
        if is_all:
            result = function.symbol.type.members[0]
            free = _X87_REGISTERS - (
                1 if result is X86_FP80 else _X87_RESULTS if shapes.is_aggregate(result) else 0
            )
            for step in range(2 * free):
                writer.bare(_FLDZ if step < free else i64(x86.FPOP))
        has_more = is_all and function.features & features.AVX512F
        return writer.out.getvalue() + (_avx512_clearing() if has_more else b"")
