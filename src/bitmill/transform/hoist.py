"""Move the address of an array's row out of the loop that walks along it.

The optimiser has hoisted whatever is invariant as a whole, but `a[i][j]` is one instruction in the IR. Its
invariant half appears only when legalisation splits it. The same goes for the copies of one base for a vector of addresses.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Loop
from bitmill.ir.types import I64, INTEGER_KIND, VECTOR_KIND
from bitmill.ir.values import Value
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
        if value.op == op.ADDRESS:
            if value.b == NONE or value.address_uses == value.uses:
                continue
        elif value.type.kind != VECTOR_KIND or not _spreads_word(function, value):
            continue
        if (value.b == NONE or _is_invariant(function, value.b, loop)) and _is_invariant(
            function, value.a, loop
        ):
            function.unlink(value)
            function.link(entrance, value, entrance.last)
            value.epoch = NONE


def _spreads_word(function: Function, value: Value) -> bool:
    """Whether a vector operation is one of the two that copy a word to every lane."""
    if value.op == op.TARGET_OPERATION and value.b == NONE and value.a != NONE:
        source = function.values[value.a]
        if value.type.element.kind != INTEGER_KIND or source.type.scalar.kind != INTEGER_KIND:
            return False
        value = function.values[source.a] if source.op == op.BITCAST else source
    if value.op != op.INSERT_ELEMENT or value.type.element is not I64:
        return False
    return function.values[value.a].op == op.UNDEFINED


def _is_invariant(function: Function, id: i64, loop: Loop) -> bool:
    value = function.values[id]
    if value.block == NONE:
        return value.op != op.RESULT
    return not loop.holds(function.graph.blocks[value.block].rank)
