"""Expand the vector intrinsics that work across lanes: reductions, searches and masked memory access."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I64, PTR, Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import lanes, shuffles
from bitmill.support.tables import NONE


def reduce(edit: Editor, code: i64, vector: i64, flags: i64) -> i64:
    """Combine the lanes in any order: the lower half with the upper, until one lane is left."""
    if lanes.is_mask(edit.type(vector)):
        return _reduce_mask(edit, code, vector)
    if code == op.ADD:
        vector = edit.rules.vectors.partial_sums(edit, vector)
    while (
        edit.type(vector).count % 2 == 0
        and edit.type(vector).count > 2
        and lanes.in_registers(edit.type(vector))
    ):
        if edit.type(vector).bits <= shapes.REGISTER_BITS:
            native = edit.rules.vectors.reduce(edit, code, vector)
            if native != NONE:
                return native
        vector = _fold_halves(edit, code, vector, flags)
    type = edit.type(vector)
    if type.count == 2 and lanes.in_registers(type) and code == op.ADD:
        native = edit.rules.vectors.reduce(edit, code, vector)
        return (
            native
            if native != NONE
            else lanes.get(edit, edit.binary(code, vector, edit.shuffle(vector, [1, NONE])), 0)
        )
    return in_order(edit, code, NONE, vector, flags)


def _combine(edit: Editor, code: i64, left: i64, right: i64, flags: i64) -> i64:
    step = edit.new(code, edit.type(left), left, right)
    step.flags = flags & op.NO_NANS
    return edit.make(step)


def _fold_halves(edit: Editor, code: i64, vector: i64, flags: i64) -> i64:
    half = edit.type(vector).count // 2
    return _combine(
        edit, code, shuffles.take(edit, vector, 0, half), shuffles.take(edit, vector, half, half), flags
    )


def in_order(edit: Editor, code: i64, total: i64, vector: i64, flags: i64) -> i64:
    """Combine the lanes from first to last, starting with `total` unless that is NONE."""
    for lane in lanes.split(edit, vector):
        total = lane if total == NONE else _combine(edit, code, total, lane, flags)
    return total


def _reduce_mask(edit: Editor, code: i64, mask: i64) -> i64:
    type = edit.type(mask)
    bits = edit.cast(op.BITCAST, mask, shapes.integer_type(type.count))
    if code == op.ADD or code == op.XOR:
        return edit.resize(edit.unary(op.POPULATION_COUNT, bits), type.element)
    any_lane = code == op.OR or code == op.UNSIGNED_MAXIMUM or code == op.SIGNED_MINIMUM
    return edit.test(op.NE, bits, 0) if any_lane else edit.test(op.EQ, bits, -1)


def first_lane_on(edit: Editor, vector: i64) -> i64:
    """Return how many lanes come before the first that is not zero."""
    type = edit.type(vector)
    mask = vector if lanes.is_mask(type) else edit.test(op.NE, vector, 0)
    return edit.unary(op.TRAILING_ZEROS, edit.cast(op.BITCAST, mask, shapes.integer_type(type.count)))


def last_lane_on(edit: Editor, vector: i64, mask: i64, otherwise: i64) -> i64:
    """Return the last lane of a vector for which a mask is on."""
    for lane in range(edit.type(vector).count):
        otherwise = edit.select(lanes.get(edit, mask, lane), lanes.get(edit, vector, lane), otherwise)
    return otherwise


def lanes_below(edit: Editor, type: Type, start: i64, limit: i64) -> i64:
    """Return the mask of the lanes that, counted from `start` without wrapping, are below `limit`."""
    remaining = edit.binary(op.UNSIGNED_SATURATING_SUB, limit, start)
    return lanes.join(edit, type, [edit.test(op.UGT, remaining, lane) for lane in range(type.count)])


def _addresses(edit: Editor, base: i64, mask: i64, element: Type, packs: bool) -> list[i64]:
    """Return where each lane is in memory. The lanes that are off get scratch memory, so nothing branches."""
    elsewhere = edit.scratch(element.size)
    addresses: list[i64] = []
    address = base
    for lane in range(edit.type(mask).count):
        active = lanes.get(edit, mask, lane)
        if base in edit.memo.indexed:
            start, indices, stride = edit.memo.indexed[base]
            indexed = edit.new(op.ADDRESS, PTR, start, edit.resize(lanes.get(edit, indices, lane), I64, True))
            indexed.aux = stride
            address = edit.make(indexed)
        elif shapes.is_vector(edit.type(base)):
            address = lanes.get(edit, base, lane)
        elif not packs:
            address = edit.offset(base, lane * element.size)
        addresses.append(edit.select(active, address, elsewhere))
        if packs:
            address = edit.binary(
                op.ADD, address, edit.immediate(op.MUL, edit.resize(active, I64), element.size)
            )
    return addresses


def masked_load(edit: Editor, base: i64, mask: i64, others: i64, packs: bool) -> i64:
    """Load the lanes that are on from one address or a vector of them; if `packs`, from adjacent places."""
    native = edit.rules.vectors.masked_load(edit, base, mask, others, packs)
    if native != NONE:
        return native
    type = edit.type(others)
    loaded = [
        edit.load(type.element, address) for address in _addresses(edit, base, mask, type.element, packs)
    ]
    return edit.select(mask, lanes.join(edit, type, loaded), others)


def masked_store(edit: Editor, vector: i64, base: i64, mask: i64, packs: bool) -> None:
    """Store the lanes that are on, as `masked_load` would find them."""
    is_whole = not shapes.is_vector(edit.type(base))
    if is_whole and edit.rules.vectors.masked_store(edit, base, mask, vector, packs):
        return
    addresses = _addresses(edit, base, mask, edit.type(vector).element, packs)
    for lane in range(len(addresses)):
        edit.store(lanes.get(edit, vector, lane), addresses[lane])
