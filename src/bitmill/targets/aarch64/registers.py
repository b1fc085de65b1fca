"""The registers of AArch64, and their roles in the AAPCS64."""

from typing import Final

from bitmill.codegen.select.convention import Convention
from bitmill.ir.values import (
    C_CONVENTION,
    COLD_CONVENTION,
    FAST_CONVENTION,
    PRESERVE_MOST_CONVENTION,
    PRESERVE_NONE_CONVENTION,
    TAIL_CONVENTION,
    WINDOWS_CONVENTION,
)
from bitmill.mir.registers import VECTOR_BANK, RegisterFile

X0: Final = 0
X1: Final = 1
X8: Final = 8
X9: Final = 9
X15: Final = 15
X16: Final = 16
X18: Final = 18
X19: Final = 19
FP: Final = 29
LR: Final = 30
SP: Final = 31  # as a base, and in sums with an immediate or an extended register
ZR: Final = 31  # everywhere else
V0: Final = VECTOR_BANK
V8: Final = V0 + 8

# Never allocated: the encoder may use these within any one instruction.
SCRATCH: Final = 17
VECTOR_SCRATCH: Final = V0 + 31

_INTEGERS: Final = (1 << LR) - 1 & ~(1 << SCRATCH)
_VECTORS: Final = (1 << 31) - 1 << V0
_HALF_SAVED: Final = 0xFF << V8
CALLEE_SAVED: Final = (1 << LR) - (1 << X19) | _HALF_SAVED
PRESERVED_BY_MOST: Final = CALLEE_SAVED | (1 << X16) - (1 << X9)
ARGUMENT_REGISTERS: Final = 8  # in each bank
REGISTERS: Final = RegisterFile(
    _INTEGERS | _VECTORS, CALLEE_SAVED, _HALF_SAVED, (1 << ARGUMENT_REGISTERS) - 1
)

_DWARF_FIRST_VECTOR: Final = 64
DWARF_COLUMNS: Final = bytes(range(V0)) + bytes(range(_DWARF_FIRST_VECTOR, _DWARF_FIRST_VECTOR + 32))


def _like_aapcs64(allows_variadic: bool) -> Convention:
    convention = Convention()
    convention.callee_saved, convention.allows_variadic = CALLEE_SAVED, allows_variadic
    convention.integer_arguments = convention.integer_results = bytes(range(ARGUMENT_REGISTERS))
    convention.vector_arguments = convention.vector_results = bytes(range(V0, V0 + ARGUMENT_REGISTERS))
    convention.clobbers = REGISTERS.volatile | 1 << LR
    convention.struct_return = X8
    convention.nest = X15
    convention.callee = X16  # the one through which a tail call may reach `bti c`, apart from the scratch
    convention.pairs_start_even = convention.groups_close_bank = True
    return convention


def _aapcs64() -> Convention:
    convention, popping, none, windows = [_like_aapcs64(is_usual) for is_usual in (True, False, False, False)]
    popping.pops_arguments = True
    none.leading_arguments = bytes(
        [*range(X19 + 1, FP), *range(ARGUMENT_REGISTERS), *range(X9 + 1, X15), X9, X15]
    )
    none.promotes_parts = True
    none.callee_saved, none.clobbers = 1 << FP, REGISTERS.allocatable & ~(1 << FP) | 1 << LR
    windows.callee_saved |= 1 << X18
    convention.variants = {
        TAIL_CONVENTION: popping,
        PRESERVE_NONE_CONVENTION: none,
        WINDOWS_CONVENTION: windows,
    }
    convention.preserving = bytes([PRESERVE_MOST_CONVENTION])
    convention.compatible = bytes([C_CONVENTION, FAST_CONVENTION, COLD_CONVENTION]) + convention.preserving
    return convention


AAPCS64: Final = _aapcs64()
