"""Values: constants, parameters and instructions. `opcodes` says what each field means."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.ir.attributes import EMPTY_LIST, AttributeList
from bitmill.ir.types import Type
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
