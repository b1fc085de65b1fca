"""Check the stack protector's canary wherever the frame is left: before returns, tail calls and marked jumps."""

from typing import Final

from bitmill.ir import opcodes as op
from bitmill.ir.attributes import EMPTY_LIST
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.ir.types import PTR, VOID
from bitmill.support.tables import NO_IDS, NONE

_FAIL: Final = b"__stack_chk_fail"


def insert_stack_checks(function: Function) -> None:
    """Run on a function that has a canary."""
    graph = function.graph
    blocks = [
        graph.blocks[number] for number in range(graph.block_count) if graph.blocks[number].rank != NONE
    ]
    failure = _failure_block(function)
    for block in blocks:
        terminator = function.terminator(block)
        if terminator.op == op.RETURN:
            _split_off_exit(function, block)
        elif terminator.op != op.JUMP or not terminator.imm:
            continue
        function.end_with(block, function.new(op.CHECK_GUARD, VOID))
        graph.link(block, failure)
        graph.swap_successors(block)


def _failure_block(function: Function) -> Block:
    block, callee = function.new_block(function.graph.entry), Constant(op.RUNTIME_SYMBOL, PTR)
    callee.data = _FAIL
    function.location = NONE
    call = function.new(op.CALL, VOID, function.enter(callee).id)
    call.attributes, call.results = EMPTY_LIST, NO_IDS
    function.insert(block, call)
    function.insert(block, function.new(op.UNREACHABLE, VOID))
    return block


def _split_off_exit(function: Function, block: Block) -> None:
    """A call marked `tail` does not touch the frame, so it may follow the check even if it stays a call."""
    call, exit = function.last_tail_call(block), function.new_block(block)
    id = block.last if call == NONE else call
    function.location = function.values[id].location
    while id != NONE:
        value = function.values[id]
        id = value.next
        function.unlink(value)
        function.link(exit, value)
    function.insert(block, function.new(op.JUMP, VOID))
    function.graph.link(block, exit)
