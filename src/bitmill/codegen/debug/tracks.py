"""Follow one part of one variable over the graph: which term gives it at each step of its scope.

It has a term at a join only if it has the same one on every edge. Only the regions from its first binding to the last
of its scope are looked at, and a function's tracks share a budget, past which they have no terms.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.debug.points import Points
from bitmill.codegen.debug.scopes import Scope, Scopes
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled, reserved

INTERVAL_FIELDS: Final = 3  # two offsets in the code, and a term

_UNKNOWN: Final = -2  # no edge has been seen yet
_CHANGE_FIELDS: Final = 3  # a point, a term, and the next change in the region
_BUDGET_FOR_POINT: Final = 400  # visits of regions and runs


@final
class Tracker:
    """Takes one track at a time: `begin`, a `change` for each binding, and `follow`."""

    def __init__(self, points: Points, scopes: Scopes) -> None:
        self.intervals: Final = Stack()  # of all the tracks of one variable
        self.budget: i64 = 0
        self._points: Final = points
        self._scopes: Final = scopes
        self._changes: Final = Stack()
        self._track: i64 = 0
        self._start: i64 = 0  # of its intervals
        self._low: i64 = 0  # the regions that are looked at
        self._high: i64 = 0
        self._scope: Scope | None = None  # the latest, and its last region
        self._last_region: i64 = 0
        # By region.
        self._changed_by = NO_IDS  # the latest track with changes in it
        self._first_changes = NO_IDS
        self._last_changes = NO_IDS
        self._entries = NO_IDS
        self._exits = NO_IDS

    def reset(self) -> None:
        """Start on another function."""
        count = self._points.region_count
        self.budget, self._scope = _BUDGET_FOR_POINT * self._points.count, None
        self._changed_by = refilled(self._changed_by, NONE, count)
        self._first_changes, self._last_changes = (
            reserved(self._first_changes, count),
            reserved(self._last_changes, count),
        )
        self._entries, self._exits = reserved(self._entries, count), reserved(self._exits, count)

    def begin(self) -> None:
        """Start on another track."""
        self._track += 1
        self._changes.clear()
        self._low, self._start = self._points.region_count, self.intervals.size

    def change(self, point: i64, term: i64) -> None:
        """Note that it has a term, or NONE, from a point on. Of changes at one point, the last counts."""
        region, changes, change = self._points.regions[point], self._changes, self._changes.size
        changes.push_pair(point, term)
        changes.push(NONE)
        if term != NONE:
            self._low = min(self._low, region)
        if self._changed_by[region] != self._track:
            self._changed_by[region] = self._track
            self._first_changes[region] = self._last_changes[region] = change
        elif changes[self._last_changes[region]] <= point:
            changes.items[self._last_changes[region] + 2] = change
            self._last_changes[region] = change
        else:
            self._insert(region, change)

    def follow(self, scope: Scope) -> None:
        """Add the track's intervals, in order."""
        if self._low == self._points.region_count or self.budget < 0:
            return
        self._high = self._last_region_of(scope)
        self._solve()
        spans, span = self._scopes.spans.items, scope.first_span
        while span != NONE and self.budget >= 0:
            self._follow_span(spans[span], spans[span + 1])
            span = spans[span + 2]

    def hold(self, scope: Scope, term: i64) -> None:
        """Add the intervals of a track that has one term throughout."""
        spans, span, offsets = self._scopes.spans.items, scope.first_span, self._points.step_offsets
        while span != NONE:
            self._add(offsets[spans[span]], offsets[spans[span + 1]], term)
            span = spans[span + 2]

    def _insert(self, region: i64, change: i64) -> None:
        changes = self._changes.items
        before, after = i64(NONE), self._first_changes[region]
        while changes[after] <= changes[change]:
            before, after = after, changes[after + 2]
            self.budget -= 1
        changes[change + 2] = after
        if before == NONE:
            self._first_changes[region] = change
        else:
            changes[before + 2] = change

    def _last_region_of(self, scope: Scope) -> i64:
        if scope is not self._scope:
            points, spans, span = self._points, self._scopes.spans.items, scope.first_span
            last: i64 = 0
            while span != NONE:
                for run in range(points.step_runs[spans[span]], points.step_runs[spans[span + 1] - 1] + 1):
                    last = max(last, points.regions[points.step_points[points.runs[run]]])
                    for origin in range(points.first_origins[run], points.first_origins[run + 1], 2):
                        last = max(last, points.regions[points.origins[origin]])
                span = spans[span + 2]
            self._scope, self._last_region = scope, last
        return self._last_region

    def _solve(self) -> None:
        """Sweep optimistically, and again for as long as an edge backwards contradicts what was assumed."""
        entries, exits, low = self._entries, self._exits, self._low
        firsts, predecessors = self._points.first_predecessors.items, self._points.predecessors.items
        reached = low  # the regions before this one have exits
        is_settled = False
        while not is_settled and self.budget >= 0:
            is_settled = True
            region = low
            while region <= self._high:
                term: i64 = _UNKNOWN if region else NONE
                for index in range(firsts[region], firsts[region + 1]):
                    source = predecessors[index]
                    if source < reached:
                        given = exits[source] if source >= low else i64(NONE)
                        term = given if term == _UNKNOWN or term == given else i64(NONE)
                        if term == NONE:
                            break
                if region == reached:
                    reached += 1
                    is_settled &= term == NONE or not self._awaits(region)
                elif term != entries[region]:
                    is_settled = False
                entries[region] = term = max(term, NONE)
                is_changed = self._changed_by[region] == self._track
                exits[region] = self._changes[self._last_changes[region] + 1] if is_changed else term
                region += 1
            self.budget -= region - low

    def _awaits(self, region: i64) -> bool:
        """Whether a later region leads back to one. It is then looked at too."""
        points, awaits = self._points, False
        for index in range(points.first_predecessors[region], points.first_predecessors[region + 1]):
            if points.predecessors[index] >= region:
                awaits, self._high = True, max(self._high, points.predecessors[index])
        return awaits

    def _follow_span(self, first: i64, end: i64) -> None:
        points = self._points
        runs, regions = points.runs.items, points.regions
        steps, offsets = points.step_points.items, points.step_offsets.items
        run = points.step_runs[first]
        self.budget -= points.step_runs[end - 1] - run + 1
        while first < end:
            run += 1
            last, region = min(runs[run], end), regions[steps[first]]
            if region == NONE:
                self._add(offsets[first], offsets[last], self._shared_term(run - 1))
            elif region >= self._low:
                if self._changed_by[region] == self._track:
                    self._follow_changes(region, first, last)
                elif self._entries[region] != NONE:
                    self._add(offsets[first], offsets[last], self._entries[region])
            first = last

    def _shared_term(self, run: i64) -> i64:
        """Return the term that holds throughout a shared run at each of its origins, or NONE."""
        points, term = self._points, i64(_UNKNOWN)
        for origin in range(points.first_origins[run], points.first_origins[run + 1], 2):
            given = self._steady_term(points.origins[origin], points.origins[origin + 1])
            if given == NONE or (term != _UNKNOWN and term != given):
                return NONE
            term = given
        return term

    def _steady_term(self, first: i64, last: i64) -> i64:
        region, changes = self._points.regions[first], self._changes.items
        self.budget -= 1
        if region < self._low:
            return NONE
        term = self._entries[region]
        change = self._first_changes[region] if self._changed_by[region] == self._track else i64(NONE)
        while change != NONE and changes[change] <= last:
            if changes[change] > first and changes[change + 1] != term:
                return NONE
            term, change = changes[change + 1], changes[change + 2]
            self.budget -= 1
        return term

    def _follow_changes(self, region: i64, step: i64, end: i64) -> None:
        steps, offsets = self._points.step_points.items, self._points.step_offsets.items
        changes = self._changes.items
        term, change = self._entries[region], self._first_changes[region]
        while step < end:
            while change != NONE and changes[change] <= steps[step]:
                term, change = changes[change + 1], changes[change + 2]
                self.budget -= 1
            first, high = step, end
            step = step + 1 if change != NONE else end
            while step < high:
                middle = (step + high) >> 1
                if steps[middle] < changes[change]:
                    step = middle + 1
                else:
                    high = middle
            self._add(offsets[first], offsets[step], term)

    def _add(self, start: i64, end: i64, term: i64) -> None:
        intervals, last = self.intervals, self.intervals.size - INTERVAL_FIELDS
        if term == NONE or start == end:
            return
        if last >= self._start and intervals[last + 1] == start and intervals[last + 2] == term:
            intervals.items[last + 1] = end
        else:
            intervals.push_pair(start, end)
            intervals.push(term)
