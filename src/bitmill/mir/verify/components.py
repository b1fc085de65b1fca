"""Prove that on every path each prologue component is set up before use, once, and torn down before leaving.

The check reads the instructions themselves, not what the passes noted about blocks.
"""

from mypy_extensions import i64

from bitmill.errors import VerificationError
from bitmill.ir.graph import Block
from bitmill.mir.function import LEAVES, MachineFunction
from bitmill.mir.instruction import CALL, EPILOGUE, PROLOGUE, TRANSFER, Instruction
from bitmill.mir.opcodes import LIFETIME_END, LIFETIME_START
from bitmill.mir.operands import FOLDED, register_of
from bitmill.mir.virtual import INCOMING_SLOT
from bitmill.support.bits import bit
from bitmill.support.tables import NONE


def verify_components(function: MachineFunction, saved: i64, frame: i64) -> None:
    """Check finished code. `saved` has the registers that the caller expects back; `frame` is the frame's bit."""
    on_entry = {0: 0}
    work = [function.graph.entry]
    while work:
        block = work.pop()
        code = function.code(block)
        active: i64 = on_entry[block.number]
        _require(active == code.active_on_entry, block, "the unwind table would describe the wrong frame")
        for instruction in code.instructions():
            active = _run(function, block, instruction, active, saved, frame)
        _require(code.exit != LEAVES or not active, block, "the function is left with a component active")
        for edge in block.outgoing():
            if edge.target.number not in on_entry:
                on_entry[edge.target.number] = active
                work.append(edge.target)
            _require(on_entry[edge.target.number] == active, block, "paths with different components join")


def _run(
    function: MachineFunction, block: Block, instruction: Instruction, active: i64, saved: i64, frame: i64
) -> i64:
    if instruction.kind == PROLOGUE:
        _require(not active & instruction.components, block, "a component is set up twice")
        return active | instruction.components
    if instruction.kind == EPILOGUE:
        _require(not instruction.components & ~active, block, "an inactive component is torn down")
        return active & ~instruction.components
    used = instruction.clobbers if instruction.kind != TRANSFER else 0
    for register in (instruction.dst, instruction.a, instruction.b, instruction.base, instruction.index):
        if register != NONE:
            used |= bit(register)
    for operand in function.operands_of(instruction):
        if not operand & FOLDED:
            used |= bit(register_of(operand))
    _require(not used & saved & ~active, block, "a callee-saved register is used before it is saved")
    in_frame = instruction.slot != NONE and function.slots[instruction.slot].kind != INCOMING_SLOT
    is_marker = instruction.op == LIFETIME_START or instruction.op == LIFETIME_END
    if (in_frame and not is_marker) or instruction.kind == CALL:
        _require(active & frame == frame, block, "the frame is used before it is set up")
    return active


def _require(holds: bool, block: Block, fault: str) -> None:
    if not holds:
        raise VerificationError(f"block {block.number}: {fault}")
