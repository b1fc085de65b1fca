"""x86-64 Linux, with the SSE2 baseline."""

from typing import cast, final

from mypy_extensions import i64

from bitmill.codegen.encoder import Encoder
from bitmill.codegen.frame import Frame
from bitmill.codegen.machine import MachineFunction
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.subtarget import Subtarget, accepted_changes
from bitmill.codegen.target import Target
from bitmill.ir import attributes as attribute
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.triple import Triple
from bitmill.targets.x86_64 import opcodes
from bitmill.targets.x86_64.builder import X86Builder
from bitmill.targets.x86_64.encoder import X86Encoder
from bitmill.targets.x86_64.features import FEATURES
from bitmill.targets.x86_64.frame import X86Frame
from bitmill.targets.x86_64.legality import X86Rules
from bitmill.targets.x86_64.lowering import X86Lowering
from bitmill.targets.x86_64.registers import INTEGER_NAMES, RBP, REGISTERS, RSP, XMM0
from bitmill.targets.x86_64.requests import TARGET_FEATURES


@final
class X86Target(Target):
    """The x86-64 target."""

    def __init__(self, module: Module, output: i64, triple: Triple) -> None:
        super().__init__(module, output, X86Rules(triple), REGISTERS)
        self.stack_pointer = RSP
        self.frame_pointer = RBP
        self._tracks_branches = module.flags.get(b"cf-protection-branch", 0) != 0

    def make_subtarget(self, processor: bytes, changes: bytes) -> Subtarget:
        accepted_changes(changes, TARGET_FEATURES)
        return Subtarget(FEATURES.resolve(processor, changes), REGISTERS)

    def lowering(self, function: Function, machine: MachineFunction) -> Lowering:
        return X86Lowering(X86Builder(self.module, self.output, function, machine))

    def frame(self, function: Function, machine: MachineFunction) -> Frame:
        return X86Frame(function, machine)

    def encoder(self, function: Function, frame: Frame) -> Encoder:
        is_exempt = function.attributes.function.flags & attribute.NO_CF_CHECK
        return X86Encoder(
            cast(X86Frame, frame), self._tracks_branches, self._tracks_branches and not is_exempt
        )

    def register_name(self, register: i64) -> str:
        return INTEGER_NAMES[register] if register < XMM0 else f"xmm{register - XMM0}"

    def opcode_name(self, opcode: i64) -> str:
        names = [name.lower() for name, value in vars(opcodes).items() if value == opcode]
        return names[0] if names else f"op{opcode & 0xFF:02x}/{opcode >> opcodes.DIGIT_SHIFT & 7}"
