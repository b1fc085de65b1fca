"""Guess, for each global that a body mentions, the chance that a short run ever gets there.

This is not a frequency. Code runs many times, so both sides of most branches are taken sooner or later. What stays
untouched is an optional feature, and that shows in the test which guards it:

    if (strcmp(word, "export") == 0)    a command or an option, among many
    if (file->journal)                  a part that is absent by default
    if (flags & VERBOSE)                a mode that is off by default
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import module as ir
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge
from bitmill.ir.module import Module
from bitmill.ir.types import PTR
from bitmill.ir.values import Value
from bitmill.support.tables import NONE

# The chance of an edge, by what taking it means. They are fitted to short runs of SQLite and Lua.
_TEXT_MATCHES: Final = 0.01
_FAILS: Final = 0.03
_FIELD_POINTS: Final = 0.4
_BIT_IS_SET: Final = 0.6
_IS_NOT_ZERO: Final = 0.7
_EQUALS_CONSTANT: Final = 0.7
_CASE_POWER: Final = 0.05  # of one case's share of a switch
_PROFILE_POWER: Final = 0.1  # of an edge's share of known weights
# An edge that guards this share of the blocks is no option: the other is an early return.
_MAIN_PART: Final = 0.7
_COMPARE_TEXT: Final = (b"strcmp", b"strncmp", b"strcasecmp", b"strncasecmp", b"memcmp", b"bcmp")
_DEEPEST_CONDITION: Final = 3


@final
class Mentions:
    """What one function refers to. A *handover* is a function's address that it passes to a known callee, or stores off the stack."""

    def __init__(self) -> None:
        self.size: i64 = 0  # in instructions
        self.chances: Final[dict[int, float]] = {}  # by global
        # By direct callee or NONE, position and function.
        self.handovers: Final[dict[tuple[int, int, int], float]] = {}
        self.called_parameters: Final[set[int]] = set()


def scan(module: Module, function: Function) -> Mentions:
    """Return the mentions in a raw function."""
    return _Scan(module, function).run()


def _globals_in(constant: Constant) -> list[int]:
    """Return the globals whose addresses a constant holds."""
    found: dict[int, None] = {}
    work, seen = [constant], {constant}
    while work:
        constant = work.pop()
        if constant.op == op.SYMBOL:
            found[constant.aux] = None
        for part in constant.parts:
            if part.op != op.INTEGER and part not in seen:
                seen.add(part)
                work.append(part)
    return list(found)


