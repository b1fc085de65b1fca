"""Select integer sums, products, quotients and addresses."""

from mypy_extensions import i64

from bitmill.codegen.select.builder import SYMBOL_OFFSET_BITS, is_fixed_object, operation_size
from bitmill.codegen.select.patterns import is_integer
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.support.bits import exponent_of, fits_signed, lowest
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.immediates import SUM_BITS
from bitmill.targets.aarch64.select.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.select.flags import is_test, set_flags
from bitmill.targets.aarch64.select.operands import (
    add_index,
    is_rich_summand,
    negate,
    summand,
    word_extension,
)


def select_add(builder: AArch64Builder, value: Value) -> None:
    """Select an ADD."""
    size, result = operation_size(value.type), builder.result(value)
    left, right = value.a, value.b
    if builder.values[right].op == op.INTEGER:
        builder.add_constant(size, result, builder.register(left), builder.values[right].imm)
        return
    if _is_product(builder, left) or _is_counted_test(builder, left):
        left, right = right, left
    if _is_product(builder, right):
        _multiply(builder, result, builder.values[right], builder.register(left), 0)
    elif _is_counted_test(builder, right):
        _add_test(builder, size, result, left, builder.values[right].a)
    else:
        if is_rich_summand(builder, left):
            left, right = right, left
        vreg = builder.register(left)
        second, modifier = summand(builder, right)
        builder.compute(a64.ADD, size, result, vreg, second, modifier)


def _add_test(builder: AArch64Builder, size: i64, result: i64, id: i64, test: i64) -> None:
    condition = set_flags(builder, test)
    if condition == a64.HS:
        _with_carry(builder, op.ADD, size, result, id)
    else:
        vreg = builder.register(id)
        builder.compute(a64.CSINC, size, result, vreg, vreg, (condition ^ 1) << a64.CONDITION_SHIFT)


def _subtract_test(builder: AArch64Builder, size: i64, result: i64, id: i64, test: i64) -> None:
    condition = set_flags(builder, test)
    if condition == a64.LO:
        _with_carry(builder, op.SUB, size, result, id)
    else:
        fields = (condition ^ 1) << a64.CONDITION_SHIFT
        bit = builder.compute(a64.CSINC, size, builder.temporary(size), ZERO, ZERO, fields)
        builder.compute(a64.SUB, size, result, builder.register_or_zero(id), bit)


def _with_carry(builder: AArch64Builder, code: i64, size: i64, result: i64, id: i64) -> None:
    """Add the carry to a value, or subtract the borrow, within the ADD or SUB that makes it if there is one."""
    opcode, value = a64.ADC if code == op.ADD else a64.SBC, builder.values[id]
    if value.op == code and builder.is_private(id):
        builder.compute(
            opcode, size, result, builder.register_or_zero(value.a), builder.register_or_zero(value.b)
        )
    else:
        builder.compute(opcode, size, result, builder.register_or_zero(id), ZERO)


def _is_counted_test(builder: AArch64Builder, id: i64) -> bool:
    value = builder.values[id]
    return value.op == op.ZEXT and builder.is_private(id) and is_test(builder, value.a)


def _is_product(builder: AArch64Builder, id: i64) -> bool:
    value = builder.values[id]
    if value.op != op.MUL or not builder.is_private(id):
        return False
    factor = builder.values[value.b]
    return factor.op != op.INTEGER or factor.imm < 2 or exponent_of(factor.imm - 1) == NONE


def select_subtract(builder: AArch64Builder, value: Value) -> None:
    """Select a SUB."""
    size, result, right = operation_size(value.type), builder.result(value), builder.values[value.b]
    if _is_product(builder, value.b):
        _multiply(builder, result, right, builder.register_or_zero(value.a), a64.SUBTRACTS_PRODUCT)
    elif _is_counted_test(builder, value.b):
        _subtract_test(builder, size, result, value.a, right.a)
    elif is_integer(builder, value.a, 0):
        negate(builder, size, result, value.b)
    elif right.op == op.INTEGER and fits_signed(right.imm, 31):
        builder.add_constant(size, result, builder.register(value.a), -right.imm)
    else:
        vreg = builder.register(value.a)
        second, modifier = summand(builder, value.b)
        builder.compute(a64.SUB, size, result, vreg, second, modifier)


