"""Stop counting the references that a function only borrows from the heap.

mypyc counts a reference whenever a field or an item is read into a variable. That is needless if the path by which it
was read stays intact for as long as the variable is used:

    vreg = self.function.vregs[number]     # held by the fields `function` and `vregs`, and by an item
    self._enliven(vreg)                    # overwrites no such place, nor does anything that it calls
    return vreg.rank

A variable's *support* is the places on its paths, and the counted variables at which any start: arguments and
constants outlive the call. Each variable starts out as borrowed, and is counted after all if it may be used once
something has overwritten or released a part of its support.
"""

from collections import defaultdict

from mypyc.ir.func_ir import FuncIR
from mypyc.ir.ops import (
    ERR_NEVER,
    Assign,
    BasicBlock,
    Box,
    CallC,
    Cast,
    DecRef,
    GetAttr,
    GetElement,
    IncRef,
    IntOp,
    LoadAddress,
    LoadErrorValue,
    LoadLiteral,
    LoadMem,
    LoadStatic,
    Op,
    Register,
    Return,
    Value,
)
from mypyc.ir.rtypes import RVec, void_rtype

from buildtools.optimiser.calls import CallGraph, is_failure, is_generator, operations
from buildtools.optimiser.effects import Effects


def borrow_references(graph: CallGraph) -> None:
    """Rewrite every function, callees first."""
    effects = Effects(graph)
    results: dict[FuncIR | None, int] = {}
    for function in graph.functions:
        if not is_generator(function):
            borrower = _Borrower(function, graph, effects, results)
            borrower.decide()
            if (places := borrower.support_of_result()) is not None:
                results[function] = places
            borrower.rewrite()


def _is_reference(value: Value) -> bool:
    return value.type.is_refcounted and (not value.type.is_unboxed or isinstance(value.type, RVec))


def _is_constant(value: Value) -> bool:
    if type(value) is LoadErrorValue:
        return value.undefines  # which nothing reads
    return type(value) in (LoadStatic, LoadLiteral, LoadAddress, Box) and value.is_borrowed


def _table_of(address: Value) -> Value | None:
    """Return the `vec` in which an address lies, if it is plainly that of an item."""
    items = address.lhs if type(address) is IntOp else address
    return items.src if type(items) is GetElement and isinstance(items.src.type, RVec) else None


class _Support:
    """What must stay as it is for a variable to be valid."""

    def __init__(self) -> None:
        self.places = 0
        self.item_places = 0  # the same for the items of a table, which outlive an `append` to it
        self.owners: set[Value] = set()


