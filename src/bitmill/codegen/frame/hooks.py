"""The six hooks through which shrink-wrapping reaches a target's prologue and epilogue."""

from abc import abstractmethod

from mypy_extensions import i64, mypyc_attr

from bitmill.mir.function import MachineBlock, MachineFunction
from bitmill.mir.instruction import Instruction


@mypyc_attr(allow_interpreted_subclasses=True)
class Frame:
    """One function's prologue, as a set of components.

    A component is a part of the prologue with its matching part of the epilogue, and is one bit. A
    register's save has that register's bit, and the frame itself has the stack pointer's.
    """

    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.preserved: i64 = 0  # the registers that the caller expects back
        self.frame_component: i64 = 0  # or none, if the function has no use for a frame
        self.locals_depth: i64 = 0  # from the canonical frame address down to the bottom of the locals
        self.restricts_edges = False  # `disqualify_components` may return something

    @abstractmethod
    def separate_components(self) -> list[int]:
        """Return the components that may be placed separately, as sets from innermost to outermost.

        A component is active wherever one in an earlier set is. Those in no set are active throughout.
        """

    @abstractmethod
    def components_for_block(self, block: MachineBlock) -> i64:
        """Return the components that must be active in a block."""

    @abstractmethod
    def disqualify_components(self, source: MachineBlock, target: MachineBlock) -> tuple[i64, i64]:
        """Return the components that cannot be set up, and those that cannot be torn down, on an edge."""

    @abstractmethod
    def set_handled_components(self, components: i64) -> None:
        """Learn that these are placed as each block's `active` says, and not by the ordinary prologue.

        It is called once, before any code is asked for.
        """

    @abstractmethod
    def emit_prologue_components(self, components: i64, anchor: Instruction) -> None:
        """Insert code that sets components up before an instruction. It keeps every live register."""

    @abstractmethod
    def emit_epilogue_components(self, components: i64, anchor: Instruction) -> None:
        """Insert code that tears components down before an instruction. It keeps the flags and other registers."""
