"""Select conditional branches, on a register or one of its bits where that saves a comparison."""

from mypy_extensions import i64

from bitmill.codegen.select.builder import operation_size
from bitmill.codegen.select.patterns import single_bit_position
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.mir.operands import A
from bitmill.support.bits import exponent_of
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.immediates import low_bits, tested_bit
from bitmill.targets.aarch64.select.builder import AArch64Builder
from bitmill.targets.aarch64.select.flags import integer_condition, is_lone_mask, lowest_bit, set_flags


def _branch_on_register(
    builder: AArch64Builder, opcode: i64, size: i64, vreg: i64, condition: i64, bit: i64 = 0
) -> None:
    """Emit a CBZ or a TBZ, which branches on zero if the condition is EQ and otherwise if it is NE."""
    instruction = builder.emit(opcode, size)
    instruction.variant = tested_bit(bit) | (a64.IF_NOT_ZERO if condition == a64.NE else 0)
    builder.use(instruction, vreg, A)


def branch_on_bit(builder: AArch64Builder, size: i64, bits: i64, position: i64, condition: i64) -> None:
    """Branch on the bit of one register that another names."""
    shifted = builder.compute(a64.LSRV, size, builder.temporary(size), bits, position)
    _branch_on_register(builder, a64.TBZ, size, shifted, condition)


def branch_on_flags(builder: AArch64Builder, condition: i64) -> None:
    """Emit a conditional branch."""
    builder.emit(a64.B_COND, 0).condition = condition


def select_branch(builder: AArch64Builder, id: i64) -> None:
    """Branch on an i1 value, without the flags where that is possible."""
    value = builder.values[id]
    if value.op == op.ICMP and _branch_on_operand(builder, value):
        return
    is_local = value.block == builder.block
    if value.op == op.ICMP or value.op == op.FCMP or (value.op == op.OVERFLOWS and is_local):
        branch_on_flags(builder, set_flags(builder, id))
    else:
        vreg = lowest_bit(builder, id)
        _branch_on_register(builder, a64.TBZ, 4, vreg, a64.NE)


def _branch_on_operand(builder: AArch64Builder, test: Value) -> bool:
    left, right, predicate = builder.values[test.a], builder.values[test.b], test.imm
    size, bits = operation_size(left.type), left.type.bits
    if right.op != op.INTEGER:
        return False
    if (predicate == op.SLT and right.imm == 0) or (predicate == op.SGT and right.imm == -1):
        condition = a64.NE if predicate == op.SLT else a64.EQ
        _branch_on_register(builder, a64.TBZ, size, builder.register(test.a), condition, bits - 1)
        return True
    if predicate > op.NE or right.imm != 0:
        return False
    if is_lone_mask(builder, test.a):
        return _branch_on_single_bit(builder, left, integer_condition(predicate))
    if bits < 32 and not builder.is_zero_extended(test.a):
        return False
    _branch_on_register(builder, a64.CBZ, size, builder.register(test.a), integer_condition(predicate))
    return True


def _branch_on_single_bit(builder: AArch64Builder, masked: Value, condition: i64) -> bool:
    size, mask = operation_size(masked.type), builder.values[masked.b]
    if mask.op == op.INTEGER:
        position = exponent_of(mask.imm & low_bits(masked.type.bits))
        if position != NONE:
            _branch_on_register(builder, a64.TBZ, size, builder.register(masked.a), condition, position)
        return position != NONE
    other, position = masked.b, single_bit_position(builder, masked.a)
    if position == NONE:
        other, position = masked.a, single_bit_position(builder, masked.b)
    if position != NONE:
        branch_on_bit(builder, size, builder.register(other), builder.register(position), condition)
    return position != NONE
