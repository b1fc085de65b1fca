"""Replace a jump to a short return, or to a computed jump, by a copy of it.

    a: x; jump r       r: pop; ret       =>       a: x; pop; ret

Each copy of a computed jump has its own history in the branch predictor. It has no edges of its own: it keeps
the one to the original, which therefore stays.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.blocks.jump_threading import is_present
from bitmill.ir.graph import Block, Edge
from bitmill.mir.function import JUMPS, LEAVES, MachineBlock, MachineFunction
from bitmill.mir.opcodes import ASSEMBLY, BOUNDARY

_SHORT_RETURN: Final = 2  # instructions that are no larger than a jump to them
_HOT_RETURN: Final = 9  # instructions worth copying on a path that is often taken
_OFTEN: Final = 0.2
_SHORT_DISPATCH: Final = 20


def duplicate_tails(function: MachineFunction) -> None:
    """Run on a function that has no silent instructions."""
    graph = function.graph
    for number in range(graph.block_count):
        block = graph.blocks[number]
        if is_present(block) and function.code(block).exit == LEAVES:
            _copy_return(function, block)
        elif is_present(block) and len(function.code(block).labels) and not function.optimize_for_size:
            for copy in _copy_computed_jump(function, block):
                _copy_computed_jump(function, copy)  # a block that has taken one may itself be jumped to
    graph.update_order()


def _size(code: MachineBlock, allows_frame_code: bool) -> i64:
    """Count a block's instructions, or return more than any limit if it cannot be copied."""
    size: i64 = 0
    instruction = code.boundary.next
    while instruction.op != BOUNDARY and size <= _SHORT_DISPATCH:
        # Assembly may define a label.
        is_unique = instruction.op == ASSEMBLY or (instruction.is_frame_code() and not allows_frame_code)
        size += _SHORT_DISPATCH + 1 if is_unique else 1
        instruction = instruction.next
    return size


def _copy_return(function: MachineFunction, block: Block) -> None:
    """The hottest edge is left alone unless the return is very short, since it will fall through."""
    size = _size(function.code(block), True)
    if size > _HOT_RETURN or block.number == 0:
        return
    edges = block.incoming()
    hottest = edges[0]
    for edge in edges:
        if edge.frequency >= hottest.frequency:
            hottest = edge
    for edge in edges:
        is_hot = edge.frequency >= _OFTEN and edge is not hottest and not function.optimize_for_size
        if function.code(edge.source).exit == JUMPS and (size <= _SHORT_RETURN or is_hot):
            _append_copy(function, edge)
            function.graph.unlink_successors(edge.source)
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
