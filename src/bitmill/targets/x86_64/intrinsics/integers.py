"""Expand AVX-512's operations on integer lanes and on masks."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I1, I8, I16, I32, I64, V8I64, Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.intrinsics.signatures import with_lanes
from bitmill.legalise.numbers import bit, ones
from bitmill.legalise.vector import lanes, shuffles, widest
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.intrinsics.call import Call, mask_bits, on_registers, together, vector_of

_SHIFTS: Final = {b"left": op.SHL, b"right": op.LSHR, b"signed": op.ASHR}
_TRUTH_TABLES: Final = b"\xf0\xcc\xaa"  # of the three operands of a ternary operation
_ALWAYS: Final = 0xFF
_FRACTION_BITS: Final = 52


def shift_lanes(edit: Editor, call: Call) -> i64:
    """Shift by a count for each lane or, with `all`, by one. A count past the width shifts everything out."""
    vector, counts, code = call.operands[0], call.operands[1], _SHIFTS[call.row.details[0]]
    bits = call.type.element.bits
    known = lanes.pattern_of(edit, counts) if edit.value(counts).op == op.INTEGER else None
    if known is not None:
        is_gone = known >= bits and code != op.ASHR
        return edit.constant(call.type, 0) if is_gone else edit.immediate(code, vector, min(known, bits - 1))
    if call.says(b"all"):
        counts = shuffles.splat(edit, call.type, edit.resize(lanes.get_or_scalar(edit, counts, 0), I64))
    if code == op.ASHR:
        return edit.binary(code, vector, edit.immediate(op.UNSIGNED_MINIMUM, counts, bits - 1))
    shifted = edit.binary(code, vector, edit.immediate(op.AND, counts, bits - 1))
    return edit.select(edit.test(op.ULT, counts, bits), shifted, edit.constant(call.type, 0))


def logic(edit: Editor, call: Call) -> i64:
    """Compute the function of three operands whose truth table is the immediate."""
    return _function(edit, call.operands, call.immediate)


def _cofactors(table: i64, variable: int) -> tuple[i64, i64]:
    """Return the truth tables that remain when a variable is false, and when it is true."""
    where: i64 = _TRUTH_TABLES[variable]
    distance: i64 = 4 >> variable
    false, true = table & ~where, table & where
    return false | false << distance, true | true >> distance


def _function(edit: Editor, operands: list[i64], table: i64) -> i64:
    """Take out a variable that one operation adds to a function of the others, or failing that, two operations."""
    if table == 0 or table == _ALWAYS:
        return edit.constant(edit.type(operands[0]), -1 if table else 0)
    for variable in range(len(operands)):
        operand = operands[variable]
        false, true = _cofactors(table, variable)
        if false == true:
            continue
        if false == true ^ _ALWAYS:
            return edit.binary(op.XOR, operand, _function(edit, operands, false))
        if false == 0 or true == 0:
            chosen = operand if true else edit.invert(operand)
            return edit.binary(op.AND, chosen, _function(edit, operands, true | false))
        if false == _ALWAYS or true == _ALWAYS:
            chosen = operand if true == _ALWAYS else edit.invert(operand)
            return edit.binary(op.OR, chosen, _function(edit, operands, true & false))
    variable = min(range(len(operands)), key=lambda one: _is_not_operand(_cofactors(table, one)[0]))
    false, true = _cofactors(table, variable)
    change = edit.binary(op.AND, operands[variable], _function(edit, operands, false ^ true))
    return edit.binary(op.XOR, _function(edit, operands, false), change)


def _is_not_operand(table: i64) -> bool:
    return int(table) not in _TRUTH_TABLES


def dot(edit: Editor, call: Call) -> i64:
    """Add to each lane the products of its unsigned and signed bytes, or of its signed words."""
    total, a, b = call.operands[0], call.operands[1], call.operands[2]
    if edit.has_feature(features.AVXVNNI):
        return on_registers(edit, call.opcode, call.type, a, b, 0, total)
    if call.type.bits == V8I64.bits and edit.has_feature(features.AVX512VNNI):
        wholes = [widest.join(edit, operand)[0] for operand in (a, b, total)]
        result = edit.native(call.opcode | x86.EVEX, V8I64, wholes[0], wholes[1], 0, wholes[2])
        return widest.split(edit, call.type, [result])
    add = op.SIGNED_SATURATING_ADD if call.says(b"saturating") else op.ADD
    if edit.type(a).element is I8:
        a, b = with_lanes(edit, a, I16), with_lanes(edit, b, I16)
        even = edit.immediate(op.AND, a, ones(8)), edit.immediate(op.ASHR, edit.immediate(op.SHL, b, 8), 8)
        odd = edit.immediate(op.LSHR, a, 8), edit.immediate(op.ASHR, b, 8)
        sums = [on_registers(edit, sse.PMADDWD, call.type, left, right) for left, right in (even, odd)]
        return edit.binary(add, total, edit.binary(op.ADD, sums[0], sums[1]))
    products = on_registers(edit, sse.PMADDWD, call.type, a, b)
    if add == op.ADD:
        return edit.binary(add, total, products)
    # The one sum that has wrapped is 2^31, which is added in two steps.
    wrapped = edit.resize(edit.test(op.EQ, products, bit(I32.bits - 1)), call.type, True)
    return edit.binary(
        add, edit.binary(add, total, edit.binary(op.ADD, products, wrapped)), edit.negate(wrapped)
    )


def multiply52(edit: Editor, call: Call) -> i64:
    """Add to each lane the lower or the upper half of a product of 52-bit numbers."""
    half = _FRACTION_BITS // 2
    a, b = call.operands[1], call.operands[2]
    a_low, b_low = edit.immediate(op.AND, a, ones(half)), edit.immediate(op.AND, b, ones(half))
    a_high = edit.immediate(op.AND, edit.immediate(op.LSHR, a, half), ones(half))
    b_high = edit.immediate(op.AND, edit.immediate(op.LSHR, b, half), ones(half))
    low = on_registers(edit, sse.PMULUDQ, call.type, a_low, b_low)
    middle = edit.binary(
        op.ADD,
        on_registers(edit, sse.PMULUDQ, call.type, a_low, b_high),
        on_registers(edit, sse.PMULUDQ, call.type, a_high, b_low),
    )
    if call.says(b"low"):
        product = edit.binary(op.ADD, low, edit.immediate(op.SHL, middle, half))
        return edit.binary(op.ADD, call.operands[0], edit.immediate(op.AND, product, ones(_FRACTION_BITS)))
    carried = edit.immediate(op.LSHR, edit.binary(op.ADD, middle, edit.immediate(op.LSHR, low, half)), half)
    product = edit.binary(op.ADD, on_registers(edit, sse.PMULUDQ, call.type, a_high, b_high), carried)
    return edit.binary(op.ADD, call.operands[0], product)


def distances(edit: Editor, call: Call) -> i64:
    """Sum the distances between fours of bytes. Each word moves one byte further along the second operand."""
    a = call.operands[0]
    count = edit.type(a).count
    b = on_registers(edit, sse.PSHUFD, edit.type(a), call.operands[1], NONE, call.immediate)
    total = edit.constant(call.type, 0)
    for pair in (0, 2):
        left = edit.shuffle(a, [byte // 4 * 4 + pair + byte % 2 for byte in range(count)])
        right = edit.shuffle(b, [byte // 8 * 8 + byte % 8 // 2 + pair + byte % 2 for byte in range(count)])
        distance = edit.binary(
            op.SUB,
            edit.binary(op.UNSIGNED_MAXIMUM, left, right),
            edit.binary(op.UNSIGNED_MINIMUM, left, right),
        )
        sums = on_registers(edit, sse.PMADDUBSW, call.type, distance, edit.constant(edit.type(a), 1))
        total = edit.binary(op.ADD, total, sums)
    return total


def narrow(edit: Editor, call: Call) -> i64:
    """Make lanes narrower."""
    return narrowed(edit, call, call.operands[0], call.type.element)


def narrowed(edit: Editor, call: Call, vector: i64, element: Type) -> i64:
    """Truncate lanes, after clamping them if the row says `signed` or `unsigned`."""
    if call.says(b"signed"):
        limit = bit(element.bits - 1)
        vector = edit.immediate(
            op.SIGNED_MAXIMUM, edit.immediate(op.SIGNED_MINIMUM, vector, limit - 1), -limit
        )
    elif call.says(b"unsigned"):
        vector = edit.immediate(op.UNSIGNED_MINIMUM, vector, ones(element.bits))
    return edit.resize(vector, shapes.vector_type(element, edit.type(vector).count))


def _equal_to_lane(edit: Editor, vector: i64, other: i64, lane: i64) -> i64:
    return edit.compare(op.EQ, vector, edit.shuffle(other, [lane] * edit.type(other).count))


def conflicts(edit: Editor, call: Call) -> i64:
    """Give each lane a bit for every earlier one that is equal to it."""
    vector, count = call.operands[0], call.type.count
    found = edit.constant(call.type, 0)
    for lane in range(count - 1):
        bits = vector_of(
            edit, call.type.element, [bit(lane) if later > lane else 0 for later in range(count)]
        )
        equal = edit.resize(_equal_to_lane(edit, vector, vector, lane), call.type, True)
        found = edit.binary(op.OR, found, edit.binary(op.AND, equal, bits))
    return found


def intersect(edit: Editor, call: Call) -> i64:
    """Tell which lanes of each operand occur in the other."""
    masks: list[i64] = []
    for vector, other in (call.operands, call.operands[::-1]):
        found = _equal_to_lane(edit, vector, other, 0)
        for lane in range(1, call.type.count):
            found = edit.binary(op.OR, found, _equal_to_lane(edit, vector, other, lane))
        masks.append(found)
    return together(edit, masks)


def add_masks(edit: Editor, call: Call) -> i64:
    """Add two masks as numbers."""
    total = edit.binary(op.ADD, mask_bits(edit, call.operands[0]), mask_bits(edit, call.operands[1]))
    return edit.cast(op.BITCAST, total, shapes.vector_type(I1, call.type.count))


def test_masks(edit: Editor, call: Call) -> i64:
    """Tell whether the second mask has no lane in common with the first or, with `inverted`, with its opposite."""
    first = edit.invert(call.operands[0]) if call.says(b"inverted") else call.operands[0]
    common = mask_bits(edit, edit.binary(op.AND, first, call.operands[1]))
    return edit.resize(edit.test(op.EQ, common, 0), call.type)
