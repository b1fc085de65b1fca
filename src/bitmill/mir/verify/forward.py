"""Run a forward analysis over a machine function until nothing changes."""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import TypeVar

from bitmill.ir.graph import Block, Edge
from bitmill.mir.function import DISPATCHES, MachineFunction

State = TypeVar("State")


def edges_from(function: MachineFunction, block: Block) -> list[Edge]:
    """Return the edges along which a block goes on. The copy of a computed jump has those of its original."""
    code = function.code(block)
    while code.exit == DISPATCHES and len(code.labels) == 0 and len(code.table) == 0:
        block = block.first_edge.target
        code = function.code(block)
    return block.outgoing()


def solve(
    function: MachineFunction,
    initial: State,
    run: Callable[[Block, State], State],
    cross: Callable[[Edge, State, State | None], State],
) -> dict[int, State]:
    """Return the state at the start of each block, by its number.

    `run` takes a state through a block. `cross` takes one along an edge, and merges it with the target's so far.
    Neither changes the states that it is given.
    """
    states = {0: initial}
    # A sweep, a rank and a block. What an edge backwards changes waits for the next sweep.
    pending = [(0, 0, 0)]
    waiting = {0}
    while pending:
        sweep, rank, number = heappop(pending)
        block = function.graph.blocks[number]
        waiting.remove(block.number)
        state = run(block, states[block.number])
        for edge in edges_from(function, block):
            number = int(edge.target.number)
            known = states.get(number)
            states[number] = cross(edge, state, known)
            if states[number] != known and number not in waiting:
                waiting.add(number)
                heappush(pending, (sweep + (edge.target.rank <= rank), int(edge.target.rank), number))
    return states
