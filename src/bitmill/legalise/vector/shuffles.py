"""Legalise the operations that move lanes about."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I1, I64, INTEGER_KIND, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import is_power_of_two
from bitmill.legalise.vector import lane_facts, lanes, masks, shuffle_masks
from bitmill.support.tables import NONE


def splat(edit: Editor, type: Type, scalar: i64) -> i64:
    """Return the vector with one value in every lane."""
    pattern = lanes.pattern_of(edit, scalar)
    if pattern is not None:
        return edit.constant(type, pattern)
    key = (scalar, edit.block.number, type.element, type.count)
    if key not in edit.memo.splats:
        edit.memo.splats[key] = edit.shuffle(
            lanes.put(edit, edit.undefined(type), 0, scalar), [0] * type.count
        )
    return edit.memo.splats[key]


def take(edit: Editor, vector: i64, start: i64, count: i64) -> i64:
    """Return some consecutive lanes; those past the end are undefined."""
    end = edit.type(vector).count
    return edit.shuffle(vector, [lane if lane < end else i64(NONE) for lane in range(start, start + count)])


def replace(edit: Editor, vector: i64, start: i64, piece: i64) -> i64:
    """Return a vector with some consecutive lanes taken from a shorter one."""
    count = edit.type(vector).count
    end = start + edit.type(piece).count
    mask = [count + lane - start if start <= lane < end else lane for lane in range(count)]
    return edit.shuffle(vector, mask, take(edit, piece, 0, count))


def run_of(edit: Editor, mixture: Value, start: i64, count: i64) -> i64:
    """Return consecutive lanes of a shuffle's operands, from before any shuffles that only joined them."""
    while True:
        length = edit.type(mixture.a).count
        if start < length < start + count:
            return edit.shuffle(mixture.a, [start + n for n in range(count)], mixture.b)
        source, start = (mixture.a, start) if start < length else (mixture.b, start - length)
        joined = edit.origin(source, op.SHUFFLE)
        earlier = (
            i64(NONE)
            if joined is None
            else shuffle_masks.start_of([joined.numbers[start + n] for n in range(count)], 1)
        )
        if joined is None or earlier == NONE or earlier + count > 2 * edit.type(joined.a).count:
            return take(edit, source, start, count)
        mixture, start = joined, earlier


def shuffle_with_origin(edit: Editor, value: Value) -> i64:
    """Legalise a SHUFFLE, and remember it for the patterns that start with one."""
    first_new = edit.function.count
    return edit.with_origin(shuffle(edit, value), value, first_new)


def shuffle(edit: Editor, value: Value) -> i64:
    """Legalise a SHUFFLE, one register of the result at a time."""
    type = value.type
    source = edit.type(value.a)
    shapes.check_parts(type.count)
    mask = [selected for selected in value.numbers]
    if not lanes.in_registers(type) or not lanes.in_registers(source):
        return lanes.join(edit, type, [_lane(edit, value.a, value.b, selected) for selected in mask])
    stride = mask[1] - mask[0]
    if stride > 2 and is_power_of_two(stride) and mask == [mask[0] + n * stride for n in range(type.count)]:
        halved = _take_alternate(edit, value, mask)
        if halved != NONE:
            return halved
    if lanes.is_mask(type):
        register = masks.common_register(edit, value.a, value.b)
        sources = masks.registers(edit, value.a, register) + masks.registers(edit, value.b, register)
    else:
        register = lanes.register_for(edit, source)
        sources = edit.parts(value.a) + edit.parts(value.b)
    gap = len(sources) // 2 * register.count - source.count
    count = lanes.register_for(edit, shapes.vector_type(register.element, type.count)).count
    mask = [selected + gap if selected >= source.count else selected for selected in mask] + [NONE] * (
        -len(mask) % count
    )
    results: list[i64] = []
    for start in range(0, len(mask), count):
        wanted = mask[start : start + count]
        repeats = start > 0 and wanted == mask[start - count : start]
        results.append(results[-1] if repeats else _fill(edit, sources, wanted))
        if edit.memo.facts and NONE not in wanted and register.element.kind == INTEGER_KIND:
            lane_facts.note_mixture(
                edit, results[-1], shuffle_masks.sources_used(sources, wanted, register.count)
            )
    return edit.bundle(type, results)


