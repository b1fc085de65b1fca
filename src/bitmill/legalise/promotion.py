"""Promote stack slots that are only loaded and stored whole into SSA values. Unoptimised input is mostly such.

    store 1, %x; br %loop          br %loop
    loop: %v = load %x       ->    loop: %v = phi [1], [%w]
    store %w, %x; br %loop         br %loop

A slot gets phis on the iterated dominance frontier of its stores, where it is live. One walk down the dominator
tree then turns each load into a BITCAST of the value last stored, which legalisation forwards.

Placing the phis of one slot can visit every block and give each edge an input, so all slots together could cost
slots times blocks. They share a budget in proportion to the function's size, and each adds a little for its own
accesses. A slot that the budget does not cover stays in memory.
"""

from typing import Final, cast, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from bitmill.ir import attributes
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.types import PTR, VOID, Type
from bitmill.ir.values import Call, Value
from bitmill.legalise.shapes import REGISTER_BYTES
from bitmill.support.tables import NO_IDS, NONE, filled

_LIFETIME_PREFIX: Final = b"llvm.lifetime."

# The budget counts visits of edges.
_BUDGET_FOR_VALUE: Final = 32
_BUDGET_FOR_ACCESS: Final = 32  # for each block that reads or writes the slot in hand
_PHI_INPUT_COST: Final = 16  # later passes handle each input, and it may become a move


@final
class _Lists:
    """A list of numbers for each of a range of keys, newest first."""

    def __init__(self, keys: i64) -> None:
        self.first = filled(NONE, keys)
        self.lengths = filled(0, keys)
        self.items = NO_IDS
        self.next = NO_IDS

    def add(self, key: i64, item: i64) -> None:
        self.items = append(self.items, item)
        self.next = append(self.next, self.first[key])
        self.first[key] = len(self.items) - 1
        self.lengths[key] += 1

    def starts_with(self, key: i64, item: i64) -> bool:
        return self.first[key] != NONE and self.items[self.first[key]] == item

    def mark(self, key: i64, marks: vec[i64]) -> vec[i64]:
        """Write the key into `marks` at each of its items, and return those."""
        found = vec[i64]()
        link = self.first[key]
        while link != NONE:
            marks[self.items[link]] = key
            found = append(found, self.items[link])
            link = self.next[link]
        return found


def is_lifetime_marker(module: Module, function: Function, value: Value) -> bool:
    """Whether an instruction that has not been legalised starts or ends a lifetime."""
    if value.op != op.CALL:
        return False
    callee = function.values[value.a]
    return callee.op == op.SYMBOL and module.globals[callee.aux].name.startswith(_LIFETIME_PREFIX)


def promote_allocas(module: Module, function: Function) -> None:
    """Rewrite a function in place."""
    candidates = vec[i64]()
    for id in function.blocks[0].instructions:
        value = function.values[id]
        if value.op == op.ALLOCA and function.values[value.a].op == op.INTEGER:
            type = value.subject
            if type is not None and type.size <= REGISTER_BYTES and function.values[value.a].imm == 1:
                candidates = append(candidates, id)
    if len(candidates):
        promoter = _Promoter(module, function, candidates)
        if promoter.survey():
            promoter.place_phis()
            promoter.rename()


