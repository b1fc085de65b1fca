"""How a vector is held, and how its lanes are reached.

A vector whose elements are 8, 16, 32 or 64 bits wide is packed into registers, and any lanes past its end are
junk. A vector of `i1` is a mask: each lane is all ones or all zeros, as wide as the operation that made it found
convenient. Any other vector is held lane by lane.

Lanes that need more than 128 bits go into *wide* registers, of 256, if the subtarget has those. A vector that has just
the shape of one is that register itself, so its value's type is legal though the module's name for that type is not.
Single lanes are reached through the register's halves.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import numbers, shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import reloads
from bitmill.legalise.vector.memo import LaneFacts
from bitmill.support.tables import NONE


def in_registers(type: Type) -> bool:
    """Whether a vector type is packed into registers."""
    return type.count > 1 and type.element.legal and type.element.bits <= shapes.WORD_BITS


def is_mask(type: Type) -> bool:
    """Whether a type is held as a mask."""
    return shapes.is_vector(type) and type.element is types.I1 and type.count > 1


def usual_register(type: Type) -> Type:
    """Return the 128-bit register for a vector's lanes; for a mask, the one with the widest lanes that fit in one."""
    if type.element is not types.I1:
        return shapes.register_type(type.element)
    bits = max(8, shapes.REGISTER_BITS // numbers.next_power_of_two(type.count))
    return shapes.register_type(shapes.integer_type(bits))


def register_for(edit: Editor, type: Type) -> Type:
    """Return the type of a vector's registers, or of those in which a mask passes between blocks."""
    if type.legal:
        return type
    register = usual_register(type)
    is_wide = type.count > register.count and edit.rules.vectors.has_wide_registers(edit)
    return shapes.wide_register_type(register.element) if is_wide else register


def is_wide(register: Type) -> bool:
    """Whether a legal type is that of a 256-bit register."""
    return register.bits > shapes.REGISTER_BITS


def register_count(type: Type, register: Type) -> i64:
    """Return how many registers of a type hold a vector's lanes."""
    return (type.count + register.count - 1) // register.count


def register_of(edit: Editor, vector: i64) -> Type:
    """Return the type of the registers that hold a vector."""
    value = edit.value(vector)
    return value.type if value.type.legal else edit.type(value.args[0])


def pairs(registers: list[i64]) -> list[tuple[i64, i64]]:
    """Group registers two by two. One that is left over pairs with itself."""
    return [(registers[n], registers[min(n + 1, len(registers) - 1)]) for n in range(0, len(registers), 2)]


def pattern_of(edit: Editor, id: i64) -> int | None:
    """Return the bits of a legal constant, or None for any other value."""
    value = edit.value(id)
    if value.op == op.INTEGER:
        return numbers.as_unsigned(value.imm, value.type.bits)
    if value.op == op.BITS:
        known = edit.memo.patterns.get(id)
        return int.from_bytes(value.constant.data, "little") if known is None else known
    return None


def uniform(edit: Editor, id: i64) -> int | None:
    """Return the signed number that a constant is, or has in every lane; else None."""
    type = edit.type(id)
    if shapes.is_vector(type):
        return _uniform_lanes(edit, id) if in_registers(type) else None
    if type.legal:
        pattern = pattern_of(edit, id)
    else:
        pattern = 0
        for part in edit.parts(id)[::-1]:
            known = uniform(edit, part)
            if known is None:
                return None
            width: int = edit.type(part).bits
            pattern = pattern << width | numbers.as_unsigned(known, width)
    return None if pattern is None else numbers.as_signed(pattern, type.bits)


def _uniform_lanes(edit: Editor, vector: i64) -> int | None:
    registers = edit.parts(vector)
    pattern = pattern_of(edit, registers[0])
    if pattern is None or any(pattern_of(edit, register) != pattern for register in registers[1:]):
        return None
    type = edit.type(registers[0])
    bits = type.element.bits
    return (
        numbers.as_signed(pattern, bits) if pattern == numbers.repeated(pattern, bits, type.count) else None
    )


def is_constant(edit: Editor, vector: i64) -> bool:
    """Whether every register of a vector is a constant."""
    return all(edit.value(part).is_constant() for part in edit.parts(vector))


def half(edit: Editor, register: i64, upper: bool) -> i64:
    """Return the lower or the upper 128 bits of a wide register."""
    memo, value = edit.memo, edit.value(register)
    type = shapes.register_type(value.type.element)
    if register in memo.halves:
        return memo.halves[register][1] if upper else memo.halves[register][0]
    if value.op == op.UNDEFINED:
        return edit.undefined(type)
    pattern = pattern_of(edit, register)
    if pattern is not None:
        return edit.from_pattern(type, numbers.field(pattern, type.bits if upper else 0, type.bits))
    facts = memo.facts.get(register)
    upper = upper and not (facts is not None and facts.alike)
    if value.op == op.BITCAST:
        result = edit.cast(op.BITCAST, half(edit, value.a, upper), type)
    else:
        result = reloads.piece(edit, register, type.size if upper else 0, type.size)
        if result == NONE:
            result = edit.rules.vectors.half(edit, register, upper)
    if facts is not None:
        memo.facts.setdefault(result, facts)
    if value.op != op.BITCAST:  # the half of a cast may be older than the cast
        memo.wholes.setdefault(result, (register, upper))
    return result


def concatenate(edit: Editor, lower: i64, upper: i64) -> i64:
    """Return the wide register with two halves of one type."""
    memo, narrow = edit.memo, edit.type(lower)
    type = shapes.wide_register_type(narrow.element)
    is_junk = edit.value(upper).op == op.UNDEFINED
    if edit.value(lower).is_constant() and edit.value(upper).is_constant():
        low, high = pattern_of(edit, lower), pattern_of(edit, upper)
        if low is None and high is None:
            return edit.undefined(type)
        low, high = high if low is None else low, low if high is None else high
        return edit.from_pattern(type, (high or 0) << int(narrow.bits) | (low or 0))
    whole, is_upper = memo.wholes.get(lower, (NONE, True))
    if not is_upper and (is_junk or memo.wholes.get(upper) == (whole, True)):
        return edit.cast(op.BITCAST, whole, type)
    result = edit.rules.vectors.concatenate(edit, lower, upper)
    memo.halves[result] = (lower, upper)
    one, other = memo.facts.get(lower), memo.facts.get(upper)
    if one is not None and other is not None:
        unsigned_bits, signed_bits = (
            max(one.unsigned_bits, other.unsigned_bits),
            max(one.signed_bits, other.signed_bits),
        )
        memo.facts[result] = LaneFacts(unsigned_bits, signed_bits, one.alike and lower == upper)
    return result


def narrow_registers(edit: Editor, vector: i64) -> list[i64]:
    """Return the 128-bit registers that hold a vector's lanes."""
    registers = edit.parts(vector)
    held = edit.type(registers[0])
    if not is_wide(held):
        return registers
    count = register_count(edit.type(vector), shapes.register_type(held.element))
    return [half(edit, registers[n // 2], n % 2 == 1) for n in range(count)]


def widen_registers(edit: Editor, registers: list[i64]) -> list[i64]:
    """Join 128-bit registers two by two."""
    padded = [*registers, edit.undefined(edit.type(registers[0]))] if len(registers) % 2 else registers
    return [concatenate(edit, lower, upper) for lower, upper in pairs(padded)]


def from_narrow(edit: Editor, type: Type, registers: list[i64]) -> i64:
    """Undo `narrow_registers`."""
    is_split = len(registers) > 1 and edit.rules.vectors.has_wide_registers(edit)
    return edit.bundle(type, widen_registers(edit, registers) if is_split else registers)


def get(edit: Editor, vector: i64, index: i64) -> i64:
    """Return one lane of a vector."""
    value = edit.value(vector)
    type = value.type
    if type.legal:
        return _from_register(edit, vector, index)
    if not in_registers(type):
        return value.args[index]
    count = edit.type(value.args[0]).count
    lane = _from_register(edit, value.args[index // count], index % count)
    return edit.cast(op.TRUNC if type.element is types.I1 else op.BITCAST, lane, type.element)


def get_or_scalar(edit: Editor, id: i64, index: i64) -> i64:
    """Return one lane of an operand that may also be a scalar for all lanes, or NONE."""
    return get(edit, id, index) if id != NONE and shapes.is_vector(edit.type(id)) else id


def _from_register(edit: Editor, register: i64, index: i64) -> i64:
    type = edit.type(register)
    if is_wide(type):
        count = type.count // 2
        return _from_register(edit, half(edit, register, index >= count), index % count)
    source = register
    for _ in range(type.count):
        value = edit.value(source)
        if value.op != op.INSERT_ELEMENT:
            break
        if edit.is_integer(value.c, index):
            return value.b
        source = value.a
    if edit.value(source).op == op.UNDEFINED:
        return edit.undefined(type.element)
    pattern = pattern_of(edit, source)
    if pattern is not None:
        return edit.constant(
            type.element, numbers.field(pattern, index * type.element.bits, type.element.bits)
        )
    return edit.keep(edit.new(op.EXTRACT_ELEMENT, type.element, register, edit.constant(types.I32, index)))


def put(edit: Editor, vector: i64, index: i64, lane: i64) -> i64:
    """Return a vector with one lane replaced."""
    parts = edit.parts(vector)
    type = edit.type(vector)
    if in_registers(type):
        register = edit.type(parts[0])
        position = index // register.count
        parts[position] = _into_register(
            edit, parts[position], index % register.count, _fit(edit, lane, register)
        )
    else:
        parts[index] = lane
    return edit.bundle(type, parts)


def _fit(edit: Editor, lane: i64, register: Type) -> i64:
    return edit.cast(op.SEXT if edit.type(lane) is types.I1 else op.BITCAST, lane, register.element)


def _into_register(edit: Editor, register: i64, index: i64, lane: i64) -> i64:
    if is_wide(edit.type(register)):
        count = edit.type(register).count // 2
        halves = [half(edit, register, False), half(edit, register, True)]
        halves[index // count] = _into_register(edit, halves[index // count], index % count, lane)
        return concatenate(edit, halves[0], halves[1])
    position = edit.constant(types.I32, index)
    return edit.keep(edit.new(op.INSERT_ELEMENT, edit.type(register), register, lane, position))


def split(edit: Editor, vector: i64) -> list[i64]:
    """Return every lane of a vector."""
    return [get(edit, vector, index) for index in range(edit.type(vector).count)]


def join(edit: Editor, type: Type, lanes: list[i64]) -> i64:
    """Return the vector with these lanes."""
    if not in_registers(type):
        return edit.bundle(type, lanes)
    register = usual_register(type)
    fitted = [_fit(edit, lane, register) for lane in lanes]
    count: int = register.count
    starts = range(0, len(lanes), count)
    return from_narrow(
        edit, type, [fill_register(edit, register, fitted[start : start + count]) for start in starts]
    )


def in_first_lane(edit: Editor, value: Value) -> i64:
    """Do a scalar operation on two floats as a vector operation, whose masks need no branches."""
    type = shapes.register_type(value.type)
    result = edit.like(value, type, _in_register(edit, type, value.a), _in_register(edit, type, value.b))
    return get(edit, result, 0)


def _in_register(edit: Editor, type: Type, scalar: i64) -> i64:
    """Keep what is known of where a scalar came from."""
    value = edit.value(scalar)
    if value.op == op.EXTRACT_ELEMENT and edit.is_integer(value.b, 0):
        return value.a
    return fill_register(edit, type, [scalar])


def fill_register(edit: Editor, type: Type, lanes: list[i64]) -> i64:
    """Return a register that starts with these lanes."""
    if is_wide(type):
        return join(edit, type, lanes + [edit.undefined(type.element)] * (type.count - len(lanes)))
    bits: int = type.element.bits
    known = [pattern_of(edit, lane) for lane in lanes]
    constants = [pattern for pattern in known if pattern is not None]
    if constants:
        # Lanes that do not matter repeat the first constant, so that a uniform vector stays uniform.
        padded = known + [None] * (type.count - len(lanes))
        pattern = 0
        for lane_pattern in padded[::-1]:
            pattern = pattern << bits | (constants[0] if lane_pattern is None else lane_pattern)
        register = edit.from_pattern(type, pattern)
    else:
        register = edit.undefined(type)
    for index in range(len(lanes)):
        if known[index] is None and edit.value(lanes[index]).op != op.UNDEFINED:
            register = _into_register(edit, register, index, lanes[index])
    return register
