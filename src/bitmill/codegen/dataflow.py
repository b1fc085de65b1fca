"""Solve gen-and-kill problems over sparse bit sets: where values, spill slots and stack objects are live.

A *fact* holds wherever some path leads from an event that generates it without passing one that kills it.
Facts are numbered, 63 to a word. Each word is solved by itself, in one sweep over the stretch of the block order
that it reaches, and a block lists only its words that are not empty. Facts that are numbered in the order of the
code therefore cost next to nothing outside their own part of the function.

The answer can still be as large as facts times blocks, so there is a budget. Past it, facts that reach far more
blocks than they have events are `abandoned`, and the caller must do without knowing where they hold.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir.graph import Graph
from bitmill.support.bits import SET_SIZE, bit, lowest
from bitmill.support.tables import NO_IDS, NONE, Links, Narrow, Stack, refilled

# The budget, in pairs of a word and a block that it reaches.
_FREE_BLOCKS: Final = 4096  # every function has the budget of so many more
_VISITS_FOR_EVENT: Final = 8  # of one word, once the rest is spent

# An event packs a block's rank, this bit and the fact's position in its word.
_KILLS: Final = 1 << 6
_RANK_SHIFT: Final = 7


@final
@mypyc_attr(acyclic=True)
class Word:
    """One word of a block's sets."""

    def __init__(self) -> None:
        self.index: Narrow = 0
        self.at_start: i64 = 0
        self.at_end: i64 = 0
        self.next: Narrow = NONE  # the block's next word


@final
@mypyc_attr(acyclic=True)
class _Cell:
    """One block's part in the word being solved. It is all zero between words."""

    def __init__(self) -> None:
        self.generated: i64 = 0
        self.killed: i64 = 0
        self.inflow: i64 = 0
        self.outflow: i64 = 0


