"""Give each stack slot its offset, and let those that are never live at once share their bytes.

Runs after register allocation. Afterwards every slot that is used has an offset, and every block knows whether it
needs the frame. Slots are seated largest first, each in the smallest *cell* that holds nothing that it overlaps:

    a [1024] ────┐                        cell 0 [1024]: a, b
    b [1000]       ────┐                  cell 1 [8]:    c
    c [8]     ───────┐

The busiest cells come first in the frame, within reach of short offsets; then any guarded ones; then the canary.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.frame.interference import Interference
from bitmill.codegen.frame.lifetimes import UNTRACKED, UNUSED, Lifetimes
from bitmill.errors import unsupported
from bitmill.ir.function import HIGHEST_GUARD_RANK
from bitmill.mir.function import MachineFunction
from bitmill.mir.registers import WORD
from bitmill.mir.virtual import LARGEST_FRAME, SPILL_SLOT
from bitmill.support.bits import align_up
from bitmill.support.ranking import Ranking
from bitmill.support.tables import NO_IDS, NONE, Links, Stack, refilled

_NEAR: Final = 128  # bytes that the shortest offsets reach
_HALF: Final = 4


@final
class SlotPacker:
    """A cell is known by its first and largest slot."""

    def __init__(self, function: MachineFunction) -> None:
        self._function: Final = function
        self._lifetimes: Final = Lifetimes(function)
        self._ranking: Final = Ranking()
        self._cell_order: Final = Ranking()
        self._spill_cells: Final = Stack()  # those that others may join, largest first
        self._object_cells: Final = Stack()
        self._overlaps: Final = Stack()
        self._lists: Final = Links()
        # By slot.
        self._cells = NO_IDS
        self._barred = NO_IDS  # a list of the cells of the seated slots at whose start it is live
        self._barred_for = NO_IDS  # of a cell: the latest slot that may not join it

    def run(self) -> None:
        """Set each slot's offset, `locals_size`, and each block's `needs_frame`."""
        function = self._function
        if function.slot_count or function.moves_stack:
            self._lifetimes.find()
            if function.is_described:
                self._lifetimes.forget_unread_phis()
            self._cells = refilled(self._cells, NONE, function.slot_count)
            self._barred = refilled(self._barred, NONE, function.slot_count)
            self._barred_for = refilled(self._barred_for, NONE, function.slot_count)
            self._lists.clear()
            function.locals_size = self._pack(0, 0)
        if function.guard_slot != NONE:
            for guard_rank in range(1, HIGHEST_GUARD_RANK + 1):
                function.locals_size = self._pack(guard_rank, function.locals_size)
            guard = function.slots[function.guard_slot]
            guard.offset = align_up(function.locals_size, guard.align)
            function.locals_size = guard.offset + guard.size
        if function.locals_size + function.outgoing_size > LARGEST_FRAME:
            raise unsupported("a stack frame of 2 GiB or more")

    def _pack(self, guard_rank: i64, top: i64) -> i64:
        """Give the slots of one rank their offsets from `top` upwards. Return the new top."""
        function, ranking, cells = self._function, self._ranking, self._cells
        ranking.clear()
        for number in range(function.slot_count):
            slot = function.slots[number]
            if (
                self._lifetimes.facts[number] != UNUSED
                and slot.guard_rank == guard_rank
                and number != function.guard_slot
            ):
                ranking.add(number, float(slot.size))
        ranking.sort()
        self._spill_cells.clear()
        self._object_cells.clear()
        for place in range(ranking.size):
            self._seat(ranking.item(place))
        top = self._place_cells(top)
        for place in range(ranking.size):
            number = ranking.item(place)
            function.slots[number].offset = function.slots[cells[number]].offset
        return top

    def _place_cells(self, top: i64) -> i64:
        """Put first the cells that are named most often for their size, or if all are near anyway, the smallest."""
        slots, ranking, order, uses = (
            self._function.slots,
            self._ranking,
            self._cell_order,
            self._lifetimes.uses,
        )
        total: i64 = 0
        for place in range(ranking.size):
            number = ranking.item(place)
            if self._cells[number] == number:
                total = min(total + slots[number].size, LARGEST_FRAME)
            else:
                uses[self._cells[number]] += uses[number]
        order.clear()
        for place in range(ranking.size):
            number = ranking.item(ranking.size - 1 - place)
            if self._cells[number] == number:
                order.add(
                    number,
                    float(uses[number]) / float(max(slots[number].size, WORD)) if total > _NEAR else 0.0,
                )
        order.sort()
        gap: i64 = NONE  # half a word that alignment has skipped
        for place in range(order.size):
            slot = slots[order.item(place)]
            if gap != NONE and max(slot.size, slot.align) <= _HALF:
                slot.offset, gap = gap, NONE
                continue
            slot.offset = align_up(top, slot.align)
            if slot.offset - align_up(top, _HALF) >= _HALF and slot.guard_rank == 0:
                gap = align_up(top, _HALF)
            top = min(slot.offset + slot.size, LARGEST_FRAME + 1)
        return top

    def _seat(self, number: i64) -> None:
        lifetimes, fact = self._lifetimes, self._lifetimes.facts[number]
        is_spill = self._function.slots[number].kind == SPILL_SLOT
        family = lifetimes.spills if is_spill else lifetimes.objects
        self._cells[number] = number
        # After `longjmp`, a slot must still hold the value that it held at `setjmp`.
        if fact != UNTRACKED and family.is_shared(fact) and not self._function.returns_twice:
            self._share(number, fact, family, self._spill_cells if is_spill else self._object_cells)

    def _share(self, number: i64, fact: i64, family: Interference, open_cells: Stack) -> None:
        cells, overlaps, lists, barred_for = self._cells, self._overlaps, self._lists, self._barred_for
        family.list_overlaps(fact, overlaps)
        for index in range(overlaps.size):
            if overlaps[index] != NONE and cells[overlaps[index]] != NONE:
                barred_for[cells[overlaps[index]]] = number
        link = self._barred[number]
        while link != NONE:
            barred_for[lists.item(link)] = number
            link = lists.next(link)
        index = open_cells.size - 1
        while index >= 0 and barred_for[open_cells[index]] == number:
            index -= 1
        if index < 0:
            open_cells.push(number)
        else:
            cells[number] = open_cells[index]
            cell = self._function.slots[cells[number]]
            cell.align = max(cell.align, self._function.slots[number].align)
        for index in range(overlaps.size):
            other = overlaps[index]
            if other != NONE and cells[other] == NONE:
                self._barred[other] = lists.prepend(cells[number], self._barred[other])
