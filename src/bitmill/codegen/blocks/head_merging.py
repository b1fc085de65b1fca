"""Do the moves with which both arms of a branch begin once, before the branch.

The allocator gives each edge its own moves, so those after a call often reload the same values.

    a: cmp; branch b, c      b: x = s; y = t; ...      c: y = t; ...      =>      a: y = t; cmp; branch b, c
"""

from bitmill.codegen.blocks.jump_threading import bypass_if_empty
from bitmill.codegen.blocks.moves import FARTHEST, is_move, may_pass
from bitmill.ir.graph import Block
from bitmill.mir.function import MachineBlock, MachineFunction
from bitmill.mir.instruction import Instruction
from bitmill.mir.opcodes import COMPARES


def merge_heads(function: MachineFunction, block: Block) -> None:
    """Run on a block that branches."""
    one, other = block.first_edge.target, block.last_edge.target
    if one.predecessor_count != 1 or other.predecessor_count != 1:
        return
    code, first, second = function.code(block), function.code(one), function.code(other)
    move = first.boundary.next
    if not is_move(move) or not is_move(second.boundary.next):
        return
    anchor = code.terminator
    if anchor.previous.op & COMPARES and not function.registers_written(anchor.previous):
        anchor = anchor.previous  # so that the processor can still fuse the two
    for _step in range(2 * FARTHEST):
        if not is_move(move):
            break
        following, twin = move.next, _twin(move, second)
        if (
            twin is not None
            and _may_lead(function, move, first)
            and _may_lead(function, twin, second)
            and may_pass(function, move, code.terminator, code.boundary)
        ):
            anchor = anchor if may_pass(function, move, anchor, code.terminator) else code.terminator
            twin.unlink()
            function.lift(move, anchor)
            twin.location = move.location
            function.note_duplicate(move, twin)
            first.live_registers |= function.registers_written(move)
            second.live_registers |= function.registers_written(move)
        move = following
    bypass_if_empty(function, one)
    bypass_if_empty(function, other)


def _may_lead(function: MachineFunction, move: Instruction, code: MachineBlock) -> bool:
    return may_pass(function, move, code.boundary.next, move)


def _twin(move: Instruction, code: MachineBlock) -> Instruction | None:
    twin = code.boundary.next
    for _step in range(FARTHEST):
        if not is_move(twin):
            break
        if twin.does_the_same_as(move):
            return twin
        twin = twin.next
    return None
