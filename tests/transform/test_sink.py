"""Values are computed on the paths that use them, and never past what could change them."""

import pytest

from bitmill.ir import opcodes as op
from tests.support.watching import compile_watching

FORK = """
    declare void @other()
    define i64 @f(ptr %p, i64 %a, i1 %c) {attributes} {{
    entry:
        %x = {value}
        {before}
        br i1 %c, label %use, label %skip
    use:
        {after}
        store volatile i64 %x, ptr %p
        br label %skip
    skip:
        ret i64 {result}
    }}
"""
LOAD = "load i64, ptr %p"


def blocks_of(build, text):
    """Return the opcodes of each block as it was written."""
    found = []

    def watch(function, _):
        for number in range(function.graph.block_count):
            found.append([value.op for value in function.instructions(function.graph.blocks[number])])

    compile_watching(build.bitcode(text, language="ll"), "select", watch)
    return found


def fork(build, value, before="", after="", result="0", attributes=""):
    text = FORK.format(value=value, before=before, after=after, result=result, attributes=attributes)
    return blocks_of(build, text)


@pytest.mark.parametrize(("value", "code"), [("mul i64 %a, 77", op.MUL), (LOAD, op.LOAD)])
def test_a_value_goes_to_the_one_path_that_uses_it(build, value, code):
    assert fork(build, value)[:2] == [[op.BRANCH], [code, op.STORE, op.JUMP]]


def test_a_value_that_both_paths_use_stays(build):
    assert fork(build, "mul i64 %a, 77", result="%x")[0] == [op.MUL, op.BRANCH]


def test_nothing_moves_in_a_function_that_is_not_to_be_optimised(build):
    assert fork(build, "mul i64 %a, 77", attributes="noinline optnone")[0] == [op.MUL, op.BRANCH]


@pytest.mark.parametrize("effect", ["store i64 1, ptr %p", "call void @other()", "fence acquire"])
def test_a_load_passes_no_effect(build, effect):
    assert fork(build, LOAD, before=effect)[0][0] == op.LOAD
    assert fork(build, LOAD, after=effect)[1][0] == op.LOAD


def test_a_volatile_load_stays(build):
    assert fork(build, "load volatile i64, ptr %p")[0] == [op.LOAD, op.BRANCH]


LOOP = """
    define void @f(ptr %p, i64 %a, i1 %c) {
    entry:
        %x = mul i64 %a, 77
        br i1 %c, label %before, label %done
    before:
        br label %head
    head:
        %i = phi i64 [0, %before], [%next, %latch]
        %next = add i64 %i, 1
        %over = icmp eq i64 %i, %a
        br i1 %over, label %done, label %latch
    latch:
        store volatile i64 %x, ptr %p
        store volatile i64 %i, ptr %p
        br label %head
    done:
        ret void
    }
"""


def test_a_value_stops_before_a_loop_and_a_step_goes_to_its_end(build):
    _, before, head, latch, _ = blocks_of(build, LOOP)
    assert before == [op.MUL, op.JUMP]
    assert op.ADD not in head
    assert latch == [op.STORE, op.STORE, op.ADD, op.JUMP]


@pytest.mark.parametrize(
    ("predicate", "constant", "passed"),
    [("eq", 5, op.PARAMETER), ("ne", 5, op.INTEGER), ("eq", 6, op.INTEGER)],
)
def test_a_phi_takes_the_value_that_equals_its_constant(build, predicate, constant, passed):
    text = f"""
        declare i64 @other()
        define i64 @f(i64 %a) {{
        entry:
            %c = icmp {predicate} i64 %a, 5
            br i1 %c, label %join, label %call
        call:
            %r = call i64 @other()
            br label %join
        join:
            %v = phi i64 [{constant}, %entry], [%r, %call]
            ret i64 %v
        }}
    """
    inputs = set()

    def watch(function, _):
        phi = function.values[function.graph.blocks[2].first]
        inputs.update(function.values[id].op for id in phi.args)

    compile_watching(build.bitcode(text, language="ll"), "select", watch)
    assert inputs == {passed, op.CALL}


def test_each_term_of_a_vector_reduction_is_made_just_before_it_is_added(build):
    text = """
        define <4 x i32> @f(<4 x i32> %a, <4 x i32> %b, ptr %p) {
        entry:
            br label %loop
        loop:
            %one = phi <4 x i32> [%a, %entry], [%one.next, %loop]
            %two = phi <4 x i32> [%b, %entry], [%two.next, %loop]
            %x = xor <4 x i32> %a, %one
            %y = xor <4 x i32> %b, %two
            %one.next = add <4 x i32> %one, %x
            %two.next = add <4 x i32> %two, %y
            %more = load volatile i1, ptr %p
            br i1 %more, label %loop, label %done
        done:
            %sum = add <4 x i32> %one.next, %two.next
            ret <4 x i32> %sum
        }
    """
    kinds = []

    def watch(function, _):
        values = function.instructions(function.graph.blocks[1])
        kinds.extend(value.aux for value in values if value.op == op.TARGET_OPERATION)

    compile_watching(build.bitcode(text, language="ll"), "select", watch)
    assert kinds[0] == kinds[2] != kinds[1] == kinds[3]
