"""What the model knows of the function being coded, and how it codes references to values and blocks.

Every value has a descriptor: a hash of what made it, such as "load of field 3 of this struct". A guess can name a
value by its descriptor, meaning the latest value like that, and so what is learnt in one function holds in others.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.packed.predictor import LIVE_MASK, NAMED, Predictor, mix, unzigzag, zigzag
from bitmill.container.rewrite.numbering import Numbering
from bitmill.support.bits import bit
from bitmill.support.tables import NONE, filled, grown

_MASK: Final[i64] = codes.VALUE_NUMBER_MASK
RECENT_COUNT: Final = 16
_NEAR: Final = 2
_LATEST: Final = 3
_FAR: Final = 24
_FEW_CONSTANTS: Final = 24
_SCAN: Final = 256
_NEW_GLOBALS: Final = 32
_BLOCK_LIMIT: Final = 1 << 16  # of the targets whose predecessors are tracked

# How a value that was not guessed is spelt out.
_BACK: Final = 0
_RECENT: Final = 1
_PARAMETER: Final = 2
_AHEAD: Final = 3
_CONSTANT: Final = 4
_NEW_CONSTANT: Final = 5
_GLOBAL: Final = 6
_NEW_GLOBAL: Final = 7


@final
class Recents:
    """The last few distinct values, latest first."""

    def __init__(self) -> None:
        self.values: Final = filled(NONE, RECENT_COUNT)

    def clear(self) -> None:
        """Forget all."""
        for rank in range(RECENT_COUNT):
            self.values[rank] = NONE

    def rank(self, value: i64) -> i64:
        """Return a value's place, or RECENT_COUNT."""
        rank: i64 = 0
        while rank < RECENT_COUNT and self.values[rank] != value:
            rank += 1
        return rank

    def touch(self, value: i64) -> None:
        """Move a value to the front."""
        values = self.values
        moved = value
        for rank in range(len(values)):
            displaced = values[rank]
            values[rank] = moved
            if displaced == value:
                return
            moved = displaced


