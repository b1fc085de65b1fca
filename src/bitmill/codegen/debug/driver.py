"""Watch a function through the passes, and give its code a description."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.debug import description as item
from bitmill.codegen.debug import unoptimised
from bitmill.codegen.debug.bindings import Bindings
from bitmill.codegen.debug.calls import CALL_FIELDS, CallSites
from bitmill.codegen.debug.description import ITEM_FIELDS, RANGE_FIELDS, attach
from bitmill.codegen.debug.expressions import ExpressionWriter
from bitmill.codegen.debug.lines import list_rows
from bitmill.codegen.debug.lists import ListSharer
from bitmill.codegen.debug.locations import Locator
from bitmill.codegen.debug.places import Places
from bitmill.codegen.debug.points import Points
from bitmill.codegen.debug.scopes import Scope, Scopes
from bitmill.codegen.debug.terms import Terms
from bitmill.codegen.debug.variables import Variable, Variables
from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.codegen.emit.emitter import Emitter
from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.target import Target
from bitmill.ir import debug_nodes as di
from bitmill.ir import types
from bitmill.ir.debug_records import LABEL
from bitmill.ir.function import Function
from bitmill.mir.registers import WORD
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled


@final
class Describer:
    """Its methods are called in the order in which they stand, between the passes that they name."""

    def __init__(self, target: Target, lowering: Lowering, emitter: Emitter) -> None:
        builder = lowering.builder
        bindings, points, ranges = Bindings(builder.module), Points(builder.machine), Stack()
        scopes, places = Scopes(points), Places(points, emitter.compound)
        terms = Terms(builder, bindings, points, places)
        writer = ExpressionWriter(
            builder.machine, terms, places, emitter.columns, builder.module.dwarf_version
        )
        self.promoted: Final = Stack()  # what mem2reg writes
        self.slices: Final = Stack()  # what sroa makes
        self._target: Final = target
        self._lowering: Final = lowering
        self._emitter: Final = emitter
        self._bindings: Final = bindings
        self._points: Final = points
        self._scopes: Final = scopes
        self._places: Final = places
        self._terms: Final = terms
        self._writer: Final = writer
        self._variables: Final = Variables(bindings, scopes)
        self._calls: Final = CallSites(builder, points, terms)
        self._locator: Final = Locator(bindings, points, scopes, terms, writer, ranges)
        self._lists: Final = ListSharer(ranges, writer)
        self._rows: Final = Stack()
        self._items: Final = Stack()
        self._ranges: Final = ranges
        self._arrivals: Final = Stack()  # pairs of a register and a parameter's virtual register
        self._first_steps = NO_IDS  # by point, once a label has asked
        self._has_first_steps = False
        self._written_blocks: i64 = 0
        self._selected_blocks: i64 = 0

    def start(self, function: Function) -> bool:
        """Take a function as it was read. Return whether it is to be described."""
        nodes, records = function.metadata, function.records
        self.promoted.clear()
        self.slices.clear()
        if records is None or function.subprogram == NONE:
            return False
        unit = nodes.reference(function.subprogram, di.SUBPROGRAM_UNIT)
        if nodes.kind(function.subprogram) != di.SUBPROGRAM or nodes.kind(unit) != di.COMPILE_UNIT:
            raise di.malformed("a function is in no compile unit")
        if nodes.field(unit, di.UNIT_EMISSION) == di.NO_EMISSION:
            return False
        self._written_blocks = function.graph.block_count
        self._bindings.gather(function, records)
        function.is_unoptimised = unoptimised.is_unoptimised(function, self._bindings)
        return True

    def before_legalisation(self, function: Function) -> None:
        """Follow mem2reg, which an unoptimised function skips."""
        if function.is_unoptimised:
            unoptimised.store_addresses(function, self._bindings)
        else:
            self._bindings.follow_slicing(self.slices)
            self._bindings.follow_promotion(self.promoted)

    def after_legalisation(self) -> None:
        """Follow the legaliser."""
        self._bindings.follow_legalisation()

    def after_selection(self, function: Function) -> None:
        """Add what an unoptimised function needs."""
        self._selected_blocks = function.graph.block_count
        if function.is_unoptimised:
            unoptimised.anchor_variables(self._lowering.builder, self._bindings)
            unoptimised.anchor_jumps(self._lowering.builder, self._target.stops_at_all_jumps)

    def after_shrink_wrapping(self, function: Function) -> None:
        """Take a copy of the graph."""
        self._points.number(function, self._selected_blocks)

    def lay_out(self, function: Function) -> None:
        """Order the blocks of an unoptimised function."""
        function.graph.update_order()
        unoptimised.restore_order(function.graph, self._written_blocks)

    def describe(self, function: Function, frame: Frame, compiled: CompiledFunction) -> None:
        """Add the description to the code that has just been emitted."""
        nodes = function.metadata
        if not len(compiled.code.data):
            return
        self._points.list_steps(self._emitter, len(compiled.code.data))
        list_rows(function, self._points, self._rows)
        self._scopes.find(function)
        self._variables.find(nodes)
        describes_calls = nodes.field(function.subprogram, di.SUBPROGRAM_FLAGS) & di.DESCRIBES_CALLS != 0
        self._find_values(function, frame, describes_calls)
        self._items.size = self._ranges.size = 0
        self._has_first_steps = False
        self._lists.reset()
        for number in range(self._scopes.count):
            self._list_scope(function, self._scopes.items[number])
        for call in range(0, self._calls.calls.size, CALL_FIELDS):
            self._list_call(call)
        writer = self._writer
        attach(compiled, self._rows, self._items, self._ranges, writer.finish(), writer.addresses, nodes)

    def _find_values(self, function: Function, frame: Frame, describes_calls: bool) -> None:
        self._note_arrivals(function)
        self._places.start()
        self._terms.reset()
        for number in range(self._variables.count):
            variable = self._variables.items[number]
            index = variable.first_binding if variable.is_seen else i64(NONE)
            while index != NONE:
                binding = self._bindings.items[index]
                index = binding.next
                binding.point = self._points.point_of(binding.block, binding.position)
                binding.term = self._terms.of(binding) if binding.kind != LABEL else i64(NONE)
        self._calls.find(describes_calls)
        self._places.find(self._arrivals, frame.frame_component)
        self._writer.start(frame, self._arrivals, not function.is_unoptimised)
        self._locator.tracker.reset()

    def _note_arrivals(self, function: Function) -> None:
        """A parameter that no code uses is still in its register for a while."""
        machine, registers = self._lowering.builder.machine, self._lowering.parameters.places
        self._arrivals.clear()
        for position in range(len(function.parameters)):
            parameter = function.values[function.parameters[position]]
            if registers[position] >= 0 and parameter.type is not types.I1:
                if parameter.vreg == NONE:
                    parameter.vreg = machine.new_vreg(WORD).number
                self._arrivals.push_pair(registers[position], parameter.vreg)

    def _list_scope(self, function: Function, scope: Scope) -> None:
        parent = self._scopes.items[scope.parent].item if scope.parent != NONE else i64(NONE)
        if not scope.is_needed:
            scope.item = parent
            return
        spans, offsets = self._scopes.spans, self._points.step_offsets
        span, first = scope.first_span, self._ranges.size
        while span != NONE:
            self._add_range(
                offsets[spans[span]] if parent != NONE else i64(0), offsets[spans[span + 1]], 0, 0
            )
            span = spans[span + 2]
        kind: i64 = item.BLOCK if scope.is_block else item.FUNCTION if parent == NONE else item.INLINED_CALL
        scope.item = self._add_item(
            kind, parent, scope.node, scope.inlined_at, first, self._ranges.size > first + RANGE_FIELDS
        )
        number = scope.first_variable
        while number != NONE:
            self._list_variable(function, self._variables.items[number], scope)
            number = self._variables.items[number].next

    def _list_variable(self, function: Function, variable: Variable, scope: Scope) -> None:
        first, is_bound = self._ranges.size, variable.first_binding != NONE
        if function.metadata.kind(variable.node) == di.LABEL:
            offset = (
                self._offset_of(self._bindings.items[variable.first_binding].point) if is_bound else i64(NONE)
            )
            if offset != NONE:
                self._add_range(offset, offset, 0, 0)
            self._add_item(item.LABEL, scope.item, variable.node, 0, first)
        else:
            is_fixed = is_bound and self._locator.locate(function.metadata, variable.first_binding, scope)
            if self._ranges.size > first or scope.inlined_at == NONE:  # else its abstract entry says all
                self._add_item(item.VARIABLE, scope.item, variable.node, i64(is_fixed), first, not is_fixed)

    def _offset_of(self, point: i64) -> i64:
        """Return the offset of the first code from a point on, within its region."""
        points = self._points
        if point == NONE:
            return NONE
        if not self._has_first_steps:
            self._has_first_steps, self._first_steps = True, refilled(self._first_steps, NONE, points.count)
            for step in range(points.step_points.size):
                self._first_steps[points.step_points[step]] = step
        for later in range(point, points.starts[points.regions[point] + 1]):
            if self._first_steps[later] != NONE:
                return points.step_offsets[self._first_steps[later]]
        return NONE

    def _list_call(self, call: i64) -> None:
        calls, arguments = self._calls.calls, self._calls.arguments
        writer, offsets = self._writer, self._points.step_offsets
        step, first = calls[call], self._ranges.size
        start, end = offsets[step], offsets[step + 1]
        self._add_range(start, end, 0, 0)
        parent = self._add_item(item.CALL, 0, calls[call + 1], calls[call + 2], first)
        for index in range(calls[call + 3], calls[call + 4] if not calls[call + 2] else i64(0), 2):
            term, expression = self._terms.items[arguments[index + 1]], len(writer.out)
            if writer.locate(term, end - 1, end) and writer.write_value(term):
                self._add_range(start, end, expression, len(writer.out))
                self._add_item(
                    item.ARGUMENT,
                    parent,
                    NONE,
                    writer.columns[arguments[index]],
                    self._ranges.size - RANGE_FIELDS,
                )

    def _add_range(self, start: i64, end: i64, first_byte: i64, end_byte: i64) -> None:
        self._ranges.push_pair(start, end)
        self._ranges.push_pair(first_byte, end_byte)

    def _add_item(
        self, kind: i64, parent: i64, node: i64, detail: i64, first: i64, is_list: bool = False
    ) -> i64:
        """Add an item that has the ranges from one on."""
        length = self._ranges.size - first
        if is_list and length:
            first = self._lists.share(first)
        self._items.push_pair(kind, parent)
        self._items.push_pair(node, detail)
        self._items.push_pair(first, first + length)
        return self._items.size // ITEM_FIELDS - 1
