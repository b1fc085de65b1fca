"""Record which of a family of stack slots overlap in time.

Two slots overlap only if one is live where the other's life starts, so each start is compared with the live set
at that point. A slot that starts among too many others would make that quadratic: some of those are then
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
        self._live_words: Final = Stack()  # those in which the current set may have shared members
        self._first_rows = NO_IDS  # by fact
        self._rows: Final = Stack()

    def reset(self, block_count: i64) -> None:
        """Start on another function."""
        self.sets.reset(block_count)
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

    def load(self, rank: i64, at_end: bool) -> None:
        """Make the set at one end of a block the current one."""
        sets, words = self.sets, self._live_words
        sets.load(rank, at_end)
        words.clear()
        link = sets.first_words[rank]
        while link != NONE:
            if sets.current[sets.words[link].index]:
                words.push(sets.words[link].index)
            link = sets.words[link].next

    def is_live(self, fact: i64) -> bool:
        """Whether a slot is in the current set."""
        return self.sets.current[fact // SET_SIZE] & bit(fact % SET_SIZE) != 0

    def set_live(self, fact: i64, is_live: bool) -> None:
        """Put a slot in the current set, or take it out."""
        word, member = fact // SET_SIZE, bit(fact % SET_SIZE)
        if is_live and not self.sets.current[word] & ~self._unshared[word]:
            self._live_words.push(word)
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

    def note_start(self, fact: i64) -> None:
        """Record that a slot overlaps those in the current set."""
        words, kept = self._live_words, i64(0)
        room: i64 = _MOST_LIVE
        for index in range(words.size):
            word = words[index]
            live = self.sets.current[word] & ~self._unshared[word]
            if not live or self._is_listed(word, kept):
                continue
            if count(live) > room:
                self._unshared[word] |= live
            else:
                room -= count(live)
                self._add_row(fact, word, live)
                words.items[kept] = word
                kept += 1
        words.size = kept

    def _is_listed(self, word: i64, end: i64) -> bool:
        """A word that has emptied and filled again since the last start is in `_live_words` twice."""
        for index in range(end):
            if self._live_words[index] == word:
                return True
        return False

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
