"""Run the checkers that `--verify` asks for, each at its place among the passes."""

from typing import Final, final

from bitmill.codegen.frame.hooks import Frame
from bitmill.ir.function import Function
from bitmill.legalise.verify import verify_legality
from bitmill.mir.function import MachineFunction
from bitmill.mir.verify.allocation import verify_allocation
from bitmill.mir.verify.components import verify_components
from bitmill.mir.verify.reaching import ReachingDefinitions


@final
class Verifier:
    """Follows one function at a time."""

    def __init__(self, machine: MachineFunction) -> None:
        self._machine: Final = machine
        self._definitions = ReachingDefinitions(machine)

    def check_legal(self, function: Function) -> None:
        """Check IR that has been legalised."""
        verify_legality(function)

    def check_selected(self) -> None:
        """Check code that has just been selected."""
        self._definitions = ReachingDefinitions(self._machine)

    def check_allocated(self, frame: Frame) -> None:
        """Check code that has just been shrink-wrapped."""
        verify_allocation(self._machine, frame.frame_component)
        self._definitions.record()

    def check_final(self, frame: Frame) -> None:
        """Check the code that is about to be encoded."""
        self._definitions.verify()
        verify_components(self._machine, frame.preserved, frame.frame_component)
