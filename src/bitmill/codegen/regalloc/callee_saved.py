"""Decide which classes cross calls in callee-saved registers, and where those are worth saving.

A class need not be in its register except at calls, so two classes compete for one only at the calls that both
cross. Those that would be stored and reloaded most often choose first.

A register is *paid for* in a part of the dominator tree if saving it once at the top costs less than the spills
that it avoids below. The walk keeps values out of registers that are not paid for, which is what leaves call-free
paths with nothing to save. One walk up the tree and one down decide this for all registers.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.regalloc.classes import CongruenceClass
from bitmill.codegen.regalloc.uses import UseScan
from bitmill.ir.graph import Block
from bitmill.mir.registers import INTEGER_CLASS, REGISTER_LIMIT, VECTOR_CLASS, in_class
from bitmill.support.bits import bit, count, lowest
from bitmill.support.ranking import Ranking
from bitmill.support.tables import NO_IDS, NONE, filled, refilled, zeroed

# A save is a store and a load, a move into the register, and usually another out of it to pass it on.
_SAVE_COST: Final = 3.9
_WORTH_HOISTING: Final = 0.7  # saves below a block, for each run of it, at which they are planned as one


@final
class CalleeSavedPlanner:
    """Sets each class's `callee_saved` and each block's `paid`. Blocks go by their rank."""

    def __init__(self, uses: UseScan) -> None:
        self._function: Final = uses.function
        self._uses: Final = uses
        self._classes: Final = uses.classes
        self._ranking: Final = Ranking()
        self._taken = NO_IDS  # by call
        self._needs = NO_IDS  # by block, as are the next two
        self._wanted_below = NO_IDS
        self._tops = NO_IDS  # the registers that are cheaper to save here than in the subtrees
        # By block and register.
        self._saves_below = vec[float]()
        self._profits = vec[float]()
        self._width: i64 = 0
        self._columns: Final = filled(0, REGISTER_LIMIT)  # by register: its place among the callee-saved ones

    def plan(self) -> None:
        """Plan the use of callee-saved registers."""
        uses, registers = self._uses, self._function.registers
        integers = count(in_class(registers.volatile, INTEGER_CLASS))
        vectors = count(in_class(registers.volatile, VECTOR_CLASS))
        is_crowded = uses.most_integers > integers or uses.most_vectors > vectors
        self._rank_classes()
        if self._ranking.size == 0 and not is_crowded:
            return
        size = len(self._function.graph.order)
        self._width, saved = 0, registers.callee_saved
        while saved:
            self._columns[lowest(saved)] = self._width
            self._width, saved = self._width + 1, saved & (saved - 1)
        self._taken = refilled(self._taken, 0, uses.calls.size)
        self._needs = refilled(self._needs, 0, size)
        self._wanted_below = refilled(self._wanted_below, 0, size)
        self._tops = refilled(self._tops, 0, size)
        if size * self._width > len(self._profits):
            self._profits = zeroed(self._profits, size * self._width)
            self._saves_below = zeroed(self._saves_below, size * self._width)
        for rank in range(self._ranking.size):
            self._assign(self._classes.items[self._ranking.item(rank)])
        if is_crowded:
            self._relieve_pressure(integers, vectors)
        self._find_tops()
        self._pay()

    def _rank_classes(self) -> None:
        self._ranking.clear()
        for number in range(self._classes.count):
            candidate = self._classes.items[number]
            if candidate.crossings != NONE:
                crossed = candidate.crossed
                candidate.gain = min(crossed, candidate.reads) + min(crossed, candidate.writes)
                self._ranking.add(number, candidate.gain)
        self._ranking.sort()

    def _assign(self, candidate: CongruenceClass) -> None:
        lists, taken = self._classes.lists, self._taken
        free = self._function.registers.preserving(candidate.register_class)
        link = candidate.crossings
        while link != NONE and free:
            free &= ~taken[lists.item(link)]
            link = lists.next(link)
        if not free:
            return
        register = candidate.callee_saved = lowest(free)
        share = candidate.gain / candidate.crossed
        link = candidate.crossings
        while link != NONE:
            call = lists.item(link)
            link = lists.next(link)
            if not taken[call] & bit(register):
                taken[call] |= bit(register)
                self._need(self._uses.calls[call], bit(register), share)

    def _relieve_pressure(self, integers: i64, vectors: i64) -> None:
        """Note the callee-saved registers that blocks need because the volatile ones run out."""
        for rank in range(len(self._function.graph.order)):
            info = self._uses.blocks[rank]
            self._need_first(rank, INTEGER_CLASS, info.integer_pressure - integers)
            self._need_first(rank, VECTOR_CLASS, info.vector_pressure - vectors)

    def _need_first(self, rank: i64, register_class: i64, number: i64) -> None:
        registers = in_class(self._function.registers.callee_saved, register_class)
        while number > 0 and registers:
            self._need(rank, registers & -registers, _SAVE_COST)
            registers &= registers - 1
            number -= 1

    def _need(self, rank: i64, register: i64, profit: float) -> None:
        """Note that a block needs the one register in a set, and what that gains each time that it runs."""
        entry = self._entry(rank, register)
        profit *= self._function.graph.order[rank].frequency
        self._profits[entry] = profit + self._profits[entry] if self._needs[rank] & register else profit
        self._saves_below[entry] = 0.0
        self._needs[rank] = self._wanted_below[rank] = self._needs[rank] | register

    def _entry(self, rank: i64, register: i64) -> i64:
        return rank * self._width + self._columns[lowest(register)]

    def _find_tops(self) -> None:
        graph = self._function.graph
        rank = len(graph.order)
        while rank > 0:
            rank -= 1
            block, registers = graph.order[rank], self._wanted_below[rank]
            if registers:
                parent = graph.blocks[block.dominator].rank if rank else i64(NONE)
                self._tops[rank] = self._pass_up(rank, registers, parent, _save_frequency(block))

    def _pass_up(self, rank: i64, registers: i64, parent: i64, frequency: float) -> i64:
        """Add a block's figures to its dominator's, and return the registers of which it is a top."""
        saves_below, profits, tops = self._saves_below, self._profits, self._needs[rank]
        known, distance = i64(0), (parent - rank) * self._width
        if parent != NONE:
            known = self._wanted_below[parent]
            self._wanted_below[parent] = known | registers
        while registers:
            register = registers & -registers
            registers ^= register
            entry = self._entry(rank, register)
            saves, profit = saves_below[entry], profits[entry]
            if tops & register or saves >= _WORTH_HOISTING * frequency:
                tops, saves = tops | register, frequency
            if known & register:
                saves, profit = saves + saves_below[entry + distance], profit + profits[entry + distance]
            if parent != NONE:
                saves_below[entry + distance], profits[entry + distance] = saves, profit
        return tops

    def _pay(self) -> None:
        """The highest top on each path decides for all that is below it. `_tops` becomes what is decided."""
        graph, infos, tops = self._function.graph, self._uses.blocks, self._tops
        for block in graph.order:
            rank = block.rank
            undecided = tops[rank]
            paid: i64 = 0
            if rank:
                parent = graph.blocks[block.dominator].rank
                undecided &= ~tops[parent]
                tops[rank] |= tops[parent]
                paid = infos[parent].paid
            while undecided:
                register = undecided & -undecided
                undecided ^= register
                if self._profits[self._entry(rank, register)] >= _SAVE_COST * _save_frequency(block):
                    paid |= register
            infos[rank].paid = paid


def _save_frequency(block: Block) -> float:
    """Return how often a register would be saved for a block. For a loop's header, that is done on the way in."""
    loop = block.loop
    if loop is None or loop.header != block.number:
        return block.frequency
    entering = 0.0
    edge = block.first_in
    while edge is not None:
        if edge.source.rank < block.rank:
            entering += edge.frequency
        edge = edge.next_in
    return entering
