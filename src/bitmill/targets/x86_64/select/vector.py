"""Select lane accesses, and the instructions that legalisation chose."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import operation_size
from bitmill.codegen.select.operand import Operand
from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND, I8, I16, I32, I64, Type
from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED
from bitmill.mir.operands import DST, FOLDS, NO_ROLE, TIED, A, fixed
from bitmill.mir.registers import VECTOR_CLASS, VECTOR_SIZE
from bitmill.support.bits import bit
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.forms import by_immediate
from bitmill.targets.x86_64.registers import RAX, RCX, RDX
from bitmill.targets.x86_64.select.builder import X86Builder
from bitmill.targets.x86_64.select.stack import select_nonlocal_jump

_VECTOR: Final = VECTOR_CLASS | VECTOR_SIZE
_LOW_BYTE: Final = 0x00FF
_HIGH_BYTE: Final = 0xFF00


def select_effect(builder: X86Builder, value: Value) -> None:
    """Select a TARGET_EFFECT."""
    if value.aux == x86.SET_JUMP or value.aux == x86.LONG_JUMP:
        select_nonlocal_jump(builder, value)
    elif value.aux == sse.LDMXCSR or value.aux == sse.STMXCSR:
        builder.effect(value.aux, 4, NONE, builder.address(value.a))
    elif value.aux == x86.LOAD_THREAD_WORD:
        builder.define(builder.emit(value.aux, 8), builder.result(value), DST)
    elif value.aux == sse.RDTSC or value.aux == sse.XGETBV:
        which = i64(NONE) if value.a == NONE else builder.register(value.a)
        lower, upper = builder.temporary(8), builder.temporary(8)
        instruction = builder.emit(value.aux, 0)
        instruction.kind = CONSTRAINED
        instruction.clobbers = bit(RAX) | bit(RDX)
        if which != NONE:
            builder.use(instruction, which, fixed(RCX))
        builder.define(instruction, lower, fixed(RAX))
        builder.define(instruction, upper, fixed(RDX))
        shifted = builder.modify(by_immediate(x86.SHL, I32.bits), 8, builder.temporary(8), upper, I32.bits)
        builder.binary(x86.OR, 8, builder.result(value), lower, builder.operand(shifted), True)
    else:
        builder.emit(value.aux, 0)


def _source(builder: X86Builder, id: i64) -> Operand:
    value = builder.values[id]
    if value.op == op.BITCAST and builder.is_private(id):
        id = value.a
    return builder.source(id, VECTOR_SIZE)


def select_operation(builder: X86Builder, value: Value) -> None:
    """Select a TARGET_OPERATION."""
    result = builder.result(value)
    opcode = value.aux | x86.REX_W if value.type is I64 else value.aux
    left, right = value.a, value.b
    if opcode & (x86.VEX | x86.WIDE) or value.type.kind == FLOAT_KIND:
        _select_sized(builder, result, value)
    elif opcode & x86.HAS_DIGIT:
        builder.modify(opcode, VECTOR_SIZE, result, builder.register(left), value.imm)
    elif opcode & sse.NO_MEMORY:
        first = i64(NONE) if right == NONE else builder.register(left)
        _on_registers(
            builder, opcode, result, first, builder.register(left if right == NONE else right), value.imm
        )
    elif right == NONE:
        builder.unary(opcode, VECTOR_SIZE, result, _source(builder, left), value.imm)
    else:
        commutes = opcode & sse.COMMUTES != 0
        if commutes and builder.is_foldable_load(left) and builder.values[left].imm >= VECTOR_SIZE:
            left, right = right, left
        first = builder.register(left)
        builder.binary(
            opcode & sse.ENCODING, VECTOR_SIZE, result, first, _source(builder, right), commutes, value.imm
        )


def _select_sized(builder: X86Builder, result: i64, value: Value) -> None:
    """Select an instruction that may be on scalars. A VEX one overwrites its third operand, or none."""
    size = builder.values[value.b].type.size
    first = builder.register(value.a)
    old = i64(NONE) if value.c == NONE else builder.register(value.c)
    second = builder.source(value.b, size)
    instruction = builder.emit(value.aux, size)
    instruction.imm = value.imm
    if old != NONE:
        builder.use(instruction, old, NO_ROLE)
    builder.use(instruction, first, A)
    builder.attach(instruction, second)
    builder.define(instruction, result, DST if value.aux & x86.VEX and old == NONE else DST | TIED)


def _on_registers(builder: X86Builder, opcode: i64, result: i64, left: i64, right: i64, imm: i64 = 0) -> i64:
    """Emit an instruction that overwrites `left`, unless that is NONE."""
    instruction = builder.emit(opcode & sse.ENCODING, VECTOR_SIZE)
    instruction.imm = imm
    if left != NONE:
        builder.use(instruction, left, A)
    builder.attach(instruction, builder.operand(right), 0 if opcode & sse.NO_MEMORY else FOLDS)
    builder.define(instruction, result, DST if left == NONE else DST | TIED)
    return result


def select_extract(builder: X86Builder, value: Value) -> None:
    """Select an EXTRACT_ELEMENT."""
    result = builder.result(value)
    vector, lane, size = builder.register(value.a), builder.values[value.b].imm, value.type.size
    is_float = value.type.kind == FLOAT_KIND
    if lane and size <= I16.size:
        in_high_byte = size == I8.size and lane % 2 == 1
        pair = builder.temporary(4) if in_high_byte else result
        _on_registers(builder, sse.PEXTRW, pair, NONE, vector, lane * size // I16.size)
        if in_high_byte:
            builder.modify(by_immediate(x86.SHR, I8.bits), 4, result, pair, I8.bits)
        return
    if lane:
        first = lane * size // 4
        moved = result if is_float else builder.temporary(_VECTOR)
        vector = builder.unary(
            sse.PSHUFD,
            VECTOR_SIZE,
            moved,
            builder.operand(vector),
            sse.selector([first, first | 1, NONE, NONE]),
        )
    if not is_float:
        builder.vector_to_integer(result, vector, operation_size(value.type))
    elif not lane:
        builder.copy(result, vector)


def _first_lane(builder: X86Builder, result: i64, id: i64) -> i64:
    """Emit a vector that starts with a scalar. After an integer of 32 or 64 bits, the other lanes are zero."""
    type = builder.values[id].type
    size = operation_size(type)
    operand = builder.source(id, size)
    if type.kind != FLOAT_KIND:
        return builder.unary(x86.MOVD_TO_VECTOR, size, result, operand)
    if operand.vreg == NONE:
        return builder.unary(x86.LOAD_SCALAR, size, result, operand)
    return builder.copy(result, operand.vreg)


def select_insert(builder: X86Builder, value: Value) -> None:
    """Select an INSERT_ELEMENT. A run of insertions into nothing is built as a tree."""
    result, type = builder.result(value), value.type
    scalars: list[i64] = [NONE] * type.count
    rest = value  # what gives the lanes that are not in `scalars`
    for _step in range(2 * type.count):  # enough to fill a register and then replace each lane
        lane = builder.values[rest.c].imm
        if scalars[lane] == NONE:
            scalars[lane] = rest.b
        below = rest.a
        rest = builder.values[below]
        if rest.op != op.INSERT_ELEMENT or not builder.is_private(below):
            break
    from_nothing = NONE not in scalars or rest.op == op.UNDEFINED
    lane = builder.values[value.c].imm
    if from_nothing and (type.element is not I16 or lane == 0):
        _build(builder, result, scalars, 0, type.count)
    elif type.element.size <= I16.size:
        _insert_narrow(builder, result, value, lane)
    elif lane == 0 and type.element.kind != FLOAT_KIND and _is_zero(builder.values[value.a]):
        _first_lane(builder, result, value.b)
    else:
        scalar = _first_lane(builder, builder.temporary(_VECTOR), value.b)
        _insert_wide(builder, result, builder.register(value.a), scalar, type, lane)


def _is_zero(vector: Value) -> bool:
    return vector.op == op.BITS and not any(vector.constant.data)


def _build(builder: X86Builder, result: i64, scalars: list[i64], start: i64, count: i64) -> i64:
    """Emit a vector that starts with `count` of the scalars, of which at least one is not NONE."""
    if count == 1:
        return _first_lane(builder, result, scalars[start])
    half = count // 2
    if max(scalars[start + half : start + count]) == NONE:
        return _build(builder, result, scalars, start, half)
    upper = lower = _build(builder, builder.temporary(_VECTOR), scalars, start + half, half)
    if max(scalars[start : start + half]) != NONE:
        lower = _build(builder, builder.temporary(_VECTOR), scalars, start, half)
    return _on_registers(builder, sse.unpack(len(scalars) // half, False), result, lower, upper)


def _insert_narrow(builder: X86Builder, result: i64, value: Value, lane: i64) -> None:
    vector = builder.register(value.a)
    if value.type.element is I16:
        builder.binary(x86.PINSRW, I16.size, result, vector, builder.source(value.b, I16.size), False, lane)
        return
    byte = builder.extended(value.b, False)
    if lane % 2:
        byte = builder.modify(by_immediate(x86.SHL, I8.bits), 4, builder.temporary(4), byte, I8.bits)
    pair = _on_registers(builder, sse.PEXTRW, builder.temporary(4), NONE, vector, lane // 2)
    other = builder.modify_by(x86.AND, 4, builder.temporary(4), pair, _LOW_BYTE if lane % 2 else _HIGH_BYTE)
    pair = builder.binary(x86.OR, 4, builder.temporary(4), other, builder.operand(byte), True)
    builder.binary(x86.PINSRW, I16.size, result, vector, builder.operand(pair), False, lane // 2)


def _insert_wide(builder: X86Builder, result: i64, vector: i64, scalar: i64, type: Type, lane: i64) -> None:
    if type.count < sse.QUAD:
        _on_registers(builder, sse.PUNPCKLQDQ if lane else sse.MOVSD_LANE, result, vector, scalar)
    elif lane == 0:
        _on_registers(builder, sse.MOVSS_LANE, result, vector, scalar)
    else:
        # Set the scalar beside the other lane of its half, then take that half from there.
        beside = sse.selector([0, 0, lane ^ 1, lane ^ 1])
        half = _on_registers(builder, sse.SHUFPS, builder.temporary(_VECTOR), scalar, vector, beside)
        if lane == 1:
            _on_registers(builder, sse.SHUFPS, result, half, vector, sse.selector([2, 0, 2, 3]))
        else:
            mask: list[i64] = [0, 1, 0, 2] if lane == 2 else [0, 1, 2, 0]
            _on_registers(builder, sse.SHUFPS, result, vector, half, sse.selector(mask))
