"""`__builtin_setjmp` and `__builtin_longjmp`, with the buffer that LLVM and GCC use.

The buffer holds the frame pointer, the address to resume at, and the stack pointer. The front end stores the
first and the last. No other register survives the jump, so the function that sets it saves them all.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.machine import CONSTRAINED, DST, A, Instruction, fixed
from bitmill.codegen.select.convention import WORD
from bitmill.ir.values import Value
from bitmill.support.bits import bit
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.branches import SHORT_JUMP
from bitmill.targets.x86_64.builder import X86Builder
from bitmill.targets.x86_64.registers import RAX, RBP, RDI, REGISTERS, RSP
from bitmill.targets.x86_64.writer import FIELD_SIZE, Writer

_FRAME_POINTER: Final = 0
_RESUME_ADDRESS: Final = WORD
_STACK_POINTER: Final = 2 * WORD


def select(builder: X86Builder, identity: i64, value: Value) -> None:
    """Select a TARGET_EFFECT that is a SET_JUMP or a LONG_JUMP."""
    buffer = builder.register(value.a)
    instruction = builder.emit(value.aux, WORD)
    builder.use(instruction, buffer, A | fixed(RDI))
    if value.aux == x86.LONG_JUMP:
        instruction.care = CONSTRAINED
        return
    builder.need_frame_pointer()
    builder.machine.returns_twice = True
    builder.mark_call(instruction, REGISTERS.allocatable & ~bit(RBP))
    builder.define(instruction, builder.result(identity), DST | fixed(RAX))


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
    writer.raw(x86.ADDRESS_OF_NEXT, 3)
    writer.number(0, FIELD_SIZE)
    after_address = len(writer.out)
    writer.at(buffer, _RESUME_ADDRESS)
    writer.write(x86.STORE, WORD, RAX, NONE)
    writer.write(x86.XOR, 4, result, result)
    writer.raw(SHORT_JUMP << 8, 2)
    resume = len(writer.out)
    writer.raw(x86.ENDBR64, 4)
    writer.write(x86.STORE_IMMEDIATE, 4, 0, result, 1)
    writer.patch(after_address - FIELD_SIZE, resume - after_address)
    writer.patch(resume - 1, len(writer.out) - resume)