@final
class ContextModel:
    """The values, instructions and blocks so far. Local tables count from the first parameter."""

    def __init__(self, numbering: Numbering) -> None:
        self.numbering: Final = numbering
        self.live: Final = filled(0, LIVE_MASK + 1)  # the latest token with each hash
        self.base: i64 = 0  # the value number of the first parameter
        self.next: i64 = 0  # the next value number
        self.block: i64 = 0
        self.instruction_count: i64 = 0
        self.instructions = filled(0, 64)  # the descriptor of each, above its code
        self.unused: i64 = 0  # a bit for each of the latest values that is a result not yet used
        self.found: i64 = 0  # the token of the latest reference
        self._live_numbers: Final = filled(0, LIVE_MASK + 1)
        self._descriptors = filled(0, 64)
        self._used = filled(0, 64)
        self._constants: i64 = 0  # the value number of the first
        self._first_unused: i64 = 0  # all the constants before it have been used
        self._results: i64 = 0
        self._constant: i64 = 0  # the latest one used
        self._values: Final = Recents()
        self._targets: Final = Recents()
        self._anchor: i64 = 0  # the latest distant target of this block, or else the block
        self._ends = filled(0, 64)  # by block: the value number after it
        self._edges = filled(NONE, 64)  # by target: its latest edge that no phi has listed
        self._edges_used: i64 = 0
        self._links = filled(0, 64)  # by edge: its source, and the target's edge before it
        self._link_count: i64 = 0
        self._sources = filled(NONE, 64)  # those of the block's previous phi

    def begin(self, body: i64) -> None:
        """Start the nth function."""
        for local in range(self.next - self.base):
            self.live[self._descriptors[local] & LIVE_MASK] = 0
        for target in range(self._edges_used):
            self._edges[target] = NONE
        self.base = self.next = self.numbering.value_count
        self.block = self._anchor = self.instruction_count = self._edges_used = self._link_count = (
            self.unused
        ) = 0
        self._values.clear()
        self._targets.clear()
        self._sources = filled(NONE, 64)
        signature = self.numbering.signature(body)
        for position in range(1, min(self.numbering.member_count(signature), _SCAN)):
            self._add_value(mix(mix(0, position), self.numbering.member(signature, position)))
        self._constant = self._constants = self._first_unused = self._results = self.next

    def add_constant(self, descriptor: i64) -> None:
        """Number a constant of the function."""
        self._add_value(descriptor)
        self._results, self.unused = self.next, 0

    def add_instruction(self, code: i64, descriptor: i64, defines: bool) -> None:
        """Number an instruction, and its result if it has one."""
        if self.instruction_count == len(self.instructions):
            self.instructions = grown(self.instructions, self.instruction_count)
        self.instructions[self.instruction_count] = descriptor << 8 | code & 0xFF
        self.instruction_count += 1
        if defines:
            self._add_value(
                mix(descriptor, self.next - self._results) if code == codes.ALLOCA else descriptor
            )
            self.unused = (self.unused << 1 | 1) & (bit(_LATEST) - 1)
        if codes.is_terminator(code):
            if self.block == len(self._ends):
                self._ends = grown(self._ends, self.block)
            self._ends[self.block] = self.next
            self.block = self._anchor = self.block + 1

    def descriptor(self, number: i64) -> i64:
        """Return a value's descriptor. That of a global is its number."""
        if number < self.base:
            return number
        return self._descriptors[number - self.base] if number < self.next else i64(NONE)

    def is_result(self, number: i64) -> bool:
        """Whether an instruction defines a value."""
        return number >= self._results

    def entries(self) -> i64:
        """Return how many edges are known to reach the current block, up to three."""
        edge = self._edges[self.block] if self.block < self._edges_used else i64(NONE)
        count: i64 = 0
        while edge != NONE and count < 3:
            edge = self._links[edge + 1]
            count += 1
        return count

    def end_of(self, block: i64) -> i64:
        """Return the value number that follows a finished block, or else the next."""
        return self._ends[block] if block < self.block else self.next

    def next_access(self, start: i64) -> i64:
        """Return the first load or store from an instruction on, if one is near, or else `start`."""
        for index in range(start, min(self.instruction_count, start + _SCAN)):
            code = self.instructions[index] & 0xFF
            if code == codes.LOAD or code == codes.STORE:
                return index
        return start

    def value(self, coder: Predictor, number: i64, origin: i64, long: i64, short: i64, field: i64) -> i64:
        """Code a value number. Distances count back from `origin`."""
        self.found = coder.guess(
            self._token(number, origin) if coder.encoding else i64(0), long, short, field
        )
        if self.found != NONE:
            number = self._resolve(self.found, origin)
        else:
            number = self._spell(coder, number, origin, field) & _MASK
            self.found = coder.learn(self._token(number, origin))
        if self.base <= number < self.next:
            self._used[number - self.base] = 1
            self.unused &= ~bit(min(self.next - 1 - number, _LATEST))
            if number >= self._results and self.next - number > 1:
                self._values.touch(number)
            elif number < self._results:
                self._constant = number
        return number

    def target_token(self, block: i64) -> i64:
        """Return the token for a block to branch to: the next, a recent target, or a distance."""
        if block == self.block + 1:
            return 0
        rank = self._targets.rank(block)
        return 1 + rank if rank < RECENT_COUNT else 1 + RECENT_COUNT + zigzag(block - self._anchor)

    def take_target(self, token: i64) -> i64:
        """Return the block that a token means, and note the edge."""
        block = self.block + 1
        if token < 0 or token > RECENT_COUNT:
            block = self._anchor = (self._anchor + unzigzag(token - 1 - RECENT_COUNT)) & _MASK
        elif token != 0:
            block = self._targets.values[token - 1] & _MASK
        if token != 0:
            self._targets.touch(block)
        if self.block < block < self.block + _BLOCK_LIMIT:
            self._add_edge(block)
        return block

    def source_token(self, block: i64, position: i64) -> i64:
        """Return the token for a phi's predecessor: an edge not yet listed, as before, or a distance."""
        edge = self._edges[self.block] if self.block < self._edges_used else i64(NONE)
        rank: i64 = 0
        while edge != NONE and rank < RECENT_COUNT:
            if self._links[edge] == block:
                return 1 + rank
            edge = self._links[edge + 1]
            rank += 1
        if position < len(self._sources) and self._sources[position] == block:
            return 0
        return 1 + RECENT_COUNT + zigzag(block - self.block)

    def take_source(self, token: i64, position: i64) -> i64:
        """Return the predecessor that a token means, and strike its edge off."""
        if position >= len(self._sources):
            self._sources = grown(self._sources, position)
        if 0 < token <= RECENT_COUNT:
            self._sources[position] = self._unlink(token - 1)
        elif token != 0:
            self._sources[position] = (self.block + unzigzag(token - 1 - RECENT_COUNT)) & _MASK
        return self._sources[position] & _MASK

    def _add_edge(self, target: i64) -> None:
        if target >= len(self._edges):
            self._edges = grown(self._edges, target)
        if self._link_count == len(self._links):
            self._links = grown(self._links, self._link_count)
        self._edges_used = max(self._edges_used, target + 1)
        self._links[self._link_count] = self.block
        self._links[self._link_count + 1] = self._edges[target]
        self._edges[target] = self._link_count
        self._link_count += 2

    def _unlink(self, rank: i64) -> i64:
        before: i64 = NONE
        edge = self._edges[self.block] if self.block < self._edges_used else i64(NONE)
        while edge != NONE and rank > 0:
            before, edge = edge, self._links[edge + 1]
            rank -= 1
        if edge == NONE:
            return 0
        if before == NONE:
            self._edges[self.block] = self._links[edge + 1]
        else:
            self._links[before + 1] = self._links[edge + 1]
        return self._links[edge]

    def _add_value(self, descriptor: i64) -> None:
        local = self.next - self.base
        if local == len(self._descriptors):
            self._descriptors = grown(self._descriptors, local)
            self._used = grown(self._used, local)
        self._descriptors[local] = descriptor
        self._used[local] = 0
        self.live[descriptor & LIVE_MASK] = NAMED | descriptor
        self._live_numbers[descriptor & LIVE_MASK] = self.next
        self.next += 1

    def _token(self, number: i64, origin: i64) -> i64:
        if number < self.base:
            return number << 1 | 1
        if number < self.next and not (number >= self._results and 0 < origin - number <= _NEAR):
            descriptor = self._descriptors[number - self.base]
            if self._live_numbers[descriptor & LIVE_MASK] == number:
                return NAMED | descriptor
            if self._used[number - self.base] != 0 and origin - number > _FAR:
                return number << 1 | 1
        return zigzag(origin - number) << 1

    def _resolve(self, token: i64, origin: i64) -> i64:
        if token >= NAMED:
            return self._live_numbers[token & LIVE_MASK]
        return (token >> 1 if token & 1 != 0 else origin - unzigzag(token >> 1)) & _MASK

    def _spell(self, coder: Predictor, number: i64, origin: i64, field: i64) -> i64:
        marker = coder.recall(field)
        way = self._way(number, origin, marker) if coder.encoding else i64(0)
        unused = self.unused
        way = coder.tree(way, 3, mix(field, unused))
        context = mix(field, 8 + way)
        if way == _BACK:
            return origin - 1 - (coder.number(origin - 1 - number, mix(context, unused)) & _MASK)
        if way == _RECENT:
            return self._values.values[
                coder.tree(self._values.rank(number) if coder.encoding else i64(0), 4, context)
            ]
        if way == _PARAMETER:
            return self.base + (coder.number(number - self.base, context) & _MASK)
        if way == _AHEAD:
            return origin + (coder.number(number - origin, context) & _MASK)
        if way == _CONSTANT:
            if coder.bit(number == self._constant + 1, context):
                return self._constant + 1
            count = self._results - self._constants
            context = (
                mix(_CONSTANT, count) if count <= _FEW_CONSTANTS else mix(mix(field, count), self._results)
            )
            return self._constants + (coder.number(number - self._constants, context) & _MASK)
        if way == _NEW_CONSTANT:
            return self._unused_constant(
                coder.number(self._unused_rank(number) if coder.encoding else i64(0), context)
            )
        if way == _NEW_GLOBAL:
            number = marker + 1 + coder.tree(number - marker - 1, 5, context)
        else:
            number = coder.number(number, context) & _MASK
        seen = mix(_GLOBAL, number)
        if coder.recall(seen) != number:
            coder.store(seen, number)
            coder.store(field, number & _MASK)
        return number

    def _way(self, number: i64, origin: i64, marker: i64) -> i64:
        if number < self.base:
            return i64(_NEW_GLOBAL) if 0 < number - marker <= _NEW_GLOBALS else i64(_GLOBAL)
        if number < self._constants:
            return _PARAMETER
        if number < self._results:
            is_new = self._used[number - self.base] == 0 and number - self._constants < _SCAN
            return i64(_NEW_CONSTANT) if is_new else i64(_CONSTANT)
        if not 0 < origin - number <= _NEAR and self._values.rank(number) < RECENT_COUNT:
            return _RECENT
        return i64(_BACK) if number < origin else i64(_AHEAD)

    def _unused_rank(self, number: i64) -> i64:
        rank: i64 = 0
        for other in range(self._constants, number):
            rank += 1 - self._used[other - self.base]
        return rank

    def _unused_constant(self, rank: i64) -> i64:
        end = min(self._results, self._constants + _SCAN)
        while self._first_unused < end and self._used[self._first_unused - self.base] != 0:
            self._first_unused += 1
        for number in range(self._first_unused, end):
            if self._used[number - self.base] == 0:
                if rank == 0:
                    return number
                rank -= 1
        return 0


def new_recents(count: i64) -> vec[Recents]:
    """Return so many empty lists."""
    return vec[Recents]([Recents() for _ in range(count)])
