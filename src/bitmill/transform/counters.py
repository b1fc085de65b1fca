"""Merge a loop's equal counters, and give a counter of its own to a multiple that several addresses need.

Runs on a legal function that has loops and frequencies. A *counter* is a phi to which each round adds a constant.
Unrolling leaves two that are always equal. And an addressing mode scales its index by 8 at most:

    i = phi(0, i + 1);  p + i * 24;  q + i * 24      =>      j = phi(0, j + 24);  p + j;  q + j

Only innermost loops without calls gain a counter, since elsewhere its register would cost more than it saves.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge, Loop
from bitmill.ir.types import I64
from bitmill.ir.values import Value
from bitmill.support.bits import exponent_of, fits_signed
from bitmill.support.tables import NONE

_MOST_COUNTERS: Final = 8
_MOST_MULTIPLES: Final = 2  # that one loop gains
_NEAR: Final = 16  # instructions between two steps
_SMALL_BITS: Final = 15  # of a step, a scale or an offset, so that their products are immediates
_LARGEST_SHIFT: Final = 3  # that an addressing mode does for nothing
_ENOUGH_USES: Final = 1.5  # of a multiple, for each round


def simplify_counters(function: Function) -> None:
    """Rewrite the loops that have one entrance and one back edge."""
    graph = function.graph
    for number in range(graph.loop_count if graph.is_reducible else i64(0)):
        loop = graph.loops[number]
        header = graph.blocks[loop.header]
        entrance = header.first_in
        back = entrance.next_in if entrance is not None else None
        if entrance is None or back is None or header.predecessor_count != 2:
            continue
        if loop.holds(entrance.source.rank):
            entrance, back = back, entrance
        if _merge_equals(function, entrance, back) and loop.height == 0:
            _count_multiples(function, loop, entrance, back)


def _step_of(function: Function, phi: Value, back: Edge) -> Value | None:
    """Return the addition that makes a value a counter of the loop with some back edge."""
    if phi.op != op.PHI or phi.block != back.target.number:
        return None
    step = function.values[phi.args[back.port]]
    return (
        step if step.op == op.ADD and step.a == phi.id and function.values[step.b].op == op.INTEGER else None
    )


def _merge_equals(function: Function, entrance: Edge, back: Edge) -> bool:
    """Return whether the loop has a counter."""
    values = function.values
    phi, count = values[back.target.first], i64(0)
    while phi.op == op.PHI and count < _MOST_COUNTERS:
        following = values[phi.next]
        if _step_of(function, phi, back) is not None:
            earlier, count = back.target.first, count + 1
            for _ in range(_NEAR):
                if earlier == phi.id or _merge(function, values[earlier], phi, entrance, back):
                    break
                earlier = values[earlier].next
        phi = following
    return count > 0


def _merge(function: Function, kept: Value, other: Value, entrance: Edge, back: Edge) -> bool:
    """Make one counter and its step other names for another's, if the two are equal."""
    values = function.values
    step, twin = _step_of(function, kept, back), _step_of(function, other, back)
    if (
        step is None
        or twin is None
        or kept.type is not other.type
        or values[step.b].imm != values[twin.b].imm
    ):
        return False
    start, other_start = values[kept.args[entrance.port]], other.args[entrance.port]
    if start.id != other_start and not (
        start.op == op.INTEGER and function.is_integer(other_start, start.imm)
    ):
        return False
    if _is_soon_after(function, twin, step):
        kept, other, step, twin = other, kept, twin, step
    elif not _is_soon_after(function, step, twin):
        return False
    function.count_uses(twin, -1)
    twin.op, twin.a, twin.b, twin.flags = op.BITCAST, step.id, NONE, 0
    function.count_uses(twin, 1)
    function.drop_inputs(other)
    function.unlink(other)
    anchor = function.after_phis(back.target)
    other.op, other.a, other.location = op.BITCAST, kept.id, anchor.location
    function.insert(back.target, other, anchor.id)
    return True


def _is_soon_after(function: Function, first: Value, second: Value) -> bool:
    for _ in range(_NEAR):
        if first.next == second.id or first.next == NONE:
            break
        first = function.values[first.next]
    return first.next == second.id


def _count_multiples(function: Function, loop: Loop, entrance: Edge, back: Edge) -> None:
    order = function.graph.order
    for rank in range(loop.first, loop.end):
        if order[rank].calls:
            return
    groups: dict[tuple[int, int], list[Value]] | None = None  # addresses, by counter and scale
    for rank in range(loop.first, loop.end):
        id = order[rank].first
        while id != NONE:
            value = function.values[id]
            id = value.next
            if value.op == op.ADDRESS and value.b != NONE and _needs_product(value):
                counter = _split_index(function, value.b)[0]
                step = _step_of(function, counter, back)
                if step is not None and fits_signed(function.values[step.b].imm, _SMALL_BITS):
                    groups = groups or {}
                    groups.setdefault((counter.id, value.aux), []).append(value)
    if groups is None:
        return
    blocks, enough = function.graph.blocks, _ENOUGH_USES * back.target.frequency
    worthy = [
        group for group in groups.values() if sum([blocks[one.block].frequency for one in group]) >= enough
    ]
    for addresses in worthy[:_MOST_MULTIPLES]:
        counter = _split_index(function, addresses[0].b)[0]
        multiple = _new_multiple(function, counter, addresses[0].aux, entrance, back)
        for address in addresses:
            function.count_uses(address, -1)
            address.imm += _split_index(function, address.b)[1] * address.aux
            address.b, address.aux = multiple, 1
            function.count_uses(address, 1)


def _needs_product(address: Value) -> bool:
    is_small = fits_signed(address.aux, _SMALL_BITS) and fits_signed(address.imm, 2 * _SMALL_BITS)
    return is_small and not 0 <= exponent_of(address.aux) <= _LARGEST_SHIFT


def _split_index(function: Function, id: i64) -> tuple[Value, i64]:
    """Return an index as a value plus a small constant."""
    index = function.values[id]
    if index.op == op.ADD or (index.op == op.OR and index.flags & op.DISJOINT):
        constant = function.values[index.b]
        if constant.op == op.INTEGER and fits_signed(constant.imm, _SMALL_BITS):
            return function.values[index.a], constant.imm
    return index, 0


def _new_multiple(function: Function, counter: Value, scale: i64, entrance: Edge, back: Edge) -> i64:
    step = function.values[function.values[counter.args[back.port]].b].imm
    start = counter.args[entrance.port]
    if not function.is_integer(start, 0):
        start = _append(function, entrance.source, op.MUL, start, scale)
    phi = function.new(op.PHI, I64)
    function.link(back.target, phi, back.target.first)
    function.set_input(phi, entrance.port, start)
    function.set_input(phi, back.port, _append(function, back.source, op.ADD, phi.id, step * scale))
    return phi.id


def _append(function: Function, block: Block, code: i64, id: i64, constant: i64) -> i64:
    function.location = function.terminator(block).location
    return function.insert(block, function.new(code, I64, id, function.integer(I64, constant)), block.last)
