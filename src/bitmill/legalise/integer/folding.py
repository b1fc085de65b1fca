"""Simplify legal integer operations that have constant operands.

Expansions rely on this to stay general: a 128-bit product of two zero-extended words loses its cross terms
here. Each function returns the id of a simpler value, or NONE.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import predicates, properties
from bitmill.ir.properties import has
from bitmill.ir.types import I1
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import as_signed, as_unsigned, is_power_of_two, log2
from bitmill.support.tables import NONE


def evaluate(edit: Editor, value: Value, left: int, right: int) -> i64:
    """Compute an operation on two constants, unless it is a division."""
    code = value.op
    bits: int = value.type.bits
    if code == op.ADD:
        result = left + right
    elif code == op.SUB:
        result = left - right
    elif code == op.MUL:
        result = left * right
    elif code == op.AND:
        result = left & right
    elif code == op.OR:
        result = left | right
    elif code == op.XOR:
        result = left ^ right
    elif code == op.SHL:
        result = left << (right % bits)
    elif code == op.LSHR:
        result = as_unsigned(left, bits) >> (right % bits)
    elif code == op.ASHR:
        result = left >> (right % bits)
    else:
        return NONE
    return edit.constant(value.type, result)


def with_constant(edit: Editor, value: Value, number: i64) -> i64:
    """Simplify an operation whose right operand is `number`."""
    code = value.op
    if has(code, properties.DIVISION):
        return NONE
    if number == 0:
        return value.b if code == op.MUL or code == op.AND else value.a
    if has(code, properties.SHIFT):
        return i64(NONE) if 0 < number < value.type.scalar.bits else edit.constant(value.type, 0)
    if code == op.MUL:
        return edit.immediate(op.SHL, value.a, log2(number)) if is_power_of_two(number) else i64(NONE)
    if number == -1 or value.type is I1:
        return value.a if code == op.AND else value.b if code == op.OR else i64(NONE)
    return NONE


def comparison(edit: Editor, value: Value, left: Value, number: i64) -> i64:
    """Simplify an ICMP whose right operand is `number`."""
    predicate = value.imm
    if left.op == op.INTEGER:
        return edit.constant(I1, int(_holds(predicate, left.imm, number, left.type.bits)))
    if number != 0:
        return NONE
    if predicate == op.ULT or predicate == op.UGE:
        return edit.constant(I1, int(predicate == op.UGE))
    if predicate <= op.NE and (left.op == op.ZEXT or left.op == op.SEXT) and edit.type(left.a) is I1:
        return left.a if predicate == op.NE else _opposite(edit, left.a)
    return NONE


def _opposite(edit: Editor, condition: i64) -> i64:
    test = edit.value(condition)
    if test.op == op.ICMP:
        return edit.compare(predicates.inverted(test.imm), test.a, test.b)
    return edit.invert(condition)


def _holds(predicate: i64, left: int, right: int, bits: int) -> bool:
    if left == right:
        return predicates.allows_equal(predicate)
    if predicate <= op.NE:
        return predicate == op.NE
    if not predicates.is_signed(predicate):
        left, right = as_unsigned(left, bits), as_unsigned(right, bits)
    return (left > right) == (predicates.unsigned(predicate) <= op.UGE)


def resize(edit: Editor, value: Value, source: Value) -> i64:
    """Simplify a TRUNC, ZEXT or SEXT."""
    if source.op == op.INTEGER:
        bits = source.type.bits
        number = as_signed(source.imm, bits) if value.op == op.SEXT else as_unsigned(source.imm, bits)
        return edit.constant(value.type, number)
    if source.op == op.ZEXT or (source.op == op.SEXT and value.op != op.ZEXT):
        return edit.resize(source.a, value.type, source.op == op.SEXT)
    if source.op == op.TRUNC and value.op == op.ZEXT:
        whole = edit.value(source.a)
        shifted = whole.op == op.LSHR and edit.is_integer(whole.b, whole.type.bits - source.type.bits)
        if shifted or (
            whole.op == op.TARGET_OPERATION and edit.memo.mask_widths.get(source.a) == source.type.bits
        ):
            return edit.resize(source.a, value.type)
    return NONE
