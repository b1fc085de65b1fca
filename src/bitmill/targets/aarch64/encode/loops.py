"""Encode the instructions that are small loops: exclusive accesses, and copies of large arguments.

They stay whole until now because a spill between an exclusive load and its store could fail it for ever.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.mir.instruction import Instruction
from bitmill.mir.registers import VECTOR_SIZE, WORD
from bitmill.support.bits import lowest
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.encode.branches import branch_if, branch_if_nonzero
from bitmill.targets.aarch64.encode.writer import Writer
from bitmill.targets.aarch64.immediates import sum_immediate
from bitmill.targets.aarch64.opcodes import INSTRUCTION_SIZE
from bitmill.targets.aarch64.registers import SCRATCH, SP, VECTOR_SCRATCH, ZR


def encode_exclusive(writer: Writer, instruction: Instruction) -> None:
    """Write an UPDATE_LOOP or an EXCHANGE_LOOP."""
    size, old, stored = instruction.size, instruction.dst, instruction.b
    sized = lowest(size) << a64.SIZE_SHIFT
    top = len(writer.out)
    writer.write(
        a64.LDXR | sized | (a64.EXCLUSIVE_ORDERS if instruction.variant & a64.ACQUIRES else 0),
        size,
        old,
        instruction.base,
    )
    if instruction.op == a64.EXCHANGE_LOOP:
        writer.write(a64.SUBS, size, ZR, old, instruction.a)
        writer.word(branch_if(a64.NE, 3 * INSTRUCTION_SIZE))
    elif instruction.variant & a64.OPERATION == op.RMW_XCHG:
        stored = instruction.a
    else:
        _update(writer, instruction.variant & a64.OPERATION, size, stored, old, instruction.a)
    releases = a64.EXCLUSIVE_ORDERS if instruction.variant & a64.RELEASES else 0
    writer.write(a64.STXR | sized | releases, size, stored, instruction.base, SCRATCH)
    writer.word(branch_if_nonzero(SCRATCH, top - len(writer.out)))


def encode_pair_exchange(writer: Writer, instruction: Instruction) -> None:
    """Write a PAIR_EXCHANGE_LOOP. Only a store that succeeds proves that the two words were read as one."""
    old, expected, base = instruction.dst, instruction.a, instruction.base
    load = a64.LDXP | (a64.EXCLUSIVE_ORDERS if instruction.variant & a64.ACQUIRES else 0)
    store = a64.STXP | (a64.EXCLUSIVE_ORDERS if instruction.variant & a64.RELEASES else 0)
    top = len(writer.out)
    writer.write(load | (old + 1) << a64.A_SHIFT, WORD, old, base)
    writer.write(a64.SUBS, WORD, ZR, old, expected)
    writer.write(a64.CCMP | a64.EQ << a64.CONDITION_SHIFT, WORD, NONE, old + 1, expected + 1)
    writer.word(branch_if(a64.EQ, 3 * INSTRUCTION_SIZE))
    writer.write(store | (old + 1) << a64.A_SHIFT, WORD, old, base, SCRATCH)
    writer.word(branch_if(a64.NE, 2 * INSTRUCTION_SIZE))
    writer.write(store | (instruction.b + 1) << a64.A_SHIFT, WORD, instruction.b, base, SCRATCH)
    writer.word(branch_if_nonzero(SCRATCH, top - len(writer.out)))


def _update(writer: Writer, operation: i64, size: i64, new: i64, old: i64, operand: i64) -> None:
    if operation >= op.RMW_MAX:
        signed = operation <= op.RMW_MIN
        extension = (
            a64.EXTENDED | a64.SIGNED | lowest(size) << a64.EXTENSION_SHIFT if signed and size < 4 else i64(0)
        )
        writer.write(a64.SUBS | extension, size, ZR, operand, old)
        greater = a64.GT if signed else a64.HI
        keeps_operand = greater if operation in (op.RMW_MAX, op.RMW_UMAX) else greater ^ 1
        writer.write(a64.CSEL | keeps_operand << a64.CONDITION_SHIFT, size, new, operand, old)
    elif operation <= op.RMW_SUB:
        writer.write(a64.ADD if operation == op.RMW_ADD else a64.SUB, size, new, old, operand)
    else:
        writer.write(
            a64.AND if operation <= op.RMW_NAND else a64.ORR if operation == op.RMW_OR else a64.EOR,
            size,
            new,
            old,
            operand,
        )
        if operation == op.RMW_NAND:
            writer.write(a64.ORR | a64.INVERTED, size, new, ZR, new)


def encode_copy(writer: Writer, instruction: Instruction) -> None:
    """Write a COPY_LOOP. It goes downwards, and its last piece overlaps the one before."""
    source, position = instruction.a, instruction.dst
    writer.add(WORD, SCRATCH, SP, instruction.offset)
    writer.constant(WORD, position, instruction.imm - VECTOR_SIZE)
    top = len(writer.out)
    writer.access_indexed(a64.LOAD_VECTOR | a64.UXTX, VECTOR_SIZE, VECTOR_SCRATCH, source, position, False)
    writer.access_indexed(a64.STORE_VECTOR | a64.UXTX, VECTOR_SIZE, VECTOR_SCRATCH, SCRATCH, position, False)
    writer.write(a64.SUBS_IMMEDIATE | sum_immediate(VECTOR_SIZE), WORD, position, position)
    writer.word(branch_if(a64.GT, top - len(writer.out)))
    writer.access(a64.LOAD_VECTOR, VECTOR_SIZE, VECTOR_SCRATCH, source, 0)
    writer.access(a64.STORE_VECTOR, VECTOR_SIZE, VECTOR_SCRATCH, SCRATCH, 0)
