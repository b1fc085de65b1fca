"""Write the moves, stores and loads that take each edge from its source's state to its target's."""

from mypy_extensions import i64

from bitmill.codegen.allocate.state import NO_CODE
from bitmill.codegen.allocate.walk import Walk
from bitmill.codegen.machine import JUMPS, MachineBlock
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NONE


def reconcile_edges(walk: Walk) -> None:
    """Reconcile the edges into every join. Other blocks began in their predecessor's state."""
    function = walk.function
    walk.state.block_code, walk.state.position = NO_CODE, 0
    for rank in range(len(function.order)):
        block = function.blocks[function.order[rank]]
        if function.predecessor_count(block.number) > 1:
            walk.stamp_live(block.number)
            for edge in range(function.first_edge[block.number], function.first_edge[block.number + 1]):
                if not _agree(walk, function.sources[edge], block.number):
                    _reconcile(walk, block, edge)


def _agree(walk: Walk, source: i64, target: i64) -> bool:
    """Whether an edge needs no code, as most do not."""
    exits, entries = walk.exits, walk.entries
    held, wanted = exits.occupied[source], entries.occupied[target]
    if wanted & ~held:
        return False
    unsaved = exits.dirty[source] & ~entries.dirty[target]
    here, there = exits.first[source], entries.first[target]
    while held:
        register = held & -held
        held &= held - 1
        variable = exits.variables[here]
        here += 1
        if wanted & register:
            if entries.variables[there] != variable:
                return False
            there += 1
        if unsaved & register and walk.live[variable] == target:
            return False
    return True


def _reconcile(walk: Walk, target: MachineBlock, edge: i64) -> None:
    state, entries = walk.state, walk.entries
    source = walk.function.blocks[walk.function.sources[edge]]
    state.restore(walk.exits, source.number, walk.live, target.number)
    state.code = NO_CODE
    state.frequency = walk.function.inflow(edge)
    state.touched = live_registers = state.occupied
    unsaved = state.dirty
    registers, entry = entries.occupied[target.number], entries.first[target.number]
    while registers:
        register = lowest(registers)
        registers &= registers - 1
        variable = entries.variables[entry]
        entry += 1
        state.fetch(variable, register)
        if entries.dirty[target.number] & bit(register) and state.place[variable] != NONE:
            unsaved &= ~bit(state.place[variable])
    while unsaved:
        state.store(lowest(unsaved))
        unsaved &= unsaved - 1
    state.shuffle()
    if source.exit != JUMPS:
        middle = walk.function.split_edge(source, walk.function.ports[edge])
        middle.live_registers = live_registers
        source = middle
    source.used_registers |= state.touched
    source.insert_last(state.code)
