"""Find the pairs, and the groups of them that are worth joining."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.types import V8I64
from bitmill.ir.values import Value
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.pairing.opcodes import on_whole

_HALF: Final = 32  # bytes


@final
class Pairs:
    """The pairs of one function. Casts do not count: a use of one is a use of its operand."""

    def __init__(self, function: Function) -> None:
        self.function: Final = function
        self.positions: Final[dict[int, int]] = {}  # of instructions, in an order that dominance follows
        self.users: Final[dict[int, list[Value]]] = {}  # of 256-bit values
        self.uppers: Final[dict[int, int]] = {}  # by the lower of each pair
        self.lowers: Final[dict[int, int]] = {}  # by the upper
        self._pending: list[tuple[i64, i64]] = []
        self._survey()
        while self._pending:
            lower, upper = self._pending.pop()
            if self._is_free(lower) and self._is_free(upper) and self._are_twins(lower, upper):
                self.uppers[lower], self.lowers[upper] = upper, lower
                self._pending += self.operands(lower)

    def uncast(self, id: i64) -> i64:
        """Return the register that a value is a cast of, or else the value."""
        value = self.function.values[id]
        return value.a if value.op == op.BITCAST and value.type.size == _HALF else id

    def _survey(self) -> None:
        function = self.function
        for block in function.graph.order:
            store: i64 = NONE  # with nothing but addresses since
            for value in function.instructions(block):
                self.positions[value.id] = len(self.positions)
                if value.op != op.BITCAST:
                    for id in (value.a, value.b, value.c, *value.args):
                        if id != NONE and function.values[id].type.size == _HALF:
                            self.users.setdefault(self.uncast(id), []).append(value)
                if value.op == op.STORE and store != NONE:
                    self._pending.append((store, value.id))
                if value.op != op.ADDRESS:
                    store = value.id if value.op == op.STORE else i64(NONE)
        for value in function.values[: function.count]:
            if value.op == op.PARTS:
                self._pending += [
                    (self.uncast(value.args[n]), self.uncast(value.args[n + 1]))
                    for n in range(0, len(value.args) - 1, 2)
                ]

    def _is_free(self, id: i64) -> bool:
        return id in self.positions and id not in self.uppers and id not in self.lowers

    def _are_twins(self, lower: i64, upper: i64) -> bool:
        values = self.function.values
        one, other = values[lower], values[upper]
        moved = values[one.b] if one.op == op.STORE else one
        if one.op != other.op or one.block != other.block or moved.type.size != _HALF:
            return False
        if self.positions[lower] >= self.positions[upper]:
            return False
        if one.op == op.STORE:
            return values[other.b].type.size == _HALF and self._are_adjacent(one, other)
        if other.type.size != _HALF or (one.op != op.PHI and one.epoch != other.epoch):
            return False
        if one.op == op.TARGET_OPERATION:
            is_same = (
                one.aux == other.aux and one.imm == other.imm and (not takes_count(one) or one.b == other.b)
            )
            return is_same and on_whole(one.aux, self.function.features) != NONE
        return one.op == op.PHI or (one.op == op.LOAD and self._are_adjacent(one, other))

    def _are_adjacent(self, one: Value, other: Value) -> bool:
        first, second = self._place(one.a), self._place(other.a)
        return not one.flags and not other.flags and first[0] == second[0] and first[1] + _HALF == second[1]

    def _place(self, address: i64) -> tuple[tuple[int, int], int]:
        """Return an address as a base and a constant offset."""
        value = self.function.values[address]
        if value.op == op.SYMBOL:
            return (NONE, value.aux), value.imm
        return ((value.a, 0), value.imm) if value.op == op.ADDRESS and value.b == NONE else ((address, 0), 0)

    def operands(self, lower: i64) -> list[tuple[i64, i64]]:
        """Return the halves of each 512-bit operand of a pair."""
        values = self.function.values
        one, other = values[lower], values[self.uppers[lower]]
        if one.op == op.PHI:
            both = [(one.args[port], other.args[port]) for port in range(len(one.args))]
        elif one.op == op.TARGET_OPERATION:
            both = (
                [(one.a, other.a)]
                if takes_count(one)
                else [(one.a, other.a), (one.b, other.b), (one.c, other.c)]
            )
        else:
            both = [(one.b, other.b)]
        return [(self.uncast(first), self.uncast(second)) for first, second in both if first != NONE]

    def is_pair(self, halves: tuple[i64, i64]) -> bool:
        """Whether two values are the lower and the upper of a pair."""
        return self.uppers.get(halves[0]) == halves[1]

    def groups(self) -> list[list[i64]]:
        """Return the lowers of each set of pairs that use one another, in order."""
        neighbours: dict[int, list[i64]] = {lower: [] for lower in self.uppers}
        for lower in self.uppers:
            for halves in self.operands(lower):
                if self.is_pair(halves):
                    neighbours[lower].append(halves[0])
                    neighbours[halves[0]].append(lower)
        found: list[list[i64]] = []
        while neighbours:
            first, pending = neighbours.popitem()
            group: list[i64] = [first]
            while pending:
                if (member := pending.pop()) in neighbours:
                    group.append(member)
                    pending += neighbours.pop(member)
            found.append(
                [
                    i64(lower)
                    for _, lower in sorted([(self.positions[self.uppers[one]], one) for one in group])
                ]
            )
        return found

    def whole_behind(self, halves: tuple[i64, i64]) -> i64:
        """Return the 512-bit register that two values are the halves of, or NONE."""
        one, other = self.function.values[halves[0]], self.function.values[halves[1]]
        is_split = (
            one.op == other.op == op.TARGET_OPERATION
            and one.aux == sse.RESIZED
            and other.aux == sse.VEXTRACTF64X4
        )
        return one.a if is_split and one.a == other.a else i64(NONE)

    def joins(self, user: Value, lower: i64) -> bool:
        """Whether an instruction only puts a pair into one register."""
        is_join = user.op == op.TARGET_OPERATION and user.type is V8I64 and user.aux == sse.VINSERTF64X4
        return is_join and self.uncast(user.a) == lower and self.uncast(user.b) == self.uppers[lower]

    def latest(self, halves: tuple[i64, i64]) -> Value | None:
        """Return the instruction after which two values are both at hand, or None if they are from the start."""
        waited = [self.uppers.get(id, id) for id in halves]  # a lower half may wait for its upper
        placed = [(self.positions[id], id) for id in waited if id in self.positions]
        return self.function.values[max(placed)[1]] if placed else None


def takes_count(value: Value) -> bool:
    """Whether an instruction's second operand is the count of a shift, which serves both halves."""
    return value.aux & sse.READS == sse.READS_16
