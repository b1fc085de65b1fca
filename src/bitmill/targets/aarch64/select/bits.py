"""Select logic, shifts, extensions and bit counts, as bit-field instructions where those do more at once."""

from mypy_extensions import i64

from bitmill.codegen.select.builder import operation_size
from bitmill.codegen.select.patterns import shift_count
from bitmill.ir import opcodes as op
from bitmill.ir.types import I1
from bitmill.ir.values import Value
from bitmill.mir.operands import DST, NO_ROLE, TIED, A
from bitmill.support.bits import lowest
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.immediates import bit_field, logical_immediate, low_bits, run_length
from bitmill.targets.aarch64.select.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.select.flags import choose, is_compound_test, is_test, select_boolean
from bitmill.targets.aarch64.select.integer import select_add
from bitmill.targets.aarch64.select.operands import is_absorbable, is_rich_mask, is_rich_summand, mask_operand


def _constant_count(builder: AArch64Builder, id: i64, code: i64) -> i64:
    """Return the count if a value is this shift by a constant and has no other use, else NONE."""
    value = builder.values[id]
    if value.op != code or builder.values[value.b].op != op.INTEGER or not builder.is_private(id):
        return NONE
    return builder.values[value.b].imm


def _mask_of(builder: AArch64Builder, value: Value) -> i64:
    """Return the bits that an AND with a constant keeps, or 0 for any other value."""
    if value.op != op.AND or builder.values[value.b].op != op.INTEGER:
        return 0
    return builder.values[value.b].imm & low_bits(value.type.bits)


def _low_field(builder: AArch64Builder, id: i64) -> i64:
    """Return n if a value is an instruction that extends the low n bits of its operand `a`, else NONE."""
    value = builder.values[id]
    if value.op == op.AND:
        mask = _mask_of(builder, value)
        return run_length(mask) if mask & 1 else i64(NONE)
    if value.op == op.SEXT and not builder.is_lone_load(value.a):
        return builder.values[value.a].type.bits
    if value.op == op.ZEXT and not builder.is_zero_extended(value.a):
        return builder.values[value.a].type.bits
    return NONE


def _extend_field(builder: AArch64Builder, signed: bool, size: i64, result: i64, id: i64, width: i64) -> None:
    """Emit the low bits of a value, taking them straight from the input of a shift that made it."""
    source, value = id, builder.values[id]
    if value.op == op.TRUNC and value.type is not I1 and builder.is_private(id):
        source = value.a
    start = max(_constant_count(builder, source, op.LSHR), _constant_count(builder, source, op.ASHR))
    shift = builder.values[source]
    if start != NONE and start + width <= shift.type.bits and not (signed and start + width > 8 * size):
        id = shift.a
    else:
        start = 0
    if not signed:
        size = 8 if start + width > 32 else 4
    if not signed and start == 0 and width == 32:
        builder.compute(a64.ORR, 4, result, ZERO, builder.register(id))
    elif not signed and start == 0:
        builder.mask(size, result, builder.register(id), low_bits(width))
    else:
        builder.extract(signed, size, result, builder.register(id), start, width)


def select_extension(builder: AArch64Builder, value: Value) -> None:
    """Select a ZEXT that takes work, a SEXT, or a TRUNC to one bit."""
    size, result, signed = operation_size(value.type), builder.result(value), value.op == op.SEXT
    if value.op == op.TRUNC:
        _extend_field(builder, False, 4, result, value.a, 1)
    elif signed and builder.is_lone_load(value.a) and builder.values[value.a].vreg == NONE:
        load = builder.values[value.a]
        load.vreg, load.is_wanted = result, True
        builder.extend_load(load.id, a64.LOAD_SIGNED_64 if size == 8 else a64.LOAD_SIGNED_32)
    elif signed and is_test(builder, value.a):
        choose(builder, a64.CSINV, size, result, value.a, 1, ZERO, ZERO)
    else:
        _extend_field(builder, signed, size, result, value.a, builder.values[value.a].type.bits)


