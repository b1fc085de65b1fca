"""Find the reachable blocks, their dominators and their natural loops.

Afterwards `order` has every block after all its predecessors, back edges aside, and has each loop's
blocks together. A cycle with several entries is not a loop here; it is compiled correctly but as if
it ran once.
"""

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.codegen.machine import Loop, MachineFunction
from bitmill.ir.flow import FlowGraph
from bitmill.support.tables import NO_IDS, NONE, filled


def find_loops(function: MachineFunction) -> None:
    """Set `order`, `loops`, and each block's rank, dominator, loop and predecessors."""
    graph = _flow_graph(function)
    for rank in range(len(graph.order)):
        block = function.blocks[graph.order[rank]]
        block.rank = rank
        block.dominator = graph.dominators[block.number]
    outermost = NO_IDS  # for each loop, the outermost one found so far that holds it
    rank = len(graph.order)
    while rank > 0:
        rank -= 1
        header = graph.order[rank]
        latches = NO_IDS
        for edge in range(graph.source_starts[header], graph.source_starts[header + 1]):
            if graph.dominates(header, graph.sources[edge]):
                latches = append(latches, graph.sources[edge])
        if len(latches):
            outermost = append(outermost, len(function.loops))
            _gather_loop(function, graph, header, latches, outermost)
    function.order = _keep_loops_together(function, graph.order) if len(function.loops) else graph.order
    function.link_predecessors()


def _flow_graph(function: MachineFunction) -> FlowGraph:
    starts = filled(0, len(function.blocks) + 1)
    targets = vec[i64](capacity=2 * len(function.blocks))
    for block in function.blocks:
        for successor in block.successors:
            targets = append(targets, successor)
        starts[block.number + 1] = len(targets)
    return FlowGraph(starts, targets)


def _gather_loop(
    function: MachineFunction, graph: FlowGraph, header: i64, work: vec[i64], outermost: vec[i64]
) -> None:
    """Walk back from the latches to the header, stepping over inner loops. `end` counts the blocks for now."""
    number = len(function.loops)
    loop = Loop(header)
    function.loops = append(function.loops, loop)
    function.blocks[header].loop = number
    loop.end = 1
    index: i64 = 0
    while index < len(work):
        block = function.blocks[work[index]]
        index += 1
        entrance = block.number
        if block.loop == NONE:
            block.loop = number
            loop.end += 1
        else:
            top = _find(outermost, block.loop)
            if top == number:
                continue
            inner = function.loops[top]
            inner.parent = outermost[top] = number
            loop.end += inner.end
            loop.height = max(loop.height, inner.height + 1)
            entrance = inner.header
        for edge in range(graph.source_starts[entrance], graph.source_starts[entrance + 1]):
            if graph.is_reachable(graph.sources[edge]):
                work = append(work, graph.sources[edge])


def _find(outermost: vec[i64], loop: i64) -> i64:
    while outermost[loop] != loop:
        outermost[loop] = outermost[outermost[loop]]
        loop = outermost[loop]
    return loop


def _keep_loops_together(function: MachineFunction, postorder: vec[i64]) -> vec[i64]:
    order = filled(0, len(postorder))
    outside = len(function.loops)
    next_rank = filled(0, outside + 1)  # in each loop, and outside all
    for number in postorder:
        block = function.blocks[number]
        level = outside if block.loop == NONE else block.loop
        if level != outside and function.loops[level].header == number:
            loop = function.loops[level]
            parent = outside if loop.parent == NONE else loop.parent
            loop.first = next_rank[level] = next_rank[parent]
            loop.end += loop.first
            next_rank[parent] = loop.end
        block.rank = next_rank[level]
        next_rank[level] += 1
        order[block.rank] = number
    return order
