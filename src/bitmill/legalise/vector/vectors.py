"""Legalise lane-wise operations on vectors.

Each register is offered to the target. What it declines is expanded into other vector operations if there is
a way, and done lane by lane if not.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import predicates, properties, types
from bitmill.ir.properties import has
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats, float_idioms
from bitmill.legalise.integer import bit_counts, division, folding, idioms
from bitmill.legalise.numbers import bit, is_power_of_two, ones
from bitmill.legalise.vector import lane_facts, lanes, masks, narrowing
from bitmill.support.tables import NONE


def lower(edit: Editor, value: Value) -> i64:
    """Legalise an operation whose result is a vector with a lane for each lane of its operands."""
    first_new = edit.function.count
    return edit.with_origin(_lower(edit, value), value, first_new)


def _lower(edit: Editor, value: Value) -> i64:
    code = value.op
    type = value.type
    source = edit.type(value.b if code == op.SELECT else value.a)
    if not lanes.in_registers(type) or not lanes.in_registers(source):
        return scalarise(edit, value, type.count)
    if code == op.SELECT:
        return _select(edit, value)
    if float_formats.is_short(source.element) or float_formats.is_short(type.element):
        return _on_short_floats(edit, value, source)
    if code == op.ICMP or code == op.FCMP:
        return _compare(edit, value)
    narrowed = i64(NONE) if lanes.is_mask(type) else _narrow(edit, value)
    if narrowed != NONE:
        return narrowed
    if has(code, properties.RESIZE):
        return _resize(edit, value)
    if has(code, properties.CONVERSION):
        return _convert(edit, value)
    if code == op.ADD and not lanes.is_mask(type):
        if value.flags & op.ONLY_SUMMED:
            value.a, value.b = [edit.rules.vectors.partial_sums(edit, term) for term in (value.a, value.b)]
        for total, term in ((value.a, value.b), (value.b, value.a)):
            count = edit.origin(term, op.ZEXT)
            if count is not None and lanes.is_mask(edit.type(count.a)):
                return edit.binary(op.SUB, total, edit.resize(count.a, type, True))
    if code == op.OVERFLOWS:
        return idioms.overflows(edit, value)
    if code == op.SIGNED_ORDER or code == op.UNSIGNED_ORDER:
        return idioms.expand(edit, value)
    saturates = code == op.SATURATING_FPTOSI or code == op.SATURATING_FPTOUI
    if code == op.IS_CLASS or (saturates and types.I8.bits <= type.element.bits <= types.I32.bits):
        return float_idioms.expand(edit, value)
    if lanes.is_mask(type):
        return _on_masks(edit, value)
    if source.element is not type.element or code == op.INTEGER_POWER or code == op.SCALE:
        return scalarise(edit, value, type.count)
    return _by_register(edit, value)


def _narrow(edit: Editor, value: Value) -> i64:
    if value.op == op.TRUNC:
        return narrowing.truncation(edit, value)
    if value.op == op.ZEXT or value.op == op.SEXT:
        return narrowing.reextension(edit, value)
    return narrowing.absolute(edit, value, value.type) if value.op == op.ABSOLUTE else i64(NONE)


def _on_short_floats(edit: Editor, value: Value, source: Type) -> i64:
    """Compute `half` lanes as floats, as scalars are, where rounding to a float on the way changes nothing."""
    code, type = value.op, value.type
    if float_idioms.works_on_bits(code):
        return float_idioms.expand(edit, value)
    elements = (source.element, type.element)
    rounds_twice = code == op.FUSED_MULTIPLY_ADD or source.element is types.DOUBLE
    if (
        types.BFLOAT in elements
        or rounds_twice
        or edit.is_strict()
        or not edit.rules.vectors.converts_halves(edit)
    ):
        return scalarise(edit, value, type.count)
    if types.FLOAT in elements:
        return edit.rules.vectors.convert(edit, value)
    floats = shapes.vector_type(types.FLOAT, type.count)
    a, b, c = [
        edit.cast(op.FPEXT, id, floats) if id != NONE and edit.type(id).scalar is types.HALF else id
        for id in (value.a, value.b, value.c)
    ]
    if type.element is not types.HALF:
        return edit.like(value, type, a, b, c)
    return edit.cast(op.FPTRUNC, edit.like(value, floats, a, b, c), type)


def scalarise(edit: Editor, value: Value, count: i64) -> i64:
    """Do an operation on each of the first `count` lanes."""
    element = value.type.element
    results = [
        edit.like(
            value,
            element,
            lanes.get_or_scalar(edit, value.a, n),
            lanes.get_or_scalar(edit, value.b, n),
            lanes.get_or_scalar(edit, value.c, n),
        )
        for n in range(count)
    ]
    if value.type.legal:  # a register, whose other lanes are junk
        return lanes.fill_register(edit, value.type, results)
    return lanes.join(edit, value.type, results)


def _by_register(edit: Editor, value: Value) -> i64:
    register = lanes.register_for(edit, value.type)
    count = lanes.register_count(value.type, register)
    operands = [[NONE] * count if id == NONE else edit.parts(id) for id in (value.a, value.b, value.c)]
    results: list[i64] = []
    for index in range(count):
        piece = edit.new(value.op, register, operands[0][index], operands[1][index], operands[2][index])
        piece.imm = value.imm
        piece.flags = value.flags
        first_new = edit.function.count
        result = _on_register(edit, piece, min(register.count, value.type.count - index * register.count))
        results.append(edit.with_origin(result, piece, first_new))
    return edit.bundle(value.type, results)


def _on_register(edit: Editor, value: Value, live: i64) -> i64:
    """Legalise an operation on one register, of which `live` lanes matter."""
    code = value.op
    if has(code, properties.INTEGER_BINARY):
        simpler = _with_constants(edit, value, live)
        if simpler != NONE:
            return simpler
    native = edit.rules.vectors.operation(edit, value)
    if native != NONE:
        return lane_facts.note_operation(edit, native, value)
    if has(code, properties.INTEGER_IDIOM):
        return lane_facts.note_operation(edit, idioms.expand(edit, value), value)
    if has(code, properties.FLOAT_IDIOM):
        return float_idioms.expand(edit, value)
    if code == op.BYTE_SWAP:
        last = value.type.element.size - 1
        swapped = edit.shuffle(
            edit.cast(op.BITCAST, value.a, shapes.recast(value.type, types.I8)),
            [n ^ last for n in range(value.type.size)],
        )
        return edit.cast(op.BITCAST, swapped, value.type)
    if code == op.MUL_HIGH_SIGNED or code == op.MUL_HIGH_UNSIGNED:
        return (
            scalarise(edit, value, live)
            if value.type.element is types.I64
            else idioms.high_product(edit, value)
        )
    counts_bits = has(code, properties.BIT_COUNT)
    return bit_counts.expand(edit, value) if counts_bits else scalarise(edit, value, live)


def _with_constants(edit: Editor, value: Value, live: i64) -> i64:
    if lanes.is_constant(edit, value.a):
        if lanes.is_constant(edit, value.b):
            return scalarise(edit, value, live)
        if has(value.op, properties.COMMUTATIVE):
            value.a, value.b = value.b, value.a
    number = lanes.uniform(edit, value.b)
    if number is None:
        return NONE
    if not has(value.op, properties.DIVISION):
        return folding.with_constant(edit, value, number)
    short = types.I16.bits
    if (
        value.type.element.bits > short
        and 0 < number < bit(short)
        and lane_facts.fits(edit, value.a, short, False)
    ):
        halves = edit.cast(op.BITCAST, value.a, shapes.recast(value.type, types.I16))
        divides = value.op == op.UDIV or value.op == op.SDIV
        result = edit.immediate(op.UDIV if divides else op.UREM, halves, number)
        most = ones(short) // number if divides else number - 1
        return lane_facts.note(
            edit, edit.cast(op.BITCAST, result, value.type), most.bit_length(), short + 1, False
        )
    pays = value.type.element is not types.I64 or is_power_of_two(abs(number)) or value.flags & op.EXACT
    return division.by_constant(edit, value, number) if number and pays else i64(NONE)


def _on_masks(edit: Editor, value: Value) -> i64:
    if not has(value.op, properties.BITWISE):
        return scalarise(edit, value, value.type.count)
    register = masks.common_register(edit, value.a, value.b)
    pairs = zip(
        masks.registers(edit, value.a, register), masks.registers(edit, value.b, register), strict=True
    )
    return edit.bundle(value.type, [edit.binary(value.op, left, right) for left, right in pairs])


def _operand_registers(edit: Editor, first: i64, second: i64) -> tuple[list[i64], list[i64]]:
    if not lanes.is_mask(edit.type(first)):
        return edit.parts(first), edit.parts(second)
    register = masks.common_register(edit, first, second)
    return masks.registers(edit, first, register), masks.registers(edit, second, register)


def _compare(edit: Editor, value: Value) -> i64:
    if value.imm == 0 or value.imm == op.FLOAT_ANY:
        return edit.constant(value.type, value.imm)
    left, right = _operand_registers(edit, value.a, value.b)
    unit = edit.rules.vectors
    return edit.bundle(
        value.type, [unit.compare(edit, value.imm, left[n], right[n]) for n in range(len(left))]
    )


def _select_by_order(edit: Editor, value: Value) -> i64:
    """Return the minimum, maximum or distance that a SELECT spells out, if the target has those, or NONE."""
    test = edit.origin(value.a, op.ICMP)
    if test is None or test.imm == op.EQ or test.imm == op.NE:
        return NONE
    # The lesser and the greater operand, where the test holds.
    low, high = (test.a, test.b) if predicates.unsigned(test.imm) >= op.ULT else (test.b, test.a)
    signed, code = test.imm >= op.SGT, i64(NONE)
    if value.b == low and value.c == high:
        code = op.SIGNED_MINIMUM if signed else op.UNSIGNED_MINIMUM
    elif value.b == high and value.c == low:
        code = op.SIGNED_MAXIMUM if signed else op.UNSIGNED_MAXIMUM
    elif _is_difference(edit, value.b, high, low) and _is_difference(edit, value.c, low, high):
        return narrowing.distance(edit, high, low, signed)
    return code if code == NONE else narrowing.if_native(edit, code, value.type, low, high)


def _is_difference(edit: Editor, id: i64, a: i64, b: i64) -> bool:
    difference = edit.origin(id, op.SUB)
    return difference is not None and difference.a == a and difference.b == b


def _select(edit: Editor, value: Value) -> i64:
    ordered = _select_by_order(edit, value)
    if ordered != NONE:
        return ordered
    left, right = _operand_registers(edit, value.b, value.c)
    chosen = masks.registers(edit, value.a, shapes.as_integers(edit.type(left[0])))
    unit = edit.rules.vectors
    return edit.bundle(
        value.type, [unit.select(edit, chosen[n], left[n], right[n]) for n in range(len(left))]
    )


def _resize(edit: Editor, value: Value) -> i64:
    if lanes.is_mask(value.type):
        return edit.test(op.EQ, edit.immediate(op.AND, value.a, 1), 1)
    from_mask = lanes.is_mask(edit.type(value.a))
    register = lanes.register_for(edit, value.type)
    result = edit.bundle(
        value.type, masks.resize_registers(edit, value.a, register, from_mask or value.op == op.SEXT)
    )
    if not from_mask or value.op != op.ZEXT:
        return result
    bits = register.element.bits
    return (
        edit.immediate(op.AND, result, 1)
        if bits == types.I8.bits
        else edit.immediate(op.LSHR, result, bits - 1)
    )


def _is_narrow(type: Type) -> bool:
    return type.element.bits < types.I32.bits


def _convert(edit: Editor, value: Value) -> i64:
    type = value.type
    words = shapes.vector_type(types.I32, type.count)
    if _is_narrow(type):
        return edit.resize(edit.cast(op.FPTOSI, value.a, words), type)
    if _is_narrow(edit.type(value.a)):
        return edit.cast(op.SITOFP, edit.resize(value.a, words, value.op == op.SITOFP), type)
    if value.op == op.UITOFP and value.flags & op.NON_NEGATIVE:
        value.op = op.SITOFP
    native = edit.rules.vectors.convert(edit, value)
    return scalarise(edit, value, type.count) if native == NONE else native
