"""Do on narrow lanes what C's integer promotion made a loop do on wide ones.

    trunc (lshr (add (add (zext a), (zext b)), 1), 1)   ->   rounded average of a and b

Each function returns NONE unless it finds its pattern and the target has an instruction for it.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I8, I32, I64, Type
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import ones
from bitmill.legalise.vector import lane_facts, lanes
from bitmill.support.tables import NONE


def truncation(edit: Editor, value: Value) -> i64:
    """Find an extension, a distance, an average, either half of a product, or a clamp, under a TRUNC."""
    type = value.type
    widened = edit.origin(value.a, op.ZEXT) or edit.origin(value.a, op.SEXT)
    if widened is not None:
        return edit.resize(widened.a, type, widened.op == op.SEXT)
    magnitude = edit.origin(value.a, op.ABSOLUTE)
    if magnitude is not None:
        return absolute(edit, magnitude, type)
    whole = edit.origin(value.a, op.MUL)
    if whole is not None:
        return _low_product(edit, whole, type)
    shift = edit.origin(value.a, op.LSHR) or edit.origin(value.a, op.ASHR)
    if shift is None:
        return _clamp(edit, value)
    amount = lanes.uniform(edit, shift.b)
    if amount == 1:
        return _average(edit, shift.a, type)
    product = edit.origin(shift.a, op.MUL)
    if product is None or amount != type.element.bits:
        return NONE
    signed = edit.origin(product.a, op.SEXT) is not None
    code = op.MUL_HIGH_SIGNED if signed else op.MUL_HIGH_UNSIGNED
    return if_native(
        edit, code, type, _narrow(edit, product.a, type, signed), _narrow(edit, product.b, type, signed)
    )


def absolute(edit: Editor, value: Value, result: Type) -> i64:
    """Find the distance between two narrower numbers under an ABSOLUTE, and resize it."""
    difference = edit.origin(value.a, op.SUB)
    extension = (
        None
        if difference is None
        else edit.origin(difference.a, op.ZEXT) or edit.origin(difference.a, op.SEXT)
    )
    if difference is None or extension is None:
        return NONE
    signed = extension.op == op.SEXT
    apart = distance(edit, extension.a, _narrow(edit, difference.b, edit.type(extension.a), signed), signed)
    return i64(NONE) if apart == NONE else edit.resize(apart, result)


def distance(edit: Editor, a: i64, b: i64, signed: bool) -> i64:
    """Return the greater of two vectors less the lesser. `b` may be NONE."""
    type = edit.type(a)
    direct = i64(NONE) if signed else if_native(edit, op.DISTANCE, type, a, b)
    if direct != NONE:
        return direct
    greater = if_native(edit, op.SIGNED_MAXIMUM if signed else op.UNSIGNED_MAXIMUM, type, a, b)
    lesser = if_native(edit, op.SIGNED_MINIMUM if signed else op.UNSIGNED_MINIMUM, type, a, b)
    return i64(NONE) if greater == NONE or lesser == NONE else edit.binary(op.SUB, greater, lesser)


def _low_product(edit: Editor, product: Value, type: Type) -> i64:
    """No target multiplies whole words at once, so cut the factors if only the low half is wanted."""
    if product.type.element is not I64 or type.element.bits > I32.bits or not lanes.in_registers(type):
        return NONE
    registers = edit.parts(product.a) + edit.parts(product.b)
    if any(
        all(lane_facts.fits(edit, one, I32.bits, signed) for one in registers) for signed in (False, True)
    ):
        return NONE
    return edit.binary(op.MUL, edit.resize(product.a, type), edit.resize(product.b, type))


def reextension(edit: Editor, value: Value) -> i64:
    """Find a TRUNC under a ZEXT or SEXT, and extend the lanes where they were."""
    cut, bits = edit.origin(value.a, op.TRUNC), edit.type(value.a).element.bits
    if cut is None or bits < I8.bits or not lanes.in_registers(edit.type(cut.a)):
        return NONE
    type = edit.type(cut.a)
    if type.bits < value.type.bits or (value.op == op.SEXT and value.type.element is I64 and bits < I32.bits):
        return NONE
    whole, spare = edit.resize(cut.a, value.type), value.type.element.bits - bits
    if all(lane_facts.fits(edit, one, bits, value.op == op.SEXT) for one in edit.parts(whole)):
        return whole
    if value.op == op.ZEXT:
        return edit.immediate(op.AND, whole, ones(bits))
    return edit.immediate(op.ASHR, edit.immediate(op.SHL, whole, spare), spare)


def _narrow(edit: Editor, id: i64, type: Type, signed: bool) -> i64:
    """Return the vector of a type that a value extends, or NONE."""
    extension = edit.origin(id, op.SEXT if signed else op.ZEXT)
    if extension is not None:
        return extension.a if edit.type(extension.a).element is type.element else i64(NONE)
    number = lanes.uniform(edit, id)
    fits = number is not None and 0 <= number <= ones(type.element.bits - int(signed))
    return edit.constant(type, number or 0) if fits else i64(NONE)


def if_native(edit: Editor, code: i64, type: Type, a: i64, b: i64) -> i64:
    """Build an operation if the target takes it on each register, or return NONE."""
    if a == NONE or b == NONE or not lanes.in_registers(type) or lanes.is_mask(type):
        return NONE
    register = lanes.register_for(edit, type)
    pairs = zip(edit.parts(a), edit.parts(b), strict=True)
    results = [
        edit.rules.vectors.operation(edit, edit.new(code, register, left, right)) for left, right in pairs
    ]
    return i64(NONE) if NONE in results else edit.bundle(type, results)


def _average(edit: Editor, total: i64, type: Type) -> i64:
    outer = edit.origin(total, op.ADD)
    if outer is None:
        return NONE
    terms = [outer.a, outer.b]
    for position in range(2):
        inner = edit.origin(terms[position], op.ADD)
        if inner is not None:
            terms = [inner.a, inner.b, terms[1 - position]]
            break
    numbers = [_narrow(edit, term, type, False) for term in terms if lanes.uniform(edit, term) != 1]
    if len(numbers) != 2:
        return NONE
    code = op.AVERAGE if len(terms) == 2 else op.ROUNDED_AVERAGE
    return if_native(edit, code, type, numbers[0], numbers[1])


def _limited(edit: Editor, id: i64, code: i64, limit: int) -> i64:
    """Return the vector whose minimum or maximum with a number a value is, or NONE."""
    step = None if id == NONE else edit.origin(id, code)
    return step.a if step is not None and lanes.uniform(edit, step.b) == limit else i64(NONE)


def _clamped(edit: Editor, id: i64, low: int, high: int) -> i64:
    """Return the signed vector that a value keeps within a range, or NONE."""
    below = _limited(edit, id, op.SIGNED_MINIMUM, high)
    if below == NONE and low == 0:  # as the optimiser spells it once it knows the sign
        below = _limited(edit, id, op.UNSIGNED_MINIMUM, high)
    if below == NONE:
        return _limited(edit, _limited(edit, id, op.SIGNED_MAXIMUM, low), op.SIGNED_MINIMUM, high)
    source, top = _limited(edit, below, op.SIGNED_MAXIMUM, low), edit.type(id).element.bits - 1
    if source == NONE and all(lane_facts.fits(edit, one, top, False) for one in edit.parts(below)):
        return below
    return source


def _clamp(edit: Editor, value: Value) -> i64:
    bits: int = value.type.element.bits
    for signed in (False, True):
        high = ones(bits - int(signed))
        source = _clamped(edit, value.a, -high - 1 if signed else 0, high)
        if source != NONE:
            register = lanes.register_for(edit, value.type)
            packed = edit.rules.vectors.saturate(edit, edit.parts(source), register, signed)
            return edit.bundle(value.type, packed) if packed else i64(NONE)
    return NONE
