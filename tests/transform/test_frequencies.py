"""Estimated frequencies follow a profile where there is one, and the usual guesses elsewhere."""

import random

import pytest

from tests.support.watching import compile_watching

DECLARATIONS = """
    declare void @g()
    declare void @rare() cold
    declare void @abort() noreturn
    !0 = !{!"branch_weights", i32 2999, i32 999}
"""
WORK = "store volatile i32 0, ptr %p"


@pytest.fixture
def frequencies(host_build):
    def estimate(body):
        """Return the frequency of each block of a function's body."""
        source = f"define void @f(i32 %x, i1 %c, i1 %d, ptr %p) {{\n{body}\n}}\n{DECLARATIONS}"
        found = []

        def watch(function, _):
            found.extend(block.frequency for block in function.graph.blocks[: function.graph.block_count])

        compile_watching(host_build.bitcode(source, language="ll"), "select", watch)
        return found

    return estimate


def guarded(condition, code, profile=""):
    return f"""%t = {condition}
        br i1 %t, label %then, label %join {profile}
        then: {code} br label %join
        join: {WORK} ret void"""


@pytest.mark.parametrize(
    ("condition", "code", "profile", "share"),
    [
        ("icmp ult i32 %x, 9", WORK, "", 0.5),
        ("icmp eq i32 %x, 9", WORK, "", 0.375),
        ("icmp ne i32 %x, 9", WORK, "", 0.625),
        ("icmp slt i32 %x, 0", WORK, "", 0.375),
        ("icmp ult i32 %x, 9", "call void @g()", "", 0.65 / 1.65),
        ("icmp ult i32 %x, 9", "call void @rare()", "", 1 / 513),
        ("icmp eq i32 %x, 9", "call void @rare()", ", !prof !0", 0.75),
    ],
)
def test_the_share_of_a_guarded_block(frequencies, condition, code, profile, share):
    assert frequencies(guarded(condition, code, profile)) == pytest.approx([1, share, 1], rel=0.01)


def test_a_block_that_leads_only_to_dead_ends_is_rare(frequencies):
    found = frequencies(f"""br i1 %c, label %fail, label %done
        fail: {WORK} br i1 %d, label %one, label %other
        one: call void @abort() unreachable
        other: unreachable
        done: ret void""")
    assert found[1] < 0.01
    assert found[4] > 0.99


def test_nested_loops_multiply_and_what_enters_them_leaves(frequencies):
    found = frequencies(f"""br label %outer
        outer: {WORK} br label %inner
        inner: {WORK} br i1 %c, label %inner, label %latch
        latch: {WORK} br i1 %d, label %outer, label %done
        done: ret void""")
    assert found == pytest.approx([1, 13, 13 * 13, 13, 1])


def test_a_profile_gives_the_trip_count(frequencies):
    loop = f"br label %loop\nloop: {WORK} br i1 %c, label %loop, label %done, !prof !0\ndone: ret void"
    assert frequencies(loop) == pytest.approx([1, 4, 1], rel=0.01)


def test_an_endless_loop_has_a_finite_frequency(frequencies):
    assert frequencies(f"br label %loop\nloop: {WORK} br label %loop") == pytest.approx([1, 256])


def test_all_that_enters_a_random_reducible_graph_reaches_its_return(frequencies):
    for seed in range(12):
        chance = random.Random(seed)
        size = chance.randint(3, 9)
        blocks = [
            f"b{block}: {WORK} br i1 %c, label %b{block + 1}, label %b{chance.choice([*range(block + 1), size])}"
            for block in range(size)
        ]
        found = frequencies("\n".join(["br label %b0", *blocks, f"b{size}: {WORK} ret void"]))
        assert found[size + 1] == pytest.approx(1), seed
        assert all(frequency > 0 for frequency in found), seed
