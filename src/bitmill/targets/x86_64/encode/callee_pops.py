"""Encode the entries, exits and calls of `tailcc`, under which a callee pops its own stack arguments.

A function whose tail calls pass more on the stack than it received first sets a *reserve* aside, and builds its
frame below that:

    CFA ->  return address
            the reserve         its last word is a copy of the return address, so frame pointers chain as usual
            the frame
"""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.emit.unwind import Unwinder
from bitmill.errors import unsupported
from bitmill.mir.instruction import Instruction
from bitmill.mir.registers import WORD
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.encode import linkage
from bitmill.targets.x86_64.encode.writer import Writer
from bitmill.targets.x86_64.registers import RSP

_PUSH_MEMORY: Final[i64] = 0xFF | x86.D6
_RETURN_AND_POP: Final = 0xC2
_COUNT_SIZE: Final = 2  # in bytes, of what that pops


def reserve(writer: Writer, unwinder: Unwinder, size: i64) -> None:
    """Set the reserve aside, at the entry."""
    _move_stack(writer, WORD - size)
    unwinder.set_reserve(size - WORD)
    writer.at(RSP, size - WORD)
    writer.write(_PUSH_MEMORY, WORD, 0, NONE)
    unwinder.set_reserve(size)


def leave(writer: Writer, unwinder: Unwinder, instruction: Instruction) -> None:
    """Write a POPPING_RETURN or a TAIL_CALL, after the epilogue."""
    size, is_return = unwinder.reserve, instruction.op == x86.POPPING_RETURN
    _move_stack(writer, size if is_return else size + instruction.imm)
    unwinder.set_reserve(0)
    if not is_return:
        linkage.encode_call(writer, instruction)
    elif instruction.imm >> 8 * _COUNT_SIZE:
        raise unsupported("a tailcc function with 64 KiB or more of stack arguments")
    else:
        writer.byte(_RETURN_AND_POP)
        writer.number(instruction.imm, _COUNT_SIZE)
    unwinder.set_reserve(size)


def take_back(writer: Writer, unwinder: Unwinder, popped: i64) -> None:
    """Lower the stack again after a call."""
    register, offset = unwinder.register, unwinder.offset
    if register == RSP:
        unwinder.set_frame_address(RSP, offset - popped)
    _move_stack(writer, -popped)
    unwinder.set_frame_address(register, offset)


def _move_stack(writer: Writer, amount: i64) -> None:
    if amount:
        writer.at(RSP, amount)
        writer.write_simple(x86.LEA, WORD, RSP, NONE)
