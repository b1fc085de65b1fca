"""Select what depends on the frame or the thread: its addresses, variadic lists, thread-locals."""

from mypy_extensions import i64

from bitmill.codegen.binding import thread_local_model
from bitmill.codegen.select.convention import Placement
from bitmill.codegen.select.parameters import incoming_slot
from bitmill.ir import module
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED
from bitmill.mir.operands import DST, A, fixed
from bitmill.mir.registers import VECTOR_SIZE, WORD
from bitmill.support.bits import align_up, bit
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.registers import ARGUMENT_REGISTERS, FP, LR, SP, X0, X1
from bitmill.targets.aarch64.select.addresses import access_at
from bitmill.targets.aarch64.select.builder import AArch64Builder


def select_frame_access(builder: AArch64Builder, value: Value) -> None:
    """Select a STACK_SAVE, STACK_RESTORE, FRAME_ADDRESS or RETURN_ADDRESS."""
    if value.op == op.STACK_RESTORE:
        vreg = builder.register(value.a)
        instruction = builder.emit(a64.ADD_IMMEDIATE, WORD)
        instruction.variant = SP
        builder.use(instruction, vreg, A)
        builder.pin_frame()
        return
    instruction = builder.emit(
        a64.RETURN_ADDRESS if value.op == op.RETURN_ADDRESS else a64.ADD_IMMEDIATE, WORD
    )
    builder.define(instruction, builder.result(value), DST)
    if value.op == op.STACK_SAVE:
        instruction.variant = SP << a64.N_SHIFT
        builder.pin_frame()
        return
    instruction.kind = CONSTRAINED
    instruction.clobbers = bit(LR)  # so that the block has its frame record
    if value.op == op.FRAME_ADDRESS:
        instruction.variant = FP << a64.N_SHIFT
        builder.need_frame_pointer()


def select_va_start(builder: AArch64Builder, value: Value, named: Placement, register_area: i64) -> None:
    """Fill a `va_list`: the stack arguments, the ends of the two save areas, and how much of each is left."""
    pointer = builder.register(value.a)
    unnamed = builder.slot_address(incoming_slot(builder, 0), align_up(named.stack_size, WORD))
    integers_end: i64 = WORD * ARGUMENT_REGISTERS
    vectors_end: i64 = integers_end + VECTOR_SIZE * ARGUMENT_REGISTERS
    integers_left = WORD * (named.integers - ARGUMENT_REGISTERS)
    vectors_left = VECTOR_SIZE * (named.vectors - ARGUMENT_REGISTERS)
    _store_word(builder, pointer, 0, unnamed)
    _store_word(builder, pointer, 1, builder.slot_address(register_area, integers_end))
    _store_word(builder, pointer, 2, builder.slot_address(register_area, vectors_end))
    _store_word(
        builder, pointer, 3, builder.integer(vectors_left << 32 | integers_left & a64.WORD_BITS, WORD)
    )


def _store_word(builder: AArch64Builder, pointer: i64, position: i64, vreg: i64) -> None:
    builder.use(access_at(builder, a64.STORE, WORD, pointer, WORD * position), vreg, A)


def select_thread_local(builder: AArch64Builder, value: Value) -> None:
    """Select a THREAD_LOCAL."""
    model = thread_local_model(builder.module.globals[value.aux], builder.module, builder.output)
    address = builder.temporary(WORD) if value.imm else builder.result(value)
    if model == module.GENERAL_DYNAMIC:
        instruction = builder.emit(a64.TLS_DESCRIPTOR, WORD)
        instruction.kind = CONSTRAINED  # a descriptor's function keeps every other register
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
        builder.add_constant(WORD, builder.result(value), address, value.imm)
