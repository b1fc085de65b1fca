"""Constants, which the functions of a module share."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir.opcodes import INLINE_ASSEMBLY
from bitmill.ir.types import PTR, Type
from bitmill.ir.values import Value
from bitmill.support.tables import NONE


@mypyc_attr(acyclic=True)
class Constant(Value):
    """A constant. Functions share them, so it holds its operands directly and never changes.

    The reader folds casts and constant offsets of an address into one SYMBOL.
    """

    def __init__(self, op: i64, type: Type, imm: i64 = 0) -> None:
        super().__init__(op, type, NONE, NONE, NONE)
        self.imm = imm
        self.data = b""
        self.parts = vec[Constant]()
        self.foreign = ""  # what in it bitmill cannot compile


@final
@mypyc_attr(acyclic=True)
class InlineAssembly(Constant):
    """The callee of an `asm` statement."""

    def __init__(self, template: bytes, constraints: bytes) -> None:
        super().__init__(INLINE_ASSEMBLY, PTR, 0)
        self.template = template
        self.constraints = constraints
        self.has_side_effects = False
        self.aligns_stack = False
        self.intel_syntax = False
        self.may_unwind = False
