"""Verify mode catches faults that are planted between the passes of a real compilation."""

import pytest
from librt.vecs import vec

from bitmill.codegen import machine
from bitmill.codegen.machine import Instruction, register_of
from bitmill.codegen.registers import INTEGER_REGISTERS
from bitmill.errors import VerificationError
from bitmill.pipeline.options import Options
from bitmill.pipeline.passes import FunctionCompiler
from bitmill.reader.blocking import read_module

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


def compile_with(build, after, spoil):
    module, (function,) = read_module(build.bitcode(SOURCE).read_bytes())
    compiler = FunctionCompiler(module, Options(verify=True))
    compiler.tracer.observe(lambda name, code: spoil(code) if name == after else None)
    return compiler.compile(function)


def find(code, wanted):
    """Return the block and the position of each instruction that passes a test."""
    blocks = [code.blocks[number] for number in code.order]
    return [
        (block, position)
        for block in blocks
        for position, item in enumerate(block.instructions)
        if wanted(item)
    ]


def splice(block, position, copies):
    old = list(block.instructions)
    block.instructions = vec[Instruction](old[:position] + [old[position]] * copies + old[position + 1 :])


def repeat(wanted, copies):
    return lambda code: splice(*find(code, wanted)[0], copies)


def is_save(item):
    return item.care == machine.SETS_UP and item.clobbers


def is_restore(item):
    return item.care == machine.TEARS_DOWN and item.clobbers


def share_a_slot(code):
    first, second = [slot for slot in code.slots if slot.kind == machine.SPILL_SLOT][:2]
    second.offset = first.offset


def clobber_everything(code):
    ((block, position),) = find(code, lambda item: item.care == machine.CALL)
    block.instructions[position].clobbers |= code.registers.callee_saved & INTEGER_REGISTERS


def read_another_register(code):
    block, position = find(code, lambda item: item.care == machine.TRANSFER)[-1]
    index = block.instructions[position].first
    assert register_of(code.operands[index]) == 0
    code.operands[index] |= 1 << machine.REGISTER_SHIFT


def restore_too_early(code):
    restores = [block.instructions[position] for block, position in find(code, is_restore)]
    for block, position in reversed(find(code, is_restore)):
        splice(block, position, 0)
    ((block, position),) = find(code, lambda item: item.care == machine.CALL)
    old = list(block.instructions)
    block.instructions = vec[Instruction](old[: position + 1] + restores + old[position + 1 :])


def forget_a_save(code):
    """Those made by the same instruction are kept."""
    block, position = find(code, lambda item: is_save(item) and item.clobbers & code.registers.callee_saved)[
        -1
    ]
    block.instructions[position].clobbers &= ~code.registers.callee_saved


def misstate_the_frame(code):
    code.blocks[code.order[len(code.order) - 1]].active_on_entry ^= code.registers.callee_saved


FAULTS = {
    "a lost spill": ("allocate", repeat(lambda item: item.op == machine.SPILL, 0), "is read from a place"),
    "a shared slot": ("slots", share_a_slot, "is read from a place"),
    "a value in a clobbered register": ("slots", clobber_everything, "is read from a place"),
    "the wrong register": ("slots", read_another_register, "is read from a place"),
    "an early restore": ("shrink-wrap", restore_too_early, "is read from a place"),
    "a restore inside a loop": ("layout", restore_too_early, "different components join"),
    "a lost save": ("layout", forget_a_save, "used before it is saved"),
    "a second save": ("layout", repeat(is_save, 2), "set up twice"),
    "a lost restore": ("layout", repeat(is_restore, 0), "left with a component active"),
    "a second restore": ("layout", repeat(is_restore, 2), "inactive component is torn down"),
    "a misstated frame": ("layout", misstate_the_frame, "wrong frame"),
}


def test_sound_code_passes(build):
    seen = []
    assert compile_with(build, "emit", seen.append).code.data
    assert len(seen) == 1


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_caught(build, fault):
    after, spoil, message = FAULTS[fault]
    with pytest.raises(VerificationError, match=rf"^function f: block \d+: .*{message}"):
        compile_with(build, after, spoil)
