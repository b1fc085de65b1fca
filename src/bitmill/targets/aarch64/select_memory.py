"""Select loads and stores."""

from typing import Final, cast

from mypy_extensions import i64

from bitmill.codegen.machine import BANK, DST, A, B, Instruction
from bitmill.codegen.registers import VECTOR_BANK
from bitmill.codegen.select.builder import kind_of
from bitmill.codegen.select.convention import WORD
from bitmill.codegen.select.operand import Operand, at
from bitmill.codegen.select.usage import has_effect
from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.types import I32, VECTOR_KIND, X86_FP80
from bitmill.ir.values import Value
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.operands import address
from bitmill.targets.aarch64.pairs import merge_neighbours
from bitmill.targets.aarch64.select_atomic import select_acquiring_load, select_releasing_store
from bitmill.targets.aarch64.writer import fits_pair

_PREFETCH_FOR_STORE: Final = 16
_PREFETCH_POLICIES: Final = bytes([1, 4, 2, 0])  # by locality: streaming, and kept in cache 3, 2 and 1


def load_opcode(kind: i64) -> i64:
    """Return the instruction that loads a kind of virtual register."""
    return a64.LOAD_VECTOR if kind & BANK else a64.LOAD


def store_opcode(kind: i64) -> i64:
    """Return the instruction that stores a kind of virtual register."""
    return a64.STORE_VECTOR if kind & BANK else a64.STORE


def load(builder: AArch64Builder, opcode: i64, size: i64, result: i64, place: Operand) -> Instruction:
    """Emit a load."""
    instruction = builder.emit(opcode, size)
    builder.point(instruction, place)
    builder.define(instruction, result, DST)
    return instruction


def store(builder: AArch64Builder, variable: i64, size: i64, place: Operand) -> Instruction:
    """Emit a store of a virtual register, or of ZERO."""
    instruction = builder.emit(
        i64(a64.STORE) if variable == ZERO else store_opcode(builder.machine.kinds[variable]), size
    )
    builder.point(instruction, place)
    if variable != ZERO:
        builder.use(instruction, variable, A)
    return instruction


def select_load(builder: AArch64Builder, identity: i64, value: Value) -> None:
    """Select a LOAD."""
    if value.type is X86_FP80:
        raise unsupported("the type x86_fp80 on this target")
    if value.flags & op.ACQUIRE:
        select_acquiring_load(builder, identity, value)
        return
    size, opcode = value.type.size, load_opcode(kind_of(value.type))
    if value.flags & op.NON_TEMPORAL and value.type.kind == VECTOR_KIND:
        opcode |= a64.NON_TEMPORAL
    elif builder.signed_loads:
        opcode = builder.signed_loads.get(identity, opcode)
    instruction = load(builder, opcode, size, builder.result(identity), address(builder, value.a, size))
    if has_effect(value):
        instruction.condition = a64.ORDERED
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
    if stored.op == op.BITS and size <= 8:
        bits: i64 = int.from_bytes(cast(Constant, stored).data, "little", signed=True)
        variable = builder.integer(bits, max(size, 4)) if bits else i64(ZERO)
    else:
        variable = builder.register_or_zero(value.b)
    if value.flags & op.NON_TEMPORAL and (size == WORD or stored.type.kind == VECTOR_KIND):
        instruction = _store_non_temporal(builder, value, variable, size)
    else:
        instruction = store(builder, variable, size, address(builder, value.a, size))
    if value.flags & (op.VOLATILE | op.ATOMIC) or instruction.op & a64.PAIR:
        instruction.condition = a64.ORDERED
    else:
        merge_neighbours(builder, instruction, builder.epoch + 1)


def _store_non_temporal(builder: AArch64Builder, value: Value, variable: i64, size: i64) -> Instruction:
    """Only pairs can be streamed, and they take no index. A word goes as its halves; a vector may find a partner."""
    pointer = builder.values[value.a]
    if pointer.op == op.ADDRESS and pointer.b == NONE and fits_pair(pointer.imm, size):
        place = at(builder.register(pointer.a), pointer.imm)
    else:
        place = at(builder.register(value.a))
    if size > WORD:
        instruction = store(builder, variable, size, place)
        instruction.op |= a64.NON_TEMPORAL
        return instruction
    upper = variable
    if variable != ZERO:
        if builder.machine.kinds[variable] & BANK:
            variable = builder.compute(a64.FMOV_TO_INTEGER, WORD, builder.temporary(WORD), variable)
        shift = a64.LSR | I32.bits << a64.IMMEDIATE_SHIFT
        upper = builder.compute(a64.ORR, WORD, builder.temporary(WORD), ZERO, variable, shift)
    instruction = store(builder, variable, I32.size, place)
    instruction.op |= a64.PAIR | a64.NON_TEMPORAL
    if upper != ZERO:
        builder.use(instruction, upper, B)
    return instruction


def load_piece(builder: AArch64Builder, pointer: i64, size: i64, offset: i64) -> i64:
    """Return up to 16 bytes of the memory at an offset from a pointer."""
    kind: i64 = VECTOR_BANK | size if size > 8 else i64(8)
    result = builder.temporary(kind)
    load(builder, load_opcode(kind), size, result, address(builder, pointer, size, offset))
    return result


def select_prefetch(builder: AArch64Builder, value: Value) -> None:
    """Select a PREFETCH."""
    place = address(builder, value.a, 8)
    policy: i64 = _PREFETCH_POLICIES[value.imm & 3]
    instruction = builder.emit(a64.PREFETCH | policy | (_PREFETCH_FOR_STORE if value.aux else 0), 8)
    instruction.condition = a64.ORDERED
    instruction.dst = 0
    builder.point(instruction, place)