@final
class _Promoter:
    def __init__(self, module: Module, function: Function, allocas: vec[i64]) -> None:
        self.module = module
        self.function = function
        self.allocas = allocas
        self.remaining: i64 = len(allocas)
        self.slot_of = filled(NONE, len(function.values))  # for an ALLOCA that may still be promoted
        for slot in range(len(allocas)):
            self.slot_of[allocas[slot]] = slot
        self.types = vec[Type]([VOID] * len(allocas))  # as accessed
        self.writers = _Lists(len(allocas))  # the blocks that store to a slot
        self.readers = _Lists(len(allocas))  # the blocks that load it before they store
        self.phis = _Lists(0)  # the new phis of a block; the `aux` of each is its slot
        self.budget: i64 = _BUDGET_FOR_VALUE * len(function.values)
        self.current = vec[i64]()  # what each slot holds at this point of the walk
        self.undo = vec[i64]()  # slots and their earlier contents, in pairs

    def survey(self) -> bool:
        """Find where slots are accessed, and tell whether any is used for nothing else."""
        values = self.function.values
        for block in self.function.order:
            for id in self.function.blocks[block].instructions:
                value = values[id]
                if value.op == op.LOAD or value.op == op.STORE:
                    if self.slot_of[value.a] != NONE:
                        self._access(value, block)
                elif (value.op == op.CALL or value.op == op.INVOKE) and not self._survey_call(
                    cast(Call, value)
                ):
                    return False
                else:
                    self._escape(value.a)
                self._escape(value.b)
                self._escape(value.c)
                if len(value.args) and not self._is_marker(value):
                    for operand in value.args:
                        self._escape(operand)
            if self.remaining == 0:
                return False
        return True

    def _survey_call(self, call: Call) -> bool:
        """A second return would find registers as they were at the first, so such functions are left alone."""
        callee = self.function.values[call.a]
        if callee.op == op.SYMBOL and self.module.globals[callee.aux].name == b"llvm.eh.sjlj.setjmp":
            return False
        return self.function.call_flags(self.module, call) & attributes.RETURNS_TWICE == 0

    def _is_marker(self, value: Value) -> bool:
        names_slot = self.slot_of[value.args[len(value.args) - 1]] != NONE
        return names_slot and is_lifetime_marker(self.module, self.function, value)

    def _escape(self, id: i64) -> None:
        if id != NONE and self.slot_of[id] != NONE:
            self.slot_of[id] = NONE
            self.remaining -= 1

    def _access(self, access: Value, block: i64) -> None:
        slot = self.slot_of[access.a]
        type = access.type if access.op == op.LOAD else self.function.values[access.b].type
        if self.types[slot] is VOID:
            self.types[slot] = type
        if self.types[slot] is not type or access.flags & (op.VOLATILE | op.ATOMIC):
            self._escape(access.a)
        elif not self.writers.starts_with(slot, block):
            if access.op == op.STORE:
                self.writers.add(slot, block)
            elif not self.readers.starts_with(slot, block):
                self.readers.add(slot, block)

    def place_phis(self) -> None:
        """Make the phis, still without inputs."""
        count = len(self.function.blocks)
        self.phis = _Lists(count)
        predecessors = _predecessors(self.function)
        frontiers = _frontiers(self.function, predecessors, self.budget)
        writes = filled(NONE, count)  # each of these tables holds the last slot for which it was true
        live = filled(NONE, count)
        joins = filled(NONE, count)
        for slot in range(len(self.allocas)):
            if self.slot_of[self.allocas[slot]] == NONE or self.readers.first[slot] == NONE:
                continue
            if frontiers is None:
                self._escape(self.allocas[slot])
                continue
            writers, readers = self.writers.mark(slot, writes), self.readers.mark(slot, live)
            self.budget = max(self.budget, 0) + _BUDGET_FOR_ACCESS * (len(writers) + len(readers))
            found = self._spread(slot, writers, frontiers, joins, joins)
            if len(found):
                self._spread(slot, readers, predecessors, live, writes)
            self._add_phis(slot, vec[i64]([block for block in found if live[block] == slot]), predecessors)

    def _spread(
        self, slot: i64, pending: vec[i64], edges: _Lists, marks: vec[i64], barriers: vec[i64]
    ) -> vec[i64]:
        """Mark and return the blocks that edges lead to from `pending`, without entering a barrier.

        This stops short if the budget runs out.
        """
        reached = vec[i64]()
        budget = self.budget
        while len(pending) and budget >= 0:
            pending, block = pop(pending)
            link = edges.first[block]
            while link != NONE and budget >= 0:
                budget -= 1
                other = edges.items[link]
                if marks[other] != slot and barriers[other] != slot:
                    marks[other] = slot
                    reached = append(reached, other)
                    pending = append(pending, other)
                link = edges.next[link]
        self.budget = budget
        return reached

    def _add_phis(self, slot: i64, blocks: vec[i64], predecessors: _Lists) -> None:
        for block in blocks:
            self.budget -= _PHI_INPUT_COST * predecessors.lengths[block]
        if self.budget < 0:
            self._escape(self.allocas[slot])
            return
        for block in blocks:
            phi = Value(op.PHI, self.types[slot])
            phi.aux = slot
            self.phis.add(block, self.function.add(phi))

    def rename(self) -> None:
        """Rewrite each block after its dominator, undoing its stores once all that it dominates is done."""
        function = self.function
        self.current = filled(NONE, len(self.allocas))
        children = _Lists(len(function.blocks))
        for block in function.order[1:]:
            children.add(function.blocks[block].dominator, block)
        pending = vec[i64]([0, 0])  # blocks, each with the length of `undo` after its dominator
        while len(pending):
            pending, depth = pop(pending)
            pending, block = pop(pending)
            while len(self.undo) > depth:
                self.undo, earlier = pop(self.undo)
                self.undo, slot = pop(self.undo)
                self.current[slot] = earlier
            self._rewrite(block)
            link = children.first[block]
            while link != NONE:
                pending = append(append(pending, children.items[link]), len(self.undo))
                link = children.next[link]

    def _write(self, slot: i64, id: i64) -> None:
        self.undo = append(append(self.undo, slot), self.current[slot])
        self.current[slot] = id

    def _read(self, slot: i64) -> i64:
        if self.current[slot] == NONE:
            self.current[slot] = self.function.add(Constant(op.UNDEFINED, self.types[slot]))
        return self.current[slot]

    def _rewrite(self, index: i64) -> None:
        values = self.function.values
        block = self.function.blocks[index]
        kept = vec[i64](capacity=len(block.instructions))
        link = self.phis.first[index]
        while link != NONE:
            kept = append(kept, self.phis.items[link])
            self._write(values[self.phis.items[link]].aux, self.phis.items[link])
            link = self.phis.next[link]
        for id in block.instructions:
            value = values[id]
            slot = self.slot_of[value.a] if value.op == op.LOAD or value.op == op.STORE else self.slot_of[id]
            if slot == NONE:
                kept = append(kept, id)
            elif value.op == op.LOAD:
                value.op = op.BITCAST
                value.a = self._read(slot)
                kept = append(kept, id)
            elif value.op == op.STORE:
                self._write(slot, value.b)
            else:
                self.function.values[id] = Constant(op.UNDEFINED, PTR)  # for its lifetime markers
        block.instructions = kept
        for successor in block.successors:
            link = self.phis.first[successor]
            while link != NONE:
                phi = values[self.phis.items[link]]
                phi.args = append(phi.args, self._read(phi.aux))
                phi.numbers = append(phi.numbers, index)
                link = self.phis.next[link]


def _predecessors(function: Function) -> _Lists:
    predecessors = _Lists(len(function.blocks))
    for block in function.order:
        for successor in function.blocks[block].successors:
            predecessors.add(successor, block)
    return predecessors


def _frontiers(function: Function, predecessors: _Lists, limit: i64) -> _Lists | None:
    """Return each block's dominance frontier, unless together they pass a limit, as in a very deep loop nest."""
    blocks = function.blocks
    frontiers = _Lists(len(blocks))
    for block in function.order:
        link = predecessors.first[block]
        while link != NONE:
            runner = predecessors.items[link]
            while runner != blocks[block].dominator and not frontiers.starts_with(runner, block):
                frontiers.add(runner, block)
                runner = blocks[runner].dominator
            link = predecessors.next[link]
        if len(frontiers.items) > limit:
            return None
    return frontiers
