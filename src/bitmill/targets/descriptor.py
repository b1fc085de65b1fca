"""All that the rest of bitmill knows of one architecture. Each part is imported when it is first asked for."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.codegen.target import Target
from bitmill.elf.assembled import Assembled
from bitmill.elf.linkage import Linkage
from bitmill.elf.machine import Machine
from bitmill.ir.module import Module
from bitmill.ir.triple import Triple
from bitmill.ir.types import STRUCT_KIND, Type

if TYPE_CHECKING:
    from bitmill.inline_asm.dialect import Dialect
    from bitmill.link.target import LinkTarget


class RecordConvention:
    """How C passes a struct by value, which in a module the front end has settled.

    A struct comes flattened: its members are all the scalars in it. None means that it travels in memory.
    """

    def __init__(self, long_double: Type, copies_to_stack: bool) -> None:
        self.long_double: Final = long_double
        self.copies_to_stack: Final = copies_to_stack  # or else such a parameter is the address of a copy

    @abstractmethod
    def parameter(self, record: Type, before: list[Type]) -> list[Type] | None:
        """Return the types of the IR parameters that carry a struct, after others of these types."""

    @abstractmethod
    def result(self, record: Type) -> Type | None:
        """Return the IR type that carries a struct as a result."""

    def record(self, size: int, alignment: int, members: list[Type], offsets: list[int]) -> Type:
        """Return a struct type."""
        record = Type(STRUCT_KIND, 0, size, alignment)
        record.members, record.offsets = members, vec[i64](offsets)
        return record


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

    @abstractmethod
    def record_convention(self) -> RecordConvention:
        """Return how it passes C structs."""

    def assemble(self, linkage: Linkage, functions: list[CompiledFunction]) -> Assembled:
        """Run the assembler on all of a module's text."""
        from bitmill.inline_asm.assembler.batch import Batch

        return Batch(linkage, functions, self.dialect())
