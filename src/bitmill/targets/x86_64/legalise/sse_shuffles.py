"""Move lanes about in SSE2, which can permute only 32-bit lanes freely.

The number of mask gives the lane width. A shuffle is first restated on the widest lanes that will do. Failing a
single instruction, 16-bit lanes are permuted within halves, bytes as 16-bit lanes, and two sources one by one.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I8, I16, V2I64, V4I32, V8I16, V16I8, Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import ones
from bitmill.legalise.vector import lane_facts, lanes
from bitmill.legalise.vector import shuffle_masks as patterns
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.sse import QUAD


def unpack(edit: Editor, a: i64, b: i64, upper: bool, type: Type) -> i64:
    """Interleave the lower or the upper lanes of two registers."""
    return edit.native(sse.unpack(edit.type(a).count, upper), type, a, b)


def pack(edit: Editor, registers: list[i64], type: Type, is_mask: bool) -> list[i64]:
    """Truncate lanes. The packing instructions saturate, so the lanes are first made to fit."""
    if edit.type(registers[0]) is V2I64:
        registers = [
            edit.shuffle(edit.cast(op.BITCAST, a, V4I32), [0, 2, 4, 6], edit.cast(op.BITCAST, b, V4I32))
            for a, b in lanes.pairs(registers)
        ]
    if type is V4I32:
        return registers
    bits = type.element.bits
    signed = is_mask or all(lane_facts.fits(edit, one, bits, True) for one in registers)
    if not signed:
        registers = [_fit(edit, one, bits) for one in registers]
    return saturate(edit, registers, type, signed)


def saturate(edit: Editor, registers: list[i64], type: Type, signed: bool) -> list[i64]:
    """Pack signed lanes of 16 or 32 bits. Only bytes can be clamped to the unsigned range."""
    if edit.type(registers[0]) is V4I32:
        registers = [edit.native(sse.PACKSSDW, V8I16, a, b) for a, b in lanes.pairs(registers)]
    if type is V16I8:
        registers = [
            edit.native(sse.PACKSSWB if signed else sse.PACKUSWB, type, a, b)
            for a, b in lanes.pairs(registers)
        ]
    return registers


def _fit(edit: Editor, register: i64, bits: i64) -> i64:
    if lane_facts.fits(edit, register, bits, bits == I16.bits):
        return register
    if bits == I8.bits:
        return edit.immediate(op.AND, register, ones(bits))
    return edit.immediate(op.ASHR, edit.immediate(op.SHL, register, bits), bits)


def build(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    """Shuffle two registers, or one if `b` is NONE. The result has any vector type."""
    count = len(mask)
    if b != NONE and max(mask) < count:
        b = NONE
    elif b != NONE and max(patterns.from_source(mask, 0)) == NONE:
        return build(edit, b, NONE, patterns.from_source(mask, 1))
    if patterns.match(mask, patterns.consecutive(count, 0)):
        return a
    wider = patterns.widened(mask) if count > V2I64.count else None
    if wider is not None:
        return build(edit, a, b, wider)
    if b == NONE and count <= QUAD:
        return _permute_quad(edit, sse.PSHUFD, a, mask if count == QUAD else _narrowed(mask))
    single = _one_instruction(edit, a, b, mask)
    if single != NONE:
        return single
    if count <= QUAD:
        return _merge_wide_lanes(edit, a, b, mask)
    for parity in range(2):
        if patterns.match(mask, patterns.alternate(count, parity), b == NONE):
            return _deinterleave(edit, [a] if b == NONE else [a, b], count, parity)
    if b != NONE:
        return _merge(edit, a, b, mask)
    if edit.has_feature(features.SSSE3):
        return edit.native(sse.PSHUFB, V16I8, a, edit.from_pattern(V16I8, patterns.byte_indices(mask)))
    return _permute_halfwords(edit, a, mask) if count == V8I16.count else _permute_bytes(edit, a, mask)


def _narrowed(mask: list[i64]) -> list[i64]:
    return [i64(NONE) if selected == NONE else 2 * selected + half for selected in mask for half in range(2)]


def _permute_quad(edit: Editor, opcode: i64, a: i64, mask: list[i64]) -> i64:
    selector = sse.selector(mask)
    return (
        a if selector == sse.selector([NONE] * QUAD) else edit.native(opcode, edit.type(a), a, NONE, selector)
    )


def _one_instruction(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    count = len(mask)
    type = edit.type(a)
    for half in range(2):
        opcode = sse.unpack(count, half == 1)
        if patterns.match(mask, patterns.interleaved(count, half), b == NONE):
            return edit.native(opcode, type, a, a if b == NONE else b)
        if b != NONE and patterns.match(patterns.exchanged(mask), patterns.interleaved(count, half)):
            return edit.native(opcode, type, b, a)
    distance = patterns.distance(mask)
    if b == NONE and all(mask[lane] in (NONE, lane + distance) for lane in range(count)):
        opcode = sse.PSRLDQ_BY if distance > 0 else sse.PSLLDQ_BY
        return edit.native(opcode, type, a, NONE, abs(distance) * shapes.REGISTER_BYTES // count)
    return NONE


def _merge_wide_lanes(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    """SHUFPS fills the lower half from one register and the upper from another. A mixed half is gathered first."""
    type = edit.type(a)
    mask = mask if len(mask) == QUAD else _narrowed(mask)
    for first, second, order in ((a, b, mask), (b, a, patterns.exchanged(mask))):
        if patterns.match(order, [QUAD, 1, 2, 3]):
            return edit.native(sse.MOVSS_LANE, type, first, second)
    sources: list[i64] = []
    final: list[i64] = []
    for low, high in ((mask[0], mask[1]), (mask[2], mask[3])):
        if low == NONE or high == NONE or low // QUAD == high // QUAD:
            sources.append(b if max(low, high) >= QUAD else a)
            final += [low, high]
        else:
            gathered = sse.selector([min(low, high), NONE, max(low, high), NONE])
            sources.append(edit.native(sse.SHUFPS, type, a, b, gathered))
            final += [0, 2] if low < high else [2, 0]
    return edit.native(sse.SHUFPS, type, sources[0], sources[1], sse.selector(final))


def _deinterleave(edit: Editor, registers: list[i64], count: i64, parity: i64) -> i64:
    type = V16I8 if count == V16I8.count else V8I16
    pairs = [edit.cast(op.BITCAST, one, shapes.doubled_register(type)) for one in registers]
    shifted = [edit.immediate(op.ASHR, one, parity * type.element.bits) for one in pairs]
    return pack(edit, shifted, type, False)[0]


def _merge(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    count = len(mask)
    for first, second, order in ((a, b, mask), (b, a, patterns.exchanged(mask))):
        distance = patterns.distance(order)
        if 0 < distance < count and patterns.match(order, patterns.consecutive(count, distance)):
            lower = build(edit, first, NONE, patterns.from_source(order, 0))
            upper = build(edit, second, NONE, patterns.from_source(order, 1))
            if edit.is_native(lower, sse.PSRLDQ_BY) and edit.is_native(upper, sse.PSLLDQ_BY):
                return edit.native(sse.POR, edit.type(a), lower, upper)
    first = build(edit, a, NONE, patterns.from_source(mask, 0))
    return _blend(edit, first, build(edit, b, NONE, patterns.from_source(mask, 1)), mask)


def _blend(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    """Take each lane in place from the register that it comes from."""
    bits: int = shapes.REGISTER_BITS // len(mask)
    pattern = sum([ones(bits) << lane * bits for lane in range(len(mask)) if mask[lane] < len(mask)])
    kept = edit.native(sse.PAND, V16I8, a, edit.from_pattern(V16I8, pattern))
    taken = edit.native(sse.PAND, V16I8, b, edit.from_pattern(V16I8, pattern ^ ones(shapes.REGISTER_BITS)))
    return edit.native(sse.POR, V16I8, kept, taken)


def _permute_halfwords(edit: Editor, a: i64, mask: list[i64]) -> i64:
    """Bring the two pairs that each half needs into it, then permute within the halves."""
    halves = [mask[:QUAD], mask[QUAD:]]
    if halves[0] == halves[1] and NONE not in mask:
        return build(edit, _permute_halfwords(edit, a, halves[0] + [NONE] * QUAD), NONE, [0, 0])
    needs = [
        patterns.distinct([i64(NONE) if selected == NONE else selected // 2 for selected in half])
        for half in halves
    ]
    if max(len(needs[0]), len(needs[1])) > 2:
        # Lanes that come from their own half need its two pairs, and the rest need the other two.
        crossing = [mask[lane] != NONE and mask[lane] // QUAD != lane // QUAD for lane in range(len(mask))]
        return _merge(edit, a, a, [mask[lane] + len(mask) * int(crossing[lane]) for lane in range(len(mask))])
    pairs: list[i64] = []
    for half in range(2):
        own: list[i64] = [2 * half, 2 * half + 1]
        pairs += own if all(pair in own for pair in needs[half]) else [*sorted(needs[half]), NONE][:2]
    result = _permute_quad(edit, sse.PSHUFD, a, pairs)
    for half in range(2):
        placed = pairs[2 * half : 2 * half + 2]
        within = [
            i64(NONE) if selected == NONE else 2 * placed.index(selected // 2) + selected % 2
            for selected in halves[half]
        ]
        result = _permute_quad(edit, sse.PSHUFHW if half else sse.PSHUFLW, result, within)
    return result


def _permute_bytes(edit: Editor, a: i64, mask: list[i64]) -> i64:
    """Double each byte, shuffle the results as 16-bit lanes, and halve them again."""
    a = edit.cast(op.BITCAST, a, V16I8)
    half = V8I16.count
    if all(
        NONE in (mask[lane], mask[lane + 1]) or mask[lane] == mask[lane + 1] for lane in range(0, 2 * half, 2)
    ):
        doubled = [max(mask[2 * lane], mask[2 * lane + 1]) for lane in range(half)]
        return build(edit, unpack(edit, a, a, False, V8I16), unpack(edit, a, a, True, V8I16), doubled)
    zero = edit.constant(V16I8, 0)
    lower = unpack(edit, a, zero, False, V8I16)
    upper = unpack(edit, a, zero, True, V8I16)
    first = build(edit, lower, upper, mask[:half])
    return edit.native(sse.PACKUSWB, V16I8, first, build(edit, lower, upper, mask[half:]))
