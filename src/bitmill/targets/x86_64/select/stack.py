"""Select what depends on the frame or the thread: stack arguments, variadic lists, thread-locals."""

from mypy_extensions import i64

from bitmill.codegen.binding import thread_local_model
from bitmill.codegen.select.convention import Placement
from bitmill.codegen.select.operand import Operand
from bitmill.ir import module
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED
from bitmill.mir.operands import DST, A, B, fixed
from bitmill.mir.registers import VECTOR_CLASS, VECTOR_SIZE, WORD
from bitmill.mir.virtual import INCOMING_SLOT
from bitmill.support.bits import align_up, bit
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import store_opcode
from bitmill.targets.x86_64.registers import RAX, RBP, RCX, RDI, REGISTERS, RSI, RSP, SYSTEM_V
from bitmill.targets.x86_64.select.builder import X86Builder
from bitmill.targets.x86_64.select.integer import add_constant


def select_frame_access(builder: X86Builder, value: Value) -> None:
    """Select a STACK_SAVE, STACK_RESTORE, FRAME_ADDRESS or RETURN_ADDRESS."""
    if value.op == op.RETURN_ADDRESS:
        builder.unary(x86.LOAD, 8, builder.result(value), _incoming(builder, -WORD))
    elif value.op == op.STACK_RESTORE:
        vreg = builder.register(value.a)
        instruction = builder.emit(x86.LOAD, 8)
        instruction.dst = RSP
        builder.use(instruction, vreg, B)
        builder.pin_frame()
    else:
        instruction = builder.emit(x86.LOAD, 8)
        builder.define(instruction, builder.result(value), DST)
        if value.op == op.STACK_SAVE:
            instruction.b = RSP
            builder.pin_frame()
        else:
            instruction.b = RBP
            builder.need_frame_pointer()


def _incoming(builder: X86Builder, offset: i64) -> Operand:
    return builder.in_slot(builder.machine.new_slot(INCOMING_SLOT, 0, 1), offset)


def select_va_start(builder: X86Builder, value: Value, named: Placement, register_area: i64) -> None:
    """Fill a `va_list`: the two offsets into the register area, the stack arguments, and the area."""
    pointer = builder.register(value.a)
    first_vector = WORD * len(SYSTEM_V.integer_arguments)
    builder.effect(x86.STORE_IMMEDIATE, 4, NONE, builder.at(pointer), WORD * named.integers)
    builder.effect(
        x86.STORE_IMMEDIATE, 4, NONE, builder.at(pointer, 4), first_vector + VECTOR_SIZE * named.vectors
    )
    unnamed = builder.unary(
        x86.LEA, 8, builder.temporary(8), _incoming(builder, align_up(named.stack_size, WORD))
    )
    builder.effect(x86.STORE, 8, unnamed, builder.at(pointer, WORD))
    builder.effect(x86.STORE, 8, builder.slot_address(register_area, 0), builder.at(pointer, 2 * WORD))


def store_argument(builder: X86Builder, vreg: i64, size: i64, slot: i64, offset: i64) -> None:
    """Store into a slot, or with NONE, into the outgoing stack arguments."""
    opcode = store_opcode(builder.class_of(vreg) & VECTOR_CLASS | size)
    instruction = builder.effect(opcode, size, vreg, builder.in_slot(slot, offset))
    if slot == NONE:
        instruction.base = RSP


def copy_by_string(builder: X86Builder, source: i64, size: i64, offset: i64) -> None:
    """Copy a large `byval` argument."""
    target = builder.temporary(8)
    address = builder.emit(x86.LEA, 8)
    address.base, address.offset = RSP, offset
    builder.define(address, target, DST)
    count = builder.integer(size, 4)
    instruction = builder.emit(x86.REP_MOVSB, 0)
    instruction.kind = CONSTRAINED
    instruction.clobbers = bit(RDI) | bit(RSI) | bit(RCX)
    builder.use(instruction, target, fixed(RDI))
    builder.use(instruction, source, fixed(RSI))
    builder.use(instruction, count, fixed(RCX))


def select_thread_local(builder: X86Builder, value: Value) -> None:
    """Select a THREAD_LOCAL."""
    model = thread_local_model(builder.module.globals[value.aux], builder.module, builder.output)
    address = builder.temporary(8) if value.imm else builder.result(value)
    if model == module.GENERAL_DYNAMIC:
        instruction = builder.emit(x86.TLS_GENERAL_DYNAMIC, 8)
        instruction.imm = builder.attachments.runtime_symbol(b"__tls_get_addr")
        builder.mark_call(instruction, SYSTEM_V.clobbers)
        builder.define(instruction, address, fixed(RAX))
    else:
        instruction = builder.emit(
            x86.TLS_LOCAL_EXEC if model == module.LOCAL_EXEC else x86.TLS_INITIAL_EXEC, 8
        )
        builder.define(instruction, address, DST)
    instruction.symbol = value.aux
    if value.imm:
        add_constant(builder, 8, builder.result(value), builder.displaced(address, value.imm), 0)


def select_nonlocal_jump(builder: X86Builder, value: Value) -> None:
    """Select a SET_JUMP or a LONG_JUMP. No register survives the jump, so a function that sets one saves all."""
    buffer = builder.register(value.a)
    instruction = builder.emit(value.aux, WORD)
    builder.use(instruction, buffer, A | fixed(RDI))
    if value.aux == x86.LONG_JUMP:
        instruction.kind = CONSTRAINED
        return
    builder.need_frame_pointer()
    builder.machine.returns_twice = True
    builder.mark_call(instruction, REGISTERS.allocatable & ~bit(RBP))
    builder.define(instruction, builder.result(value), DST | fixed(RAX))
