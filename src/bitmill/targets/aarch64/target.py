"""AArch64 Linux, with the ARMv8.0 baseline."""

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from bitmill.codegen.emit.attachments import Attachments
from bitmill.codegen.emit.encoder import Encoder
from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.select.driver import StatementSelector
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.subtarget import Subtarget, accepted_changes
from bitmill.codegen.target import Target
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.triple import Triple
from bitmill.mir.function import MachineFunction
from bitmill.mir.registers import RegisterFile
from bitmill.targets.aarch64 import opcodes
from bitmill.targets.aarch64.encode.encoder import AArch64Encoder
from bitmill.targets.aarch64.features import FEATURES
from bitmill.targets.aarch64.frame import AArch64Frame
from bitmill.targets.aarch64.hardening import Protection, registers_for
from bitmill.targets.aarch64.legalise.rules import AArch64Rules
from bitmill.targets.aarch64.registers import FP, SP, V0
from bitmill.targets.aarch64.requests import TARGET_FEATURES
from bitmill.targets.aarch64.select.builder import AArch64Builder
from bitmill.targets.aarch64.select.lowering import AArch64Lowering

if TYPE_CHECKING:
    from bitmill.codegen.frame.instrumentation import Instrumenter


@final
class AArch64Target(Target):
    """The AArch64 target."""

    def __init__(self, module: Module, output: i64, triple: Triple) -> None:
        super().__init__(module, output, AArch64Rules(), FEATURES, SP, FP)
        self.splits_addresses = True
        self.stops_at_all_jumps = True
        self._platform_changes: Final = [b"+reserve-x18"] if triple.environment == b"android" else []
        self._protections: Final[dict[Subtarget, Protection]] = {}

    def host_features(self) -> list[bytes]:
        from bitmill.targets.aarch64.host import host_features

        return host_features()

    def resolve_processor(self, processor: bytes, changes: bytes) -> tuple[i64, RegisterFile]:
        registers = registers_for(accepted_changes(changes, TARGET_FEATURES) + self._platform_changes)
        return FEATURES.resolve(processor, changes), registers

    def make_lowering(self, machine: MachineFunction, attachments: Attachments) -> Lowering:
        return AArch64Lowering(AArch64Builder(self.module, self.output, machine, attachments))

    def make_statement_selector(self) -> StatementSelector:
        from bitmill.inline_asm.select import AssemblySelector
        from bitmill.targets.aarch64.assembly import DIALECT

        return AssemblySelector(DIALECT)

    def make_instrumenter(self, machine: MachineFunction, attachments: Attachments) -> "Instrumenter":
        from bitmill.targets.aarch64.instrumentation import AArch64Instrumenter

        return AArch64Instrumenter(machine, attachments)

    def make_encoder(self, machine: MachineFunction) -> Encoder:
        return AArch64Encoder(machine)

    def frame(self, function: Function, machine: MachineFunction, subtarget: Subtarget) -> Frame:
        protection = self._protections.get(subtarget)
        if protection is None:
            protection = self._protections[subtarget] = Protection(self.module, function.attributes.function)
        return AArch64Frame(function, machine, subtarget, protection)

    def register_name(self, register: i64) -> str:
        return "sp" if register == SP else f"x{register}" if register < V0 else f"v{register - V0}"

    def opcode_name(self, opcode: i64) -> str:
        single = opcode & ~opcodes.PAIR
        names = [name.lower() for name, value in vars(opcodes).items() if value == single]
        name = names[0] if names else f"op{opcode & opcodes.WORD_BITS:08x}"
        return name if single == opcode else f"{name}_pair"
