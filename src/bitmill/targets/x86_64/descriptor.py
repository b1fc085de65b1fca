"""x86-64, as the rest of bitmill knows it."""

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from bitmill.codegen.target import Target
from bitmill.elf import format as elf
from bitmill.elf.machine import Machine
from bitmill.ir.module import Module
from bitmill.ir.triple import Triple
from bitmill.targets.descriptor import Descriptor, RecordConvention
from bitmill.targets.x86_64 import relocations as kinds
from bitmill.targets.x86_64.target import X86Target

if TYPE_CHECKING:
    from bitmill.inline_asm.dialect import Dialect
    from bitmill.link.target import LinkTarget

_MACHINE: Final = Machine(
    "x86_64",
    elf.EM_X86_64,
    0xCC,  # int3
    b"\x01\x78\x10",  # 1, -8, rip
    {1: kinds.R_X86_64_8, 2: kinds.R_X86_64_16, 4: kinds.R_X86_64_32, 8: kinds.R_X86_64_64},
    {1: kinds.R_X86_64_PC8, 2: kinds.R_X86_64_PC16, 4: kinds.R_X86_64_PC32, 8: kinds.R_X86_64_PC64},
)
_MACHINE.stub_distance = kinds.R_X86_64_PLT32
_MACHINE.large_section = elf.SHF_X86_64_LARGE
_MACHINE.thread_offset = kinds.R_X86_64_DTPOFF64
_MACHINE.entry_frame = b"\x0c\x07\x08\x90\x01"  # def_cfa rsp+8; offset rip, cfa-8
_MACHINE.protection_property = elf.GNU_PROPERTY_X86_FEATURE_1_AND
_MACHINE.protections = (b"cf-protection-branch", b"cf-protection-return")


@final
class X86Descriptor(Descriptor):
    """The descriptor."""

    def __init__(self) -> None:
        super().__init__(_MACHINE, ("CS_ARCH_X86", "CS_MODE_64"))

    def make_target(self, module: Module, output: i64, triple: Triple) -> Target:
        return X86Target(module, output, triple)

    def make_link_target(self) -> "LinkTarget":
        from bitmill.targets.x86_64.link.target import X86LinkTarget

        return X86LinkTarget()

    def dialect(self) -> "Dialect":
        from bitmill.targets.x86_64.assembly import DIALECT

        return DIALECT

    def record_convention(self) -> RecordConvention:
        from bitmill.targets.x86_64.records import X86Records

        return X86Records()
