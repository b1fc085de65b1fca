"""Record which of a family of stack slots overlap in time.

Two slots overlap only if one is live where the other's life starts, so each start is compared with the live set
at that point. A slot that starts among too many others would make that quadratic: the oldest of those are then
left out of all sharing, as are any whose liveness was too costly to find.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.dataflow import Dataflow
from bitmill.ir.graph import Graph
from bitmill.support.bits import SET_SIZE, bit, count, lowest
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled

_MOST_LIVE: Final = 128
_VISITS_FOR_BLOCK: Final = 4  # the budget, in words of a live set: more slots than could share anyway
_ROW_FIELDS: Final = 3  # a word, its members, and the same slot's next row


@final
class Interference:
    """The slots of one family, numbered as the facts of their liveness problem."""

    def __init__(self, is_backward: bool) -> None:
        self.sets: Final = Dataflow(is_backward, _VISITS_FOR_BLOCK)
        self.slots: Final = Stack()  # by fact
        self._unshared = NO_IDS  # by word
        self._first_rows = NO_IDS  # by fact
        self._rows: Final = Stack()

    def reset(self) -> None:
        """Start on another function."""
        self.sets.reset()
        self.slots.clear()

    def add_slot(self, slot: i64) -> i64:
        """Return the fact for a new member."""
        self.slots.push(slot)
        return self.sets.new_fact()

    def add_event(self, fact: i64, rank: i64, kills: bool) -> None:
        """Note what a block does to a slot."""
        self.sets.add_event(fact // SET_SIZE, bit(fact % SET_SIZE), rank, kills)

    def solve(self, graph: Graph) -> None:
        """Find where the slots are live."""
        self.sets.solve(graph)
        self._unshared = refilled(self._unshared, 0, self.slots.size // SET_SIZE + 1)
        self._first_rows = refilled(self._first_rows, NONE, self.slots.size)
        self._rows.clear()
        for index in range(self.sets.abandoned.size):
            fact = self.sets.abandoned[index]
            self._unshared[fact // SET_SIZE] |= bit(fact % SET_SIZE)

    def is_live(self, fact: i64) -> bool:
        """Whether a slot is in the current set."""
        return self.sets.current[fact // SET_SIZE] & bit(fact % SET_SIZE) != 0

    def set_live(self, fact: i64, is_live: bool) -> None:
        """Put a slot in the current set, or take it out."""
        word, member = fact // SET_SIZE, bit(fact % SET_SIZE)
        self.sets.current[word] = self.sets.current[word] & ~member | (member if is_live else i64(0))

    def any_live(self, rank: i64) -> bool:
        """Whether the current set, which was loaded for a block, has a member."""
        link = self.sets.first_words[rank]
        while link != NONE:
            if self.sets.current[self.sets.words[link].index]:
                return True
            link = self.sets.words[link].next
        return False

    def is_shared(self, fact: i64) -> bool:
        """Whether all of a slot's overlaps are known."""
        return not self._unshared[fact // SET_SIZE] & bit(fact % SET_SIZE)

    def note_start(self, fact: i64, rank: i64) -> None:
        """Record that a slot overlaps those in the current set."""
        sets = self.sets
        room: i64 = _MOST_LIVE
        link = sets.first_words[rank]  # the youngest come first
        while link != NONE:
            word = sets.words[link].index
            link = sets.words[link].next
            live = sets.current[word] & ~self._unshared[word]
            if count(live) > room:
                self._unshared[word] |= live
            elif live:
                room -= count(live)
                self._add_row(fact, word, live)

    def _add_row(self, fact: i64, word: i64, members: i64) -> None:
        rows, row = self._rows, self._first_rows[fact]
        while row != NONE and rows[row] != word:
            row = rows[row + 2]
        if row == NONE:
            row = rows.extend(0, _ROW_FIELDS)
            rows.items[row], rows.items[row + 2] = word, self._first_rows[fact]
            self._first_rows[fact] = row
        rows.items[row + 1] |= members

    def list_overlaps(self, fact: i64, found: Stack) -> None:
        """List the slots that were live where one started. The relation is the union of these and their converse."""
        found.clear()
        row = self._first_rows[fact]
        while row != NONE:
            members = self._rows[row + 1]
            while members:
                found.push(self.slots[SET_SIZE * self._rows[row] + lowest(members)])
                members &= members - 1
            row = self._rows[row + 2]
