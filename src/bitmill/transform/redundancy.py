"""Merge the repeated loads and index arithmetic of a function that has vector code, and remove what nothing uses.

The vectoriser runs after the optimiser has last merged equal instructions, and leaves a copy for each lane:

    a = i * 3; b = i * 3; load p + a; load p + b + 3    ->    a = i * 3; load p + a; load p + a + 3

And legalisation finds a pattern at its last operation, when it has built the earlier ones already. Selection would
skip those, but their uses would keep loads from folding.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.ir.values import Value
from bitmill.support.bits import exponent_of, fits_signed
from bitmill.support.tables import NONE

_LARGEST_SHIFT: Final = 3  # that an addressing mode does for nothing
_OFFSET_BITS: Final = 24


def remove_redundancy(function: Function) -> None:
    """Run on a legal function. It goes backwards, so that most users go before their operands are looked at."""
    graph = function.graph
    for number in range(graph.block_count - 1, -1, -1):
        block = graph.blocks[number]
        if block.rank != NONE and _sweep(function, block) and _merge(function, block):
            _sweep(function, block)


def _sweep(function: Function, block: Block) -> bool:
    """Remove a block's unused instructions, and tell whether it has vector code and anything to merge."""
    id, has_vectors = block.last, False
    candidates: i64 = 0
    while id != NONE:
        value = function.values[id]
        id = value.previous
        is_vector = value.op in (op.TARGET_OPERATION, op.INSERT_ELEMENT, op.EXTRACT_ELEMENT, op.BITCAST)
        if value.uses:
            has_vectors = has_vectors or is_vector
            candidates += 1 if _is_mergeable(function, value) else 0
        elif is_vector or _is_mergeable(function, value):
            function.remove(value)
    return has_vectors and candidates > 1


def _is_mergeable(function: Function, value: Value) -> bool:
    if value.op == op.ADDRESS:
        return fits_signed(value.imm, _OFFSET_BITS)
    if value.op == op.LOAD:
        return not value.flags
    return value.op in (op.ADD, op.OR, op.MUL, op.SHL) and function.values[value.b].op == op.INTEGER


def _needs_product(address: Value) -> bool:
    return address.b != NONE and not 0 <= exponent_of(address.aux) <= _LARGEST_SHIFT


def _merge(function: Function, block: Block) -> bool:
    """Have a block's instructions use the first of several equal values, and tell whether any changed."""
    firsts: dict[tuple[int, int, int, int, int], Value] = {}
    replaced: dict[int, int] = {}
    for value in function.instructions(block):
        if value.a in replaced or value.b in replaced:
            _set_operands(function, value, replaced.get(value.a, value.a), replaced.get(value.b, value.b))
        first = firsts.setdefault(_key(function, value), value) if _is_mergeable(function, value) else value
        if first is value or first.type is not value.type:
            continue
        if value.op == op.ADDRESS and value.imm != first.imm:
            _set_operands(function, value, first.id, NONE)
            value.imm, value.aux = value.imm - first.imm, 0
        else:
            replaced[value.id] = first.id
    return len(replaced) > 0


def _key(function: Function, value: Value) -> tuple[int, int, int, int, int]:
    """Addresses that need the same product are alike whatever their offsets."""
    if value.op == op.ADDRESS:
        return value.op, value.a, value.b, value.aux, 0 if _needs_product(value) else value.imm
    if value.op == op.LOAD:
        return value.op, value.a, value.epoch, value.type.size, value.imm
    return value.op, value.a, function.values[value.b].imm, value.flags & op.DISJOINT, 0


def _set_operands(function: Function, value: Value, a: i64, b: i64) -> None:
    function.count_uses(value, -1)
    value.a, value.b = a, b
    function.count_uses(value, 1)
