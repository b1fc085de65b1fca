"""Leave SSA form: join each phi with as many of its inputs as never overlap, and copy the rest.

A joined group is one *variable*, with one stack slot and one favourite register, so a value that
passes through many phis unchanged is never moved or stored on the way. Groups grow one at a time from
the hottest phi, so testing a newcomer costs only the length of its own range.

    loop(i):  j = i + 1;  jump loop(j)        becomes        loop:  i = i + 1;  jump loop
"""

from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.allocate.liveness import Liveness
from bitmill.codegen.machine import (
    BANK,
    CONSTANT,
    COPY,
    DEFINES,
    DST,
    NEAR,
    WIDTH,
    A,
    Instruction,
    MachineBlock,
    MachineFunction,
)
from bitmill.support.tables import NONE, Lists, descending, filled, group, grown

_MOST_RANGES: Final = 16  # in one block, which bounds the search for an overlap
_RANGE_FIELDS: Final = 3


@final
@mypyc_attr(acyclic=True)
class Variables:
    """The outcome: `name` maps each value to its variable, and `live_in` lists variables by block."""

    def __init__(self, name: vec[i64], live_in: Lists) -> None:
        self.name = name
        self.live_in = live_in


@final
@mypyc_attr(acyclic=True)
class _Group:
    """The ranges of the group that is growing, listed by block."""

    def __init__(self, liveness: Liveness, block_count: i64) -> None:
        self._liveness = liveness
        self._latest = filled(NONE, block_count)
        self._ranges = filled(0, 64 * _RANGE_FIELDS)  # the block's earlier range, the start and the stop
        self._size: i64 = 0
        self._oldest: i64 = 0  # ranges before this belong to earlier groups

    def restart(self) -> None:
        self._oldest = self._size

    def admits(self, value: i64) -> bool:
        live = self._liveness
        if self._overlaps(live.home_block[value], live.born[value], live.home_stop[value]):
            return False
        for entry in range(live.first[value], live.first[value + 1]):
            if self._overlaps(live.block[entry], 0, live.stop[entry]):
                return False
        return True

    def add(self, value: i64) -> None:
        live = self._liveness
        needed = self._size + _RANGE_FIELDS * (live.first[value + 1] - live.first[value] + 1)
        if needed > len(self._ranges):
            self._ranges = grown(self._ranges, needed)
        self._occupy(live.home_block[value], live.born[value], live.home_stop[value])
        for entry in range(live.first[value], live.first[value + 1]):
            self._occupy(live.block[entry], 0, live.stop[entry])

    def _overlaps(self, block: i64, start: i64, stop: i64) -> bool:
        other = self._latest[block]
        seen: i64 = 0
        while other >= self._oldest:
            seen += 1
            if (self._ranges[other + 1] < stop and start < self._ranges[other + 2]) or seen > _MOST_RANGES:
                return True
            other = self._ranges[other]
        return False

    def _occupy(self, block: i64, start: i64, stop: i64) -> None:
        ranges, size = self._ranges, self._size
        ranges[size], ranges[size + 1], ranges[size + 2] = self._latest[block], start, stop
        self._latest[block] = size
        self._size = size + _RANGE_FIELDS


def coalesce(function: MachineFunction, liveness: Liveness) -> Variables:
    """Replace phis by variables and copies. Operands keep their old names until the survey.

    The liveness is used up.
    """
    name = filled(NONE, len(function.kinds))
    # After `longjmp`, a slot must still hold the value that it held at `setjmp`.
    if not function.returns_twice:
        _join_phis(function, liveness, name)
    for value in range(len(name)):
        if name[value] == NONE:
            name[value] = value
    live_in = _list_live_in(function, liveness, name)
    readers = filled(0, len(name))
    for number in function.order:
        block = function.blocks[number]
        if len(block.arguments):
            _copy_arguments(function, block, name, readers)
    for temporary in range(len(name), len(function.kinds)):
        name = append(name, temporary)
    return Variables(name, live_in)


