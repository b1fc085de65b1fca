"""Find which registers and spill slots hold the values that variables are bound to.

The code is read as it is, and not as the allocator meant it, so a value is found wherever a copy of it lingers. A
*place* holds a value at a join only if it does on every edge. Only for phis is the allocator's word taken.

The answer for a value is a list of *stays*: ranges of the final code, in each of which one place holds it.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.debug.points import Points
from bitmill.mir.instruction import EPILOGUE, Instruction
from bitmill.mir.opcodes import ASSEMBLY, COPY, GENERIC, MOVE, RELOAD, SPILL, SWAP
from bitmill.mir.operands import DEFINES, register_of, vreg_of
from bitmill.mir.registers import REGISTER_LIMIT
from bitmill.support.bits import bit, lowest
from bitmill.support.pairs import PairTable
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled, reserved

STAY_FIELDS: Final = 3  # the start, the end and the place
FIRST_SLOT: Final = 64  # places below are registers

_MOST_SLOTS: Final = 256  # that are followed at once, which keeps the work linear
_MOST_SWEEPS: Final = 32

# An event is a time, a kind and two operands. Its time is twice its point, plus one if it is the instruction's.
_EVENT_FIELDS: Final = 4
_DEFINE: Final = 0  # a place and a value
_CLOBBER: Final = 1  # a set of registers
_COPY: Final = 2  # to a place from another
_SWAP: Final = 3
# As _CLOBBER, but before it ends: a debugger may stop within a sequence, or within a call.
_DESTROY: Final = 4
_LEAVE_FRAME: Final = 5
_FORGET: Final = 6  # a place


@final
class Places:
    """A value is a virtual register that is not a copy of another."""

    def __init__(self, points: Points, compound: i64) -> None:
        self.stays: Final = Stack()  # each value's in a row, the latest first
        self.slots: Final = Stack()  # a slot for each place from FIRST_SLOT on
        self._points: Final = points
        self._machine: Final = points.machine
        self._compound: Final = compound
        # By virtual register.
        self._originals = NO_IDS
        self._is_wanted = NO_IDS
        self._latest = NO_IDS  # in `_held`
        self._first_stays = NO_IDS
        self._end_stays = NO_IDS
        self._cells: Final = PairTable()  # the place for each offset in the frame
        self._events: Final = Stack()
        self._first_events: Final = Stack()  # by region
        self._phis = NO_IDS  # by region: its first in `MachineFunction.phi_places`
        # The state.
        self._holders = NO_IDS  # by place
        self._since = NO_IDS
        self._seen = NO_IDS
        self._registers: i64 = 0  # that hold something
        self._filled: Final = Stack()  # the slots that do, or did
        self._is_listed = NO_IDS
        self._now: i64 = NONE  # the offset, while stays are being noted
        self._held: Final = Stack()  # a start, an end, a place, and the value's previous one
        # By region, and then by run for those that are shared: pairs of a place and its value on entry.
        self._entries: Final = Stack()
        self._first_entries = NO_IDS
        self._end_entries = NO_IDS
        self._is_pending = NO_IDS

    def start(self) -> None:
        """Turn to another function, in which no value is wanted yet."""
        machine, points = self._machine, self._points
        self._originals = refilled(self._originals, NONE, machine.vreg_count)
        self._is_wanted = refilled(self._is_wanted, 0, machine.vreg_count)
        for point in range(points.starts[points.region_count]):
            number = points.instructions[point]
            if number != NONE and machine.instructions[number].op == COPY:
                self._note_copy(machine.instructions[number])

    def want(self, vreg: i64) -> i64:
        """Have a virtual register followed, and return its value."""
        value = self._value(vreg)
        self._is_wanted[value] = 1
        return value

    def find(self, arrivals: Stack, frame_component: i64) -> None:
        """Find the stays of all wanted values, given pairs of a register and the parameter that it starts with."""
        count = self._machine.vreg_count
        self._latest, self._first_stays = (
            refilled(self._latest, NONE, count),
            refilled(self._first_stays, NONE, count),
        )
        self._end_stays = reserved(self._end_stays, count)
        self.stays.size = self._held.size = self._filled.size = self._registers = 0
        self._list_events(arrivals, frame_component)
        places = FIRST_SLOT + self.slots.size
        self._holders, self._is_listed = (
            refilled(self._holders, NONE, places),
            refilled(self._is_listed, 0, places),
        )
        self._since, self._seen = reserved(self._since, places), refilled(self._seen, NONE, places)
        self._now = NONE
        if self._solve():
            self._meet_origins()
            self._clear()
            self._follow_steps()

    def stay_at(self, value: i64, offset: i64) -> i64:
        """Return a value's first stay that ends after an offset, or NONE."""
        if self._first_stays[value] == NONE:
            self._choose_stays(value)
        stays, first = self.stays.items, self._first_stays[value]
        low: i64 = 0
        high = (self._end_stays[value] - first) // STAY_FIELDS
        while low < high:
            middle = (low + high) >> 1
            if stays[first + STAY_FIELDS * middle + 1] > offset:
                low = middle + 1
            else:
                high = middle
        return first + STAY_FIELDS * (low - 1) if low else i64(NONE)

    def _value(self, vreg: i64) -> i64:
        return vreg if self._originals[vreg] == NONE else self._originals[vreg]

    def _note_copy(self, copy: Instruction) -> None:
        machine = self._machine
        if copy.end == copy.first + 2:
            source = machine.vregs[vreg_of(machine.operands[copy.first])]
            result = machine.vregs[vreg_of(machine.operands[copy.first + 1])]
            if source.remat is None and source.register_class == result.register_class:
                self._originals[result.number] = self._value(source.number)

    # Events

    def _list_events(self, arrivals: Stack, frame_component: i64) -> None:
        machine, points = self._machine, self._points
        self._events.size = self._first_events.size = self.slots.size = 0
        self._cells.clear()
        self._phis = phis = refilled(self._phis, NONE, points.region_count)
        for index in range(machine.phi_places.size - 4, -1, -4):
            phis[points.region_of[machine.phi_places[index]]] = index
        lifted = self._lifted_moves()
        for region in range(points.region_count):
            self._first_events.push(self._events.size)
            if region == 0:
                for index in range(0, arrivals.size, 2):
                    self._define(0, arrivals[index], arrivals[index + 1])
            if phis[region] != NONE:
                self._define_phis(2 * points.starts[region], phis[region])
            for point in range(points.starts[region], points.starts[region + 1] - 1):
                if lifted and point in lifted:
                    for move in lifted[point]:
                        self._add(
                            2 * point, _FORGET, move.dst if move.dst != NONE else self._place(move.slot), 0
                        )
                self._read(machine.instructions[points.instructions[point]], 2 * point + 1, frame_component)
        self._first_events.push(self._events.size)

    def _lifted_moves(self) -> dict[int, list[Instruction]]:
        """Return the lifted moves, by the point that they have come before."""
        lifts = self._machine.lifts
        found: dict[int, list[Instruction]] = {}
        for index in range(0, lifts.size, 2):
            found.setdefault(lifts[index], []).append(self._machine.instructions[lifts[index + 1]])
        return found

    def _define_phis(self, time: i64, first: i64) -> None:
        table, index = self._machine.phi_places, first
        while index < table.size and table[index] == table[first]:
            if table[index + 2] != NONE:
                self._define(time, table[index + 2], table[index + 1])
            elif table[index + 3] != NONE:
                self._define(time, self._place(table[index + 3]), table[index + 1])
            index += 4

    def _read(self, instruction: Instruction, time: i64, frame_component: i64) -> None:
        if instruction.op & GENERIC and self._read_move(instruction, time):
            return
        if written := self._machine.registers_written(instruction):
            is_early = (
                instruction.clobbers != 0
                or instruction.op & self._compound != 0
                or instruction.op == ASSEMBLY
            )
            self._add(time, _DESTROY if is_early else _CLOBBER, written, 0)
        operands, index = self._machine.operands.items, instruction.end
        while index > instruction.first and operands[index - 1] & DEFINES:
            index -= 1
            self._define(time, register_of(operands[index]), vreg_of(operands[index]))
        if instruction.kind == EPILOGUE and instruction.components & frame_component:
            self._add(time, _LEAVE_FRAME, 0, 0)

    def _read_move(self, instruction: Instruction, time: i64) -> bool:
        op = instruction.op
        if op == MOVE or (op == COPY and self._copies_value(instruction)):
            self._add(time, _COPY, instruction.dst, instruction.a)
        elif op == SPILL:
            self._add(time, _COPY, self._place(instruction.slot), instruction.a)
        elif op == RELOAD:
            self._add(time, _COPY, instruction.dst, self._place(instruction.slot))
        elif op == SWAP:
            self._add(time, _SWAP, instruction.dst, instruction.a)
        else:
            return False
        return True

    def _copies_value(self, copy: Instruction) -> bool:
        return copy.end > 0 and self._originals[vreg_of(self._machine.operands[copy.end - 1])] != NONE

    def _place(self, slot: i64) -> i64:
        offset = self._machine.slots[slot].offset
        place = self._cells.get(offset, 0)
        if place == NONE:
            place = FIRST_SLOT + self.slots.size
            self._cells.put(offset, 0, place)
            self.slots.push(slot)
        return place

    def _define(self, time: i64, place: i64, vreg: i64) -> None:
        if self._is_wanted[vreg]:
            self._add(time, _DEFINE, place, vreg)

    def _add(self, time: i64, kind: i64, first: i64, second: i64) -> None:
        self._events.push_pair(time, kind)
        self._events.push_pair(first, second)

    # The state

    def _apply(self, event: i64) -> None:
        events = self._events.items
        kind, first, second = events[event + 1], events[event + 2], events[event + 3]
        if kind == _CLOBBER or kind == _DESTROY:
            self._clobber(first)
        elif kind == _DEFINE:
            self._set(first, second)
        elif kind == _FORGET:
            self._set(first, NONE)
        elif kind == _COPY:
            self._set(first, self._holders[second])
        elif kind == _SWAP:
            value = self._holders[first]
            self._set(first, self._holders[second])
            self._set(second, value)
        else:
            self._clear_slots()

    def _set(self, place: i64, value: i64) -> None:
        old = self._holders[place]
        if old == value:
            return
        if old != NONE and self._now > self._since[place]:
            self._held.push_pair(self._since[place], self._now)
            self._held.push_pair(place, self._latest[old])
            self._latest[old] = self._held.size - 4
        if place < REGISTER_LIMIT:
            self._registers = self._registers | bit(place) if value != NONE else self._registers & ~bit(place)
        elif not self._is_listed[place]:
            if self._filled.size == _MOST_SLOTS:
                return
            self._is_listed[place] = 1
            self._filled.push(place)
        self._holders[place], self._since[place] = value, self._now

    def _clobber(self, registers: i64) -> None:
        registers &= self._registers
        while registers:
            self._set(lowest(registers), NONE)
            registers &= registers - 1

    def _clear_slots(self) -> None:
        while self._filled.size:
            place = self._filled.pop()
            self._set(place, NONE)
            self._is_listed[place] = 0

    def _clear(self) -> None:
        self._clobber(self._registers)
        self._clear_slots()

    def _enter(self, region: i64, stamp: i64) -> None:
        """Take the state on entry to a region. What stays the same is not touched."""
        entries, seen, filled = self._entries.items, self._seen, self._filled
        first, end = self._first_entries[region], self._end_entries[region]
        registers: i64 = 0
        for index in range(first, end, 2):
            seen[entries[index]] = stamp
            registers |= bit(entries[index]) if entries[index] < REGISTER_LIMIT else i64(0)
        self._clobber(~registers)
        kept: i64 = 0
        for index in range(filled.size):
            place = filled[index]
            if seen[place] == stamp:
                filled.items[kept] = place
                kept += 1
            else:
                self._set(place, NONE)
                self._is_listed[place] = 0
        filled.size = kept
        for index in range(first, end, 2):
            if self._holders[entries[index]] != entries[index + 1]:
                self._set(entries[index], entries[index + 1])

    # The dataflow problem

    def _solve(self) -> bool:
        """Find the state on entry to each region, unless that takes too long."""
        points, count = self._points, self._points.region_count
        self._first_entries = refilled(self._first_entries, NONE, count + points.runs.size)
        self._end_entries = refilled(self._end_entries, NONE, count + points.runs.size)
        self._is_pending = is_pending = refilled(self._is_pending, 0, count)
        self._entries.size = self._first_entries[0] = self._end_entries[0] = 0
        is_pending[0] = 1
        stamp = -2 - _MOST_SWEEPS * count
        start: i64 = 0
        while start < count:
            sweep, start = start, count
            for region in range(sweep, count):
                if not is_pending[region]:
                    continue
                is_pending[region] = 0
                stamp += 1
                if stamp == NONE:
                    return False
                self._enter(region, stamp)
                for event in range(self._first_events[region], self._first_events[region + 1], _EVENT_FIELDS):
                    self._apply(event)
                for index in range(points.first_successors[region], points.first_successors[region + 1]):
                    successor = points.successors[index]
                    if self._meet(successor):
                        is_pending[successor] = 1
                        start = min(start, successor) if successor <= region else start
        return True

    def _meet_origins(self) -> None:
        """Find the state on entry to each shared run."""
        points, events = self._points, self._events.items
        for run in range(points.runs.size - 1 if points.origins.size else i64(0)):
            for origin in range(points.first_origins[run], points.first_origins[run + 1], 2):
                region = points.regions[points.origins[origin]]
                self._enter(region, points.runs.size + origin)
                event, end = self._first_events[region], self._first_events[region + 1]
                while event < end and events[event] <= 2 * points.origins[origin]:
                    self._apply(event)
                    event += _EVENT_FIELDS
                self._meet(points.region_count + run)

    def _meet(self, region: i64) -> bool:
        """Let the state flow into a region. Return whether that changes what it is entered with."""
        first, holders = self._first_entries[region], self._holders
        if first == NONE:
            self._first_entries[region] = self._entries.size
            self._save()
            self._end_entries[region] = self._entries.size
            return True
        entries, kept, end = self._entries.items, first, self._end_entries[region]
        for index in range(first, end, 2):
            if holders[entries[index]] == entries[index + 1]:
                entries[kept], entries[kept + 1] = entries[index], entries[index + 1]
                kept += 2
        self._end_entries[region] = kept
        return kept < end

    def _save(self) -> None:
        registers = self._registers
        while registers:
            self._entries.push_pair(lowest(registers), self._holders[lowest(registers)])
            registers &= registers - 1
        for index in range(self._filled.size):
            place = self._filled[index]
            if self._holders[place] != NONE:
                self._entries.push_pair(place, self._holders[place])

    # Stays

    def _follow_steps(self) -> None:
        points, events = self._points, self._events.items
        steps, offsets = points.step_origins.items, points.step_offsets.items
        for run in range(points.runs.size - 1):
            first = points.runs[run]
            region, self._now = points.regions[steps[first]], offsets[first]
            is_shared = points.first_origins[run] < points.first_origins[run + 1]
            self._enter(points.region_count + run if is_shared else region, run)
            event, end = self._first_events[region], self._first_events[region + 1]
            for step in range(first, points.runs[run + 1]):
                self._now = offsets[step]
                while event < end and events[event] <= 2 * steps[step]:
                    # Shared code defines another value for each origin.
                    if not is_shared or (step > first and events[event + 1] != _DEFINE):
                        self._apply(event)
                    event += _EVENT_FIELDS
                if event < end and events[event] == 2 * steps[step] + 1:
                    self._begin_event(event, offsets[step], offsets[step + 1])
        self._now = offsets[points.step_points.size]
        self._clear()

    def _begin_event(self, event: i64, start: i64, end: i64) -> None:
        """Empty the registers that cannot be trusted within the code of one instruction."""
        kind, first, second = self._events[event + 1], self._events[event + 2], self._events[event + 3]
        self._now = min(start + 1, end)
        if kind == _DESTROY:
            self._clobber(first)
        elif kind == _SWAP:
            one, other = self._holders[first], self._holders[second]
            self._clobber(bit(first) | bit(second))
            self._now = end
            self._set(first, one)
            self._set(second, other)

    def _choose_stays(self, value: i64) -> None:
        """Of the places that hold a value at once, take from the end backwards each that has held it longest."""
        held, stays, link = self._held.items, self.stays, self._latest[value]
        self._first_stays[value] = stays.size
        reached = held[link + 1] if link != NONE else i64(0)
        while link != NONE:
            reached = min(reached, held[link + 1])
            best = link
            while link != NONE and held[link + 1] >= reached:
                best = link if held[link] < held[best] else best
                link = held[link + 3]
            if held[best] < reached:
                stays.push_pair(held[best], reached)
                stays.push(held[best + 2])
                reached = held[best]
        self._end_stays[value] = stays.size
