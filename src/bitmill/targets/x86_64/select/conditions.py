"""Select what sets and reads the flags: comparisons, booleans and conditional moves.

A comparison is emitted anew beside each instruction that reads it, and the flags pass drops the repeats.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import class_of, operation_size
from bitmill.codegen.select.operand import Operand
from bitmill.codegen.select.patterns import second_of, single_bit_position
from bitmill.ir import opcodes as op
from bitmill.ir.types import DOUBLE, FLOAT, FLOAT_KIND, I1, X86_FP80
from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED, Instruction
from bitmill.mir.operands import DST, TIED, A, B, fixed
from bitmill.mir.registers import VECTOR_CLASS, VECTOR_SIZE, WIDTH, WORD
from bitmill.support.bits import bit, exponent_of, fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import into_memory, with_immediate
from bitmill.targets.x86_64.registers import RAX, RDX
from bitmill.targets.x86_64.select import vector, x87
from bitmill.targets.x86_64.select.builder import X86Builder

_SHORT_LIMIT: Final = 128  # the least immediate that takes more than a byte
_INTEGER_CONDITIONS: Final = bytes(  # from op.EQ on
    [
        *(x86.EQUAL, x86.NOT_EQUAL),
        *(x86.ABOVE, x86.ABOVE_OR_EQUAL, x86.BELOW, x86.BELOW_OR_EQUAL),
        *(x86.GREATER, x86.GREATER_OR_EQUAL, x86.LESS, x86.LESS_OR_EQUAL),
    ]
)
# An unordered comparison sets the flags for both "equal" and "below". So the ordered "less" predicates
# are tested with swapped operands, and each unordered predicate is the negation of an ordered one.
_ORDERED_CONDITIONS: Final = bytes(
    [
        *(0, x86.EQUAL_AND_ORDERED, x86.ABOVE, x86.ABOVE_OR_EQUAL),
        *(x86.ABOVE, x86.ABOVE_OR_EQUAL, x86.NOT_EQUAL, x86.NO_PARITY),
    ]
)


def set_flags(builder: X86Builder, id: i64) -> i64:
    """Emit a test of an i1 value, and return the condition under which it is true."""
    value = builder.values[id]
    if value.op == op.ICMP:
        return _compare_integers(builder, value)
    if value.op == op.FCMP:
        return _compare_floats(builder, value)
    if value.op == op.OVERFLOWS and value.block == builder.block:
        return _test_overflow(builder, value)
    if value.op == op.TARGET_OPERATION:
        return vector.compare(builder, value)
    if value.op == op.TRUNC:
        builder.effect(x86.TEST_IMMEDIATE, 1, NONE, builder.source(value.a, 1), 1)
    else:
        _compare_with(builder, builder.source(id, 1), 1, 0)
    return x86.NOT_EQUAL


def _integer_condition(predicate: i64) -> i64:
    return _INTEGER_CONDITIONS[predicate - op.EQ]


def _compare_with(builder: X86Builder, operand: Operand, size: i64, constant: i64) -> None:
    """Compare an operand with any constant."""
    if constant == 0:
        builder.effect(x86.COMPARE_WITH_ZERO, size, NONE, operand)
    elif fits_signed(constant, 32):
        builder.effect(with_immediate(x86.CMP), size, NONE, operand, constant)
    else:
        builder.effect(into_memory(x86.CMP), size, builder.integer(constant, 8), operand)


def _compare_integers(builder: X86Builder, value: Value) -> i64:
    left, right = builder.values[value.a], builder.values[value.b]
    size, predicate = left.type.size, value.imm
    if right.op != op.INTEGER:
        if builder.is_foldable_load(value.a):
            vreg = builder.register(value.b)
            builder.effect(into_memory(x86.CMP), size, vreg, builder.source(value.a, size))
        else:
            vreg = builder.register(value.a)
            builder.effect(x86.CMP, size, vreg, builder.source(value.b, size))
        return _integer_condition(predicate)
    if right.imm == 0 and (predicate == op.EQ or predicate == op.NE) and left.op == op.AND and left.uses == 1:
        return _test_bits(builder, left) ^ (1 if predicate == op.EQ else 0)
    if (
        size == 2
        and builder.is_zero_extended(value.a)
        and predicate < op.SGT
        and not fits_signed(right.imm, 8)
    ):
        # A 16-bit immediate stalls the decoder.
        _compare_with(builder, builder.operand(builder.register(value.a)), 4, right.imm & 0xFFFF)
        return _integer_condition(predicate)
    constant = right.imm
    if (predicate == op.SGT and constant == -1) or (predicate == op.SLT and constant == 1):
        predicate, constant = i64(op.SGE) if predicate == op.SGT else i64(op.SLE), 0
    elif constant == _SHORT_LIMIT and size > 1 and (predicate == op.SLT or predicate == op.ULT):
        predicate, constant = i64(op.SLE) if predicate == op.SLT else i64(op.ULE), _SHORT_LIMIT - 1
    _compare_with(builder, builder.source(value.a, size), size, constant)
    if constant == 0 and (predicate == op.SLT or predicate == op.SGE):
        return x86.SIGN if predicate == op.SLT else x86.NO_SIGN
    return _integer_condition(predicate)


def _test_bits(builder: X86Builder, masked: Value) -> i64:
    """Test an AND, and return the condition under which it is not zero."""
    size, mask = masked.type.size, builder.values[masked.b]
    if mask.op != op.INTEGER:
        for single, other in ((masked.a, masked.b), (masked.b, masked.a)):
            position = single_bit_position(builder, single)
            if size >= 4 and position != NONE:
                return test_bit(builder, builder.register(other), builder.register(position), size)
        vreg = builder.register(masked.b)
        builder.effect(x86.TEST, size, vreg, builder.source(masked.a, size))
        return x86.NOT_EQUAL
    operand = builder.source(masked.a, size)
    bits = mask.imm & 0xFFFF if size == 2 else mask.imm & 0xFF if size == 1 else mask.imm
    if operand.vreg == NONE:  # only the byte that matters is read
        while bits > 0xFF and bits & 0xFF == 0 and _is_one_byte(bits):
            bits >>= 8
            operand.offset += 1
    if 0 <= bits <= 0xFF:
        size = 1
    elif 0 <= bits <= 0xFFFFFFFF and (operand.vreg != NONE or size > 2):
        size = 4
    elif size == 8 and not fits_signed(bits, 32):
        if exponent_of(bits) != NONE:
            builder.effect(x86.BT_IMMEDIATE, 8, NONE, operand, exponent_of(bits))
            return x86.BELOW
        builder.effect(x86.TEST, 8, builder.integer(bits, 8), operand)
        return x86.NOT_EQUAL
    builder.effect(x86.TEST_IMMEDIATE, size, NONE, operand, bits)
    return x86.NOT_EQUAL


def _is_one_byte(bits: i64) -> bool:
    while bits & 0xFF == 0:
        bits >>= 8
    return bits <= 0xFF


def test_bit(builder: X86Builder, bits: i64, position: i64, size: i64) -> i64:
    """Test one bit of a register, and return the condition under which it is set."""
    instruction = builder.emit(x86.BT, size)
    builder.use(instruction, position, A)
    builder.use(instruction, bits, B)  # in memory, the position would not wrap
    return x86.BELOW


def _compare_floats(builder: X86Builder, value: Value) -> i64:
    negated: i64 = 1 if value.imm & op.FLOAT_UNORDERED else 0
    predicate = value.imm ^ op.FLOAT_ANY if negated else value.imm
    left, right = value.a, value.b
    if predicate & (op.FLOAT_LESS | op.FLOAT_GREATER) == op.FLOAT_LESS:
        left, right = right, left
    type = builder.values[left].type
    if type is X86_FP80:
        x87.compare(builder, left, right)
    else:
        vreg = builder.register(left)
        opcode = x86.UCOMISS if type is FLOAT else x86.UCOMISD
        builder.effect(opcode, type.size, vreg, builder.source(right, type.size))
    condition: i64 = _ORDERED_CONDITIONS[predicate]
    return condition ^ negated


def _test_overflow(builder: X86Builder, value: Value) -> i64:
    size, signed = builder.values[value.a].type.size, value.imm != 0
    left = builder.register(value.a)
    if value.aux == op.MUL and not signed:
        multiply_wide(builder, x86.MUL_WIDE, size, left, builder.operand(builder.register(value.b)))
        return x86.OVERFLOW
    if value.aux == op.ADD and builder.is_immediate(value.b):
        builder.modify_by(x86.ADD, size, builder.temporary(size), left, builder.values[value.b].imm)
    elif value.aux == op.SUB and builder.is_immediate(value.b):
        _compare_with(builder, builder.operand(left), size, builder.values[value.b].imm)
    elif value.aux == op.SUB:
        builder.effect(x86.CMP, size, left, builder.operand(builder.register(value.b)))
    else:
        right = builder.operand(builder.register(value.b))
        builder.binary(
            x86.ADD if value.aux == op.ADD else x86.IMUL, size, builder.temporary(size), left, right, True
        )
    return x86.OVERFLOW if signed else x86.BELOW


def multiply_wide(builder: X86Builder, opcode: i64, size: i64, left: i64, right: Operand) -> Instruction:
    """Emit a multiplication into rdx:rax, to be given its results."""
    instruction = builder.emit(opcode, size)
    instruction.kind = CONSTRAINED
    instruction.clobbers = bit(RAX) | bit(RDX)
    builder.use(instruction, left, fixed(RAX))
    builder.attach(instruction, right)
    return instruction


def select_boolean(builder: X86Builder, value: Value) -> None:
    """Select an ICMP, FCMP, OVERFLOWS or test of vectors as a value."""
    condition, result = set_flags(builder, value.id), builder.result(value)
    if condition < x86.EQUAL_AND_ORDERED:
        _boolean(builder, result, condition, x86.SETCC if value.flags & op.LOW_BYTE else x86.BOOLEAN)
        return
    negated = condition & 1
    equal = _boolean(builder, builder.temporary(4), x86.EQUAL ^ negated)
    ordered = _boolean(builder, builder.temporary(4), x86.NO_PARITY ^ negated)
    builder.binary(x86.OR if negated else x86.AND, 4, result, equal, builder.operand(ordered), True)


def _boolean(builder: X86Builder, result: i64, condition: i64, opcode: i64 = x86.BOOLEAN) -> i64:
    instruction = builder.emit(opcode, 1)
    instruction.condition = condition
    builder.define(instruction, result, DST)
    return result


def select_choice(builder: X86Builder, value: Value) -> None:
    """Select a SELECT."""
    is_vector = value.type.kind >= FLOAT_KIND
    if is_vector and (_select_extreme(builder, value) or _select_by_mask(builder, value)):
        return
    if value.flags & op.LOW_BYTE:
        builder.read_low_byte(value.b)
        builder.read_low_byte(value.c)
    if value.type is I1 and _select_connective(builder, value):
        return
    test, kept, moved = value.a, value.c, value.b
    negated: i64 = 0
    condition_value = builder.values[test]
    if condition_value.op == op.XOR and builder.values[condition_value.b].op == op.INTEGER:
        test, negated = condition_value.a, builder.values[condition_value.b].imm
    else:
        builder.read_low_byte(test)
    if (
        builder.is_immediate(kept)
        and builder.is_immediate(moved)
        and _select_neighbour(builder, value, test, negated)
    ):
        return
    if _reusability(builder, moved) > _reusability(builder, kept):
        kept, moved, negated = moved, kept, negated ^ 1
    size = class_of(value.type) & WIDTH if is_vector else operation_size(value.type)
    first = builder.operand(builder.register(kept))
    second = builder.operand(builder.register(moved)) if is_vector else builder.source(moved, size)
    condition = set_flags(builder, test) ^ negated
    if condition == x86.EQUAL_AND_ORDERED:
        if second.vreg == NONE:
            second = builder.operand(builder.unary(x86.LOAD, size, builder.temporary(size), second))
        first, second, condition = second, first, x86.UNEQUAL_OR_UNORDERED
    vreg = first.vreg
    if condition == x86.UNEQUAL_OR_UNORDERED:
        vreg = move_if(builder, x86.PARITY, size, builder.temporary(class_of(value.type)), vreg, second)
        condition = x86.NOT_EQUAL
    move_if(builder, condition, size, builder.result(value), vreg, second)


def _select_neighbour(builder: X86Builder, choice: Value, test: i64, negated: i64) -> bool:
    """Select a choice between two consecutive numbers as the lower plus a boolean."""
    first, second = builder.values[choice.b].imm, builder.values[choice.c].imm
    if abs(first - second) != 1 or builder.values[test].op != op.ICMP or choice.type is I1:
        return False
    condition = set_flags(builder, test) ^ negated ^ i64(first < second)
    step, size = _boolean(builder, builder.temporary(WORD), condition), operation_size(choice.type)
    builder.modify_by(x86.ADD, size, builder.result(choice), step, min(first, second))
    return True


def _select_connective(builder: X86Builder, value: Value) -> bool:
    for connective, opcode in ((op.AND, x86.AND), (op.OR, x86.OR)):
        second = second_of(builder, value, connective)
        if second != NONE:
            if value.flags & op.LOW_BYTE:
                builder.read_low_byte(value.a)
            first, size = builder.register(value.a), i64(1) if value.flags & op.LOW_BYTE else i64(4)
            builder.binary(
                opcode, size, builder.result(value), first, builder.operand(builder.register(second)), True
            )
            return True
    return False


def _reusability(builder: X86Builder, id: i64) -> i64:
    """Rate how likely a value's register is to be free for the result of a conditional move."""
    value = builder.values[id]
    if builder.is_foldable_load(id):
        return 0
    if value.op == op.PHI:
        return 4
    if value.is_constant():
        return 2
    return 3 if value.uses <= 2 else 1


