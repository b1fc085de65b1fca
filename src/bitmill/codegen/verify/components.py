"""Prove that on every path each prologue component is set up before use, once, and torn down before leaving.

The check reads the instructions themselves, not what the passes noted about blocks.
"""

from mypy_extensions import i64

from bitmill.codegen import machine
from bitmill.codegen.machine import Instruction, MachineBlock, MachineFunction, register_of
from bitmill.errors import VerificationError
from bitmill.support.bits import bit
from bitmill.support.tables import NONE


def verify_components(function: MachineFunction, saved: i64, frame: i64) -> None:
    """Check finished code. `saved` has the registers that the caller expects back; `frame` is the frame's bit."""
    on_entry = {0: 0}
    work = [0]
    while work:
        block = function.blocks[work.pop()]
        active: i64 = on_entry[block.number]
        _require(active == block.active_on_entry, block, "the unwind table would describe the wrong frame")
        for instruction in block.instructions:
            active = _run(function, block, instruction, active, saved, frame)
        _require(
            block.exit != machine.LEAVES or not active, block, "the function is left with a component active"
        )
        for successor in block.successors:
            if successor not in on_entry:
                on_entry[successor] = active
                work.append(successor)
            _require(on_entry[successor] == active, block, "paths with different components join")


def _run(
    function: MachineFunction,
    block: MachineBlock,
    instruction: Instruction,
    active: i64,
    saved: i64,
    frame: i64,
) -> i64:
    if instruction.care == machine.SETS_UP:
        _require(not active & instruction.clobbers, block, "a component is set up twice")
        return active | instruction.clobbers
    if instruction.care == machine.TEARS_DOWN:
        _require(not instruction.clobbers & ~active, block, "an inactive component is torn down")
        return active & ~instruction.clobbers
    used = instruction.clobbers if instruction.care != machine.TRANSFER else 0
    for register in (instruction.dst, instruction.a, instruction.b, instruction.base, instruction.index):
        if register != NONE:
            used |= bit(register)
    for index in range(instruction.first, instruction.end):
        if not function.operands[index] & machine.FOLDED:
            used |= bit(register_of(function.operands[index]))
    _require(not used & saved & ~active, block, "a callee-saved register is used before it is saved")
    in_frame = instruction.slot != NONE and function.slots[instruction.slot].kind != machine.INCOMING_SLOT
    if (in_frame and instruction.op != machine.LIFETIME_END) or instruction.care == machine.CALL:
        _require(active & frame == frame, block, "the frame is used before it is set up")
    return active


def _require(holds: bool, block: MachineBlock, fault: str) -> None:
    if not holds:
        raise VerificationError(f"block {block.number}: {fault}")
