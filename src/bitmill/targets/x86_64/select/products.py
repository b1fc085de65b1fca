"""Select multiplication and division. One instruction gives both halves, or a quotient and a remainder."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import operation_size
from bitmill.codegen.select.operand import Operand
from bitmill.codegen.select.patterns import defer_to_twin
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED
from bitmill.mir.operands import DST, A, fixed
from bitmill.support.bits import bit
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.registers import RAX, RDX
from bitmill.targets.x86_64.select.builder import X86Builder
from bitmill.targets.x86_64.select.conditions import multiply_wide
from bitmill.targets.x86_64.select.integer import select_commutative

_COUNTERPARTS: Final = {op.UDIV: op.UREM, op.UREM: op.UDIV, op.SDIV: op.SREM, op.SREM: op.SDIV}


def select_multiply(builder: X86Builder, value: Value) -> None:
    """Select a MUL."""
    factor, result = builder.values[value.b], builder.result(value)
    if builder.twins and value.id in builder.twins:
        high = builder.values[builder.twins[value.id]]
        _multiply_into_pair(builder, high, result, builder.result(high))
    elif factor.op == op.INTEGER:
        builder.multiply(result, builder.register(value.a), operation_size(value.type), factor.imm)
    else:
        select_commutative(builder, x86.IMUL, result, value)


def select_multiply_high(builder: X86Builder, value: Value) -> None:
    """Select a MUL_HIGH_SIGNED or MUL_HIGH_UNSIGNED."""
    if not defer_to_twin(builder, value, op.MUL):
        _multiply_into_pair(builder, value, NONE, builder.result(value))


def _multiply_into_pair(builder: X86Builder, value: Value, low: i64, high: i64) -> None:
    left, right = value.a, value.b
    if builder.values[right].op == op.INTEGER or builder.values[right].block == builder.block:
        left, right = right, left  # what goes in rax is lost, so it is best made just for that
    vreg = builder.register(left)
    if value.op == op.MUL_HIGH_UNSIGNED and builder.has_feature(features.BMI2):
        _multiply_into_any(builder, vreg, builder.source(right, 8), low, high)
        return
    opcode = x86.IMUL_WIDE if value.op == op.MUL_HIGH_SIGNED else x86.MUL_WIDE
    instruction = multiply_wide(builder, opcode, 8, vreg, builder.source(right, 8))
    builder.define(instruction, high, fixed(RDX))
    if low != NONE:
        builder.define(instruction, low, fixed(RAX))


def _multiply_into_any(builder: X86Builder, left: i64, right: Operand, low: i64, high: i64) -> None:
    """`mulx` overwrites neither factor, and keeps the flags."""
    instruction = builder.emit(x86.MULX, 8)
    instruction.kind = CONSTRAINED
    builder.use(instruction, left, fixed(RDX))
    builder.attach(instruction, right)
    builder.define(instruction, builder.temporary(8) if low == NONE else low, A)
    builder.define(instruction, high, DST)


def select_divide(builder: X86Builder, value: Value) -> None:
    """Select a division or remainder."""
    is_quotient = value.op == op.UDIV or value.op == op.SDIV
    twin: i64 = builder.twins.get(value.id, NONE)
    if twin == NONE and defer_to_twin(builder, value, _COUNTERPARTS[value.op]):
        return
    size = value.type.size
    dividend, divisor = builder.register(value.a), builder.source(value.b, size)
    instruction = builder.emit(
        x86.DIVIDE_SIGNED if value.op == op.SDIV or value.op == op.SREM else x86.DIVIDE, size
    )
    instruction.kind = CONSTRAINED
    instruction.clobbers = bit(RAX) | bit(RDX)
    builder.use(instruction, dividend, fixed(RAX))
    builder.attach(instruction, divisor)
    builder.define(instruction, builder.result(value), fixed(RAX if is_quotient else RDX))
    if twin != NONE:
        builder.define(instruction, builder.result(builder.values[twin]), fixed(RDX if is_quotient else RAX))
