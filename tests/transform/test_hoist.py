"""The address of an array's row is computed outside the loop that walks along the row."""

from bitmill.ir import opcodes as op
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