def move_if(
    builder: X86Builder, condition: i64, size: i64, result: i64, otherwise: i64, moved: Operand
) -> i64:
    """Emit `result = moved if condition else otherwise`."""
    is_vector = builder.class_of(result) & VECTOR_CLASS != 0
    instruction = builder.emit(x86.VECTOR_CMOV if is_vector else x86.CMOV, size)
    instruction.condition = condition
    builder.use(instruction, otherwise, A)
    if is_vector:
        builder.use(instruction, moved.vreg, B)
    else:
        builder.attach(instruction, moved)
    builder.define(instruction, result, DST | TIED)
    return result


def _select_extreme(builder: X86Builder, value: Value) -> bool:
    """`a < b ? a : b` is exactly what `minsd` computes, NaNs and zeros included."""
    test = builder.values[value.a]
    if test.op != op.FCMP or not (value.type is FLOAT or value.type is DOUBLE):
        return False
    predicate, first, second = test.imm, value.b, value.c
    if predicate & op.FLOAT_UNORDERED:
        predicate, first, second = predicate ^ op.FLOAT_ANY, second, first
    if predicate != op.FLOAT_LESS and predicate != op.FLOAT_GREATER:
        return False
    if test.a == second and test.b == first:
        predicate ^= op.FLOAT_LESS | op.FLOAT_GREATER
    elif test.a != first or test.b != second:
        return False
    opcode = x86.MIN_SCALAR if predicate == op.FLOAT_LESS else x86.MAX_SCALAR
    left = builder.register(first)
    builder.binary(
        opcode, value.type.size, builder.result(value), left, builder.operand(builder.register(second))
    )
    return True


