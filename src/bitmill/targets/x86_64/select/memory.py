"""Select loads, stores and prefetches."""

from typing import Final

from librt.strings import read_i32_le, read_i64_le
from mypy_extensions import i64

from bitmill.codegen.select.builder import class_of
from bitmill.codegen.select.operand import Operand
from bitmill.codegen.select.patterns import is_integer
from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND, I1, V2I64, VECTOR_KIND, X86_FP80, Type
from bitmill.ir.values import Value
from bitmill.mir.registers import VECTOR_CLASS, VECTOR_SIZE, WORD
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import into_memory, load_opcode, store_opcode, with_immediate
from bitmill.targets.x86_64.select import x87
from bitmill.targets.x86_64.select.builder import X86Builder
from bitmill.targets.x86_64.select.integer import arithmetic_opcode
from bitmill.targets.x86_64.select.vector import emit_vector

_VECTOR: Final = VECTOR_CLASS | VECTOR_SIZE
_NEIGHBOURHOOD: Final = 5  # instructions


def select_load(builder: X86Builder, value: Value) -> None:
    """Select a LOAD. Any plain load is atomic and acquires."""
    place, result, type = builder.address(value.a), builder.result(value), value.type
    if value.flags & op.SIGN_ABOVE:
        builder.unary(x86.SIGN_EXTEND_DWORD, type.size, result, place)
    elif type.kind < FLOAT_KIND:
        builder.unary(x86.LOAD if type.size >= 4 else x86.ZERO_EXTEND, type.size, result, place)
    elif type.size == 2:
        bits = builder.unary(x86.ZERO_EXTEND, 2, builder.temporary(4), place)
        builder.unary(x86.MOVD_TO_VECTOR, 4, result, builder.operand(bits))
    elif type is X86_FP80:
        x87.load_extended(builder, result, place)
    elif (
        value.flags & op.NON_TEMPORAL
        and _is_aligned_vector(value, type)
        and builder.has_feature(features.SSE4_1 if type.size == VECTOR_SIZE else features.AVX2)
    ):
        builder.unary(x86.MOVNTDQA, type.size, result, place)
    else:
        builder.unary(load_opcode(class_of(type)), type.size, result, place)


def select_store(builder: X86Builder, value: Value) -> None:
    """Select a STORE."""
    stored = builder.values[value.b]
    size = stored.type.size
    if value.flags & op.SEQUENTIAL:
        vreg = builder.register(value.b)
        builder.binary(x86.XCHG, size, builder.temporary(8), vreg, builder.address(value.a))
    elif stored.op == op.UNDEFINED and not value.flags & op.VOLATILE:
        return
    elif value.flags & op.NON_TEMPORAL and (size == 4 or size == WORD or stored.type.kind == VECTOR_KIND):
        _store_non_temporal(builder, value, stored.type)
    elif builder.is_immediate(value.b) and not _is_among_zeros(builder, value):
        builder.effect(x86.STORE_IMMEDIATE, size, NONE, builder.address(value.a), stored.imm)
    elif stored.type.kind >= FLOAT_KIND:
        _store_float(builder, value, stored)
    elif stored.op == op.BYTE_SWAP and builder.is_private(value.b) and builder.has_feature(features.MOVBE):
        vreg = builder.register(stored.a)
        builder.effect(x86.STORE_SWAPPED, size, vreg, builder.address(value.a))
    elif value.flags or not builder.is_private(value.b) or not _update_in_place(builder, value, stored):
        if size == 1:
            builder.read_low_byte(value.b)
        vreg = builder.register(value.b)
        builder.effect(x86.STORE, size, vreg, builder.address(value.a))


def _is_among_zeros(builder: X86Builder, store: Value) -> bool:
    """Whether a store of zero has a like neighbour, with which to share a register that is shorter than the number."""
    return _stores_zero(builder, store) and (
        _finds_zero(builder, store, True) or _finds_zero(builder, store, False)
    )


def _stores_zero(builder: X86Builder, value: Value) -> bool:
    return value.op == op.STORE and is_integer(builder, value.b, 0) and builder.values[value.b].type.size >= 4


def _finds_zero(builder: X86Builder, value: Value, forwards: bool) -> bool:
    for _step in range(_NEIGHBOURHOOD):
        id = value.next if forwards else value.previous
        if id == NONE or builder.values[id].op == op.CALL:
            break
        value = builder.values[id]
        if _stores_zero(builder, value):
            return True
    return False


def update_and_test(builder: X86Builder, test: Value) -> i64:
    """Select `--*p == 0` at the end of a block as one instruction. Return the condition, or NONE if it is not that."""
    if test.op != op.ICMP or test.previous == NONE or builder.values[test.previous].b != test.a:
        return NONE
    store, stored = builder.values[test.previous], builder.values[test.a]
    if store.op != op.STORE or store.flags or test.imm > op.NE or not is_integer(builder, test.b, 0):
        return NONE
    if stored.uses != 2 or not builder.is_private(test.id) or builder.values[test.next].op != op.BRANCH:
        return NONE
    epoch, builder.epoch = builder.epoch, store.epoch
    is_selected = stored.type is not I1 and _update_in_place(builder, store, stored)
    builder.epoch = epoch
    if not is_selected:
        return NONE
    builder.function.unlink(store)
    return x86.EQUAL if test.imm == op.EQ else x86.NOT_EQUAL


