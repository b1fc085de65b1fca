"""Put chains of blocks one after another, so that many of the branches between them are short.

The next chain is the one that brings the most branches within reach for its size. If none brings any, it is the next
in the order of the flow graph, with the cold ones last. Sizes are estimates, as nothing is encoded yet.

    main ──> a ──> main ──> b ──> main          main; b; a        b is near the end of main, and a is far either way
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir.graph import Block
from bitmill.mir.function import BRANCHES, JUMPS, MachineBlock, MachineFunction
from bitmill.mir.opcodes import BOUNDARY
from bitmill.support.tables import NO_IDS, NONE, Narrow, Stack, refilled, reserved

_COLD: Final = 1.0 / 100.0  # a chain's frequency against that of the code that leads to it
_SMALL: Final = 12  # instructions of a cold chain that may lie among the others
_MOST_LINKS: Final = 32  # that are weighed for one place
_LINK_FIELDS: Final = 3


@final
@mypyc_attr(acyclic=True)
class _Chain:
    """Blocks that fall into one another."""

    def __init__(self) -> None:
        self.head: Narrow = NONE
        self.size: Narrow = 0
        self.votes: Narrow = 0  # the branches that would be short if it came next
        self.ballot: Narrow = NONE  # the address at which those were counted
        self.is_cold = False
        self.is_placed = False


@final
class Sequencer:
    """Blocks go by their rank in the old order. Sizes and addresses count instructions."""

    def __init__(self, function: MachineFunction, short_span: i64) -> None:
        self._function: Final = function
        self._short_span: Final = short_span
        self._reach: i64 = 0  # the same, unless the function is so small that the order cannot matter
        self._chains = vec[_Chain]()
        self._count: i64 = 0
        self._following = NO_IDS  # by block, as are the next three
        self._chain_of = NO_IDS
        self._starts = NO_IDS  # in its chain
        self._ends = NO_IDS
        self._address: i64 = 0
        # Between placed code and a chain that was not: the address of one end, the chain, and the other's offset.
        self._links: Final = Stack()
        self._placed: Final = Stack()

    def run(self, following: vec[i64], preceding: vec[i64]) -> None:
        """Set the graph's order, given each block's neighbours in its chain."""
        graph = self._function.graph
        self._following = following
        self._reach = self._short_span if self._function.instruction_count > self._short_span else i64(0)
        self._chain_of = chain_of = refilled(self._chain_of, NONE, len(graph.order))
        self._starts = reserved(self._starts, len(graph.order))
        self._ends = reserved(self._ends, len(graph.order))
        self._count = self._address = self._links.size = self._placed.size = 0
        for block in graph.order:
            if chain_of[block.rank] == NONE:
                head: i64 = block.rank
                while preceding[head] != NONE:
                    head = preceding[head]
                self._add_chain(block, head)
        self._place_all(False)
        self._place_all(True)
        graph.set_order(self._placed.items, self._placed.size)

    def _add_chain(self, earliest: Block, member: i64) -> None:
        function, number = self._function, self._count
        self._count = number + 1
        if number == len(self._chains):
            self._chains = append(self._chains, _Chain())
        chain = self._chains[number]
        chain.head, chain.ballot, chain.is_placed = member, NONE, False
        size: i64 = 0
        hottest = 0.0
        while member != NONE:
            block = function.graph.order[member]
            self._chain_of[member], self._starts[member] = number, size
            if self._reach:
                size += _length(function.code(block))
            self._ends[member] = size
            hottest = max(hottest, block.frequency)
            member = self._following[member]
        chain.size = size + 1
        is_rare = hottest < _COLD and hottest < _COLD * _lead(earliest)
        chain.is_cold = number != 0 and (earliest.is_cold or is_rare)

    def _place_all(self, is_cold: bool) -> None:
        for number in range(self._count):
            chosen = number if self._chains[number].is_cold == is_cold else i64(NONE)
            while chosen != NONE and not self._chains[chosen].is_placed:
                self._place(self._chains[chosen])
                chosen = self._elect(is_cold)

    def _place(self, chain: _Chain) -> None:
        order, start = self._function.graph.order, self._address
        chain.is_placed = True
        self._address = start + chain.size
        member: i64 = chain.head
        while member != NONE:
            self._placed.push(order[member].number)
            if chain.size - self._ends[member] < self._reach and self._count > 2:
                self._note_links(order[member], start)
            member = self._following[member]

    def _note_links(self, block: Block, base: i64) -> None:
        chains, chain_of = self._chains, self._chain_of
        edge = block.first_in
        while edge is not None:
            rank = edge.source.rank
            if not chains[chain_of[rank]].is_placed and self._has_branches(edge.source):
                self._link(base + self._starts[block.rank], chain_of[rank], self._ends[rank])
            edge = edge.next_in
        edge = block.first_out if self._has_branches(block) else None
        while edge is not None:
            rank = edge.target.rank
            if not chains[chain_of[rank]].is_placed:
                self._link(base + self._ends[block.rank], chain_of[rank], self._starts[rank])
            edge = edge.next_out

    def _has_branches(self, block: Block) -> bool:
        exit = self._function.code(block).exit
        return exit == JUMPS or exit == BRANCHES

    def _link(self, address: i64, chain: i64, offset: i64) -> None:
        if offset < self._reach:
            self._links.push_pair(address, chain)
            self._links.push(offset)

    def _elect(self, admits_cold: bool) -> i64:
        """Return the chain that is best placed next, or NONE if it makes no difference."""
        links, address, index = self._links.items, self._address, self._links.size
        best: i64 = NONE
        highest = 0.0
        oldest = max(index - _MOST_LINKS * _LINK_FIELDS, 0)
        while index > oldest and address - links[index - _LINK_FIELDS] < self._reach:
            index -= _LINK_FIELDS
            chain = self._chains[links[index + 1]]
            if chain.is_placed or address + links[index + 2] - links[index] >= self._reach:
                continue
            if chain.is_cold and not admits_cold and chain.size > _SMALL:
                continue
            chain.votes = chain.votes + 1 if chain.ballot == address else i64(1)
            chain.ballot = address
            score = float(chain.votes) / float(chain.size)
            if score > highest:
                best, highest = links[index + 1], score
        return best


def _length(code: MachineBlock) -> i64:
    length: i64 = 0
    instruction = code.boundary.next
    while instruction.op != BOUNDARY:
        length += 1
        instruction = instruction.next
    return length


def _lead(block: Block) -> float:
    """Return the frequency of a block's hottest earlier predecessor."""
    highest = 0.0
    edge = block.first_in
    while edge is not None:
        if edge.source.rank < block.rank:
            highest = max(highest, edge.source.frequency)
        edge = edge.next_in
    return highest
