"""Find which values are live at the ends of each block.

Only a value that leaves its block, or that a phi defines or takes, has a bit in the live sets. A phi is defined
at the start of its block, and its argument is used at the end of the edge's source.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.dataflow import Dataflow
from bitmill.ir.graph import Block
from bitmill.mir.function import MachineFunction
from bitmill.mir.opcodes import BOUNDARY
from bitmill.mir.operands import DEFINES, REMATERIALISABLE, vreg_of
from bitmill.mir.registers import VECTOR_CLASS
from bitmill.mir.virtual import VirtualRegister
from bitmill.support.bits import SET_SIZE, bit
from bitmill.support.tables import NONE, Stack

_VISITS_FOR_BLOCK: Final = 6  # the budget, in words of a live set


@final
class Liveness:
    """The live sets."""

    def __init__(self, function: MachineFunction) -> None:
        self.function: Final = function
        self.sets: Final = Dataflow(True, _VISITS_FOR_BLOCK)
        self.vectors: Final = Stack()  # by word: the values that are in the vector bank
        self._owners: Final = Stack()  # by fact: the virtual register

    def find(self) -> list[VirtualRegister]:
        """Compute the sets. Return the values that were too costly to follow, if any."""
        function = self.function
        self.sets.reset(len(function.graph.order))
        self.vectors.clear()
        self._owners.clear()
        if len(function.graph.order) > 1:
            for block in function.graph.order:
                self._scan(block)
        self.sets.solve(function.graph)
        sprawling = [function.vregs[self._owners[fact]] for fact in self.sets.abandoned.copy()]
        if sprawling:
            for number in self._owners.copy():
                vreg = function.vregs[number]
                vreg.live_bit, vreg.live_word, vreg.used_in = 0, 0, NONE
        return sprawling

    def owner(self, word: i64, position: i64) -> VirtualRegister:
        """Return the value that has a bit."""
        return self.function.vregs[self._owners[SET_SIZE * word + position]]

    def is_live(self, vreg: VirtualRegister) -> bool:
        """Whether a value is in the set that was last loaded."""
        return self.sets.current[vreg.live_word] & vreg.live_bit != 0

    def _scan(self, block: Block) -> None:
        function, rank = self.function, block.rank
        code, operands, vregs = function.code(block), function.operands.items, function.vregs
        for position in range(code.phi_count):
            phi = function.phi(code, position)
            phi.rank = rank
            self._track(phi)
        instruction = code.boundary.next
        while instruction.op != BOUNDARY:
            for index in range(instruction.first, instruction.end):
                operand = operands[index]
                if not operand & REMATERIALISABLE:
                    vreg = vregs[vreg_of(operand)]
                    if operand & DEFINES:
                        vreg.rank = rank
                    elif vreg.rank != rank:
                        self._use(vreg, rank)
            instruction = instruction.next
        edge = block.first_out
        while edge is not None:
            target = function.code(edge.target)
            for position in range(target.phi_count):
                argument = function.argument(target, edge, position)
                if argument.remat is None:
                    self._use(argument, rank)
            edge = edge.next_out

    def _use(self, vreg: VirtualRegister, rank: i64) -> None:
        if vreg.used_in != rank:
            vreg.used_in = rank
            if not vreg.live_bit:
                self._track(vreg)
            if vreg.rank != rank:
                self.sets.add_event(vreg.live_word, vreg.live_bit, rank, False)

    def _track(self, vreg: VirtualRegister) -> None:
        """Give a bit to a value whose definition has been seen."""
        fact = self.sets.new_fact()
        word = vreg.live_word = fact // SET_SIZE
        vreg.live_bit = bit(fact - SET_SIZE * word)
        self._owners.push(vreg.number)
        if word == self.vectors.size:
            self.vectors.push(0)
        if vreg.register_class & VECTOR_CLASS:
            self.vectors.items[word] |= vreg.live_bit
        self.sets.add_event(word, vreg.live_bit, vreg.rank, True)
