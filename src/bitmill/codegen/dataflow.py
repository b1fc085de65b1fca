"""Solve gen-and-kill problems over sparse bit sets: where values, spill slots and stack objects are live.

A *fact* holds wherever some path leads from an event that generates it without passing one that kills it.
Facts are numbered, 63 to a word. Each word is solved by itself, visiting in the order of the flow just the blocks
that it reaches, and a block lists only its words that are not empty. Facts that are numbered in the order of the
code therefore cost next to nothing outside their own part of the function.

The answer can still be as large as facts times blocks, so there is a budget. Past it, facts that reach far more
blocks than they have events are `abandoned`, and the caller must do without knowing where they hold.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir.graph import Block, Graph
from bitmill.support.bits import SET_SIZE, bit, count, lowest
from bitmill.support.tables import NO_IDS, NONE, Narrow, Stack, refilled, reserved

# The budget, in pairs of a word and a block that it reaches.
_FREE_BLOCKS: Final = 2048  # every function has the budget of so many more
_VISITS_FOR_EVENT: Final = 8  # of one word, once the rest is spent

_ROW_SHIFT: Final = 5  # the worklist has a bit for each block, in rows of 32
_ROW_MASK: Final = 31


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
class _Effect:
    """What some events in one block do to one word."""

    def __init__(self) -> None:
        self.word: Narrow = 0
        self.rank: Narrow = 0
        self.earlier: Narrow = NONE  # the same word's previous effect
        self.generated: i64 = 0
        self.killed: i64 = 0  # all that they name


@final
@mypyc_attr(acyclic=True)
class _Cell:
    """One block's part in the word being solved. It is all zero between words."""

    def __init__(self) -> None:
        self.generated: i64 = 0
        self.killed: i64 = 0
        self.inflow: i64 = 0
        self.outflow: i64 = 0
        self.next: Narrow = NONE  # the rank of the cell that was touched before it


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
        self._effects = vec[_Effect]()
        self._effect_count: i64 = 0
        self._word_effects: Final = Stack()  # by word: the latest
        self._block_effects = NO_IDS  # by block: the same
        self._cells = vec[_Cell]()
        self._worklist = NO_IDS  # empty between words
        self._word_count: i64 = 0
        self._loaded: i64 = NONE
        self._budget: i64 = 0
        self._touched: i64 = NONE  # a list of the cells that are not all zero
        self._first_row: i64 = 0  # the stretch of the worklist that is in use
        self._last_row: i64 = 0
        self._mirror: i64 = 0  # turns a rank into a place in the worklist and back, by exclusive or

    def reset(self, block_count: i64) -> None:
        """Start on another problem."""
        self.fact_count = self._effect_count = 0
        self._word_effects.clear()
        self._block_effects = refilled(self._block_effects, NONE, block_count)

    def new_fact(self) -> i64:
        """Add a fact."""
        if self.fact_count == SET_SIZE * self._word_effects.size:
            self._word_effects.push(NONE)
        self.fact_count += 1
        return self.fact_count - 1

    def add_event(self, word: i64, member: i64, rank: i64, kills: bool) -> None:
        """Note what a block does to the fact that has a bit in a word. A block's events come in its order."""
        latest = self._block_effects[rank]
        if latest == NONE or self._effects[latest].word != word:
            latest = self._new_effect(word, rank)
        effect = self._effects[latest]
        if not (self._is_backward and effect.killed & member):
            effect.generated = effect.generated & ~member if kills else effect.generated | member
            effect.killed |= member

    def _new_effect(self, word: i64, rank: i64) -> i64:
        number = self._block_effects[rank] = self._effect_count
        self._effect_count = number + 1
        if number == len(self._effects):
            self._effects = append(self._effects, _Effect())
        effect = self._effects[number]
        effect.word, effect.rank, effect.earlier = word, rank, self._word_effects[word]
        effect.generated = effect.killed = 0
        self._word_effects.items[word] = number
        return number

    def solve(self, graph: Graph) -> None:
        """Find the sets at both ends of each block."""
        size = len(graph.order)
        self.first_words = refilled(self.first_words, NONE, size)
        self.current = refilled(self.current, 0, self._word_effects.size + 1)
        self.abandoned.clear()
        self._word_count = 0
        self._loaded = NONE
        self._budget = self._visits_for_block * (size + _FREE_BLOCKS)
        while len(self._cells) < size:
            self._cells = append(self._cells, _Cell())
        ranks: i64 = _ROW_MASK
        while ranks < size:
            ranks = 2 * ranks + 1
        self._mirror = ranks if self._is_backward else i64(0)
        self._worklist = reserved(self._worklist, (ranks >> _ROW_SHIFT) + 1)
        for index in range(self._word_effects.size):
            allowance = _VISITS_FOR_EVENT * self._apply_effects(self._word_effects[index])
            abandoned = self._propagate(graph, allowance)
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

    def _apply_effects(self, number: i64) -> i64:
        """Enter a word's effects, which are listed last first, and count their events."""
        events: i64 = 0
        self._touched = self._last_row = NONE
        self._first_row = len(self._worklist)
        while number != NONE:
            effect = self._effects[number]
            number = effect.earlier
            cell = self._touch(effect.rank)
            if self._is_backward:
                cell.generated = cell.generated & ~effect.killed | effect.generated
            else:
                cell.generated |= effect.generated & ~cell.killed
            cell.killed |= effect.killed
            if effect.generated:
                self._enlist(effect.rank)
            events += count(effect.killed)
        return events

    def _touch(self, rank: i64) -> _Cell:
        cell = self._cells[rank]
        if not cell.inflow | cell.killed:
            cell.next, self._touched = self._touched, rank
        return cell

    def _enlist(self, rank: i64) -> None:
        place = rank ^ self._mirror
        row = place >> _ROW_SHIFT
        self._worklist[row] |= bit(place & _ROW_MASK)
        self._first_row, self._last_row = min(self._first_row, row), max(self._last_row, row)

    def _propagate(self, graph: Graph, allowance: i64) -> i64:
        """Always visit the waiting block that comes first in the flow. Return what was abandoned."""
        abandoned: i64 = 0
        worklist = self._worklist
        self._budget = max(self._budget, allowance)
        while self._first_row <= self._last_row:
            waiting = worklist[self._first_row]
            if not waiting:
                self._first_row += 1
                continue
            worklist[self._first_row] = waiting & (waiting - 1)
            rank = (self._first_row << _ROW_SHIFT | lowest(waiting)) ^ self._mirror
            cell = self._cells[rank]
            gained = (cell.generated | cell.inflow & ~cell.killed) & ~cell.outflow & ~abandoned
            if gained:
                self._budget -= 0 if cell.outflow else 1
                if self._budget < 0:
                    abandoned |= gained
                    self._budget = allowance
                else:
                    cell.outflow |= gained
                    self._pass_on(graph.order[rank], gained)
        return abandoned

    def _pass_on(self, block: Block, facts: i64) -> None:
        is_backward = self._is_backward
        edge = block.first_in if is_backward else block.first_out
        while edge is not None:
            neighbour = edge.source.rank if is_backward else edge.target.rank
            cell = self._touch(neighbour)
            if facts & ~cell.inflow & ~cell.killed & ~cell.outflow:
                self._enlist(neighbour)
            cell.inflow |= facts
            edge = edge.next_in if is_backward else edge.next_out

    def _list_word(self, index: i64, abandoned: i64) -> None:
        first_words, rank = self.first_words, self._touched
        while rank != NONE:
            cell = self._cells[rank]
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
            rank = cell.next
