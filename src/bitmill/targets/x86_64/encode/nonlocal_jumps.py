"""Encode `__builtin_setjmp` and `__builtin_longjmp`, with the buffer that LLVM and GCC use.

The buffer holds the frame pointer, the address to resume at, and the stack pointer. The front end stores the
first and the last.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.mir.instruction import Instruction
from bitmill.mir.registers import WORD
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.encode.branches import SHORT_JUMP, SHORT_SIZE
from bitmill.targets.x86_64.encode.writer import FIELD_SIZE, Writer
from bitmill.targets.x86_64.registers import RAX, RBP, RSP

_FRAME_POINTER: Final = 0
_RESUME_ADDRESS: Final = WORD
_STACK_POINTER: Final = 2 * WORD
_ADDRESS_OF_NEXT: Final = x86.BARE | 0x488D05  # lea rax, [rip + the 32 bits that follow]


def encode(writer: Writer, instruction: Instruction) -> None:
    """Write a SET_JUMP or a LONG_JUMP."""
    if instruction.op == x86.SET_JUMP:
        _set_jump(writer, instruction.a, instruction.dst)
        return
    for register, offset in (RAX, _RESUME_ADDRESS), (RBP, _FRAME_POINTER), (RSP, _STACK_POINTER):
        writer.at(instruction.a, offset)
        writer.write(x86.LOAD, WORD, register, NONE)
    writer.write(x86.JUMP_INDIRECT, WORD, 0, RAX)


def _set_jump(writer: Writer, buffer: i64, result: i64) -> None:
    writer.bare(_ADDRESS_OF_NEXT)
    writer.number(0, FIELD_SIZE)
    after_address = len(writer.out)
    writer.at(buffer, _RESUME_ADDRESS)
    writer.write(x86.STORE, WORD, RAX, NONE)
    writer.write(x86.XOR, 4, result, result)
    writer.number(SHORT_JUMP, SHORT_SIZE)
    resume = len(writer.out)
    writer.bare(x86.ENDBR64)
    writer.write(x86.STORE_IMMEDIATE, 4, 0, result, 1)
    writer.patch(after_address - FIELD_SIZE, resume - after_address)
    writer.patch(resume - 1, len(writer.out) - resume)
