"""Slots share their bytes just when they are never live at once, and a block needs the frame while one is live."""

import random
from itertools import combinations

import pytest

from bitmill import UnsupportedError
from bitmill.codegen.frame.slots import SlotPacker
from bitmill.mir.function import BRANCHES, HALTS, JUMPS
from bitmill.mir.opcodes import LIFETIME_END, LIFETIME_START, NOTHING, RELOAD, SPILL
from bitmill.mir.virtual import OBJECT_SLOT, SPILL_SLOT
from tests.support.machine_code import add_block, empty_function, instruction

OPCODES = {"spill": SPILL, "reload": RELOAD, "start": LIFETIME_START, "end": LIFETIME_END, "touch": NOTHING}
DIAMOND = [(1, 2), (3,), (3,), ()]


def pack(blocks, successors=((),), sizes=(8, 8), **properties):
    """Pack the slots of blocks such as "spill 0, reload 0", and return the function."""
    function = empty_function()
    steps = [[step.split() for step in block.split(",") if step] for block in blocks]
    mentions = {(word, int(slot)) for block in steps for word, slot in block}
    for number, size in enumerate(sizes):
        is_spill = mentions & {("spill", number), ("reload", number)}
        function.new_slot(SPILL_SLOT if is_spill else OBJECT_SLOT, size, min(size & -size, 16))
        function.slots[number].has_lifetime = ("start", number) in mentions
    for block, targets in zip(steps, successors, strict=True):
        code = [instruction(OPCODES[word], slot=int(slot)) for word, slot in block] + [instruction(NOTHING)]
        add_block(function, code, (HALTS, JUMPS, BRANCHES)[len(targets)], [(to, 1.0) for to in targets])
    for name, value in properties.items():
        setattr(function, name, value)
    SlotPacker(function).run()
    return function


def overlap(function, one, other):
    first, second = function.slots[one], function.slots[other]
    return first.offset < second.offset + second.size and second.offset < first.offset + first.size


@pytest.mark.parametrize(
    ("code", "is_shared"),
    [
        ("spill 0, reload 0, spill 1, reload 1", True),
        ("spill 0, spill 1, reload 0, reload 1", False),
        ("spill 0, reload 0, spill 1, reload 1, spill 0, reload 0", True),
        ("start 0, touch 0, end 0, start 1, touch 1, end 1", True),
        ("start 0, touch 0, start 1, touch 1, end 1, end 0", False),
        ("touch 0, start 1, touch 1, end 1", False),
    ],
)
def test_slots_in_one_block(code, is_shared):
    function = pack([code])
    assert overlap(function, 0, 1) == is_shared
    assert function.locals_size == (8 if is_shared else 16)


def test_objects_in_the_arms_of_a_branch_take_the_room_of_the_larger():
    arms = ["", "start 0, touch 0, end 0", "start 1, touch 1, end 1", ""]
    assert pack(arms, DIAMOND, (1000, 1024)).locals_size == 1024


def test_a_slot_that_is_live_round_a_loop_shares_with_none_in_it():
    function = pack(["spill 0", "reload 0, spill 1, reload 1", ""], [(1,), (1, 2), ()])
    assert not overlap(function, 0, 1)


def test_nothing_is_shared_in_a_function_that_calls_setjmp():
    assert not overlap(pack(["spill 0, reload 0, spill 1, reload 1"], returns_twice=True), 0, 1)


def test_a_store_that_nothing_reads_is_dropped():
    function = pack(["spill 0, spill 0, reload 0, spill 0"], sizes=[8])
    assert [item.op for item in function.blocks[0].instructions()] == [SPILL, RELOAD, NOTHING]


def test_an_object_that_only_markers_mention_takes_no_room():
    function = pack(["start 0, end 0"], sizes=[64])
    assert (function.locals_size, function.blocks[0].needs_frame) == (0, False)


@pytest.mark.parametrize(
    ("blocks", "needs"),
    [
        (["", "spill 0, reload 0", "", ""], [False, True, False, False]),
        (["spill 0", "", "", "reload 0"], [True, True, True, True]),
        (["start 0, touch 0", "end 0", "touch 0, end 0", ""], [True, False, True, False]),
        (["", "touch 0", "", ""], [False, True, False, True]),
    ],
)
def test_the_frame_is_needed_wherever_a_slot_is_live(blocks, needs):
    after_entry = [(1,), *(tuple(to + 1 for to in targets) for targets in DIAMOND)]
    assert [block.needs_frame for block in pack(["", *blocks], after_entry, [8]).blocks] == [False, *needs]


def test_a_frame_that_the_entry_needs_is_kept_throughout():
    assert all(block.needs_frame for block in pack(["spill 0, reload 0", "", "", ""], DIAMOND, [8]).blocks)


def test_the_busiest_slots_of_a_large_frame_come_first():
    function = pack(["touch 0, touch 1, touch 2, touch 2"], sizes=(4096, 4, 8))
    assert [slot.offset for slot in function.slots] == [16, 8, 0]


def test_small_slots_come_first_and_each_is_aligned():
    function = pack(["touch 0, touch 1, touch 2"], sizes=(4096, 1, 8))
    assert [slot.offset for slot in function.slots] == [16, 0, 8]


def test_a_frame_of_two_gigabytes_is_refused():
    with pytest.raises(UnsupportedError, match="2 GiB"):
        pack(["touch 0, touch 1"], sizes=(1 << 30, 1 << 30))


def test_on_random_graphs_no_store_overwrites_a_value_that_is_read_later():
    slots, shared = range(5), 0
    for seed in range(200):
        chance = random.Random(seed)
        size = chance.randint(2, 7)
        successors = [{block + 1, chance.randrange(1, size)} for block in range(size - 1)] + [()]
        steps = [
            [
                (chance.choice(["spill", "spill", "reload"]), chance.choice(slots))
                for _ in range(chance.randint(0, 4))
            ]
            for _ in range(size)
        ]
        blocks = [",".join(f"{word} {slot}" for word, slot in block) for block in steps]
        function = pack(blocks, successors, [chance.choice([4, 8, 16]) for _ in slots])
        used = sorted({slot for block in steps for word, slot in block if word == "reload"})
        shared += any(overlap(function, *pair) for pair in combinations(used, 2))
        for _ in range(20):
            block, stored, intact = 0, set(), set()
            while block != size - 1:
                for item in function.blocks[block].instructions():
                    if item.op == SPILL:
                        stored.add(item.slot)
                        intact = {slot for slot in intact if not overlap(function, slot, item.slot)} | {
                            item.slot
                        }
                    assert item.op != RELOAD or item.slot in intact or item.slot not in stored, seed
                block = chance.choice(sorted(successors[block]))
    assert shared > 50