def select_logic(builder: AArch64Builder, value: Value) -> None:
    """Select an AND, OR or XOR."""
    size, result = operation_size(value.type), builder.result(value)
    left, right = value.a, value.b
    if value.type is I1 and is_compound_test(builder, value):
        select_boolean(builder, value)
    elif builder.values[right].op == op.INTEGER:
        _with_constant(builder, size, result, value)
    elif value.op == op.OR and (_join(builder, result, left, right) or _join(builder, result, right, left)):
        return
    elif value.op == op.OR and value.flags & op.DISJOINT and _is_better_as_sum(builder, value):
        select_add(builder, value)
    else:
        if is_rich_mask(builder, left):
            left, right = right, left
        vreg = builder.register(left)
        second, modifier = mask_operand(builder, right)
        opcode = a64.AND if value.op == op.AND else a64.ORR if value.op == op.OR else a64.EOR
        builder.compute(opcode, size, result, vreg, second, modifier)


def _is_better_as_sum(builder: AArch64Builder, value: Value) -> bool:
    return value.type is not I1 and (is_rich_summand(builder, value.a) or is_rich_summand(builder, value.b))


def _with_constant(builder: AArch64Builder, size: i64, result: i64, value: Value) -> None:
    constant, bits = builder.values[value.b].imm, value.type.bits
    if value.op == op.AND:
        _select_mask(builder, size, result, value)
        return
    if value.op == op.XOR and constant == -1:
        second, modifier = mask_operand(builder, value.a)
        builder.compute(a64.ORR, size, result, ZERO, second, modifier ^ a64.INVERTED)
        return
    vreg, fields = builder.register(value.a), logical_immediate(constant, size)
    if fields != NONE:
        builder.compute(
            a64.ORR_IMMEDIATE if value.op == op.OR else a64.EOR_IMMEDIATE,
            size,
            result,
            vreg,
            NONE,
            fields,
        )
    elif value.op == op.OR and value.flags & op.DISJOINT and bits > 1:
        builder.add_constant(size, result, vreg, constant)
    else:
        builder.compute(
            a64.ORR if value.op == op.OR else a64.EOR, size, result, vreg, builder.integer(constant, size)
        )


def _select_mask(builder: AArch64Builder, size: i64, result: i64, value: Value) -> None:
    mask = _mask_of(builder, value)
    width = run_length(mask)
    if width != NONE and mask & 1:
        _extend_field(builder, False, size, result, value.a, width)
    elif width != NONE and _constant_count(builder, value.a, op.SHL) == lowest(mask):
        builder.deposit(False, size, result, builder.register(builder.values[value.a].a), lowest(mask), width)
    else:
        if value.type.bits < 32 and logical_immediate(mask, 4) == NONE and builder.is_zero_extended(value.a):
            mask |= ~low_bits(value.type.bits)  # which may make it one run, and changes nothing
        builder.mask(size, result, builder.register(value.a), mask)


def _join(builder: AArch64Builder, result: i64, upper: i64, lower: i64) -> bool:
    """Select an OR of two parts that fit together as one instruction, if there is one."""
    raised, lowered = _constant_count(builder, upper, op.SHL), _constant_count(builder, lower, op.LSHR)
    type = builder.values[upper].type
    if raised <= 0 or raised + lowered != type.bits or type.bits < 32:
        return _insert(builder, result, upper, lower)
    high, low = builder.register(builder.values[upper].a), builder.register(builder.values[lower].a)
    builder.compute(a64.EXTR, type.size, result, high, low, lowered << a64.IMMEDIATE_SHIFT)
    return True


def _insert(builder: AArch64Builder, result: i64, kept: i64, field: i64) -> bool:
    """Select `x & ~hole | field` as one instruction, if the field fills the hole exactly."""
    holed = builder.values[kept]
    if holed.op != op.AND or not builder.is_private(kept):
        return False
    hole = ~_mask_of(builder, holed) & low_bits(holed.type.bits)
    width = run_length(hole)
    source = i64(NONE) if width == NONE else _field_source(builder, field, hole)
    if source == NONE:
        return False
    size, target, bits = operation_size(holed.type), builder.register(holed.a), builder.register(source)
    instruction = builder.emit(a64.BFM, size)
    instruction.variant = bit_field(-lowest(hole) & (8 * size - 1), width - 1)
    builder.use(instruction, target, NO_ROLE)
    builder.use(instruction, bits, A)
    builder.define(instruction, result, DST | TIED)
    return True


