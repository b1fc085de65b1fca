"""Clear the upper halves of the vector registers before leaving code that has used them.

Legacy SSE instructions are slow while any upper half is in use, and a caller or a callee may well have those. So
`vzeroupper` goes before each call and return that a 256-bit instruction can reach, unless that passes a wide register
itself. No vector register is callee-saved beyond 128 bits, so nothing is lost.

Runs after register allocation, whose spills and reloads count too.
"""

from mypy_extensions import i64

from bitmill.mir.function import MachineBlock, MachineFunction
from bitmill.mir.instruction import CALL, PLAIN, TRANSFER, Instruction
from bitmill.mir.opcodes import BOUNDARY
from bitmill.mir.operands import DEFINES, vreg_of
from bitmill.mir.registers import VECTOR_SIZE, WIDTH
from bitmill.support.tables import filled
from bitmill.targets.x86_64 import opcodes as x86


def clear_upper_halves(function: MachineFunction) -> None:
    """Find the blocks that may be entered with upper halves in use, and then insert the instructions."""
    order = function.graph.order
    in_use = filled(0, function.graph.block_count)
    pending = [block for block in order]
    while pending:
        block = pending.pop()
        if _scan(function, function.code(block), in_use[block.number] != 0, False):
            for edge in block.outgoing():
                if not in_use[edge.target.number]:
                    in_use[edge.target.number] = 1
                    pending.append(edge.target)
    for block in order:
        _scan(function, function.code(block), in_use[block.number] != 0, True)


def _scan(function: MachineFunction, code: MachineBlock, in_use: bool, inserts: bool) -> bool:
    """Return whether upper halves may be in use at the end of a block."""
    instruction = code.boundary.next
    while instruction.op != BOUNDARY:
        is_exit = instruction.kind == CALL or instruction.kind == TRANSFER
        if in_use and is_exit and not _has_wide(function, instruction, 0):
            in_use = False
            if inserts:
                function.insert(x86.VZEROUPPER, 0, instruction)
        in_use = in_use or _is_wide(function, instruction)
        instruction = instruction.next
    return in_use


def _is_wide(function: MachineFunction, instruction: Instruction) -> bool:
    if instruction.kind != PLAIN and (
        _has_wide(function, instruction, 0) or _has_wide(function, instruction, DEFINES)
    ):
        return True
    return instruction.size > VECTOR_SIZE or instruction.op & (x86.VEX_L | x86.BARE) == x86.VEX_L


def _has_wide(function: MachineFunction, instruction: Instruction, direction: i64) -> bool:
    """Whether an instruction reads a wide register, or with DEFINES, writes one."""
    for index in range(instruction.first, instruction.end):
        operand = function.operands[index]
        width = function.vregs[vreg_of(operand)].register_class & WIDTH
        if operand & DEFINES == direction and width > VECTOR_SIZE:
            return True
    return False
