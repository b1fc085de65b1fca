"""Tidy the flow graph once all code is in place.

Drops instructions that encode to nothing, then blocks that hold nothing; lifts a lone move above the
branch that leads to it; shares endings; and replaces a jump to a short return or to a computed jump by
a copy of it. Afterwards `order` has the surviving blocks, each new one beside the one that it came
from, and the numbered edges are stale.
"""

from typing import Final

from librt.vecs import append, extend, vec
from mypy_extensions import i64

from bitmill.codegen.machine import (
    ASSEMBLY,
    BRANCHES,
    CONSTANT,
    COPY,
    DEFINES,
    DISPATCHES,
    JUMP,
    JUMPS,
    LEAVES,
    LIFETIME_END,
    LIFETIME_START,
    MOVE,
    NOTHING,
    PLAIN,
    SETS_UP,
    Instruction,
    MachineBlock,
    MachineFunction,
)
from bitmill.codegen.tails import share_tails
from bitmill.support.bits import bit
from bitmill.support.tables import NO_IDS, NONE, filled, group, zeros

_SHORT_RETURN: Final = 2  # instructions that are no larger than a jump to them
_HOT_RETURN: Final = 9  # instructions worth copying on a path that is often taken
_OFTEN: Final = 0.2
_LIKELY: Final = 0.3
_SHORT_DISPATCH: Final = 20


def simplify(function: MachineFunction) -> None:
    """Simplify a function that has been shrink-wrapped."""
    for number in function.order:
        _drop_silent_instructions(function.blocks[number])
    if len(function.order) == 1:
        return
    _skip_empty_blocks(function)
    lifted = _lift_moves(function)
    if share_tails(function) or lifted:
        _skip_empty_blocks(function)
    hottest = _hottest_predecessors(function)
    if _copy_exits(function, hottest):
        _copy_exits(function, hottest)  # a block that has taken a computed jump may itself be jumped to
    _reorder_survivors(function)


def _is_silent(instruction: Instruction) -> bool:
    op = instruction.op
    if op > LIFETIME_END:
        return False
    return op in (NOTHING, LIFETIME_START, LIFETIME_END) or (op == COPY and instruction.dst == instruction.a)


def _drop_silent_instructions(block: MachineBlock) -> None:
    code = block.instructions
    last = len(code) - 1
    kept: i64 = 0
    for position in range(len(code)):
        if position == last or not _is_silent(code[position]):
            if kept != position:
                code[kept] = code[position]
            kept += 1
    if kept <= last:
        block.instructions = code[:kept]


def _skip_empty_blocks(function: MachineFunction) -> None:
    forward = filled(NONE, len(function.blocks))
    for number in function.order:
        block = function.blocks[number]
        for position in range(len(block.successors)):
            block.successors[position] = _destination(function, block.successors[position], forward)
        if block.exit == BRANCHES and block.successors[0] == block.successors[1]:
            block.exit = JUMPS
            block.instructions[len(block.instructions) - 1] = JUMP
            block.successors = block.successors[:1]
            block.weights = vec[float]([block.frequency])


def _destination(function: MachineFunction, start: i64, forward: vec[i64]) -> i64:
    """Follow empty blocks. `forward` remembers the answers; an empty loop ends at its own start."""
    number = start
    while forward[number] == NONE:
        forward[number] = number
        block = function.blocks[number]
        if block.exit != JUMPS or len(block.instructions) > 1:
            break
        number = block.successors[0]
    end = forward[number]
    while start != number:
        forward[start] = end
        start = function.blocks[start].successors[0]
    return end


def _lift_moves(function: MachineFunction) -> bool:
    """Do a likely edge's only move before the comparison, if the other edge does not mind. It saves a jump."""
    entrances = filled(0, len(function.blocks))
    for number in function.order:
        block = function.blocks[number]
        if block.exit != JUMPS or len(block.instructions) > 1 or number == 0:
            for successor in block.successors:
                entrances[successor] += 1
    lifted = False
    for number in function.order:
        block = function.blocks[number]
        if block.exit == BRANCHES:
            for position in range(2):
                edge = function.blocks[block.successors[position]]
                if entrances[edge.number] == 1 and _may_lift(function, block, position, edge):
                    code = block.instructions
                    start = max(len(code) - 2, 0)
                    block.instructions = extend(append(code[:start], edge.instructions[0]), code[start:])
                    edge.instructions = edge.instructions[1:]
                    lifted = True
                    break
    return lifted


