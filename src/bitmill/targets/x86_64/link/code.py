"""Write the x86-64 instructions that refer to symbols, for the linker's own routines."""

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.sections import Section


def refer(code: Section, opcode: bytes, kind: i64, symbol: i64, offset: i64) -> None:
    """Append an instruction that ends in a 32-bit distance."""
    code.data.write(opcode)
    code.relocate(code.size(), kind, symbol, offset - 4)
    elf.put32(code.data, 0)
