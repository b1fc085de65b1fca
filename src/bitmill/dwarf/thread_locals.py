"""Locate a thread-local variable where linkers take no relocation for its offset in its block, as on AArch64.

There GNU ld, gold and lld all refuse the psABI's `TLS_DTPREL64`, and disagree on what a plain relocation against such
a variable means. They do agree on the address of an ordinary symbol at its initial value. So the debugger is given
that, and subtracts the start of the segment, which it finds in the program's own headers.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.image import Image, Symbol
from bitmill.ir import dwarf as dw

_FILE_HEADER: Final = b"__ehdr_start"
_E_PHOFF: Final = 32
_P_VADDR: Final = 16
_P_TYPE_SIZE: Final = 4
_NEXT_HEADER: Final = [
    *(dw.OP_PLUS_UCONST, elf.PROGRAM_HEADER_SIZE),
    *(dw.OP_DUP, dw.OP_DEREF_SIZE, _P_TYPE_SIZE, dw.OP_LIT0 + elf.PT_TLS, dw.OP_NE, dw.OP_BRA),
]
# Takes the address of the initial value as it was linked, and that of the file header as it is loaded.
OFFSET_IN_SEGMENT: Final = (
    bytes([dw.OP_DUP, dw.OP_PLUS_UCONST, _E_PHOFF, dw.OP_DEREF, dw.OP_PLUS])
    + bytes([dw.OP_CONSTU, elf.PROGRAM_HEADER_SIZE, dw.OP_MINUS, *_NEXT_HEADER])
    + (-len(_NEXT_HEADER) - 2).to_bytes(2, "little", signed=True)
    + bytes([dw.OP_PLUS_UCONST, _P_VADDR, dw.OP_DEREF, dw.OP_MINUS])
)


def initial_value(image: Image, variable: i64) -> i64:
    """Return an ordinary symbol at a thread-local's. It has a name, since gold takes a section's for thread-local."""
    own = image.symbols[variable]
    symbol = Symbol(b".L" + own.name + b".initial", elf.STB_LOCAL, elf.STT_NOTYPE)
    symbol.define(own.section, own.value, 0, elf.STT_NOTYPE)
    return image.add_symbol(symbol)


def file_header(image: Image) -> i64:
    """Return the symbol that linkers give the file header. It is weak, as a script may leave that out of memory."""
    if _FILE_HEADER not in image.names:
        symbol = image.symbols[image.named(_FILE_HEADER)]
        symbol.binding, symbol.visibility = elf.STB_WEAK, elf.STV_HIDDEN
    return image.names[_FILE_HEADER]
