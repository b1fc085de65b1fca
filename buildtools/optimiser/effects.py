"""Find which references each operation may overwrite, itself or in what it calls.

A *place* is every field of one name and type, or every item of the tables of one type, and a set of places is an
integer. A table in a field has a second place, for what it holds: `self.rows = append(self.rows, row)` may free the
table, but keeps its items.

Three things are taken to overwrite nothing that a caller is still using: code that can only go on to raise, a
finaliser, and the hashing or comparing that a container does.
"""

import re
from collections import defaultdict

from mypyc.ir.func_ir import FuncIR
from mypyc.ir.ops import BasicBlock, CallC, GetAttr, Op, Return, SetAttr, SetMem
from mypyc.ir.rtypes import RType, RVec

from buildtools.optimiser.calls import UNKNOWN, CallGraph, is_failure, is_generator

EVERYWHERE = -1

# The functions of Python, mypyc and librt that run none of our code. Any other may run all of it.
_CONTAINED = re.compile(
    r"CPy(Tagged|Int\d|UInt\d|Long|Float|Bytes(?!_Join)|Str_|SequenceTuple_|Tuple_|_NoErrOccurred|Sequence_(Multiply|CheckUnpack))"
    r"|C?Py(List_(?!Extend|Sort)|Dict_(?!Update|From|Merge)|Set_(Add|Contains))|PyErr_Occurred|PyTuple_New|PyLong_"
    r"|Vec\w+Api\.(alloc|append|slice)|LibRTStrings_|fabs|sqrt"
)
_CATCH = "CPy_CatchError"


class Effects:
    """What the operations of a whole library overwrite."""

    def __init__(self, graph: CallGraph) -> None:
        self._graph = graph
        self._places: dict[tuple[str, ...], int] = defaultdict(lambda: 1 << len(self._places))
        self._of_function: dict[FuncIR | None, int] = dict.fromkeys(graph.functions, 0) | {
            UNKNOWN: EVERYWHERE
        }
        self.succeeding = {function: _succeeding_blocks(function) for function in graph.functions}
        callees: dict[FuncIR, set[FuncIR | None]] = defaultdict(set)
        for function, blocks in self.succeeding.items():
            for op in (op for block in blocks for op in block.ops):
                self._of_function[function] |= self._direct(op)
                callees[function].update(graph.callees.get(op, ()))
        before = None
        while before != self._of_function:
            before = self._of_function.copy()
            for function, called in callees.items():
                for callee in called:
                    self._of_function[function] |= self._of_function[callee]

    def of(self, op: Op, may_succeed: bool) -> int:
        """Return the places that an operation may overwrite, given whether its function can still return normally."""
        if not may_succeed and (
            op in self._graph.callees or (type(op) is CallC and op.function_name != _CATCH)
        ):
            return 0
        places = self._direct(op)
        for callee in self._graph.callees.get(op, ()):
            places |= self._of_function[callee]
        return places

    def field(self, load: GetAttr) -> tuple[int, int]:
        """Return the places that hold the value of a field, and that hold its items if it is a table."""
        if load.class_type.class_ir.is_final_attr(load.attr):
            return 0, 0
        key = load.attr, str(load.type)
        return self._places[key], self._places[*key, "items"]

    def items(self, type: RType) -> int:
        """Return the place of the items of a type."""
        return self._places[str(type),]

    def _direct(self, op: Op) -> int:
        kind = type(op)
        if kind is SetAttr and op.src.type.is_refcounted and not op.is_init and not op.is_propset:
            key = op.attr, str(op.class_type.attr_type(op.attr))
            return self._places[key] | (0 if _is_appended(op) else self._places[*key, "items"])
        if kind is SetMem and op.dest_type.is_refcounted:
            return self.items(op.dest_type)
        if kind is CallC and op.function_name == "VecTApi.append" and type(op.args[0]) is not GetAttr:
            return self.items(op.type.item_type)  # a longer table may share the memory
        return EVERYWHERE if kind is CallC and not _CONTAINED.match(op.function_name) else 0


def _is_appended(store: SetAttr) -> bool:
    """Whether a store has the form `x.field = append(x.field, item)`."""
    call = store.src
    if not (
        isinstance(call.type, RVec) and isinstance(call, CallC) and call.function_name.endswith(".append")
    ):
        return False
    return isinstance(old := call.args[0], GetAttr) and old.obj is store.obj and old.attr == store.attr


def _succeeding_blocks(function: FuncIR) -> set[BasicBlock]:
    """Return the blocks from which a function may return without an exception."""
    if is_generator(function):
        return set(function.blocks)
    sources = defaultdict(list)
    for block in function.blocks:
        for target in block.terminator.targets():
            sources[target].append(block)
    found: set[BasicBlock] = set()
    pending = [
        block for block in function.blocks if type(block.terminator) is Return and not is_failure(block)
    ]
    while pending:
        if (block := pending.pop()) not in found:
            found.add(block)
            pending += sources[block]
    return found
