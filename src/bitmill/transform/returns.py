"""Give a tail call its own return, where it reaches a shared one by a jump.

a:  x = tail call f;  jump r           a:  x = tail call f;  return x
r:  y = phi(x, ...);  return y   =>    r:  y = phi(...);     return y
"""

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge
from bitmill.ir.types import VOID
from bitmill.ir.values import Value
from bitmill.support.tables import NONE, filled


def duplicate_returns(function: Function) -> None:
    """Rewrite such jumps."""
    graph = function.graph
    for number in range(graph.block_count):
        block = graph.blocks[number]
        if block.successor_count == 0 and block.predecessor_count > 0 and _only_returns(function, block):
            edge = block.first_in
            while edge is not None:
                following = edge.next_in
                if edge.source.calls and edge.source.successor_count == 1:
                    _return_early(function, edge, function.terminator(block))
                edge = following


def _only_returns(function: Function, block: Block) -> bool:
    value = function.values[block.first]
    while value.op == op.PHI or value.op == op.LIFETIME_END:
        value = function.values[value.next]
    return value.op == op.RETURN


def _return_early(function: Function, edge: Edge, shared: Value) -> None:
    source = edge.source
    call, jump = function.last_tail_call(source), function.terminator(source)
    if call == NONE or jump.op != op.JUMP or jump.imm:
        return
    parts = filled(NONE, len(shared.args))
    for position in range(len(parts)):
        part = function.values[shared.args[position]]
        parts[position] = part.args[edge.port] if part.block == shared.block else part.id
        if parts[position] != call and function.values[parts[position]].op != op.RESULT:
            return
    own = function.new(op.RETURN, VOID)
    own.args = parts
    function.end_with(source, own)
    function.graph.unlink_successors(source)
