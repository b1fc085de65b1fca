"""Select the reading and writing of single lanes of 128-bit registers."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import operation_size
from bitmill.ir import opcodes as op
from bitmill.ir.types import DOUBLE, FLOAT, FLOAT_KIND, I8, I16, I32, I64, Type
from bitmill.ir.values import Value
from bitmill.mir.registers import VECTOR_CLASS, VECTOR_SIZE
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import by_immediate
from bitmill.targets.x86_64.select.builder import X86Builder
from bitmill.targets.x86_64.select.vector import emit_vector, is_zero, register

_VECTOR: Final = VECTOR_CLASS | VECTOR_SIZE
_INSERTIONS: Final = {I8: sse.PINSRB, I16: x86.PINSRW, I32: sse.PINSRD, I64: sse.PINSRQ}
_LOW_BYTE: Final = 0x00FF
_HIGH_BYTE: Final = 0xFF00


def _on_registers(builder: X86Builder, opcode: i64, result: i64, left: i64, right: i64, imm: i64 = 0) -> i64:
    return emit_vector(builder, opcode, VECTOR_SIZE, result, left, builder.operand(right), imm)


def select_extract(builder: X86Builder, value: Value) -> None:
    """Select an EXTRACT_ELEMENT."""
    result = builder.result(value)
    vector, lane, size = register(builder, value.a), builder.values[value.b].imm, value.type.size
    is_float = value.type.kind == FLOAT_KIND
    if lane and not is_float and size != I16.size and builder.has_feature(features.SSE4_1):
        opcode = sse.PEXTRB if size == I8.size else sse.PEXTRD if size == I32.size else sse.PEXTRQ
        emit_vector(builder, opcode, VECTOR_SIZE, result, NONE, builder.operand(vector), lane)
        return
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
        vector = _on_registers(
            builder, sse.PSHUFD, moved, NONE, vector, sse.selector([first, first | 1, NONE, NONE])
        )
    if not is_float:
        builder.vector_to_integer(result, vector, operation_size(value.type))
    elif not lane:
        builder.copy(result, vector)


def _first_lane(builder: X86Builder, result: i64, id: i64) -> i64:
    """Emit a vector that starts with a scalar. After an integer of 32 or 64 bits or a load, the other lanes are zero."""
    type = builder.values[id].type
    size = operation_size(type)
    if type.size < size and builder.is_foldable_load(id):  # read here, it holds a register only for a moment
        operand = builder.operand(
            builder.unary(x86.ZERO_EXTEND, type.size, builder.temporary(size), builder.source(id, type.size))
        )
    else:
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
    has_insertion = type.element is I16 or (
        type.element is not DOUBLE and builder.has_feature(features.SSE4_1)
    )
    if from_nothing and (not has_insertion or max(scalars[1:]) == NONE):
        _build(builder, result, scalars, 0, type.count)
    elif lane == 0 and is_zero(builder.values[value.a]) and _clears_other_lanes(builder, value.b):
        _first_lane(builder, result, value.b)
    elif has_insertion:
        _insert(builder, result, value, lane)
    elif type.element is I8:
        _insert_byte(builder, result, value, lane)
    else:
        scalar = _first_lane(builder, builder.temporary(_VECTOR), value.b)
        _insert_wide(builder, result, register(builder, value.a), scalar, type, lane)


def _clears_other_lanes(builder: X86Builder, scalar: i64) -> bool:
    type = builder.values[scalar].type
    return builder.is_foldable_load(scalar) if type.kind == FLOAT_KIND else type.size >= I32.size


def _build(builder: X86Builder, result: i64, scalars: list[i64], start: i64, count: i64) -> i64:
    """Emit a vector that starts with `count` of the scalars, of which at least one is not NONE."""
    if count == 1:
        return _first_lane(builder, result, scalars[start])
    if count == I32.size and len(scalars) == VECTOR_SIZE and max(scalars[start + 1 : start + count]) != NONE:
        return _four_bytes(builder, result, scalars[start : start + count])
    half = count // 2
    if max(scalars[start + half : start + count]) == NONE:
        return _build(builder, result, scalars, start, half)
    upper = lower = _build(builder, builder.temporary(_VECTOR), scalars, start + half, half)
    if max(scalars[start : start + half]) != NONE:
        lower = _build(builder, builder.temporary(_VECTOR), scalars, start, half)
    return _on_registers(builder, sse.unpack(len(scalars) // half, False), result, lower, upper)


def _four_bytes(builder: X86Builder, result: i64, scalars: list[i64]) -> i64:
    """Join them in an integer register first, since only one move to a vector register can start in a cycle."""
    joined: i64 = NONE
    for lane in range(len(scalars)):
        if scalars[lane] == NONE:
            continue
        if builder.is_foldable_load(scalars[lane]):  # read here, it holds a register only for a moment
            byte = builder.unary(x86.ZERO_EXTEND, 1, builder.temporary(4), builder.source(scalars[lane], 1))
        else:
            byte = builder.extended(scalars[lane], False)
        if lane:
            byte = builder.modify(
                by_immediate(x86.SHL, I8.bits), 4, builder.temporary(4), byte, lane * I8.bits
            )
        if joined != NONE:
            byte = builder.binary(x86.OR, 4, builder.temporary(4), joined, builder.operand(byte), True)
        joined = byte
    return builder.unary(x86.MOVD_TO_VECTOR, 4, result, builder.operand(joined))


def _insert(builder: X86Builder, result: i64, value: Value, lane: i64) -> None:
    """Use the one instruction that replaces a lane."""
    element, vector = value.type.element, register(builder, value.a)
    scalar = builder.source(value.b, element.size)
    if element is FLOAT:  # the lane that it is taken from is the first, so memory serves too
        builder.binary(sse.INSERTPS & sse.ENCODING, FLOAT.size, result, vector, scalar, False, lane << 4)
    else:
        builder.binary(_INSERTIONS[element], element.size, result, vector, scalar, False, lane)


def _insert_byte(builder: X86Builder, result: i64, value: Value, lane: i64) -> None:
    vector = register(builder, value.a)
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
