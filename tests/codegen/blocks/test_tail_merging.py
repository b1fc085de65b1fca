"""Rare blocks share their endings, and each path still runs what it ran before."""

import random

from bitmill.codegen.blocks.tail_merging import TailMerger
from bitmill.mir.function import BRANCHES, DISPATCHES, HALTS, JUMPS
from tests.support.machine_code import add_block, empty_function, instruction


def merge(arms, frequency=0.01, falls=False):
    """Merge arms that jump to one place, with a letter for each instruction. Return how many letters are left.

    Unless one of them `falls` into that place, a hotter edge leads there.
    """
    function = empty_function()
    edges = [(1 + arm, frequency) for arm in range(len(arms))] + [(1 + len(arms), 0.0 if falls else 100.0)]
    add_block(function, [instruction(0)], DISPATCHES, edges, 1.0)
    for arm in arms:
        add_block(
            function,
            [instruction(ord(letter)) for letter in arm],
            JUMPS,
            [(1 + len(arms), frequency)],
            frequency,
        )
    add_block(function, [instruction(ord("."))], HALTS, frequency=frequency * len(arms))
    TailMerger(function).run()
    function.graph.update_order()
    assert [path(function, edge.target) for edge in function.graph.entry.outgoing()] == [
        f"{arm}." for arm in [*arms, ""]
    ]
    return sum(len(function.code(block).instructions()) for block in function.graph.order) - 2


def path(function, block):
    letters = "".join(chr(item.op) for item in function.code(block).instructions())
    return letters + (path(function, block.first_edge.target) if block.successor_count else "")


def test_an_ending_is_kept_once():
    assert merge(["axyz", "bxyz"]) == len("ab" + "xyz")


def test_shared_endings_are_merged_in_their_turn():
    assert merge(["apqyz", "brsyz", "cpqyz"]) == len("abc" + "pq" + "rs" + "yz")


def test_one_instruction_is_worth_no_jump_unless_it_is_all_of_a_block():
    assert merge(["az", "bz"]) == 4
    assert merge(["az", "z"]) == 2


def test_frequent_paths_get_no_further_jump():
    assert merge(["axyz", "bxyz"], frequency=0.5) == 8
    assert merge(["astuvwxyz", "bstuvwxyz"], frequency=0.5) == 10


def test_any_ending_of_a_block_that_falls_through_is_shared():
    assert merge(["az", "bz"], frequency=50.0, falls=True) == 3


def test_blocks_that_branch_alike_share_the_branch():
    for last_target, left in [(4, "ab" + "xy?"), (5, "axy?" + "bxy?")]:
        function = empty_function()
        add_block(function, [instruction(0)], DISPATCHES, [(target, 0.01) for target in range(1, 6)], 1.0)
        for arm, target in [("axy?", 4), ("bxy?", last_target)]:
            add_block(
                function,
                [instruction(ord(letter)) for letter in arm],
                BRANCHES,
                [(3, 0.0), (target, 0.0)],
                0.01,
            )
        for _ in range(3):
            add_block(function, [], HALTS)
        TailMerger(function).run()
        function.graph.update_order()
        assert sum(len(function.code(block).instructions()) for block in function.graph.order) - 1 == len(
            left
        )
        for start, target in [(1, 4), (2, last_target)]:
            block = function.graph.blocks[start]
            block = block if block.successor_count == 2 else block.first_edge.target
            assert [edge.target.number for edge in block.outgoing()] == [3, target]


def test_random_arms_run_what_they_did():
    saved = 0
    for seed in range(300):
        chance = random.Random(seed)
        arms = ["".join(chance.choices("ab", k=chance.randint(1, 6))) for _ in range(chance.randint(2, 8))]
        saved += len("".join(arms)) - merge(arms)
    assert saved > 1000
