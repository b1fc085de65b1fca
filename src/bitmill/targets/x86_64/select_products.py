"""Select multiplication and division. One instruction gives both halves, or a quotient and a remainder."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.machine import CONSTRAINED, fixed
from bitmill.codegen.select.builder import operation_size
from bitmill.codegen.select.patterns import defer_to_twin
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.support.bits import bit
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.builder import X86Builder
from bitmill.targets.x86_64.registers import RAX, RDX
from bitmill.targets.x86_64.select_flags import multiply_wide
from bitmill.targets.x86_64.select_integer import select_commutative

_TO_REMAINDER: Final = op.UREM - op.UDIV


def select_multiply(builder: X86Builder, identity: i64, value: Value) -> None:
    """Select a MUL."""
    factor, result = builder.values[value.b], builder.result(identity)
    if builder.twins and identity in builder.twins:
        high: i64 = builder.twins[identity]
        _multiply_into_pair(builder, builder.values[high], result, builder.result(high))
    elif factor.op == op.INTEGER:
        builder.multiply(result, builder.register(value.a), operation_size(value.type), factor.imm)
    else:
        select_commutative(builder, x86.IMUL, result, value)


def select_multiply_high(builder: X86Builder, identity: i64, value: Value) -> None:
    """Select a MUL_HIGH_SIGNED or MUL_HIGH_UNSIGNED."""
    if not defer_to_twin(builder, identity, value, op.MUL):
        _multiply_into_pair(builder, value, NONE, builder.result(identity))


def _multiply_into_pair(builder: X86Builder, value: Value, low: i64, high: i64) -> None:
    left, right = value.a, value.b
    if builder.values[right].op == op.INTEGER or builder.usage.block[right] == builder.source_block:
        left, right = right, left  # what goes in rax is lost, so it is best made just for that
    opcode = x86.IMUL_WIDE if value.op == op.MUL_HIGH_SIGNED else x86.MUL_WIDE
    variable = builder.register(left)
    instruction = multiply_wide(builder, opcode, 8, variable, builder.source(right, 8))
    builder.define(instruction, high, fixed(RDX))
    if low != NONE:
        builder.define(instruction, low, fixed(RAX))


def select_divide(builder: X86Builder, identity: i64, value: Value) -> None:
    """Select a division or remainder."""
    is_quotient = value.op <= op.SDIV
    twin: i64 = builder.twins.get(identity, NONE)
    counterpart = value.op + _TO_REMAINDER if is_quotient else value.op - _TO_REMAINDER
    if twin == NONE and defer_to_twin(builder, identity, value, counterpart):
        return
    size = value.type.size
    dividend, divisor = builder.register(value.a), builder.source(value.b, size)
    instruction = builder.emit(x86.DIVIDE, size)
    instruction.imm = 1 if value.op == op.SDIV or value.op == op.SREM else 0
    instruction.care = CONSTRAINED
    instruction.clobbers = bit(RAX) | bit(RDX)
    builder.use(instruction, dividend, fixed(RAX))
    builder.attach(instruction, divisor)
    builder.define(instruction, builder.result(identity), fixed(RAX if is_quotient else RDX))
    if twin != NONE:
        builder.define(instruction, builder.result(twin), fixed(RDX if is_quotient else RAX))
