"""Show machine code as text, at any stage."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen import machine
from bitmill.codegen.machine import Instruction, MachineBlock, MachineFunction, register_of, variable_of
from bitmill.codegen.target import Target
from bitmill.support.bits import members
from bitmill.support.tables import NONE

_GENERIC: Final = (
    "nothing",
    "copy",
    "move",
    "swap",
    "spill",
    "reload",
    "lifetime.start",
    "lifetime.end",
    "assembly",
)
_EXITS: Final = ("jumps", "branches", "dispatches", "invokes", "leaves", "halts")


def dump_machine(function: MachineFunction, target: Target) -> str:
    """Return the blocks in order, or all of them before there is an order."""
    lines: list[str] = []
    for number in list(function.order) or range(len(function.blocks)):
        block = function.blocks[number]
        if len(block.successors) or block.exit != machine.JUMPS:
            lines.append(_heading(block, target))
            lines.extend([f"    {_instruction(function, target, item)}" for item in block.instructions])
            lines.append(f"    {_exit(block)}")
    return "\n".join(lines)


def _heading(block: MachineBlock, target: Target) -> str:
    phis = f"({', '.join([f'v{phi}' for phi in block.phis])})" if len(block.phis) else ""
    active = " ".join([target.register_name(register) for register in members(block.active)])
    return f"b{block.number}{phis}:  ; x{block.frequency:.3g}" + (f", with {active}" if active else "")


def _exit(block: MachineBlock) -> str:
    edges = [f"b{block.successors[n]} x{block.weights[n]:.3g}" for n in range(len(block.successors))]
    arguments = (
        f" ({', '.join([f'v{argument}' for argument in block.arguments])})" if len(block.arguments) else ""
    )
    return f"{_EXITS[block.exit]} {', '.join(edges)}{arguments}"


def _instruction(function: MachineFunction, target: Target, instruction: Instruction) -> str:
    is_generic = instruction.op < machine.FIRST_TARGET_OPCODE
    name = _GENERIC[instruction.op] if is_generic else target.opcode_name(instruction.op)
    words = [f"{name}.{instruction.size}" if instruction.size else name]
    registers = (instruction.dst, instruction.a, instruction.b, instruction.base, instruction.index)
    for label, register in zip(("dst", "a", "b", "base", "index"), registers, strict=True):
        if register != NONE:
            words.append(f"{label}={target.register_name(register)}")
    numbers = {"shift": instruction.shift, "offset": instruction.offset, "imm": instruction.imm}
    numbers["condition"] = instruction.condition
    words.extend([f"{label}={number}" for label, number in numbers.items() if number])
    if instruction.slot != NONE:
        words.append(f"slot={instruction.slot}")
    if instruction.symbol != NONE:
        words.append(f"symbol={instruction.symbol}")
    operands = [_operand(target, function.operands[n]) for n in range(instruction.first, instruction.end)]
    return " ".join(words) + (f"  [{' '.join(operands)}]" if operands else "")


def _operand(target: Target, operand: i64) -> str:
    text = f"{'=' if operand & machine.DEFINES else ''}v{variable_of(operand)}"
    return f"{text}:{target.register_name(register_of(operand))}" if operand & machine.FIXED else text
