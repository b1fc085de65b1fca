"""Turn an invoke of an intrinsic that does nothing into a jump, before the rest of legalisation.

    invoke void @llvm.donothing() to label %next unwind label %pad   ->   br label %next

LLVM allows only these to be invoked, besides those of coroutines, patch points and WebAssembly, which are refused.
"""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.flow import flow_graph
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.types import VOID
from bitmill.ir.values import Value
from bitmill.support.tables import NO_IDS

_NO_OPS: Final = (
    b"llvm.donothing",
    b"llvm.seh.scope.begin",
    b"llvm.seh.scope.end",
    b"llvm.seh.try.begin",
    b"llvm.seh.try.end",
)


def find_no_ops(module: Module) -> set[int]:
    """Return the globals that are such intrinsics. Most modules have none."""
    return {symbol.index for symbol in module.globals if not symbol.defined and symbol.name in _NO_OPS}


def drop_invokes(function: Function, no_ops: set[int]) -> None:
    """Replace the invokes of these globals, and bring the phis, the order and the dominators up to date."""
    values = function.values
    lost_sources: dict[int, set[int]] = {}  # by landing pad
    for number in function.order:
        block = function.blocks[number]
        last = block.instructions[len(block.instructions) - 1]
        invoke = values[last]
        if invoke.op == op.INVOKE and invoke.type is VOID:
            callee = values[invoke.a]
            if callee.op == op.SYMBOL and callee.aux in no_ops:
                lost_sources.setdefault(block.successors[1], set()).add(number)
                values[last] = Value(op.JUMP, VOID)
                block.successors, block.weights = block.successors[:1], NO_IDS
    if not lost_sources:
        return
    for pad, sources in lost_sources.items():
        for identity in function.blocks[pad].instructions:
            if values[identity].op == op.PHI:
                _drop_inputs(values[identity], sources)
    graph = flow_graph(function)
    function.order = graph.order
    for number in range(graph.count):
        function.blocks[number].dominator = graph.dominators[number]


def _drop_inputs(phi: Value, sources: set[int]) -> None:
    kept = [position for position in range(len(phi.args)) if phi.numbers[position] not in sources]
    phi.args = vec[i64]([phi.args[position] for position in kept])
    phi.numbers = vec[i64]([phi.numbers[position] for position in kept])
