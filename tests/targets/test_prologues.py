"""Prologue and epilogue code may stand anywhere, so it keeps the flags and the registers that are live there."""

import pytest

from bitmill.codegen.frame.shrink_wrap import SEPARATE, ShrinkWrapper
from bitmill.mir.function import BRANCHES, LEAVES
from bitmill.mir.instruction import EPILOGUE
from bitmill.mir.opcodes import MOVE
from bitmill.support.bits import bit, mask_of, members
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.registers import R11, RAX, RBX, RDI, RSI
from tests.support.build import Build
from tests.support.machine_code import HandBuilt, add_block, instruction
from tests.support.targets import X86_64

# Calls `f` with a mark in every integer register and each of two sets of flags, and prints what has changed.
DRIVER = r"""
#include <stdio.h>
unsigned long before[32], after[32];  // by register, with the flags in the stack pointer's place
void probe(void);
#ifdef __x86_64__
enum { COUNT = 16, FLAGS = 4, ARITHMETIC = 0x8D5 };
#define EACH(step) ".set n, 0; .irp r, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15;" \
                   ".if n != 4;" step "; .endif; .set n, n + 1; .endr;"
__asm__("probe: .irp r, rbx,rbp,r12,r13,r14,r15,rax; push %\\r; .endr; push before+32(%rip); popf;"
        EACH("mov before+8*n(%rip), %\\r") "call f;" EACH("mov %\\r, after+8*n(%rip)")
        "pushf; pop after+32(%rip); .irp r, rax,r15,r14,r13,r12,rbp,rbx; pop %\\r; .endr; ret");
#else
enum { COUNT = 31, FLAGS = 30, ARITHMETIC = 0xF0000000 };
#define LOW "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,"
#define HIGH "19,20,21,22,23,24,25,26,27,28,29"
#define AT(array) "adrp x30, " array "; add x30, x30, :lo12:" array "\n"
__asm__("probe: .irp n," HIGH ",30\n str x\\n, [sp, -16]!\n .endr\n" AT("before") "ldr x0, [x30, 240]; msr nzcv, x0\n"
        ".irp n," LOW HIGH "\n ldr x\\n, [x30, 8*\\n]\n .endr\n bl f\n" AT("after")
        ".irp n," LOW HIGH "\n str x\\n, [x30, 8*\\n]\n .endr\n mrs x0, nzcv; str x0, [x30, 240]\n"
        ".irp n,30,29,28,27,26,25,24,23,22,21,20,19\n ldr x\\n, [sp], 16\n .endr\n ret");
#endif
int main(void) {
    for (int round = 0; round < 2; round++) {
        for (int n = 0; n < COUNT; n++) before[n] = 0x0101010101010101 * (n + 1);
        before[FLAGS] = round ? (unsigned)ARITHMETIC : 0;
        probe();
        after[FLAGS] &= (unsigned)ARITHMETIC;
        for (int n = 0; n < COUNT; n++)
            if (after[n] != before[n]) n == FLAGS ? puts("flags") : printf("%d\n", n);
    }
}
"""
SCRATCH = {"x86_64": {"11"}, "aarch64": {"17"}}
PROBES = '"probe-stack"="inline-asm"'


def changes(build, tmp_path, saved, attributes="", **properties):
    """Return what differs after a function that sets everything up, spoils what it saved, and tears it down."""
    subject = HandBuilt(build.target, attributes)
    function, registers = subject.function, subject.subtarget.registers
    for name, value in {"makes_calls": True, **properties}.items():
        setattr(function, name, value)
    candidates = [
        register for register in members(registers.callee_saved) if register != subject.target.frame_pointer
    ]
    spoiled = candidates[:saved]
    block = add_block(
        function,
        [subject.return_instruction()],
        LEAVES,
        used_registers=mask_of(spoiled),
        needs_frame=True,
        frequency=1.0,
    )
    frame = subject.frame()
    everything = frame.components_for_block(block)
    frame.set_handled_components(everything)
    late = bit(spoiled[0]) if spoiled else 0  # saved by itself, inside the frame
    frame.emit_prologue_components(everything & ~late, block.terminator)
    frame.emit_prologue_components(late, block.terminator)
    for register in spoiled:
        move = function.insert(MOVE, 8, block.terminator)
        move.dst, move.a = register, 0
    frame.emit_epilogue_components(late, block.terminator)
    frame.emit_epilogue_components(everything & ~late, block.terminator)
    outcome = build.run(subject.write(frame, tmp_path / "f.o"), build.native(DRIVER))
    assert outcome.status == 0
    return set(outcome.stdout.split())


