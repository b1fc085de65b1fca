"""Make and take apart types.

Legal types are singletons. Those made here are not the module's own, so compare illegal types by their fields.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import unsupported
from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.legalise.numbers import next_power_of_two

WORD_BITS: Final = 64
WORD_BYTES: Final = 8
REGISTER_BITS: Final = 128  # of the narrowest vector register
REGISTER_BYTES: Final = 16
MAX_PARTS: Final = 4096  # the scalars of an aggregate value, the lanes of a vector, the words of an integer

_INTEGERS: Final = {type.bits: type for type in (types.I1, types.I8, types.I16, types.I32, types.I64)}
_REGISTERS: Final = {
    type.element: type
    for type in (types.V16I8, types.V8I16, types.V4I32, types.V2I64, types.V4F32, types.V2F64)
}
_WIDE_REGISTERS: Final = {
    type.element: type
    for type in (types.V32I8, types.V16I16, types.V8I32, types.V4I64, types.V8F32, types.V4F64)
}


def integer_type(bits: i64) -> Type:
    """Return the integer type of a width."""
    if bits == WORD_BITS:
        return types.I64
    known = _INTEGERS.get(bits)
    if known is not None:
        return known
    size = round_width(bits) // 8
    return Type(types.INTEGER_KIND, bits, size, min(next_power_of_two(size), REGISTER_BYTES))


def round_width(bits: i64) -> i64:
    """Return the narrowest width from 8 up that is legal or a whole number of words."""
    return i64(max(8, next_power_of_two(bits))) if bits < WORD_BITS else (bits + WORD_BITS - 1) & -WORD_BITS


I128: Final = integer_type(2 * WORD_BITS)


def is_wide(type: Type) -> bool:
    """Whether an integer type is several whole words."""
    return type.bits > WORD_BITS and type.bits % WORD_BITS == 0


def is_odd(type: Type) -> bool:
    """Whether a type is an integer that lives in a wider one."""
    return not type.legal and type.kind == types.INTEGER_KIND and not is_wide(type)


def is_vector(type: Type) -> bool:
    """Whether a type is a vector."""
    return type.kind == types.VECTOR_KIND


def is_aggregate(type: Type) -> bool:
    """Whether a type is a struct or an array."""
    return type.kind == types.STRUCT_KIND or type.kind == types.ARRAY_KIND


def stored_bytes(type: Type) -> i64:
    """Return how many bytes a store of a scalar or a vector writes."""
    return (type.bits + 7) // 8


def vector_type(element: Type, count: i64) -> Type:
    """Return the vector type of a shape."""
    bits = element.bits * count
    if bits == REGISTER_BITS and element in _REGISTERS:
        return _REGISTERS[element]
    size = next_power_of_two((bits + 7) // 8)
    vector = Type(types.VECTOR_KIND, bits, size, size)
    vector.count = count
    vector.members = [element]
    return vector


def register_type(element: Type) -> Type:
    """Return the 128-bit vector of an element; that of integers if the element has none of its own."""
    return _REGISTERS.get(element) or _REGISTERS[integer_type(element.bits)]


def wide_register_type(element: Type) -> Type:
    """Like `register_type`, for a subtarget that has 256-bit registers."""
    return _WIDE_REGISTERS[register_type(element).element]


def recast(register: Type, element: Type) -> Type:
    """Return the legal vector that is as wide as another, and has other lanes."""
    return register_type(element) if register.bits == REGISTER_BITS else wide_register_type(element)


def doubled_register(register: Type) -> Type:
    """Return the legal vector whose integer lanes are twice as wide."""
    return recast(register, _INTEGERS[2 * register.element.bits])


def halved_register(register: Type) -> Type:
    """Return the legal vector whose integer lanes are half as wide."""
    return recast(register, _INTEGERS[register.element.bits // 2])


def shaped_like(type: Type, scalar: Type) -> Type:
    """Return `scalar`, or a vector of it if `type` is a vector."""
    return vector_type(scalar, type.count) if is_vector(type) else scalar


def as_integers(type: Type) -> Type:
    """Return the type of the same shape and size whose lanes are integers."""
    lane = integer_type(type.scalar.bits)
    return recast(type, lane) if type.legal and is_vector(type) else shaped_like(type, lane)


def check_parts(count: i64) -> None:
    """Refuse a value that is too large to take apart."""
    if count > MAX_PARTS:
        raise unsupported(f"a single value of more than {MAX_PARTS} members, lanes or words")


@final
class Leaves:
    """The scalars and vectors of an aggregate, in memory order."""

    def __init__(self, aggregate: Type) -> None:
        self.types: list[Type] = []
        self.offsets: list[i64] = []
        pending: list[tuple[Type, i64]] = [(aggregate, 0)]
        while pending:
            type, offset = pending.pop()
            if type.size == 0:
                continue
            if type.kind == types.STRUCT_KIND:
                for index in range(len(type.members) - 1, -1, -1):
                    pending.append((type.members[index], offset + type.offsets[index]))
            elif type.kind == types.ARRAY_KIND:
                check_parts(type.count)
                for index in range(type.count - 1, -1, -1):
                    pending.append((type.element, offset + index * type.element.size))
            else:
                self.types.append(type)
                self.offsets.append(offset)
                check_parts(len(self.types))

    def position(self, offset: i64) -> i64:
        """Return how many leaves lie before a byte offset."""
        low: i64 = 0
        high: i64 = len(self.offsets)
        while low < high:
            middle = (low + high) >> 1
            if self.offsets[middle] < offset:
                low = middle + 1
            else:
                high = middle
        return low
