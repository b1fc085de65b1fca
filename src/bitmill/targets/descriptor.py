"""All that the rest of bitmill knows of one architecture. Each part is imported when it is first asked for."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Final

from mypy_extensions import i64

from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.codegen.target import Target
from bitmill.elf.assembled import Assembled
from bitmill.elf.linkage import Linkage
from bitmill.elf.machine import Machine
from bitmill.ir.module import Module
from bitmill.ir.triple import Triple

if TYPE_CHECKING:
    from bitmill.inline_asm.dialect import Dialect
    from bitmill.link.target import LinkTarget


class Descriptor:
    """An architecture under Linux."""

    def __init__(self, machine: Machine, disassembler: tuple[str, str]) -> None:
        self.machine: Final = machine
        self.disassembler: Final = disassembler  # Capstone's names for the architecture and its mode

    @abstractmethod
    def make_target(self, module: Module, output: i64, triple: Triple) -> Target:
        """Return its code generator."""

    @abstractmethod
    def make_link_target(self) -> "LinkTarget":
        """Return its part in linking."""

    @abstractmethod
    def dialect(self) -> "Dialect":
        """Return its assembly language."""

    def assemble(self, linkage: Linkage, functions: list[CompiledFunction]) -> Assembled:
        """Run the assembler on all of a module's text."""
        from bitmill.inline_asm.assembler.batch import Batch

        return Batch(linkage, functions, self.dialect())
