"""Moves that two paths have in common are done once, in any order that leaves the same values."""

import random

import pytest

from bitmill.codegen.blocks.move_lifting import lift_moves
from bitmill.codegen.blocks.tail_merging import TailMerger
from bitmill.mir.function import BRANCHES, HALTS, JUMPS
from bitmill.mir.opcodes import COMPARES, MOVE, RELOAD, SPILL
from bitmill.mir.virtual import SPILL_SLOT
from tests.support.machine_code import add_block, empty_function, instruction

TEST, BRANCH, END = 1 | COMPARES, 2, 3
CELLS = (0, 8, 8, 16)  # the offsets of the slots: two share their bytes


def diamond(left, right, tested=0):
    function = empty_function()
    for offset in CELLS:
        slot = function.new_slot(SPILL_SLOT, 8, 8)
        function.slots[slot].offset = offset
    fork = [instruction(TEST, a=tested, slot=1), instruction(BRANCH, a=tested + 1)]
    add_block(function, fork, BRANCHES, [(1, 0.5), (2, 0.5)], 1.0)
    add_block(function, left, JUMPS, [(3, 0.5)], 0.5, live_registers=-1)
    add_block(function, right, JUMPS, [(3, 0.5)], 0.5, live_registers=-1)
    add_block(function, [instruction(END)], HALTS, frequency=1.0, live_registers=-1)
    return function


def outcome(function, is_taken):
    """Return what the fork reads, and what each register and cell holds at the end of a path."""
    registers, cells, seen = list(range(6)), {offset: f"cell {offset}" for offset in CELLS}, []
    block = function.graph.entry
    while block.successor_count:
        for step in function.code(block).instructions():
            if step.op == SPILL:
                cells[CELLS[step.slot]] = registers[step.a]
            elif step.op in (MOVE, RELOAD):
                registers[step.dst] = registers[step.a] if step.op == MOVE else cells[CELLS[step.slot]]
            else:
                seen += [registers[step.a], cells[CELLS[1]] if step.op == TEST else None]
        block = (block.first_edge if is_taken else block.last_edge).target
    return seen, registers, cells


def size(function):
    function.graph.update_order()
    return sum(len(function.code(block).instructions()) for block in function.graph.order)


def random_move(chance):
    one, other = chance.sample(range(6), 2)
    slot = chance.randrange(len(CELLS))
    return chance.choice(
        [
            instruction(MOVE, dst=one, a=other),
            instruction(RELOAD, dst=one, slot=slot),
            instruction(SPILL, a=one, slot=slot),
        ]
    )


def merge_tails(function):
    TailMerger(function).run()


@pytest.mark.parametrize("merge", [lift_moves, merge_tails])
def test_a_common_move_is_found_among_others(merge):
    common = instruction(RELOAD, dst=3, slot=0)
    left = [instruction(MOVE, dst=4, a=5), common, instruction(MOVE, dst=2, a=5)]
    function = diamond(left, [instruction(MOVE, dst=5, a=4), common, instruction(MOVE, dst=2, a=4)])
    before = size(function)
    merge(function)
    assert size(function) == before - 1


@pytest.mark.parametrize("merge", [lift_moves, merge_tails])
def test_random_moves_leave_the_same_values(merge):
    saved = 0
    for seed in range(1000):
        chance = random.Random(seed)
        pool = [random_move(chance) for _ in range(6)]
        function = diamond(chance.sample(pool, 4), chance.sample(pool, 4), chance.randrange(5))
        before, expected = size(function), [outcome(function, True), outcome(function, False)]
        merge(function)
        assert [outcome(function, True), outcome(function, False)] == expected, seed
        saved += before - size(function)
    assert saved > 500
