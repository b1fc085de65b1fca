"""Look at each block backwards, to learn what a forward walk cannot know.

Marks last uses and dead definitions, and records how often each value is used, where it is wanted next, which
calls it crosses, and how many registers each block could fill.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.regalloc.classes import Classes
from bitmill.codegen.regalloc.coalescing import Coalescer
from bitmill.codegen.regalloc.liveness import Liveness
from bitmill.ir.graph import Block
from bitmill.mir import operands as operand_is
from bitmill.mir.function import MachineBlock
from bitmill.mir.instruction import CALL, CONSTRAINED, Instruction
from bitmill.mir.opcodes import BOUNDARY
from bitmill.mir.operands import DEFINES, FIXED, register_of, vreg_of
from bitmill.mir.registers import VECTOR_CLASS
from bitmill.mir.virtual import VirtualRegister
from bitmill.support.bits import bit, count, lowest
from bitmill.support.tables import NONE, Narrow, Stack

_MOST_CROSSINGS: Final = 64  # recorded for one call. The others are simply spilled round it
_UNUSED: Final = -2  # the `used_in` of a dead phi


@final
@mypyc_attr(acyclic=True)
class Snapshot:
    """What the registers hold at one end of a block."""

    def __init__(self) -> None:
        self.first: i64 = NONE  # where its values start in `State.recorded`, in register order
        self.occupied: i64 = 0
        self.dirty: i64 = 0
        self.rematerialised: i64 = 0


@final
@mypyc_attr(acyclic=True)
class BlockInfo:
    """What the allocator knows of one block."""

    def __init__(self) -> None:
        self.integer_pressure: Narrow = 0  # the most values that are live at once
        self.vector_pressure: Narrow = 0
        self.live_integers: Narrow = 0  # on entry, its phis included
        self.live_vectors: Narrow = 0
        self.demanded: i64 = 0  # the registers that instructions other than calls demand
        self.call_count: Narrow = 0
        self.paid: i64 = 0  # the callee-saved registers that are worth using in it
        self.entry: Final = Snapshot()  # only if paths join in it
        self.exit: Final = Snapshot()


@final
class UseScan:
    """The scan, and its findings."""

    def __init__(self, liveness: Liveness, classes: Classes, coalescer: Coalescer) -> None:
        self.function: Final = liveness.function
        self.liveness: Final = liveness
        self.classes: Final = classes
        self.coalescer: Final = coalescer
        self.blocks = vec[BlockInfo]()  # by rank
        self.calls: Final = Stack()  # the rank of each call's block, last call first
        self.most_integers: i64 = 0  # the highest pressures
        self.most_vectors: i64 = 0
        self._rank: i64 = 0
        self._frequency = 0.0
        self._run: i64 = 0  # numbers the runs of code without calls
        self._first_run: i64 = 0  # of the block
        self._integers: i64 = 0  # that are live
        self._vectors: i64 = 0

    def run(self) -> None:
        """Scan the function."""
        order = self.function.graph.order
        while len(self.blocks) < len(order):
            self.blocks = append(self.blocks, BlockInfo())
        self.calls.clear()
        self.most_integers = self.most_vectors = self._run = 0
        rank = len(order)
        while rank > 0:
            rank -= 1
            self._scan(order[rank], self.blocks[rank])

    def _scan(self, block: Block, info: BlockInfo) -> None:
        code, operands = self.function.code(block), self.function.operands.items
        self._start_at_end(block)
        first_call = self.calls.size
        integers, vectors = self._integers, self._vectors
        info.demanded = info.paid = 0
        instruction = code.boundary.previous
        while instruction.op != BOUNDARY:
            end = instruction.end
            while end > instruction.first and operands[end - 1] & DEFINES:
                end -= 1
                vreg = self.function.vregs[vreg_of(operands[end])]
                vreg.definition = instruction.number
                if not self._define(vreg):
                    operands[end] |= operand_is.DEAD
            if instruction.kind == CALL:
                self._cross_call()
            elif instruction.kind == CONSTRAINED:
                info.demanded |= _demands(instruction, operands)
            for index in range(instruction.first, end):
                operands[index] |= self._use(instruction, index, end, operands)
            integers, vectors = max(integers, self._integers), max(vectors, self._vectors)
            instruction = instruction.previous
        info.call_count = self.calls.size - first_call
        info.live_integers, info.live_vectors = self._integers, self._vectors
        info.integer_pressure, info.vector_pressure = integers, vectors
        self.most_integers, self.most_vectors = (
            max(self.most_integers, integers),
            max(self.most_vectors, vectors),
        )
        self._define_phis(code)

    def _start_at_end(self, block: Block) -> None:
        function, sets = self.function, self.liveness.sets
        self._rank, self._frequency = block.rank, block.frequency
        self._integers = self._vectors = 0
        sets.load(block.rank, True)
        link = sets.first_words[block.rank]
        while link != NONE:
            word = sets.words[link]
            link = word.next
            vectors = word.at_end & self.liveness.vectors[word.index]
            self._integers += count(word.at_end ^ vectors)
            if vectors:
                self._vectors += count(vectors)
        self._run += 1
        self._first_run = self._run
        edge = block.first_out
        while edge is not None:
            target = function.code(edge.target)
            for position in range(target.phi_count):
                argument = function.argument(target, edge, position)
                if argument.remat is None and not self.liveness.is_live(argument):
                    self._enliven(argument)
            edge = edge.next_out

    def _is_live(self, vreg: VirtualRegister) -> bool:
        return vreg.run >= self._first_run or self.liveness.is_live(vreg)

    def _enliven(self, vreg: VirtualRegister) -> None:
        self.liveness.sets.current[vreg.live_word] |= vreg.live_bit
        if vreg.register_class & VECTOR_CLASS:
            self._vectors += 1
        else:
            self._integers += 1

    def _use(self, instruction: Instruction, index: i64, end: i64, operands: vec[i64]) -> i64:
        """Return the marks that a use gets. The instruction's definitions start at `end`."""
        operand = operands[index]
        vreg = self.function.vregs[vreg_of(operand)]
        if vreg.run == self._run:
            return 0
        was_live = self._is_live(vreg)
        vreg.run = self._run
        vreg.reads += self._frequency
        if was_live or operand & operand_is.REMATERIALISABLE:
            return operand_is.LAST_IN_RUN
        self._enliven(vreg)
        if not vreg.live_bit and self._integers + self._vectors <= _MOST_CROSSINGS:
            vreg.calls_after = self.calls.size
        if operand & FIXED:
            vreg.hint = register_of(operand)
        elif index == instruction.first and end < instruction.end:
            self._inherit(vreg, operands[end])
        return operand_is.LAST_IN_RUN | operand_is.KILLS

    def _inherit(self, vreg: VirtualRegister, definition: i64) -> None:
        """A chain of instructions that overwrite their operand is best kept where its result is wanted."""
        if definition & (operand_is.TIED | operand_is.HINTED):
            heir = self.function.vregs[vreg_of(definition)]
            vreg.heir = heir.number if heir.heir == NONE or self.coalescer.is_in_web(heir) else heir.heir

    def _define(self, vreg: VirtualRegister) -> bool:
        """End a value's life, and return whether it had one."""
        vreg.rank = self._rank
        is_live = self._is_live(vreg)
        if is_live:
            self.liveness.sets.current[vreg.live_word] &= ~vreg.live_bit
            if vreg.register_class & VECTOR_CLASS:
                self._vectors -= 1
            else:
                self._integers -= 1
        if vreg.run == self._run and vreg.definition != NONE:
            vreg.reads -= self._frequency
        if vreg.calls_after != NONE:
            for call in range(vreg.calls_after, self.calls.size):
                self._add_crossing(vreg, call)
        elif self.coalescer.is_in_web(vreg):
            self.coalescer.note_definition(vreg, self._rank)
        return is_live

    def _define_phis(self, code: MachineBlock) -> None:
        for position in range(code.phi_count):
            phi = self.function.phi(code, position)
            if not self._define(phi):
                phi.used_in = _UNUSED

    def _cross_call(self) -> None:
        """Record the values with bits that are live across a call. The others wait for their definitions."""
        sets, call = self.liveness.sets, self.calls.size
        self.calls.push(self._rank)
        self._run += 1
        room: i64 = _MOST_CROSSINGS
        link = sets.first_words[self._rank]
        while link != NONE and room:
            word = sets.words[link].index
            link = sets.words[link].next
            live = sets.current[word]
            while live and room:
                self._add_crossing(self.liveness.owner(word, lowest(live)), call)
                live &= live - 1
                room -= 1

    def _add_crossing(self, vreg: VirtualRegister, call: i64) -> None:
        crossing = self.classes.of(vreg)
        vreg.crosses_call = True
        crossing.crossed += self._frequency
        crossing.crossings = self.classes.lists.prepend(call, crossing.crossings)


def is_dead_phi(phi: VirtualRegister) -> bool:
    """Whether the scan found no use of a phi."""
    return phi.used_in == _UNUSED


def _demands(instruction: Instruction, operands: vec[i64]) -> i64:
    registers = instruction.clobbers
    for index in range(instruction.first, instruction.end):
        if operands[index] & FIXED:
            registers |= bit(register_of(operands[index]))
    return registers
