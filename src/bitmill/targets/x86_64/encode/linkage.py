"""Encode the sequences that the psABI prescribes, which linkers recognise and rewrite."""

from typing import Final

from mypy_extensions import i64

from bitmill.mir.instruction import Instruction
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64 import relocations as elf
from bitmill.targets.x86_64.encode.branches import NEAR_JUMP
from bitmill.targets.x86_64.encode.writer import FIELD_SIZE, OPERAND_SIZE_PREFIX, Writer
from bitmill.targets.x86_64.registers import RDI

NO_TRACK_PREFIX: Final = 0x3E
_NEAR_CALL: Final = 0xE8
_PADDED_CALL: Final = x86.BARE | 0x666648 << 8 | _NEAR_CALL
_FORCES_LONG_DISPLACEMENT: Final = 1 << 30


def encode_call(writer: Writer, call: Instruction) -> None:
    """Write a CALL or a TAIL_CALL."""
    if call.symbol != NONE and not call.variant & (x86.THROUGH_GOT | x86.THROUGH_MEMORY):
        writer.byte(i64(_NEAR_CALL) if call.op == x86.CALL else i64(NEAR_JUMP))
        writer.relocated_field(elf.R_X86_64_PLT32, call.symbol, -FIELD_SIZE)
        return
    if call.variant & x86.THROUGH_GOT:
        writer.at_symbol(call.symbol, 0, elf.R_X86_64_GOTPCRELX)
    elif call.symbol != NONE:
        writer.at_symbol(call.symbol, call.offset)
    elif call.base != NONE:
        writer.at(call.base, call.offset)
    if call.variant & x86.UNTRACKED:
        writer.byte(NO_TRACK_PREFIX)
    writer.write(i64(x86.CALL_INDIRECT) if call.op == x86.CALL else i64(x86.JUMP_INDIRECT), 8, 0, call.b)


def encode_address(writer: Writer, instruction: Instruction) -> None:
    """Write the load of an address that the linker or the thread supplies."""
    op, target, symbol = instruction.op, instruction.dst, instruction.symbol
    if op == x86.LOAD_GOT:
        writer.at_symbol(symbol, 0, elf.R_X86_64_REX_GOTPCRELX)
        writer.write(x86.LOAD, 8, target, NONE)
    elif op == x86.TLS_GENERAL_DYNAMIC:
        writer.byte(OPERAND_SIZE_PREFIX)
        writer.at_symbol(symbol, 0, elf.R_X86_64_TLSGD)
        writer.write(x86.LEA, 8, RDI, NONE)
        writer.bare(_PADDED_CALL)
        writer.relocated_field(elf.R_X86_64_PLT32, instruction.imm, -FIELD_SIZE)
    else:
        writer.byte(x86.FS_PREFIX)
        writer.at(NONE, instruction.offset)
        writer.write(x86.LOAD, 8, target, NONE)
        if op == x86.TLS_INITIAL_EXEC:
            writer.at_symbol(symbol, 0, elf.R_X86_64_GOTTPOFF)
            writer.write(x86.ADD, 8, target, NONE)
        elif op == x86.TLS_LOCAL_EXEC:
            writer.at(target, _FORCES_LONG_DISPLACEMENT)
            writer.write(x86.LEA, 8, target, NONE)
            writer.out.truncate(len(writer.out) - FIELD_SIZE)
            writer.relocated_field(elf.R_X86_64_TPOFF32, symbol, 0)
