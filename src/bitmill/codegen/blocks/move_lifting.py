"""Do a likely edge's only move before the comparison that leads to it, if the other edge does not mind.

It saves a jump:

    a: cmp; branch b, c      b: x = y; jump d       =>      a: x = y; cmp; branch d, c

The moves that both edges have go there first: see `head_merging`.
"""

from typing import Final

from bitmill.codegen.blocks.head_merging import merge_heads
from bitmill.codegen.blocks.jump_threading import bypass_if_empty
from bitmill.ir.graph import Edge
from bitmill.mir.function import BRANCHES, JUMPS, MachineBlock, MachineFunction
from bitmill.mir.instruction import PLAIN, REMATERIALISATION, Instruction
from bitmill.mir.opcodes import BOUNDARY, COPY, MOVE
from bitmill.support.bits import bit
from bitmill.support.tables import NONE

_LIKELY: Final = 0.3


def lift_moves(function: MachineFunction) -> None:
    """Run on a function that has no silent instructions."""
    for block in function.graph.order:
        if block.successor_count != 2 or function.code(block).exit != BRANCHES:
            continue
        merge_heads(function, block)
        if not _lift(function, block.first_edge, block.last_edge):
            _lift(function, block.last_edge, block.first_edge)


def _lift(function: MachineFunction, edge: Edge, other: Edge) -> bool:
    if edge.target.predecessor_count != 1 or edge.frequency < _LIKELY * edge.source.frequency:
        return False
    source, target = function.code(edge.source), function.code(edge.target)
    move = target.boundary.next
    if target.exit != JUMPS or move.next.op != BOUNDARY or not _is_move(move):
        return False
    if function.code(other.target).live_registers & bit(move.dst) or target.active_on_entry != source.active:
        return False
    if not bit(move.dst) & (function.registers.volatile & source.used_registers | source.active):
        return False
    anchor = _place_for(function, source, move)
    if anchor is None:
        return False
    function.lift(move, anchor)
    bypass_if_empty(function, edge.target)
    return True


def _is_move(instruction: Instruction) -> bool:
    if instruction.kind == REMATERIALISATION:
        return instruction.slot == NONE
    return instruction.op == MOVE or instruction.op == COPY


def _place_for(function: MachineFunction, code: MachineBlock, move: Instruction) -> Instruction | None:
    """Return the first of a block's last two instructions, if a move may pass both."""
    first = code.terminator if code.terminator.previous.op == BOUNDARY else code.terminator.previous
    passed = first
    while passed.op != BOUNDARY:
        if passed.kind != PLAIN or function.registers_written(passed) or passed.mentions(move.dst):
            return None
        passed = passed.next
    return first
