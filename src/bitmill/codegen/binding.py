"""Decide how code reaches a symbol: directly, or through the dynamic linker's tables."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import module as ir
from bitmill.ir.module import Global, Module

# What the code is for.
OBJECT: Final = 0  # may be linked into anything
EXECUTABLE: Final = 1
SHARED_LIBRARY: Final = 2


def is_emitted(symbol: Global) -> bool:
    """Whether the output holds a definition of the symbol."""
    return symbol.defined and symbol.linkage != ir.AVAILABLE_EXTERNALLY


def binds_locally(symbol: Global, output: i64) -> bool:
    """Whether the symbol's distance from the code is known once the output is linked.

    `dso_local` on a declaration is not trusted: bitcode made without -fPIC sets it even on `stdout`.
    Nor is it on a variable that a shared library exports: a program that uses the variable gets a copy of it,
    which the library must use too.
    """
    if symbol.kind == ir.IFUNC or symbol.linkage == ir.EXTERNAL_WEAK or symbol.is_large:
        return False
    if symbol.visibility == ir.HIDDEN or symbol.linkage in (ir.INTERNAL, ir.PRIVATE):
        return True
    if not is_emitted(symbol):
        return False
    if output == SHARED_LIBRARY and symbol.kind != ir.FUNCTION:
        return symbol.visibility == ir.PROTECTED
    return symbol.dso_local or output == EXECUTABLE


def thread_local_model(symbol: Global, module: Module, output: i64) -> i64:
    """Return the fastest access model that is right for the output."""
    if is_for_executable(module, output):
        return ir.LOCAL_EXEC if is_emitted(symbol) else ir.INITIAL_EXEC
    if symbol.thread_local == ir.LOCAL_EXEC and output == OBJECT:
        return ir.LOCAL_EXEC
    return ir.INITIAL_EXEC if symbol.thread_local >= ir.INITIAL_EXEC else ir.GENERAL_DYNAMIC


def is_for_executable(module: Module, output: i64) -> bool:
    """Whether the code is sure not to end up in a shared library."""
    return output == EXECUTABLE or (output == OBJECT and module.flags.get(b"PIE Level", 0) != 0)
