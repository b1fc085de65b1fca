"""Expand the integer operations that intrinsics ask for into plain arithmetic, for scalars and vectors alike."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import predicates, properties
from bitmill.ir.properties import has
from bitmill.ir.types import I8, I32, I64, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.integer import widths
from bitmill.legalise.numbers import as_unsigned, bit, is_power_of_two
from bitmill.legalise.vector import lanes


def is_machine_word(type: Type) -> bool:
    """Whether a type is one of the two on which the selectors have every operation."""
    return type.legal and (type.bits == I32.bits or type.bits == I64.bits)


def expand(edit: Editor, value: Value) -> i64:
    """Expand an INTEGER_IDIOM."""
    code = value.op
    a = value.a
    b = value.b
    if has(code, properties.INTEGER_EXTREME):
        order = op.SLT if has(code, properties.SIGNED) else op.ULT
        least = code == op.SIGNED_MINIMUM or code == op.UNSIGNED_MINIMUM
        return edit.select(edit.compare(i64(order) if least else predicates.swapped(order), a, b), a, b)
    if code == op.ABSOLUTE:
        if not shapes.is_vector(value.type):
            return edit.select(edit.test(op.SLT, a, 0), edit.negate(a), a)
        sign = edit.immediate(op.ASHR, a, value.type.element.bits - 1)
        return edit.binary(op.SUB, edit.binary(op.XOR, a, sign), sign)
    if has(code, properties.SATURATING):
        return _saturate(edit, value)
    if code == op.FUNNEL_LEFT or code == op.FUNNEL_RIGHT:
        return _funnel(edit, value)
    greater = op.SGT if code == op.SIGNED_ORDER else op.UGT
    small = shapes.shaped_like(value.type, I8)
    above = edit.resize(edit.compare(greater, a, b), small)
    below = edit.resize(edit.compare(predicates.swapped(greater), a, b), small)
    return edit.resize(edit.binary(op.SUB, above, below), value.type, True)


def _saturate(edit: Editor, value: Value) -> i64:
    code = value.op
    a = value.a
    b = value.b
    signed = has(code, properties.SIGNED)
    if code == op.SIGNED_SATURATING_SHL or code == op.UNSIGNED_SATURATING_SHL:
        result = edit.binary(op.SHL, a, b)
        overflow = edit.compare(op.NE, edit.binary(op.ASHR if signed else op.LSHR, result, b), a)
    elif code == op.UNSIGNED_SATURATING_SUB:
        return edit.select(
            edit.compare(op.ULT, a, b), edit.constant(value.type, 0), edit.binary(op.SUB, a, b)
        )
    else:
        plain = op.SUB if code == op.SIGNED_SATURATING_SUB else op.ADD
        result = edit.binary(plain, a, b)
        overflow = edit.overflows(plain, signed, a, b) if signed else edit.compare(op.ULT, result, a)
    limit = _signed_limit(edit, a) if signed else edit.constant(value.type, -1)
    return edit.select(overflow, limit, result)


def _signed_limit(edit: Editor, sign: i64) -> i64:
    """Return the most negative number where `sign` is negative, else the most positive."""
    top = edit.type(sign).scalar.bits - 1
    return edit.immediate(op.XOR, edit.immediate(op.ASHR, sign, top), bit(top) - 1)


def saturating_product(edit: Editor, a: i64, b: i64, signed: bool) -> i64:
    """Multiply, giving the nearest limit on overflow."""
    limit = _signed_limit(edit, edit.binary(op.XOR, a, b)) if signed else edit.constant(edit.type(a), -1)
    return edit.select(edit.overflows(op.MUL, signed, a, b), limit, edit.binary(op.MUL, a, b))


def _funnel(edit: Editor, value: Value) -> i64:
    high = value.a
    low = value.b
    left = value.op == op.FUNNEL_LEFT
    bits: int = value.type.scalar.bits
    if high == low and is_machine_word(value.type):
        return edit.keep(edit.new(op.ROTATE_LEFT if left else op.ROTATE_RIGHT, value.type, high, value.c))
    known = lanes.uniform(edit, value.c)
    if known is not None or bits == 1:
        distance = as_unsigned(known or 0, bits) % bits
        if distance == 0:
            return high if left else low
        up = distance if left else bits - distance
        return edit.binary(op.OR, edit.immediate(op.SHL, high, up), edit.immediate(op.LSHR, low, bits - up))
    if is_power_of_two(bits):
        amount = edit.immediate(op.AND, value.c, bits - 1)
        rest = edit.immediate(op.AND, edit.invert(value.c), bits - 1)
    else:
        amount = edit.immediate(op.UREM, value.c, bits)
        rest = edit.binary(op.SUB, edit.constant(value.type, bits - 1), amount)
    # The other shift is in two steps, because one by the whole width would be undefined.
    if left:
        low = edit.binary(op.LSHR, edit.immediate(op.LSHR, low, 1), rest)
        return edit.binary(op.OR, edit.binary(op.SHL, high, amount), low)
    high = edit.binary(op.SHL, edit.immediate(op.SHL, high, 1), rest)
    return edit.binary(op.OR, high, edit.binary(op.LSHR, low, amount))


def overflows(edit: Editor, value: Value) -> i64:
    """Expand an OVERFLOWS on a type that lacks it."""
    a = value.a
    b = value.b
    signed = value.imm != 0
    type = edit.type(a)
    if value.aux == op.MUL:
        doubled = shapes.integer_type(2 * type.scalar.bits)
        exact = shapes.shaped_like(
            type, doubled if shapes.is_vector(type) else widths.arithmetic_type(doubled)
        )
        product = edit.binary(op.MUL, edit.resize(a, exact, signed), edit.resize(b, exact, signed))
        return edit.compare(op.NE, edit.resize(edit.resize(product, type), exact, signed), product)
    if not signed:
        return (
            edit.compare(op.ULT, edit.binary(op.ADD, a, b), a)
            if value.aux == op.ADD
            else edit.compare(op.ULT, a, b)
        )
    result = edit.binary(value.aux, a, b)
    suspect = edit.binary(op.XOR, b, result if value.aux == op.ADD else a)
    return edit.test(op.SLT, edit.binary(op.AND, edit.binary(op.XOR, a, result), suspect), 0)


def high_product(edit: Editor, value: Value) -> i64:
    """Expand a MUL_HIGH_* through the doubled width."""
    bits = value.type.scalar.bits
    signed = value.op == op.MUL_HIGH_SIGNED
    exact = shapes.shaped_like(value.type, shapes.integer_type(2 * bits))
    product = edit.binary(op.MUL, edit.resize(value.a, exact, signed), edit.resize(value.b, exact, signed))
    return edit.resize(edit.immediate(op.LSHR, product, bits), value.type)
