"""Run the allocator's steps in order."""

from typing import Final, final

from bitmill.codegen.regalloc.callee_saved import CalleeSavedPlanner
from bitmill.codegen.regalloc.classes import Classes
from bitmill.codegen.regalloc.coalescing import Coalescer
from bitmill.codegen.regalloc.demotion import demote
from bitmill.codegen.regalloc.edges import EdgeResolver
from bitmill.codegen.regalloc.liveness import Liveness
from bitmill.codegen.regalloc.phi_places import note_phi_places
from bitmill.codegen.regalloc.spills import place_spills
from bitmill.codegen.regalloc.uses import UseScan
from bitmill.codegen.regalloc.walk import Walk
from bitmill.mir.function import MachineFunction


@final
class RegisterAllocator:
    """Takes SSA code with frequencies and loops to code in physical registers and spill slots."""

    def __init__(self, function: MachineFunction) -> None:
        self._function: Final = function
        self._liveness: Final = Liveness(function)
        self._classes: Final = Classes(function)
        self._coalescer: Final = Coalescer(self._liveness, self._classes)
        self._uses: Final = UseScan(self._liveness, self._classes, self._coalescer)
        self._planner: Final = CalleeSavedPlanner(self._uses)
        self._walk: Final = Walk(self._uses)
        self._edges: Final = EdgeResolver(self._walk.state, self._uses)

    def run(self) -> None:
        """Allocate the function's registers."""
        while sprawling := self._liveness.find():
            demote(self._function, sprawling)
        self._classes.reset()
        self._coalescer.find_webs()
        self._uses.run()
        self._coalescer.coalesce()
        self._classes.gather_members()
        self._planner.plan()
        self._walk.run()
        self._edges.resolve()
        place_spills(self._classes, self._edges)
        if self._function.is_described:
            note_phi_places(self._uses, self._walk.state)
        self._function.graph.update_order()
