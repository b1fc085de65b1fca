"""A function's control-flow graph: one type serves from the reader to the encoder.

Blocks and edges are records that the graph recycles from one function to the next. A block names its
IR instructions by id, and `mir.function` keeps its machine code beside it, by its number.

A phi has one input for each *port* of its block, and an edge names the port that it enters by. So splitting,
moving or removing an edge never touches a phi.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NO_IDS, NONE, Links, Narrow, Stack, refilled

UNKNOWN_WEIGHT: Final = 0.0


@final
@mypyc_attr(acyclic=True)
class Loop:
    """A cycle of blocks, with all the cycles inside it. They are `order[first:end]`, the header first."""

    def __init__(self, number: i64) -> None:
        self.number: Final = number
        self.header: i64 = NONE
        self.parent: Loop | None = None
        self.first: i64 = 0
        self.end: i64 = 0
        self.height: i64 = 0  # of the nest inside it

    def holds(self, rank: i64) -> bool:
        """Whether the block with a rank is in this loop, or in one inside it."""
        return self.first <= rank < self.end


@final
@mypyc_attr(acyclic=True)
class Block:
    """A basic block."""

    def __init__(self, number: i64) -> None:
        self.number: Final[Narrow] = number
        # Its place in `Graph.order`, or that of the block it was split from; else NONE.
        self.rank: Narrow = NONE
        self.first: Narrow = NONE  # its instructions: phis first, one terminator last
        self.last: Narrow = NONE
        self.first_out: Edge | None = None  # in the order of the terminator's successors
        self.last_out: Edge | None = None
        self.first_in: Edge | None = None
        self.successor_count: Narrow = 0  # these two count edges
        self.predecessor_count: Narrow = 0
        self.port_count: Narrow = 0
        self.dominator: Narrow = NONE  # the immediate one as read, and still a dominator after any edit
        self.loop: Loop | None = None  # the innermost
        self.frequency = 0.0  # executions for each call of the function
        self.calls: Narrow = 0  # how many it makes
        self.is_cold = False  # it is expected never to run
        self.is_profiled = False  # the weights of its edges are known, not guessed

    def reset(self) -> None:
        """Make it a new block again."""
        self.first_out = self.last_out = self.first_in = None
        self.loop = None
        self.successor_count = self.predecessor_count = self.port_count = self.calls = 0
        self.first = self.last = self.rank = self.dominator = NONE
        self.frequency = 0.0
        self.is_cold = self.is_profiled = False

    @property
    def first_edge(self) -> "Edge":
        """The edge of a jump, that of a branch if its condition holds, or that of an invoke that returns."""
        edge = self.first_out
        assert edge is not None
        return edge

    @property
    def last_edge(self) -> "Edge":
        """The edge of a branch if its condition fails, or that of an invoke to its landing pad."""
        edge = self.last_out
        assert edge is not None
        return edge

    @property
    def only_entrance(self) -> "Edge":
        """The edge into a block that has one predecessor."""
        edge = self.first_in
        assert edge is not None
        return edge

    def hottest_entrance(self) -> "Edge":
        """Return the most frequent edge into a block other than the entry. Of equals, that is the oldest."""
        hottest = self.only_entrance
        edge = hottest.next_in
        while edge is not None:
            if edge.frequency >= hottest.frequency:
                hottest = edge
            edge = edge.next_in
        return hottest

    def outgoing(self) -> list["Edge"]:
        """List the edges out of the block. Code that runs for each block follows `next_out` instead."""
        edges: list[Edge] = []
        edge = self.first_out
        while edge is not None:
            edges.append(edge)
            edge = edge.next_out
        return edges

    def incoming(self) -> list["Edge"]:
        """List the edges into the block. Code that runs for each block follows `next_in` instead."""
        edges: list[Edge] = []
        edge = self.first_in
        while edge is not None:
            edges.append(edge)
            edge = edge.next_in
        return edges


@final
@mypyc_attr(acyclic=True)
class Edge:
    """One way from a block to another. There may be several between the same two."""

    def __init__(self, number: i64, block: Block) -> None:
        self.number: Final[Narrow] = number
        self.port: Narrow = NONE  # which input of the target's phis it supplies
        self.source = block
        self.target = block
        # Relative to the source's other edges. From a profile, one more than its count.
        self.weight = UNKNOWN_WEIGHT
        self.frequency = 0.0
        self.next_out: Edge | None = None
        self.next_in: Edge | None = None
        self.previous_in: Edge | None = None


@final
class Graph:
    """The blocks are `blocks[:block_count]`. Block 0 is the entry, and has no predecessors."""

    def __init__(self) -> None:
        self.blocks = vec[Block]()
        self.block_count: i64 = 0
        self.edges = vec[Edge]()
        self.edge_count: i64 = 0
        self.loops = vec[Loop]()  # inner before outer
        self.loop_count: i64 = 0
        self.order = vec[Block]()  # the reachable blocks, each after its dominators until they are laid out
        self.is_reducible = True  # every loop is entered at its header alone
        self._inserted: Final = Stack()  # the blocks that `order` has yet to take in
        self._has_gaps = False
        self._followers = NO_IDS
        self._links: Final = Links()
        self._numbers: Final = Stack()

    def __del__(self) -> None:
        """Break the records' cycles. They are hidden from the collector, which would visit them again and again."""
        for block in self.blocks:
            block.reset()
        for edge in self.edges:
            edge.next_out = edge.next_in = edge.previous_in = None
        for loop in self.loops:
            loop.parent = None

    def reset(self) -> None:
        """Remove everything."""
        self.block_count = self.edge_count = self.loop_count = 0
        self._inserted.clear()
        self._has_gaps = False

    @property
    def entry(self) -> Block:
        """The block at which the function starts."""
        return self.blocks[0]

    def new_block(self) -> Block:
        """Add a block without edges."""
        number = self.block_count
        self.block_count = number + 1
        if number == len(self.blocks):
            self.blocks = append(self.blocks, Block(number))
        block = self.blocks[number]
        block.reset()
        return block

    def new_loop(self, header: Block) -> Loop:
        """Add a loop without blocks."""
        number = self.loop_count
        self.loop_count = number + 1
        if number == len(self.loops):
            self.loops = append(self.loops, Loop(number))
        loop = self.loops[number]
        loop.header = header.number
        loop.parent = None
        loop.first = loop.end = loop.height = 0
        return loop

    def link(self, source: Block, target: Block, port: i64 = NONE, weight: float = UNKNOWN_WEIGHT) -> Edge:
        """Add an edge after a block's others. Unless it is given a port, the target gains one."""
        number = self.edge_count
        self.edge_count = number + 1
        if number == len(self.edges):
            self.edges = append(self.edges, Edge(number, source))
        edge = self.edges[number]
        edge.source = source
        edge.weight = weight
        edge.frequency = 0.0
        edge.next_out = None
        last = source.last_out
        if last is None:
            source.first_out = edge
        else:
            last.next_out = edge
        source.last_out = edge
        source.successor_count += 1
        _attach(edge, target, port)
        return edge

    def redirect(self, edge: Edge, target: Block, port: i64 = NONE) -> None:
        """Give an edge another target."""
        _detach(edge)
        _attach(edge, target, port)

    def unlink_successors(self, block: Block) -> None:
        """Remove all the edges out of a block. Their records stay as they are."""
        edge = block.first_out
        while edge is not None:
            _detach(edge)
            edge = edge.next_out
        block.first_out = block.last_out = None
        block.successor_count = 0

    def keep_only(self, edge: Edge) -> None:
        """Remove the other edges out of an edge's source."""
        source = edge.source
        self.unlink_successors(source)
        source.is_profiled = False
        self.link(source, edge.target, edge.port).frequency = source.frequency

    def swap_successors(self, block: Block) -> None:
        """Exchange the two edges out of a block."""
        first, last = block.first_edge, block.last_edge
        block.first_out, block.last_out = last, first
        last.next_out, first.next_out = first, None

    def split_block(self, block: Block) -> Block:
        """Return a new block that takes over the edges out of one."""
        tail = self.new_block()
        tail.rank, tail.dominator = block.rank, block.number
        tail.first_out, tail.last_out = block.first_out, block.last_out
        tail.successor_count, tail.is_profiled = block.successor_count, block.is_profiled
        edge = block.first_out
        while edge is not None:
            edge.source = tail
            edge = edge.next_out
        block.first_out = block.last_out = None
        block.successor_count, block.is_profiled = 0, False
        return tail

    def split_edge(self, edge: Edge) -> Block:
        """Return a new block that an edge now leads to, and that jumps on."""
        middle = self.new_block()
        middle.rank, middle.dominator = edge.source.rank, edge.source.number
        middle.frequency = self.link(middle, edge.target, edge.port).frequency = edge.frequency
        self.redirect(edge, middle)
        return middle

    def insert_after(self, ranked: Block, block: Block) -> None:
        """Have `update_order` put a new block after another. Until then it has the other's rank."""
        block.rank = ranked.rank
        self._inserted.push(block.number)

    def remove(self, block: Block) -> None:
        """Take out a block that nothing leads to any more. It stays in `order`, unranked, until `update_order`."""
        self.unlink_successors(block)
        block.rank = NONE
        self._has_gaps = True

    def update_order(self) -> None:
        """Put the new blocks in the order, and drop those that have been removed."""
        if self._inserted.size == 0 and not self._has_gaps:
            return
        self._has_gaps = False
        inserted, numbers = self._inserted, self._numbers
        self._followers = followers = refilled(self._followers, NONE, len(self.order))
        self._links.clear()
        while inserted.size:
            block = self.blocks[inserted.pop()]
            if block.rank != NONE:
                followers[block.rank] = self._links.prepend(block.number, followers[block.rank])
        numbers.clear()
        for rank in range(len(self.order)):
            if self.order[rank].rank != NONE:
                numbers.push(self.order[rank].number)
            link = followers[rank]
            while link != NONE:
                numbers.push(self._links.item(link))
                link = self._links.next(link)
        self.set_order(numbers.items, numbers.size)

    def set_order(self, numbers: vec[i64], count: i64) -> None:
        """Make the first `count` of some block numbers the order, and rank those blocks."""
        blocks = self.blocks
        order = blocks[:count]
        for rank in range(count):
            block = order[rank] = blocks[numbers[rank]]
            block.rank = rank
        self.order = order


def _attach(edge: Edge, target: Block, port: i64) -> None:
    if port == NONE:
        port = target.port_count
        target.port_count = port + 1
    edge.target = target
    edge.port = port
    edge.previous_in = None
    first = edge.next_in = target.first_in
    if first is not None:
        first.previous_in = edge
    target.first_in = edge
    target.predecessor_count += 1


def _detach(edge: Edge) -> None:
    previous, following = edge.previous_in, edge.next_in
    if previous is None:
        edge.target.first_in = following
    else:
        previous.next_in = following
    if following is not None:
        following.previous_in = previous
    edge.target.predecessor_count -= 1
