"""Give each outcome of an invoke a block that nothing else leads to, in which its registers arrive.

    a, b: invoke, unwind to p                  a: invoke, unwind to pa     pa: x1 = landing pad; jump p
    p: x = landing pad               =>        b: invoke, unwind to pb     pb: x2 = landing pad; jump p
                                               p: x = phi(x1, x2)

Those that are still empty after allocation vanish again. The `aux` of a landing pad is its original's id.
"""

from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge
from bitmill.ir.types import VOID
from bitmill.ir.values import Value
from bitmill.support.tables import filled


def isolate_outcomes(function: Function) -> None:
    """Split the edges out of the INVOKE instructions, where need be."""
    graph = function.graph
    old_blocks = graph.block_count
    for number in range(old_blocks):
        block = graph.blocks[number]
        if block.successor_count == 2 and function.terminator(block).op == op.INVOKE:
            function.location = function.terminator(block).location
            if _is_shared(function, block.first_edge.target):
                _isolate_return(function, block.first_edge)
            if block.last_edge.target.number < old_blocks:
                _isolate_pad(function, block.last_edge.target)


def _is_shared(function: Function, block: Block) -> bool:
    return block.predecessor_count > 1 or function.has_phis(block)


def _isolate_return(function: Function, edge: Edge) -> None:
    """A call that never returns needs no jump after it."""
    never_returns = function.values[edge.target.first].op == op.UNREACHABLE
    own = function.split_edge(edge)
    if never_returns:
        function.end_with(own, function.new(op.UNREACHABLE, VOID))
        function.graph.unlink_successors(own)


def _isolate_pad(function: Function, block: Block) -> None:
    pad = function.after_phis(block)
    if pad.op != op.LANDING_PAD:
        raise unsupported("an invoke that does not unwind to a landing pad")
    pad.aux = pad.id
    block.is_cold = True
    if _is_shared(function, block):
        function.location = pad.location
        for result in pad.results:
            function.values[result].op = op.PHI
            function.link(block, function.values[result], pad.id)
        function.remove(pad)
        for edge in block.incoming():
            _copy_pad(function, edge, pad)


def _copy_pad(function: Function, edge: Edge, pad: Value) -> None:
    copy = function.new(op.LANDING_PAD, pad.type)
    copy.args, copy.flags, copy.aux = pad.args, pad.flags, pad.id
    copy.results = filled(0, len(pad.results))
    for position in range(len(pad.results)):
        phi = function.values[pad.results[position]]
        copy.results[position] = function.new(op.RESULT, phi.type).id
        function.set_input(phi, edge.port, copy.results[position])
    own = function.split_edge(edge)
    own.is_cold = True
    function.insert(own, copy, own.first)
