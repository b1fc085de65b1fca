"""What the generic passes know of a machine."""

from abc import abstractmethod

from mypy_extensions import i64

from bitmill.codegen.encoder import Encoder
from bitmill.codegen.frame import Frame
from bitmill.codegen.machine import MachineFunction
from bitmill.codegen.registers import RegisterFile
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.subtarget import Subtarget
from bitmill.ir.attributes import Attributes
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.legalise.rules import Rules


class Target:
    """A machine and its ABI, set up for one module and one kind of output.

    Each method makes the target's part in one pass over one function.
    """

    def __init__(self, module: Module, output: i64, rules: Rules, registers: RegisterFile) -> None:
        self.module = module
        self.output = output
        self.rules = rules
        self.registers = registers
        self.stack_pointer: i64 = 0
        self.frame_pointer: i64 = 0
        self._by_attributes: dict[Attributes, Subtarget] = {}
        self._by_names: dict[tuple[bytes, bytes], Subtarget] = {}

    def subtarget(self, attributes: Attributes) -> Subtarget:
        """Return the subtarget of the functions with these attributes, or refuse them."""
        subtarget = self._by_attributes.get(attributes)
        if subtarget is None:
            strings = attributes.strings
            names = (strings.get(b"target-cpu", b""), strings.get(b"target-features", b""))
            subtarget = self._by_names.get(names) or self.make_subtarget(names[0], names[1])
            self._by_attributes[attributes] = self._by_names[names] = subtarget
        return subtarget

    @abstractmethod
    def make_subtarget(self, processor: bytes, changes: bytes) -> Subtarget:
        """Interpret the values of `target-cpu` and `target-features`."""

    @abstractmethod
    def lowering(self, function: Function, machine: MachineFunction) -> Lowering:
        """Begin selection."""

    @abstractmethod
    def frame(self, function: Function, machine: MachineFunction) -> Frame:
        """Lay out the frame of a function whose registers and slots are allocated."""

    @abstractmethod
    def encoder(self, function: Function, frame: Frame) -> Encoder:
        """Begin encoding, given the function's own frame."""

    @abstractmethod
    def register_name(self, register: i64) -> str:
        """Name a register, for people."""

    @abstractmethod
    def opcode_name(self, opcode: i64) -> str:
        """Name one of the target's opcodes, for people."""
