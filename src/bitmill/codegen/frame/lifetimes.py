"""Find where stack slots are live, which of them overlap, and which blocks need the frame.

A spill slot is live from a store to the reads that it reaches. An object is live from its start markers to its end
markers. Objects without markers, and what a function allocates dynamically, count as one that lives from its first
mention on. The frame is needed wherever a slot is live, not only where one is touched.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.frame.interference import Interference
from bitmill.mir.function import MachineBlock, MachineFunction
from bitmill.mir.instruction import Instruction
from bitmill.mir.opcodes import BOUNDARY, LIFETIME_END, LIFETIME_START, SPILL
from bitmill.mir.virtual import INCOMING_SLOT, OBJECT_SLOT, SPILL_SLOT
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled

UNUSED: Final = -2  # in place of a fact: only markers mention the slot, if anything does
UNTRACKED: Final = NONE  # it shares with no other


@final
class Lifetimes:
    """The analysis. It also drops the stores that nothing reads."""

    def __init__(self, function: MachineFunction) -> None:
        self.spills: Final = Interference(True)
        self.objects: Final = Interference(False)
        self.facts = NO_IDS  # by slot, in the problem of its kind
        self.uses = NO_IDS  # by slot: how many instructions name it
        self._function: Final = function
        self._mentions: Final = Stack()  # the instructions that name a slot, in order
        self._starts: Final = Stack()  # where each block's are among those
        self._lasting: i64 = NONE  # the fact for all that lives on once it is mentioned

    def find(self) -> None:
        """Analyse the function, and set each block's `needs_frame`."""
        function, order = self._function, self._function.graph.order
        self.facts = refilled(self.facts, UNUSED, function.slot_count)
        self.uses = refilled(self.uses, 0, function.slot_count)
        self.spills.reset(len(order))
        self.objects.reset(len(order))
        self._lasting = NONE
        self._find_mentions()
        # If the entry needs the frame, no path can do without, and lifetimes matter only to sharing.
        is_settled = function.code(order[0]).needs_frame
        if is_settled and self.objects.slots.size == 1:
            self.facts[self.objects.slots.pop()] = UNTRACKED
        for rank in range(len(order)):
            if is_settled:
                function.code(order[rank]).needs_frame = True
            elif function.moves_stack and function.code(order[rank]).pins_frame:
                self._add_lasting(rank)
            for index in range(self._starts[rank], self._starts[rank + 1]):
                self._add_event(function.instructions[self._mentions[index]], rank, is_settled)
        if self.spills.slots.size:
            self.spills.solve(function.graph)
            for rank in range(len(order)):
                is_live = self.spills.sets.first_words[rank] != NONE or self.spills.sets.abandoned.size > 0
                if is_live and (not is_settled or self._starts[rank] < self._starts[rank + 1]):
                    self._replay_spills(function.code(order[rank]), rank)
        if self.objects.slots.size:
            self.objects.solve(function.graph)
            for rank in range(len(order)):
                if not is_settled or self._starts[rank] < self._starts[rank + 1]:
                    self._replay_objects(function.code(order[rank]), rank)

    def forget_unread_phis(self) -> None:
        """Take from `phi_places` the slots that are not live, whose stores may have been dropped."""
        function, places = self._function, self._function.phi_places
        for index in range(0, places.size, 4):
            slot = places[index + 3]
            if slot != NONE and self.facts[slot] >= 0:
                self.spills.sets.load(function.graph.blocks[places[index]].rank, False)
            if slot != NONE and (self.facts[slot] < 0 or not self.spills.is_live(self.facts[slot])):
                places.items[index + 3] = NONE

    def _find_mentions(self) -> None:
        function = self._function
        self._mentions.clear()
        self._starts.clear()
        for block in function.graph.order:
            self._starts.push(self._mentions.size)
            code = function.code(block)
            instruction = code.boundary.next
            while instruction.op != BOUNDARY:
                if instruction.slot != NONE:
                    self._note_mention(instruction, code)
                instruction = instruction.next
        self._starts.push(self._mentions.size)

    def _note_mention(self, instruction: Instruction, code: MachineBlock) -> None:
        number = instruction.slot
        slot = self._function.slots[number]
        if slot.kind == INCOMING_SLOT:
            return
        self._mentions.push(instruction.number)
        if instruction.op == LIFETIME_START or instruction.op == LIFETIME_END:
            self._function.silent.push(instruction.number)
            return
        code.needs_frame = True
        self.uses[number] += 1
        if self.facts[number] == UNUSED:
            if slot.kind == SPILL_SLOT:
                self.facts[number] = self.spills.add_slot(number)
            else:
                self.facts[number] = self.objects.add_slot(number) if slot.has_lifetime else i64(UNTRACKED)

    def _add_event(self, instruction: Instruction, rank: i64, is_settled: bool) -> None:
        fact, kind = self.facts[instruction.slot], self._function.slots[instruction.slot].kind
        if kind == SPILL_SLOT:
            self.spills.add_event(fact, rank, instruction.op == SPILL)
        elif fact == UNTRACKED:
            if kind == OBJECT_SLOT and not is_settled:
                self._add_lasting(rank)
        elif fact != UNUSED and (instruction.op == LIFETIME_START or instruction.op == LIFETIME_END):
            self.objects.add_event(fact, rank, instruction.op == LIFETIME_END)

    def _add_lasting(self, rank: i64) -> None:
        if self._lasting == NONE:
            self._lasting = self.objects.add_slot(NONE)
        self.objects.add_event(self._lasting, rank, False)

    def _replay_spills(self, code: MachineBlock, rank: i64) -> None:
        function, spills = self._function, self.spills
        code.needs_frame = True
        index = self._starts[rank + 1]
        if index > self._starts[rank]:
            spills.load(rank, True)
        while index > self._starts[rank]:
            index -= 1
            instruction = function.instructions[self._mentions[index]]
            if function.slots[instruction.slot].kind != SPILL_SLOT:
                continue
            fact = self.facts[instruction.slot]
            is_read = spills.is_live(fact) or not spills.is_shared(fact)
            spills.set_live(fact, instruction.op != SPILL)
            if instruction.op == SPILL and is_read:
                spills.note_start(fact)
            elif instruction.op == SPILL:
                instruction.unlink()

    def _replay_objects(self, code: MachineBlock, rank: i64) -> None:
        """An object that a block ends before anything else runs does not make it need the frame."""
        function, objects = self._function, self.objects
        index, end = self._starts[rank], self._starts[rank + 1]
        if index == end:
            code.needs_frame |= (
                code.pins_frame or objects.sets.abandoned.size > 0 or objects.sets.any_at_start(rank)
            )
            return
        objects.load(rank, False)
        instruction = code.boundary.next
        while instruction.op == LIFETIME_END:
            self._replay_object(instruction, code, rank)
            instruction = instruction.next
            index += 1
        if code.pins_frame or objects.sets.abandoned.size or objects.any_live(rank):
            code.needs_frame = True
        for position in range(index, end):
            self._replay_object(function.instructions[self._mentions[position]], code, rank)

    def _replay_object(self, instruction: Instruction, code: MachineBlock, rank: i64) -> None:
        objects, fact = self.objects, self.facts[instruction.slot]
        if fact < 0 or self._function.slots[instruction.slot].kind != OBJECT_SLOT:
            return
        if instruction.op == LIFETIME_END:
            objects.set_live(fact, False)
        elif instruction.op == LIFETIME_START:
            objects.note_start(fact)
            objects.set_live(fact, True)
            code.needs_frame = True
        elif not objects.is_live(fact):  # outside its lifetime, it must at least disturb nothing
            objects.note_start(fact)