@pytest.mark.parametrize(
    ("saved", "size", "frame_pointer"), [(0, 8, False), (1, 200, True), (3, 0, False), (5, 70000, True)]
)
def test_an_ordinary_frame_keeps_flags_and_registers(build, tmp_path, saved, size, frame_pointer):
    never_allocated = SCRATCH["aarch64"] if build.target is not X86_64 else set()
    assert changes(build, tmp_path, saved, locals_size=size, frame_pointer=frame_pointer) <= never_allocated


@pytest.mark.parametrize("size", [9000, 300000])
def test_probing_and_realigning_keep_all_registers_but_one(build, tmp_path, size):
    """They may change the flags, which are never live where a prologue stands."""
    changed = changes(build, tmp_path, 2, PROBES, locals_size=size, frame_pointer=True, stack_alignment=64)
    assert changed <= {"flags"} | SCRATCH[build.target.name]


def finish(subject, tmp_path, calls):
    """Shrink-wrap x86-64 code, and return what some calls of it print."""
    frame = subject.frame()
    ShrinkWrapper(subject.function, SEPARATE).run(frame)
    build = Build(X86_64, tmp_path)
    prints = "".join(f'printf("%ld ", f({arguments}));' for arguments in calls)
    driver = build.native(f"#include <stdio.h>\nlong f(long, long); int main(void) {{ {prints} }}")
    return build.run(subject.write(frame, tmp_path / "f.o"), driver).output


def returning(subject, value, frequency, **fields):
    add_block(subject.function, [value, subject.return_instruction()], LEAVES, frequency=frequency, **fields)


def test_an_epilogue_between_a_comparison_and_its_branch_keeps_the_flags(tmp_path):
    subject = HandBuilt(X86_64)
    function = subject.function
    function.makes_calls, function.locals_size = True, 64

    def branch(condition):
        return instruction(x86.BRANCH, condition=condition)

    def test(register):
        return [instruction(x86.TEST, a=register, b=register), branch(x86.EQUAL)]

    # The second block alone needs anything, and shares both its successors with a block that needs nothing.
    add_block(function, test(RDI), BRANCHES, [(2, 0.5), (1, 0.5)], frequency=1.0)
    code = [instruction(MOVE, dst=RBX, a=RDI), instruction(x86.CMP, a=RBX, b=RSI), branch(x86.LESS)]
    add_block(function, code, BRANCHES, [(3, 0.25), (4, 0.25)], used_registers=bit(RBX), frequency=0.5)
    add_block(function, test(RSI), BRANCHES, [(3, 0.25), (4, 0.25)], frequency=0.5)
    for number in range(2):
        returning(subject, instruction(x86.LOAD_IMMEDIATE, dst=RAX, imm=number), 0.5)
    assert finish(subject, tmp_path, ["1, 2", "2, 1", "0, 0", "0, 1"]) == "0 1 0 1 "
    assert function.blocks[1].terminator.previous.kind == EPILOGUE


@pytest.mark.parametrize("is_live", [True, False])
def test_a_probing_prologue_is_kept_off_an_edge_where_its_scratch_register_is_live(tmp_path, is_live):
    subject = HandBuilt(X86_64, PROBES)
    function, carrier = subject.function, R11 if is_live else RAX
    function.makes_calls, function.locals_size = True, 100_000
    code = [instruction(MOVE, dst=carrier, a=RDI), instruction(x86.TEST, a=RSI, b=RSI)]
    code.append(instruction(x86.BRANCH, condition=x86.EQUAL))
    add_block(function, code, BRANCHES, [(1, 0.99), (2, 0.01)], frequency=1.0)
    returning(subject, instruction(x86.LOAD_IMMEDIATE, dst=RAX, imm=1), 0.99)
    returning(
        subject,
        instruction(MOVE, dst=RAX, a=carrier),
        0.01,
        needs_frame=True,
        live_registers=bit(carrier),
    )
    assert finish(subject, tmp_path, ["7, 0", "7, 1"]) == "1 7 "
    assert (function.blocks[0].active != 0) == is_live