def select_address(builder: AArch64Builder, value: Value) -> None:
    """Select an ADDRESS as a value."""
    result = builder.result(value)
    if value.b == NONE:
        builder.add_constant(8, result, builder.register(value.a), value.imm)
        if _replaces_base(builder, value):
            builder.candidates.push(builder.anchor.previous.number)
    elif value.imm == 0:
        add_index(builder, result, builder.register(value.a), value)
    elif is_fixed_object(builder.values[value.a]) and fits_signed(value.imm, SYMBOL_OFFSET_BITS):
        add_index(builder, result, builder.slot_address(builder.slot(value.a), value.imm), value)
    else:
        indexed = add_index(builder, builder.temporary(8), builder.register(value.a), value)
        builder.add_constant(8, result, indexed, value.imm)


def _replaces_base(builder: AArch64Builder, address: Value) -> bool:
    """Whether the pointer that an ADDRESS steps from is likely to die within the block."""
    base = builder.values[address.a]
    if not fits_signed(address.imm, SUM_BITS) or base.is_constant() or base.op == op.ALLOCA:
        return False
    if base.op == op.PHI and address.phi_uses:
        return True
    return base.uses <= 2 and base.block == builder.block


def select_multiply(builder: AArch64Builder, value: Value) -> None:
    """Select a MUL, by shifts and a sum where two instructions do."""
    size, result, constant = operation_size(value.type), builder.result(value), builder.values[value.b]
    factor = constant.imm if constant.op == op.INTEGER and fits_signed(constant.imm, 31) else i64(0)
    zeros = lowest(factor) if factor else i64(0)
    exponent = exponent_of(abs((factor >> zeros) - 1))
    if factor == 0 or exponent == NONE or (zeros and word_extension(builder, value.a) != NONE):
        _multiply(builder, result, value, ZERO, 0)
        return
    vreg, odd = builder.register(value.a), builder.temporary(size) if zeros else result
    builder.compute(
        a64.ADD if factor > 0 else a64.SUB, size, odd, vreg, vreg, exponent << a64.IMMEDIATE_SHIFT
    )
    if zeros:
        builder.deposit(False, size, result, odd, zeros, 8 * size)


def _multiply(builder: AArch64Builder, result: i64, product: Value, addend: i64, fields: i64) -> None:
    left, right, size = product.a, product.b, operation_size(product.type)
    if word_extension(builder, left) == NONE:
        left, right = right, left
    extension = word_extension(builder, left)
    if size == 8 and extension != NONE and _fits_word(builder, right, extension):
        opcode = a64.SMADDL if extension == a64.SXTW else a64.UMADDL
        left = builder.values[left].a
        if word_extension(builder, right) != NONE:
            right = builder.values[right].a
    else:
        opcode, left, right = a64.MADD, product.a, product.b
    builder.compute(opcode, size, result, builder.register(left), builder.register(right), fields, addend)


def _fits_word(builder: AArch64Builder, id: i64, extension: i64) -> bool:
    """Whether a 64-bit value is its own low half, extended in this way."""
    value = builder.values[id]
    if value.op == op.INTEGER:
        return fits_signed(value.imm, 32) if extension == a64.SXTW else value.imm >> 32 == 0
    if word_extension(builder, id) == extension:
        return True
    return value.op == (op.SEXT if extension == a64.SXTW else op.ZEXT)


def select_multiply_high(builder: AArch64Builder, value: Value) -> None:
    """Select a MUL_HIGH_SIGNED or MUL_HIGH_UNSIGNED."""
    opcode = a64.SMULH if value.op == op.MUL_HIGH_SIGNED else a64.UMULH
    builder.compute(opcode, 8, builder.result(value), builder.register(value.a), builder.register(value.b))


def select_divide(builder: AArch64Builder, value: Value) -> None:
    """Select a division or remainder."""
    size, result = value.type.size, builder.result(value)
    dividend, divisor = builder.register(value.a), builder.register(value.b)
    opcode = a64.SDIV if value.op == op.SDIV or value.op == op.SREM else a64.UDIV
    if value.op == op.UDIV or value.op == op.SDIV:
        builder.compute(opcode, size, result, dividend, divisor)
    else:
        quotient = builder.compute(opcode, size, builder.temporary(size), dividend, divisor)
        builder.compute(a64.MADD, size, result, quotient, divisor, a64.SUBTRACTS_PRODUCT, dividend)
