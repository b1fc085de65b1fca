"""Encode the sequences that the psABI prescribes, which linkers recognise and rewrite."""

from typing import Final

from bitmill.codegen.machine import Instruction
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64 import relocations as elf
from bitmill.targets.x86_64.branches import NEAR_JUMP
from bitmill.targets.x86_64.registers import RDI
from bitmill.targets.x86_64.writer import FIELD_SIZE, OPERAND_SIZE_PREFIX, Writer

NO_TRACK_PREFIX: Final = 0x3E
_NEAR_CALL: Final = 0xE8
_FS_PREFIX: Final = 0x64
_TLS_CALL_PADDING: Final = 0x666648
_FORCES_LONG_DISPLACEMENT: Final = 1 << 30


def encode(writer: Writer, instruction: Instruction) -> None:
    """Write a call, or the load of an address that the linker supplies."""
    op, target, symbol = instruction.op, instruction.dst, instruction.symbol
    if op == x86.CALL or op == x86.TAIL_CALL:
        if symbol == NONE:
            writer.byte(NO_TRACK_PREFIX)
            writer.write(x86.CALL_INDIRECT if op == x86.CALL else x86.JUMP_INDIRECT, 8, 0, instruction.b)
        elif instruction.imm:
            writer.at_symbol(symbol, 0, elf.R_X86_64_GOTPCRELX)
            writer.write(x86.CALL_INDIRECT if op == x86.CALL else x86.JUMP_INDIRECT, 8, 0, NONE)
        else:
            writer.byte(_NEAR_CALL if op == x86.CALL else NEAR_JUMP)
            writer.relocated_field(elf.R_X86_64_PLT32, symbol, -FIELD_SIZE)
    elif op == x86.LOAD_GOT:
        writer.at_symbol(symbol, 0, elf.R_X86_64_REX_GOTPCRELX)
        writer.write(x86.LOAD, 8, target, NONE)
    elif op == x86.TLS_GENERAL_DYNAMIC:
        writer.byte(OPERAND_SIZE_PREFIX)
        writer.at_symbol(symbol, 0, elf.R_X86_64_TLSGD)
        writer.write(x86.LEA, 8, RDI, NONE)
        writer.raw(_TLS_CALL_PADDING << 8 | _NEAR_CALL, 4)
        writer.relocated_field(elf.R_X86_64_PLT32, instruction.imm, -FIELD_SIZE)
    else:
        writer.byte(_FS_PREFIX)
        writer.at(NONE, instruction.imm)
        writer.write(x86.LOAD, 8, target, NONE)
        if op == x86.TLS_INITIAL_EXEC:
            writer.at_symbol(symbol, 0, elf.R_X86_64_GOTTPOFF)
            writer.write(x86.ADD, 8, target, NONE)
        elif op == x86.TLS_LOCAL_EXEC:
            writer.at(target, _FORCES_LONG_DISPLACEMENT)
            writer.write(x86.LEA, 8, target, NONE)
            writer.out.truncate(len(writer.out) - FIELD_SIZE)
            writer.relocated_field(elf.R_X86_64_TPOFF32, symbol, 0)
