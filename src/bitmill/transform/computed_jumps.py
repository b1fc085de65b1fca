"""Make each block the target of at most one computed jump, by one edge, so that all edges can be split.

A block's address is then that of the edge into it. Jumps with the same targets become plain jumps to one new
block, which has a phi for the address and one for each phi of the targets. Tail duplication copies it back.
"""

from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.ir.types import PTR, VOID
from bitmill.support.tables import NONE, table_of


def merge_computed_jumps(function: Function) -> None:
    """Rewrite the INDIRECT_BRANCH instructions, and give them their `numbers`."""
    graph = function.graph
    groups: dict[frozenset[int], list[Block]] = {}
    for number in range(graph.block_count):
        block = graph.blocks[number]
        if block.rank != NONE and function.terminator(block).op == op.INDIRECT_BRANCH:
            if block.successor_count:
                groups.setdefault(frozenset(_ports(block)), []).append(block)
            else:
                function.end_with(block, function.new(op.UNREACHABLE, VOID))
    if sum([len(targets) for targets in groups]) > len({target for targets in groups for target in targets}):
        raise unsupported("a computed goto (indirectbr) that shares only some of its targets with another")
    for targets, sources in groups.items():
        dispatch = sources[0] if len(sources) == 1 else _merge(function, sources, sorted(targets))
        ports = _ports(dispatch)
        graph.unlink_successors(dispatch)
        dispatch.is_profiled = False
        for target, port in ports.items():
            graph.link(dispatch, graph.blocks[target], port)
        function.terminator(dispatch).numbers = table_of(list(ports))


def _ports(block: Block) -> dict[int, int]:
    """Return the port by which a block enters each of its successors."""
    return {edge.target.number: edge.port for edge in block.outgoing()}


def _merge(function: Function, sources: list[Block], targets: list[int]) -> Block:
    graph = function.graph
    dispatch = function.new_block(graph.entry)
    function.location = function.terminator(sources[0]).location
    ports = [_ports(source) for source in sources]
    for number in targets:
        edge = graph.link(dispatch, graph.blocks[number])
        phi = function.values[edge.target.first]
        while phi.op == op.PHI:
            early = function.new(op.PHI, phi.type)
            function.link(dispatch, early)
            for index in range(len(sources)):
                function.set_input(early, index, phi.args[ports[index][number]])
            function.set_input(phi, edge.port, early.id)
            phi = function.values[phi.next]
    address = function.new(op.PHI, PTR)
    function.link(dispatch, address)
    for source in sources:
        graph.unlink_successors(source)
        function.set_input(address, graph.link(source, dispatch).port, function.terminator(source).a)
        function.end_with(source, function.new(op.JUMP, VOID))
    function.insert(dispatch, function.new(op.INDIRECT_BRANCH, VOID, address.id))
    return dispatch
