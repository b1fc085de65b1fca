"""Each function in shapes.c executes only the part of its prologue that its comment allows."""

from pathlib import Path

import pytest

from tests.support.build import Build
from tests.support.stepper import step_through
from tests.support.targets import TARGETS

SHAPES = Path(__file__).with_name("shapes.c")
DRIVER = """
    #include <stdlib.h>
    struct buffer { long *begin, *end, *limit; };
    typedef void function(void);
    function push, same_after_call, reserve, two_regions, nested, checked, total, three_way, where, tail;
    long cells[10] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, larger[20], stack[4], *top = stack + 4, *bottom = stack + 3;
    long work(long x) { return labs(x) > 1000 ? 0 : x * 2; }
    void note(void) {}
    void fail(long x) { abort(); }
    long *grow(struct buffer *buffer, long used) { return larger; }
    long next(long x) { return x + 100; }
    #define AT (long)

    int main(void) {
      struct buffer buffer = {stack, stack, stack + 1};
      STEP("push fast", push, AT &buffer, 5, 6, 7);
      STEP("push slow", push, AT &buffer, 5, 6, 7);
      STEP("same fast", same_after_call, 9, 0);
      STEP("same slow", same_after_call, 9, 1);
      STEP("reserve fast", reserve, 11);
      STEP("reserve slow", reserve, 12);
      STEP("no region", two_regions, 3, 2, 5, 7);
      STEP("small region", two_regions, 1, 2, 5, 7);
      STEP("large region", two_regions, 7, 2, 5, 7);
      STEP("outer", nested, 5);
      STEP("inner", nested, -5);
      STEP("in range", checked, AT cells, 3, 10);
      STEP("no items", total, AT cells, AT cells);
      STEP("one item", total, AT cells, AT (cells + 1));
      STEP("ten items", total, AT cells, AT (cells + 10));
      STEP("less", three_way, 1, 2);
      STEP("greater", three_way, 2, 1);
      STEP("equal", three_way, 3, 3);
      STEP("where without call", where, 0);
      STEP("where with call", where, 1);
      STEP("tail at once", tail, 0, AT next);
      STEP("no tail", tail, 1, AT next);
      STEP("tail after work", tail, 2, AT next);
      return !(stack[0] == 5 && larger[1] == 47 && buffer.end == larger + 2 && stack[3] == 11 && stack[2] == 12);
    }
"""


def run_shapes(build, clang=22, **options):
    return step_through(build, build.bitmill(build.bitcode(SHAPES, "-fPIC", clang=clang), **options), DRIVER)


@pytest.fixture(scope="module", params=[f"{target}-{clang}" for target in TARGETS for clang in (19, 22)])
def calls(request, tmp_path_factory):
    target, clang = request.param.split("-")
    return run_shapes(Build(TARGETS[target], tmp_path_factory.mktemp("shapes")), int(clang))


def test_every_path_returns_the_right_value(calls):
    expected = {
        "same fast": 9,
        "same slow": 9,
        "no region": 3,
        "small region": 6,
        "large region": 92,
        "outer": 15,
        "inner": 50,
        "in range": 4,
        "no items": 0,
        "ten items": 110,
        "less": -1,
        "greater": 2,
        "equal": -3,
        "tail at once": 101,
        "no tail": 5,
        "tail after work": 106,
    }
    assert {label: calls[label].result for label in expected} == expected


@pytest.mark.parametrize(
    "label",
    [
        "push fast",
        "same fast",
        "reserve fast",
        "no region",
        "in range",
        "no items",
        "less",
        "no tail",
    ],
)
def test_path_without_a_call_never_touches_the_stack(calls, label):
    assert calls[label].stack_stores == []
    assert calls[label].frame_size == 0


def test_address_of_a_global_is_rebuilt_after_a_call(calls):
    assert len(calls["reserve slow"].saves) <= 1  # for the argument


def test_each_calling_region_saves_only_its_own_registers(calls):
    assert len(calls["small region"].saves) <= 1
    assert len(calls["large region"].saves) <= 4


def test_cold_inner_arm_adds_no_saves_to_the_outer_path(calls):
    assert len(calls["outer"].saves) <= 1
    assert len(calls["outer"].stack_stores) <= 2  # with the frame's own


def test_saves_stand_before_the_loop(calls):
    assert calls["one item"].saves
    assert len(calls["ten items"].stack_stores) == len(calls["one item"].stack_stores)


def test_array_gets_its_frame_where_it_lives(calls):
    assert calls["greater"].frame_size >= 20000
    assert calls["equal"].frame_size >= 20000


def test_frame_address_is_in_a_frame_on_every_path(calls):
    quiet, calling = calls["where without call"], calls["where with call"]
    assert quiet.result_depth == calling.result_depth
    assert quiet.steps[0].depth < quiet.result_depth <= quiet.steps[0].depth + quiet.frame_size


@pytest.mark.parametrize("label", ["tail at once", "tail after work"])
def test_tail_call_jumps_with_everything_restored(calls, label):
    first, *_, last = calls[label].steps
    assert last.instruction.split()[0] in ("jmp", "br")
    assert (last.depth, last.intact) == (first.depth, first.intact)


def test_mode_whole_moves_the_prologue_as_one_piece(build):
    calls = run_shapes(build, shrink_wrap="whole")
    assert calls["no region"].frame_size == 0
    assert calls["small region"].saves == calls["large region"].saves != []


def test_mode_none_keeps_the_prologue_at_the_entry(build):
    calls = run_shapes(build, shrink_wrap="none")
    assert calls["no region"].saves == calls["large region"].saves != []
    assert calls["less"].frame_size >= 20000
