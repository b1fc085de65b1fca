"""Sort a function's variables and labels into the scopes that have code, each with its bindings."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.debug.bindings import Bindings
from bitmill.codegen.debug.scopes import Scope, Scopes
from bitmill.ir import debug_nodes as di
from bitmill.ir.metadata import Metadata
from bitmill.support.pairs import PairTable
from bitmill.support.tables import NONE

_AFTER_PARAMETERS: Final = 1 << 32
_MOST_PASSED: Final = 256  # parameters, by one that is put in its place


@final
@mypyc_attr(acyclic=True)
class Variable:
    """A variable or a label, in one scope."""

    def __init__(self) -> None:
        self.node: i64 = NONE
        self.order: i64 = 0  # parameters come first, by their numbers
        self.next: i64 = NONE  # in its scope
        self.is_seen = False  # its scope has code
        self.first_binding: i64 = NONE
        self.last_binding: i64 = NONE


@final
class Variables:
    """One function's are `items[:count]`."""

    def __init__(self, bindings: Bindings, scopes: Scopes) -> None:
        self.items = vec[Variable]()
        self.count: i64 = 0
        self._bindings: Final = bindings
        self._scopes: Final = scopes
        self._known: Final = PairTable()
        self._nodes = Metadata()

    def find(self, nodes: Metadata) -> None:
        """List those that the function keeps, and those that have bindings. Its callees' others are only abstract."""
        self._nodes, self.count = nodes, 0
        self._known.clear(self._bindings.count)
        for node in nodes.members(nodes.reference(self._scopes.items[0].node, di.SUBPROGRAM_RETAINED)):
            if nodes.kind(node) == di.LOCAL_VARIABLE or nodes.kind(node) == di.LABEL:
                self._variable(node, NONE)
        for number in range(self._bindings.count):
            binding = self._bindings.items[number]
            variable = self._variable(binding.variable, binding.inlined_at)
            binding.next = NONE
            if variable.last_binding == NONE:
                variable.first_binding = number
            else:
                self._bindings.items[variable.last_binding].next = number
            variable.last_binding = number

    def _variable(self, node: i64, inlined_at: i64) -> Variable:
        number, nodes = self._known.get(node, inlined_at), self._nodes
        if number != NONE:
            return self.items[number]
        kind, number = nodes.kind(node), self.count
        if kind != di.LOCAL_VARIABLE and kind != di.LABEL:
            raise di.malformed("a debug record names no variable")
        if number == len(self.items):
            self.items = append(self.items, Variable())
        self.count += 1
        self._known.put(node, inlined_at, number)
        variable = self.items[number]
        variable.node, variable.next, variable.first_binding, variable.last_binding = node, NONE, NONE, NONE
        argument = nodes.field(node, di.LOCAL_ARGUMENT) if kind == di.LOCAL_VARIABLE else i64(0)
        variable.order = argument if argument > 0 else i64(_AFTER_PARAMETERS)
        scope = self._scopes.existing(nodes.reference(node, di.SCOPE), inlined_at)
        variable.is_seen = scope != NONE
        if scope != NONE:
            self._enter(number, self._scopes.items[scope])
        return variable

    def _enter(self, number: i64, scope: Scope) -> None:
        items, variable = self.items, self.items[number]
        before = scope.last_variable
        if before != NONE and items[before].order > variable.order:
            before, variable.next = NONE, scope.first_variable
            for _ in range(_MOST_PASSED):
                if items[variable.next].order > variable.order:
                    break
                before, variable.next = variable.next, items[variable.next].next
        else:
            scope.last_variable = number
        if before == NONE:
            scope.first_variable = number
        else:
            items[before].next = number
        while not scope.is_needed:
            scope.is_needed = True
            scope = self._scopes.items[scope.parent]