@final
@mypyc_attr(acyclic=True)
class Dataflow:
    """One problem at a time. Blocks go by their rank."""

    def __init__(self, is_backward: bool, visits_for_block: i64) -> None:
        self.words = vec[Word]()
        self.first_words = NO_IDS  # by block. It lists every word in which it has a fact or an event
        self.current = NO_IDS  # by word: the set that was last loaded, for the caller to change
        self.fact_count: i64 = 0
        self.abandoned: Final = Stack()
        self._is_backward: Final = is_backward
        self._visits_for_block: Final = visits_for_block
        self._events: Final = Links()
        self._latest_events: Final = Stack()  # by word
        self._cells = vec[_Cell]()
        self._pending: Final = Stack()
        self._word_count: i64 = 0
        self._loaded: i64 = NONE
        self._budget: i64 = 0
        self._low: i64 = 0  # the stretch of ranks that the word being solved has reached
        self._high: i64 = 0

    def reset(self) -> None:
        """Start on another problem."""
        self.fact_count = 0
        self._events.clear()
        self._latest_events.clear()

    def new_fact(self) -> i64:
        """Add a fact."""
        if self.fact_count == SET_SIZE * self._latest_events.size:
            self._latest_events.push(NONE)
        self.fact_count += 1
        return self.fact_count - 1

    def add_event(self, word: i64, member: i64, rank: i64, kills: bool) -> None:
        """Note what a block does to the fact that has a bit in a word. A block's events come in its order."""
        event = rank << _RANK_SHIFT | lowest(member) | (_KILLS if kills else 0)
        self._latest_events.items[word] = self._events.prepend(event, self._latest_events[word])

    def solve(self, graph: Graph) -> None:
        """Find the sets at both ends of each block."""
        size = len(graph.order)
        self.first_words = refilled(self.first_words, NONE, size)
        self.current = refilled(self.current, 0, self._latest_events.size + 1)
        self.abandoned.clear()
        self._word_count = 0
        self._loaded = NONE
        self._budget = self._visits_for_block * (size + _FREE_BLOCKS)
        while len(self._cells) < size:
            self._cells = append(self._cells, _Cell())
        for index in range(self._latest_events.size):
            allowance = _VISITS_FOR_EVENT * self._apply_events(self._latest_events[index], size)
            abandoned = self._sweep(graph, allowance)
            self._list_word(index, abandoned)
            while abandoned:
                self.abandoned.push(SET_SIZE * index + lowest(abandoned))
                abandoned &= abandoned - 1

    def load(self, rank: i64, at_end: bool) -> None:
        """Make `current` the set at one end of a block. The caller may have changed only the last one's words."""
        current, link = self.current, self._loaded
        while link != NONE:
            word = self.words[link]
            current[word.index] = 0
            link = word.next
        link = self._loaded = self.first_words[rank]
        while link != NONE:
            word = self.words[link]
            current[word.index] = word.at_end if at_end else word.at_start
            link = word.next

    def any_at_start(self, rank: i64) -> bool:
        """Whether any fact holds at the start of a block."""
        link = self.first_words[rank]
        while link != NONE and not self.words[link].at_start:
            link = self.words[link].next
        return link != NONE

    def _apply_events(self, link: i64, size: i64) -> i64:
        """Enter a word's events, which are listed last first, and count them."""
        count: i64 = 0
        self._low, self._high = size, NONE
        while link != NONE:
            event = self._events.item(link)
            link = self._events.next(link)
            rank, member = event >> _RANK_SHIFT, bit(event)
            cell = self._cells[rank]
            if self._is_backward or not (cell.generated | cell.killed) & member:
                cell.generated = cell.generated & ~member if event & _KILLS else cell.generated | member
                cell.killed |= member
            self._low, self._high = min(self._low, rank), max(self._high, rank)
            count += 1
        return count

    def _sweep(self, graph: Graph, allowance: i64) -> i64:
        """Propagate in the order of the flow, and follow each back edge at once. Return what was abandoned."""
        abandoned: i64 = 0
        self._budget = max(self._budget, allowance)
        front = self._high if self._is_backward else self._low
        while self._low <= front <= self._high:
            rank = front
            while rank != NONE:
                cell = self._cells[rank]
                gained = (cell.generated | cell.inflow & ~cell.killed) & ~cell.outflow & ~abandoned
                if gained:
                    self._budget -= 0 if cell.outflow else 1
                    if self._budget < 0:
                        abandoned |= gained
                        self._budget = allowance
                    else:
                        cell.outflow |= gained
                        self._pass_on(graph, rank, gained, front)
                rank = self._pending.pop() if self._pending.size else i64(NONE)
            front += -1 if self._is_backward else 1
        return abandoned

    def _pass_on(self, graph: Graph, rank: i64, facts: i64, front: i64) -> None:
        block, is_backward = graph.order[rank], self._is_backward
        edge = block.first_in if is_backward else block.first_out
        while edge is not None:
            neighbour = edge.source.rank if is_backward else edge.target.rank
            cell = self._cells[neighbour]
            if facts & ~cell.inflow:
                cell.inflow |= facts
                self._low, self._high = min(self._low, neighbour), max(self._high, neighbour)
                if neighbour >= front if is_backward else neighbour <= front:
                    self._pending.push(neighbour)
            edge = edge.next_in if is_backward else edge.next_out

    def _list_word(self, index: i64, abandoned: i64) -> None:
        first_words = self.first_words
        for rank in range(self._low, self._high + 1):
            cell = self._cells[rank]
            if cell.inflow | cell.killed:
                if self._word_count == len(self.words):
                    self.words = append(self.words, Word())
                word = self.words[self._word_count]
                word.index = index
                word.at_start = (cell.outflow if self._is_backward else cell.inflow) & ~abandoned
                word.at_end = (cell.inflow if self._is_backward else cell.outflow) & ~abandoned
                word.next = first_words[rank]
                first_words[rank] = self._word_count
                self._word_count += 1
                cell.generated = cell.killed = cell.inflow = cell.outflow = 0
