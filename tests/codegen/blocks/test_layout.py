"""Frequent edges fall through, loops are rotated, and cold code goes last."""

import random

from bitmill.codegen.blocks.layout import BlockLayout
from bitmill.ir.graph import Loop
from bitmill.mir.function import BRANCHES, HALTS, JUMPS
from bitmill.mir.opcodes import NOTHING
from tests.support.machine_code import add_block, empty_function, instruction


def lay_out(*blocks, cold=(), sizes=None, short_span=0):
    """Return the new order of blocks, each of which maps its successors to frequencies."""
    function = empty_function()
    for number, edges in enumerate(blocks):
        frequency = sum(other.get(number, 0.0) for other in blocks) if number else 1.0
        add_block(
            function,
            [instruction(NOTHING)] * (sizes[number] if sizes else 1),
            (HALTS, JUMPS, BRANCHES)[len(edges)],
            list(edges.items()),
            frequency,
        )
        function.graph.blocks[number].is_cold = number in cold
    for number, edges in enumerate(blocks):
        for header in [target for target in edges if target <= number]:
            for member in range(header, number + 1):
                function.graph.blocks[member].loop = Loop(header)
    BlockLayout(function, short_span).run()
    assert [block.rank for block in function.graph.order] == list(range(len(blocks)))
    return [block.number for block in function.graph.order]


def test_the_likelier_arm_of_a_branch_falls_through_to_the_join():
    assert lay_out({1: 0.9, 2: 0.1}, {3: 0.9}, {3: 0.1}, {}) == [0, 1, 3, 2]
    assert lay_out({1: 0.1, 2: 0.9}, {3: 0.1}, {3: 0.9}, {}) == [0, 2, 3, 1]


def test_a_block_that_is_skipped_half_the_time_stays_in_line():
    assert lay_out({2: 0.5, 1: 0.5}, {2: 0.5}, {}) == [0, 1, 2]


def test_an_arm_leaves_the_line_only_if_it_is_clearly_the_rarer():
    assert lay_out({2: 0.67, 1: 0.33}, {2: 0.33}, {}) == [0, 1, 2]
    assert lay_out({2: 0.8, 1: 0.2}, {2: 0.2}, {}) == [0, 2, 1]
    assert lay_out({1: 0.6, 2: 0.4}, {3: 0.6}, {3: 0.4}, {}) == [0, 1, 2, 3]


def test_the_chain_whose_branches_can_be_short_comes_next():
    blocks = [{2: 0.9, 1: 0.1}, {2: 0.1}, {4: 0.9, 3: 0.1}, {4: 0.1}, {}]
    assert lay_out(*blocks, sizes=[1, 20, 40, 20, 1]) == [0, 2, 4, 1, 3]
    assert lay_out(*blocks, sizes=[1, 20, 40, 20, 1], short_span=30) == [0, 2, 4, 3, 1]
    assert lay_out(*blocks, sizes=[1, 20, 40, 20, 1], short_span=30, cold=[3]) == [0, 2, 4, 1, 3]
    assert lay_out(*blocks, sizes=[1, 20, 40, 3, 1], short_span=30, cold=[3]) == [0, 2, 4, 3, 1]


def test_a_loop_that_tests_at_its_top_is_rotated():
    assert lay_out({1: 1.0}, {2: 11.0, 3: 1.0}, {1: 11.0}, {}) == [0, 2, 1, 3]


def test_a_loop_that_tests_at_its_bottom_is_left_alone():
    assert lay_out({1: 1.0}, {2: 12.0}, {1: 11.0, 3: 1.0}, {}) == [0, 1, 2, 3]


def test_rare_and_cold_blocks_follow_all_others():
    def order(share, cold=()):
        return lay_out({1: share, 2: 1 - share}, {}, {3: 0.3, 4: 0.7 - share}, {}, {}, cold=cold)

    assert order(0.1) == [0, 2, 4, 1, 3]
    assert order(0.001) == order(0.1, cold=[1]) == [0, 2, 4, 3, 1]


def test_any_graph_keeps_its_entry_first_and_all_its_blocks():
    for seed in range(200):
        chance = random.Random(seed)
        size = chance.randint(3, 12)
        blocks = [
            {to: chance.expovariate(0.3) for to in (block + 1, chance.randrange(1, size))}
            for block in range(size - 1)
        ]
        sizes = [chance.randint(1, 9) for _ in range(size)]
        order = lay_out(*blocks, {}, cold=[chance.randrange(size)], sizes=sizes, short_span=seed % 20)
        assert (order[0], sorted(order)) == (0, list(range(size))), seed
