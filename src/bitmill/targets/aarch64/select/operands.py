"""Match the operands that instructions shift and extend for nothing."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.patterns import inverse_of, is_integer
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.support.bits import exponent_of, fits_signed, lowest
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.select.builder import ZERO, AArch64Builder

_LONGEST_EXTENDED_SHIFT: Final = 4


def is_absorbable(builder: AArch64Builder, value: Value) -> bool:
    """Whether to redo a cheap value inside its user: that must not keep its input live across blocks."""
    return value.block == builder.block or value.uses == 1


def extension_of(builder: AArch64Builder, id: i64) -> i64:
    """Return UXTB or the like if a value extends its operand `a`, and doing so apart costs an instruction."""
    value = builder.values[id]
    if value.op == op.AND:
        mask = builder.values[value.b]
        if mask.op != op.INTEGER or not (mask.imm == 0xFF or mask.imm == 0xFFFF or mask.imm == a64.WORD_BITS):
            return NONE
        return (
            lowest(lowest(mask.imm + 1) >> 3) << a64.EXTENSION_SHIFT
            if is_absorbable(builder, value)
            else i64(NONE)
        )
    if value.op != op.SEXT and value.op != op.ZEXT:
        return NONE
    source = builder.values[value.a].type
    is_free = builder.is_lone_load(value.a) if value.op == op.SEXT else builder.is_zero_extended(value.a)
    if is_free or source.bits == 1 or not is_absorbable(builder, value):
        return NONE
    return lowest(source.size) << a64.EXTENSION_SHIFT | (a64.SIGNED if value.op == op.SEXT else 0)


def shift_of(builder: AArch64Builder, id: i64) -> i64:
    """Return the fields for a value that shifts or rotates its operand `a` by a constant, or NONE."""
    value = builder.values[id]
    code = value.op
    if code not in (op.SHL, op.LSHR, op.ASHR, op.ROTATE_LEFT, op.ROTATE_RIGHT):
        return NONE
    count, bits = builder.values[value.b], value.type.bits
    if count.op != op.INTEGER or not builder.is_private(id):
        return NONE
    amount = ((-count.imm if code == op.ROTATE_LEFT else count.imm) & (bits - 1)) << a64.IMMEDIATE_SHIFT
    if code == op.SHL:
        return a64.LSL | amount
    if code == op.LSHR:
        return a64.LSR | amount if bits >= 32 or builder.is_zero_extended(value.a) else i64(NONE)
    if bits < 32:
        return NONE
    return (a64.ASR if code == op.ASHR else a64.ROR) | amount


def is_rich_summand(builder: AArch64Builder, id: i64) -> bool:
    """Whether a sum absorbs an instruction by having this value second."""
    shift = shift_of(builder, id)
    return (shift != NONE and shift < a64.ROR) or extension_of(builder, id) != NONE


def summand(builder: AArch64Builder, id: i64, may_extend: bool = True) -> tuple[i64, i64]:
    """Return the second register of a sum, a difference or a comparison, and the fields that modify it."""
    shift = shift_of(builder, id)
    if shift == NONE or shift >= a64.ROR:
        return _shifted_left(builder, id, 0, may_extend)
    source = builder.values[id].a
    if shift < a64.LSR:
        return _shifted_left(builder, source, shift >> a64.IMMEDIATE_SHIFT, may_extend)
    return builder.register(source), shift


def _shifted_left(builder: AArch64Builder, id: i64, amount: i64, may_extend: bool) -> tuple[i64, i64]:
    extension = extension_of(builder, id) if may_extend and amount <= _LONGEST_EXTENDED_SHIFT else i64(NONE)
    if extension == NONE:
        return builder.register(id), amount << a64.IMMEDIATE_SHIFT
    vreg = builder.register(builder.values[id].a)
    return vreg, a64.EXTENDED | extension | amount << a64.IMMEDIATE_SHIFT


def is_rich_mask(builder: AArch64Builder, id: i64) -> bool:
    """Whether a logical instruction absorbs another by having this value second."""
    return shift_of(builder, id) != NONE or inverse_of(builder, id) != NONE


def mask_operand(builder: AArch64Builder, id: i64) -> tuple[i64, i64]:
    """Return the second register of a logical instruction, and the fields that modify it."""
    modifier: i64 = 0
    if inverse_of(builder, id) != NONE:
        id, modifier = builder.values[id].a, a64.INVERTED
    shift = shift_of(builder, id)
    if shift != NONE:
        id, modifier = builder.values[id].a, modifier | shift
    return builder.register(id), modifier


def word_extension(builder: AArch64Builder, id: i64) -> i64:
    """Return UXTW or SXTW if a value is such an extension that is worth absorbing, else NONE."""
    extension = extension_of(builder, id)
    return extension if extension == a64.UXTW or extension == a64.SXTW else i64(NONE)


def scaled_index(builder: AArch64Builder, address: Value) -> tuple[i64, i64]:
    """Return an ADDRESS's index and scale, with any shift of the index moved into the scale."""
    index = builder.values[address.b]
    if index.op == op.SHL and index.type.size == 8 and address.aux == 1 and is_absorbable(builder, index):
        count = builder.values[index.b]
        if count.op == op.INTEGER and count.imm < 32:
            return index.a, 1 << count.imm
    return address.b, address.aux


def add_index(builder: AArch64Builder, result: i64, base: i64, address: Value) -> i64:
    """Emit the sum of a virtual register and an ADDRESS's scaled index."""
    index, scale = scaled_index(builder, address)
    opcode, value = a64.ADD, builder.values[index]
    if value.op == op.SUB and is_integer(builder, value.a, 0) and builder.is_private(index):
        opcode, index = a64.SUB, value.b
    exponent = exponent_of(scale)
    if exponent != NONE:
        second, modifier = (
            summand(builder, index) if exponent == 0 else _shifted_left(builder, index, exponent, True)
        )
        return builder.compute(opcode, 8, result, base, second, modifier)
    fields = a64.SUBTRACTS_PRODUCT if opcode == a64.SUB else 0
    extension = word_extension(builder, index) if fits_signed(scale, 32) else i64(NONE)
    zeros = lowest(scale)
    if extension == NONE and scale > 0 and exponent_of((scale >> zeros) - 1) != NONE:  # 24 is (2 + 1) * 8
        vreg, amount = builder.register(index), exponent_of((scale >> zeros) - 1) << a64.IMMEDIATE_SHIFT
        odd = builder.compute(a64.ADD, 8, builder.temporary(8), vreg, vreg, amount)
        return builder.compute(opcode, 8, result, base, odd, zeros << a64.IMMEDIATE_SHIFT)
    if extension == NONE:
        return builder.compute(
            a64.MADD, 8, result, builder.register(index), builder.integer(scale, 8), fields, base
        )
    opcode = a64.SMADDL if extension == a64.SXTW else a64.UMADDL
    vreg = builder.register(builder.values[index].a)
    return builder.compute(opcode, 8, result, vreg, builder.integer(scale, 4), fields, base)


def negate(builder: AArch64Builder, size: i64, result: i64, id: i64) -> i64:
    """Emit the negative of a value."""
    second, modifier = summand(builder, id, False)
    return builder.compute(a64.SUB, size, result, ZERO, second, modifier)
