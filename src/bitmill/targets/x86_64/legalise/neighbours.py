"""Widen neighbouring lanes together: `pmaddwd` and `psadbw` add them as they go, and shifts part them for nothing.

Each function takes a whole vector, and returns NONE unless it finds its pattern.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import DOUBLE, FLOAT, I8, I16, I32, I64, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import is_power_of_two, ones
from bitmill.legalise.vector import lane_facts, lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise.instructions import as_lanes, instruction
from bitmill.targets.x86_64.sse import QUAD


def _extension(edit: Editor, vector: i64) -> Value | None:
    return edit.origin(vector, op.SEXT) or edit.origin(vector, op.ZEXT)


def _stride_of(edit: Editor, vector: i64, stride: i64) -> tuple[i64, i64]:
    """If a vector is every so many lanes of all of another, return that one and the first lane. Else NONE twice."""
    shuffle = edit.origin(vector, op.SHUFFLE)
    if shuffle is None or edit.type(shuffle.a).count != stride * len(shuffle.numbers):
        return NONE, NONE
    first = shuffle.numbers[0]
    is_even = all(shuffle.numbers[n] == first + stride * n for n in range(len(shuffle.numbers)))
    return (shuffle.a, first) if is_even and 0 <= first < stride else (i64(NONE), i64(NONE))


def extend_members(edit: Editor, extension: Value) -> i64:
    """Extend one member of each structure in place, if the structures are as wide as the result's lanes."""
    type, bits = extension.type, edit.type(extension.a).element.bits
    whole, member = (
        _stride_of(edit, extension.a, type.element.bits // bits)
        if bits >= I8.bits
        else (i64(NONE), i64(NONE))
    )
    if whole == NONE or (extension.op == op.SEXT and type.element is I64):
        return NONE
    structures, below, spare = edit.cast(op.BITCAST, whole, type), member * bits, type.element.bits - bits
    if extension.op == op.SEXT:
        return edit.immediate(op.ASHR, edit.immediate(op.SHL, structures, spare - below), spare)
    lowered = edit.immediate(op.LSHR, structures, below)
    return lowered if below == spare else edit.immediate(op.AND, lowered, ones(bits))


def _unextended(edit: Editor, vector: i64) -> Value | None:
    """Return the extension that gives some 32-bit lanes, if it is from numbers that fit in signed 16-bit ones."""
    extension = _extension(edit, vector)
    if extension is None:
        return None
    element = edit.type(extension.a).element
    return extension if element is I8 or (element is I16 and extension.op == op.SEXT) else None


def _as_shorts(edit: Editor, vector: i64, extension: Value) -> i64:
    return edit.resize(vector, shapes.vector_type(I16, edit.type(vector).count), extension.op == op.SEXT)


def add_paired_products(edit: Editor, total: Value) -> i64:
    """Find `a[2 i] * b[2 i] + a[2 i + 1] * b[2 i + 1]`."""
    factors: list[list[tuple[i64, i64]]] = [[], []]  # by parity: each whole vector, and how it is extended
    extensions: dict[tuple[int, int], Value] = {}
    for term in (total.a, total.b):
        product = edit.origin(term, op.MUL)
        if product is None or total.type.element is not I32:
            return NONE
        found = [
            extension
            for factor in (product.a, product.b)
            if (extension := _unextended(edit, factor)) is not None
        ]
        members = [_stride_of(edit, extension.a, 2) for extension in found]
        if len(found) < 2 or members[0][1] == NONE or members[0][1] != members[1][1]:
            return NONE
        factors[members[0][1]] = sorted([(members[n][0], found[n].op) for n in range(2)])
        extensions.update({(members[n][0], found[n].op): found[n] for n in range(2)})
    if factors[0] != factors[1]:
        return NONE
    a, b = [edit.parts(_as_shorts(edit, factor[0], extensions[factor])) for factor in factors[0]]
    return edit.bundle(total.type, _on_each(edit, sse.PMADDWD, I32, a, b))


def _on_each(edit: Editor, opcode: i64, element: Type, a: list[i64], b: list[i64]) -> list[i64]:
    return [
        instruction(edit, opcode, shapes.recast(edit.type(a[n]), element), a[n], b[n]) for n in range(len(a))
    ]


def multiply_shorts(edit: Editor, product: Value) -> i64:
    """`pmaddwd` multiplies signed 16-bit numbers if one of them has zeros above it in place of its sign."""
    for factor, other in ((product.a, product.b), (product.b, product.a)):
        extension = edit.origin(factor, op.SEXT)
        if extension is None or edit.type(extension.a).element is not I16 or product.type.element is not I32:
            continue
        others = edit.parts(other)
        if all(lane_facts.fits(edit, one, I16.bits, True) for one in others) and factor != other:
            partner = edit.origin(other, op.SEXT)
            if (
                partner is not None
                and edit.type(partner.a).element is I16
                and not edit.has_feature(features.SSE4_1)
            ):
                return NONE  # there both extensions can be spared
            results = _on_each(
                edit, sse.PMADDWD, I32, edit.parts(edit.resize(extension.a, product.type)), others
            )
            bits = I16.bits + max([lane_facts.of(edit, one).signed_bits for one in others])
            return edit.bundle(
                product.type, [lane_facts.note(edit, one, I32.bits, bits, False) for one in results]
            )
    return NONE


def partial_sums(edit: Editor, vector: i64) -> i64:
    """Return a vector of the same type and the same sum, in which neighbours have been added."""
    type = edit.type(vector)
    if (
        not lanes.in_registers(type)
        or not is_power_of_two(type.count)
        or type.count < QUAD
        or type.element.bits < I16.bits
    ):
        return NONE
    sums = _sums_of_bytes(edit, vector) or (_sums_of_products(edit, vector) if type.element is I32 else [])
    if not sums:
        return NONE
    register = lanes.register_for(edit, type)
    if edit.type(sums[0]).bits < register.bits:
        sums = [lanes.concatenate(edit, sums[0], edit.constant(edit.type(sums[0]), 0))]
    zeros = [edit.constant(register, 0)] * (lanes.register_count(type, register) - len(sums))
    return edit.bundle(type, [edit.cast(op.BITCAST, one, register) for one in sums] + zeros)


def _zero_extended_bytes(edit: Editor, vector: i64) -> i64:
    extension = edit.origin(vector, op.ZEXT)
    return extension.a if extension is not None and edit.type(extension.a).element is I8 else i64(NONE)


def _sums_of_bytes(edit: Editor, vector: i64) -> list[i64]:
    """Find unsigned bytes, or the distances between two vectors of them."""
    widened = edit.origin(vector, op.ZEXT)
    magnitude = edit.origin(vector if widened is None else widened.a, op.ABSOLUTE)
    difference = None if magnitude is None else edit.origin(magnitude.a, op.SUB)
    if difference is not None:
        a, b = _zero_extended_bytes(edit, difference.a), _zero_extended_bytes(edit, difference.b)
    else:
        a = _zero_extended_bytes(edit, vector)
        b = i64(NONE) if a == NONE else edit.constant(edit.type(a), 0)
    if a == NONE or b == NONE:
        return []
    return _on_each(edit, sse.PSADBW, I64, _without_junk(edit, a), _without_junk(edit, b))


def _sums_of_products(edit: Editor, vector: i64) -> list[i64]:
    product = edit.origin(vector, op.MUL)
    first = _unextended(edit, vector if product is None else product.a)
    second = None if product is None else _unextended(edit, product.b)
    is_short = edit.type(vector).count == QUAD and edit.has_feature(features.SSE4_1)  # and no quicker so
    if first is None or (product is not None and second is None) or is_short:
        return []
    a = _as_shorts(edit, first.a, first)
    b = edit.constant(edit.type(a), 1) if second is None else _as_shorts(edit, second.a, second)
    return _on_each(edit, sse.PMADDWD, I32, _without_junk(edit, a), edit.parts(b))


def _without_junk(edit: Editor, vector: i64) -> list[i64]:
    """Return the registers of a vector of 32 bits or more, with zeros after its lanes."""
    registers, bits = edit.parts(vector), edit.type(vector).bits
    if bits >= shapes.REGISTER_BITS or lanes.pattern_of(edit, registers[0]) == 0:
        return registers
    whole = as_lanes(edit, registers[0], DOUBLE if bits == DOUBLE.bits else FLOAT)
    return [lanes.put(edit, edit.constant(edit.type(whole), 0), 0, lanes.get(edit, whole, 0))]
