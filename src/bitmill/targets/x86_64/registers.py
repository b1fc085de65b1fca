"""The registers of x86-64, and their roles in the System V ABI."""

from typing import Final

from bitmill.codegen.select.convention import Convention
from bitmill.ir.types import X86_FP80
from bitmill.ir.values import (
    C_CONVENTION,
    COLD_CONVENTION,
    FAST_CONVENTION,
    PRESERVE_MOST_CONVENTION,
    PRESERVE_NONE_CONVENTION,
    TAIL_CONVENTION,
    WINDOWS_CONVENTION,
)
from bitmill.mir.registers import VECTOR_BANK, WORD, RegisterFile
from bitmill.support.bits import bit, mask_of
from bitmill.support.tables import NONE

RAX: Final = 0
RCX: Final = 1
RDX: Final = 2
RBX: Final = 3
RSP: Final = 4
RBP: Final = 5
RSI: Final = 6
RDI: Final = 7
R8: Final = 8
R9: Final = 9
R10: Final = 10
R11: Final = 11
R12: Final = 12
R13: Final = 13
R14: Final = 14
R15: Final = 15
XMM0: Final = VECTOR_BANK
BANK_SIZE: Final = 16

INTEGER_NAMES: Final = (
    "rax",
    "rcx",
    "rdx",
    "rbx",
    "rsp",
    "rbp",
    "rsi",
    "rdi",
    *[f"r{n}" for n in range(8, 16)],
)
ALL_INTEGERS: Final = (1 << BANK_SIZE) - 1 & ~(1 << RSP)
ALL_VECTORS: Final = (1 << BANK_SIZE) - 1 << XMM0
CALLEE_SAVED: Final = mask_of([RBX, RBP, R12, R13, R14, R15])
REGISTERS: Final = RegisterFile(ALL_INTEGERS | ALL_VECTORS, CALLEE_SAVED)

# What functions of LLVM's other conventions preserve, apart from their results.
PRESERVED_BY_MOST: Final = ALL_INTEGERS & ~bit(R11)
PRESERVED_BY_COLD: Final = (ALL_INTEGERS | ALL_VECTORS) & ~bit(RAX)

_DWARF_FIRST_VECTOR: Final = 17
DWARF_COLUMNS: Final = bytes([0, 2, 1, 3, 7, 6, 4, 5, *range(8, 16)]).ljust(XMM0, b"\0") + bytes(
    range(_DWARF_FIRST_VECTOR, _DWARF_FIRST_VECTOR + BANK_SIZE)
)

_SYSV_CONVENTION: Final = 78


def _like_system_v() -> Convention:
    convention = Convention()
    convention.callee_saved = CALLEE_SAVED
    convention.return_address_size = WORD
    convention.integer_arguments = bytes([RDI, RSI, RDX, RCX, R8, R9])
    convention.vector_arguments = bytes(range(XMM0, XMM0 + 8))
    convention.integer_results = bytes([RAX, RDX, RCX])
    convention.vector_results = bytes(range(XMM0, XMM0 + 4))
    convention.clobbers = REGISTERS.volatile
    convention.nest = R10
    convention.vector_count = RAX
    convention.callee = R11
    convention.unbanked = X86_FP80
    return convention


def _preserving_none() -> Convention:
    convention = _like_system_v()
    convention.leading_arguments = bytes([R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX])
    convention.callee_saved = bit(RBP)
    convention.clobbers = REGISTERS.allocatable & ~bit(RBP)
    convention.callee = R10
    convention.allows_variadic = False
    return convention


def _windows() -> Convention:
    """Its callers count on no more than System V preserves, since that is all that an unwinder restores."""
    convention = _like_system_v()
    convention.integer_arguments = bytes([RCX, RDX, R8, R9])
    convention.vector_arguments = bytes(range(XMM0, XMM0 + 4))
    convention.callee_saved |= mask_of([RSI, RDI]) | ALL_VECTORS & -bit(XMM0 + 6)
    convention.vector_count = NONE
    convention.is_positional = True
    return convention


def _system_v() -> Convention:
    convention, popping = _like_system_v(), _like_system_v()
    popping.pops_arguments, popping.allows_variadic = True, False
    convention.variants = {
        TAIL_CONVENTION: popping,
        PRESERVE_NONE_CONVENTION: _preserving_none(),
        WINDOWS_CONVENTION: _windows(),
    }
    convention.preserving = bytes([COLD_CONVENTION, PRESERVE_MOST_CONVENTION])
    convention.compatible = bytes([C_CONVENTION, FAST_CONVENTION, _SYSV_CONVENTION]) + convention.preserving
    return convention


SYSTEM_V: Final = _system_v()
