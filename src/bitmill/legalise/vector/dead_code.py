"""Remove the vector instructions that nothing uses.

A pattern is found at its last operation, when the earlier ones have been built already. Selection would skip those,
but their uses would keep loads from folding.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.values import Value
from bitmill.support.tables import NONE


def sweep(function: Function) -> None:
    """Walk a legal function backwards, so that most users go before their operands are looked at."""
    graph = function.graph
    for number in range(graph.block_count - 1, -1, -1):
        block = graph.blocks[number]
        id = i64(NONE) if block.rank == NONE else block.last
        while id != NONE:
            value = function.values[id]
            id = value.previous
            if value.uses == 0 and _is_removable(value):
                function.remove(value)


def _is_removable(value: Value) -> bool:
    if value.op == op.LOAD:
        return not value.has_effect()
    return value.op in (op.TARGET_OPERATION, op.BITCAST, op.INSERT_ELEMENT, op.EXTRACT_ELEMENT, op.ADDRESS)
