"""Drop the tests for errors that cannot happen."""

from mypyc.analysis.dataflow import cleanup_cfg
from mypyc.common import TOP_LEVEL_NAME
from mypyc.ir.func_ir import FuncIR
from mypyc.ir.ops import (
    NAMESPACE_STATIC,
    BasicBlock,
    Branch,
    Call,
    CallC,
    ComparisonOp,
    Goto,
    LoadStatic,
    Op,
)

from buildtools.optimiser.calls import CallGraph, is_failure, is_generator


def drop_needless_checks(graph: CallGraph) -> None:
    """A call of a function that never raises needs no test, and nor does a `Final` once its module has run."""
    infallible: set[FuncIR | None] = set()

    def succeeds(op: Op) -> bool:
        if isinstance(op, Call) and op.fn.fullname != (graph.callees[op][0] or op.fn).fullname:
            return False  # a constructor allocates
        return op in graph.callees and infallible.issuperset(graph.callees[op])

    for function in graph.functions:
        for block in function.blocks:
            tested = _tested(block)
            is_final = isinstance(tested, LoadStatic) and tested.namespace == NAMESPACE_STATIC
            if tested and (succeeds(tested) or (is_final and function.name != TOP_LEVEL_NAME)):
                block.ops[-1] = Goto(block.terminator.false)
        cleanup_cfg(function.blocks)
        if not is_generator(function) and not any(map(is_failure, function.blocks)):
            infallible.add(function)


def _tested(block: BasicBlock) -> Op | None:
    """Return the operation for whose failure a block ends by testing."""
    branch = block.terminator
    if not isinstance(branch, Branch) or branch.negated or not isinstance(branch.value, Op):
        return None
    if branch.op == Branch.IS_ERROR:
        return branch.value
    # Where the value that stands for an error is also a number, Python is asked which it is.
    question = branch.true.ops[0]
    if isinstance(branch.value, ComparisonOp) and isinstance(question, CallC):
        is_asked = question.function_name == "PyErr_Occurred" and isinstance(branch.value.lhs, Op)
        return branch.value.lhs if is_asked and branch.rare else None
    return None
