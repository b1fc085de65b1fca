"""Store each spilled variable at the cheaper place, and find where its slot is live.

The walk stores a variable wherever it is evicted dirty, which is best when evictions are rare. If its
definitions are rarer still, those stores are replaced by one after each definition.
"""

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.codegen.allocate.state import SITE_COST, State
from bitmill.codegen.allocate.survey import Survey
from bitmill.codegen.machine import (
    DEFINES,
    DIES,
    SPILL,
    Instruction,
    MachineBlock,
    register_of,
    variable_of,
)
from bitmill.codegen.slots import end_of, start_of
from bitmill.support.tables import NONE, filled


def place_spills(state: State, survey: Survey) -> None:
    """Settle the stores."""
    function = state.function
    eager = filled(0, len(state.slot))
    any_spilled = any_eager = False
    for variable in range(len(state.slot)):
        if state.slot[variable] != NONE:
            any_spilled = True
            cost = survey.writes[variable] + SITE_COST * float(survey.definitions[variable])
            if cost < state.eviction_cost[variable]:
                eager[variable] = 1
                any_eager = True
    if not any_spilled:
        return
    for number in function.order:
        block = function.blocks[number]
        if any_eager and _concerns(state, block, eager):
            _store_at_definitions(state, block, eager)
        if block.origin == NONE:
            _cover_live_slots(state, survey, block, eager)


def _is_eviction(instruction: Instruction) -> bool:
    return instruction.op == SPILL and instruction.end == 0


def _concerns(state: State, block: MachineBlock, eager: vec[i64]) -> bool:
    """Whether a block defines or stores any of the variables."""
    operands = state.function.operands
    for instruction in block.instructions:
        if _is_eviction(instruction) and eager[instruction.imm]:
            return True
        index = instruction.end
        while index > instruction.first and operands[index - 1] & DEFINES:
            index -= 1
            if eager[variable_of(operands[index])]:
                return True
    return False


def _store_at_definitions(state: State, block: MachineBlock, eager: vec[i64]) -> None:
    operands = state.function.operands
    code = vec[Instruction](capacity=len(block.instructions) + 2)
    for instruction in block.instructions:
        if _is_eviction(instruction) and eager[instruction.imm]:
            continue
        code = append(code, instruction)
        index = instruction.end
        while index > instruction.first and operands[index - 1] & DEFINES:
            index -= 1
            variable = variable_of(operands[index])
            if eager[variable] and not operands[index] & DIES:
                code = append(code, state.spill(variable, register_of(operands[index])))
    block.instructions = code


def _cover_live_slots(state: State, survey: Survey, block: MachineBlock, eager: vec[i64]) -> None:
    """Take the slots of a block's live variables to be live from the end of each predecessor."""
    function = state.function
    start = stop = start_of(block)
    for edge in range(function.first_edge[block.number], function.first_edge[block.number + 1]):
        end = end_of(function.blocks[function.sources[edge]])
        start, stop = min(start, end), max(stop, end)
    for entry in range(survey.live_in.first[block.number], survey.live_in.first[block.number + 1]):
        variable = survey.live_in.items[entry]
        if state.slot[variable] != NONE:
            function.slots[state.slot[variable]].cover(start, stop)
            if eager[variable]:
                block.needs_frame = True
