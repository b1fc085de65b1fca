"""Look at each block backwards, to learn what a forward walk cannot know.

Renames operands to their variables, marks last uses, and records how often each variable is used,
where it is wanted next, which calls it crosses, and how many registers each block could fill.
"""

from typing import Final, final

from librt.vecs import append, extend
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.allocate.coalesce import Variables
from bitmill.codegen.machine import (
    BANK,
    CALL,
    CONSTRAINED,
    CONSTRAINTS,
    DEFINES,
    DIES,
    FIXED,
    NEAR,
    PAUSES,
    REBUILT,
    TIED,
    VARIABLE_SHIFT,
    Instruction,
    MachineBlock,
    MachineFunction,
    register_of,
    variable_of,
)
from bitmill.support.bits import bit
from bitmill.support.tables import NO_IDS, NONE, Lists, filled, zeros

_MOST_CROSSINGS: Final = 64  # recorded for one call. The others are simply spilled round it


@final
@mypyc_attr(acyclic=True)
class Survey:
    """The findings."""

    def __init__(self, function: MachineFunction, live_in: Lists) -> None:
        variables, blocks = len(function.kinds), len(function.blocks)
        self.live_in = live_in
        self.most_integers: i64 = 0  # the highest pressures
        self.most_vectors: i64 = 0
        # By variable.
        self.reads = zeros(variables)  # how often it would be reloaded if only calls and joins evicted it
        self.writes = zeros(variables)  # how often it is defined
        self.definitions = filled(0, variables)
        self.wanted_in = filled(NONE, variables)  # a register that a use soon after a definition demands
        self.successor = filled(NONE, variables)  # the variable that will inherit its register
        # By block.
        self.integer_pressure = filled(0, blocks)
        self.vector_pressure = filled(0, blocks)
        self.contested = filled(0, blocks)  # registers that instructions other than calls demand
        self.first_call = filled(0, blocks)  # its calls are numbered from here, last call first
        self.end_call = filled(0, blocks)
        # By call: it is crossed by crossing[first_crossing[call]:first_crossing[call + 1]].
        self.call_block = NO_IDS
        self.first_crossing = filled(0, 1)
        self.crossing = NO_IDS


@final
@mypyc_attr(acyclic=True)
class _Surveyor:
    def __init__(self, function: MachineFunction, variables: Variables) -> None:
        count = len(function.kinds)
        self.function = function
        self.survey = Survey(function, variables.live_in)
        self._name = variables.name
        self._operands = function.operands
        self._kinds = function.kinds
        # The live set: `_live[:_size]`, with each member's place in it.
        self._live = filled(0, count)
        self._place = filled(NONE, count)
        self._size: i64 = 0
        self._visited: i64 = NONE
        self._vectors: i64 = 0
        # A stretch is a run of code without calls. This is the last one seen to use each variable.
        self._stretch: i64 = 0
        self._used_in = filled(NONE, count)

    def visit(self, block: MachineBlock) -> None:
        survey, number = self.survey, block.number
        self._start_at_end(block)
        survey.first_call[number] = len(survey.call_block)
        integers, vectors = self._size - self._vectors, self._vectors
        position = len(block.instructions)
        while position > 0:
            position -= 1
            instruction = block.instructions[position]
            end_of_uses = self._visit_definitions(instruction, block.frequency)
            if instruction.care == CALL:
                self._visit_call(number)
            elif instruction.care == CONSTRAINED:
                survey.contested[number] |= self._demands(instruction)
            self._visit_uses(instruction, end_of_uses, block.frequency)
            integers = max(integers, self._size - self._vectors)
            vectors = max(vectors, self._vectors)
        survey.end_call[number] = len(survey.call_block)
        survey.integer_pressure[number] = integers
        survey.vector_pressure[number] = vectors
        survey.most_integers = max(survey.most_integers, integers)
        survey.most_vectors = max(survey.most_vectors, vectors)

    def _start_at_end(self, block: MachineBlock) -> None:
        """Make the live set that of the block's end. It is now that of the start of the one visited last."""
        if self._visited not in block.successors:
            for index in range(self._size):
                self._place[self._live[index]] = NONE
            self._size = 0
            self._vectors = 0
        self._stretch += 1
        first, items, place = self.survey.live_in.first, self.survey.live_in.items, self._place
        for successor in block.successors:
            if successor != self._visited:
                for entry in range(first[successor], first[successor + 1]):
                    if place[items[entry]] == NONE:
                        self._enliven(items[entry])
        self._visited = block.number

    def _enliven(self, variable: i64) -> None:
        self._place[variable] = self._size
        self._live[self._size] = variable
        self._size += 1
        if self._kinds[variable] & BANK:
            self._vectors += 1

    def _bury(self, variable: i64) -> None:
        self._size -= 1
        last = self._live[self._size]
        self._live[self._place[variable]] = last
        self._place[last] = self._place[variable]
        self._place[variable] = NONE
        if self._kinds[variable] & BANK:
            self._vectors -= 1

    def _visit_definitions(self, instruction: Instruction, frequency: float) -> i64:
        survey = self.survey
        index = instruction.end
        while index > instruction.first and self._operands[index - 1] & DEFINES:
            index -= 1
            operand = self._operands[index]
            variable = self._name[variable_of(operand)]
            if self._place[variable] == NONE:
                operand |= DIES
            else:
                self._bury(variable)
            if self._used_in[variable] == self._stretch:
                survey.reads[variable] -= frequency
                self._used_in[variable] = NONE
            survey.writes[variable] += frequency
            survey.definitions[variable] += 1
            self._operands[index] = variable << VARIABLE_SHIFT | operand & CONSTRAINTS
        return index

    def _visit_uses(self, instruction: Instruction, end: i64, frequency: float) -> None:
        survey = self.survey
        for index in range(instruction.first, end):
            operand = self._operands[index]
            variable = self._name[variable_of(operand)]
            if self._used_in[variable] != self._stretch:
                self._used_in[variable] = self._stretch
                survey.reads[variable] += frequency
                operand |= PAUSES
            if self._place[variable] == NONE and not operand & REBUILT:
                self._enliven(variable)
                operand |= DIES
                if operand & FIXED:
                    survey.wanted_in[variable] = register_of(operand)
                elif index == instruction.first and end < instruction.end:
                    self._inherit(variable, self._operands[end])
            self._operands[index] = variable << VARIABLE_SHIFT | operand & CONSTRAINTS

    def _inherit(self, variable: i64, definition: i64) -> None:
        heir = variable_of(definition)
        if definition & (TIED | NEAR) and heir != variable:
            later = self.survey.successor[heir]
            self.survey.successor[variable] = heir if later == NONE else later

    def _visit_call(self, block: i64) -> None:
        survey = self.survey
        self._stretch += 1
        survey.crossing = extend(survey.crossing, self._live[: min(self._size, _MOST_CROSSINGS)])
        survey.call_block = append(survey.call_block, block)
        survey.first_crossing = append(survey.first_crossing, len(survey.crossing))

    def _demands(self, instruction: Instruction) -> i64:
        registers = instruction.clobbers
        for index in range(instruction.first, instruction.end):
            if self._operands[index] & FIXED:
                registers |= bit(register_of(self._operands[index]))
        return registers


def survey(function: MachineFunction, variables: Variables) -> Survey:
    """Survey a function that has just left SSA form."""
    surveyor = _Surveyor(function, variables)
    rank = len(function.order)
    while rank > 0:
        rank -= 1
        surveyor.visit(function.blocks[function.order[rank]])
    return surveyor.survey
