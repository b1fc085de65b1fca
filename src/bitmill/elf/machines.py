"""What the ELF writers must know about each machine."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.ir.triple import Triple
from bitmill.targets.aarch64 import relocations as aarch64
from bitmill.targets.x86_64 import relocations as x86_64


@final
class Machine:
    """One machine's numbers. Relocation kinds are keyed by the size of the field."""

    def __init__(
        self,
        name: str,
        number: i64,
        trap: i64,
        frame_basics: bytes,
        absolute: dict[int, int],
        relative: dict[int, int],
    ) -> None:
        self.name = name
        self.number = number
        self.trap = trap  # the byte that fills the gaps between functions
        self.frame_basics = frame_basics  # a CIE's code factor, data factor and return column
        self.absolute = absolute
        self.relative = relative
        self.distance: i64 = relative[4]
        self.pointer: i64 = absolute[elf.WORD_SIZE]
        self.stub_distance: i64 = 0  # as `distance`, to a function or to a stub that calls it
        self.entry_frame = b""  # the call frame instructions that hold at a function's entry
        self.protection_property: i64 = 0
        self.protections: tuple[bytes, ...] = ()  # the module flag behind each bit of that property


X86_64: Final = Machine(
    "x86_64",
    elf.EM_X86_64,
    0xCC,  # int3
    b"\x01\x78\x10",  # 1, -8, rip
    {1: x86_64.R_X86_64_8, 2: x86_64.R_X86_64_16, 4: x86_64.R_X86_64_32, 8: x86_64.R_X86_64_64},
    {1: x86_64.R_X86_64_PC8, 2: x86_64.R_X86_64_PC16, 4: x86_64.R_X86_64_PC32, 8: x86_64.R_X86_64_PC64},
)
X86_64.stub_distance = x86_64.R_X86_64_PLT32
X86_64.entry_frame = b"\x0c\x07\x08\x90\x01"  # def_cfa rsp+8; offset rip, cfa-8
X86_64.protection_property = elf.GNU_PROPERTY_X86_FEATURE_1_AND
X86_64.protections = (b"cf-protection-branch", b"cf-protection-return")

AARCH64: Final = Machine(
    "aarch64",
    elf.EM_AARCH64,
    0x00,  # udf
    b"\x04\x78\x1e",  # 4, -8, x30
    {2: aarch64.R_AARCH64_ABS16, 4: aarch64.R_AARCH64_ABS32, 8: aarch64.R_AARCH64_ABS64},
    {2: aarch64.R_AARCH64_PREL16, 4: aarch64.R_AARCH64_PREL32, 8: aarch64.R_AARCH64_PREL64},
)
AARCH64.stub_distance = aarch64.R_AARCH64_PLT32
AARCH64.entry_frame = b"\x0c\x1f\x00"  # def_cfa sp+0
AARCH64.protection_property = elf.GNU_PROPERTY_AARCH64_FEATURE_1_AND
AARCH64.protections = (b"branch-target-enforcement", b"sign-return-address", b"guarded-control-stack")


def machine_for(triple: bytes) -> Machine:
    """Return the machine of a triple that the code generator has accepted."""
    return X86_64 if Triple(triple).architecture == b"x86_64" else AARCH64
