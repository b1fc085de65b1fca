"""Move the address of an array's row out of the loop that walks along it.

The optimiser has hoisted whatever is invariant as a whole, but `a[i][j]` is one instruction in the IR.
Its invariant half appears only when legalisation splits it, and selection notes each such half.
"""

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.machine import JUMPS, Instruction, Loop, MachineFunction
from bitmill.support.tables import NONE


def hoist_addresses(function: MachineFunction) -> None:
    """Run on SSA code that has loops and frequencies."""
    if len(function.invariants) == 0 or len(function.loops) == 0:
        return
    emptied: dict[int, set[Instruction]] = {}
    for candidate in function.invariants:
        block = function.blocks[candidate.block]
        if block.loop == NONE or not candidate.is_intact():
            continue
        loop = function.loops[block.loop]
        if any(loop.holds(function.blocks[source]) for source in candidate.sources):
            continue
        entrance = _only_entrance(function, loop)
        if entrance != NONE and function.blocks[entrance].frequency < block.frequency:
            function.blocks[entrance].insert_last(candidate.code)
            emptied.setdefault(block.number, set()).update(candidate.code)
    for number, moved in emptied.items():
        block = function.blocks[number]
        block.instructions = vec[Instruction]([item for item in block.instructions if item not in moved])


def _only_entrance(function: MachineFunction, loop: Loop) -> i64:
    found: i64 = NONE
    for edge in range(function.first_edge[loop.header], function.first_edge[loop.header + 1]):
        source = function.blocks[function.sources[edge]]
        if not loop.holds(source):
            if found != NONE or source.exit != JUMPS:
                return NONE
            found = source.number
    return found
