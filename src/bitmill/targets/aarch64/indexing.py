"""Split each address that has both an index and an offset, since no access takes both.

    p + i * 24 + 8;  p + (i | 1) * 24     =>     q = p + i * 24;  q + 8;  q + 24

Runs on a legal function, before selection. Within a block, the sums that result are made only once.
"""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Block, Function
from bitmill.ir.values import Value
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NO_IDS, NONE

_SMALL_BITS: Final = 12  # of an index's constant part, and of its scale
_MOST_COMPARED: Final = 16  # earlier sums


def split_addresses(function: Function) -> None:
    """Rewrite the function's ADDRESS instructions."""
    for number in function.order:
        _split_in_block(function, function.blocks[number])


def _split_in_block(function: Function, block: Block) -> None:
    sums = NO_IDS
    inserted = NO_IDS  # pairs of a new sum and the instruction that it precedes
    for identity in block.instructions:
        value = function.values[identity]
        if value.op != op.ADDRESS or value.b == NONE or function.values[value.a].op == op.ALLOCA:
            continue
        _peel_constant(function, value, sums)
        shared = _find(function, sums, value.a, value.b, value.aux)
        if shared == NONE and value.imm == 0:
            sums = append(sums, identity)
            continue
        if shared == NONE:
            indexed = Value(op.ADDRESS, value.type, value.a, value.b)
            indexed.aux = value.aux
            shared = function.add(indexed)
            sums = append(sums, shared)
            inserted = append(append(inserted, shared), identity)
        value.a, value.b, value.aux = shared, NONE, 0
    if len(inserted):
        block.instructions = _merged(block.instructions, inserted)


def _peel_constant(function: Function, address: Value, sums: vec[i64]) -> None:
    """Move the constant of `i + 1` into the offset, unless the access could have used that index as it is."""
    index = function.values[address.b]
    if index.op != op.ADD and not (index.op == op.OR and index.flags & op.DISJOINT):
        return
    constant = function.values[index.b]
    if constant.op != op.INTEGER or index.type.size != 8 or not fits_signed(address.imm, 32):
        return
    if not (fits_signed(constant.imm, _SMALL_BITS) and fits_signed(address.aux, _SMALL_BITS)):
        return
    is_summed_anyway = address.imm != 0 or address.aux > 8
    if (is_summed_anyway and index.op == op.OR) or _find(
        function, sums, address.a, index.a, address.aux
    ) != NONE:
        address.b = index.a
        address.imm += constant.imm * address.aux


def _find(function: Function, sums: vec[i64], base: i64, index: i64, scale: i64) -> i64:
    for position in range(max(len(sums) - _MOST_COMPARED, 0), len(sums)):
        earlier = function.values[sums[position]]
        if earlier.b == index and earlier.a == base and earlier.aux == scale:
            return sums[position]
    return NONE


def _merged(instructions: vec[i64], inserted: vec[i64]) -> vec[i64]:
    merged = vec[i64](capacity=len(instructions) + len(inserted))
    position: i64 = 0
    for identity in instructions:
        if position < len(inserted) and inserted[position + 1] == identity:
            merged = append(merged, inserted[position])
            position += 2
        merged = append(merged, identity)
    return merged
