"""Number the instructions while the graph is still whole, and find them again in the final code.

The passes after shrink-wrapping drop, merge, copy and reorder blocks. So the analyses run on a copy of the graph as
it was before those, whose blocks are called *regions*, and from then on an instruction's `location` is its *point*.
The final code is then a list of *steps*, each a point at an offset. A *run* is steps in order within one region.

Merged instructions get one more point, which is in no region. Its *origins* are the points that it stands for, and what
holds at all of those holds there.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.emit.emitter import Emitter
from bitmill.ir.debug_records import COLUMN, INLINED_AT, LINE, LOCATION_FIELDS, SCOPE
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.mir.function import BRANCHES, INVOKES, JUMPS, MachineFunction
from bitmill.mir.instruction import PROLOGUE, Instruction
from bitmill.mir.opcodes import BOUNDARY, LIFETIME_END, LIFETIME_START, NOTHING
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled, reserved

# What a point means for stepping.
ORDINARY: Final = 0
ENTERED: Final = 1  # its region is entered from another line
INCIDENTAL: Final = 2  # it does nothing that the source asks for there


@final
class Points:
    """One function's at a time. Each region ends with a point that has no instruction."""

    def __init__(self, machine: MachineFunction) -> None:
        self.machine: Final = machine
        self.count: i64 = 0
        # By point.
        self.instructions = NO_IDS  # its number, or NONE
        self.locations = NO_IDS  # NONE only in the prologue at the entry
        self.regions = NO_IDS  # NONE for code that several regions share
        self.roles = NO_IDS
        self._reached = NO_IDS  # the latest location so far in its region
        self._stand_ins = NO_IDS  # a point that has since come to stand for it, or NONE
        self._origins = NO_IDS  # one of its origins, which form a ring
        self._next_origins = NO_IDS
        # By region, and one more.
        self.starts: Final = Stack()
        self.first_predecessors: Final = Stack()
        self.first_successors: Final = Stack()
        self.predecessors: Final = Stack()
        self.successors: Final = Stack()
        self.region_of = NO_IDS  # by block number
        self.is_slot_used = NO_IDS
        # By step, and one more that ends the code.
        self.step_points: Final = Stack()
        self.step_offsets: Final = Stack()
        self.step_runs: Final = Stack()
        self.step_origins: Final = Stack()  # its point, or the first of that's origins
        # By run, and one more.
        self.runs: Final = Stack()  # its first step
        self.first_origins: Final = Stack()
        self.origins: Final = Stack()  # of shared runs: pairs of a first and a last point in one region
        # By instruction. A lifted move has the point of the one that it passed, and may be merged without it.
        self._is_alone = NO_IDS  # it was numbered, and has been neither merged nor copied
        self._function = Function()
        self._block_count: i64 = 0
        self._numbered: i64 = 0  # instructions

    @property
    def region_count(self) -> i64:
        """How many regions there are."""
        return self.starts.size - 1

    def number(self, function: Function, selected_blocks: i64) -> None:
        """Give out the points, in a function that has been shrink-wrapped. Later blocks only hold moves."""
        machine, graph = self.machine, function.graph
        self._function, self._block_count = function, graph.block_count
        room = 2 * machine.instruction_count + graph.block_count + 1  # merged tails need more
        self.instructions, self.locations = reserved(self.instructions, room), reserved(self.locations, room)
        self.regions, self.roles = reserved(self.regions, room), reserved(self.roles, room)
        self._reached = reserved(self._reached, room)
        self.region_of = refilled(self.region_of, NONE, graph.block_count)
        self.is_slot_used = refilled(self.is_slot_used, 0, machine.slot_count)
        self._is_alone = refilled(self._is_alone, 1, machine.instruction_count)
        self._numbered = machine.instruction_count
        self.count = self.starts.size = self.first_predecessors.size = self.first_successors.size = 0
        self.predecessors.size = self.successors.size = 0
        for block in graph.order:
            self.region_of[block.number] = block.rank
            self._copy_edges(block)
            self._number_block(block, INCIDENTAL if block.number >= selected_blocks else ORDINARY)
        self._copy_edges(None)
        for region in range(self.region_count):
            self._fill_locations(region)
        for region in range(1, self.region_count):
            self._note_entrance(region)

    def point_of(self, block: i64, position: i64) -> i64:
        """Return the first point that follows a debug record, or NONE if its block is unreachable."""
        region = self.region_of[block] if block < self._block_count else i64(NONE)
        if region == NONE:
            return NONE
        start, high, reached = self.starts[region], self.starts[region + 1] - 1, self._reached
        low = start
        while low < high:
            middle = (low + high) >> 1
            if reached[middle] < position:
                low = middle + 1
            else:
                high = middle
        return start if low == start or reached[low - 1] == NONE else low

    def _copy_edges(self, block: Block | None) -> None:
        self.starts.push(self.count)
        self.first_predecessors.push(self.predecessors.size)
        self.first_successors.push(self.successors.size)
        edge = block.first_in if block is not None else None
        while edge is not None:
            if edge.source.rank != NONE:
                self.predecessors.push(edge.source.rank)
            edge = edge.next_in
        edge = block.first_out if block is not None else None
        while edge is not None:
            self.successors.push(edge.target.rank)
            edge = edge.next_out

    def _number_block(self, block: Block, role: i64) -> None:
        instructions, locations, regions, roles = self.instructions, self.locations, self.regions, self.roles
        reaches, point, region = self._reached, self.count, block.rank
        reached: i64 = NONE
        instruction = self.machine.code(block).boundary.next
        while True:
            op, location = instruction.op, instruction.location
            is_marker = op == LIFETIME_START or op == LIFETIME_END
            if op == BOUNDARY or op == NOTHING or is_marker or (instruction.kind == PROLOGUE and not region):
                location = NONE
            if instruction.slot != NONE and not is_marker:
                self.is_slot_used[instruction.slot] = 1
            reached = max(reached, location)
            instructions[point], locations[point], regions[point] = instruction.number, location, region
            reaches[point], roles[point] = reached, role
            point += 1
            if op == BOUNDARY:
                break
            instruction.location = point - 1
            instruction = instruction.next
        self.count = point

    def _fill_locations(self, region: i64) -> None:
        """Code without a location takes that before it, or at the start of any region but the entry, that after."""
        locations, start, end = self.locations, self.starts[region], self.starts[region + 1]
        location: i64 = NONE
        if region:
            point = start
            while point < end and locations[point] == NONE:
                point += 1
            location = locations[point] if point < end else self._location_before(region)
            if point == end:
                for incidental in range(start, end):
                    self.roles[incidental] = INCIDENTAL
        for point in range(start, end):
            if locations[point] == NONE:
                locations[point] = location
            location = locations[point]

    def _location_before(self, region: i64) -> i64:
        for index in range(self.first_predecessors[region], self.first_predecessors[region + 1]):
            if self.predecessors[index] < region:
                return self.locations[self.starts[self.predecessors[index] + 1] - 1]
        return NONE

    def _note_entrance(self, region: i64) -> None:
        start = self.starts[region]
        for index in range(self.first_predecessors[region], self.first_predecessors[region + 1]):
            last = self.starts[self.predecessors[index] + 1] - 1
            if self.roles[start] == ORDINARY and self._line(last) != self._line(start):
                self.roles[start] = ENTERED

    def _line(self, point: i64) -> i64:
        location = self.locations[point]
        return self._function.locations[location + LINE] if location != NONE else i64(0)

    # The final code

    def list_steps(self, emitter: Emitter, size: i64) -> None:
        """List the steps of the function that has just been emitted."""
        machine, written = self.machine, emitter.written
        self._find_shared_points()
        self.step_points.size = self.step_offsets.size = self.step_runs.size = self.step_origins.size = 0
        self.runs.size = self.first_origins.size = self.origins.size = 0
        index = 0
        for block in machine.graph.order:
            code, shift, end = machine.code(block), emitter.shift_of(block), emitter.body_end(block)
            while written[index] != NONE:
                self._add_step(
                    self._point_of(machine.instructions[written[index]]), written[index + 1] + shift
                )
                index += 2
            index += 1
            if code.exit == BRANCHES:
                self._add_step(self._point_of(code.terminator), end)
            elif (code.exit == JUMPS or code.exit == INVOKES) and emitter.has_branches(block):
                self._add_jump(block, end)
        self.runs.push(self.step_points.size)
        self.first_origins.push(self.origins.size)
        self.step_offsets.push(size)

    def _add_jump(self, block: Block, offset: i64) -> None:
        code = self.machine.code(block)
        if not code.is_empty():
            last = code.boundary.previous
            is_ahead = last.location != NONE and self.instructions[last.location] != last.number
            self._add_step(self._point_of(last), offset, i64(not is_ahead))
        else:
            region = self.region_of[block.number] if block.number < self._block_count else i64(0)
            self._add_step(self._stand_in(self.starts[region]), offset)

    def _point_of(self, instruction: Instruction) -> i64:
        point, number = instruction.location, instruction.number
        if point == NONE or (number < self._numbered and self._is_alone[number]):
            return point
        return self._stand_in(point)

    def _add_step(self, point: i64, offset: i64, beyond: i64 = 0) -> None:
        """Add a step at a point, or just beyond it. Code that a later pass has put at a block's end has none."""
        steps = self.step_points
        previous = steps.items[steps.size - 1] if steps.size else i64(NONE)
        point = point if point != NONE else max(previous, 0)
        if self.regions[point] == NONE:
            self._add_shared_step(point, beyond)
        else:
            point += beyond
            if previous == NONE or point < previous or self.regions[point] != self.regions[previous]:
                self._start_run()
            self.step_origins.push(point)
        steps.push(point)
        self.step_offsets.push(offset)
        self.step_runs.push(self.runs.size - 1)

    def _start_run(self) -> None:
        self.runs.push(self.step_points.size)
        self.first_origins.push(self.origins.size)

    # Shared code

    def _add_shared_step(self, point: i64, beyond: i64) -> None:
        """The run goes on if each origin does."""
        origins, first = self.origins, self._origins[point]
        end, origin = origins.size, first
        while origin != NONE:
            origins.push_pair(origin + beyond, origin + beyond)
            origin = self._next_origins[origin] if self._next_origins[origin] != first else i64(NONE)
        count = origins.size - end
        goes_on = self.runs.size > 0 and self.first_origins[self.runs.size - 1] == end - count
        for index in range(end, origins.size if goes_on else end, 2):
            last, next = origins[index - count + 1], origins[index]
            goes_on &= last <= next and self.regions[last] == self.regions[next]
        if goes_on:
            for index in range(end, origins.size, 2):
                origins.items[index - count + 1] = origins[index]
            origins.size = end
        else:
            self.runs.push(self.step_points.size)
            self.first_origins.push(end)
        self.step_origins.push(first + beyond)

    def _find_shared_points(self) -> None:
        instructions, duplicates, room = self.machine.instructions, self.machine.duplicates, len(self.regions)
        self._stand_ins = refilled(self._stand_ins, NONE, self.count + duplicates.size)
        self._origins, self._next_origins = reserved(self._origins, room), reserved(self._next_origins, room)
        for index in range(duplicates.size):
            if duplicates[index] < self._numbered:
                self._is_alone[duplicates[index]] = 0
        for index in range(0, duplicates.size, 2):
            one, other = instructions[duplicates[index]], instructions[duplicates[index + 1]]
            if one.location != other.location:
                assert one.location != NONE and other.location != NONE
                first, second = self._stand_in(one.location), self._stand_in(other.location)
                if first != second:
                    self._join_origins(self._share(first, second), first, second)

    def _stand_in(self, point: i64) -> i64:
        stand_ins = self._stand_ins
        while (next := stand_ins[point]) != NONE:
            if stand_ins[next] != NONE:
                stand_ins[point] = stand_ins[next]
            point = next
        return point

    def _join_origins(self, point: i64, one: i64, other: i64) -> None:
        first, second, ring = self._ring_of(one), self._ring_of(other), self._next_origins
        self._origins[point], ring[first], ring[second] = first, ring[second], ring[first]

    def _ring_of(self, point: i64) -> i64:
        if self.regions[point] == NONE:
            return self._origins[point]
        self._next_origins[point] = point
        return point

    def _share(self, one: i64, other: i64) -> i64:
        """Return a point for an instruction that stands for two. It has what their locations have in common."""
        rows, first, second = self._function.locations, self.locations[one], self.locations[other]
        point = self._stand_ins[one] = self._stand_ins[other] = self.count
        self.count += 1
        self.instructions[point], self.regions[point] = self.instructions[one], NONE
        self.roles[point] = ORDINARY
        location = self.locations[point] = rows.extend(0, LOCATION_FIELDS)
        fields = rows.items
        fields[location + SCOPE], fields[location + INLINED_AT] = self._function.subprogram, NONE
        if first == NONE or second == NONE or fields[first + INLINED_AT] != fields[second + INLINED_AT]:
            return point
        is_same_line = fields[first + LINE] == fields[second + LINE]
        if is_same_line or fields[first + SCOPE] == fields[second + SCOPE]:
            fields[location + SCOPE], fields[location + INLINED_AT] = (
                rows[first + SCOPE],
                rows[first + INLINED_AT],
            )
        if is_same_line:
            fields[location + LINE], fields[location + COLUMN] = rows[first + LINE], rows[first + COLUMN]
        return point
