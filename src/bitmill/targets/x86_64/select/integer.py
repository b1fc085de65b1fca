"""Select sums, logic, shifts, bit counts and extensions."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import operation_size
from bitmill.codegen.select.operand import Operand
from bitmill.codegen.select.patterns import borrow_of, inverse_of, is_integer, shift_count
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED
from bitmill.mir.operands import COMMUTES, DST, HINTED, TIED, A, fixed
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import by_immediate, with_immediate
from bitmill.targets.x86_64.registers import RCX
from bitmill.targets.x86_64.select.builder import X86Builder
from bitmill.targets.x86_64.select.conditions import move_if, set_flags

_LOW_DWORD: Final = 0xFFFFFFFF


def arithmetic_opcode(code: i64) -> i64:
    """Return the instruction for ADD, SUB, AND, OR or XOR, or NONE for any other operation."""
    if code == op.ADD:
        return x86.ADD
    if code == op.SUB:
        return x86.SUB
    if code == op.AND:
        return x86.AND
    if code == op.OR:
        return x86.OR
    return x86.XOR if code == op.XOR else NONE


def select_add(builder: X86Builder, value: Value) -> None:
    """Select an ADD, as `lea` where that does the work of two instructions."""
    size, result = operation_size(value.type), builder.result(value)
    left, right = value.a, value.b
    if _with_carry(builder, op.ADD, result, left, right) or _with_carry(builder, op.ADD, result, right, left):
        return
    if builder.is_immediate(right):
        inner, constant = builder.values[left], builder.values[right].imm
        if inner.op == op.ADD and builder.is_private(left) and _is_plain(builder, inner.a, inner.b):
            place = _sum_as_address(builder, inner.a, inner.b)
            place.offset = constant
            builder.unary(x86.LEA, size, result, place)
        else:
            add_constant(builder, size, result, builder.register(left), constant)
        return
    if _scale_of(builder, left) or _scale_of(builder, right):
        builder.unary(x86.LEA, size, result, _sum_as_address(builder, left, right))
        return
    if builder.is_foldable_load(left):
        left, right = right, left
    vreg, operand = builder.register(left), builder.source(right, size)
    if operand.vreg == NONE:
        builder.binary(x86.ADD, size, result, vreg, operand)
    else:
        add_registers(builder, size, result, vreg, operand.vreg)


def _with_carry(builder: X86Builder, code: i64, result: i64, rest: i64, carry: i64) -> bool:
    """Select `rest + (a < b)` as `adc`, or the difference as `sbb`. `rest` may bring a second operand."""
    test = borrow_of(builder, carry)
    if test == NONE:
        return False
    inner = builder.values[rest]
    opcode, size = x86.ADC if code == op.ADD else x86.SBB, operation_size(inner.type)
    if inner.op == code and builder.is_private(rest) and borrow_of(builder, inner.b) == NONE:
        first, second = builder.register(inner.a), builder.source(inner.b, size)
        set_flags(builder, test)
        builder.binary(opcode, size, result, first, second, code == op.ADD)
    else:
        first = builder.register(rest)
        set_flags(builder, test)
        builder.modify(with_immediate(opcode), size, result, first, 0)
    return True


def add_registers(builder: X86Builder, size: i64, result: i64, left: i64, right: i64) -> None:
    """Emit a sum that overwrites an operand only if that is convenient."""
    instruction = builder.emit(x86.SUM, size)
    builder.use(instruction, left, A | COMMUTES)
    builder.attach(instruction, builder.operand(right))
    builder.define(instruction, result, DST | HINTED)


def add_constant(builder: X86Builder, size: i64, result: i64, vreg: i64, constant: i64) -> i64:
    """Emit a sum with a 32-bit constant."""
    instruction = builder.emit(x86.SUM_IMMEDIATE, size)
    instruction.imm = constant
    builder.use(instruction, vreg, A)
    builder.define(instruction, result, DST | HINTED)
    return result


def _is_plain(builder: X86Builder, left: i64, right: i64) -> bool:
    is_constant = builder.values[right].op == op.INTEGER
    return not (is_constant or builder.is_foldable_load(left) or builder.is_foldable_load(right))


def _scale_of(builder: X86Builder, id: i64) -> i64:
    """Return the count of a shift that an address can do, or 0."""
    value = builder.values[id]
    if value.op != op.SHL or not builder.is_private(id):
        return 0
    count = builder.values[value.b]
    return count.imm if count.op == op.INTEGER and 0 <= count.imm <= 3 else i64(0)


def _sum_as_address(builder: X86Builder, left: i64, right: i64) -> Operand:
    if _scale_of(builder, left):
        left, right = right, left
    place = builder.at(builder.register(left))
    place.shift = _scale_of(builder, right)
    place.index = builder.register(builder.values[right].a if place.shift else right)
    return place


def select_address(builder: X86Builder, value: Value) -> None:
    """Select an ADDRESS as a value."""
    result = builder.result(value)
    place = builder.operand()
    if value.b != NONE:
        index = builder.values[value.b]
        is_negated = index.op == op.SUB and is_integer(builder, index.a, 0) and builder.is_private(value.b)
        if is_negated and value.aux == 1 and value.imm == 0:
            base = builder.register(value.a)
            builder.binary(x86.SUB, 8, result, base, builder.operand(builder.register(index.b)))
            return
        builder.set_index(place, value.b, value.aux)
    if not fits_signed(value.imm, 30):
        place.base = builder.displaced(builder.register(value.a), value.imm)
    else:
        place.offset += value.imm
        builder.fold_address(place, value.a)
    if place.base != NONE and place.index == NONE:
        add_constant(builder, 8, result, place.base, place.offset)
    elif place.base != NONE and place.shift == 0 and place.offset == 0:
        add_registers(builder, 8, result, place.base, place.index)
    else:
        builder.unary(x86.LEA, 8, result, place)


def select_subtract(builder: X86Builder, value: Value) -> None:
    """Select a SUB."""
    size, result = operation_size(value.type), builder.result(value)
    left, right = builder.values[value.a], builder.values[value.b]
    if _with_carry(builder, op.SUB, result, value.a, value.b):
        return
    if left.op == op.INTEGER and left.imm == 0:
        builder.modify(x86.NEG, size, result, builder.register(value.b))
    elif right.op == op.INTEGER and fits_signed(right.imm, 31):
        add_constant(builder, size, result, builder.register(value.a), -right.imm)
    else:
        vreg = builder.register(value.a)
        builder.binary(x86.SUB, size, result, vreg, builder.source(value.b, size))


def select_logic(builder: X86Builder, value: Value) -> None:
    """Select an AND, OR or XOR."""
    size, result = operation_size(value.type), builder.result(value)
    opcode, right = arithmetic_opcode(value.op), builder.values[value.b]
    if value.flags & op.LOW_BYTE:
        _select_on_bytes(builder, opcode, result, value)
        return
    is_sum = value.op == op.OR and value.flags & op.DISJOINT and value.type.bits > 1
    if is_sum and (
        builder.is_immediate(value.b) or _scale_of(builder, value.a) or _scale_of(builder, value.b)
    ):
        select_add(builder, value)
    elif right.op != op.INTEGER:
        if not (builder.has_feature(features.BMI) and _select_with_extensions(builder, result, value)):
            select_commutative(builder, opcode, result, value)
    elif value.op == op.AND:
        # The result has zeros above it, and a negative mask may be shorter.
        narrow = 1 < value.type.bits < 32 and not (
            -128 <= right.imm < -1 and builder.is_zero_extended(value.a)
        )
        _mask(
            builder, size, result, value.a, right.imm & ((1 << value.type.bits) - 1) if narrow else right.imm
        )
    elif value.op == op.XOR and _is_highest_bit(builder, value):
        builder.unary(x86.BSR, size, result, builder.source(builder.values[value.a].a, size))
    elif value.op == op.XOR and right.imm == -1:
        builder.modify(x86.NOT, size, result, builder.register(value.a))
    else:
        builder.modify_by(opcode, size, result, builder.register(value.a), right.imm)


def _select_on_bytes(builder: X86Builder, opcode: i64, result: i64, value: Value) -> None:
    builder.read_low_byte(value.a)
    builder.read_low_byte(value.b)
    vreg = builder.register(value.a)
    if builder.is_immediate(value.b):
        builder.modify_by(opcode, 1, result, vreg, builder.values[value.b].imm)
    else:
        builder.binary(opcode, 1, result, vreg, builder.source(value.b, 1), True)


def _is_highest_bit(builder: X86Builder, value: Value) -> bool:
    """Whether an XOR with a constant turns a count of leading zeros back into what `bsr` gives."""
    count = builder.values[value.a]
    if count.op != op.LEADING_ZEROS or not count.imm or builder.has_feature(features.LZCNT):
        return False
    return builder.is_private(value.a) and is_integer(builder, value.b, value.type.bits - 1)


def select_commutative(builder: X86Builder, opcode: i64, result: i64, value: Value) -> None:
    """Select an operation whose operands may trade places, so that either may be read from memory."""
    size = operation_size(value.type)
    left, right = (value.b, value.a) if builder.is_foldable_load(value.a) else (value.a, value.b)
    vreg = builder.register(left)
    builder.binary(opcode, size, result, vreg, builder.source(right, size), True)


def _select_with_extensions(builder: X86Builder, result: i64, value: Value) -> bool:
    """Select `x & x - 1`, `x ^ x - 1` or `x & -x` as one instruction, or else try those that invert an operand."""
    if value.type.bits < 32 or value.op == op.OR:
        return False
    for id, other in ((value.a, value.b), (value.b, value.a)):
        step = builder.values[other]
        if step.op == op.ADD and step.a == id and is_integer(builder, step.b, -1):
            opcode = x86.BLSR if value.op == op.AND else x86.BLSMSK
        elif step.op == op.SUB and step.b == id and is_integer(builder, step.a, 0) and value.op == op.AND:
            opcode = x86.BLSI
        else:
            continue
        builder.unary(opcode, value.type.size, result, builder.operand(builder.register(id)))
        return True
    return value.op == op.AND and _select_and_with_extensions(builder, result, value)


def _select_and_with_extensions(builder: X86Builder, result: i64, value: Value) -> bool:
    """Use `andn` for `~x & y`, and `bzhi` for `~(-1 << n) & y`, where the function may."""
    inverted, other = inverse_of(builder, value.a), value.b
    if inverted == NONE:
        inverted, other = inverse_of(builder, value.b), value.a
    if inverted == NONE:
        return False
    opcode, shift = x86.ANDN, builder.values[inverted]
    if shift.op == op.SHL and builder.has_feature(features.BMI2):
        ones = builder.values[shift.a]
        if ones.op == op.INTEGER and ones.imm == -1:
            opcode, inverted = x86.BZHI, shift.b
    _three_address(builder, opcode, value.type.size, result, builder.register(inverted), other)
    return True


def _three_address(
    builder: X86Builder, opcode: i64, size: i64, result: i64, in_prefix: i64, other: i64
) -> None:
    operand = builder.source(other, size)
    instruction = builder.emit(opcode, size)
    builder.attach(instruction, operand)
    builder.use(instruction, in_prefix, A)
    builder.define(instruction, result, DST | HINTED if operand.vreg != NONE else DST)


def _mask(builder: X86Builder, size: i64, result: i64, id: i64, mask: i64) -> None:
    if mask == 0xFF or mask == 0xFFFF or mask == _LOW_DWORD:
        kept: i64 = 1 if mask == 0xFF else 2 if mask == 0xFFFF else 4
        operand = builder.source(id, builder.values[id].type.size)
        builder.unary(x86.LOAD if kept == 4 else x86.ZERO_EXTEND, kept, result, operand)
    elif 0x80 <= mask < 0xFF and _is_widened_byte(builder, builder.values[id]):
        builder.modify_by(x86.AND, 4, result, builder.register(id), mask - 0x100)
    elif 0 <= mask < _LOW_DWORD:  # the 32-bit form clears the upper half
        builder.modify_by(x86.AND, 4, result, builder.register(id), (mask ^ 0x80000000) - 0x80000000)
    else:
        builder.modify_by(x86.AND, size, result, builder.register(id), mask)


def _is_widened_byte(builder: X86Builder, value: Value) -> bool:
    return value.op == op.ZEXT and builder.values[value.a].type.size == 1


def select_shift(builder: X86Builder, value: Value) -> None:
    """Select a shift or rotation."""
    size, result, code = operation_size(value.type), builder.result(value), value.op
    count = builder.values[value.b]
    if (
        count.op != op.INTEGER
        and value.type.bits >= 32
        and code in (op.SHL, op.LSHR, op.ASHR)
        and builder.has_feature(features.BMI2)
    ):
        opcode = x86.SHLX if code == op.SHL else x86.SHRX if code == op.LSHR else x86.SARX
        _three_address(builder, opcode, size, result, shift_count(builder, value), value.a)
        return
    is_rotation = code == op.ROTATE_LEFT or code == op.ROTATE_RIGHT
    if is_rotation and count.op == op.INTEGER and builder.has_feature(features.BMI2):
        down = count.imm if code == op.ROTATE_RIGHT else -count.imm
        builder.unary(x86.RORX, size, result, builder.source(value.a, size), down & (8 * size - 1))
        return
    if value.type.bits < 32 and code != op.SHL:
        vreg = builder.extended(value.a, code == op.ASHR)
    else:
        vreg = builder.register(value.a)
    opcode = _shift_opcode(code)
    if count.op != op.INTEGER:
        amount = shift_count(builder, value)
        instruction = builder.emit(opcode, size)
        instruction.kind = CONSTRAINED
        builder.use(instruction, vreg, A)
        builder.use(instruction, amount, fixed(RCX))
        builder.define(instruction, result, DST | TIED)
    elif code == op.SHL and count.imm == 1:
        add_registers(builder, size, result, vreg, vreg)
    else:
        amount = count.imm & (8 * size - 1)
        builder.modify(by_immediate(opcode, amount), size, result, vreg, amount)


def _shift_opcode(code: i64) -> i64:
    if code == op.SHL:
        return x86.SHL
    if code == op.LSHR:
        return x86.SHR
    if code == op.ASHR:
        return x86.SAR
    return x86.ROL if code == op.ROTATE_LEFT else x86.ROR


def select_bit_count(builder: X86Builder, value: Value) -> None:
    """Select a POPULATION_COUNT, LEADING_ZEROS or TRAILING_ZEROS."""
    size, bits, result = value.type.size, value.type.bits, builder.result(value)
    operand = builder.source(value.a, size)
    if value.op == op.POPULATION_COUNT:
        builder.unary(x86.POPCNT, size, result, operand)
    elif value.op == op.TRAILING_ZEROS:
        if value.imm or builder.has_feature(features.BMI):
            builder.unary(x86.TZCNT, size, result, operand)
        else:
            found = builder.unary(x86.BSF, size, builder.temporary(size), operand)
            move_if(builder, x86.NOT_EQUAL, size, result, builder.integer(bits, size), builder.operand(found))
    elif builder.has_feature(features.LZCNT):
        builder.unary(x86.LZCNT, size, result, operand)
    else:
        found = builder.unary(x86.BSR, size, builder.temporary(size), operand)
        if not value.imm:
            for_zero = builder.integer(2 * bits - 1, size)
            found = move_if(
                builder, x86.NOT_EQUAL, size, builder.temporary(size), for_zero, builder.operand(found)
            )
        builder.modify_by(x86.XOR, 4, result, found, bits - 1)


def select_extension(builder: X86Builder, value: Value) -> None:
    """Select a ZEXT that takes work, or a SEXT."""
    source, result = builder.values[value.a].type, builder.result(value)
    size = operation_size(value.type)
    if source.bits == 1:
        builder.modify(x86.NEG, size, result, builder.register(value.a))
        return
    if value.op == op.ZEXT:
        opcode = x86.LOAD if source.size == 4 else x86.ZERO_EXTEND
    elif source.size == 4:
        opcode = x86.SIGN_EXTEND_DWORD
    else:
        opcode = x86.SIGN_EXTEND_64 if size == 8 else x86.SIGN_EXTEND
    builder.unary(opcode, source.size, result, builder.source(value.a, source.size))