@final
class _Scan:
    def __init__(self, module: Module, function: Function) -> None:
        self._module: Final = module
        self._function: Final = function
        self._found: Final = Mentions()
        self._positions: Final = {int(id): position for position, id in enumerate(function.parameters)}
        count = function.graph.block_count
        self._fails: Final = [False] * count  # no path from the block returns
        self._dominated: Final = [0] * count
        self._entrances: Final = [0] * count  # forward edges

    def run(self) -> Mentions:
        graph = self._function.graph
        for index in range(len(graph.order) - 1, -1, -1):
            self._survey(graph.order[index])
        reached = [0.0] * graph.block_count
        reached[0] = 1.0
        for block in graph.order:
            chance = reached[block.number] = min(reached[block.number], reached[max(block.dominator, 0)], 1.0)
            for value in self._function.instructions(block):
                self._note_instruction(value, chance)
            edges = block.outgoing()
            for edge, share in zip(edges, self._chances(block, edges), strict=True):
                if edge.target.rank > block.rank:
                    reached[edge.target.number] += chance * share
        return self._found

    def _survey(self, block: Block) -> None:
        function, edges = self._function, block.outgoing()
        self._fails[block.number] = (
            function.terminator(block).op == op.UNREACHABLE
            or function.after_phis(block).op == op.LANDING_PAD
            or (len(edges) > 0 and all(self._fails[edge.target.number] for edge in edges))
        )
        self._dominated[block.number] += 1
        if block.dominator != NONE:
            self._dominated[block.dominator] += self._dominated[block.number]
        for edge in edges:
            self._entrances[edge.target.number] += int(edge.target.rank > block.rank)

    def _chances(self, block: Block, edges: list[Edge]) -> list[float]:
        terminator = self._function.terminator(block)
        if block.is_profiled:
            total = sum([edge.weight for edge in edges]) or 1.0
            return [(edge.weight / total) ** _PROFILE_POWER for edge in edges]
        chances = [(1 / len(edges)) ** _CASE_POWER if terminator.op == op.SWITCH else 1.0 for _ in edges]
        fails = [self._fails[edge.target.number] for edge in edges]
        if any(fails) and not all(fails):
            return [chances[index] * (_FAILS if fails[index] else 1.0) for index in range(len(edges))]
        if terminator.op == op.BRANCH:
            holds, otherwise = self._outcomes(self._function.values[terminator.a], 0)
            chances = [holds, otherwise]
        for index, edge in enumerate(edges):
            target = edge.target.number
            is_main = (
                self._entrances[target] == 1 and self._dominated[target] >= _MAIN_PART * self._dominated[0]
            )
            if is_main and chances[index] > _TEXT_MATCHES:
                chances[index] = 1.0
        return chances

    def _outcomes(self, condition: Value, depth: int) -> tuple[float, float]:
        """Return the chances that a condition is ever true, and ever false."""
        function, values = self._function, self._function.values
        for connective in (op.AND, op.OR):
            second = function.second_of(condition, connective)
            if second != NONE and depth < _DEEPEST_CONDITION:
                one, other = (
                    self._outcomes(values[condition.a], depth + 1),
                    self._outcomes(values[second], depth + 1),
                )
                if connective == op.AND:
                    return min(one[0], other[0]), max(one[1], other[1])
                return max(one[0], other[0]), min(one[1], other[1])
        if (
            condition.op != op.ICMP
            or condition.imm not in (op.EQ, op.NE)
            or values[condition.b].op != op.INTEGER
        ):
            return 1.0, 1.0
        equal, unequal = self._comparison(values[condition.a], values[condition.b].imm)
        return (equal, unequal) if condition.imm == op.EQ else (unequal, equal)

    def _comparison(self, value: Value, number: i64) -> tuple[float, float]:
        if number != 0:
            return _EQUALS_CONSTANT, 1.0
        if (callee := self._callee(value)) != NONE and self._module.globals[callee].name in _COMPARE_TEXT:
            return _TEXT_MATCHES, 1.0
        if value.op == op.LOAD and value.type is PTR:
            return 1.0, _FIELD_POINTS
        return 1.0, _BIT_IS_SET if value.op == op.AND else _IS_NOT_ZERO

    def _callee(self, value: Value) -> i64:
        is_call = value.op == op.CALL or value.op == op.INVOKE
        target = self._function.values[value.a] if is_call else value
        return target.aux if is_call and target.op == op.SYMBOL else i64(NONE)

    def _note_instruction(self, value: Value, chance: float) -> None:
        found, callee = self._found, self._callee(value)
        found.size += 1
        if value.op == op.ICMP:
            return
        if callee != NONE:
            found.chances[callee] = max(found.chances.get(callee, 0.0), chance)
        elif (value.op == op.CALL or value.op == op.INVOKE) and value.a in self._positions:
            found.called_parameters.add(self._positions[value.a])
        else:
            is_kept = value.op == op.STORE and not self._is_on_stack(value.a)
            for id in (value.a, value.b, value.c):
                self._note_operand(id, chance, is_kept, NONE, NONE)
        for position, id in enumerate(value.args):
            self._note_operand(id, chance, callee != NONE, callee, position)

    def _is_on_stack(self, id: i64) -> bool:
        address = self._function.values[id]
        return (self._function.values[address.a] if address.op == op.GEP else address).op == op.ALLOCA

    def _note_operand(self, id: i64, chance: float, is_handed: bool, callee: i64, position: i64) -> None:
        if id == NONE:
            return
        found, value = self._found, self._function.values[id]
        if value.op == op.INTEGER or not value.is_constant():
            return
        for index in _globals_in(value.constant):
            if is_handed and self._module.globals[index].kind == ir.FUNCTION:
                key = (int(callee), int(position), index)
                found.handovers[key] = max(found.handovers.get(key, 0.0), chance)
            else:
                found.chances[index] = max(found.chances.get(index, 0.0), chance)
