"""Select what depends on the frame or the thread: its addresses, variadic lists, thread-locals."""

from mypy_extensions import i64

from bitmill.codegen.binding import thread_local_model
from bitmill.codegen.machine import CONSTRAINED, DST, INCOMING_SLOT, A, fixed
from bitmill.codegen.select.convention import VECTOR_SIZE, WORD, Placement
from bitmill.codegen.select.operand import at
from bitmill.ir import module
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.support.bits import align_up, bit
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.builder import AArch64Builder
from bitmill.targets.aarch64.registers import ARGUMENT_REGISTERS, FP, LR, SP, X0, X1
from bitmill.targets.aarch64.select_memory import store


def select_frame_access(builder: AArch64Builder, identity: i64, value: Value) -> None:
    """Select a STACK_SAVE, STACK_RESTORE, FRAME_ADDRESS or RETURN_ADDRESS."""
    if value.op == op.STACK_RESTORE:
        variable = builder.register(value.a)
        instruction = builder.emit(a64.ADD_IMMEDIATE, WORD)
        instruction.imm = SP
        builder.use(instruction, variable, A)
        builder.pin_frame()
        return
    instruction = builder.emit(
        a64.RETURN_ADDRESS if value.op == op.RETURN_ADDRESS else a64.ADD_IMMEDIATE, WORD
    )
    builder.define(instruction, builder.result(identity), DST)
    if value.op == op.STACK_SAVE:
        instruction.imm = SP << a64.N_SHIFT
        builder.pin_frame()
        return
    instruction.care = CONSTRAINED
    instruction.clobbers = bit(LR)  # so that the block has its frame record
    if value.op == op.FRAME_ADDRESS:
        instruction.imm = FP << a64.N_SHIFT
        builder.need_frame_pointer()


def select_va_start(builder: AArch64Builder, value: Value, named: Placement, register_area: i64) -> None:
    """Fill a `va_list`: the stack arguments, the ends of the two save areas, and how much of each is left."""
    pointer = builder.register(value.a)
    unnamed = builder.slot_address(
        builder.machine.new_slot(INCOMING_SLOT, 0, 1), align_up(named.stack_size, WORD)
    )
    integers_end: i64 = WORD * ARGUMENT_REGISTERS
    vectors_end: i64 = integers_end + VECTOR_SIZE * ARGUMENT_REGISTERS
    integers_left = WORD * (named.integers - ARGUMENT_REGISTERS)
    vectors_left = VECTOR_SIZE * (named.vectors - ARGUMENT_REGISTERS)
    store(builder, unnamed, WORD, at(pointer))
    store(builder, builder.slot_address(register_area, integers_end), WORD, at(pointer, WORD))
    store(builder, builder.slot_address(register_area, vectors_end), WORD, at(pointer, 2 * WORD))
    both = builder.integer(vectors_left << 32 | integers_left & a64.WORD_BITS, WORD)
    store(builder, both, WORD, at(pointer, 3 * WORD))


def select_thread_local(builder: AArch64Builder, identity: i64, value: Value) -> None:
    """Select a THREAD_LOCAL."""
    model = thread_local_model(builder.module.globals[value.aux], builder.module, builder.output)
    address = builder.temporary(WORD) if value.imm else builder.result(identity)
    if model == module.GENERAL_DYNAMIC:
        instruction = builder.emit(a64.TLS_DESCRIPTOR, WORD)
        instruction.care = CONSTRAINED  # a descriptor's function keeps every other register
        instruction.clobbers = bit(X0) | bit(X1) | bit(LR)
        builder.machine.makes_calls = True
        builder.define(instruction, address, DST | fixed(X0))
    else:
        instruction = builder.emit(
            a64.TLS_LOCAL_EXEC if model == module.LOCAL_EXEC else a64.TLS_INITIAL_EXEC, WORD
        )
        builder.define(instruction, address, DST)
    instruction.symbol = value.aux
    if value.imm:
        builder.add_constant(WORD, builder.result(identity), address, value.imm)
