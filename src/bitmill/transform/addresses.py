"""Split each address that has both an index and an offset, for a target on which no access takes both.

    p + i * 24 + 8;  p + (i | 1) * 24     =>     q = p + i * 24;  q + 8;  q + 24

Runs on a legal function, and keeps its use counts. Within a block, the sums that result are made only once.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.ir.values import Value
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE, Stack

_SMALL_BITS: Final = 12  # of an index's constant part, and of its scale
_LARGEST_FREE_SCALE: Final = 8  # that an access is likely to apply to its index
_MOST_COMPARED: Final = 16  # earlier sums


@final
class AddressSplitter:
    """Rewrites ADDRESS instructions."""

    def __init__(self) -> None:
        self._sums: Final = Stack()  # the block's addresses so far that have an index and no offset

    def run(self, function: Function) -> None:
        """Run on a function whose order is final."""
        for block in function.graph.order:
            self._sums.clear()
            id = block.first
            while id != NONE:
                if function.values[id].op == op.ADDRESS and function.values[id].b != NONE:
                    self._split(function, block, function.values[id])
                id = function.values[id].next

    def _split(self, function: Function, block: Block, address: Value) -> None:
        if function.values[address.a].op == op.ALLOCA:
            return
        function.count_uses(address, -1)
        self._peel_constant(function, address)
        shared = self._find(function, address.a, address.b, address.aux)
        if shared == NONE and address.imm != 0:
            indexed = function.new(op.ADDRESS, address.type, address.a, address.b)
            indexed.aux, indexed.epoch, indexed.location = address.aux, address.epoch, address.location
            shared = function.insert(block, indexed, address.id)
            self._sums.push(shared)
        if shared == NONE:
            self._sums.push(address.id)
        else:
            address.a, address.b, address.aux = shared, NONE, 0
        function.count_uses(address, 1)

    def _peel_constant(self, function: Function, address: Value) -> None:
        """Move the constant of `i + 1` into the offset, unless the access could have used that index as it is."""
        index = function.values[address.b]
        if index.op != op.ADD and not (index.op == op.OR and index.flags & op.DISJOINT):
            return
        constant = function.values[index.b]
        if constant.op != op.INTEGER or index.type.size != 8 or not fits_signed(address.imm, 32):
            return
        if not (fits_signed(constant.imm, _SMALL_BITS) and fits_signed(address.aux, _SMALL_BITS)):
            return
        is_summed_anyway = address.imm != 0 or address.aux > _LARGEST_FREE_SCALE
        if (is_summed_anyway and index.op == op.OR) or self._find(
            function, address.a, index.a, address.aux
        ) != NONE:
            address.b = index.a
            address.imm += constant.imm * address.aux

    def _find(self, function: Function, base: i64, index: i64, scale: i64) -> i64:
        sums = self._sums
        for position in range(max(sums.size - _MOST_COMPARED, 0), sums.size):
            earlier = function.values[sums[position]]
            if earlier.b == index and earlier.a == base and earlier.aux == scale:
                return earlier.id
        return NONE