def _take_alternate(edit: Editor, value: Value, mask: list[i64]) -> i64:
    """Take every fourth or eighth lane of several registers by steps of two, which its neighbours share."""
    source = edit.type(value.a)
    if mask[0] == NONE or mask[-1] >= source.count or source.count % 2 or source.bits <= shapes.REGISTER_BITS:
        return NONE
    half = edit.shuffle(value.a, [2 * lane + mask[0] % 2 for lane in range(source.count // 2)])
    return edit.shuffle(half, [selected // 2 for selected in mask])


def _lane(edit: Editor, first: i64, second: i64, selected: i64) -> i64:
    type = edit.type(first)
    if selected == NONE:
        return edit.undefined(type.element)
    return (
        lanes.get(edit, first, selected)
        if selected < type.count
        else lanes.get(edit, second, selected - type.count)
    )


def _fill(edit: Editor, sources: list[i64], mask: list[i64]) -> i64:
    """Fill one register of either width, from sources of either width."""
    register = edit.type(sources[0])
    count = shapes.register_type(register.element).count
    if len(mask) == count:
        return _from_halves(edit, sources, mask) if lanes.is_wide(register) else _gather(edit, sources, mask)
    used = [
        id
        for id in shuffle_masks.sources_used(sources, mask, register.count)
        if edit.value(id).op != op.UNDEFINED
    ]
    if not all(edit.value(id).is_constant() for id in used):
        renumbered = shuffle_masks.renumbered(sources, used, mask, register.count)
        native = edit.rules.vectors.shuffle_wide(edit, used, renumbered)
        if native != NONE:
            is_splat = min(renumbered) == max(renumbered)
            return _note_splat(edit, native, used[0], renumbered[0]) if is_splat else native
    return lanes.concatenate(edit, _fill(edit, sources, mask[:count]), _fill(edit, sources, mask[count:]))


def _note_splat(edit: Editor, id: i64, source: i64, lane: i64) -> i64:
    if source in edit.memo.halves:
        count = edit.type(source).count // 2
        source, lane = lanes.half(edit, source, lane >= count), lane % count
    return lane_facts.note_splat(edit, id, source, lane)


def _from_halves(edit: Editor, sources: list[i64], mask: list[i64]) -> i64:
    count = len(mask)
    needed = shuffle_masks.distinct(
        [i64(NONE) if selected == NONE else selected // count for selected in mask]
    ) or [0]
    halves = [lanes.half(edit, sources[number // 2], number % 2 == 1) for number in needed]
    within = [
        i64(NONE) if selected == NONE else needed.index(selected // count) * count + selected % count
        for selected in mask
    ]
    return _gather(edit, halves, within)


def _gather(edit: Editor, sources: list[i64], mask: list[i64]) -> i64:
    """Fill one register, merging in its sources one after another."""
    count: i64 = len(mask)
    origins = [i64(NONE) if selected == NONE else sources[selected // count] for selected in mask]
    used = [id for id in dict.fromkeys(origins) if id != NONE and edit.value(id).op != op.UNDEFINED]
    if not used:
        return edit.undefined(edit.type(sources[0]))
    result = used[0]
    placed = [mask[lane] % count if origins[lane] == result else i64(NONE) for lane in range(count)]
    if len(used) == 1:
        return _permute(edit, result, NONE, placed)
    for other in used[1:]:
        merged = [
            mask[lane] % count + count if origins[lane] == other else placed[lane] for lane in range(count)
        ]
        result = _permute(edit, result, other, merged)
        placed = [i64(NONE) if merged[lane] == NONE else lane for lane in range(count)]
    return result


def _permute(edit: Editor, first: i64, second: i64, mask: list[i64]) -> i64:
    if all(mask[lane] == lane or mask[lane] == NONE for lane in range(len(mask))):
        return first
    if not lanes.is_constant(edit, first) or (second != NONE and not lanes.is_constant(edit, second)):
        native = edit.rules.vectors.shuffle(edit, first, second, mask)
        if native != NONE:
            is_splat = second == NONE and min(mask) == max(mask)
            return lane_facts.note_splat(edit, native, first, mask[0]) if is_splat else native
    return lanes.fill_register(
        edit, edit.type(first), [_lane(edit, first, second, selected) for selected in mask]
    )


def extract(edit: Editor, value: Value) -> i64:
    """Legalise an EXTRACT_ELEMENT. A variable lane is read from a copy in memory."""
    type = edit.type(value.a)
    index = edit.value(edit.resize(value.b, I64))
    if index.op == op.INTEGER:
        return (
            lanes.get(edit, value.a, index.imm) if 0 <= index.imm < type.count else edit.undefined(value.type)
        )
    if not _is_addressable(type):
        result = lanes.get(edit, value.a, 0)
        for lane in range(1, type.count):
            result = edit.select(_is_lane(edit, value.b, lane), lanes.get(edit, value.a, lane), result)
        return result
    return edit.load(value.type, _lane_address(edit, _spill(edit, value.a), type, value.b))


def insert(edit: Editor, value: Value) -> i64:
    """Legalise an INSERT_ELEMENT. A variable lane is written to a copy in memory."""
    type = value.type
    index = edit.value(edit.resize(value.c, I64))
    if index.op == op.INTEGER:
        return lanes.put(edit, value.a, index.imm, value.b) if 0 <= index.imm < type.count else value.a
    if not _is_addressable(type):
        old = lanes.split(edit, value.a)
        return lanes.join(
            edit, type, [edit.select(_is_lane(edit, value.c, n), value.b, old[n]) for n in range(len(old))]
        )
    copy = _spill(edit, value.a)
    edit.store(value.b, _lane_address(edit, copy, type, value.c))
    return edit.load(type, copy)


def _is_addressable(type: Type) -> bool:
    return lanes.in_registers(type) and type.element is not I1


def _is_lane(edit: Editor, index: i64, lane: i64) -> i64:
    return edit.test(op.EQ, edit.resize(index, I64), lane)


def _spill(edit: Editor, vector: i64) -> i64:
    copy = edit.scratch(edit.type(vector).size)
    edit.store(vector, copy)
    return copy


def _lane_address(edit: Editor, copy: i64, type: Type, index: i64) -> i64:
    """An index that is out of range gives poison, but must not reach other memory."""
    clamp = op.AND if type.count & (type.count - 1) == 0 else op.UNSIGNED_MINIMUM
    address = edit.new(
        op.ADDRESS, edit.type(copy), copy, edit.immediate(clamp, edit.resize(index, I64), type.count - 1)
    )
    address.aux = type.element.size
    return edit.make(address)
