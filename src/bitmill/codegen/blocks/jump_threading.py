"""Drop the instructions that need no code, and then the blocks that hold nothing but a jump.

a: branch b, c      b: jump c       =>      a: jump c
"""

from bitmill.ir.graph import Block
from bitmill.mir.function import BRANCHES, JUMPS, MachineFunction
from bitmill.support.tables import NONE


def thread_jumps(function: MachineFunction) -> None:
    """Tidy a function that has been shrink-wrapped."""
    while function.silent.size:
        function.instructions[function.silent.pop()].unlink()
    order = function.graph.order
    rank = len(order)
    while rank > 0:  # backwards, so that an edge is redirected only once along a chain
        rank -= 1
        block = order[rank]
        code = function.code(block)
        if code.exit == BRANCHES and block.first_edge.target is block.last_edge.target:
            code.terminator.unlink()
            code.end_with_jump()
            function.graph.keep_only(block.first_edge)
        bypass_if_empty(function, block)


def bypass_if_empty(function: MachineFunction, block: Block) -> None:
    """Remove a block if all that it does is to jump to another."""
    code = function.code(block)
    if code.exit != JUMPS or not code.is_empty() or block.number == 0 or block.first_edge.target is block:
        return
    target = block.first_edge.target
    while (edge := block.first_in) is not None:
        function.graph.redirect(edge, target, 0)
    function.graph.remove(block)


def is_present(block: Block) -> bool:
    """Whether a block in the order has not been removed since that was last updated."""
    return block.rank != NONE
