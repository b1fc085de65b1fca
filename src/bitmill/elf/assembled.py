"""What the image builder needs from a run of the system's assembler."""

from abc import abstractmethod

from bitmill.elf.sections import Section


class Assembled:
    """A module's own assembly, assembled. Its functions are complete by now, and must be added before `merge`."""

    @abstractmethod
    def merge(self, unwind_table: Section) -> None:
        """Add the sections, symbols and unwind entries that the text made."""

    @abstractmethod
    def define_aliases(self) -> None:
        """Define the symbols that the text made equal to others, once the module's own aliases are defined."""
