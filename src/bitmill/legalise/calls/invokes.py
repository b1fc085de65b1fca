"""Turn an invoke of an intrinsic that does nothing into a jump, before the rest of legalisation.

    invoke void @llvm.donothing() to label %next unwind label %pad   ->   br label %next

LLVM allows only these to be invoked, besides those of coroutines, patch points and WebAssembly, which are refused.
"""

from typing import Final

from bitmill.ir import opcodes as op
from bitmill.ir.dominators import Dominators
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.types import VOID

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
    """Replace the invokes of these globals, and bring the order and the dominators up to date."""
    has_changed = False
    for block in function.graph.order:
        invoke = function.terminator(block)
        if invoke.op == op.INVOKE and invoke.type is VOID:
            callee = function.values[invoke.a]
            if callee.op == op.SYMBOL and callee.aux in no_ops:
                function.unlink(invoke)
                function.location = invoke.location
                function.link(block, function.new(op.JUMP, VOID))
                function.clear_inputs(block.last_edge)
                function.graph.keep_only(block.first_edge)
                has_changed = True
    if has_changed:
        Dominators().find(function.graph)
