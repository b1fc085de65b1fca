"""Whole-program passes on mypyc's finished IR. mypyc looks at one function at a time, and must assume the worst of the rest."""

from mypyc.ir.func_ir import FuncIR

from buildtools.optimiser.borrowing import borrow_references
from buildtools.optimiser.calls import CallGraph
from buildtools.optimiser.checks import drop_needless_checks
from buildtools.optimiser.items import separate_items
from buildtools.optimiser.tracking import untrack_tables


def optimise(functions: list[FuncIR]) -> None:
    """Rewrite all the functions of a library."""
    graph = CallGraph(functions)
    drop_needless_checks(graph)
    borrow_references(graph)
    for function in functions:
        separate_items(function)
        untrack_tables(function)
