"""Write the moves, stores and loads that take each edge from its source's state to its target's."""

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.allocate.walk import Walk
from bitmill.codegen.machine import JUMPS, Instruction, MachineBlock
from bitmill.codegen.registers import bit, lowest
from bitmill.tables import NONE


def reconcile_edges(walk: Walk) -> None:
    """Reconcile the edges into every join. Other blocks began in their predecessor's state."""
    function = walk.function
    for rank in range(len(function.order)):
        block = function.blocks[function.order[rank]]
        if len(block.predecessors) > 1:
            walk.stamp_live(block.number)
            for position in range(len(block.predecessors)):
                _reconcile(walk, block, position)


def _reconcile(walk: Walk, target: MachineBlock, position: i64) -> None:
    state, entries = walk.state, walk.entries
    source = walk.function.blocks[target.predecessors[position]]
    state.restore(walk.exits, source.number, walk.live, target.number)
    state.code = vec[Instruction]()
    state.frequency = walk.function.inflow(target, position)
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
    if len(state.code) == 0:
        return
    if source.exit != JUMPS:
        middle = walk.function.split_edge(source, target.ports[position])
        middle.live_registers = live_registers
        source = middle
    source.used_registers |= state.touched
    source.insert_last(state.code)
