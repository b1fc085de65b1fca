"""The call graph of the compiled functions."""

from mypyc.ir.class_ir import ClassIR
from mypyc.ir.func_ir import FuncIR
from mypyc.ir.ops import BasicBlock, Call, GetAttr, LoadErrorValue, MethodCall, Op, Return, SetAttr

UNKNOWN = None  # stands for code that is not in the library


class CallGraph:
    """Knows what each operation may call. Classes have no subclasses outside the library, unless they say so."""

    def __init__(self, functions: list[FuncIR]) -> None:
        self._by_name = {function.decl.fullname: function for function in functions}
        self._overrides: dict[tuple[ClassIR, str], list[FuncIR | None]] = {}
        self.callees: dict[Op, list[FuncIR | None]] = {}  # of each operation that is a call
        self.functions: list[FuncIR] = []  # callees first, except in cycles
        seen: set[FuncIR] = set()
        for function in functions:
            self._visit(function, seen)

    def _visit(self, function: FuncIR, seen: set[FuncIR]) -> None:
        if function in seen:
            return
        seen.add(function)
        for op in operations(function):
            if callees := self._resolve(op):
                self.callees[op] = callees
                for callee in filter(None, callees):
                    self._visit(callee, seen)
        self.functions.append(function)

    def _resolve(self, op: Op) -> list[FuncIR | None]:
        kind = type(op)
        if kind is Call:
            owner = op.fn.class_name is None and op.fn.sig.ret_type
            if (record := getattr(owner, "class_ir", None)) and op.fn is record.ctor:
                initialiser = record.get_method("__init__")
                return [initialiser or UNKNOWN]
            return [self._by_name.get(op.fn.fullname, UNKNOWN)]
        if kind is MethodCall:
            return self._implementations(op.receiver_type.class_ir, op.method)
        if kind is GetAttr and op.class_type.class_ir.get_method(op.attr):
            return self._implementations(op.class_type.class_ir, op.attr)
        return [UNKNOWN] if kind is SetAttr and op.is_propset else []

    def _implementations(self, receiver: ClassIR, name: str) -> list[FuncIR | None]:
        if (receiver, name) not in self._overrides:
            subclasses = receiver.subclasses()
            methods = [record.get_method(name) for record in (receiver, *(subclasses or ()))]
            is_closed = subclasses is not None and all(methods)
            self._overrides[receiver, name] = list(dict.fromkeys(methods)) if is_closed else [UNKNOWN]
        return self._overrides[receiver, name]


def operations(function: FuncIR) -> list[Op]:
    """List a function's operations."""
    return [op for block in function.blocks for op in block.ops]


def is_failure(block: BasicBlock) -> bool:
    """Whether a block returns the value that stands for an exception."""
    return isinstance(end := block.terminator, Return) and isinstance(end.value, LoadErrorValue)


def is_generator(function: FuncIR) -> bool:
    """Whether a function resumes a generator, whose locals are fields and whose end looks like a failure."""
    return function.name == "__mypyc_generator_helper__"