def _may_lift(function: MachineFunction, block: MachineBlock, position: i64, edge: MachineBlock) -> bool:
    if (
        edge.exit != JUMPS
        or len(edge.instructions) != 2
        or block.weights[position] < _LIKELY * block.frequency
    ):
        return False
    move = edge.instructions[0]
    is_constant = (
        move.end == move.first + 1 and move.slot == NONE and function.operands[move.first] & CONSTANT
    )
    if move.dst == NONE or not (move.op == MOVE or move.op == COPY or is_constant):
        return False
    target = bit(move.dst)
    if function.blocks[block.successors[1 - position]].live_registers & target:
        return False
    if not target & (function.registers.volatile & block.used_registers | block.active):
        return False
    for index in range(max(len(block.instructions) - 2, 0), len(block.instructions)):
        passed = block.instructions[index]
        if passed.care != PLAIN or passed.dst != NONE or passed.mentions(move.dst):
            return False
        if passed.end > passed.first and function.operands[passed.end - 1] & DEFINES:
            return False
    return edge.active_on_entry == block.active


def _hottest_predecessors(function: MachineFunction) -> vec[i64]:
    hottest = filled(NONE, len(function.blocks))
    highest = zeros(len(function.blocks))
    for number in function.order:
        block = function.blocks[number]
        if block.exit == JUMPS and len(block.instructions) == 1 and number != 0:
            continue
        for position in range(len(block.successors)):
            successor = block.successors[position]
            if block.weights[position] > highest[successor]:
                hottest[successor], highest[successor] = number, block.weights[position]
    return hottest


def _copy_exits(function: MachineFunction, hottest: vec[i64]) -> bool:
    """Return whether a computed jump was copied."""
    found = False
    for number in function.order:
        block = function.blocks[number]
        if block.exit == JUMPS:
            successor = function.blocks[block.successors[0]]
            if _is_worth_copying(function, block, successor, hottest[successor.number] == number):
                _append_copy(block, successor)
                found = found or successor.exit == DISPATCHES
    return found


def _is_worth_copying(
    function: MachineFunction, source: MachineBlock, block: MachineBlock, falls: bool
) -> bool:
    size = len(block.instructions)
    if function.assembly and any(item.op == ASSEMBLY for item in block.instructions[:_SHORT_DISPATCH]):
        return False  # it may define a label
    if block.exit == LEAVES:
        often = source.frequency >= _OFTEN and not falls and not function.optimize_for_size
        return size <= (_HOT_RETURN if often else _SHORT_RETURN)
    # Each copy of a computed jump has its own history in the branch predictor.
    if block.exit != DISPATCHES or len(block.table) or size > _SHORT_DISPATCH or function.optimize_for_size:
        return False
    return all(instruction.care < SETS_UP for instruction in block.instructions)


def _append_copy(source: MachineBlock, block: MachineBlock) -> None:
    """The copy of a computed jump has no edges of its own: the original keeps them, and stays."""
    source.instructions = extend(source.instructions[: len(source.instructions) - 1], block.instructions)
    source.exit = block.exit
    source.passes_flags = False
    block.frequency = max(block.frequency - source.frequency, 0.0)
    if block.exit == LEAVES:
        source.successors = NO_IDS
        source.weights = vec[float]()


def _reorder_survivors(function: MachineFunction) -> None:
    reached = filled(0, len(function.blocks))
    reached[0] = 1
    work = vec[i64]([0], capacity=len(function.order))
    index: i64 = 0
    while index < len(work):
        for successor in function.blocks[work[index]].successors:
            if not reached[successor]:
                reached[successor] = 1
                work = append(work, successor)
        index += 1
    survivors = vec[i64](capacity=len(work))
    ranks = vec[i64](capacity=len(work))
    for number in function.order:
        block = function.blocks[number]
        if block.origin != NONE:
            block.rank = function.blocks[block.origin].rank
        if reached[number]:
            survivors = append(survivors, number)
            ranks = append(ranks, block.rank)
    function.order = group(ranks, survivors, len(function.order)).items
    for rank in range(len(function.order)):
        function.blocks[function.order[rank]].rank = rank
