"""Show machine code as text, at any stage."""

from abc import abstractmethod
from typing import Final

from mypy_extensions import i64

from bitmill.ir.graph import Block, Edge
from bitmill.mir import opcodes
from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import Instruction
from bitmill.mir.operands import DEFINES, FIXED, KILLS, register_of, vreg_of
from bitmill.support.bits import members
from bitmill.support.tables import NONE

_GENERIC_NAMES: Final = {
    opcodes.NOTHING: "nothing",
    opcodes.COPY: "copy",
    opcodes.MOVE: "move",
    opcodes.SWAP: "swap",
    opcodes.SPILL: "spill",
    opcodes.RELOAD: "reload",
    opcodes.LIFETIME_START: "lifetime.start",
    opcodes.LIFETIME_END: "lifetime.end",
    opcodes.NO_OPERATION: "nop",
    opcodes.ASSEMBLY: "assembly",
}
_SLOT_KINDS: Final = ("spill", "object", "scratch", "incoming")
_EXITS: Final = ("jumps", "branches", "dispatches", "invokes", "leaves", "halts")


class Names:
    """What a target calls things, for people."""

    @abstractmethod
    def register_name(self, register: i64) -> str:
        """Name a register."""

    @abstractmethod
    def opcode_name(self, opcode: i64) -> str:
        """Name one of the target's opcodes."""


def dump_machine(function: MachineFunction, names: Names, is_ssa: bool) -> str:
    """Return the blocks in order. Once edges have been redirected, the code is not SSA and its phis mean nothing."""
    lines = [_slot(function, number) for number in range(function.slot_count)]
    for block in function.graph.order:
        if block.rank != NONE:
            code = function.code(block)
            lines.append(_heading(function, block, names, is_ssa))
            lines.extend([f"    {_instruction(function, names, item)}" for item in code.instructions()])
            edges = ", ".join([_edge(function, names, edge, is_ssa) for edge in block.outgoing()])
            lines.append(f"    {_EXITS[code.exit]} {edges}".rstrip())
    return "\n".join(lines)


def _slot(function: MachineFunction, number: i64) -> str:
    slot = function.slots[number]
    return f"slot {number}: {_SLOT_KINDS[slot.kind]}, {slot.size} bytes at {slot.offset}"


def _heading(function: MachineFunction, block: Block, names: Names, is_ssa: bool) -> str:
    code = function.code(block)
    phis = ", ".join([f"v{function.phi(code, position).number}" for position in range(code.phi_count)])
    active = " ".join([names.register_name(register) for register in members(code.active)])
    heading = f"b{block.number}({phis})" if phis and is_ssa else f"b{block.number}"
    return f"{heading}:  ; x{block.frequency:.3g}" + (f", with {active}" if active else "")


def _edge(function: MachineFunction, names: Names, edge: Edge, is_ssa: bool) -> str:
    code = function.code(edge.target)
    arguments = [function.argument(code, edge, n).number for n in range(code.phi_count if is_ssa else i64(0))]
    passed = f"({', '.join([_vreg(function, names, vreg) for vreg in arguments])})" if arguments else ""
    return f"b{edge.target.number}{passed} x{edge.frequency:.3g}"


def _instruction(function: MachineFunction, names: Names, instruction: Instruction) -> str:
    op = instruction.op
    name = _GENERIC_NAMES[op] if op & opcodes.GENERIC else names.opcode_name(op)
    words = [f"{name}.{instruction.size}" if instruction.size else name]
    registers = (
        instruction.dst,
        instruction.a,
        instruction.b,
        instruction.c,
        instruction.base,
        instruction.index,
    )
    for label, register in zip(("dst", "a", "b", "c", "base", "index"), registers, strict=True):
        if register != NONE:
            words.append(f"{label}={names.register_name(register)}")
    numbers = {"shift": instruction.shift, "offset": instruction.offset, "imm": instruction.imm}
    numbers |= {"condition": instruction.condition, "variant": instruction.variant}
    words.extend([f"{label}={number}" for label, number in numbers.items() if number])
    places = {"slot": instruction.slot, "symbol": instruction.symbol}
    words.extend([f"{label}={number}" for label, number in places.items() if number != NONE])
    operands = [_operand(function, names, operand) for operand in function.operands_of(instruction)]
    return " ".join(words) + (f"  [{' '.join(operands)}]" if operands else "")


def _operand(function: MachineFunction, names: Names, operand: i64) -> str:
    text = (
        ("=" if operand & DEFINES else "")
        + _vreg(function, names, vreg_of(operand))
        + ("!" if operand & KILLS else "")
    )
    return f"{text}:{names.register_name(register_of(operand))}" if operand & FIXED else text


def _vreg(function: MachineFunction, names: Names, number: i64) -> str:
    remat = function.vregs[number].remat
    return f"v{number}" if remat is None else f"<{_instruction(function, names, remat)}>"
