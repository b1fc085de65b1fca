"""Values: the constants, parameters and instructions of one function. `opcodes` says what each field means."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.ir import opcodes, properties
from bitmill.ir.attributes import EMPTY_LIST, AttributeList
from bitmill.ir.constants import NO_CONSTANT, Constant
from bitmill.ir.properties import has
from bitmill.ir.types import Type
from bitmill.support.tables import NO_IDS, NONE, Narrow

# Calling conventions, numbered as in bitcode.
C_CONVENTION: Final = 0
FAST_CONVENTION: Final = 8
COLD_CONVENTION: Final = 9
PRESERVE_MOST_CONVENTION: Final = 14
TAIL_CONVENTION: Final = 18
PRESERVE_NONE_CONVENTION: Final = 21
WINDOWS_CONVENTION: Final = 79


@final
@mypyc_attr(acyclic=True)
class Value:
    """A value whose operands are ids in its function's `values`."""

    def __init__(self, op: i64, type: Type, a: i64 = NONE, b: i64 = NONE, c: i64 = NONE) -> None:
        self.op: Narrow = op
        self.id: Narrow = NONE
        self.type = type
        self.a: Narrow = a
        self.b: Narrow = b
        self.c: Narrow = c
        self.flags: Narrow = 0
        self.imm: i64 = 0
        self.aux: i64 = 0
        # Of a legal function.
        self.uses: Narrow = 0  # never fewer than there are
        # The last that was counted, unless it is a phi or any has been taken back since.
        self.user: Narrow = NONE
        self.address_uses: Narrow = 0  # those as the address of a load or store
        self.phi_uses: Narrow = 0
        self.epoch: Narrow = NONE  # equal for instructions with no effect between them
        # Of an instruction.
        self.block: Narrow = NONE
        self.next: Narrow = NONE
        self.previous: Narrow = NONE
        self.location: Narrow = NONE  # in `Function.locations`
        # What it has become.
        self.replacement: Narrow = NONE  # the value that stands for it, once the legaliser has seen it
        self.vreg: Narrow = NONE  # once selection has asked for it
        self.is_wanted = False  # and some instruction must define that
        self.args = NO_IDS
        # These mean something only for the opcodes that say so. A recycled value keeps what it had.
        self.numbers = NO_IDS
        self.results = NO_IDS
        self.subject: Type | None = None
        self.attributes: AttributeList = EMPTY_LIST
        self.constant: Constant = NO_CONSTANT

    def reset(self, op: i64, type: Type, a: i64, b: i64, c: i64) -> None:
        """Make it a new value."""
        self.op = op
        self.type = type
        self.a, self.b, self.c = a, b, c
        self.imm = self.aux = self.flags = self.uses = self.address_uses = self.phi_uses = 0
        self.user = self.epoch = self.block = self.next = self.previous = self.replacement = self.vreg = NONE
        self.is_wanted = False
        if len(self.args):
            self.args = NO_IDS

    def become(self, other: "Value") -> None:
        """Compute what another pure operation on `a`, `b` and `c` does."""
        self.op, self.type = other.op, other.type
        self.a, self.b, self.c = other.a, other.b, other.c
        self.imm, self.aux, self.flags = other.imm, other.aux, other.flags

    def computes_same(self, other: "Value") -> bool:
        """Whether two pure operations on `a`, `b` and `c` are alike."""
        if (
            self.op != other.op
            or self.type is not other.type
            or self.imm != other.imm
            or self.aux != other.aux
        ):
            return False
        return self.a == other.a and self.b == other.b and self.c == other.c

    def is_constant(self) -> bool:
        """Whether it is a constant."""
        return has(self.op, properties.CONSTANT)

    def has_results(self) -> bool:
        """Whether `results` means something."""
        if self.op == opcodes.TARGET_EFFECT:
            return True
        return self.op in (opcodes.CALL, opcodes.INVOKE, opcodes.LANDING_PAD, opcodes.ATOMIC_PAIR)

    def has_effect(self) -> bool:
        """Whether an instruction must run even if its result is unused."""
        if not has(self.op, properties.EFFECT):
            return False
        if self.op == opcodes.LOAD:
            return self.flags & (opcodes.VOLATILE | opcodes.ATOMIC) != 0
        return self.op != opcodes.ALLOCA or self.a != NONE
