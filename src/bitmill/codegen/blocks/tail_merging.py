"""Let blocks that end with the same instructions, and go to the same places, share one copy of them.

    a: x; y; z; jump t          a: x; jump s
    b: w; y; z; jump t    =>    b: w; jump s          s: y; z; jump t

That costs nothing if one of the two would have fallen into their successor. Otherwise it adds a jump to the rarer
path, which must be rare enough for the instructions that are saved.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.blocks.jump_threading import bypass_if_empty, is_present
from bitmill.codegen.blocks.moves import end_alike, is_move
from bitmill.ir.graph import Block, Edge
from bitmill.mir.function import BRANCHES, JUMPS, MachineBlock, MachineFunction
from bitmill.mir.instruction import CALL, EPILOGUE, PLAIN, UNMERGEABLE, Instruction
from bitmill.mir.opcodes import BOUNDARY
from bitmill.support.tables import NONE, Stack

_INSTRUCTION_WORTH: Final = 0.25  # the executions of a jump that one instruction fewer makes up for
_NEARLY: Final = 0.8  # a jump falls through if it is so frequent beside the hottest edge to its target
_MOST_RIVALS: Final = 24  # that one block is compared with


@final
class TailMerger:
    """Takes the blocks whose first edge leads to one place at a time, and those that go nowhere."""

    def __init__(self, function: MachineFunction) -> None:
        self._function: Final = function
        self._places: Final = Stack()  # the blocks whose predecessors are yet to be compared
        self._is_queued: Final = Stack()  # by block
        self._group: Final = Stack()
        self._rivals: Final = Stack()
        self._falling = 0.0  # the frequency from which a block of the group is taken to fall through

    def run(self) -> None:
        """Run on a function that has no silent instructions."""
        function = self._function
        self._places.clear()
        self._is_queued.clear()
        for block in function.graph.order:
            if block.predecessor_count > 1:
                self._enqueue(block)
            if block.successor_count == 0 and is_present(block):
                self._consider(block)
        self._merge_group()
        while self._places.size:
            place = function.graph.blocks[self._places.pop()]
            self._is_queued.items[place.number] = 0
            edge = place.first_in
            while edge is not None:
                exit = function.code(edge.source).exit
                if exit == JUMPS or (exit == BRANCHES and _may_share_branch(edge)):
                    self._consider(edge.source)
                edge = edge.next_in
            if self._group.size > 1 and not self._leads_to_computed_jump(place):  # which is better copied
                self._falling = _NEARLY * place.hottest_entrance().frequency
                self._merge_group()
            self._group.clear()

    def _enqueue(self, place: Block) -> None:
        is_queued = self._is_queued
        if place.number >= is_queued.size:
            is_queued.extend(0, self._function.graph.block_count - is_queued.size)
        if not is_queued[place.number]:
            is_queued.items[place.number] = 1
            self._places.push(place.number)

    def _consider(self, block: Block) -> None:
        if block.number != 0 and not self._function.code(block).is_empty():  # nothing may jump to the entry
            self._group.push(block.number)

    def _leads_to_computed_jump(self, block: Block) -> bool:
        if self._function.code(block).exit == JUMPS:
            block = block.first_edge.target
        return len(self._function.code(block).labels) > 0

    def _merge_group(self) -> None:
        rivals = self._rivals
        rivals.clear()
        for position in range(self._group.size):
            block = self._function.graph.blocks[self._group[position]]
            boundary = self._function.code(block).boundary
            best: i64 = NONE
            longest: i64 = 0
            for index in range(max(rivals.size - _MOST_RIVALS, 0), rivals.size):
                rival = self._function.graph.blocks[rivals[index]]
                if _go_alike(block, rival) and self._match(boundary, self._function.code(rival).boundary):
                    length = self._shareable(block, rival)
                    if length > 0 and length >= longest:
                        best, longest = index, length
            if best != NONE and best != rivals.size - 1:  # later comparisons may have reordered the block
                longest = self._shareable(block, self._function.graph.blocks[rivals[best]])
            if longest == 0:
                rivals.push(block.number)
            else:
                rivals.items[best] = self._share(
                    block, self._function.graph.blocks[rivals[best]], longest
                ).number
        self._group.clear()

    def _shareable(self, one: Block, other: Block) -> i64:
        """Return how many of two blocks' last instructions are worth sharing."""
        first, second = self._function.code(one), self._function.code(other)
        left, right = first.boundary, second.boundary
        length: i64 = 0
        while self._match(left, right):
            left, right = left.previous, right.previous
            length += 1
        left, right = left.previous, right.previous
        if length == 0 or first.exit != second.exit or first.active_on_exit != second.active_on_exit:
            return 0
        # Half a prologue or epilogue is no state that a block can start in.
        while length and left.next.is_frame_code() and (left.is_frame_code() or right.is_frame_code()):
            left, right = left.next, right.next
            length -= 1
        if first.exit == JUMPS and max(one.frequency, other.frequency) >= self._falling:
            return length
        saved = length
        if left.op != BOUNDARY and right.op != BOUNDARY:  # then both blocks stay, and one needs a jump
            saved -= 1 if one.successor_count else 2
        cost = 0.0 if self._function.optimize_for_size else min(one.frequency, other.frequency)
        return length if _INSTRUCTION_WORTH * float(saved) > cost else i64(0)

    def _match(self, after_left: Instruction, after_right: Instruction) -> bool:
        """Whether the instructions just before two are alike, or can be made so."""
        function, left, right = self._function, after_left.previous, after_right.previous
        if not left.does_the_same_as(right):
            return is_move(left) and is_move(right) and end_alike(function, left, right)
        if left.kind == PLAIN:
            return left.op != BOUNDARY
        if left.kind == CALL and left.variant & UNMERGEABLE:
            return False
        return function.registers_read(left) == function.registers_read(right)

    def _share(self, one: Block, other: Block, length: i64) -> Block:
        """Return the block that has the shared ending."""
        function = self._function
        if one.frequency < other.frequency:
            one, other = other, one
        kept, dropped = function.code(one).boundary, function.code(other).boundary
        for _ in range(length):
            kept, dropped = kept.previous, dropped.previous
            function.note_duplicate(kept, dropped)
        # Of two that are wholly alike, the one with fewer entrances gives them up.
        is_stronger = kept.previous.op != BOUNDARY or other.predecessor_count >= one.predecessor_count
        if dropped.previous.op == BOUNDARY and is_stronger:
            one, other, kept, dropped = other, one, dropped, kept
        shared = one if kept.previous.op == BOUNDARY else self._split(one, kept)
        code = function.code(other)
        dropped.previous.next, code.boundary.previous = code.boundary, dropped.previous
        shared.frequency += other.frequency
        if shared.successor_count:
            shared.first_edge.frequency += other.first_edge.frequency
            if shared.successor_count == 2:
                shared.last_edge.frequency += other.last_edge.frequency
        self._jump(other, shared)
        bypass_if_empty(function, other)
        self._enqueue(shared)
        return shared

    def _split(self, block: Block, start: Instruction) -> Block:
        """Return a new block with another's instructions from one on."""
        function = self._function
        tail = function.new_block(block)
        old, new = function.code(block), function.code(tail)
        new.boundary.splice_before(start, old.boundary)
        new.exit = old.exit
        if old.terminator is not old.boundary:
            new.terminator = old.terminator
        new.active, new.active_on_exit = old.active, old.active_on_exit
        new.active_on_entry = _active_before(new)
        tail.is_cold, tail.frequency = block.is_cold, block.frequency
        tail.loop = block.loop
        for edge in block.outgoing():
            function.graph.link(tail, edge.target, 0).frequency = edge.frequency
        self._jump(block, tail)
        return tail

    def _jump(self, block: Block, target: Block) -> None:
        graph, code = self._function.graph, self._function.code(block)
        code.end_with_jump()
        code.active_on_exit = self._function.code(target).active_on_entry
        graph.unlink_successors(block)
        graph.link(block, target, 0).frequency = block.frequency


def _may_share_branch(edge: Edge) -> bool:
    """A block that branches is compared at its first target."""
    return edge is edge.source.first_out and edge.source.last_edge.target.predecessor_count > 1


def _go_alike(one: Block, other: Block) -> bool:
    """Whether two blocks of a group, whose first edges lead to one place, have the same successors."""
    if one.successor_count != other.successor_count:
        return False
    return one.successor_count < 2 or one.last_edge.target is other.last_edge.target


def _active_before(code: MachineBlock) -> i64:
    active = code.active_on_exit
    instruction = code.boundary.previous
    while instruction.op != BOUNDARY:
        active = (
            active | instruction.components
            if instruction.kind == EPILOGUE
            else active & ~instruction.components
        )
        instruction = instruction.previous
    return active
