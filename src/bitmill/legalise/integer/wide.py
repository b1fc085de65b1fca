"""Compute on integers of several whole words, a word at a time."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import predicates, properties
from bitmill.ir.properties import has
from bitmill.ir.types import I1, I64
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.integer import division
from bitmill.legalise.shapes import WORD_BITS
from bitmill.support.tables import NONE


def binary(edit: Editor, value: Value) -> i64:
    """Legalise an operation from ADD to XOR."""
    code = value.op
    left = edit.parts(value.a)
    right = edit.parts(value.b)
    if code == op.ADD or code == op.SUB:
        words = _add(edit, code, left, right)
    elif code == op.MUL:
        words = _multiply(edit, left, right)
    elif has(code, properties.DIVISION):
        return division.of_words(edit, value)
    elif has(code, properties.SHIFT):
        words = _shift(edit, code, left, right[0])
    else:
        words = [edit.binary(code, left[index], right[index]) for index in range(len(left))]
    return edit.bundle(value.type, words)


def _add(edit: Editor, code: i64, left: list[i64], right: list[i64]) -> list[i64]:
    words: list[i64] = []
    carry = edit.constant(I64, 0)
    for index in range(len(left)):
        may_carry = not edit.is_integer(right[index], 0) and not (
            code == op.ADD and edit.is_integer(left[index], 0)
        )
        is_known = edit.value(left[index]).op == op.INTEGER and edit.value(right[index]).op == op.INTEGER
        starts_chain = index + 1 < len(left) and may_carry and not is_known and edit.is_integer(carry, 0)
        if starts_chain and (rest := edit.rules.carry_chain(edit, code, left[index:], right[index:])):
            return words + rest
        partial = edit.binary(code, left[index], right[index])
        total = edit.binary(code, partial, carry)
        words.append(total)
        if index + 1 < len(left):
            first = _carry(edit, code, left[index], right[index], partial)
            carry = edit.resize(edit.binary(op.OR, first, _carry(edit, code, partial, carry, total)), I64)
    return words


def _carry(edit: Editor, code: i64, left: i64, right: i64, result: i64) -> i64:
    if result == left or (code == op.ADD and result == right):
        return edit.constant(I1, 0)
    return edit.compare(op.ULT, result, right) if code == op.ADD else edit.compare(op.ULT, left, right)


def _multiply(edit: Editor, left: list[i64], right: list[i64]) -> list[i64]:
    count = len(left)
    if count == 2 and _is_sign_extended(edit, left) and _is_sign_extended(edit, right):
        return [edit.binary(op.MUL, left[0], right[0]), edit.binary(op.MUL_HIGH_SIGNED, left[0], right[0])]
    words = [edit.constant(I64, 0)] * count
    for row in range(count):
        factor = right[row]
        if edit.is_integer(factor, 0):
            continue
        lows = [edit.binary(op.MUL, word, factor) for word in left[: count - row]]
        highs = [_high_product(edit, word, factor) for word in left[: count - row - 1]]
        words = words[:row] + _add(edit, op.ADD, words[row:], lows)
        words = words[: row + 1] + _add(edit, op.ADD, words[row + 1 :], highs)
    return words


def _high_product(edit: Editor, left: i64, right: i64) -> i64:
    if edit.is_integer(left, 0):
        return left
    if edit.value(left).is_constant():
        left, right = right, left
    return edit.binary(op.MUL_HIGH_UNSIGNED, left, right)


def _is_sign_extended(edit: Editor, words: list[i64]) -> bool:
    low = edit.value(words[0])
    high = edit.value(words[1])
    if low.op == op.INTEGER:
        return edit.is_integer(words[1], low.imm >> (WORD_BITS - 1))
    return high.op == op.ASHR and high.a == words[0] and edit.is_integer(high.b, WORD_BITS - 1)


def _shift(edit: Editor, code: i64, words: list[i64], amount: i64) -> list[i64]:
    """Shift by the bits within a word, then by one word, by two, by four, as the amount's bits say."""
    count = len(words)
    fill = edit.immediate(op.ASHR, words[-1], WORD_BITS - 1) if code == op.ASHR else edit.constant(I64, 0)
    within = edit.immediate(op.AND, amount, WORD_BITS - 1)
    # With the words ordered so that bits move towards the front, both directions are alike.
    source = words[::-1] if code == op.SHL else words
    funnel = op.FUNNEL_LEFT if code == op.SHL else op.FUNNEL_RIGHT
    moved: list[i64] = []
    for index in range(count - 1):
        high, low = (
            (source[index], source[index + 1]) if code == op.SHL else (source[index + 1], source[index])
        )
        moved.append(edit.make(edit.new(funnel, I64, high, low, within)))
    moved.append(edit.binary(code, source[-1], within))
    step = 1
    while step < count:
        taken = edit.test(op.NE, edit.immediate(op.AND, amount, step * WORD_BITS), 0)
        further = moved[step:] + [fill] * step
        moved = [edit.select(taken, further[index], moved[index]) for index in range(count)]
        step *= 2
    return moved[::-1] if code == op.SHL else moved


def compare(edit: Editor, value: Value) -> i64:
    """Legalise an ICMP."""
    left = edit.parts(value.a)
    right = edit.parts(value.b)
    predicate = value.imm
    if predicate <= op.NE:
        difference = edit.constant(I64, 0)
        for index in range(len(left)):
            difference = edit.binary(op.OR, difference, edit.binary(op.XOR, left[index], right[index]))
        return edit.test(predicate, difference, 0)
    result: i64 = NONE
    if edit.value(left[0]).op != op.INTEGER and edit.value(right[0]).op != op.INTEGER:
        is_less = predicates.unsigned(predicate) == op.ULT or predicates.unsigned(predicate) == op.UGE
        first, second = (left, right) if is_less else (right, left)
        if bit := edit.rules.carry_chain(
            edit, predicate if is_less else predicates.swapped(predicate), first, second
        ):
            return bit[0]
    for index in range(len(left)):
        order = predicate if index == len(left) - 1 else predicates.unsigned(predicate)
        here = edit.compare(order, left[index], right[index])
        if result == NONE or edit.is_integer(result, int(predicates.allows_equal(order))):
            result = here
        else:
            result = edit.select(edit.compare(op.EQ, left[index], right[index]), result, here)
    return result


def resize(edit: Editor, value: Value) -> i64:
    """Legalise a TRUNC, ZEXT or SEXT between round widths, of which one is wide."""
    words = edit.parts(value.a)
    if value.type.legal:
        return edit.resize(words[0], value.type)
    count = value.type.bits // WORD_BITS
    shapes.check_parts(count)
    if value.op == op.TRUNC:
        return edit.bundle(value.type, words[:count])
    signed = value.op == op.SEXT
    words[0] = edit.resize(words[0], I64, signed)
    fill = edit.immediate(op.ASHR, words[-1], WORD_BITS - 1) if signed else edit.constant(I64, 0)
    return edit.bundle(value.type, words + [fill] * (count - len(words)))
