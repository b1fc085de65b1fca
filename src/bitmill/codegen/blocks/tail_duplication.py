"""Replace a jump to a short return, or to a computed jump, by a copy of it.

    a: x; jump r       r: pop; ret       =>       a: x; pop; ret

Each copy of a computed jump has its own history in the branch predictor. It has no edges of its own: it keeps
the one to the original, which therefore stays.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir.graph import Block, Edge
from bitmill.mir.function import JUMPS, LEAVES, MachineBlock, MachineFunction
from bitmill.mir.instruction import CALL
from bitmill.mir.opcodes import ASSEMBLY, BOUNDARY

_LONGEST_RETURN: Final = 9  # instructions
_INSTRUCTION_COST: Final = 0.125  # the executions of a jump that one more instruction must save
_SHORT_DISPATCH: Final = 20


def duplicate_tails(function: MachineFunction) -> None:
    """Run on a function that has no silent instructions."""
    graph = function.graph
    for number in range(graph.block_count):
        block = graph.blocks[number]
        if block.predecessor_count == 0:
            continue
        if function.code(block).exit == LEAVES:
            _copy_return(function, block)
        elif len(function.code(block).labels) and not function.optimize_for_size:
            for copy in _copy_computed_jump(function, block):
                _copy_computed_jump(function, copy)  # a block that has taken one may itself be jumped to
    graph.update_order()


def _size(code: MachineBlock, is_return: bool) -> i64:
    """Count a block's instructions, or return more than any limit if it is not to be copied."""
    size: i64 = 0
    instruction = code.boundary.next
    while instruction.op != BOUNDARY and size <= _SHORT_DISPATCH:
        # Assembly may define a label, and beside a call a jump costs next to nothing.
        if instruction.op == ASSEMBLY or (
            instruction.kind == CALL if is_return else instruction.is_frame_code()
        ):
            return _SHORT_DISPATCH + 1
        size += 1
        instruction = instruction.next
    return size


def _copy_return(function: MachineFunction, block: Block) -> None:
    """The hottest edge is left alone unless the return is a single instruction, since it will fall through."""
    size = _size(function.code(block), True)
    if size > _LONGEST_RETURN:
        return
    hottest, edge = block.hottest_entrance(), block.first_in
    while edge is not None:
        following = edge.next_in
        pays = edge.frequency >= _INSTRUCTION_COST * float(size) and not function.optimize_for_size
        if function.code(edge.source).exit == JUMPS and (size == 1 or (pays and edge is not hottest)):
            _append_copy(function, edge)
            function.graph.unlink_successors(edge.source)
        edge = following
    if block.predecessor_count == 0:
        function.graph.remove(block)


def _copy_computed_jump(function: MachineFunction, block: Block) -> list[Block]:
    if _size(function.code(block), False) > _SHORT_DISPATCH:
        return []
    edges = [edge for edge in block.incoming() if function.code(edge.source).exit == JUMPS]
    for edge in edges:
        _append_copy(function, edge)
    return [edge.source for edge in edges]


def _append_copy(function: MachineFunction, edge: Edge) -> None:
    source, target = function.code(edge.source), function.code(edge.target)
    instruction = target.boundary.next
    while instruction.op != BOUNDARY:
        source.terminator = function.duplicate(instruction, source.boundary)
        instruction = instruction.next
    source.exit, source.active_on_exit = target.exit, target.active_on_exit
    edge.target.frequency = max(edge.target.frequency - edge.source.frequency, 0.0)