def _join_phis(function: MachineFunction, liveness: Liveness, name: vec[i64]) -> None:
    ends = vec[i64](capacity=len(function.order))  # pairs of a phi and an input
    frequencies = vec[float](capacity=len(function.order))
    for number in function.order:
        block = function.blocks[number]
        for position in range(len(block.arguments)):
            if function.recipes[block.arguments[position]] is None:
                ends = append(ends, function.blocks[block.successors[0]].phis[position])
                ends = append(ends, block.arguments[position])
                frequencies = append(frequencies, block.frequency)
    if len(ends) == 0:
        return
    values = vec[i64](capacity=len(ends))
    partners = vec[i64](capacity=len(ends))
    for pair in descending(frequencies):
        values = append(append(values, ends[2 * pair]), ends[2 * pair + 1])
        partners = append(append(partners, ends[2 * pair + 1]), ends[2 * pair])
    related = group(values, partners, len(name))

    growing = _Group(liveness, len(function.blocks))
    tried = filled(NONE, len(name))
    for leader in values:
        if name[leader] == NONE:
            _grow(function, growing, leader, related, name, tried)


def _grow(
    function: MachineFunction, growing: _Group, leader: i64, related: Lists, name: vec[i64], tried: vec[i64]
) -> None:
    growing.restart()
    growing.add(leader)
    name[leader] = leader
    members = vec[i64]([leader], capacity=8)
    visited: i64 = 0
    while visited < len(members):
        member = members[visited]
        visited += 1
        for entry in range(related.first[member], related.first[member + 1]):
            value = related.items[entry]
            if name[value] != NONE or tried[value] == leader:
                continue
            tried[value] = leader
            if growing.admits(value):
                growing.add(value)
                name[value] = leader
                members = append(members, value)
                function.kinds[leader] = max(function.kinds[leader], function.kinds[value])


def _list_live_in(function: MachineFunction, liveness: Liveness, name: vec[i64]) -> Lists:
    blocks = liveness.block
    variables = liveness.stop
    for value in range(len(name)):
        for entry in range(liveness.first[value], liveness.first[value + 1]):
            variables[entry] = name[value]
    for number in function.order:
        for phi in function.blocks[number].phis:
            if liveness.is_used[phi]:  # or nothing would free its register before the variable is redefined
                blocks = append(blocks, number)
                variables = append(variables, name[phi])
    return group(blocks, variables, len(function.blocks))


def _copy_arguments(
    function: MachineFunction, block: MachineBlock, name: vec[i64], readers: vec[i64]
) -> None:
    """Pass a block's arguments as if all at once. `readers` is all zero before and after."""
    phis = function.blocks[block.successors[0]].phis
    any_differ = False
    for position in range(len(phis)):
        if name[block.arguments[position]] != name[phis[position]]:
            readers[name[block.arguments[position]]] += 1
            any_differ = True
    if not any_differ:
        return
    code = vec[Instruction](capacity=len(phis) + 1)
    last = vec[Instruction]()
    for position in range(len(phis)):
        target, source = name[phis[position]], name[block.arguments[position]]
        if target == source:
            continue
        readers[source] -= 1
        if function.recipes[source] is not None:
            last = append(last, _copy(function, target, source))
        elif readers[target] == 0:
            code = append(code, _copy(function, target, source))
        else:  # its old value is still wanted. The allocator usually makes one of the two copies vanish
            kind = function.kinds[target]
            temporary = function.new_variable(kind & BANK | max(kind & WIDTH, function.kinds[source] & WIDTH))
            code = append(code, _copy(function, temporary, source))
            last = append(last, _copy(function, target, temporary))
    block.insert_last(extend(code, last))


def _copy(function: MachineFunction, target: i64, source: i64) -> Instruction:
    recipe = function.recipes[source]
    if recipe is not None:
        instruction = recipe.instruction.instantiate()
        function.add_operand(instruction, target, DST | DEFINES | CONSTANT)
        return instruction
    instruction = Instruction(COPY, function.kinds[target] & WIDTH)
    function.add_operand(instruction, source, A)
    function.add_operand(instruction, target, DST | DEFINES | NEAR)
    return instruction
