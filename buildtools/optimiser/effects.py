"""Find which references each operation may overwrite, itself or in what it calls.

A *place* is every field of one name and type, or every item of the tables of one type, and a set of places is an
integer. A table in a field has a second place, for what it holds: `self.rows = append(self.rows, row)` may free the
table, but keeps its items.

Four things are taken to overwrite nothing that a caller is still using: code that can only go on to raise, a
finaliser, the import of a compiled module, and the hashing or comparing that a container does.
"""

import re
from collections import defaultdict

from mypyc.ir.func_ir import FuncIR
from mypyc.ir.ops import (
    AssignMulti,
    BasicBlock,
    Box,
    CallC,
    GetAttr,
    Integer,
    LoadAddress,
    LoadLiteral,
    LoadStatic,
    Op,
    Return,
    SetAttr,
    SetMem,
    Value,
)
from mypyc.ir.rtypes import RType, RUnion, RVec

from buildtools.optimiser.calls import UNKNOWN, CallGraph, is_failure, is_generator, operations

EVERYWHERE = -1

# The functions of Python, mypyc and librt that run none of our code. Any other may run all of it.
_CONTAINED = re.compile(
    r"CPy(Tagged|Int\d|UInt\d|Long|Float|Bytes(?!_Join)|Str_|SequenceTuple_|Tuple_|_NoErrOccurred|Sequence_(Multiply|CheckUnpack))"
    r"|C?Py(List_(?!Extend|Sort)|Dict_(?!Update|From|Merge)|Set_(Add|Contains))|PyErr_Occurred|PyTuple_New|PyLong_"
    r"|Vec\w+Api\.(alloc|append|slice)|LibRTStrings_|fabs|sqrt|CPy_Decode|CPyImport_(IsInitialized|ImportNative|GetNativeAttrs)|PyImport_GetModuleDict"
)
# Nor do these, if all that they are given is built-in data.
_GENERIC = re.compile(r"C?Py(Object|Number|Sequence|Iter|Slice|List|Set|Dict|Bytes|Unicode)_")
_DATA = {
    f"builtins.{name}" for name in ("bytes", "bytearray", "str", "list", "dict", "set", "frozenset", "tuple")
}
_PURE_BUILT_INS = ("all", "any", "max", "min", "sorted", "sum")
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
        self._arrays = {
            op.dest: op.src
            for function in graph.functions
            for op in operations(function)
            if type(op) is AssignMulti
        }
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
        if (
            kind is not CallC
            or _CONTAINED.match(op.function_name)
            or (op.function_name == "CPyObject_GetAttr" and self._is_data(op))
        ):
            return 0
        return 0 if _GENERIC.match(op.function_name) and all(map(self._is_data, op.args)) else EVERYWHERE

    def _is_data(self, value: Value) -> bool:
        """Whether a value is built-in data, or else a built-in class, a method of one, an iterator or a slice."""
        if type(value) is LoadAddress:
            arguments = self._arrays.get(value.src)
            return isinstance(value.src, str) if arguments is None else all(map(self._is_data, arguments))
        if type(value) is CallC and value.function_name in (
            "CPyObject_GetAttr",
            "PyObject_GetIter",
            "PySlice_New",
        ):
            match value.args:
                case [LoadStatic(identifier="builtins"), LoadLiteral() as name]:
                    return name.value in _PURE_BUILT_INS
            return all(map(self._is_data, value.args))
        types = value.type.items if isinstance(value.type, RUnion) else [value.type]
        return type(value) in (Box, LoadLiteral, Integer) or all(
            one.is_unboxed or one.name in _DATA for one in types
        )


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
