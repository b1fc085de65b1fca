"""Move lanes about within 128 bits. On wide registers, each half is shuffled in the same way.

The length of a mask gives the lane width. A shuffle is first restated on the widest lanes that will do. SSE2 can permute
only 32-bit lanes freely: failing a single instruction, 16-bit lanes are permuted within halves, bytes as 16-bit lanes,
and two sources one by one.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import (
    FLOAT_KIND,
    I8,
    I16,
    I32,
    V2F64,
    V2I64,
    V8I16,
    V16I8,
    Type,
)
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import is_power_of_two, ones
from bitmill.legalise.vector import lanes, reloads
from bitmill.legalise.vector import shuffle_masks as patterns
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise import sse_packs
from bitmill.targets.x86_64.legalise.instructions import as_lanes, instruction, repeated_constant
from bitmill.targets.x86_64.sse import QUAD

# By the lanes in 128 bits.
BROADCASTS: Final = {16: sse.VPBROADCASTB, 8: sse.VPBROADCASTW, 4: sse.VPBROADCASTD, 2: sse.VPBROADCASTQ}


def from_memory(edit: Editor, a: i64, mask: list[i64]) -> i64:
    """If a shuffle only brings down the upper part of a register that was loaded, load that part. Else return NONE."""
    count, size = len(patterns.distinct(mask)), shapes.REGISTER_BYTES // len(mask)
    if (
        mask[0] <= 0
        or not is_power_of_two(count)
        or mask != patterns.consecutive(count, mask[0]) + [NONE] * (len(mask) - count)
    ):
        return NONE
    return reloads.piece(edit, a, mask[0] * size, count * size) if count * size >= I32.size else i64(NONE)


def unpack(edit: Editor, a: i64, b: i64, upper: bool, type: Type) -> i64:
    """Interleave the lower or the upper lanes of two 128-bit registers."""
    return edit.native(sse.unpack(edit.type(a).count, upper), type, a, b)


def build(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    """Shuffle two registers, or one if `b` is NONE. The result has any vector type."""
    count = len(mask)
    if b != NONE and max(mask) < count:
        b = NONE
    elif b != NONE and max(patterns.from_source(mask, 0)) == NONE:
        return build(edit, b, NONE, patterns.from_source(mask, 1))
    if patterns.match(mask, patterns.consecutive(count, 0)):
        return a
    for source, zeros, order in ((a, b, mask), (b, a, patterns.exchanged(mask))):
        if b != NONE and lanes.pattern_of(edit, zeros) == 0:
            shifted = _with_zeros(edit, source, order)
            if shifted != NONE:
                return shifted
    wider = patterns.widened(mask) if count > V2I64.count else None
    if wider is not None:
        return build(edit, a, b, wider)
    return _permute(edit, a, mask) if b == NONE else _merge(edit, a, b, mask)


def _permute(edit: Editor, a: i64, mask: list[i64]) -> i64:
    count, type = len(mask), edit.type(a)
    if max(mask) == 0 and not lanes.is_wide(type):
        if count == V2F64.count and type.element.kind == FLOAT_KIND and edit.has_feature(features.SSE3):
            return edit.native(sse.MOVDDUP, type, a)
        if edit.has_feature(features.AVX2):
            return instruction(edit, BROADCASTS[count], type, a)
    if count <= QUAD:
        return _permute_quad(edit, sse.PSHUFD, a, mask if count == QUAD else patterns.narrowed(mask))
    single = _unpack(edit, a, NONE, mask)
    if single != NONE:
        return single
    distance = patterns.distance(mask)
    if all(mask[lane] in (NONE, lane + distance) for lane in range(count)):
        return _shift_bytes(edit, a, distance * shapes.REGISTER_BYTES // count)
    if edit.has_feature(features.SSSE3) and not _changes_one_quad(mask):
        return _look_up(edit, a, mask)
    for parity in range(2):
        if patterns.match(mask, patterns.alternate(count, parity), True):
            return _deinterleave(edit, a, a, count, parity)
    return _permute_halfwords(edit, a, mask) if count == V8I16.count else _permute_bytes(edit, a, mask)


def _changes_one_quad(mask: list[i64]) -> bool:
    """Whether 16-bit lanes move only among the lower four, or only among the upper."""
    quads = [
        [lane // QUAD, mask[lane] // QUAD] for lane in range(len(mask)) if mask[lane] not in (NONE, lane)
    ]
    return len(mask) == V8I16.count and all(quad == [quads[0][0]] * 2 for quad in quads)


def _look_up(edit: Editor, a: i64, mask: list[i64]) -> i64:
    """Lanes that do not matter come out zero."""
    type = edit.type(a)
    return instruction(edit, sse.PSHUFB, type, a, repeated_constant(edit, type, patterns.byte_indices(mask)))


def _shift_bytes(edit: Editor, a: i64, down: i64) -> i64:
    return instruction(edit, sse.PSRLDQ_BY if down > 0 else sse.PSLLDQ_BY, edit.type(a), a, NONE, abs(down))


def _with_zeros(edit: Editor, a: i64, mask: list[i64]) -> i64:
    """Take lanes from one register and zeros from the second in one instruction, or return NONE."""
    count, own = len(mask), patterns.from_source(mask, 0)
    distance = patterns.distance(own)
    shifted = [lane + distance if 0 <= lane + distance < count else i64(NONE) for lane in range(count)]
    if all(mask[lane] == NONE or own[lane] == shifted[lane] for lane in range(count)):
        return _shift_bytes(edit, a, distance * shapes.REGISTER_BYTES // count)
    is_unpack = (
        _unpack_opcode([selected if selected < count else i64(NONE) for selected in mask], False) != NONE
    )
    return (
        _look_up(edit, a, own)
        if count > QUAD and edit.has_feature(features.SSSE3) and not is_unpack
        else i64(NONE)
    )


def _permute_quad(edit: Editor, opcode: i64, a: i64, mask: list[i64]) -> i64:
    selector = sse.selector(mask)
    return (
        a
        if selector == sse.selector([NONE] * QUAD)
        else instruction(edit, opcode, edit.type(a), a, NONE, selector)
    )


def _unpack_opcode(mask: list[i64], one_source: bool) -> i64:
    for half in range(2):
        if patterns.match(mask, patterns.interleaved(len(mask), half), one_source):
            return sse.unpack(len(mask), half == 1)
    return NONE


def _unpack(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    opcode = _unpack_opcode(mask, b == NONE)
    return i64(NONE) if opcode == NONE else instruction(edit, opcode, edit.type(a), a, a if b == NONE else b)


def _merge(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    count = len(mask)
    if patterns.is_blend(mask) and (count > QUAD or edit.has_feature(features.SSE4_1)):
        return _blend_halves(edit, a, b, mask)
    for first, second, order in ((a, b, mask), (b, a, patterns.exchanged(mask))):
        single = _one_instruction(edit, first, second, order)
        if single != NONE:
            return single
    if count <= QUAD:
        return _merge_wide_lanes(edit, a, b, mask)
    for parity in range(2):
        if patterns.match(mask, patterns.alternate(count, parity)):
            return _deinterleave(edit, a, b, count, parity)
    return _merge_one_by_one(edit, a, b, mask)


def _one_instruction(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    count, type, distance = len(mask), edit.type(a), patterns.distance(mask)
    single = _unpack(edit, a, b, mask)
    if single != NONE:
        return single
    if (
        count > V2I64.count
        and 0 < distance < count
        and patterns.match(mask, patterns.consecutive(count, distance))
    ):
        down = distance * shapes.REGISTER_BYTES // count
        if edit.has_feature(features.SSSE3) and (not lanes.is_wide(type) or edit.has_feature(features.AVX2)):
            return edit.native(sse.PALIGNR, type, b, a, down)
        if count > QUAD:
            upper = _shift_bytes(edit, b, down - shapes.REGISTER_BYTES)
            return instruction(edit, sse.POR, type, _shift_bytes(edit, a, down), upper)
    moved = [lane for lane in range(count) if mask[lane] not in (NONE, lane)]
    if count == QUAD and len(moved) == 1 and mask[moved[0]] >= QUAD and not lanes.is_wide(type):
        if edit.has_feature(features.SSE4_1):
            return edit.native(sse.INSERTPS, type, a, b, mask[moved[0]] % QUAD << 6 | moved[0] << 4)
        if moved[0] == 0 and mask[0] == QUAD:
            return edit.native(sse.MOVSS_LANE, type, a, b)
    return NONE


def _merge_wide_lanes(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    """SHUFPS fills the lower half from one register and the upper from another. A mixed half is gathered first."""
    type = edit.type(a)
    mask = mask if len(mask) == QUAD else patterns.narrowed(mask)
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


def _deinterleave(edit: Editor, a: i64, b: i64, count: i64, parity: i64) -> i64:
    element = I8 if count == V16I8.count else I16
    pairs = [as_lanes(edit, one, shapes.integer_type(2 * element.bits)) for one in (a, b)]
    shifted = [edit.immediate(op.ASHR, one, parity * element.bits) for one in pairs]
    registers, signed = sse_packs.fitted(edit, shifted, element)
    return sse_packs.within_halves(edit, registers[0], registers[1], signed)


def _merge_one_by_one(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    firsts, seconds = patterns.from_source(mask, 0), patterns.from_source(mask, 1)
    in_place = patterns.consecutive(len(mask), 0)
    half = len(mask) // 2
    packed = [i64(NONE) if selected == NONE else selected - selected // len(mask) * half for selected in mask]
    is_slide = patterns.start_of(packed, 1) != NONE
    if max(max(firsts), max(seconds)) < half and (is_slide or edit.has_feature(features.SSSE3)):
        return build(edit, instruction(edit, sse.PUNPCKLQDQ, edit.type(a), a, b), NONE, packed)
    if patterns.match(firsts, in_place) and _is_zero_at(edit, a, seconds, 2):
        return instruction(edit, sse.POR, edit.type(a), a, _look_up(edit, b, seconds))
    if edit.has_feature(features.SSSE3) and not (
        patterns.match(firsts, in_place) or patterns.match(seconds, in_place)
    ):
        return instruction(edit, sse.POR, edit.type(a), _look_up(edit, a, firsts), _look_up(edit, b, seconds))
    return _blend_halves(edit, build(edit, a, NONE, firsts), build(edit, b, NONE, seconds), mask)


def _is_zero_at(edit: Editor, register: i64, wanted: list[i64], depth: i64) -> bool:
    """Whether a register was merged from look-ups that left zeros wherever a mask wants a lane."""
    value = edit.value(register)
    if value.op == op.BITCAST:
        value = edit.value(value.a)
    if depth and edit.is_native(value.id, sse.POR):
        return _is_zero_at(edit, value.a, wanted, depth - 1) and _is_zero_at(edit, value.b, wanted, depth - 1)
    if not edit.is_native(value.id, sse.PSHUFB) or edit.value(value.b).op != op.BITS:
        return False
    indices, size = edit.value(value.b).constant.data, shapes.REGISTER_BYTES // len(wanted)
    return all(
        wanted[n // size % len(wanted)] == NONE or indices[n] >> I8.bits - 1 for n in range(len(indices))
    )


def _blend_halves(edit: Editor, a: i64, b: i64, mask: list[i64]) -> i64:
    choices = [i64(NONE) if selected == NONE else selected // len(mask) for selected in mask]
    return blend(edit, a, b, choices * 2 if lanes.is_wide(edit.type(a)) else choices)


def blend(edit: Editor, a: i64, b: i64, choices: list[i64]) -> i64:
    """Keep each lane in its place. For each of a whole register, 0 chooses `a` and 1 chooses `b`."""
    type, count = edit.type(a), len(choices)
    bits: int = type.bits // count
    if edit.has_feature(features.SSE4_1):
        if bits >= I32.bits:
            opcode = sse.VPBLENDD if edit.has_feature(features.AVX2) else sse.BLENDPS
            return instruction(edit, opcode, type, a, b, _chosen_bits(choices, bits // I32.bits))
        if bits == I16.bits and choices[: V8I16.count] == choices[-V8I16.count :]:
            return instruction(edit, sse.PBLENDW, type, a, b, _chosen_bits(choices[: V8I16.count], 1))
    pattern = _chosen_bits(choices, bits)
    if edit.has_feature(features.AVX2):
        return edit.native(sse.VPBLENDVB, type, a, b, 0, edit.from_pattern(type, pattern))
    kept = instruction(edit, sse.PAND, type, a, edit.from_pattern(type, pattern ^ ones(type.bits)))
    return instruction(
        edit, sse.POR, type, kept, instruction(edit, sse.PAND, type, b, edit.from_pattern(type, pattern))
    )


def _chosen_bits(choices: list[i64], width: int) -> int:
    return sum([ones(width) << lane * width for lane in range(len(choices)) if choices[lane] == 1])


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
        return _merge_one_by_one(
            edit, a, a, [mask[lane] + len(mask) * int(crossing[lane]) for lane in range(len(mask))]
        )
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
