"""AArch64 Linux, with the ARMv8.0 baseline."""

from typing import cast, final

from mypy_extensions import i64

from bitmill.codegen.encoder import Encoder
from bitmill.codegen.frame import Frame
from bitmill.codegen.machine import MachineFunction
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.subtarget import Subtarget, accepted_changes
from bitmill.codegen.target import Target
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.triple import Triple
from bitmill.support.bits import bit
from bitmill.targets.aarch64 import hardening, opcodes
from bitmill.targets.aarch64.builder import AArch64Builder
from bitmill.targets.aarch64.encoder import AArch64Encoder
from bitmill.targets.aarch64.features import FEATURES
from bitmill.targets.aarch64.frame import AArch64Frame
from bitmill.targets.aarch64.indexing import split_addresses
from bitmill.targets.aarch64.legality import AArch64Rules
from bitmill.targets.aarch64.lowering import AArch64Lowering
from bitmill.targets.aarch64.registers import ARGUMENT_REGISTERS, FP, REGISTERS, SP, V0
from bitmill.targets.aarch64.requests import TARGET_FEATURES
from bitmill.targets.aarch64.writer import INSTRUCTION_SIZE


@final
class AArch64Target(Target):
    """The AArch64 target."""

    def __init__(self, module: Module, output: i64, triple: Triple) -> None:
        super().__init__(module, output, AArch64Rules(), REGISTERS)
        self.stack_pointer = SP
        self.frame_pointer = FP
        self._platform_changes = [b"+reserve-x18"] if triple.environment == b"android" else []

    def make_subtarget(self, processor: bytes, changes: bytes) -> Subtarget:
        registers = hardening.registers_for(
            accepted_changes(changes, TARGET_FEATURES) + self._platform_changes
        )
        return Subtarget(FEATURES.resolve(processor, changes), registers)

    def lowering(self, function: Function, machine: MachineFunction) -> Lowering:
        machine.registers = self.subtarget(function.attributes.function).registers
        machine.marks_table_targets = True
        machine.shunned_registers = bit(ARGUMENT_REGISTERS) - 1
        machine.aligns_code = False
        machine.output.code.alignment = max(machine.output.code.alignment, INSTRUCTION_SIZE)
        split_addresses(function)
        return AArch64Lowering(AArch64Builder(self.module, self.output, function, machine))

    def frame(self, function: Function, machine: MachineFunction) -> Frame:
        return AArch64Frame(
            function, machine, hardening.signing_of(self.module, function.attributes.function)
        )

    def encoder(self, function: Function, frame: Frame) -> Encoder:
        marks_targets = hardening.marks_branch_targets(self.module, function.attributes.function)
        return AArch64Encoder(cast(AArch64Frame, frame), marks_targets)

    def register_name(self, register: i64) -> str:
        return "sp" if register == SP else f"x{register}" if register < V0 else f"v{register - V0}"

    def opcode_name(self, opcode: i64) -> str:
        single = opcode & ~opcodes.PAIR
        names = [name.lower() for name, value in vars(opcodes).items() if value == single]
        name = names[0] if names else f"op{opcode & opcodes.WORD_BITS:08x}"
        return name if single == opcode else f"{name}_pair"
