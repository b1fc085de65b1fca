"""Move the address of an array's row out of the loop that walks along it.

The optimiser has hoisted whatever is invariant as a whole, but `a[i][j]` is one instruction in the IR. Its
invariant half appears only when legalisation splits it.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Loop
from bitmill.support.tables import NONE


def hoist_addresses(function: Function) -> None:
    """Run on a function that has loops and frequencies."""
    graph = function.graph
    if not graph.is_reducible:
        return
    for number in range(graph.loop_count):
        loop = graph.loops[number]
        entrance = _only_entrance(graph.blocks[loop.header], loop)
        rank = loop.first
        while entrance is not None and rank < loop.end:
            block = graph.order[rank]
            inner = block.loop
            if inner is not None and inner is not loop:
                rank = inner.end
                continue
            if entrance.frequency < block.frequency:
                _hoist_from(function, block, loop, entrance)
            rank += 1


def _only_entrance(header: Block, loop: Loop) -> Block | None:
    found: Block | None = None
    edge = header.first_in
    while edge is not None:
        if not loop.holds(edge.source.rank):
            if found is not None:
                return None
            found = edge.source
        edge = edge.next_in
    return found


def _hoist_from(function: Function, block: Block, loop: Loop, entrance: Block) -> None:
    values, id = function.values, block.first
    while id != NONE:
        value = values[id]
        id = value.next
        if value.op != op.ADDRESS or value.b == NONE or value.address_uses == value.uses:
            continue
        if _is_invariant(function, value.b, loop) and _is_invariant(function, value.a, loop):
            function.unlink(value)
            function.link(entrance, value, entrance.last)
            value.epoch = NONE


def _is_invariant(function: Function, id: i64, loop: Loop) -> bool:
    value = function.values[id]
    if value.block == NONE:
        return value.op != op.RESULT
    return not loop.holds(function.graph.blocks[value.block].rank)
