"""Prove that the final code computes what the checked allocation does, flags included.

The passes after shrink-wrapping move, merge, copy and drop instructions. None of that may change which
instructions' results a read can see. So the reaching definitions of every read of a register are found twice, once
when the allocation has been proved and once at the end, and those of the flags already after selection.

    cmp a, b;  mov r, 0;  cmov r, s          the cmov reads the flags of the cmp
    cmp a, b;  xor r, r;  cmov r, s          and here of the xor: a fault, whichever blocks they are in
"""

from typing import Final, final

from bitmill.errors import VerificationError
from bitmill.ir.graph import Block, Edge
from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import REMATERIALISATION, Instruction
from bitmill.mir.opcodes import COPY, LIFETIME_END, LIFETIME_START, NOTHING, READS_FLAGS, WRITES_FLAGS
from bitmill.mir.verify.forward import solve
from bitmill.support.bits import members
from bitmill.support.tables import Stack

Writers = frozenset[int]
Reaching = dict[int, Writers]  # by register
Reads = dict[tuple[int, int], Writers]  # by instruction and register

_FLAGS: Final = 63  # in place of a register
_CALLER: Final[Writers] = frozenset([-1])
_ANYONE: Final = -2  # writes an undefined value


@final
class ReachingDefinitions:
    """Follows one function from selection to the end."""

    def __init__(self, function: MachineFunction) -> None:
        """Take note of the flags that each selected instruction reads, which come from its own block."""
        self._function = function
        self._expected: Reads = {}
        for block in function.graph.order:
            writer = _CALLER
            for instruction in function.code(block).instructions():
                if instruction.op & READS_FLAGS:
                    if writer is _CALLER:
                        raise VerificationError(
                            f"block {block.number}: the flags are read before they are set"
                        )
                    self._expected[instruction.number, _FLAGS] = writer
                if instruction.op & WRITES_FLAGS:
                    writer = frozenset([int(instruction.number)])

    def record(self) -> None:
        """Take note of the registers that allocated code reads."""
        self._expected = self._find() | self._expected

    def verify(self) -> None:
        """Check the final code."""
        function = self._function
        names = _representatives(function.duplicates)
        stand_ins: dict[int, set[int]] = {}  # for the flags of the comparisons that were dropped
        for index in range(0, function.elisions.size, 2):
            dropped, earlier = function.instructions[function.elisions[index]], function.elisions[index + 1]
            self._check_elision(dropped, function.instructions[earlier])
            stand_ins.setdefault(dropped.number, set()).add(earlier)
        allowed: dict[tuple[int, int], set[int]] = {}
        for (reader, register), writers in self._expected.items():
            known = allowed.setdefault((names.get(reader, reader), register), set())
            for writer in writers:
                stands_in = stand_ins.get(writer) if register == _FLAGS else None
                known.update([names.get(other, other) for other in stands_in or [writer]])
        for (reader, register), writers in self._find().items():
            known = allowed.get((names.get(reader, reader), register), set())
            if _ANYONE not in known and any(names.get(writer, writer) not in known for writer in writers):
                what = "the flags" if register == _FLAGS else f"register {register}"
                raise VerificationError(f"instruction {reader} no longer reads {what} from where it did")

    def _check_elision(self, comparison: Instruction, earlier: Instruction) -> None:
        """What the comparison would have read is what the earlier instruction read, or what it wrote."""
        for register in members(self._function.registers_read(comparison)):
            writers = self._expected[comparison.number, register]
            if writers != self._expected.get((earlier.number, register)) and writers != {earlier.number}:
                raise VerificationError(
                    f"comparison {comparison.number} was dropped after its operand changed"
                )

    def _find(self) -> Reads:
        reads: Reads = {}

        def run(block: Block, known: Reaching) -> Reaching:
            reaching = dict(known)
            for instruction in self._function.code(block).instructions():
                self._step(instruction, reaching, reads)
            return reaching

        initial: Reaching = {}
        solve(self._function, initial, run, _merge)
        return reads

    def _step(self, instruction: Instruction, reaching: Reaching, reads: Reads) -> None:
        op = instruction.op
        if op == NOTHING and instruction.kind == REMATERIALISATION:
            reaching[instruction.dst] = frozenset([_ANYONE])
        if op in (NOTHING, LIFETIME_START, LIFETIME_END) or (op == COPY and instruction.dst == instruction.a):
            return
        for register in members(self._function.registers_read(instruction)) + (
            [_FLAGS] if op & READS_FLAGS else []
        ):
            reads[instruction.number, register] = reaching.get(register, _CALLER)
        writer = frozenset([int(instruction.number)])
        for register in members(self._function.registers_written(instruction)):
            reaching[register] = writer
        if op & WRITES_FLAGS:
            reaching[_FLAGS] = writer


def _merge(edge: Edge, reaching: Reaching, known: Reaching | None) -> Reaching:
    if known is None:
        return reaching
    merged = dict(known)
    for register in reaching.keys() | known.keys():
        ours, theirs = known.get(register, _CALLER), reaching.get(register, _CALLER)
        if ours is not theirs and not theirs <= ours:
            merged[register] = ours | theirs
    return merged


def _representatives(pairs: Stack) -> dict[int, int]:
    """Name the members of each set that the pairs connect by one of them."""
    parents: dict[int, int] = {}

    def root(member: int) -> int:
        while parents.setdefault(member, member) != member:
            parents[member] = parents[parents[member]]
            member = parents[member]
        return member

    for index in range(0, pairs.size, 2):
        parents[root(pairs[index])] = root(pairs[index + 1])
    return {member: root(member) for member in list(parents)}
