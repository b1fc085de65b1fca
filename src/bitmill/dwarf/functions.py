"""Write the entries of a compiled function: its scopes, inlined calls, variables, labels and call sites."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.debug import description as item
from bitmill.codegen.debug.description import ITEM_FIELDS, RANGE_FIELDS, ROW_FIELDS, Description
from bitmill.codegen.debug.expressions import write_register
from bitmill.dwarf import declarations
from bitmill.dwarf import format as dw
from bitmill.dwarf.catalogue import Catalogue, Unit
from bitmill.dwarf.sections import Base, Lists
from bitmill.elf.linkage import Linkage
from bitmill.ir import debug_nodes as di
from bitmill.ir import dwarf as tags
from bitmill.support.tables import NO_IDS, NONE, Stack, filled, refilled

_FRAME_BASE: Final = b"\x9c"  # OP_CALL_FRAME_CFA
_CALL_FIELDS: Final = 5  # an entry, the callee, whether it is a tail call, and the symbol and offset after it


@final
class FunctionWriter:
    """A function refers to its abstract instance if an inlined call has needed one by then."""

    def __init__(self, catalogue: Catalogue, linkage: Linkage, ranges: Lists, locations: Lists) -> None:
        self._catalogue: Final = catalogue
        self._entries: Final = catalogue.entries
        self._module: Final = linkage.module
        self._symbols: Final = linkage.code_symbols
        self._ranges: Final = ranges
        self._locations: Final = locations
        self._is_new: Final = catalogue.sections.version >= 5
        self._definitions: Final = filled(NONE, len(linkage.module.globals))  # by global: its entry
        self._calls: Final = Stack()  # they wait for their callees' entries
        self._written: Final = Stack()  # by item: its entry, and whether it has an abstract origin
        self._lists = NO_IDS  # by range: the list that starts with it, once that is written
        self._base = Base(NONE, 0, NONE)

    def write(self, function: Description, unit: Unit, base: Base) -> None:
        """Write a function whose nodes the catalogue has."""
        catalogue, subprogram = self._catalogue, function.subprogram
        catalogue.root, self._base = unit.root, base
        self._add_lines(function, unit)
        for index in range(i64(1), len(function.addresses), 2):
            function.addresses[index] = self._symbols[function.addresses[index]]
        origin = self._origin(function)
        entry = (
            self._entries.add(unit.root)
            if origin != NONE
            else catalogue.claim(catalogue.home_of(subprogram), subprogram)
        )
        self._definitions[function.symbol] = entry
        self._written.clear()
        self._lists = refilled(self._lists, NONE, len(function.ranges) // RANGE_FIELDS)
        self._written.push_pair(entry, i64(origin != NONE))
        for index in range(i64(ITEM_FIELDS), len(function.items), ITEM_FIELDS):
            self._write_item(function, index)
        self._describe_function(function, entry, origin)

    def finish(self) -> None:
        """Describe the call sites, now that all functions have their entries."""
        entries, calls, is_new = self._entries, self._calls, self._is_new
        for call in range(0, calls.size, _CALL_FIELDS):
            self._catalogue.root = entries.root(calls[call])
            entries.open(calls[call], tags.TAG_CALL_SITE if is_new else tags.TAG_GNU_CALL_SITE)
            entries.reference(
                dw.AT_CALL_ORIGIN if is_new else dw.AT_ABSTRACT_ORIGIN, self._callee(calls[call + 1])
            )
            entries.flag(dw.AT_CALL_TAIL_CALL if is_new else dw.AT_GNU_TAIL_CALL, calls[call + 2])
            entries.address(
                dw.AT_CALL_RETURN_PC if is_new else dw.AT_LOW_PC, calls[call + 3], calls[call + 4]
            )
            entries.close()

    def _callee(self, index: i64) -> i64:
        if self._definitions[index] == NONE and index in self._module.descriptions:
            node = self._module.descriptions[index][0]
            if self._catalogue.nodes.kind(node) == di.SUBPROGRAM:
                self._definitions[index] = self._catalogue.entry(node)
        return self._definitions[index]

    def _add_lines(self, function: Description, unit: Unit) -> None:
        rows, file, number = function.rows, i64(NONE), i64(1)
        for row in range(i64(0), len(rows), ROW_FIELDS):
            if rows[row + 1] != file:
                file, number = rows[row + 1], self._catalogue.file_number(rows[row + 1])
            rows[row + 1] = number
        unit.lines.add_sequence(self._base, rows, function.size)

    def _origin(self, function: Description) -> i64:
        items = function.items
        for index in range(i64(0), len(items), ITEM_FIELDS):
            if items[index] == item.INLINED_CALL and items[index + 2] == function.subprogram:
                return declarations.abstract_instance(self._catalogue, function.subprogram)
        return self._catalogue.abstract_if_any(function.subprogram)

    def _describe_function(self, function: Description, entry: i64, origin: i64) -> None:
        catalogue, entries = self._catalogue, self._entries
        nodes, node = catalogue.nodes, function.subprogram
        entries.open(entry, tags.TAG_SUBPROGRAM)
        entries.address(dw.AT_LOW_PC, self._base.symbol, self._base.offset, self._base.index)
        entries.unsigned(dw.AT_HIGH_PC, function.size)
        entries.block(dw.AT_FRAME_BASE, dw.FORM_EXPRLOC, _FRAME_BASE, 0, len(_FRAME_BASE))
        describes_calls = nodes.field(node, di.SUBPROGRAM_FLAGS) & di.DESCRIBES_CALLS
        entries.flag(dw.AT_CALL_ALL_CALLS if self._is_new else dw.AT_GNU_ALL_CALL_SITES, describes_calls)
        if len(function.items) > ITEM_FIELDS and function.items[ITEM_FIELDS] == item.VARIABLE:
            is_object = nodes.field(function.items[ITEM_FIELDS + 2], di.LOCAL_FLAGS) & di.IS_OBJECT_POINTER
            entries.reference(dw.AT_OBJECT_POINTER, self._written[2] if is_object else i64(NONE))
        entries.reference(dw.AT_ABSTRACT_ORIGIN, origin)
        if origin == NONE:
            declarations.add_subprogram_attributes(catalogue, node)
        entries.close()
        if origin == NONE:
            declarations.add_subprogram_children(catalogue, entry, node)
        signature = declarations.signature_of(nodes, node)
        if nodes.size(signature) > 1 and nodes.reference(signature, nodes.size(signature) - 1) == NONE:
            entries.open(entries.add(entry), tags.TAG_UNSPECIFIED_PARAMETERS)
            entries.close()

    def _write_item(self, function: Description, index: i64) -> None:
        items = function.items
        kind, node, detail = items[index], items[index + 2], items[index + 3]
        first, end = items[index + 4], items[index + 5]
        parent, has_origin = self._written[2 * items[index + 1]], self._written[2 * items[index + 1] + 1] != 0
        if kind == item.VARIABLE or kind == item.LABEL:
            entry = self._open_local(parent, node, has_origin)
            self._add_location(function, kind, detail != 0, first, end)
        elif kind == item.BLOCK:
            entry = self._open_block(parent, node, has_origin)
            self._add_ranges(function, first, end)
        elif kind == item.INLINED_CALL:
            entry, has_origin = self._open_inlined_call(parent, node, detail), True
            self._add_ranges(function, first, end)
        elif kind == item.CALL:
            self._written.push_pair(self._add_call(parent, node, detail, function.ranges[first + 1]), 0)
            return
        elif parent != NONE:
            entry = self._open_argument(function, parent, detail, first)
        else:
            self._written.push_pair(NONE, 0)
            return
        self._entries.close()
        self._written.push_pair(entry, i64(has_origin))

    def _open_local(self, parent: i64, node: i64, has_origin: bool) -> i64:
        catalogue, entries = self._catalogue, self._entries
        entry = entries.add(parent) if has_origin else catalogue.adopt(parent, node)
        entries.open(entry, declarations.local_tag(catalogue.nodes, node))
        if has_origin:
            entries.reference(dw.AT_ABSTRACT_ORIGIN, catalogue.abstract(node))
        else:
            declarations.add_local_attributes(catalogue, node)
        return entry

    def _open_block(self, parent: i64, node: i64, has_origin: bool) -> i64:
        entry = self._entries.add(parent) if has_origin else self._catalogue.claim(parent, node)
        self._entries.open(entry, tags.TAG_LEXICAL_BLOCK)
        if has_origin:
            self._entries.reference(dw.AT_ABSTRACT_ORIGIN, self._catalogue.abstract(node))
        return entry

    def _open_inlined_call(self, parent: i64, callee: i64, call: i64) -> i64:
        catalogue, entries, nodes = self._catalogue, self._entries, self._catalogue.nodes
        entry = entries.add(parent)
        entries.open(entry, tags.TAG_INLINED_SUBROUTINE)
        entries.reference(dw.AT_ABSTRACT_ORIGIN, declarations.abstract_instance(catalogue, callee))
        entries.unsigned(
            dw.AT_CALL_FILE, catalogue.file_number(di.file_of(nodes, nodes.field(call, di.LOCATION_SCOPE)))
        )
        entries.unsigned(dw.AT_CALL_LINE, nodes.field(call, di.LOCATION_LINE))
        entries.nonzero(dw.AT_CALL_COLUMN, nodes.field(call, di.LOCATION_COLUMN))
        return entry

    def _add_call(self, parent: i64, callee: i64, is_tail: i64, end: i64) -> i64:
        if not (self._module.globals[callee].defined or callee in self._module.descriptions):
            return NONE
        entry = self._entries.add(parent)
        self._calls.push_pair(entry, callee)
        self._calls.push(is_tail)
        self._calls.push_pair(self._base.symbol, self._base.offset + end)
        return entry

    def _open_argument(self, function: Description, call: i64, column: i64, first: i64) -> i64:
        entries = self._entries
        entry = entries.add(call)
        entries.open(
            entry, tags.TAG_CALL_SITE_PARAMETER if self._is_new else tags.TAG_GNU_CALL_SITE_PARAMETER
        )
        entries.attribute(dw.AT_LOCATION, dw.FORM_EXPRLOC)
        entries.out.append(1)
        write_register(entries.out, column)
        name: i64 = dw.AT_CALL_VALUE if self._is_new else dw.AT_GNU_CALL_SITE_VALUE
        self._add_expression(name, function, first)
        return entry

    def _add_expression(self, name: i64, function: Description, row: i64) -> None:
        start, end, addresses = function.ranges[row + 2], function.ranges[row + 3], function.addresses
        self._entries.block(name, dw.FORM_EXPRLOC, function.expressions, start, end)
        for index in range(function.first_address(start), function.first_address(end), 2):
            kind = self._catalogue.sections.image.machine.pointer
            self._entries.relocate(addresses[index] - end, kind, addresses[index + 1], 0)

    def _add_ranges(self, function: Description, first: i64, end: i64) -> None:
        entries, ranges, base = self._entries, function.ranges, self._base
        if end == first + RANGE_FIELDS:
            entries.address(dw.AT_LOW_PC, base.symbol, base.offset + ranges[first])
            entries.unsigned(dw.AT_HIGH_PC, ranges[first + 1] - ranges[first])
        else:
            self._add_list(dw.AT_RANGES, self._ranges, function, first, end)

    def _add_location(self, function: Description, kind: i64, is_fixed: bool, first: i64, end: i64) -> None:
        entries, ranges, base = self._entries, function.ranges, self._base
        if first == end:
            return
        if kind == item.LABEL:
            entries.address(dw.AT_LOW_PC, base.symbol, base.offset + ranges[first])
        elif is_fixed:
            self._add_expression(dw.AT_LOCATION, function, first)
        else:
            self._add_list(dw.AT_LOCATION, self._locations, function, first, end)

    def _add_list(self, name: i64, lists: Lists, function: Description, first: i64, end: i64) -> None:
        row = first // RANGE_FIELDS
        if self._lists[row] == NONE:
            self._lists[row] = lists.add(self._base, function, first, end)
        self._entries.in_list(name, lists, self._lists[row])
