"""Make one variable's location list: follow each of its parts, and then write where all of them are together."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.debug.bindings import Binding, Bindings
from bitmill.codegen.debug.description import RANGE_FIELDS
from bitmill.codegen.debug.expressions import ExpressionWriter, write_piece
from bitmill.codegen.debug.points import Points
from bitmill.codegen.debug.scopes import Scope, Scopes
from bitmill.codegen.debug.terms import ADDRESSED, Terms
from bitmill.codegen.debug.tracks import INTERVAL_FIELDS, Tracker
from bitmill.ir import debug_nodes as di
from bitmill.ir.debug_records import DECLARE
from bitmill.ir.metadata import Metadata
from bitmill.support.tables import NONE, Stack

_MOST_PARTS: Final = 48
_PART_FIELDS: Final = 4  # its offset and size in bits, its next interval, and the end of its intervals
_FAR: Final = 1 << 60


@final
class Locator:
    """Adds to a function's ranges. Outside a variable's scope nobody looks for it, so a range may span gaps in that."""

    def __init__(
        self,
        bindings: Bindings,
        points: Points,
        scopes: Scopes,
        terms: Terms,
        writer: ExpressionWriter,
        ranges: Stack,
    ) -> None:
        self.tracker: Final = Tracker(points, scopes)
        self._bindings: Final = bindings
        self._points: Final = points
        self._scopes: Final = scopes
        self._terms: Final = terms
        self._writer: Final = writer
        self._ranges: Final = ranges
        self._parts: Final = Stack()  # by offset
        self._size: i64 = 0  # in bits, of a variable that has parts
        self._first_range: i64 = 0
        self._span: i64 = NONE  # of the scope, that the latest range ends in

    def locate(self, nodes: Metadata, first: i64, scope: Scope) -> bool:
        """Add the ranges of the variable that has a list of bindings. Return whether one covers all its scope."""
        ranges, spans, offsets = self._ranges, self._scopes.spans, self._points.step_offsets
        self._first_range, self._span = ranges.size, scope.first_span
        is_static = self._is_static(first)
        self._find_parts(nodes, first, is_static)
        self.tracker.intervals.clear()
        for part in range(0, self._parts.size, _PART_FIELDS):
            self._follow(part, first, scope, is_static)
        if self._parts.size == _PART_FIELDS and self._parts[1] == di.WHOLE:
            self._write_whole()
        elif self._parts.size:
            self._write_parts()
        if ranges.size != self._first_range + RANGE_FIELDS:
            return False
        start, end = offsets[spans[scope.first_span]], offsets[spans[scope.last_span + 1]]
        return ranges[self._first_range] == start and ranges[self._first_range + 1] == end

    def _is_static(self, first: i64) -> bool:
        """Whether it is in the same memory throughout: by declaration, or since every assignment is stored."""
        items, head = self._bindings.items, self._bindings.items[first]
        has_home = False
        while first != NONE:
            binding = items[first]
            first = binding.next
            if binding.kind != DECLARE and not binding.is_assignment:
                return False
            if _is_home(binding) and binding.offset == head.offset and binding.term != head.term:
                return False
            has_home |= _is_home(binding)
        return has_home

    def _find_parts(self, nodes: Metadata, first: i64, is_static: bool) -> None:
        items, parts = self._bindings.items, self._parts
        variable, has_memory = items[first].variable, False
        parts.clear()
        while first != NONE:
            binding = items[first]
            first = binding.next
            if not is_static or _is_home(binding):
                self._add_part(binding.offset, binding.size)
                has_memory |= binding.term != NONE and self._terms.items[binding.term].form == ADDRESSED
        if parts.size > _PART_FIELDS or parts[1] != di.WHOLE:
            self._fit_parts(di.size_of(nodes, nodes.reference(variable, di.LOCAL_TYPE)), has_memory)

    def _add_part(self, offset: i64, size: i64) -> None:
        """Keep the parts in order of their offsets, and then the longest first."""
        parts, place = self._parts, i64(0)
        while place < parts.size and (
            parts[place] < offset or (parts[place] == offset and parts[place + 1] > size)
        ):
            place += _PART_FIELDS
        is_known = place < parts.size and parts[place] == offset and parts[place + 1] == size
        if is_known or parts.size == _PART_FIELDS * _MOST_PARTS:
            return
        index = parts.extend(0, _PART_FIELDS)
        fields = parts.items
        while index > place:
            fields[index], fields[index + 1] = fields[index - _PART_FIELDS], fields[index - _PART_FIELDS + 1]
            index -= _PART_FIELDS
        fields[place], fields[place + 1] = offset, size

    def _fit_parts(self, size: i64, has_memory: bool) -> None:
        """Cut the parts to the variable. While one is elsewhere, those between its neighbours may still be in memory."""
        old, self._size = self._parts.copy(), size
        self._parts.clear()
        for part in range(i64(0), len(old), _PART_FIELDS):
            if old[part] < size:
                self._add_part(old[part], min(old[part + 1], size - old[part]))
        start: i64 = 0
        while has_memory and start < size and len(old) > _PART_FIELDS:
            end = min(_next_boundary(old, start), size)
            self._add_part(start, end - start)
            start = end

    def _follow(self, part: i64, first: i64, scope: Scope, is_static: bool) -> None:
        tracker, items, fields = self.tracker, self._bindings.items, self._parts.items
        offset, end = fields[part], fields[part] + fields[part + 1]
        fields[part + 2] = tracker.intervals.size
        tracker.begin()
        while first != NONE and tracker.budget >= 0:
            binding = items[first]
            first = binding.next
            tracker.budget -= 1
            if binding.offset >= end or binding.offset + binding.size <= offset:
                continue
            if not is_static:
                if binding.point != NONE:
                    tracker.change(binding.point, self._term_for(binding, offset, end))
            elif _is_home(binding):
                tracker.hold(scope, self._term_for(binding, offset, end))
                break
        if not is_static:
            tracker.follow(scope)
        fields[part + 3] = tracker.intervals.size

    def _term_for(self, binding: Binding, offset: i64, end: i64) -> i64:
        """Return what a binding says of some bits that it overlaps."""
        if binding.term == NONE or binding.offset > offset or binding.offset + binding.size < end:
            return NONE
        if binding.offset == offset:
            return binding.term
        is_addressed = (
            self._terms.items[binding.term].form == ADDRESSED and (offset - binding.offset) & 7 == 0
        )
        return (
            self._terms.displaced(binding.term, (offset - binding.offset) >> 3) if is_addressed else i64(NONE)
        )

    def _write_whole(self) -> None:
        intervals, writer = self.tracker.intervals, self._writer
        for interval in range(0, intervals.size, INTERVAL_FIELDS):
            start, end, term = (
                intervals[interval],
                intervals[interval + 1],
                self._terms.items[intervals[interval + 2]],
            )
            while start < end:
                if writer.locate(term, start, end):
                    expression = len(writer.out)
                    writer.write_location(term)
                    self._add_range(start, writer.until, expression)
                start = writer.until

    def _write_parts(self) -> None:
        intervals, writer, parts = self.tracker.intervals, self._writer, self._parts.items
        start: i64 = 0
        while start < _FAR and self.tracker.budget >= 0:
            end, written, expression = i64(_FAR), i64(0), len(writer.out)
            self.tracker.budget -= self._parts.size // _PART_FIELDS
            for part in range(0, self._parts.size, _PART_FIELDS):
                interval = parts[part + 2]
                if interval < parts[part + 3] and intervals[interval + 1] <= start:
                    interval = parts[part + 2] = interval + INTERVAL_FIELDS
                if interval == parts[part + 3]:
                    continue
                end = min(end, intervals[interval if intervals[interval] > start else interval + 1])
                if intervals[interval] > start or parts[part] < written:
                    continue
                term = self._terms.items[intervals[interval + 2]]
                if writer.locate(term, start, end):
                    if parts[part] > written:
                        write_piece(writer.out, parts[part] - written)
                    writer.write_location(term)
                    write_piece(writer.out, parts[part + 1])
                    written = parts[part] + parts[part + 1]
                end = writer.until
            if 0 < written < self._size:  # gdb would show the rest as zeros
                write_piece(writer.out, self._size - written)
            if written:
                self._add_range(start, end, expression)
            start = end

    def _add_range(self, start: i64, end: i64, expression: i64) -> None:
        """Add a range for the expression that has just been written, or lengthen the last."""
        ranges, out, last = self._ranges, self._writer.out, self._ranges.size - RANGE_FIELDS
        follows = last >= self._first_range and self._adjoins(ranges[last + 1], start)
        if follows and self._writer.repeats(ranges[last + 2], ranges[last + 3], expression, len(out)):
            ranges.items[last + 1] = end
            self._writer.retract(expression)
            return
        ranges.push_pair(start, end)
        ranges.push_pair(expression, len(out))

    def _adjoins(self, end: i64, start: i64) -> bool:
        """Whether no code of the scope lies between two offsets."""
        if end == start:
            return True
        spans, offsets = self._scopes.spans.items, self._points.step_offsets.items
        while offsets[spans[self._span + 1]] < end:
            self._span = spans[self._span + 2]
        following = spans[self._span + 2]
        return (
            offsets[spans[self._span + 1]] == end and following != NONE and offsets[spans[following]] == start
        )


def _is_home(binding: Binding) -> bool:
    return binding.kind == DECLARE or binding.is_home


def _next_boundary(parts: vec[i64], after: i64) -> i64:
    boundary: i64 = _FAR
    for part in range(i64(0), len(parts), _PART_FIELDS):
        start, end = parts[part], parts[part] + parts[part + 1]
        boundary = min(boundary, start if start > after else end if end > after else i64(_FAR))
    return boundary