def _field_source(builder: AArch64Builder, id: i64, hole: i64) -> i64:
    """Return the value whose low bits a field holds in the place of `hole`, with zeros elsewhere, or NONE."""
    value, start = builder.values[id], lowest(hole)
    if _mask_of(builder, value) == hole:
        if start == 0:
            return value.a
        return builder.values[value.a].a if _constant_count(builder, value.a, op.SHL) == start else i64(NONE)
    if start:
        if _constant_count(builder, id, op.SHL) != start:
            return NONE
        value = builder.values[value.a]
    if value.op == op.ZEXT and low_bits(builder.values[value.a].type.bits) == hole >> start:
        return value.a
    return value.a if _mask_of(builder, value) == hole >> start else i64(NONE)


def select_shift(builder: AArch64Builder, value: Value) -> None:
    """Select a shift or rotation."""
    size, result, code = operation_size(value.type), builder.result(value), value.op
    count = builder.values[value.b]
    if count.op != op.INTEGER:
        _shift_by_register(builder, size, result, value)
    elif code == op.SHL:
        width = _low_field(builder, value.a) if is_absorbable(builder, builder.values[value.a]) else i64(NONE)
        if width == NONE:
            builder.deposit(False, size, result, builder.register(value.a), count.imm, 8 * size)
        else:
            field = builder.values[value.a]
            builder.deposit(field.op == op.SEXT, size, result, builder.register(field.a), count.imm, width)
    elif code == op.LSHR or code == op.ASHR:
        _shift_right(builder, size, result, value, count.imm)
    else:
        vreg = builder.register(value.a)
        amount = (-count.imm if code == op.ROTATE_LEFT else count.imm) & (8 * size - 1)
        builder.compute(a64.EXTR, size, result, vreg, vreg, amount << a64.IMMEDIATE_SHIFT)


def _shift_right(builder: AArch64Builder, size: i64, result: i64, value: Value, count: i64) -> None:
    signed, bits, source = value.op == op.ASHR, value.type.bits, builder.values[value.a]
    raised = _constant_count(builder, value.a, op.SHL)
    if raised > count:
        builder.deposit(signed, size, result, builder.register(source.a), raised - count, bits - raised)
    elif raised != NONE:
        builder.extract(signed, size, result, builder.register(source.a), count - raised, bits - count)
    elif (
        (source.op == op.SEXT) == signed
        and count < _low_field(builder, value.a)
        and builder.is_private(value.a)
    ):
        width = _low_field(builder, value.a) - count
        builder.extract(signed, size, result, builder.register(source.a), count, width)
    else:
        builder.extract(signed, size, result, builder.register(value.a), count, bits - count)


def _shift_by_register(builder: AArch64Builder, size: i64, result: i64, value: Value) -> None:
    code, amount = value.op, _count(builder, value)
    if value.type.bits < 32 and code != op.SHL:
        vreg = builder.extended(value.a, code == op.ASHR)
    else:
        vreg = builder.register(value.a)
    if code == op.ROTATE_LEFT:
        amount = builder.compute(a64.SUB, 4, builder.temporary(4), ZERO, amount)
    if code == op.SHL or code == op.LSHR:
        opcode = a64.LSLV if code == op.SHL else a64.LSRV
    else:
        opcode = a64.ASRV if code == op.ASHR else a64.RORV
    builder.compute(opcode, size, result, vreg, amount)


def _count(builder: AArch64Builder, shift: Value) -> i64:
    """Return a register whose low bits are a count. That of `31 - n` is `~n`, and that of `32 - n` is `-n`."""
    count, counted = builder.values[shift.b], 8 * operation_size(shift.type) - 1
    if count.op == op.SUB and builder.is_private(shift.b) and builder.values[count.a].op == op.INTEGER:
        minuend = builder.values[count.a].imm & counted
        if minuend == 0 or minuend == counted:
            opcode, fields = (a64.ORR, a64.INVERTED) if minuend else (a64.SUB, 0)
            return builder.compute(opcode, 4, builder.temporary(4), ZERO, builder.register(count.b), fields)
    return shift_count(builder, shift)


def select_bit_order(builder: AArch64Builder, value: Value) -> None:
    """Select a BYTE_SWAP, BIT_REVERSE, LEADING_ZEROS or TRAILING_ZEROS."""
    size, vreg = value.type.size, builder.register(value.a)
    if value.op == op.TRAILING_ZEROS:
        vreg = builder.compute(a64.RBIT, size, builder.temporary(size), vreg)
    if value.op == op.BYTE_SWAP:
        opcode = a64.REV_64 if size == 8 else a64.REV_32
    else:
        opcode = a64.RBIT if value.op == op.BIT_REVERSE else a64.CLZ
    builder.compute(opcode, size, builder.result(value), vreg)
