"""Verify mode catches faults that are planted between the passes of a real compilation."""

import pytest

from bitmill.errors import VerificationError
from bitmill.mir.instruction import CALL, EPILOGUE, PROLOGUE, TRANSFER
from bitmill.mir.opcodes import COMPARES, SPILL
from bitmill.mir.operands import REGISTER_SHIFT, register_of
from bitmill.mir.registers import INTEGER_REGISTERS
from bitmill.mir.verify.components import verify_components
from bitmill.mir.virtual import SPILL_SLOT
from bitmill.targets.x86_64.opcodes import CLEAR, CMOV
from bitmill.targets.x86_64.registers import R11
from tests.support.build import Build
from tests.support.targets import X86_64
from tests.support.watching import compile_watching

COUNT = 14  # values that cross a call: more than either target has callee-saved registers for
SOURCE = f"""
    long g(long);
    long f(volatile long *p, long n) {{
        if (__builtin_expect(n == 0, 1)) return 1;
        {"".join(f"long v{i} = p[{i}];" for i in range(COUNT))}
        long sum = 0;
        #pragma nounroll
        do {{
        {"".join(f"sum = sum * 3 ^ v{i};" for i in range(COUNT))}
        }} while (g(sum));
        return sum;
    }}"""


def compile_with(build, after, spoil, source=SOURCE, language="c"):
    return compile_watching(build.bitcode(source, language=language), after, lambda _, code: spoil(code))


def find(code, wanted):
    """Return the instructions that pass a test."""
    blocks = [code.code(block) for block in code.graph.order if block.rank >= 0]
    return [item for block in blocks for item in block.instructions() if wanted(item)]


def lose(wanted):
    return lambda code: find(code, wanted)[0].unlink()


def repeat(wanted):
    def spoil(code):
        item = find(code, wanted)[0]
        code.duplicate(item, item)

    return spoil


def is_save(item):
    return item.kind == PROLOGUE and item.components


def is_restore(item):
    return item.kind == EPILOGUE and item.components


def is_call(item):
    return item.kind == CALL


def share_a_slot(code):
    first, second = [slot for slot in code.slots[: code.slot_count] if slot.kind == SPILL_SLOT][:2]
    second.offset = first.offset


def clobber_everything(code):
    (call,) = find(code, is_call)
    call.clobbers |= code.registers.callee_saved & INTEGER_REGISTERS


def read_another_register(code):
    index = find(code, lambda item: item.kind == TRANSFER)[-1].first
    assert register_of(code.operands[index]) == 0
    code.operands.items[index] |= 1 << REGISTER_SHIFT


def restore_too_early(code):
    (call,) = find(code, is_call)
    for restore in reversed(find(code, is_restore)):
        restore.unlink()
        restore.insert_before(call.next)


def restore_inside_a_loop(code):
    """Ask the checker of components at once, or that of reaching definitions would speak first."""
    (loop,) = [block for block in code.graph.order if any(map(is_call, code.code(block).instructions()))]
    latch = code.code(code.split_edge(loop.hottest_entrance()))
    latch.active_on_entry = code.code(loop).active_on_entry
    code.duplicate(find(code, is_restore)[0], latch.boundary)
    verify_components(code, code.registers.callee_saved, 0)


def forget_a_save(code):
    """Those made by the same instruction are kept."""
    saves = find(code, lambda item: is_save(item) and item.components & code.registers.callee_saved)
    saves[-1].components &= ~code.registers.callee_saved


def misstate_the_frame(code):
    code.code(code.graph.order[-1]).active_on_entry ^= code.registers.callee_saved


def move_past_a_reader(code):
    """Exchange an instruction with the next, which reads its result."""
    item = find(
        code, lambda item: item.dst >= 0 and item.end and item.next.end and item.next.mentions(item.dst)
    )[0]
    item.unlink()
    item.insert_before(item.next.next)


FAULTS = {
    "a lost spill": ("allocate", lose(lambda item: item.op == SPILL), "is read from a place"),
    "a shared slot": ("slots", share_a_slot, "is read from a place"),
    "a value in a clobbered register": ("slots", clobber_everything, "is read from a place"),
    "the wrong register": ("slots", read_another_register, "is read from a place"),
    "an early restore": ("shrink-wrap", restore_too_early, "is read from a place"),
    "a restore inside a loop": ("layout", restore_inside_a_loop, "different components join"),
    "a restore that was moved": ("layout", restore_too_early, "no longer reads register"),
    "a lost save": ("layout", forget_a_save, "used before it is saved"),
    "a second save": ("layout", repeat(is_save), "set up twice"),
    "a lost restore": ("layout", lose(is_restore), "left with a component active"),
    "a second restore": ("layout", repeat(is_restore), "inactive component is torn down"),
    "a late definition": ("layout", move_past_a_reader, "no longer reads register"),
    "a misstated frame": ("layout", misstate_the_frame, "wrong frame"),
}


def test_sound_code_passes(build):
    seen = []
    assert compile_with(build, "emit", seen.append).code.data
    assert len(seen) == 1


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_caught(build, fault):
    after, spoil, message = FAULTS[fault]
    with pytest.raises(VerificationError, match=rf"^function f: .*{message}"):
        compile_with(build, after, spoil)


COMPARED_TWICE = """
    void g(void), h(void);
    void f(volatile long *p, long limit) {
        if (*p < limit) g();
        else if (*p < limit) h();
    }"""


@pytest.mark.parametrize(
    ("is_declared", "message"),
    [(True, "dropped after its operand changed"), (False, "no longer reads the flags")],
)
def test_a_comparison_that_is_dropped_although_its_operand_changed_is_caught(build, is_declared, message):
    def drop(code):
        first, second = find(code, lambda item: item.op & COMPARES)
        assert first.does_the_same_as(second)
        second.unlink()
        for number in [second.number, first.number] if is_declared else []:
            code.elisions.push(number)

    with pytest.raises(VerificationError, match=message):
        compile_with(build, "flags", drop, COMPARED_TWICE)


ARM = """
    arm{0}:
        %v{0} = load volatile i64, ptr %p
        %same{0} = icmp eq i64 %a, {0}
        %kept{0} = select i1 %same{0}, i64 %v{0}, i64 0
        %not{0} = xor i64 %kept{0}, -1
        store volatile i64 %not{0}, ptr %p
        br label %done"""
SHARED_ENDINGS = f"""
    define void @f(i64 %x, i64 %a, ptr %p) {{
        switch i64 %x, label %done [i64 1, label %arm1 i64 500, label %arm2], !prof !0
        {ARM.format(1)} {ARM.format(2)}
    done:
        store volatile i64 %x, ptr %p
        ret void
    }}
    !0 = !{{!"branch_weights", i32 1000, i32 1, i32 1}}"""


def test_a_zero_that_overwrites_live_flags_in_a_shared_ending_is_caught(tmp_path):
    """The comparisons stay in their own blocks, and the `xor` stands between them and their conditional move."""

    def clear(code):
        (reader,) = find(code, lambda item: item.op == CMOV)
        (block,) = [block for block in code.graph.order if reader in code.code(block).instructions()]
        assert block.predecessor_count == 2
        assert not any(item.op & COMPARES for item in code.code(block).instructions())
        code.insert(CLEAR, 4, reader).dst = R11

    with pytest.raises(VerificationError, match="no longer reads the flags"):
        compile_with(Build(X86_64, tmp_path), "layout", clear, SHARED_ENDINGS, "ll")
