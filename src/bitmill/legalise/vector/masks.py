"""Change the width of a vector's lanes, and move masks to and from integers."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.integer import widths
from bitmill.legalise.numbers import bit
from bitmill.legalise.vector import lane_facts, lanes


def resize_registers(edit: Editor, vector: i64, register: Type, signed: bool) -> list[i64]:
    """Return the lanes of an integer vector or a mask in registers of another type."""
    type = edit.type(vector)
    held = lanes.register_of(edit, vector)
    current = edit.parts(vector)
    if held is register:
        return current
    if lanes.is_constant(edit, vector):
        resized = [edit.resize(lane, register.element, signed) for lane in lanes.split(edit, vector)]
        return edit.parts(lanes.join(edit, shapes.vector_type(register.element, type.count), resized))
    is_mask = lanes.is_mask(type)
    if held.element.bits > register.element.bits:
        return edit.rules.vectors.truncate(edit, current, register, is_mask)
    extended = edit.rules.vectors.extend_at_once(edit, vector, register, signed)
    if extended:
        sources = [current[n * register.count // held.count] for n in range(len(extended))]
        return [
            lane_facts.note_extension(edit, extended[n], sources[n], signed) for n in range(len(extended))
        ]
    while held is not register:
        held = shapes.doubled_register(held)
        halves = range(lanes.register_count(type, held))
        current = [_extend(edit, current[half // 2], half % 2 == 1, signed, is_mask) for half in halves]
    return current


def _extend(edit: Editor, register: i64, upper: bool, signed: bool, is_mask: bool) -> i64:
    extended = edit.rules.vectors.extend(edit, register, upper, signed, is_mask)
    return lane_facts.note_extension(edit, extended, register, signed)


def registers(edit: Editor, mask: i64, register: Type) -> list[i64]:
    """Return a mask in registers of an integer type."""
    return resize_registers(edit, mask, register, True)


def common_register(edit: Editor, first: i64, second: i64) -> Type:
    """Return the type of register in which two masks meet most cheaply."""
    one = lanes.register_of(edit, first)
    other = lanes.register_of(edit, second)
    if lanes.is_constant(edit, first):
        return other
    return one if one.element.bits <= other.element.bits or lanes.is_constant(edit, second) else other


def to_integer(edit: Editor, mask: i64) -> i64:
    """Return the integer that has a bit for each lane of a mask."""
    type = edit.type(mask)
    integer = shapes.integer_type(type.count)
    container = widths.arithmetic_type(integer)
    held = edit.parts(mask)
    if len(held) > 1:
        held = registers(edit, mask, lanes.register_for(edit, type))
    step = edit.type(held[0]).count
    whole = edit.constant(container, 0)
    for index in range(len(held)):
        bits = edit.rules.vectors.mask_bits(edit, held[index])
        edit.memo.mask_widths[bits] = step
        whole = edit.binary(op.OR, whole, edit.immediate(op.SHL, edit.resize(bits, container), index * step))
    return widths.narrow(edit, whole, integer, type.count % step == 0)


def from_integer(edit: Editor, integer: i64, type: Type) -> i64:
    """Return the mask that has a lane for each bit of an integer: copy it to each, and test one bit there."""
    register = lanes.register_for(edit, type)
    lane = register.element
    weights = lanes.fill_register(
        edit, register, [edit.constant(lane, bit(n % 8)) for n in range(register.count)]
    )
    held: list[i64] = []
    for start in range(0, type.count, register.count):
        piece = edit.resize(
            edit.immediate(op.LSHR, integer, start), shapes.integer_type(max(register.count, lane.bits))
        )
        source = lanes.fill_register(edit, shapes.register_type(edit.type(piece)), [piece])
        shuffle_mask: list[i64] = [n // 8 for n in range(register.count)]
        copies = edit.shuffle(edit.cast(op.BITCAST, source, shapes.register_type(lane)), shuffle_mask)
        held.append(edit.rules.vectors.compare(edit, op.EQ, edit.binary(op.AND, copies, weights), weights))
    return edit.bundle(type, held)