class _Borrower:
    """The analysis of one function. `results` has the support of what a function returns, if its arguments hold that."""

    def __init__(
        self, function: FuncIR, graph: CallGraph, effects: Effects, results: dict[FuncIR | None, int]
    ) -> None:
        self._function, self._graph, self._effects, self._results = function, graph, effects, results
        self._definitions: dict[Value, list[Op]] = {
            argument: [] for argument in function.arg_regs if _is_reference(argument)
        }
        exposed = set()
        for op in operations(function):
            defined = op.dest if type(op) is Assign else op
            if _is_reference(defined):
                self._definitions.setdefault(defined, []).append(op)
            if type(op) is LoadAddress:
                exposed.add(op.src)
        self._exposed = exposed  # C code assigns these
        self._borrowed = {
            value
            for value, definitions in self._definitions.items()
            if value not in exposed and all(map(self._may_borrow, definitions))
        }
        self._supports: dict[Value, _Support] = {}

    def _may_borrow(self, op: Op) -> bool:
        if op in self._graph.callees:
            return all(callee in self._results for callee in self._graph.callees[op])
        if type(op) is LoadMem:
            return _table_of(op.src) is not None
        if type(op) is GetAttr:
            return not op.allow_error_value
        return _is_constant(op) or (type(op) in (Assign, Cast) and _is_reference(op.src))

    def decide(self) -> None:
        """Narrow the borrowed variables down to those that are valid at each use."""
        while counted := self._find_supports() or self._find_stale():
            self._borrowed -= counted

    def _find_supports(self) -> set[Value]:
        """Work out the supports, and return the variables that have none."""
        supports = self._supports = {value: _Support() for value in self._borrowed}
        definitions = [
            (value, op) for value, ops in self._definitions.items() if value in supports for op in ops
        ]
        unsupported, before = set(), None
        while before != (now := [(s.places, s.item_places, len(s.owners)) for s in supports.values()]):
            before = now
            unsupported |= {value for value, op in definitions if not self._extend(supports[value], op)}
        return unsupported

    def _extend(self, support: _Support, op: Op) -> bool:
        """Add what one definition rests on, or return False if it cannot be borrowed."""
        kind = type(op)
        if op in self._graph.callees:
            for callee in self._graph.callees[op]:
                support.places |= self._results[callee]
            return all(self._rest_on(support, source) for source in op.sources() if source.type.is_refcounted)
        if kind is GetAttr:
            places, item_places = self._effects.field(op)
            support.places |= places
            support.item_places |= item_places
            return self._rest_on(support, op.obj)
        if kind is LoadMem:
            support.places |= self._effects.items(op.type)
            if (table := self._supports.get(_table_of(op.src))) is None:
                return self._rest_on(support, _table_of(op.src))
            support.places |= table.item_places
            support.item_places |= support.places
            support.owners |= table.owners
        elif kind is Assign or kind is Cast:
            if (source := self._supports.get(op.src)) is None:
                return op.is_borrowed and self._rest_on(support, op.src)  # or else it takes over the count
            support.places |= source.places
            support.item_places |= source.item_places
            support.owners |= source.owners
        return True

    def _rest_on(self, support: _Support, holder: Value) -> bool:
        if (held := self._supports.get(holder)) is not None:
            support.places |= held.places
            support.item_places |= held.places
            support.owners |= held.owners
            return True
        support.owners.add(holder)
        is_counted = type(holder) is Register or not holder.is_borrowed
        return is_counted and holder in self._definitions and holder not in self._exposed

    def _find_stale(self) -> set[Value]:
        """Return the variables that may be used after their support has gone. Sets of variables are integers here."""
        at_risk = [value for value, support in self._supports.items() if support.places or support.owners]
        if not at_risk:
            return set()
        bits = {value: 1 << index for index, value in enumerate(at_risk)}
        steps = self._steps(bits)
        stale: dict[BasicBlock, int] = dict.fromkeys(steps, 0)
        misused, pending = 0, list(reversed(steps))
        while pending:
            block = pending.pop()
            now = stale[block]
            for lost, used, defined in steps[block]:
                now |= lost
                misused |= now & used
                now &= ~defined
            for target in block.terminator.targets():
                if now & ~stale[target]:
                    stale[target] |= now
                    pending.append(target)
        return {value for value, bit in bits.items() if misused & bit}

    def _steps(self, bits: dict[Value, int]) -> dict[BasicBlock, list[tuple[int, int, int]]]:
        """Return each block as steps that first make variables stale, then use some, and then define one."""
        owned: dict[Value, int] = defaultdict(int)
        for value, bit in bits.items():
            for owner in self._supports[value].owners:
                owned[owner] |= bit
        supported = {0: 0}
        succeeding, steps = self._effects.succeeding[self._function], {}
        for block in self._function.blocks:
            found = steps[block] = []
            released = 0  # a run of releases has no order
            for op in block.ops:
                if type(op) is DecRef:
                    found.append((0, bits.get(op.src, 0), 0))
                    released |= owned.get(op.src, 0)
                    continue
                places = self._effects.of(op, block in succeeding)
                if places not in supported:
                    supported[places] = sum(
                        bits[value] for value in bits if self._supports[value].places & places
                    )
                defined = op.dest if type(op) is Assign else op
                lost = supported[places] | released
                used = sum({bits.get(source, 0) for source in op.sources()})
                stolen = op.stolen()
                if stolen:  # it is counted first, so only the other operands must outlast the operation
                    found.append((released, used, 0))
                    used = sum(
                        {
                            bits.get(source, 0)
                            for source in op.sources()
                            if stolen.count(source) < op.sources().count(source)
                        }
                    )
                    for source in stolen:
                        lost |= owned.get(source, 0)
                lost |= owned.get(defined, 0)
                released = 0
                if lost or used or defined in bits:
                    found.append((lost, used, bits.get(defined, 0)))
        return steps

    def support_of_result(self) -> int | None:
        """Return the places by which the arguments hold the result, or None if they may not."""
        places = 0
        for block in self._function.blocks:
            if type(end := block.terminator) is Return and not is_failure(block):
                support = self._supports.get(end.value)
                if support is None or support.owners or end.value.type.is_unboxed:
                    return None
                places |= support.places
        return None if self._function.ret_type.is_unboxed else places

    def rewrite(self) -> None:
        """Count a borrowed reference only where it is handed on."""
        borrowed = self._borrowed
        for block in self._function.blocks:
            ops: list[Op] = []
            for op in block.ops:
                if type(op) in (IncRef, DecRef) and op.src in borrowed:
                    continue
                defined = op.dest if type(op) is Assign else op
                if defined not in borrowed:
                    ops += [
                        IncRef(value)
                        for value in op.stolen()
                        if value in borrowed and type(value) is not LoadErrorValue
                    ]
                ops.append(op)
                if op in borrowed and op in self._graph.callees:
                    ops.append(CallC("borrow_result", [op], void_rtype, False, False, ERR_NEVER, op.line))
                elif op in borrowed:
                    op.is_borrowed = True
            block.ops = ops
