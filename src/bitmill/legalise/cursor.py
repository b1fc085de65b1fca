"""The point at which legal instructions are placed. Placing one links it, counts its uses and gives it an epoch."""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import unsupported
from bitmill.ir import attributes
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge
from bitmill.ir.module import Module
from bitmill.ir.types import Type
from bitmill.ir.values import COLD_CONVENTION, Value
from bitmill.support.tables import NONE, filled

_PRODUCTS: Final = 64
MAX_GROWTH: Final = 1 << 22  # the values that one function may gain, beyond `GROWTH_FACTOR` times its own
GROWTH_FACTOR: Final = 16


class Cursor:
    """The function being legalised, and the end of the block being rebuilt."""

    def __init__(self, module: Module) -> None:
        self.module: Final = module
        self.function = Function()
        self.block = Block(NONE)
        self._epoch: i64 = 0  # one more than the id of the latest effect
        self._limit: i64 = 0
        self._products: Final = filled(0, _PRODUCTS)  # by a hash of their operands

    def start(self, function: Function) -> None:
        """Turn to another function."""
        self.function = function
        self._epoch = 0
        for entry in range(_PRODUCTS):
            self._products[entry] = 0
        self._limit = function.count * GROWTH_FACTOR + MAX_GROWTH

    def new(self, code: i64, type: Type, a: i64 = NONE, b: i64 = NONE, c: i64 = NONE) -> Value:
        """Return a value that is in no block."""
        if self.function.count > self._limit:
            raise unsupported(f"code that expands to more than {self._limit} operations")
        return self.function.new(code, type, a, b, c)

    def keep(self, value: Value) -> i64:
        """Put a legal instruction next in the block."""
        id, last = value.id, self.block.last
        value.block, value.previous, value.next = self.block.number, last, NONE
        if last == NONE:
            self.block.first = id
        else:
            self.function.values[last].next = id
        self.block.last = id
        self.function.count_uses(value, 1)
        value.epoch = self._epoch
        if value.has_effect():
            self._epoch = id + 1
        return id

    def keep_product(self, value: Value) -> i64:
        """Put a MUL or SHL next in the block, unless the same was there lately.

        Unrolling leaves copies of these before a loop, and each would take a register or a slot throughout it.
        """
        entry = (value.a * 5 + value.b) & (_PRODUCTS - 1)
        if self._products[entry] < self.function.count:
            earlier = self.function.values[self._products[entry]]
            is_placed = earlier.replacement == earlier.id and earlier.block == self.block.number
            if is_placed and earlier.computes_same(value) and earlier.flags == value.flags:
                return earlier.id
        self._products[entry] = value.id
        return self.keep(value)

    def keep_call(self, call: Value) -> i64:
        """Put a legal CALL or INVOKE next in the block, and note what it says of the block."""
        flags = self.function.call_flags(self.module, call)
        if flags & (attributes.COLD | attributes.NO_RETURN) or call.aux == COLD_CONVENTION:
            self.block.is_cold = True
        self.block.calls += 1
        if call.op == op.INVOKE:
            self.function.has_invokes = True
        elif call.flags & op.MUST_TAIL:
            self.function.has_must_tail = True
        return self.keep(call)

    def is_current(self, value: Value) -> bool:
        """Whether an instruction is in this block, with no effect since."""
        return value.block == self.block.number and value.epoch == self._epoch

    def insert_last(self, block: Block, value: Value) -> None:
        """Put a pure instruction before the terminator of a finished block."""
        value.epoch = self.function.terminator(block).epoch
        self.function.insert(block, value, block.last)

    def insert_slot(self, alloca: Value) -> i64:
        """Put a fixed ALLOCA at the start of the function."""
        entry = self.function.graph.entry
        alloca.epoch = 0
        return self.function.insert(entry, alloca, entry.first)

    def open_block(self, block: Block) -> i64:
        """Empty one of the original blocks, turn to it, and return the instruction that was its first."""
        first = block.first
        block.first = block.last = NONE
        self.block = block
        return first

    def take_back(self, block: Block, first: Value) -> None:
        """Turn to a finished block, and remove its instructions from one on, to be kept again or dropped."""
        self.block = block
        self._epoch = first.epoch
        while block.last != first.id:
            self.function.remove(self.function.terminator(block))
        self.function.remove(first)

    def split_block(self) -> Block:
        """Go on in a new block, which takes over the edges. Return the old one, which must have a terminator."""
        head = self.block
        self.block = self.function.graph.split_block(head)
        return head

    def split_edge(self, edge: Edge) -> None:
        """Go on in a new block on an edge. It needs a JUMP."""
        self.block = self.function.graph.split_edge(edge)
