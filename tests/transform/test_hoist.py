"""The address of an array's row is computed outside the loop that walks along the row."""

import pytest

from bitmill.ir import opcodes as op
from tests.support.targets import X86_64
from tests.support.watching import compile_watching

WALK = """
    define void @f(ptr %a, i64 %i, i64 %n, i1 %c) {{
    entry:
        br label %loop
    loop:
        %j = phi i64 [0, %entry], [%next, %latch]
        br i1 %c, label %body, label %latch, !prof !0
    body:
        %p = getelementptr [100 x i32], ptr %a, i64 {row}, i64 %j
        store volatile i32 1, ptr %p
        br label %latch
    latch:
        %next = add i64 %j, 1
        %more = icmp ult i64 %next, %n
        br i1 %more, label %loop, label %done
    done:
        ret void
    }}
    !0 = !{{!"branch_weights", i32 {taken}, i32 1000}}
"""


def addresses_before_the_loop(build, row="%i", taken=1000):
    found = []

    def watch(function, _):
        found.extend(value for value in function.instructions(function.graph.entry) if value.op == op.ADDRESS)

    compile_watching(build.bitcode(WALK.format(row=row, taken=taken), language="ll"), "select", watch)
    return len(found)


def test_an_invariant_row_is_hoisted(build):
    assert addresses_before_the_loop(build) == 1


def test_a_row_that_changes_stays(build):
    assert addresses_before_the_loop(build, row="%j") == 0


def test_a_row_that_is_needed_less_often_than_the_loop_is_entered_stays(build):
    assert addresses_before_the_loop(build, taken=1) == 0


def test_the_base_of_a_vector_of_addresses_is_spread_before_the_loop(build):
    if build.target is not X86_64:
        pytest.skip("one instruction spreads it")
    text = """
        define void @f(ptr %base, ptr %p) {
        entry:
            br label %loop
        loop:
            %offsets = load volatile <2 x i64>, ptr %p
            %addresses = getelementptr i8, ptr %base, <2 x i64> %offsets
            store volatile <2 x ptr> %addresses, ptr %p
            %more = load volatile i1, ptr %p
            br i1 %more, label %loop, label %done
        done:
            ret void
        }
    """
    inside = []

    def watch(function, _):
        inside.extend(value.op for value in function.instructions(function.graph.blocks[1]))

    compile_watching(build.bitcode(text, language="ll"), "select", watch)
    assert op.INSERT_ELEMENT not in inside
    assert inside.count(op.TARGET_OPERATION) == 1  # the sum
