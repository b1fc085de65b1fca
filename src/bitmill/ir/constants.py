"""Constants, which the functions of a module share."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir.opcodes import INLINE_ASSEMBLY, UNDEFINED
from bitmill.ir.types import PTR, VOID, Type
from bitmill.support.tables import NO_IDS


@mypyc_attr(acyclic=True)
class Constant:
    """A constant, which holds its operands directly and never changes. `opcodes` says what each field means.

    The reader folds casts and constant offsets of an address into one SYMBOL.
    """

    def __init__(self, op: i64, type: Type, imm: i64 = 0) -> None:
        self.op = op
        self.type = type
        self.imm = imm
        self.aux: i64 = 0
        self.flags: i64 = 0
        self.data = b""
        self.parts: vec[Constant] = NO_PARTS
        self.numbers = NO_IDS
        self.subject: Type | None = None
        self.unsupported = ""  # what in it bitmill cannot compile


NO_PARTS: Final = vec[Constant]()
NO_CONSTANT: Final = Constant(UNDEFINED, VOID)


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
