"""One machine instruction.

An instruction names registers twice. Its *operands*, packed integers in the function's pool, name virtual
registers and their constraints; generic passes read only these. Its *fields* (`dst`, `a`, `b`, `c`, `base`, `index`)
name physical registers; the allocator fills in the field that an operand's role names, and encoders read only
these.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.mir.opcodes import BOUNDARY
from bitmill.mir.operands import BASE, DST, INDEX, A, B, C
from bitmill.support.tables import NONE, Narrow

# An instruction's kind: how the passes must treat it.
PLAIN: Final = 0
CONSTRAINED: Final = 1  # it has fixed operands, or clobbers
TRANSFER: Final = 2  # a return or tail call: only fixed operands, and nothing lives on
CALL: Final = 3  # only fixed operands
REMATERIALISATION: Final = 4  # the allocator's copy of a virtual register's `remat`
PROLOGUE: Final = 5
EPILOGUE: Final = 6

RETURNS_TWICE: Final = 1  # the `variant` of a call to something like `setjmp`
# And of one that must keep its own place in the source, as a sanitiser's report does.
UNMERGEABLE: Final = 1 << 8


@final
@mypyc_attr(acyclic=True)
class Instruction:
    """An instruction, or a short sequence that the encoder writes as a unit. A block's form a ring."""

    def __init__(self, number: i64) -> None:
        self.op: i64 = BOUNDARY
        self.next: Instruction = self
        self.previous: Instruction = self
        self.first: Narrow = 0  # its operands are `operands[first:end]` of the function
        self.end: Narrow = 0
        self.kind: Narrow = PLAIN
        self.number: Final[Narrow] = number  # in the function's pool
        self.slot: Narrow = NONE
        self.dst: Narrow = NONE
        self.a: Narrow = NONE
        self.b: Narrow = NONE
        self.c: Narrow = NONE
        # A memory operand is (base or slot or symbol) + (index << shift) + offset.
        self.base: Narrow = NONE
        self.index: Narrow = NONE
        self.shift: Narrow = 0
        self.size: Narrow = 0  # of the operation, in bytes
        self.condition: Narrow = 0  # that it tests in the flags
        self.location: Narrow = NONE  # in the source
        self.offset: i64 = 0
        self.symbol: i64 = NONE  # a relocation's target
        self.variant: i64 = 0  # which form of the opcode it is, where that has several
        self.imm: i64 = 0  # its constant operand
        self.clobbers: i64 = 0  # the registers that it overwrites, apart from its results
        self.components: i64 = 0  # those of the prologue that it finishes setting up or tearing down

    def reset(self, op: i64, size: i64, location: i64) -> None:
        """Make it a new instruction, which is in no block."""
        self.op = op
        self.size = size
        self.first = self.end = self.kind = self.variant = self.condition = self.imm = 0
        self.shift = self.offset = self.clobbers = self.components = 0
        self.dst = self.a = self.b = self.c = self.base = self.index = self.slot = self.symbol = NONE
        self.location = location

    def insert_before(self, anchor: "Instruction") -> None:
        """Put it into a block."""
        previous = anchor.previous
        self.previous = previous
        self.next = anchor
        previous.next = self
        anchor.previous = self

    def splice_before(self, first: "Instruction", end: "Instruction") -> None:
        """Move the instructions from `first` up to `end`, of which there are some, to just before this one."""
        last, before = end.previous, first.previous
        before.next = end
        end.previous = before
        first.previous = self.previous
        last.next = self
        self.previous.next = first
        self.previous = last

    def unlink(self) -> None:
        """Take it out of its block. Its own links stay, so that a walk can go on from it."""
        self.previous.next = self.next
        self.next.previous = self.previous

    def assign(self, role: i64, register: i64) -> None:
        """Fill in the field that a role names."""
        if role == DST:
            self.dst = register
        elif role == A:
            self.a = register
        elif role == B:
            self.b = register
        elif role == BASE:
            self.base = register
        elif role == INDEX:
            self.index = register
        elif role == C:
            self.c = register

    def take_address(self, other: "Instruction") -> None:
        """Refer to the same slot or symbol as another instruction."""
        self.slot = other.slot
        self.symbol = other.symbol
        self.offset = other.offset

    def is_frame_code(self) -> bool:
        """Whether it belongs to a prologue or an epilogue."""
        return self.kind == PROLOGUE or self.kind == EPILOGUE

    def mentions(self, register: i64) -> bool:
        """Whether a field other than `dst` names a register."""
        return register in (self.a, self.b, self.c, self.base, self.index)

    def does_the_same_as(self, other: "Instruction") -> bool:
        """Whether two allocated instructions encode alike."""
        return (
            (self.op == other.op and self.dst == other.dst and self.a == other.a and self.b == other.b)
            and (self.size == other.size and self.imm == other.imm and self.offset == other.offset)
            and (self.base == other.base and self.slot == other.slot and self.symbol == other.symbol)
            and (self.index == other.index and self.shift == other.shift and self.kind == other.kind)
            and (self.variant == other.variant and self.condition == other.condition)
            and (self.components == other.components and self.c == other.c)
        )
