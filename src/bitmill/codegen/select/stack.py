"""Select what concerns the stack: dynamic allocation, arguments passed by value, and the frame pointer."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import Builder
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.subtarget import ALWAYS, IF_CALLING, Subtarget
from bitmill.errors import unsupported
from bitmill.ir.attributes import NO_IMPLICIT_FLOAT
from bitmill.ir.values import Value
from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import CONSTRAINED
from bitmill.mir.opcodes import NOTHING
from bitmill.mir.operands import DST, FIXED, TIED, A, register_of
from bitmill.mir.registers import INTEGER_REGISTERS, VECTOR_SIZE, WORD
from bitmill.mir.virtual import STACK_ALIGNMENT
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NONE

_LONGEST_UNROLLED_COPY: Final = 256


def select_alloca(lowering: Lowering, value: Value, probes: bool) -> None:
    """Select an ALLOCA that is dynamic, or more aligned than the stack."""
    builder = lowering.builder
    slack = max(value.imm - STACK_ALIGNMENT, 0)
    result = builder.result(value)
    if value.a == NONE:
        start = builder.slot_address(builder.slot(value.id), 0)
    else:
        padded = builder.displaced(builder.register(value.a), slack + STACK_ALIGNMENT - 1)
        size = builder.temporary(WORD)
        lowering.align_down(size, padded, STACK_ALIGNMENT)
        start = builder.temporary(WORD) if slack else result
        instruction = lowering.grow_stack(probes)
        builder.use(instruction, size, A)
        builder.define(instruction, start, DST | TIED)
        builder.pin_frame()
    if slack:
        lowering.align_down(result, builder.displaced(start, slack), value.imm)


def save_all_registers(builder: Builder) -> None:
    """Select a SAVE_REGISTERS. A collector that scans the stack may come at any time, so all are saved throughout."""
    instruction = builder.emit(NOTHING, 0)
    instruction.kind, instruction.clobbers = CONSTRAINED, builder.machine.registers.callee_saved
    builder.machine.keeps_whole_prologue = True


def copy_argument(lowering: Lowering, pointer: i64, size: i64, offset: i64) -> None:
    """Copy the memory at an IR value into the outgoing stack arguments. No byte beyond it is read."""
    avoids_vectors = lowering.builder.function.attributes.function.flags & NO_IMPLICIT_FLOAT != 0
    if size > _LONGEST_UNROLLED_COPY:
        lowering.copy_large_argument(lowering.builder.register(pointer), size, offset)
        return
    piece = i64(WORD) if avoids_vectors else i64(VECTOR_SIZE)
    while piece > size:
        piece >>= 1
    done: i64 = 0
    while done < size:
        done = min(done, size - piece)  # the last piece overlaps the one before
        lowering.store(lowering.load(pointer, piece, done), piece, NONE, offset + done)
        done += piece


def settle_frame(machine: MachineFunction, subtarget: Subtarget) -> None:
    """Decide whether a selected function has a frame pointer, and refuse one whose needs conflict."""
    if subtarget.is_naked:
        machine.stack_alignment = 0
        if machine.slot_count or machine.makes_calls or machine.moves_stack or machine.frame_pointer:
            raise unsupported("a naked function that calls or uses the stack outside its assembly")
        return
    policy = subtarget.frame_pointer_policy
    if policy == ALWAYS:
        machine.frame_pointer = machine.blocks[0].needs_frame = True
    elif machine.moves_stack or machine.stack_alignment or (machine.makes_calls and policy == IF_CALLING):
        machine.frame_pointer = True
    if machine.frame_pointer or subtarget.reserves_frame_pointer:
        is_usual = machine.registers is subtarget.registers
        machine.registers = (
            subtarget.registers_beside_frame_pointer
            if is_usual
            else machine.registers.without(subtarget.frame_pointer)
        )
        if machine.named_registers & subtarget.frame_pointer:
            raise unsupported("inline assembly that writes the frame pointer of a function that has one")
    if machine.moves_stack and machine.stack_alignment:
        _reserve_base_pointer(machine)


def _reserve_base_pointer(machine: MachineFunction) -> None:
    """Where the stack is both realigned and moved, a third register must point at the locals."""
    free = machine.registers.callee_saved & INTEGER_REGISTERS
    for number in range(machine.instruction_count):
        instruction = machine.instructions[number]
        if instruction.op != NOTHING:
            free &= ~instruction.clobbers
        for operand in machine.operands_of(instruction):
            free &= ~bit(register_of(operand)) if operand & FIXED else i64(-1)
    if not free:
        raise unsupported(
            "a variable-length array in a function that realigns the stack and has no register to spare"
        )
    machine.base_pointer = lowest(free)
    machine.registers = machine.registers.without(bit(machine.base_pointer))
    machine.keeps_whole_prologue = True
