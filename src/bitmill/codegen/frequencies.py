"""Estimate how often each block and edge runs for one call of the function.

Takes relative weights, known from `!prof` or guessed by selection, and the loop nest. Guesses are first
corrected for what only the whole graph shows: cold code, loop exits and guarded calls. Then mass flows through each
loop from its header, and the share that leaks out gives the trip count. Two linear passes do it.
"""

from typing import Final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from bitmill.codegen.machine import MachineBlock, MachineFunction
from bitmill.support.tables import NO_IDS, NONE, zeros

_COLD_ODDS: Final = 1.0 / 512.0
_EXIT_ODDS: Final = 1.0 / 12.0
_CALL_ODDS: Final = 0.5  # a branch that guards a call usually skips it
_MOST_TRIPS: Final = 256.0
_RAREST: Final = 1e-9
_COMMONEST: Final = 1e12


def estimate_frequencies(function: MachineFunction) -> None:
    """Set each block's `frequency`, and turn `weights` into edge frequencies."""
    rank = len(function.order)
    while rank > 0:
        rank -= 1
        _settle_probabilities(function, function.blocks[function.order[rank]])
    scales = _distribute_mass(function)
    for number in function.order:
        block = function.blocks[number]
        if block.loop != NONE:
            loop = function.loops[block.loop]
            if loop.header == number:
                scales[block.loop] *= scales[loop.parent] if loop.parent != NONE else 1.0
                scales[block.loop] = min(scales[block.loop], _COMMONEST)
            block.frequency *= scales[block.loop]
        block.frequency = max(block.frequency, _RAREST)
        for position in range(len(block.weights)):
            block.weights[position] *= block.frequency


def _settle_probabilities(function: MachineFunction, block: MachineBlock) -> None:
    all_cold = len(block.successors) > 0
    total = 0.0
    for position in range(len(block.successors)):
        successor = function.blocks[block.successors[position]]
        all_cold = all_cold and successor.cold
        if not block.profiled:
            if successor.cold:
                block.weights[position] *= _COLD_ODDS
            elif block.loop != NONE and not function.loops[block.loop].holds(successor):
                block.weights[position] *= _EXIT_ODDS
            elif successor.calls and function.predecessor_count(successor.number) == 1:
                block.weights[position] *= _CALL_ODDS
        block.weights[position] = max(block.weights[position], _RAREST)
        total += block.weights[position]
    for position in range(len(block.weights)):
        block.weights[position] /= total
    block.cold = block.cold or all_cold


def _distribute_mass(function: MachineFunction) -> vec[float]:
    """Leave in `frequency` each block's mass relative to its loop's header.

    Returns each header's mass relative to the header of the loop outside it.
    """
    scales = zeros(len(function.loops))
    # The edges that leave the loops now open, outermost first.
    exit_targets = NO_IDS
    exit_masses = vec[float]()
    first_exits = vec[i64]([0] * len(function.loops))
    function.blocks[0].frequency = 1.0
    for number in function.order:
        block = function.blocks[number]
        current = block.loop
        if current != NONE and function.loops[current].header == number:
            scales[current] = block.frequency
            block.frequency = 1.0
            first_exits[current] = len(exit_targets)
        for position in range(len(block.successors)):
            mass = block.frequency * block.weights[position]
            if not _deliver(function, current, block.rank, block.successors[position], mass):
                exit_targets = append(exit_targets, block.successors[position])
                exit_masses = append(exit_masses, mass)
        while current != NONE and function.loops[current].end == block.rank + 1:
            kept = _close_loop(function, current, scales, exit_targets, exit_masses, first_exits[current])
            while len(exit_targets) > kept:
                exit_targets, _ = pop(exit_targets)
                exit_masses, _mass = pop(exit_masses)
            current = function.loops[current].parent
    return scales


def _deliver(function: MachineFunction, loop: i64, rank: i64, target: i64, mass: float) -> bool:
    """Pass mass along an edge, unless that leaves the loop. Mass that goes backwards is already counted."""
    block = function.blocks[target]
    if loop != NONE and not function.loops[loop].holds(block):
        return False
    if block.rank > rank:
        block.frequency += mass
    return True


def _close_loop(
    function: MachineFunction,
    number: i64,
    scales: vec[float],
    targets: vec[i64],
    masses: vec[float],
    first: i64,
) -> i64:
    """Scale a loop so that what enters it leaves it. Return how many exits remain, for outer loops."""
    loop = function.loops[number]
    leaked = 0.0
    for index in range(first, len(targets)):
        leaked += masses[index]
    entering = scales[number]
    scales[number] = entering / max(leaked, 1.0 / _MOST_TRIPS)
    kept = first
    for index in range(first, len(targets)):
        mass = entering * masses[index] / leaked if leaked > 0.0 else 0.0
        if not _deliver(function, loop.parent, loop.end - 1, targets[index], mass):
            targets[kept] = targets[index]
            masses[kept] = mass
            kept += 1
    return kept
