"""Find the scopes that have code, and the steps that each covers. An inlined scope is one for each of its calls."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.debug.points import Points
from bitmill.ir import debug_nodes as di
from bitmill.ir.debug_records import INLINED_AT, SCOPE
from bitmill.ir.function import Function
from bitmill.ir.metadata import Metadata
from bitmill.support.pairs import PairTable
from bitmill.support.tables import NONE, Stack

SPAN_FIELDS: Final = 3  # the first step, the step after the last, and the scope's next span


@final
@mypyc_attr(acyclic=True)
class Scope:
    """A function, a call of one that was inlined, or a lexical block in either."""

    def __init__(self) -> None:
        self.node: i64 = NONE
        self.inlined_at: i64 = NONE
        self.parent: i64 = NONE
        self.depth: i64 = 0
        self.is_block = False
        self.first_span: i64 = NONE
        self.last_span: i64 = NONE
        self.first_variable: i64 = NONE  # a list, which `variables` keeps
        self.last_variable: i64 = NONE
        self.is_needed = False  # it gets an entry
        self.item: i64 = NONE  # that of itself, or of the nearest scope round it that has one


@final
class Scopes:
    """One function's are `items[:count]`, each after its parent."""

    def __init__(self, points: Points) -> None:
        self.items = vec[Scope]()
        self.count: i64 = 0
        self.spans: Final = Stack()
        self._points: Final = points
        self._nodes = Metadata()
        self._known: Final = PairTable()
        self._chain: Final = Stack()  # pairs of a node and where it is inlined

    def find(self, function: Function) -> None:
        """Walk the steps."""
        points, rows = self._points, function.locations.items
        self._nodes = function.metadata
        self._known.clear()
        self.count = self.spans.size = 0
        self._add(function.subprogram, NONE, NONE)
        self._open(self.items[0], 0)
        node, inlined_at = function.subprogram, i64(NONE)
        current: i64 = 0
        for step in range(points.step_points.size):
            location = points.locations[points.step_points[step]]
            is_new = location != NONE and (
                rows[location + SCOPE] != node or rows[location + INLINED_AT] != inlined_at
            )
            if is_new and points.step_offsets[step] < points.step_offsets[step + 1]:
                node, inlined_at = rows[location + SCOPE], rows[location + INLINED_AT]
                entered = self._scope(node, inlined_at)
                self._move(current, entered, step)
                current = entered
        self._move(current, 0, points.step_points.size)
        self.spans.items[1] = points.step_points.size

    def existing(self, node: i64, inlined_at: i64) -> i64:
        """Return a scope if it has code, and otherwise NONE."""
        known = self._known.get(node, inlined_at)
        if known == NONE and self._nodes.kind(node) == di.BLOCK_FILE:
            return self._known.get(self._nodes.reference(node, di.SCOPE), inlined_at)
        return known

    def _scope(self, node: i64, inlined_at: i64) -> i64:
        nodes, chain = self._nodes, self._chain
        chain.clear()
        while (scope := self._known.get(node, inlined_at)) == NONE:
            chain.push_pair(node, inlined_at)
            kind = nodes.kind(node)
            if kind == di.LEXICAL_BLOCK or kind == di.BLOCK_FILE:
                node = nodes.reference(node, di.SCOPE)
            elif kind == di.SUBPROGRAM and nodes.kind(inlined_at) == di.LOCATION:
                node = nodes.field(inlined_at, di.LOCATION_SCOPE)
                inlined_at = nodes.reference(inlined_at, di.LOCATION_INLINED_AT)
            else:
                raise di.malformed("an instruction's scope is not in its function")
            if chain.size > 4 * nodes.end:
                raise di.malformed("a scope is inside itself")
        while chain.size:
            inlined_at = chain.pop()
            node = chain.pop()
            if nodes.kind(node) == di.BLOCK_FILE:
                self._known.put(node, inlined_at, scope)
            else:
                scope = self._add(node, inlined_at, scope)
        return scope

    def _add(self, node: i64, inlined_at: i64, parent: i64) -> i64:
        number = self.count
        if number == len(self.items):
            self.items = append(self.items, Scope())
        self.count += 1
        scope = self.items[number]
        scope.node, scope.inlined_at, scope.parent = node, inlined_at, parent
        scope.depth = self.items[parent].depth + 1 if parent != NONE else i64(0)
        scope.is_block = self._nodes.kind(node) == di.LEXICAL_BLOCK
        scope.is_needed = not scope.is_block
        scope.first_span = scope.last_span = scope.first_variable = scope.last_variable = NONE
        self._known.put(node, inlined_at, number)
        return number

    def _move(self, left: i64, entered: i64, step: i64) -> None:
        """End the spans of the scopes that are left at a step, and start those of the ones that are entered."""
        while left != entered:
            old, new = self.items[left], self.items[entered]
            if old.depth >= new.depth:
                self.spans.items[old.last_span + 1] = step
                left = old.parent
            else:
                self._open(new, step)
                entered = new.parent

    def _open(self, scope: Scope, step: i64) -> None:
        span = self.spans.size
        self.spans.push_pair(step, step)
        self.spans.push(NONE)
        if scope.last_span == NONE:
            scope.first_span = span
        else:
            self.spans.items[scope.last_span + 2] = span
        scope.last_span = span
