"""Prove that every operand reads the value that it names.

The check runs the finished code symbolically. It tracks which value each register and each stack
offset holds on all paths, through moves, spills, calls and the teardown of prologue components.
"""

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen import machine
from bitmill.codegen.machine import Instruction, MachineBlock, MachineFunction, register_of, variable_of
from bitmill.codegen.registers import REGISTER_LIMIT
from bitmill.errors import VerificationError
from bitmill.support.bits import bit
from bitmill.support.tables import NONE

Contents = dict[int, int]
"""The variable in each location: a register, or REGISTER_LIMIT plus a stack offset."""


def verify_allocation(function: MachineFunction, frame_component: i64) -> None:
    """Check a function that has just been shrink-wrapped."""
    on_entry: dict[int, Contents] = {0: {}}
    pending = {0}
    while pending:
        for number in function.order:
            if number not in pending:
                continue
            pending.remove(number)
            contents = dict(on_entry[number])
            block = function.blocks[number]
            for instruction in block.instructions:
                _run(function, block, instruction, contents, frame_component)
            for successor in block.successors:
                known = on_entry.get(successor, contents)
                common = {place: held for place, held in known.items() if contents.get(place) == held}
                if successor not in on_entry or len(common) < len(known):
                    on_entry[successor] = common
                    pending.add(successor)


def _run(
    function: MachineFunction, block: MachineBlock, instruction: Instruction, contents: Contents, frame: i64
) -> None:
    op = instruction.op
    if op == machine.MOVE:
        _put(contents, instruction.dst, contents.get(instruction.a))
    elif op == machine.SWAP:
        first, second = contents.get(instruction.dst), contents.get(instruction.a)
        _put(contents, instruction.dst, second)
        _put(contents, instruction.a, first)
    elif op == machine.SPILL and instruction.end == 0:  # a demoted value's has an operand
        _put(contents, _slot_place(function, instruction), contents.get(instruction.a))
    elif op == machine.RELOAD and instruction.end == 0:
        _put(contents, instruction.dst, contents.get(_slot_place(function, instruction)))
    elif instruction.care == machine.TEARS_DOWN:
        for place in list(contents):
            if instruction.clobbers & (bit(place) if place < REGISTER_LIMIT else frame):
                del contents[place]
    elif instruction.care != machine.SETS_UP:
        operands = function.operands[instruction.first : instruction.end]
        fault = _check_uses(function, instruction, operands, contents) or _check_constraints(operands)
        if fault:
            raise VerificationError(f"block {block.number}: {fault}")
        _apply_definitions(function, instruction, operands, contents)


def _put(contents: Contents, place: int, variable: int | None) -> None:
    if variable is None:
        contents.pop(place, None)
    else:
        contents[place] = variable


def _slot_place(function: MachineFunction, instruction: Instruction) -> int:
    return REGISTER_LIMIT + function.slots[instruction.slot].offset


def _check_uses(
    function: MachineFunction, instruction: Instruction, operands: vec[i64], contents: Contents
) -> str:
    for operand in operands:
        if operand & machine.DEFINES or (operand & machine.FOLDED and operand & machine.REBUILT):
            continue
        place = _slot_place(function, instruction) if operand & machine.FOLDED else int(register_of(operand))
        if contents.get(place) != variable_of(operand):
            return f"v{variable_of(operand)} is read from a place that holds v{contents.get(place, NONE)}"
    return ""


def _check_constraints(operands: vec[i64]) -> str:
    read = [register_of(use) for use in operands if not use & (machine.DEFINES | machine.FOLDED)]
    written: list[i64] = []
    tied = 0
    for operand in operands:
        if not operand & machine.DEFINES:
            continue
        register = register_of(operand)
        if register in written or (
            operand & machine.EARLY and not operand & machine.TIED and register in read
        ):
            return f"v{variable_of(operand)} overwrites another operand"
        if operand & machine.TIED:
            if register != register_of(operands[tied]):
                return f"v{variable_of(operand)} is not in the register that it is tied to"
            tied += 1
        written.append(register)
    return ""


def _apply_definitions(
    function: MachineFunction, instruction: Instruction, operands: vec[i64], contents: Contents
) -> None:
    if instruction.clobbers:
        halved = function.registers.half_saved if instruction.care == machine.CALL else 0
        for place, variable in list(contents.items()):
            is_wide = function.kinds[variable] & machine.WIDTH > 8
            if place < REGISTER_LIMIT and (instruction.clobbers | (halved if is_wide else 0)) & bit(place):
                del contents[place]
    for operand in operands:
        if operand & machine.DEFINES:
            defined = variable_of(operand)
            if function.recipes[defined] is None:  # its old value is now out of date everywhere
                for place in [place for place, variable in contents.items() if variable == defined]:
                    del contents[place]
            contents[register_of(operand)] = defined
