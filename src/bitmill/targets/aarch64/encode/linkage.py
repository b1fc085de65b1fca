"""Encode what the linker completes: calls, addresses, and the thread-local sequences that it recognises."""

from mypy_extensions import i64

from bitmill.mir.instruction import TRANSFER, Instruction
from bitmill.mir.registers import WORD
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64 import relocations as elf
from bitmill.targets.aarch64.encode.writer import Writer
from bitmill.targets.aarch64.immediates import SHIFTED_SUM
from bitmill.targets.aarch64.registers import SCRATCH, X0, X1, X16


def access_symbol(writer: Writer, opcode: i64, instruction: Instruction, register: i64, page: i64) -> None:
    """Write a load or store of an instruction's symbol, given a register with its page."""
    size = instruction.size
    if size <= 2:
        kind = elf.R_AARCH64_LDST8_ABS_LO12_NC if size == 1 else elf.R_AARCH64_LDST16_ABS_LO12_NC
    elif size <= 8:
        kind = elf.R_AARCH64_LDST32_ABS_LO12_NC if size == 4 else elf.R_AARCH64_LDST64_ABS_LO12_NC
    else:
        kind = elf.R_AARCH64_LDST128_ABS_LO12_NC
    writer.relocate(kind, instruction.symbol, instruction.offset)
    writer.access(opcode, size, register, page, 0)


def encode_transfer(writer: Writer, instruction: Instruction, is_guarded: bool) -> None:
    """Write a CALL or a JUMP. A function that begins with `bti c` accepts a jump only through x16 or x17."""
    is_call = instruction.op == a64.CALL
    if instruction.symbol == NONE:
        register = instruction.b
        if is_guarded and instruction.kind == TRANSFER and register != X16:
            writer.move(WORD, SCRATCH, register)
            register = SCRATCH
        writer.write(a64.BLR if is_call else a64.BR, WORD, NONE, register)
    else:
        writer.relocate(elf.R_AARCH64_CALL26 if is_call else elf.R_AARCH64_JUMP26, instruction.symbol)
        writer.word(a64.BL if is_call else a64.B)


def encode_address(writer: Writer, instruction: Instruction) -> None:
    """Write a PAGE, SYMBOL_ADDRESS, LOAD_GOT or LOAD_LITERAL."""
    op, target, symbol = instruction.op, instruction.dst, instruction.symbol
    if op == a64.LOAD_GOT:
        _load_entry(
            writer, target, target, symbol, elf.R_AARCH64_ADR_GOT_PAGE, elf.R_AARCH64_LD64_GOT_LO12_NC
        )
        return
    addend = instruction.offset
    writer.relocate(elf.R_AARCH64_ADR_PREL_PG_HI21, symbol, addend)
    writer.write(a64.ADRP, WORD, i64(SCRATCH) if op == a64.LOAD_LITERAL else target)
    if op == a64.LOAD_LITERAL:
        access_symbol(writer, a64.LOAD_VECTOR, instruction, target, SCRATCH)
    elif op == a64.SYMBOL_ADDRESS:
        writer.relocate(elf.R_AARCH64_ADD_ABS_LO12_NC, symbol, addend)
        writer.write(a64.ADD_IMMEDIATE, WORD, target, target)


def _load_entry(writer: Writer, target: i64, page: i64, symbol: i64, page_kind: i64, load_kind: i64) -> None:
    writer.relocate(page_kind, symbol)
    writer.write(a64.ADRP, WORD, page)
    writer.relocate(load_kind, symbol)
    writer.access(a64.LOAD, WORD, target, page, 0)


def encode_thread_local(writer: Writer, instruction: Instruction) -> None:
    """Write a TLS_LOCAL_EXEC, TLS_INITIAL_EXEC or TLS_DESCRIPTOR."""
    op, target, symbol = instruction.op, instruction.dst, instruction.symbol
    if op == a64.TLS_LOCAL_EXEC:
        writer.write(a64.READ_THREAD_POINTER, WORD, target)
        writer.relocate(elf.R_AARCH64_TLSLE_ADD_TPREL_HI12, symbol)
        writer.write(a64.ADD_IMMEDIATE | SHIFTED_SUM, WORD, target, target)
        writer.relocate(elf.R_AARCH64_TLSLE_ADD_TPREL_LO12_NC, symbol)
        writer.write(a64.ADD_IMMEDIATE, WORD, target, target)
        return
    if op == a64.TLS_INITIAL_EXEC:
        page_kind = elf.R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21
        _load_entry(writer, target, target, symbol, page_kind, elf.R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC)
    else:
        _load_entry(writer, X1, X0, symbol, elf.R_AARCH64_TLSDESC_ADR_PAGE21, elf.R_AARCH64_TLSDESC_LD64_LO12)
        writer.relocate(elf.R_AARCH64_TLSDESC_ADD_LO12, symbol)
        writer.write(a64.ADD_IMMEDIATE, WORD, X0, X0)
        writer.relocate(elf.R_AARCH64_TLSDESC_CALL, symbol)
        writer.write(a64.BLR, WORD, NONE, X1)
    writer.write(a64.READ_THREAD_POINTER, WORD, SCRATCH)
    writer.write(a64.ADD, WORD, target, target, SCRATCH)
