"""The AArch64 instructions that the linker's own routines share."""

from typing import Final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.sections import Section
from bitmill.targets.aarch64 import relocations as kinds

ADRP: Final = 0x90000000
ADD: Final = 0x91000000
LOAD: Final = 0xF9400000
CLEAR: Final = 0xD2800000  # mov xN, #0
BRANCH: Final = 0x14000000
BRANCH_AND_LINK: Final = 0x94000000
RETURN: Final = b"\xc0\x03\x5f\xd6"


def refer(code: Section, instruction: i64, kind: i64, symbol: i64, offset: i64) -> None:
    """Append an instruction whose immediate a relocation fills in."""
    code.relocate(code.size(), kind, symbol, offset)
    elf.put32(code.data, instruction)


def load_address(code: Section, register: i64, symbol: i64) -> None:
    """Append the computation of a symbol's address."""
    refer(code, ADRP | register, kinds.R_AARCH64_ADR_PREL_PG_HI21, symbol, 0)
    refer(code, ADD | register << 5 | register, kinds.R_AARCH64_ADD_ABS_LO12_NC, symbol, 0)
