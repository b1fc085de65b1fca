"""Tell debug information where each phi starts out, which is all that it cannot read from the code."""

from bitmill.codegen.regalloc.state import State
from bitmill.codegen.regalloc.uses import UseScan, is_dead_phi
from bitmill.support.tables import NONE


def note_phi_places(uses: UseScan, state: State) -> None:
    """Fill in `MachineFunction.phi_places`, while the blocks still have the ranks of the walk."""
    function = uses.function
    for block in function.graph.order:
        code = function.code(block)
        if code.phi_count:
            state.restore(uses.blocks[block.rank].entry, False)
        for position in range(code.phi_count):
            phi = function.phi(code, position)
            if not is_dead_phi(phi):
                function.phi_places.push_pair(block.number, phi.number)
                function.phi_places.push_pair(
                    phi.register, uses.classes.of(phi).slot if phi.register == NONE else NONE
                )
