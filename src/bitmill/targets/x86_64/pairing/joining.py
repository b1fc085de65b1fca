"""Replace the groups of pairs that are worth it by 512-bit instructions."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.types import V8I64, VOID, Type
from bitmill.ir.values import Value
from bitmill.support.tables import NONE, filled
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.pairing.finding import Pairs, takes_count
from bitmill.targets.x86_64.pairing.opcodes import on_whole

_CROSSING_COST: Final = 2.0  # of inserting or extracting a half, which is slow, in instructions saved


def join_pairs(function: Function) -> None:
    """Run on a legal function that has frequencies."""
    pairs = Pairs(function)
    chosen = [lower for group in pairs.groups() if _pays(pairs, group) for lower in group]
    if chosen:
        _Joiner(pairs, chosen).run()


def _frequency(function: Function, value: Value | None) -> float:
    return function.graph.blocks[0 if value is None else value.block].frequency


def _outside_users(pairs: Pairs, half: i64, members: set[int]) -> list[Value]:
    """Return the users that will still need one half of a pair by itself."""
    lower: i64 = pairs.lowers.get(half, half)
    return [
        user
        for user in pairs.users.get(half, [])
        if pairs.lowers.get(user.id, user.id) not in members and not pairs.joins(user, lower)
    ]


def _pays(pairs: Pairs, group: list[i64]) -> bool:
    function, members = pairs.function, {int(lower) for lower in group}
    gain = 0.0
    gathered: set[tuple[i64, i64]] = set()
    for lower in group:
        if not _can_wait(pairs, lower, members):
            return False
        value = function.values[lower]
        gain += 0.0 if value.op == op.PHI else _frequency(function, value)
        gathered.update([halves for halves in pairs.operands(lower) if not pairs.is_pair(halves)])
        users = _outside_users(pairs, pairs.uppers[lower], members)
        frequencies = [_frequency(function, value if user.op == op.PHI else user) for user in users]
        gain -= _CROSSING_COST * max(frequencies, default=0.0)
    for halves in gathered:
        is_constant = function.values[halves[0]].is_constant() and function.values[halves[1]].is_constant()
        if not is_constant and pairs.whole_behind(halves) == NONE:
            gain -= _CROSSING_COST * _frequency(function, pairs.latest(halves))
    return gain > 0.0


def _can_wait(pairs: Pairs, lower: i64, members: set[int]) -> bool:
    """Whether a pair can be computed where its upper is: its operands are at hand by then, and its users later."""
    values, position = pairs.function.values, pairs.positions[pairs.uppers[lower]]
    for halves in pairs.operands(lower):
        if values[halves[0]].op in (op.RESULT, op.INVOKE) or values[halves[1]].op in (op.RESULT, op.INVOKE):
            return False
        latest = pairs.latest(halves)
        if values[lower].op != op.PHI and latest is not None and pairs.positions[latest.id] >= position:
            return False
    return all(
        user.op == op.PHI or pairs.positions[user.id] > position
        for user in _outside_users(pairs, lower, members)
    )


@final
class _Joiner:
    def __init__(self, pairs: Pairs, chosen: list[i64]) -> None:
        self._pairs: Final = pairs
        self._function: Final = pairs.function
        self._chosen: Final = chosen
        self._members: Final = {int(lower) for lower in chosen}
        self._wholes: Final[dict[tuple[i64, i64], i64]] = {}
        self._halves: Final[dict[tuple[int, int], int]] = {}  # extracted, by the old value and the block

    def run(self) -> None:
        pairs, function = self._pairs, self._function
        for lower in self._chosen:
            old = function.values[lower]
            whole = function.new(old.op, VOID if old.op == op.STORE else V8I64)
            self._wholes[lower, pairs.uppers[lower]] = whole.id
        for lower in self._chosen:
            self._build(function.values[self._wholes[lower, pairs.uppers[lower]]], function.values[lower])
        for lower in self._chosen:
            for half in (lower, i64(pairs.uppers[lower])):
                self._redirect(half, self._wholes[lower, pairs.uppers[lower]])
        for lower in self._chosen:
            self._remove(function.values[lower])
            self._remove(function.values[pairs.uppers[lower]])
        for id in pairs.positions:
            cast = function.values[id]
            if cast.op == op.BITCAST and pairs.lowers.get(cast.a, cast.a) in self._members:
                function.remove(cast)

    def _build(self, whole: Value, old: Value) -> None:
        function = self._function
        operands = [self._whole_of(halves) for halves in self._pairs.operands(old.id)]
        if old.op == op.PHI:
            whole.args = filled(NONE, len(old.args))
            for port in range(len(old.args) - 1, -1, -1):
                if old.args[port] != NONE:
                    function.set_input(whole, port, operands.pop())
        elif old.op == op.TARGET_OPERATION:
            operands += [old.b, NONE] if takes_count(old) else [NONE, NONE]
            whole.a, whole.b, whole.c = operands[0], operands[1], operands[2]
            whole.aux, whole.imm = on_whole(old.aux, function.features), old.imm
        else:
            whole.a, whole.b, whole.imm = old.a, operands[0] if operands else i64(NONE), old.imm
        self._insert(whole, function.values[self._pairs.uppers[old.id]])

    def _insert(self, value: Value, anchor: Value) -> i64:
        value.epoch, value.location = anchor.epoch, anchor.location
        return self._function.insert(self._function.graph.blocks[anchor.block], value, anchor.id)

    def _after(self, value: Value | None) -> Value:
        """Return the first instruction but a phi that follows one, or with None, that of the function."""
        values = self._function.values
        anchor = values[self._function.graph.entry.first if value is None else value.next]
        while anchor.op == op.PHI:
            anchor = values[anchor.next]
        return anchor

    def _native(self, opcode: i64, type: Type, a: i64, b: i64, anchor: Value) -> i64:
        value = self._function.new(op.TARGET_OPERATION, type, a, b)
        value.aux, value.imm = opcode, 0 if opcode == sse.RESIZED else 1
        return self._insert(value, anchor)

    def _whole_of(self, halves: tuple[i64, i64]) -> i64:
        if halves not in self._wholes:
            self._wholes[halves] = self._gather(halves)
        return self._wholes[halves]

    def _gather(self, halves: tuple[i64, i64]) -> i64:
        function = self._function
        lower, upper = function.values[halves[0]], function.values[halves[1]]
        if lower.is_constant() and upper.is_constant():
            constant = Constant(op.BITS, V8I64)
            constant.data = b"".join(
                [one.constant.data if one.op == op.BITS else bytes(one.type.size) for one in (lower, upper)]
            )
            return function.enter(constant).id
        whole = self._pairs.whole_behind(halves)
        if whole != NONE:
            return whole
        anchor = self._after(self._pairs.latest(halves))
        return self._native(
            sse.VINSERTF64X4, V8I64, self._apart(lower.id, anchor), self._apart(upper.id, anchor), anchor
        )

    def _apart(self, half: i64, anchor: Value) -> i64:
        """Return a value, or if it is one of a pair that is joined, extract it."""
        lower: i64 = self._pairs.lowers.get(half, half)
        if lower not in self._members:
            return half
        opcode, whole = (
            sse.RESIZED if half == lower else sse.VEXTRACTF64X4,
            self._wholes[lower, self._pairs.uppers[lower]],
        )
        return self._native(opcode, self._function.values[half].type, whole, NONE, anchor)

    def _redirect(self, half: i64, whole: i64) -> None:
        """Give each user outside the groups a half of the new register, or all of it."""
        pairs, function = self._pairs, self._function
        for user in pairs.users.get(half, []):
            if pairs.lowers.get(user.id, user.id) in self._members:
                continue
            if pairs.joins(user, pairs.lowers.get(half, half)):
                function.count_uses(user, -1)
                user.op, user.a, user.b = op.BITCAST, whole, NONE
                function.count_uses(user, 1)
            elif user.op == op.PHI:
                for port in range(len(user.args)):
                    if user.args[port] != NONE and pairs.uncast(user.args[port]) == half:
                        function.set_input(
                            user, port, self._half(half, self._after(function.values[whole]), True)
                        )
            else:
                self._replace_operand(user, half)

    def _replace_operand(self, user: Value, half: i64) -> None:
        operands = [
            self._half(half, user) if id != NONE and self._pairs.uncast(id) == half else id
            for id in (user.a, user.b, user.c, *user.args)
        ]
        self._function.count_uses(user, -1)
        user.a, user.b, user.c = operands[0], operands[1], operands[2]
        for position in range(len(user.args)):
            user.args[position] = operands[3 + position]
        self._function.count_uses(user, 1)

    def _half(self, half: i64, anchor: Value, is_for_phi: bool = False) -> i64:
        """A block's users are met in order, so they share what is extracted for the first."""
        key = (half, NONE if is_for_phi else anchor.block)
        if key not in self._halves:
            self._halves[key] = self._apart(half, anchor)
        return self._halves[key]

    def _remove(self, value: Value) -> None:
        if value.op == op.PHI:
            for id in value.args:
                if id != NONE:
                    self._function.values[id].uses -= 1
                    self._function.values[id].phi_uses -= 1
        self._function.remove(value)