def select_byte_swap(builder: X86Builder, value: Value) -> None:
    """Select a BYTE_SWAP."""
    size, result = value.type.size, builder.result(value)
    if builder.is_foldable_load(value.a) and builder.has_feature(features.MOVBE):
        builder.unary(x86.LOAD_SWAPPED, size, result, builder.source(value.a, size))
    else:
        builder.modify(x86.BSWAP, size, result, builder.register(value.a))


def _is_aligned_vector(access: Value, type: Type) -> bool:
    return type.kind == VECTOR_KIND and access.imm >= type.size


def _store_non_temporal(builder: X86Builder, store: Value, type: Type) -> None:
    vreg, place = builder.register(store.b), builder.address(store.a)
    if type.size > VECTOR_SIZE and not _is_aligned_vector(store, type):
        upper = emit_vector(
            builder,
            sse.VEXTRACTF128 | x86.VEX_L,
            VECTOR_SIZE,
            builder.temporary(_VECTOR),
            NONE,
            builder.operand(vreg),
            1,
        )
        _stream(builder, store, V2I64, vreg, place)
        place.offset += VECTOR_SIZE
        vreg, type = upper, V2I64
    _stream(builder, store, type, vreg, place)


def _stream(builder: X86Builder, store: Value, type: Type, vreg: i64, place: Operand) -> None:
    """Only an aligned vector can be streamed from its own register. Anything else goes by words."""
    if _is_aligned_vector(store, type):
        builder.effect(x86.MOVNTPS, type.size, vreg, place)
        return
    size, word = min(type.size, WORD), vreg
    if type.kind >= FLOAT_KIND:
        word = builder.vector_to_integer(builder.temporary(size), vreg, size)
    builder.effect(x86.MOVNTI, size, word, place)
    if type.kind == VECTOR_KIND:
        place.offset += WORD
        builder.effect(x86.MOVNTI, WORD, upper_word(builder, builder.temporary(WORD), vreg), place)
        place.offset -= WORD


def upper_word(builder: X86Builder, result: i64, vector: i64) -> i64:
    """Emit a move of a vector register's upper half to an integer register."""
    upper = builder.temporary(_VECTOR)
    builder.binary(sse.PUNPCKHQDQ & sse.ENCODING, VECTOR_SIZE, upper, vector, builder.operand(vector))
    return builder.vector_to_integer(result, upper, WORD)


def _store_float(builder: X86Builder, store: Value, stored: Value) -> None:
    size = stored.type.size
    if stored.op == op.BITS and (size == 4 or size == 8):
        data = stored.constant.data
        bits = i64(read_i32_le(data, 0)) if size == 4 else read_i64_le(data, 0)
        if fits_signed(bits, 32):
            builder.effect(x86.STORE_IMMEDIATE, size, NONE, builder.address(store.a), bits)
            return
    if stored.type is X86_FP80:  # only ten bytes may be written
        x87.push(builder, store.b)
        builder.effect(x86.FSTP_EXTENDED, size, NONE, builder.address(store.a))
        return
    vreg = builder.register(store.b)
    if size == 2:
        vreg = builder.vector_to_integer(builder.temporary(4), vreg, 4)
    builder.effect(store_opcode(builder.class_of(vreg)), size, vreg, builder.address(store.a))


def _update_in_place(builder: X86Builder, store: Value, stored: Value) -> bool:
    """Select `*p = *p op x` as one instruction."""
    size = stored.type.size
    if stored.op == op.ADDRESS:
        if stored.b != NONE or not fits_signed(stored.imm, 32) or not _loads_from(builder, stored.a, store.a):
            return False
        builder.effect(with_immediate(x86.ADD), size, NONE, builder.address(store.a), stored.imm)
        return True
    opcode = arithmetic_opcode(stored.op)
    if opcode == NONE:
        return False
    if _loads_from(builder, stored.a, store.a):
        other = stored.b
    elif stored.op != op.SUB and _loads_from(builder, stored.b, store.a):
        other = stored.a
    else:
        return False
    if not builder.is_immediate(other):
        vreg = builder.register(other)
        builder.effect(into_memory(opcode), size, vreg, builder.address(store.a))
        return True
    constant = builder.values[other].imm
    if opcode == x86.ADD and (constant == 1 or constant == -1):
        builder.effect(x86.INC if constant == 1 else x86.DEC, size, NONE, builder.address(store.a))
    else:
        builder.effect(with_immediate(opcode), size, NONE, builder.address(store.a), constant)
    return True


def _loads_from(builder: X86Builder, id: i64, pointer: i64) -> bool:
    return builder.is_foldable_load(id) and builder.values[id].a == pointer


def select_prefetch(builder: X86Builder, value: Value) -> None:
    """Select a PREFETCH."""
    opcodes = (x86.PREFETCHNTA, x86.PREFETCHT2, x86.PREFETCHT1, x86.PREFETCHT0)
    builder.effect(opcodes[value.imm & 3], 1, NONE, builder.address(value.a))
