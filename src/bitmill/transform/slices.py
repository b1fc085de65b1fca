"""Write the code that reads and writes a stack object once it has been cut into *slices*, each a slot of its own.

Every write starts and ends where a slice does. A read may take any bytes, which are then shifted into place.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.types import INTEGER_KIND, PTR, STRUCT_KIND, VECTOR_KIND, VOID, Type
from bitmill.ir.values import Value
from bitmill.legalise.shapes import WORD_BYTES, integer_type, is_aggregate, stored_bytes
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NO_IDS, NONE, filled

LARGEST_OBJECT: Final = 62  # bytes, so that a set of offsets is one integer

_EACH_BYTE: Final = 0x0101_0101_0101_0101


@final
@mypyc_attr(acyclic=True)
class StackObject:
    """An ALLOCA that may be cut."""

    def __init__(self) -> None:
        self.alloca: i64 = NONE
        self.size: i64 = 0
        self.cuts: i64 = 0  # the offsets at which slices start, and the size
        self.escapes = False
        self.is_used_in_part = False  # or copied. Otherwise mem2reg can take it as it is
        # By offset.
        self.types: Final = vec[Type]([VOID] * LARGEST_OBJECT)  # of some scalar that is accessed there
        self.slots: Final = filled(NONE, LARGEST_OBJECT)

    def reset(self, alloca: i64, size: i64) -> None:
        """Make it an object of which no use is known."""
        self.alloca, self.size, self.cuts = alloca, size, 1 | bit(size)
        self.escapes = self.is_used_in_part = False

    def cut(self, offset: i64) -> None:
        """Let a slice start at an offset."""
        if not self.cuts & bit(offset):
            self.cuts |= bit(offset)
            if offset < self.size:
                self.types[offset] = VOID

    def end_of(self, offset: i64) -> i64:
        """Return where the slice that holds a byte ends."""
        return lowest(self.cuts & -bit(offset + 1))

    def start_of(self, offset: i64) -> i64:
        """Return where it starts."""
        while not self.cuts & bit(offset):
            offset -= 1
        return offset


def is_scalar(type: Type) -> bool:
    """Whether a type fits a slice."""
    return type.kind < VECTOR_KIND and 0 < type.size <= WORD_BYTES


def member_count(type: Type) -> i64:
    """Return how many members a struct or an array has."""
    return len(type.members) if type.kind == STRUCT_KIND else type.count


def member_of(type: Type, index: i64) -> tuple[Type, i64]:
    """Return the type and the offset of one."""
    if type.kind == STRUCT_KIND:
        return type.members[index], type.offsets[index]
    return type.element, index * type.element.size


@final
class SliceEditor:
    """Puts new instructions before the one that is being replaced."""

    def __init__(self) -> None:
        self.function = Function()
        self._anchor = Value(op.UNDEFINED, VOID)

    def turn_to(self, value: Value) -> None:
        """Start on an instruction."""
        self._anchor = value
        self.function.location = value.location

    def make_slots(self, whole: StackObject) -> None:
        """Cut what is left into words or less, and give each slice its ALLOCA."""
        original = self.function.values[whole.alloca]
        self.turn_to(original)
        start: i64 = 0
        while start < whole.size:
            size, type = whole.end_of(start) - start, whole.types[start]
            if type.bits != 8 * size:
                size = 8 if size >= 8 else 4 if size >= 4 else 2 if size >= 2 else 1
                type = whole.types[start] = integer_type(8 * size)
                whole.cut(start + size)
            slot = self._emit(op.ALLOCA, PTR, original.a)
            slot.subject, slot.imm = type, type.align
            whole.slots[start] = slot.id
            start += size

    def read(self, whole: StackObject, offset: i64, type: Type) -> i64:
        """Return a scalar or an aggregate that lies in an object."""
        if is_aggregate(type):
            result = self.function.enter(Constant(op.UNDEFINED, type)).id
            for index in range(member_count(type)):
                member, distance = member_of(type, index)
                step = self._emit(op.INSERT_VALUE, type, result, self.read(whole, offset + distance, member))
                step.numbers = append(NO_IDS, index)
                result = step.id
            return result
        end, start = offset + stored_bytes(type), whole.start_of(offset)
        if start == offset and whole.end_of(start) == end:
            return self._converted(self.load(whole.types[start], whole.slots[start], 0), type)
        wide, result = integer_type(8 * (end - offset)), i64(NONE)
        while start < end:
            piece = self._as_integer(self.load(whole.types[start], whole.slots[start], 0))
            piece = self._resized(self._shifted(op.LSHR, piece, offset - start), wide)
            piece = self._shifted(op.SHL, piece, start - offset)
            result = piece if result == NONE else self._emit(op.OR, wide, result, piece).id
            start = whole.end_of(start)
        return self._converted(result, type)

    def write(self, whole: StackObject, offset: i64, id: i64) -> None:
        """Put a scalar or an aggregate in an object."""
        type = self.function.values[id].type
        if is_aggregate(type):
            for index in range(member_count(type)):
                member, distance = member_of(type, index)
                step = self._emit(op.EXTRACT_VALUE, member, id)
                step.numbers = append(NO_IDS, index)
                self.write(whole, offset + distance, step.id)
            return
        start, end = offset, offset + stored_bytes(type)
        if whole.end_of(start) < end:
            id = self._as_integer(id)
        while start < end:
            piece = self._shifted(op.LSHR, id, start - offset)
            self.store(self._converted(piece, whole.types[start]), whole.slots[start], 0)
            start = whole.end_of(start)

    def fill(self, whole: StackObject, start: i64, end: i64, byte: i64) -> None:
        """Set some bytes of an object to a constant."""
        while start < end:
            size = whole.end_of(start) - start
            pattern = int(byte & 0xFF) * _EACH_BYTE >> 8 * int(WORD_BYTES - size)
            number = pattern - (1 << 8 * int(size)) if byte & 0x80 else pattern
            self.write(whole, start, self._integer(integer_type(8 * size), number))
            start += size

    def load(self, type: Type, address: i64, offset: i64) -> i64:
        """Read memory."""
        load = self._emit(op.LOAD, type, self._displaced(address, offset))
        load.imm = 1
        return load.id

    def store(self, id: i64, address: i64, offset: i64) -> None:
        """Write memory."""
        self._emit(op.STORE, VOID, self._displaced(address, offset), id).imm = 1

    def _displaced(self, address: i64, offset: i64) -> i64:
        if offset == 0:
            return address
        moved = self._emit(op.ADDRESS, PTR, address)
        moved.imm = offset
        return moved.id

    def _emit(self, code: i64, type: Type, a: i64, b: i64 = NONE) -> Value:
        function = self.function
        value = function.new(code, type, a, b)
        function.link(function.graph.blocks[self._anchor.block], value, self._anchor.id)
        return value

    def _integer(self, type: Type, number: i64) -> i64:
        return self.function.enter(Constant(op.INTEGER, type, number)).id

    def _shifted(self, code: i64, id: i64, bytes: i64) -> i64:
        type = self.function.values[id].type
        return self._emit(code, type, id, self._integer(type, 8 * bytes)).id if bytes > 0 else id

    def _as_integer(self, id: i64) -> i64:
        """Return a scalar as an integer of whole bytes."""
        type = self.function.values[id].type
        if type.kind != INTEGER_KIND:
            return self._emit(op.BITCAST, integer_type(type.bits), id).id
        return self._resized(id, integer_type(8 * stored_bytes(type))) if type.bits & 7 else id

    def _resized(self, id: i64, type: Type) -> i64:
        bits = self.function.values[id].type.bits
        return id if bits == type.bits else self._emit(op.TRUNC if bits > type.bits else op.ZEXT, type, id).id

    def _converted(self, id: i64, type: Type) -> i64:
        """Return a scalar's low bytes as another type."""
        if self.function.values[id].type.bits != type.bits:
            id = self._resized(
                self._as_integer(id), type if type.kind == INTEGER_KIND else integer_type(type.bits)
            )
        return id if self.function.values[id].type is type else self._emit(op.BITCAST, type, id).id
