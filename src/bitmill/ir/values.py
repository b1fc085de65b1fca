"""Values: constants, parameters and instructions. `opcodes` says what each field means."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir.attributes import EMPTY_LIST, AttributeList
from bitmill.ir.opcodes import INLINE_ASSEMBLY
from bitmill.ir.types import PTR, Type
from bitmill.support.tables import NO_IDS, NONE

# Calling conventions, numbered as in bitcode.
C_CONVENTION: Final = 0
FAST_CONVENTION: Final = 8
COLD_CONVENTION: Final = 9
PRESERVE_MOST_CONVENTION: Final = 14


@mypyc_attr(acyclic=True)
class Value:
    """A value whose operands are ids in its function's `values`."""

    def __init__(self, op: i64, type: Type, a: i64 = NONE, b: i64 = NONE, c: i64 = NONE) -> None:
        self.op = op
        self.type = type
        self.a = a
        self.b = b
        self.c = c
        self.imm: i64 = 0
        self.aux: i64 = 0
        self.flags: i64 = 0
        self.args = NO_IDS
        self.numbers = NO_IDS
        self.subject: Type | None = None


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


@final
@mypyc_attr(acyclic=True)
class Call(Value):
    """A call of `a` with `args`, under the calling convention `aux`.

    Once legal, a result in several parts makes the type VOID, and the parts are its `results`.
    """

    def __init__(self, op: i64, type: Type, callee: i64) -> None:
        super().__init__(op, type, callee, NONE, NONE)
        self.attributes: AttributeList = EMPTY_LIST
        self.variadic = False
        self.results = NO_IDS
