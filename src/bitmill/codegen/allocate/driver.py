"""Run the allocator's steps in order."""

from bitmill.codegen.allocate.coalesce import coalesce
from bitmill.codegen.allocate.demote import demote
from bitmill.codegen.allocate.edges import reconcile_edges
from bitmill.codegen.allocate.homes import plan_homes
from bitmill.codegen.allocate.liveness import find_liveness
from bitmill.codegen.allocate.spills import place_spills
from bitmill.codegen.allocate.survey import survey
from bitmill.codegen.allocate.walk import Walk
from bitmill.codegen.machine import MachineFunction


def allocate_registers(function: MachineFunction) -> None:
    """Take SSA code with frequencies and loops to code in physical registers and spill slots."""
    liveness = find_liveness(function)
    while len(liveness.sprawling):
        demote(function, liveness.sprawling)
        liveness = find_liveness(function)
    findings = survey(function, coalesce(function, liveness))
    walk = Walk(function, findings, plan_homes(function, findings))
    walk.run()
    reconcile_edges(walk)
    place_spills(walk.state, findings)
