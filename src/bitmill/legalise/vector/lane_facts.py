"""What is known of all the lanes of a vector register: how few bits they need, and whether they are alike.

Targets have shorter sequences for narrow operands, such as one multiplication where three are usual.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.properties import has
from bitmill.ir.values import Value
from bitmill.legalise import numbers
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import lanes
from bitmill.legalise.vector.memo import LaneFacts
from bitmill.support.tables import NONE


def of(edit: Editor, id: i64) -> LaneFacts:
    """Return the facts about a register."""
    known = edit.memo.facts.get(id)
    if known is not None:
        return known
    type = edit.type(id)
    bits: int = type.element.bits
    pattern = lanes.pattern_of(edit, id)
    if pattern is None:
        return LaneFacts(bits, bits, False)
    alike = pattern == numbers.repeated(pattern, bits, type.count)
    unsigned = signed = 0  # the bits that any lane has, and that its distance from the nearer of 0 and -1 has
    for lane in range(1 if alike else type.count):
        value = numbers.field(pattern, lane * bits, bits)
        unsigned |= value
        signed |= min(value, numbers.ones(bits) - value)
    known = edit.memo.facts[id] = LaneFacts(unsigned.bit_length(), signed.bit_length() + 1, alike)
    return known


def fits(edit: Editor, id: i64, bits: i64, signed: bool) -> bool:
    """Whether every lane is the extension of a number of that many bits."""
    facts = of(edit, id)
    return (facts.signed_bits if signed else facts.unsigned_bits) <= bits


def note(edit: Editor, id: i64, unsigned_bits: i64, signed_bits: i64, alike: bool) -> i64:
    """Add to the facts about a register, and return it."""
    old = of(edit, id)
    unsigned_bits = min(unsigned_bits, old.unsigned_bits)
    signed_bits = min(min(signed_bits, old.signed_bits), unsigned_bits + 1)
    edit.memo.facts[id] = LaneFacts(unsigned_bits, signed_bits, alike or old.alike)
    return id


def note_splat(edit: Editor, id: i64, register: i64, lane: i64) -> i64:
    """Note that a register holds copies of one lane of another."""
    edit.memo.defining_blocks.setdefault(id, edit.block.number)
    source = edit.value(register)
    bits = signed_bits = source.type.element.bits
    if source.op == op.INSERT_ELEMENT and edit.is_integer(source.c, lane):
        scalar = edit.value(source.b)
        if has(scalar.op, properties.BITWISE) and edit.value(scalar.b).op == op.INTEGER:
            mask = numbers.as_unsigned(edit.value(scalar.b).imm, bits).bit_length()
            bits = i64(mask) if scalar.op == op.AND else max(mask, _width_before(edit, scalar.a, op.ZEXT))
        else:
            bits, signed_bits = _width_before(edit, source.b, op.ZEXT), _width_before(edit, source.b, op.SEXT)
    known = of(edit, register)
    return note(edit, id, min(bits, known.unsigned_bits), min(signed_bits, known.signed_bits), True)


def _width_before(edit: Editor, scalar: i64, extension: i64) -> i64:
    value = edit.value(scalar)
    return edit.type(value.a).bits if value.op == extension else value.type.bits


def note_extension(edit: Editor, id: i64, source: i64, signed: bool) -> i64:
    """Note that a register holds lanes of another, extended."""
    facts = of(edit, source)
    bits = edit.type(source).element.bits
    negative = signed and facts.unsigned_bits == bits
    width = edit.type(id).element.bits
    unsigned_bits = width if negative else facts.unsigned_bits
    return note(edit, id, unsigned_bits, facts.signed_bits if signed else width, facts.alike)


def note_mixture(edit: Editor, id: i64, sources: list[i64]) -> i64:
    """Note that every lane of a register, junk ones too, is a lane of one of some others."""
    facts = [of(edit, source) for source in sources]
    return note(
        edit, id, max([one.unsigned_bits for one in facts]), max([one.signed_bits for one in facts]), False
    )


def _note_extreme(edit: Editor, id: i64, code: i64, left: LaneFacts, right: LaneFacts) -> i64:
    bits, signed_bits = edit.type(id).element.bits, max(left.signed_bits, right.signed_bits)
    narrowest, unsigned_bits = (
        min(left.unsigned_bits, right.unsigned_bits),
        max(left.unsigned_bits, right.unsigned_bits),
    )
    if code == op.UNSIGNED_MINIMUM or (code == op.SIGNED_MINIMUM and unsigned_bits < bits):
        unsigned_bits = narrowest
    elif code == op.SIGNED_MAXIMUM and narrowest < bits:
        unsigned_bits = signed_bits - 1
    return note(edit, id, unsigned_bits, signed_bits, left.alike and right.alike)


def note_operation(edit: Editor, id: i64, value: Value) -> i64:
    """Note that a register holds the result of a lane-wise operation."""
    code = value.op
    if has(code, properties.INTEGER_EXTREME):
        return _note_extreme(edit, id, code, of(edit, value.a), of(edit, value.b))
    if not has(code, properties.INTEGER_BINARY) or value.b == NONE:
        return id
    left = of(edit, value.a)
    right = of(edit, value.b)
    unsigned_bits = signed_bits = value.type.element.bits
    widest = max(left.signed_bits, right.signed_bits)
    if code == op.ADD or code == op.SUB:
        signed_bits = widest + 1
        if code == op.ADD:
            unsigned_bits = max(left.unsigned_bits, right.unsigned_bits) + 1
    elif code == op.MUL:
        unsigned_bits = left.unsigned_bits + right.unsigned_bits
        signed_bits = left.signed_bits + right.signed_bits
    elif has(code, properties.BITWISE):
        narrowest = min(left.unsigned_bits, right.unsigned_bits)
        unsigned_bits = narrowest if code == op.AND else max(left.unsigned_bits, right.unsigned_bits)
        signed_bits = widest
    elif code == op.SHL and (up := lanes.uniform(edit, value.b)) is not None and 0 <= up < signed_bits:
        unsigned_bits, signed_bits = left.unsigned_bits + up, left.signed_bits + up
    elif code == op.LSHR or code == op.ASHR:
        amount: i64 = lanes.uniform(edit, value.b) or 0
        if code == op.LSHR or left.unsigned_bits < unsigned_bits:
            unsigned_bits = max(0, left.unsigned_bits - amount)
        if code == op.ASHR:
            signed_bits = max(1, left.signed_bits - amount)
    return note(edit, id, unsigned_bits, signed_bits, left.alike and right.alike)
