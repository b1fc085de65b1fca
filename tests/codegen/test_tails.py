"""Sharing the endings of blocks keeps the flags that a shared ending reads."""

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.machine import HALTS, JUMP, Instruction, MachineFunction
from bitmill.codegen.tails import share_tails
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.flags import Flags
from bitmill.targets.x86_64.registers import RAX, RCX, RDI, RDX, REGISTERS, RSI


def instruction(op, dst=-1, a=-1, b=-1, imm=0):
    made = Instruction(op, 8)
    made.dst, made.a, made.b, made.imm = dst, a, b, imm
    return made


def arm(compared, otherwise):
    """Compare, load the value to keep, and move conditionally. All arms end alike from the move on."""
    return [
        instruction(x86.CMP, a=RDI, b=compared),
        instruction(x86.LOAD, dst=RCX, b=RDI),
        instruction(x86.LOAD_IMMEDIATE, dst=RAX, imm=otherwise),
        instruction(x86.CMOV, dst=RAX, a=RAX, b=RCX),
        instruction(x86.NOT, dst=RAX, a=RAX),
        JUMP,
    ]


def test_flags_stay_live_through_an_ending_that_leads_to_another():
    function = MachineFunction(0, REGISTERS)
    function.new_block()
    end = function.new_block()
    end.exit = HALTS
    for code in arm(RSI, 0), arm(RSI, 7), arm(RDX, 0):
        block = function.new_block()
        block.instructions = vec[Instruction](code)
        block.link(end.number, 0.0)
    function.order = vec[i64](range(len(function.blocks)))

    assert share_tails(function)

    zeros = [
        (block, position)
        for block in function.blocks
        for position, item in enumerate(block.instructions)
        if item.op == x86.LOAD_IMMEDIATE and item.imm == 0
    ]
    assert len(zeros) == 1  # the first and last arms share it
    flags = Flags(function)
    flags.enter(zeros[0][0])
    flags.position = zeros[0][1]
    assert flags.are_live()  # or the zero would be made by `xor`
