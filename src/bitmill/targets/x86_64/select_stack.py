"""Select what depends on the frame or the thread: dynamic allocation, variadic lists, thread-locals."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.binding import thread_local_model
from bitmill.codegen.machine import CONSTRAINED, DST, INCOMING_SLOT, TIED, A, B, fixed
from bitmill.codegen.registers import VECTOR_BANK, bit
from bitmill.codegen.select.convention import VECTOR_SIZE, WORD, Placement
from bitmill.codegen.slots import STACK_ALIGNMENT, align_up
from bitmill.ir import module
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.builder import Operand, X86Builder, at, in_slot, store_opcode
from bitmill.targets.x86_64.registers import RAX, RBP, RCX, RDI, RSI, RSP, SYSTEM_V
from bitmill.targets.x86_64.select_integer import add_constant

_LONGEST_UNROLLED_COPY: Final = 256


def select_alloca(builder: X86Builder, identity: i64, value: Value) -> None:
    """Select an ALLOCA that is dynamic, or more aligned than the stack."""
    slack = max(value.imm - STACK_ALIGNMENT, 0)
    result = builder.result(identity)
    if value.a == NONE:
        start = builder.slot_address(builder.slot(identity), 0)
    else:
        size = builder.displaced(builder.register(value.a), slack + STACK_ALIGNMENT - 1)
        size = builder.modify_by(x86.AND, 8, builder.temporary(8), size, -STACK_ALIGNMENT)
        start = builder.temporary(8) if slack else result
        instruction = builder.emit(x86.GROW_STACK, 8)
        instruction.imm = 1 if b"probe-stack" in builder.function.attributes.function.strings else 0
        builder.use(instruction, size, A)
        builder.define(instruction, start, DST | TIED)
        builder.pin_frame()
    if slack:
        builder.modify_by(x86.AND, 8, result, builder.displaced(start, slack), -value.imm)


def select_frame_access(builder: X86Builder, identity: i64, value: Value) -> None:
    """Select a STACK_SAVE, STACK_RESTORE, FRAME_ADDRESS or RETURN_ADDRESS."""
    if value.op == op.RETURN_ADDRESS:
        builder.unary(x86.LOAD, 8, builder.result(identity), _incoming(builder, -WORD))
    elif value.op == op.STACK_RESTORE:
        variable = builder.register(value.a)
        instruction = builder.emit(x86.LOAD, 8)
        instruction.dst = RSP
        builder.use(instruction, variable, B)
        builder.pin_frame()
    else:
        instruction = builder.emit(x86.LOAD, 8)
        builder.define(instruction, builder.result(identity), DST)
        if value.op == op.STACK_SAVE:
            instruction.b = RSP
            builder.pin_frame()
        else:
            instruction.b = RBP
            builder.need_frame_pointer()


def _incoming(builder: X86Builder, offset: i64) -> Operand:
    return in_slot(builder.machine.new_slot(INCOMING_SLOT, 0, 1), offset)


def select_va_start(builder: X86Builder, value: Value, named: Placement, register_area: i64) -> None:
    """Fill a `va_list`: the two offsets into the register area, the stack arguments, and the area."""
    pointer = builder.register(value.a)
    first_vector = WORD * len(SYSTEM_V.integer_arguments)
    builder.effect(x86.STORE_IMMEDIATE, 4, NONE, at(pointer), WORD * named.integers)
    builder.effect(x86.STORE_IMMEDIATE, 4, NONE, at(pointer, 4), first_vector + VECTOR_SIZE * named.vectors)
    unnamed = builder.unary(
        x86.LEA, 8, builder.temporary(8), _incoming(builder, align_up(named.stack_size, WORD))
    )
    builder.effect(x86.STORE, 8, unnamed, at(pointer, WORD))
    builder.effect(x86.STORE, 8, builder.slot_address(register_area, 0), at(pointer, 2 * WORD))


def store_argument(builder: X86Builder, variable: i64, size: i64, slot: i64, offset: i64) -> None:
    """Store into a slot, or with NONE, into the outgoing stack arguments."""
    opcode = store_opcode(builder.machine.kinds[variable] & VECTOR_BANK | size)
    instruction = builder.effect(opcode, size, variable, in_slot(slot, offset))
    if slot == NONE:
        instruction.base = RSP


def copy_argument(builder: X86Builder, pointer: i64, size: i64, offset: i64) -> None:
    """Copy a `byval` argument. No byte beyond it is read."""
    if size > _LONGEST_UNROLLED_COPY:
        _copy_by_string(builder, builder.register(pointer), size, offset)
        return
    place = builder.address(pointer)
    start = place.offset
    piece: i64 = VECTOR_SIZE
    while piece > size:
        piece >>= 1
    done: i64 = 0
    while done < size:
        done = min(done, size - piece)  # the last piece overlaps the one before
        place.offset = start + done
        if piece == VECTOR_SIZE:
            part = builder.unary(x86.LOAD_UNALIGNED, piece, builder.temporary(VECTOR_BANK | piece), place)
        else:
            part = builder.unary(
                x86.LOAD if piece >= 4 else x86.ZERO_EXTEND, piece, builder.temporary(8), place
            )
        store_argument(builder, part, piece, NONE, offset + done)
        done += piece


def _copy_by_string(builder: X86Builder, source: i64, size: i64, offset: i64) -> None:
    target = builder.temporary(8)
    address = builder.emit(x86.LEA, 8)
    address.base, address.offset = RSP, offset
    builder.define(address, target, DST)
    count = builder.integer(size, 4)
    instruction = builder.raw(x86.REP_MOVSB)
    instruction.care = CONSTRAINED
    instruction.clobbers = bit(RDI) | bit(RSI) | bit(RCX)
    builder.use(instruction, target, fixed(RDI))
    builder.use(instruction, source, fixed(RSI))
    builder.use(instruction, count, fixed(RCX))


def select_thread_local(builder: X86Builder, identity: i64, value: Value) -> None:
    """Select a THREAD_LOCAL."""
    model = thread_local_model(builder.module.globals[value.aux], builder.module, builder.output)
    address = builder.temporary(8) if value.imm else builder.result(identity)
    if model == module.GENERAL_DYNAMIC:
        instruction = builder.emit(x86.TLS_GENERAL_DYNAMIC, 8)
        instruction.imm = builder.runtime_symbol(b"__tls_get_addr")
        builder.mark_call(instruction, SYSTEM_V.clobbers)
        builder.define(instruction, address, fixed(RAX))
    else:
        instruction = builder.emit(
            x86.TLS_LOCAL_EXEC if model == module.LOCAL_EXEC else x86.TLS_INITIAL_EXEC, 8
        )
        builder.define(instruction, address, DST)
    instruction.symbol = value.aux
    if value.imm:
        add_constant(builder, 8, builder.result(identity), builder.displaced(address, value.imm), 0)
