"""Select the instructions that legalisation chose."""

from mypy_extensions import i64

from bitmill.codegen.select.operand import Operand
from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND, I64, VECTOR_KIND, Type
from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED
from bitmill.mir.operands import COMMUTES, DST, FOLDS, HINTED, NO_ROLE, TIED, A, C, fixed
from bitmill.mir.registers import VECTOR_SIZE, WIDE_VECTOR_SIZE
from bitmill.support.bits import bit
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.registers import XMM0
from bitmill.targets.x86_64.select.builder import X86Builder


def select_effect(builder: X86Builder, value: Value) -> None:
    """Select a TARGET_EFFECT."""
    if value.aux & sse.PLACED:
        from bitmill.targets.x86_64.intrinsics.select import select_placed

        select_placed(builder, value)
    elif value.aux == x86.LOAD_THREAD_WORD:
        builder.define(builder.emit(value.aux, 8), builder.result(value), DST)
    else:
        builder.emit(value.aux, 0)


def is_zero(value: Value) -> bool:
    """Whether a float or a vector is a constant with no bit set."""
    return value.op == op.BITS and not any(value.constant.data)


def _is_first_lane(builder: X86Builder, value: Value) -> bool:
    """Whether a vector is a scalar with junk above it."""
    if value.op != op.INSERT_ELEMENT:
        return False
    return builder.values[value.a].op == op.UNDEFINED and builder.values[value.c].imm == 0


def register(builder: X86Builder, id: i64) -> i64:
    """Return a register whose low bytes are a value, to be read by an instruction that states its own width."""
    value = builder.values[id]
    while True:
        is_cast = (
            value.op == op.BITCAST and builder.values[value.a].type.kind == value.type.kind == VECTOR_KIND
        )
        if is_cast or (value.op == op.TARGET_OPERATION and value.aux == sse.RESIZED):
            value = builder.values[value.a]
        elif _is_first_lane(builder, value) and value.type.element.kind == FLOAT_KIND:
            return builder.register(value.b)
        else:
            return builder.register(value.id)


def foldable_load(builder: X86Builder, opcode: i64, id: i64, size: i64) -> Value | None:
    """Return the load that an instruction, which reads so many bytes of a value, may do itself."""
    value = builder.values[id]
    while builder.is_private(value.id) and (value.op == op.BITCAST or _is_first_lane(builder, value)):
        value = builder.values[value.a if value.op == op.BITCAST else value.b]
    if opcode & (sse.NO_MEMORY | x86.REVERSED) or not builder.is_foldable_load(value.id):
        return None
    is_aligned = size < VECTOR_SIZE or value.imm >= VECTOR_SIZE or opcode & builder.vex != 0
    return value if is_aligned and value.type.bits >= 8 * size else None


def source(builder: X86Builder, opcode: i64, id: i64, size: i64) -> Operand:
    """Return a value as an instruction's `r/m` operand."""
    load = foldable_load(builder, opcode, id, size)
    return builder.operand(register(builder, id)) if load is None else builder.address(load.a)


def _bytes_read(opcode: i64, result: Type, operand: Type) -> i64:
    hint = opcode & sse.READS
    if hint >= sse.READS_HALF:
        return max(result.size, VECTOR_SIZE) >> 1 + (hint - sse.READS_HALF >> sse.READS_SHIFT)
    return bit((hint >> sse.READS_SHIFT) - 1) if hint else operand.size


def sized_opcode(builder: X86Builder, value: Value) -> i64:
    """Return an operation's opcode, with the bits that its types call for."""
    opcode = value.aux | x86.REX_W if value.type is I64 else value.aux
    if (
        max(value.type.size, builder.values[value.a].type.size) < WIDE_VECTOR_SIZE
        or opcode == sse.CLEAR_UPPER
    ):
        return opcode
    if not opcode & builder.vex or (opcode & sse.INTEGER and not builder.has_feature(features.AVX2)):
        raise unsupported("an operation on 256 bits that the function's target features do not allow")
    return opcode | x86.VEX_L


def select_operation(builder: X86Builder, value: Value) -> None:
    """Select a TARGET_OPERATION that has a result."""
    result = builder.result(value)
    if value.aux == sse.RESIZED:
        builder.copy(result, register(builder, value.a))
        return
    inner = builder.values[value.a]
    if value.aux == sse.CLEAR_UPPER and builder.is_private(value.a) and _clears_upper_half(inner):
        value = inner
    opcode = sized_opcode(builder, value)
    left, right = (i64(NONE), value.a) if value.b == NONE else (value.a, value.b)
    size = _bytes_read(opcode, value.type, builder.values[right].type)
    if opcode & sse.COMMUTES and _is_better_in_memory(builder, opcode, left, right, size):
        left, right = right, left
    first = i64(NONE) if left == NONE else register(builder, left)
    third = i64(NONE) if value.c == NONE else register(builder, value.c)
    emit_vector(builder, opcode, size, result, first, source(builder, opcode, right, size), value.imm, third)


def _clears_upper_half(value: Value) -> bool:
    """Whether a value is a plain instruction on integers, which under VEX clears the rest of its register."""
    return value.op == op.TARGET_OPERATION and value.aux & (x86.SSE | sse.INTEGER) == x86.SSE | sse.INTEGER


def _is_better_in_memory(builder: X86Builder, opcode: i64, id: i64, other: i64, size: i64) -> bool:
    if builder.values[id].op == op.BITS:
        return foldable_load(builder, opcode, other, size) is None
    return foldable_load(builder, opcode, id, size) is not None


def emit_vector(
    builder: X86Builder,
    opcode: i64,
    size: i64,
    result: i64,
    first: i64,
    rm: Operand,
    imm: i64 = 0,
    third: i64 = NONE,
) -> i64:
    """Emit an opcode of `sse`, as its hints say. `first` and `third` may be NONE."""
    instruction = builder.emit(opcode & sse.ENCODING, size)
    instruction.imm = imm
    is_tied = not opcode & builder.vex and (first != NONE or opcode & x86.HAS_DIGIT != 0)
    if third != NONE and not opcode & (sse.FOURTH | sse.IN_XMM0):
        builder.use(instruction, third, NO_ROLE)
        builder.use(instruction, first, A)
        is_tied = True
    elif first != NONE:
        builder.use(instruction, first, A | COMMUTES if opcode & sse.COMMUTES and rm.vreg != NONE else A)
    if opcode & x86.REVERSED or (is_tied and opcode & x86.HAS_DIGIT):
        builder.use(instruction, rm.vreg, A)
    else:
        builder.attach(instruction, rm, 0 if opcode & (sse.NO_MEMORY | x86.HAS_DIGIT) else FOLDS)
    if opcode & sse.FOURTH:
        builder.use(instruction, third, C)
    elif opcode & sse.IN_XMM0:
        instruction.kind = CONSTRAINED
        builder.use(instruction, third, fixed(XMM0))
    is_hinted = first != NONE or rm.vreg != NONE
    builder.define(instruction, result, DST | TIED if is_tied else DST | HINTED if is_hinted else DST)
    return result


def compare(builder: X86Builder, value: Value) -> i64:
    """Emit a TARGET_OPERATION that sets the flags, and return the condition under which its result is true."""
    opcode, first = sized_opcode(builder, value), register(builder, value.a)
    size = _bytes_read(opcode, value.type, builder.values[value.b].type)
    builder.effect(opcode & sse.ENCODING, size, first, source(builder, opcode, value.b, size))
    return value.imm
