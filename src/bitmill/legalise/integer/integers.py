"""Legalise scalar integer operations.

An operation on a width that the selectors lack is done in the next width that they have:

    udiv i7 a, b   ->   udiv i32 (and a, 127), (and b, 127)

The bits above an odd width are junk unless known to be zero, and are cleaned only for a use that reads them.
"""

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import predicates, properties
from bitmill.ir.properties import has
from bitmill.ir.types import I1, I32
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.integer import division, folding, wide
from bitmill.legalise.integer.widths import arithmetic_type, container, is_clean, narrow, widen
from bitmill.legalise.numbers import ones
from bitmill.support.tables import NONE


def binary(edit: Editor, value: Value) -> i64:
    """Legalise an INTEGER_BINARY operation."""
    type = value.type
    code = value.op
    if not type.legal or (type is I1 and not has(code, properties.BITWISE)):
        return wide.binary(edit, value) if shapes.is_wide(type) else _promote(edit, value)
    left = edit.value(value.a)
    right = edit.value(value.b)
    if _goes_right(left, right) and has(code, properties.COMMUTATIVE):
        value.a, value.b = value.b, value.a
        left, right = right, left
    simpler: i64 = NONE
    if right.op == op.INTEGER:
        if left.op == op.INTEGER:
            simpler = folding.evaluate(edit, value, left.imm, right.imm)
        else:
            simpler = folding.with_constant(edit, value, right.imm)
    elif left.op == op.INTEGER and left.imm == 0 and has(code, properties.SHIFT):
        simpler = value.a
    if simpler != NONE:
        return simpler
    if has(code, properties.DIVISION):
        if type.bits < I32.bits:
            return _promote(edit, value)
        if right.op == op.INTEGER and right.imm != 0:
            return division.by_constant(edit, value, right.imm)
    return edit.keep_product(value) if code == op.MUL or code == op.SHL else edit.keep(value)


def _goes_right(left: Value, right: Value) -> bool:
    """Whether operands should swap, so that a constant comes second, and a number before all others does."""
    if left.op == op.INTEGER:
        return right.op != op.INTEGER
    return left.is_constant() and not right.is_constant()


def _promote(edit: Editor, value: Value) -> i64:
    code = value.op
    divides = has(code, properties.DIVISION)
    signed = has(code, properties.SIGNED)
    type = arithmetic_type(value.type) if divides else container(value.type)
    if divides or code == op.LSHR or code == op.ASHR:
        left = edit.resize(value.a, type, signed)
        clean = not signed
    else:
        left = widen(edit, value.a)
        first, second = is_clean(edit, value.a), is_clean(edit, value.b)
        clean = (first or second) if code == op.AND else has(code, properties.BITWISE) and first and second
    if has(code, properties.DIVISION | properties.SHIFT):
        right = edit.resize(value.b, type, signed and divides)
    else:
        right = widen(edit, value.b)
    return narrow(edit, edit.like(value, type, left, right), value.type, clean)


def compare(edit: Editor, value: Value) -> i64:
    """Legalise an ICMP."""
    left = edit.value(value.a)
    right = edit.value(value.b)
    if not left.type.legal or left.type is I1:
        if shapes.is_wide(left.type):
            return wide.compare(edit, value)
        type = container(left.type)
        signed = predicates.is_signed(value.imm)
        return edit.like(value, I1, edit.resize(value.a, type, signed), edit.resize(value.b, type, signed))
    if _goes_right(left, right):
        value.a, value.b = value.b, value.a
        value.imm = predicates.swapped(value.imm)
        left, right = right, left
    if right.op == op.INTEGER:
        simpler = folding.comparison(edit, value, left, right.imm)
        if simpler != NONE:
            return simpler
    return edit.keep(value)


def resize(edit: Editor, value: Value) -> i64:
    """Legalise a TRUNC, ZEXT or SEXT."""
    source = edit.value(value.a)
    type = value.type
    if source.type.legal and type.legal:
        simpler = folding.resize(edit, value, source)
        return edit.keep(value) if simpler == NONE else simpler
    signed = value.op == op.SEXT
    if shapes.is_odd(source.type):
        held = source.args[0] if value.op == op.TRUNC else _extend_in_place(edit, source, signed)
    elif shapes.is_odd(type):
        held = value.a
    else:
        return wide.resize(edit, value)
    if shapes.is_odd(type):
        return narrow(edit, edit.resize(held, container(type), signed), type, value.op == op.ZEXT)
    return edit.resize(held, type, signed)


def _extend_in_place(edit: Editor, odd: Value, signed: bool) -> i64:
    held = odd.args[0]
    if not signed and odd.aux == op.ZERO_EXTENDED:
        return held
    words = edit.parts(held)
    top = words[-1]
    spare = edit.type(held).bits - odd.type.bits
    if signed:
        words[-1] = edit.immediate(op.ASHR, edit.immediate(op.SHL, top, spare), spare)
    else:
        words[-1] = edit.immediate(op.AND, top, ones(edit.type(top).bits - spare))
    return edit.bundle(edit.type(held), words)


def switch(edit: Editor, value: Value) -> i64:
    """Legalise a SWITCH. One on several words becomes a switch on the number of the matching case."""
    edit.function.has_switches = True
    type = edit.type(value.a)
    if type.bits > shapes.WORD_BITS:
        labels = vec[i64]([edit.constant(I32, number) for number in range(len(value.args))])
        chosen = edit.constant(I32, -1)
        for position in range(len(labels)):
            chosen = edit.select(edit.compare(op.EQ, value.a, value.args[position]), labels[position], chosen)
        value.a = chosen
        value.args = labels
    elif not type.legal or type is I1:
        value.a = edit.resize(value.a, container(type))
        value.args = vec[i64]([edit.resize(case, container(type)) for case in value.args])
    return edit.keep(value)
