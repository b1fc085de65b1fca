"""Replace a phi whose inputs are all the same offset from the same base by that address.

The optimiser leaves these where it has found a load to be partly redundant. As an address, it folds into its users
and takes no register.

    a:  p = s + 32      b:  q = s + 32      c:  r = phi(p, q);  load r      =>      c:  r = s + 32;  load r
"""

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.ir.values import Value
from bitmill.support.tables import NO_IDS, NONE


def unify_addresses(function: Function) -> None:
    """Run on a legal function whose order is final."""
    values = function.values
    for block in function.graph.order:
        phi = values[block.first]
        while phi.op == op.PHI:
            following = values[phi.next]
            if phi.address_uses or phi.phi_uses:
                address = values[phi.args[block.only_entrance.port]]
                if (
                    address.op == op.ADDRESS
                    and address.b == NONE
                    and _is_always(function, block, phi, address)
                ):
                    _replace(function, block, phi, address)
            phi = following


def _is_always(function: Function, block: Block, phi: Value, address: Value) -> bool:
    edge = block.first_in
    while edge is not None:
        if not function.values[phi.args[edge.port]].computes_same(address):
            return False
        edge = edge.next_in
    return True


def _replace(function: Function, block: Block, phi: Value, address: Value) -> None:
    """The base dominates every predecessor, and so the block."""
    inputs, phi.args = phi.args, NO_IDS
    for id in inputs:
        if id != NONE and function.values[id].computes_same(address):
            function.values[id].uses -= 1
            function.values[id].phi_uses -= 1
    anchor = function.after_phis(block)
    function.unlink(phi)
    phi.become(address)
    phi.epoch, phi.location = anchor.epoch, anchor.location
    function.insert(block, phi, anchor.id)
