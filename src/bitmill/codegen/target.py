"""What the generic passes know of a machine."""

import os
from abc import abstractmethod
from typing import TYPE_CHECKING, Final

from mypy_extensions import i64

from bitmill.codegen.blocks.flags import FlagRules
from bitmill.codegen.emit.attachments import Attachments
from bitmill.codegen.emit.encoder import Encoder
from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.select.driver import StatementSelector
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.subtarget import FeatureTable, Subtarget
from bitmill.errors import printable, unsupported
from bitmill.ir.attributes import Attributes
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.triple import triple_of
from bitmill.legalise.editor import Rules
from bitmill.mir.dump import Names
from bitmill.mir.function import MachineFunction
from bitmill.mir.registers import RegisterFile
from bitmill.support.bits import bit

_NATIVE: Final = b"native"
_HOSTS: Final[dict[tuple[FeatureTable, bytes], tuple[i64, RegisterFile]]] = {}

if TYPE_CHECKING:
    from bitmill.codegen.frame.instrumentation import Instrumenter


class Target(Names):
    """A machine and its ABI, set up for one module and one kind of output.

    The methods named `make_` are called once, and what they return serves for every function.
    """

    def __init__(
        self,
        module: Module,
        output: i64,
        rules: Rules,
        features: FeatureTable,
        stack_pointer: i64,
        frame_pointer: i64,
    ) -> None:
        self.module: Final = module
        self.output: Final = output
        self.rules: Final = rules
        self.features: Final = features
        self.stack_pointer: Final = stack_pointer
        self.frame_pointer: Final = frame_pointer
        # Without optimisation, a debugger stops even at those to the next block.
        self.stops_at_all_jumps = False
        self.has_segments = False  # two address spaces count from the bases of `fs` and `gs`
        self.splits_addresses = False  # no access takes both an index and an offset
        self._default_processor = b""
        self._subtargets: Final[dict[Attributes, Subtarget]] = {}
        self._processors: Final[dict[tuple[bytes, bytes], tuple[i64, RegisterFile]]] = {}

    def choose_processor(self, name: str) -> None:
        """Name the processor of the functions that name none. An empty name is the baseline."""
        self._default_processor = os.fsencode(name)
        if self._default_processor not in (b"", _NATIVE) and not self.features.has_processor(
            self._default_processor
        ):
            architecture = printable(triple_of(self.module.triple).architecture)
            advice = f"use native, or a name from `clang --target={architecture} --print-supported-cpus`"
            raise unsupported(
                f"the processor '{printable(self._default_processor)}' for {architecture}", advice
            )

    def _resolve_host(self, changes: bytes) -> tuple[i64, RegisterFile]:
        """This takes as long as compiling a small module, so a process does it once."""
        if (self.features, changes) not in _HOSTS:
            architecture, host = printable(triple_of(self.module.triple).architecture), os.uname().machine
            if architecture != host:
                raise unsupported(f"running or tuning a module for {architecture} on this {host} machine")
            listed = [*[b"+" + name for name in self.host_features()], changes]
            _HOSTS[self.features, changes] = self.resolve_processor(b"", b",".join(listed).rstrip(b","))
        return _HOSTS[self.features, changes]

    @abstractmethod
    def host_features(self) -> list[bytes]:
        """Return LLVM's names for the features of this machine, which is of the target's architecture."""

    def subtarget(self, attributes: Attributes) -> Subtarget:
        """Return the subtarget of the functions with these attributes, or refuse them."""
        subtarget = self._subtargets.get(attributes)
        if subtarget is None:
            names = (
                attributes.strings.get(b"target-cpu") or self._default_processor,
                attributes.strings.get(b"target-features", b""),
            )
            if names not in self._processors:
                processor, changes = names
                is_host = processor == self._default_processor == _NATIVE
                self._processors[names] = (
                    self._resolve_host(changes) if is_host else self.resolve_processor(processor, changes)
                )
            features, registers = self._processors[names]
            subtarget = Subtarget(attributes, features, registers, bit(self.frame_pointer))
            self._subtargets[attributes] = subtarget
        return subtarget

    @abstractmethod
    def resolve_processor(self, processor: bytes, changes: bytes) -> tuple[i64, RegisterFile]:
        """Return the features and registers that the values of `target-cpu` and `target-features` give."""

    @abstractmethod
    def make_lowering(self, machine: MachineFunction, attachments: Attachments) -> Lowering:
        """Return the target's part in selection."""

    @abstractmethod
    def make_statement_selector(self) -> StatementSelector:
        """Return what selects its inline assembly. Only a module that has some asks for it."""

    @abstractmethod
    def make_instrumenter(self, machine: MachineFunction, attachments: Attachments) -> "Instrumenter":
        """Return what adds code round prologues and epilogues. Only the functions that want some ask, and each does."""

    def join_halves(self, function: Function) -> bool:
        """Improve the vector code of a legal function that has frequencies, and tell whether that was tried."""
        return False

    def leave_wide_code(self, machine: MachineFunction) -> None:
        """Add what calls and returns need in an allocated function that has registers of more than 128 bits."""

    def make_flag_rules(self) -> FlagRules:
        """Return its part in optimising the use of the flags."""
        return FlagRules()

    @abstractmethod
    def make_encoder(self, machine: MachineFunction) -> Encoder:
        """Return its part in emission."""

    @abstractmethod
    def frame(self, function: Function, machine: MachineFunction, subtarget: Subtarget) -> Frame:
        """Lay out the frame of a function whose registers and slots are allocated."""
