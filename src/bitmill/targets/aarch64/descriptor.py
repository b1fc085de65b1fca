"""AArch64, as the rest of bitmill knows it."""

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from bitmill.codegen.target import Target
from bitmill.elf import format as elf
from bitmill.elf.machine import Machine
from bitmill.ir.module import Module
from bitmill.ir.triple import Triple
from bitmill.targets.aarch64 import relocations as kinds
from bitmill.targets.aarch64.target import AArch64Target
from bitmill.targets.descriptor import Descriptor, RecordConvention

if TYPE_CHECKING:
    from bitmill.inline_asm.dialect import Dialect
    from bitmill.link.target import LinkTarget

_MACHINE: Final = Machine(
    "aarch64",
    elf.EM_AARCH64,
    0x00,  # udf
    b"\x04\x78\x1e",  # 4, -8, x30
    {2: kinds.R_AARCH64_ABS16, 4: kinds.R_AARCH64_ABS32, 8: kinds.R_AARCH64_ABS64},
    {2: kinds.R_AARCH64_PREL16, 4: kinds.R_AARCH64_PREL32, 8: kinds.R_AARCH64_PREL64},
)
_MACHINE.stub_distance = kinds.R_AARCH64_PLT32
_MACHINE.entry_frame = b"\x0c\x1f\x00"  # def_cfa sp+0
_MACHINE.protection_property = elf.GNU_PROPERTY_AARCH64_FEATURE_1_AND
_MACHINE.protections = (b"branch-target-enforcement", b"sign-return-address", b"guarded-control-stack")


@final
class AArch64Descriptor(Descriptor):
    """The descriptor."""

    def __init__(self) -> None:
        super().__init__(_MACHINE, ("CS_ARCH_ARM64", "CS_MODE_ARM"))

    def make_target(self, module: Module, output: i64, triple: Triple) -> Target:
        return AArch64Target(module, output, triple)

    def make_link_target(self) -> "LinkTarget":
        from bitmill.targets.aarch64.link.target import AArch64LinkTarget

        return AArch64LinkTarget()

    def dialect(self) -> "Dialect":
        from bitmill.targets.aarch64.assembly import DIALECT

        return DIALECT

    def record_convention(self) -> RecordConvention:
        from bitmill.targets.aarch64.records import AArch64Records

        return AArch64Records()
