"""Give machine blocks their phis, and edges the arguments that they pass."""

from mypy_extensions import i64

from bitmill.codegen.select.builder import Builder
from bitmill.ir import opcodes as op
from bitmill.ir.graph import Block, Edge
from bitmill.mir.function import first_argument
from bitmill.support.tables import NONE


def declare_phis(builder: Builder, block: Block, is_selected: bool) -> None:
    """Keep the phis that are wanted, or if some of their users have yet to be selected, those that have any."""
    code, phis = builder.machine.code(block), builder.machine.phis
    code.first_phi = phis.size
    phi = builder.values[block.first]
    while phi.op == op.PHI:
        if phi.is_wanted or (not is_selected and phi.uses > 0):
            phis.push(builder.result(phi))
        phi = builder.values[phi.next]
    code.phi_count = phis.size - code.first_phi
    phis.extend(NONE, code.phi_count * block.port_count)


def pass_arguments(builder: Builder, edge: Edge) -> None:
    """Ask for what an edge out of the current block passes to a loop's header, or to a block with phis."""
    target = edge.target
    code = builder.machine.code(target)
    if code.phi_count == 0:
        declare_phis(builder, target, False)
    position: i64 = first_argument(code, edge)
    phi = builder.values[target.first]
    while phi.op == op.PHI:
        if phi.is_wanted:
            if phi.flags & op.LOW_BYTE:
                builder.read_low_byte(phi.args[edge.port])
            vreg = builder.register(phi.args[edge.port])
            builder.machine.phis.items[position] = vreg
            position += 1
        phi = builder.values[phi.next]
