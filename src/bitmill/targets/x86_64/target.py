"""x86-64 Linux, with the SSE2 baseline."""

from typing import TYPE_CHECKING, final

from mypy_extensions import i64

from bitmill.codegen.blocks.flags import FlagRules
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
from bitmill.targets.x86_64 import opcodes, sse
from bitmill.targets.x86_64.encode.encoder import X86Encoder
from bitmill.targets.x86_64.features import AVX512F, FEATURES
from bitmill.targets.x86_64.flags import X86FlagRules
from bitmill.targets.x86_64.forms import form_suffix
from bitmill.targets.x86_64.frame import X86Frame
from bitmill.targets.x86_64.legalise.rules import X86Rules, uses_zmm
from bitmill.targets.x86_64.registers import INTEGER_NAMES, RBP, REGISTERS, RSP, XMM0
from bitmill.targets.x86_64.requests import TARGET_FEATURES
from bitmill.targets.x86_64.select.builder import X86Builder
from bitmill.targets.x86_64.select.lowering import X86Lowering
from bitmill.targets.x86_64.upper_halves import clear_upper_halves

if TYPE_CHECKING:
    from bitmill.codegen.frame.instrumentation import Instrumenter


@final
class X86Target(Target):
    """The x86-64 target."""

    def __init__(self, module: Module, output: i64, triple: Triple) -> None:
        super().__init__(module, output, X86Rules(triple), FEATURES, RSP, RBP)
        self.has_segments = True

    def host_features(self) -> list[bytes]:
        from bitmill.targets.x86_64.host import host_features

        return host_features()

    def resolve_processor(self, processor: bytes, changes: bytes) -> tuple[i64, RegisterFile]:
        accepted_changes(changes, TARGET_FEATURES)
        return FEATURES.resolve(processor, changes), REGISTERS

    def make_lowering(self, machine: MachineFunction, attachments: Attachments) -> Lowering:
        return X86Lowering(X86Builder(self.module, self.output, machine, attachments))

    def make_statement_selector(self) -> StatementSelector:
        from bitmill.inline_asm.select import AssemblySelector
        from bitmill.targets.x86_64.assembly import DIALECT

        return AssemblySelector(DIALECT)

    def join_halves(self, function: Function) -> bool:
        if not function.features & AVX512F or not uses_zmm(function):
            return False
        from bitmill.targets.x86_64.pairing.joining import join_pairs

        join_pairs(function)
        return True

    def leave_wide_code(self, machine: MachineFunction) -> None:
        clear_upper_halves(machine)

    def make_flag_rules(self) -> FlagRules:
        return X86FlagRules()

    def make_instrumenter(self, machine: MachineFunction, attachments: Attachments) -> "Instrumenter":
        from bitmill.targets.x86_64.instrumentation import X86Instrumenter

        return X86Instrumenter(machine, attachments, self._tracks_branches())

    def make_encoder(self, machine: MachineFunction) -> Encoder:
        return X86Encoder(machine, self._tracks_branches())

    def _tracks_branches(self) -> bool:
        return self.module.flags.get(b"cf-protection-branch", 0) != 0

    def frame(self, function: Function, machine: MachineFunction, subtarget: Subtarget) -> Frame:
        return X86Frame(function, machine, subtarget)

    def register_name(self, register: i64) -> str:
        return INTEGER_NAMES[register] if register < XMM0 else f"xmm{register - XMM0}"

    def opcode_name(self, opcode: i64) -> str:
        from bitmill.targets.x86_64.intrinsics import instructions

        opcode &= ~opcodes.VEX_L if not opcode & opcodes.BARE else -1
        for name, entry in [*vars(opcodes).items(), *vars(sse).items(), *vars(instructions).items()]:
            if (
                name.isupper()
                and isinstance(entry, int)
                and (suffix := form_suffix(opcode, entry & sse.ENCODING)) is not None
            ):
                return name.lower() + suffix
        return f"{opcode:#x}"
