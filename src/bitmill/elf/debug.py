"""What the builder of an image needs of a writer of debug information."""

from mypy_extensions import i64

from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.elf.sections import Section


class DebugWriter:
    """Hears of the functions in the order in which they are placed."""

    def add(self, function: CompiledFunction, code: Section, start: i64) -> None:
        """Take a function whose code has been placed at an offset in a section."""
        raise NotImplementedError

    def finish(self) -> None:
        """Complete the sections."""
        raise NotImplementedError
