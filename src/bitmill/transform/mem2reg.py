"""Promote stack slots that are only loaded and stored whole into SSA values. Unoptimised input is mostly such.

    store 1, %x; br %loop          br %loop
    loop: %v = load %x       ->    loop: %v = phi [1], [%w]
    store %w, %x; br %loop         br %loop

Runs before legalisation, on the order and the dominators that the reader found, and changes no edge. A slot gets
phis on the iterated dominance frontier of its stores, where it is live. One walk down the dominator tree then removes
its accesses, and gives the users of each load the value last stored.

Placing the phis of one slot can visit every block and give each edge an input, so all slots together could cost
slots times blocks. They share a budget in proportion to the function's size, and each adds a little for its own
accesses. A slot that the budget does not cover stays in memory.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.ir import attributes
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Graph
from bitmill.ir.module import Module
from bitmill.ir.types import VOID, Type
from bitmill.ir.values import Value
from bitmill.support.tables import NO_IDS, NONE, Links, Stack, filled, refilled, reserved

_LARGEST_SLOT: Final = 16  # bytes

# The budget counts visits of edges.
_BUDGET_FOR_VALUE: Final = 32
_BUDGET_FOR_ACCESS: Final = 32  # for each block that reads or writes the slot in hand
_PHI_INPUT_COST: Final = 16  # later passes handle each input, and it may become a move


@final
class _Slot:
    """An ALLOCA that may be promoted."""

    def __init__(self, number: i64) -> None:
        self.number: Final = number
        self.alloca: i64 = NONE
        self.type: Type = VOID  # as accessed
        self.writers: i64 = NONE  # a list of the blocks that store to it
        self.readers: i64 = NONE  # and of those that load it before they store
        self.written_in: i64 = NONE  # the first block of each list
        self.read_in: i64 = NONE
        self.content: i64 = NONE  # at this point of the renaming


@final
class Promoter:
    """Promotes the slots of one module's functions. It keeps its tables from one to the next."""

    def __init__(self, module: Module) -> None:
        self.writes: Stack | None = None  # a log for debug information: an ALLOCA, a value, and its writer
        self._module: Final = module
        self._setjmps: Final = [one.index for one in module.globals if one.name == b"llvm.eh.sjlj.setjmp"]
        self._slots = vec[_Slot]()
        self._slot_count: i64 = 0
        self._remaining: i64 = 0  # the slots that may still be promoted
        self._slot_numbers: Final = Stack()  # of those, by id, up to the last ALLOCA; else NONE
        self._lists: Final = Links()
        self._budget: i64 = 0
        self._frontiers = NO_IDS  # by block: a list
        # By block: the last slot for which it was true.
        self._writes = NO_IDS
        self._is_live = NO_IDS
        self._joins = NO_IDS
        self._pending: Final = Stack()
        self._worklist = NO_IDS
        self._found: Final = Stack()
        self._first_phi: i64 = 0  # the new phis have the ids from this one on
        self._phi_slots: Final = Stack()
        self._children = NO_IDS  # by block: a list
        self._undo: Final = Stack()  # slots and their earlier contents, in pairs

    def run(self, function: Function) -> None:
        """Rewrite a function in place."""
        self._find_slots(function)
        if self._remaining and self._find_accesses(function):
            self._place_phis(function)
            self._rename(function)

    # Finding slots and their accesses

    def _find_slots(self, function: Function) -> None:
        self._slot_count = 0
        self._slot_numbers.clear()
        self._lists.clear()
        id = function.graph.entry.first
        while id != NONE:
            value = function.values[id]
            if value.op == op.ALLOCA:
                count, type = function.values[value.a], value.subject
                if (
                    count.op == op.INTEGER
                    and count.imm == 1
                    and type is not None
                    and type.size <= _LARGEST_SLOT
                ):
                    self._add_slot(id)
            id = value.next
        self._remaining = self._slot_count

    def _add_slot(self, alloca: i64) -> None:
        number, numbers = self._slot_count, self._slot_numbers
        self._slot_count = number + 1
        if number == len(self._slots):
            self._slots = append(self._slots, _Slot(number))
        slot = self._slots[number]
        slot.alloca, slot.type = alloca, VOID
        slot.writers = slot.readers = slot.written_in = slot.read_in = slot.content = NONE
        numbers.extend(NONE, max(0, alloca + 1 - numbers.size))
        numbers.items[alloca] = number

    def _slot_at(self, id: i64) -> i64:
        return self._slot_numbers[id] if 0 <= id < self._slot_numbers.size else i64(NONE)

    def _escape(self, id: i64) -> None:
        if self._slot_at(id) != NONE:
            self._slot_numbers.items[id] = NONE
            self._remaining -= 1

    def _find_accesses(self, function: Function) -> bool:
        """Find where slots are accessed, and tell whether any is used for nothing else."""
        values, last = function.values, self._slot_numbers.size - 1
        for block in function.graph.order:
            id = block.first
            while id != NONE:
                value = values[id]
                id = value.next
                if 0 <= value.a <= last:
                    if value.op == op.LOAD:
                        self._note_access(value, value.type)
                    elif value.op == op.STORE:
                        self._note_access(value, values[value.b].type)
                    else:
                        self._escape(value.a)
                if value.b != NONE:
                    if value.b <= last:
                        self._escape(value.b)
                    if 0 <= value.c <= last:
                        self._escape(value.c)
                    continue
                if (value.op == op.CALL or value.op == op.INVOKE) and self._returns_twice(function, value):
                    return False
                if len(value.args) and not self._marks_slot(function, value):
                    for operand in value.args:
                        self._escape(operand)
            if self._remaining == 0:
                return False
        return True

    def _returns_twice(self, function: Function, call: Value) -> bool:
        """A second return would find registers as they were at the first, so such functions are left alone."""
        callee = function.values[call.a]
        if self._setjmps and callee.op == op.SYMBOL and callee.aux in self._setjmps:
            return True
        return function.call_flags(self._module, call) & attributes.RETURNS_TWICE != 0

    def _marks_slot(self, function: Function, value: Value) -> bool:
        names_slot = self._slot_at(value.args[len(value.args) - 1]) != NONE
        return names_slot and function.is_lifetime_marker(self._module, value)

    def _note_access(self, access: Value, type: Type) -> None:
        number = self._slot_numbers[access.a]
        if number == NONE:
            return
        slot = self._slots[number]
        if slot.type is not type and slot.type is VOID:
            slot.type = type
        if slot.type is not type or access.flags & (op.VOLATILE | op.ATOMIC):
            self._escape(access.a)
        elif slot.written_in != access.block:
            if access.op == op.STORE:
                slot.written_in = access.block
                slot.writers = self._lists.prepend(access.block, slot.writers)
            elif slot.read_in != access.block:
                slot.read_in = access.block
                slot.readers = self._lists.prepend(access.block, slot.readers)

    # Placing phis

    def _place_phis(self, function: Function) -> None:
        """Make the phis, still without inputs."""
        graph = function.graph
        self._first_phi = function.count
        self._phi_slots.clear()
        self._budget = _BUDGET_FOR_VALUE * function.count
        is_prepared = has_frontiers = False
        for number in range(self._slot_count):
            slot = self._slots[number]
            # The entry comes first in the order, and has no frontier.
            if self._slot_at(slot.alloca) == NONE or slot.readers == NONE or slot.written_in <= 0:
                continue
            if not is_prepared:
                is_prepared, has_frontiers = True, self._find_frontiers(graph)
                self._writes = refilled(self._writes, NONE, graph.block_count)
                self._is_live = refilled(self._is_live, NONE, graph.block_count)
                self._joins = refilled(self._joins, NONE, graph.block_count)
            if not has_frontiers or not self._add_phis(function, slot):
                self._escape(slot.alloca)

    def _find_frontiers(self, graph: Graph) -> bool:
        """Find each block's dominance frontier, unless together they pass the budget, as in a very deep loop nest."""
        self._frontiers = frontiers = refilled(self._frontiers, NONE, graph.block_count)
        lists, room = self._lists, self._budget
        for block in graph.order:
            edge = block.first_in if block.predecessor_count > 1 else None
            while edge is not None:
                runner = edge.source.number if edge.source.rank != NONE else block.dominator
                while runner != block.dominator:
                    link = frontiers[runner]
                    if link != NONE and lists.item(link) == block.number:
                        break
                    frontiers[runner] = lists.prepend(block.number, link)
                    room -= 1
                    runner = graph.blocks[runner].dominator
                edge = edge.next_in
            if room < 0:
                return False
        return True

    def _add_phis(self, function: Function, slot: _Slot) -> bool:
        """Give a slot its phis, if the budget allows."""
        graph, found = function.graph, self._found
        self._budget = max(self._budget, 0)
        self._mark(slot.readers, self._is_live, slot.number)
        self._mark(slot.writers, self._writes, slot.number)
        self._find_joins(slot.number)
        if found.size:
            self._spread_liveness(graph, slot)
        for index in range(found.size):
            if self._is_live[found[index]] == slot.number:
                self._budget -= _PHI_INPUT_COST * graph.blocks[found[index]].predecessor_count
        if self._budget < 0:
            return False
        for index in range(found.size):
            if self._is_live[found[index]] == slot.number:
                block, phi = graph.blocks[found[index]], function.new(op.PHI, slot.type)
                phi.args = filled(NONE, block.port_count)
                function.link(block, phi, block.first)
                self._phi_slots.push(slot.number)
        return True

    def _mark(self, link: i64, marks: vec[i64], slot: i64) -> None:
        """Mark the blocks of a list and make them the pending ones. Each adds to the budget."""
        self._pending.clear()
        while link != NONE:
            marks[self._lists.item(link)] = slot
            self._pending.push(self._lists.item(link))
            link = self._lists.next(link)
        self._budget += _BUDGET_FOR_ACCESS * self._pending.size

    def _find_joins(self, slot: i64) -> None:
        """Find the iterated frontier of the pending blocks. This and the next stop short if the budget runs out."""
        lists, pending, joins = self._lists, self._pending, self._joins
        self._found.clear()
        while pending.size and self._budget >= 0:
            link = self._frontiers[pending.pop()]
            while link != NONE:
                self._budget -= 1
                block = lists.item(link)
                if joins[block] != slot:
                    joins[block] = slot
                    self._found.push(block)
                    pending.push(block)
                link = lists.next(link)

    def _spread_liveness(self, graph: Graph, slot: _Slot) -> None:
        self._worklist = pending = reserved(self._worklist, graph.block_count)
        is_live, writes, number, budget = self._is_live, self._writes, slot.number, self._budget
        count: i64 = 0
        link = slot.readers
        while link != NONE:
            pending[count] = self._lists.item(link)
            count += 1
            link = self._lists.next(link)
        while count and budget >= 0:
            count -= 1
            budget -= graph.blocks[pending[count]].predecessor_count
            edge = graph.blocks[pending[count]].first_in if budget >= 0 else None
            while edge is not None:
                source = edge.source.number
                if is_live[source] != number and writes[source] != number and edge.source.rank != NONE:
                    is_live[source] = number
                    pending[count] = source
                    count += 1
                edge = edge.next_in
        self._budget = budget

    # Renaming

    def _rename(self, function: Function) -> None:
        """Rewrite each block after its dominator, undoing its stores once all that it dominates is done."""
        graph, lists, pending, undo = function.graph, self._lists, self._pending, self._undo
        lists.clear()
        self._children = children = refilled(self._children, NONE, graph.block_count)
        for block in graph.order:
            if block.number != 0:
                children[block.dominator] = lists.prepend(block.number, children[block.dominator])
        undo.clear()
        pending.clear()
        pending.push_pair(0, 0)  # blocks, each with the size of `undo` after its dominator
        while pending.size:
            depth = pending.pop()
            block = graph.blocks[pending.pop()]
            while undo.size > depth:
                earlier = undo.pop()
                self._slots[undo.pop()].content = earlier
            self._rewrite(function, block)
            self._supply_inputs(function, block)
            link = children[block.number]
            while link != NONE:
                pending.push_pair(lists.item(link), undo.size)
                link = lists.next(link)

    def _write(self, number: i64, id: i64, writer: i64) -> None:
        if (writes := self.writes) is not None:
            writes.push(self._slots[number].alloca)
            writes.push_pair(id, writer)
        self._undo.push_pair(number, self._slots[number].content)
        self._slots[number].content = id

    def _read(self, function: Function, number: i64) -> i64:
        slot = self._slots[number]
        if slot.content == NONE:
            slot.content = function.enter(Constant(op.UNDEFINED, slot.type)).id
        return slot.content

    def _rewrite(self, function: Function, block: Block) -> None:
        id = block.first
        while id != NONE:
            value = function.values[id]
            id = value.next
            code = value.op
            if (code == op.LOAD or code == op.STORE) and (slot := self._slot_at(value.a)) != NONE:
                if code == op.LOAD:
                    value.replacement = self._read(function, slot)
                else:
                    self._write(slot, _forwarded(function, value.b), value.id)
                function.unlink(value)
            elif code == op.PHI:
                if value.id >= self._first_phi:
                    self._write(self._phi_slots[value.id - self._first_phi], value.id, value.id)
            elif (code == op.ALLOCA or code == op.CALL) and self._is_left_over(function, value):
                function.unlink(value)
            else:
                _forward_operands(function, value)

    def _is_left_over(self, function: Function, value: Value) -> bool:
        """Whether an instruction is a promoted ALLOCA, or a marker of its lifetime."""
        if value.op == op.ALLOCA:
            return self._slot_at(value.id) != NONE
        return len(value.args) > 0 and self._marks_slot(function, value)

    def _supply_inputs(self, function: Function, block: Block) -> None:
        edge = block.first_out
        while edge is not None:
            phi = function.values[edge.target.first]
            while phi.op == op.PHI:
                if phi.id >= self._first_phi:
                    phi.args[edge.port] = self._read(function, self._phi_slots[phi.id - self._first_phi])
                else:
                    phi.args[edge.port] = _forwarded(function, phi.args[edge.port])
                phi = function.values[phi.next]
            edge = edge.next_out


def _forward_operands(function: Function, value: Value) -> None:
    if value.a != NONE:
        value.a = _forwarded(function, value.a)
    if value.b != NONE:
        value.b = _forwarded(function, value.b)
        if value.c != NONE:
            value.c = _forwarded(function, value.c)
    elif len(value.args):
        args = value.args
        for position in range(len(args)):
            args[position] = _forwarded(function, args[position])


def _forwarded(function: Function, id: i64) -> i64:
    """Return what a removed load would have read, or any other operand as it is."""
    replacement = function.values[id].replacement
    return id if replacement == NONE else replacement
