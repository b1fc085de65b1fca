"""A comparison is dropped only where the flags hold its outcome already, on a toy target."""

import pytest

from bitmill.codegen.blocks.flags import FlagOptimiser, FlagRules
from bitmill.mir.function import BRANCHES, HALTS
from bitmill.mir.opcodes import COMPARES, READS_FLAGS, WRITES_FLAGS
from tests.support.machine_code import add_block, empty_function, instruction

LOAD, ADD, COMPARE = 0, WRITES_FLAGS, COMPARES | WRITES_FLAGS
TEST = [instruction(COMPARE, a=1, b=2), instruction(READS_FLAGS)]


def comparisons(function):
    FlagOptimiser(function, FlagRules()).run()
    return [sum(item.op == COMPARE for item in block.instructions()) for block in function.blocks]


@pytest.mark.parametrize(
    ("between", "left"),
    [
        (instruction(LOAD, dst=3), 1),
        (instruction(LOAD, dst=1), 2),
        (instruction(LOAD, dst=2), 2),
        (instruction(LOAD, dst=3, clobbers=1 << 2), 2),
        (instruction(ADD, dst=3), 2),
        (instruction(COMPARE, a=2, b=1), 3),
    ],
)
def test_a_comparison_is_repeated_once_its_operands_or_the_flags_have_changed(between, left):
    function = empty_function()
    add_block(function, [*TEST, between, *TEST], HALTS)
    assert comparisons(function) == [left]


def test_a_comparison_with_memory_is_always_repeated():
    function = empty_function()
    add_block(function, [instruction(COMPARE, a=1, base=2), instruction(READS_FLAGS)] * 2, HALTS)
    assert comparisons(function) == [2]


def test_the_flags_carry_into_a_block_that_only_one_branch_enters():
    function = empty_function()
    add_block(function, TEST, BRANCHES, [(1, 0.5), (2, 0.5)])
    add_block(function, TEST, BRANCHES, [(2, 0.25), (3, 0.25)])
    add_block(function, TEST, HALTS)
    add_block(function, TEST, HALTS)
    assert comparisons(function) == [1, 0, 1, 0]
