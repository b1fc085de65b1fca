"""Select loads and stores."""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND, I32, VECTOR_KIND, X86_FP80
from bitmill.ir.values import Value
from bitmill.mir.instruction import Instruction
from bitmill.mir.operands import DST, A, B
from bitmill.mir.registers import VECTOR_CLASS, VECTOR_SIZE, WORD
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.immediates import fits_pair
from bitmill.targets.aarch64.select.addresses import access, access_at
from bitmill.targets.aarch64.select.atomic import select_acquiring_load, select_releasing_store
from bitmill.targets.aarch64.select.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.select.pairs import merge_neighbours

_PREFETCH_FOR_STORE: Final = 16
_PREFETCH_POLICIES: Final = bytes([1, 4, 2, 0])  # by locality: streaming, and kept in cache 3, 2 and 1


def store_opcode(builder: AArch64Builder, vreg: i64) -> i64:
    """Return the instruction that stores a virtual register, or ZERO."""
    return a64.store_opcode(vreg != ZERO and builder.class_of(vreg) & VECTOR_CLASS != 0)


def select_load(builder: AArch64Builder, value: Value) -> None:
    """Select a LOAD."""
    if value.type is X86_FP80:
        raise unsupported("the type x86_fp80 on this target")
    if value.flags & op.ACQUIRE:
        select_acquiring_load(builder, value)
        return
    size = value.type.size
    if value.type.kind < FLOAT_KIND:
        opcode = builder.integer_load_opcode(value)
    elif value.flags & op.NON_TEMPORAL and value.type.kind == VECTOR_KIND:
        opcode = a64.LOAD_VECTOR | a64.NON_TEMPORAL
    else:
        opcode = a64.LOAD_VECTOR
    instruction = access(builder, opcode, size, value.a, 0)
    builder.define(instruction, builder.result(value), DST)
    if value.has_effect():
        instruction.variant |= a64.ORDERED
    else:
        merge_neighbours(builder, instruction, builder.epoch)


def select_store(builder: AArch64Builder, value: Value) -> None:
    """Select a STORE."""
    stored = builder.values[value.b]
    size = stored.type.size
    if stored.type is X86_FP80:
        raise unsupported("the type x86_fp80 on this target")
    if value.flags & op.RELEASE:
        select_releasing_store(builder, value)
        return
    if stored.op == op.UNDEFINED and not value.flags & op.VOLATILE:
        return
    if stored.op == op.BITS and size == VECTOR_SIZE and _is_pair_of_zeros(builder, value, stored):
        access(builder, a64.STORE | a64.PAIR, WORD, value.a, 0).variant |= a64.ORDERED
        return
    if stored.op == op.BITS and size <= 8:
        bits: i64 = int.from_bytes(stored.constant.data, "little", signed=True)
        vreg = builder.integer(bits, max(size, 4)) if bits else i64(ZERO)
    else:
        vreg = builder.register_or_zero(value.b)
    if value.flags & op.NON_TEMPORAL and (size == WORD or stored.type.kind == VECTOR_KIND):
        instruction = _store_non_temporal(builder, value, vreg, size)
    else:
        instruction = access(builder, store_opcode(builder, vreg), size, value.a, 0)
        if vreg != ZERO:
            builder.use(instruction, vreg, A)
    if value.flags & (op.VOLATILE | op.ATOMIC) or instruction.op & a64.PAIR:
        instruction.variant |= a64.ORDERED
    else:
        merge_neighbours(builder, instruction, value.id + 1)  # the epoch that an effect starts


def _is_pair_of_zeros(builder: AArch64Builder, store: Value, stored: Value) -> bool:
    """Whether to store the zero register twice, rather than make a vector of zeros for a store or two."""
    if store.flags or stored.uses > 2 or any(stored.constant.data):
        return False
    pointer = builder.values[store.a]
    if pointer.op == op.ADDRESS and pointer.b == NONE and fits_pair(pointer.imm, WORD):
        pointer = builder.values[pointer.a]
    return pointer.op != op.ADDRESS and not pointer.is_constant()


def _store_non_temporal(builder: AArch64Builder, value: Value, vreg: i64, size: i64) -> Instruction:
    """Only pairs can be streamed, and they take no index. A word goes as its halves; a vector may find a partner."""
    pointer = builder.values[value.a]
    if pointer.op == op.ADDRESS and pointer.b == NONE and fits_pair(pointer.imm, size):
        base, offset = builder.register(pointer.a), pointer.imm
    else:
        base, offset = builder.register(value.a), 0
    if size > WORD:
        instruction = access_at(builder, a64.STORE_VECTOR | a64.NON_TEMPORAL, size, base, offset)
        builder.use(instruction, vreg, A)
        return instruction
    upper = vreg
    if vreg != ZERO:
        if builder.class_of(vreg) & VECTOR_CLASS:
            vreg = builder.compute(a64.FMOV_TO_INTEGER, WORD, builder.temporary(WORD), vreg)
        shift = a64.LSR | I32.bits << a64.IMMEDIATE_SHIFT
        upper = builder.compute(a64.ORR, WORD, builder.temporary(WORD), ZERO, vreg, shift)
    instruction = access_at(builder, a64.STORE | a64.PAIR | a64.NON_TEMPORAL, I32.size, base, offset)
    if vreg != ZERO:
        builder.use(instruction, vreg, A)
        builder.use(instruction, upper, B)
    return instruction


def load_piece(builder: AArch64Builder, pointer: i64, size: i64, offset: i64) -> i64:
    """Return up to 16 bytes of the memory at an offset from a pointer."""
    is_vector = size > WORD
    result = builder.temporary(VECTOR_CLASS | size if is_vector else i64(WORD))
    builder.define(access(builder, a64.load_opcode(is_vector), size, pointer, offset), result, DST)
    return result


def select_prefetch(builder: AArch64Builder, value: Value) -> None:
    """Select a PREFETCH."""
    policy: i64 = _PREFETCH_POLICIES[value.imm & 3]
    opcode = a64.PREFETCH | policy | (_PREFETCH_FOR_STORE if value.aux else 0)
    access(builder, opcode, WORD, value.a, 0).variant |= a64.ORDERED