def _select_by_mask(builder: X86Builder, value: Value) -> bool:
    """Choose between floats by a comparison of floats with no branch, since those are hard to predict."""
    test, type = builder.values[value.a], value.type
    if test.op != op.FCMP or not builder.is_private(value.a) or builder.values[test.a].type is not type:
        return False
    immediate, is_swapped = sse.comparison(test.imm, builder.has_feature(features.AVX))
    if immediate == NONE or not (type is FLOAT or type is DOUBLE):
        return False
    left, right = (test.b, test.a) if is_swapped else (test.a, test.b)
    first, chosen, otherwise = builder.register(left), builder.register(value.b), builder.register(value.c)
    opcode, mask = sse.CMPSS if type is FLOAT else sse.CMPSD, builder.temporary(class_of(type))
    vector.emit_vector(builder, opcode, type.size, mask, first, builder.source(right, type.size), immediate)
    result = builder.result(value)
    if vector.is_zero(builder.values[value.c]):
        _combine(builder, sse.ANDPS, result, mask, chosen)
    elif vector.is_zero(builder.values[value.b]):
        _combine(builder, sse.ANDNPS, result, mask, otherwise)
    elif builder.has_feature(features.AVX):
        _combine(builder, sse.VBLENDVPS if type is FLOAT else sse.VBLENDVPD, result, otherwise, chosen, mask)
    else:
        kept = _combine(builder, sse.ANDPS, builder.temporary(class_of(type)), chosen, mask)
        rest = _combine(builder, sse.ANDNPS, builder.temporary(class_of(type)), mask, otherwise)
        _combine(builder, sse.ORPS, result, rest, kept)
    return True


def _combine(builder: X86Builder, opcode: i64, result: i64, left: i64, right: i64, mask: i64 = NONE) -> i64:
    return vector.emit_vector(builder, opcode, VECTOR_SIZE, result, left, builder.operand(right), 0, mask)
