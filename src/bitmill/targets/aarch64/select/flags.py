"""Select what sets and reads the flags: comparisons and booleans.

A comparison is emitted anew beside each instruction that reads it, so flags are never kept. Comparisons
that are joined by AND or OR become a chain of conditional compares.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import operation_size
from bitmill.codegen.select.patterns import (
    is_integer,
    second_of,
)
from bitmill.ir import opcodes as op
from bitmill.ir.types import I1
from bitmill.ir.values import Value
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.immediates import low_bits, sum_immediate
from bitmill.targets.aarch64.select.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.select.operands import is_rich_mask, is_rich_summand, mask_operand, summand

# From op.EQ on.
_CONDITIONS: Final = bytes([a64.EQ, a64.NE, a64.HI, a64.HS, a64.LO, a64.LS, a64.GT, a64.GE, a64.LT, a64.LE])
_SWAPPED: Final = bytes([op.EQ, op.NE, op.ULT, op.ULE, op.UGT, op.UGE, op.SLT, op.SLE, op.SGT, op.SGE])
# Each unordered predicate is the negation of an ordered one. "Less or greater" takes a second comparison.
_ORDERED_CONDITIONS: Final = bytes([0, a64.EQ, a64.GT, a64.GE, a64.MI, a64.LS, a64.NE, a64.VC])
_LESS_OR_GREATER: Final = op.FLOAT_LESS | op.FLOAT_GREATER

_N: Final = 8
_Z: Final = 4
_C: Final = 2
_V: Final = 1
_FAILING_FLAGS: Final = bytes([0, _Z, 0, _C, 0, _N, 0, _V, 0, _C, _N, 0, _Z, 0])  # for each condition

_LONGEST_CHAIN: Final = 4
_LARGEST_CONDITIONAL_IMMEDIATE: Final = 31


def is_test(builder: AArch64Builder, id: i64) -> bool:
    """Whether a value is a comparison that only the instruction being selected reads."""
    code = builder.values[id].op
    return (code == op.ICMP or code == op.FCMP or code == op.OVERFLOWS) and builder.is_private(id)


def _is_chainable(builder: AArch64Builder, id: i64) -> bool:
    value = builder.values[id]
    if value.op == op.FCMP and _ordered(value.imm) == _LESS_OR_GREATER:
        return False
    return is_test(builder, id) and value.op != op.OVERFLOWS


def _connective(builder: AArch64Builder, value: Value) -> i64:
    if value.type is not I1:
        return NONE
    if second_of(builder, value, op.AND) != NONE:
        return op.AND
    return op.OR if second_of(builder, value, op.OR) != NONE else NONE


def is_compound_test(builder: AArch64Builder, value: Value, depth: i64 = 0) -> bool:
    """Whether an i1 value negates a comparison, or joins several."""
    if value.op == op.XOR:
        return is_integer(builder, value.b, 1) and is_test(builder, value.a)
    connective = _connective(builder, value)
    if connective == NONE or depth == _LONGEST_CHAIN:
        return False
    first, second = value.a, second_of(builder, value, connective)
    if not _is_chainable(builder, second):
        first, second = second, first
    if not _is_chainable(builder, second) or not builder.is_private(first):
        return False
    return is_test(builder, first) or is_compound_test(builder, builder.values[first], depth + 1)


def set_flags(builder: AArch64Builder, id: i64) -> i64:
    """Emit a test of an i1 value, and return the condition under which it is true."""
    value = builder.values[id]
    if value.op == op.ICMP:
        return _compare_integers(builder, value)
    if value.op == op.FCMP:
        return _compare_floats(builder, value)
    if value.block == builder.block:
        if value.op == op.OVERFLOWS:
            return _test_overflow(builder, value)
        if is_compound_test(builder, value):
            return _test_compound(builder, value)
    builder.mask(4, ZERO, lowest_bit(builder, id), 1)
    return a64.NE


def _test_compound(builder: AArch64Builder, value: Value) -> i64:
    if value.op == op.XOR:
        return set_flags(builder, value.a) ^ 1
    connective = _connective(builder, value)
    first, second = value.a, second_of(builder, value, connective)
    if not _is_chainable(builder, second) or (
        _is_chainable(builder, first) and _prefers_first(builder, second)
    ):
        first, second = second, first
    negated: i64 = 1 if connective == op.OR else 0
    undecided = set_flags(builder, first) ^ negated
    test = builder.values[second]
    condition = integer_condition(test.imm) if test.op == op.ICMP else _float_condition(test.imm)
    failing: i64 = _FAILING_FLAGS[condition ^ negated]
    _compare_if(builder, test, undecided << a64.CONDITION_SHIFT | failing)
    return condition


def _prefers_first(builder: AArch64Builder, id: i64) -> bool:
    """Whether a comparison takes more instructions as a conditional one."""
    test = builder.values[id]
    right = builder.values[test.b]
    if right.op == op.INTEGER:
        return not fits_signed(right.imm, 6) or builder.values[test.a].op == op.AND
    return right.op == op.BITS


def _compare_if(builder: AArch64Builder, test: Value, fields: i64) -> None:
    type, right = builder.values[test.a].type, builder.values[test.b]
    if test.op == op.FCMP:
        builder.compute(
            a64.FCCMP, type.size, NONE, builder.register(test.a), builder.register(test.b), fields
        )
        return
    size, signed = operation_size(type), test.imm >= op.SGT
    left, constant = _widened(builder, test.a, signed), _widened_constant(right, signed)
    if (
        right.op == op.INTEGER
        and -_LARGEST_CONDITIONAL_IMMEDIATE <= constant <= _LARGEST_CONDITIONAL_IMMEDIATE
    ):
        fields |= a64.WITH_IMMEDIATE | abs(constant) << a64.M_SHIFT
        builder.compute(a64.CCMN if constant < 0 else a64.CCMP, size, NONE, left, NONE, fields)
    else:
        builder.compute(a64.CCMP, size, NONE, left, _widened(builder, test.b, signed), fields)


def _widened(builder: AArch64Builder, id: i64, signed: bool) -> i64:
    return builder.extended(id, signed) if builder.values[id].type.bits < 32 else builder.register(id)


def _widened_constant(value: Value, signed: bool) -> i64:
    return value.imm if signed or value.type.bits >= 32 else value.imm & low_bits(value.type.bits)


def integer_condition(predicate: i64) -> i64:
    """Return the condition that a comparison leaves for a predicate."""
    return _CONDITIONS[predicate - op.EQ]


def _compare_with(builder: AArch64Builder, vreg: i64, size: i64, predicate: i64, constant: i64) -> i64:
    """Compare a register with any constant, and return the condition for a predicate."""
    if fits_signed(constant, 26):
        if predicate > op.NE and sum_immediate(abs(constant)) == NONE:  # x < 4097 is x <= 4096
            rounds_up = predicate in (op.UGT, op.ULE, op.SGT, op.SLE)
            neighbour = constant + 1 if rounds_up else constant - 1
            if sum_immediate(abs(neighbour)) != NONE:
                predicate, constant = predicate ^ 1, neighbour
        fields = sum_immediate(abs(constant))
        if fields != NONE:
            builder.compare(
                a64.ADDS_IMMEDIATE if constant < 0 else a64.SUBS_IMMEDIATE, size, vreg, NONE, fields
            )
            return integer_condition(predicate)
    builder.compare(a64.SUBS, size, vreg, builder.integer(constant, size))
    return integer_condition(predicate)


def _compare_integers(builder: AArch64Builder, value: Value) -> i64:
    left, right, predicate = value.a, value.b, value.imm
    type, signed = builder.values[left].type, predicate >= op.SGT
    size = operation_size(type)
    if predicate == op.ULT and _is_sum_with(builder, left, right):
        total = builder.values[left]
        builder.compare(a64.ADDS, size, builder.register(total.a), builder.register(total.b))
        return a64.HS
    if builder.values[right].op == op.INTEGER:
        constant = _widened_constant(builder.values[right], signed)
        if constant == 0 and predicate <= op.NE and _test_bits(builder, left):
            return integer_condition(predicate)
        if (
            type.bits < 32
            and (predicate == op.ULT or predicate == op.UGT)
            and _is_narrow_offset(builder, left)
        ):
            count = constant if predicate == op.ULT else constant + 1
            return _test_range(builder, builder.values[left], count) ^ i64(predicate == op.UGT)
        condition = _compare_with(builder, _widened(builder, left, signed), size, predicate, constant)
        if constant == 0 and predicate <= op.NE:
            builder.anchor.previous.variant |= a64.ONLY_FOR_ZERO
        return condition
    if builder.is_extended(right, signed) if type.bits < 32 else is_rich_summand(builder, left):
        left, right, predicate = right, left, _SWAPPED[predicate - op.EQ]
    vreg = _widened(builder, left, signed)
    if type.bits >= 32:
        second, modifier = summand(builder, right)
        builder.compare(a64.SUBS, size, vreg, second, modifier)
    else:
        fields = a64.EXTENDED | (type.size - 1) << a64.EXTENSION_SHIFT | (a64.SIGNED if signed else 0)
        is_clean = not signed and builder.is_zero_extended(right)
        builder.compare(a64.SUBS, size, vreg, builder.register(right), i64(0) if is_clean else fields)
    return integer_condition(predicate)


def _is_narrow_offset(builder: AArch64Builder, id: i64) -> bool:
    value = builder.values[id]
    if value.op != op.ADD or value.type is I1 or builder.values[value.b].op != op.INTEGER:
        return False
    return builder.is_zero_extended(value.a)


def _test_range(builder: AArch64Builder, offset: Value, count: i64) -> i64:
    """Test whether a narrow `x + c` is below a count, in 32 bits, where the sum needs no extension.

    If the range of x wraps round, the rest of its values are tested instead.
    """
    limit = low_bits(offset.type.bits) + 1
    first, negated = -builder.values[offset.b].imm & (limit - 1), i64(0)
    if first + count > limit:
        first, count, negated = first + count - limit, limit - count, 1
    vreg = builder.add_constant(4, builder.temporary(4), builder.register(offset.a), -first)
    return _compare_with(builder, vreg, 4, op.ULT, count) ^ negated


def _is_sum_with(builder: AArch64Builder, id: i64, term: i64) -> bool:
    """Whether a value is a nearby sum with a given term, so that being below that term is its carry."""
    value = builder.values[id]
    if value.op != op.ADD or value.type.bits < 32 or value.block != builder.block:
        return False
    return (value.a == term or value.b == term) and builder.values[value.b].op != op.INTEGER


def lowest_bit(builder: AArch64Builder, id: i64) -> i64:
    """Return a register whose lowest bit is an i1 value. The others may be anything."""
    value = builder.values[id]
    if value.op == op.TRUNC:
        return builder.register(value.a)
    vreg = builder.register(id)
    if value.uses == 1 and value.op in (op.CALL, op.INVOKE, op.PARAMETER, op.RESULT):
        builder.loose_bits.add(vreg)
    return vreg


def is_lone_mask(builder: AArch64Builder, id: i64) -> bool:
    """Whether a value is an AND that has no other use."""
    return builder.values[id].op == op.AND and builder.values[id].uses == 1


def _test_bits(builder: AArch64Builder, id: i64) -> bool:
    """Emit a `tst` for whether a value is zero, if that saves an AND."""
    value = builder.values[id]
    size, ones = operation_size(value.type), low_bits(value.type.bits)
    if is_lone_mask(builder, id):
        if builder.values[value.b].op == op.INTEGER:
            builder.mask(size, ZERO, builder.register(value.a), builder.values[value.b].imm & ones)
            return True
        if value.type.bits >= 32 or builder.is_zero_extended(value.a) or builder.is_zero_extended(value.b):
            left, right = (value.b, value.a) if is_rich_mask(builder, value.a) else (value.a, value.b)
            if value.type.bits < 32:
                builder.compute(a64.ANDS, size, ZERO, builder.register(left), builder.register(right))
            else:
                vreg = builder.register(left)
                second, modifier = mask_operand(builder, right)
                builder.compute(a64.ANDS, size, ZERO, vreg, second, modifier)
            return True
    if value.type.bits >= 32 or builder.is_zero_extended(id):
        return False
    builder.mask(size, ZERO, builder.register(id), ones)
    return True


def _ordered(predicate: i64) -> i64:
    return predicate ^ op.FLOAT_ANY if predicate & op.FLOAT_UNORDERED else predicate


def _float_condition(predicate: i64) -> i64:
    condition: i64 = _ORDERED_CONDITIONS[_ordered(predicate)]
    return condition ^ 1 if predicate & op.FLOAT_UNORDERED else condition


def _compare_floats(builder: AArch64Builder, value: Value) -> i64:
    right, left = builder.values[value.b], builder.register(value.a)
    size = right.type.size
    if right.op == op.BITS and not any(right.constant.data):
        builder.compute(a64.FCMP_ZERO, size, NONE, left)
    else:
        builder.compute(a64.FCMP, size, NONE, left, builder.register(value.b))
    if _ordered(value.imm) == _LESS_OR_GREATER:  # make "unordered" look like "equal"
        builder.compute(
            a64.FCCMP, size, NONE, left, builder.register(value.b), a64.VC << a64.CONDITION_SHIFT | _Z
        )
    return _float_condition(value.imm)


def _test_overflow(builder: AArch64Builder, value: Value) -> i64:
    size, signed = builder.values[value.a].type.size, value.imm != 0
    left, right = builder.register(value.a), builder.values[value.b]
    if value.aux == op.MUL:
        _test_product(builder, size, signed, left, builder.register(value.b))
        return a64.NE
    adds = value.aux == op.ADD
    if right.op == op.INTEGER and sum_immediate(right.imm) != NONE:
        opcode = a64.ADDS_IMMEDIATE if adds else a64.SUBS_IMMEDIATE
        builder.compare(opcode, size, left, NONE, sum_immediate(right.imm))
    else:
        builder.compare(a64.ADDS if adds else a64.SUBS, size, left, builder.register(value.b))
    return a64.VS if signed else a64.HS if adds else a64.LO


def _test_product(builder: AArch64Builder, size: i64, signed: bool, left: i64, right: i64) -> None:
    """Compare a product's upper half with the extension of its lower half."""
    product = builder.temporary(8)
    if size == 4:
        builder.compute(a64.SMADDL if signed else a64.UMADDL, 8, product, left, right, 0, ZERO)
        builder.compute(
            a64.SUBS, 8, ZERO, product, product, a64.EXTENDED | (a64.SXTW if signed else a64.UXTW)
        )
        return
    builder.compute(a64.SMULH if signed else a64.UMULH, 8, product, left, right)
    low = builder.compute(a64.MADD, 8, builder.temporary(8), left, right, 0, ZERO) if signed else i64(ZERO)
    builder.compute(a64.SUBS, 8, ZERO, product, low, a64.ASR | 63 << a64.IMMEDIATE_SHIFT)


def choose(
    builder: AArch64Builder, opcode: i64, size: i64, result: i64, test: i64, negated: i64, a: i64, b: i64
) -> None:
    """Emit a test, and a conditional select that gives `a` if the test, xor `negated`, holds."""
    builder.compute(opcode, size, result, a, b, (set_flags(builder, test) ^ negated) << a64.CONDITION_SHIFT)


def select_boolean(builder: AArch64Builder, value: Value) -> None:
    """Select a comparison, or a compound of them, as a value."""
    choose(builder, a64.CSINC, 4, builder.result(value), value.id, 1, ZERO, ZERO)
