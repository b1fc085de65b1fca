"""An adaptive binary arithmetic coder, and the guessing that is built on it.

Most operands are whatever they were the last time in the same context. So `guess` tries the value last seen in a
long context and then the one in a short context, at one binary decision each, and only a miss is spelt out. A short
context that has long been right goes first, and then a hit touches nothing else: that is the common, fast case.
Like every channel, it encodes and decodes with the same code.
"""

from typing import Final, final

from librt.strings import BytesWriter, read_u16_be, write_u16_be
from librt.vecs import vec
from mypy_extensions import i32, i64, u8, u16

from bitmill.container.packed.primitives import Channel, damaged, shifted_in
from bitmill.support.tables import NONE, filled

SMALLEST_TABLE_BITS: Final = 12
LARGEST_TABLE_BITS: Final = 22
NAMED: Final = 1 << 39  # a token with this bit names a value, and is a guess only while it is in `live`
LIVE_MASK: Final = (1 << 12) - 1

_WORD: Final = 0xFFFFFFFF
_HALF: Final = 1 << 15  # probabilities have 16 bits, and are stored less this, above a count of 4 bits
_CERTAIN: Final = (1 << 15) - 40
_SLOWEST: Final = 15
_SHIFTS: Final = 0x5444_4444_3333_2221  # how slowly a probability moves: one digit for each count
_POINT_BITS: Final = 40
_POINT_MASK: Final = (1 << _POINT_BITS) - 1
_STEP_BITS: Final = 16
_NARROW: Final = 1 << (_POINT_BITS - _STEP_BITS)
_TRAILER: Final = b"\0\0\0\0\0"
_TOKEN_SHIFT: Final = 16  # a slot holds a token, 13 bits to check its context, and 3 of confidence
_CHECK_MASK: Final = 0xFFF8
_SUREST: Final = 7
_LONG_LENGTH: Final = 15


def mix(context: i64, value: i64) -> i64:
    """Return a 31-bit hash of a 31-bit hash and the low 32 bits of a value."""
    product = (context + (value & _WORD) + 1) * 0x2F0B4C47
    return (product ^ (product >> 29)) & 0x7FFFFFFF


def bit_length(value: i64) -> i64:
    """Return the number of significant bits in a 64-bit pattern."""
    length: i64 = 0 if value >= 0 else 64
    while value > 0:
        value >>= 1
        length += 1
    return length


@final
class Tables:
    """All that a predictor has learnt."""

    def __init__(self, probabilities: vec[i32], slots: vec[i64], memory: vec[i64]) -> None:
        self.probabilities = probabilities
        self.slots = slots
        self.memory = memory

    def copy(self) -> "Tables":
        """Return tables that can go on learning without changing these."""
        return Tables(self.probabilities[:], self.slots[:], self.memory[:])

    def restore(self, saved: "Tables") -> None:
        """Become a copy of other tables, which spares the page faults of making a new one."""
        probabilities, slots, memory = self.probabilities, self.slots, self.memory
        for index in range(len(probabilities)):
            probabilities[index] = saved.probabilities[index]
        for index in range(len(slots)):
            slots[index] = saved.slots[index]
        for index in range(len(memory)):
            memory[index] = saved.memory[index]


def new_tables(bits: i64) -> Tables:
    """Return tables that know nothing."""
    if bits < SMALLEST_TABLE_BITS or bits > LARGEST_TABLE_BITS:
        raise damaged("its model has an impossible size")
    return Tables(vec[i32]([0] * (2 << bits)), filled(0, 1 << bits), filled(0, 1 << (bits - 2)))


@final
class Predictor(Channel):
    """Codes one section. It decodes `coded`, or encodes if there is none."""

    def __init__(self, tables: Tables, coded: bytes | None, live: vec[i64]) -> None:
        self.tables = tables
        self.encoding = coded is None
        self.live = live
        self.token: i64 = 0  # what `guess` found
        self.context: i64 = 0  # of the next `byte`
        self._probabilities = tables.probabilities
        self._probability_mask = len(tables.probabilities) - 1
        self._slots = tables.slots
        self._half_mask = (len(tables.slots) >> 1) - 1
        self._memory = tables.memory
        self._memory_mask = len(tables.memory) - 1
        self._long: i64 = 0
        self._short: i64 = 0
        self._range: i64 = _POINT_MASK
        self._point: i64 = 0  # the range's start when encoding, and the code's distance from it when decoding
        self._output = BytesWriter()
        self._input = (coded or b"") + _TRAILER
        self._position: i64 = _POINT_BITS // 8
        if not self.encoding:
            self._point = int.from_bytes(self._input[: self._position], "big")

    def finish(self) -> bytes:
        """Return the encoded bytes, less the zeros that the decoder supplies."""
        self._point = (self._point + _NARROW - 1) & -_NARROW
        self._widen()
        return self._output.getvalue()

    def recall(self, key: i64) -> i64:
        """Return what was last stored under a hash, or under one that collides with it."""
        return self._memory[key & self._memory_mask]

    def store(self, key: i64, value: i64) -> None:
        """Remember a value."""
        self._memory[key & self._memory_mask] = value

    def bit(self, bit: bool, context: i64) -> bool:
        """Code one decision."""
        return self.tree(i64(bit), 1, context) != 0

    def tree(self, value: i64, bits: i64, context: i64) -> i64:
        """Code a few bits, highest first, each in the context of those before.

        Decoded bits are unpredictable by design, so they steer arithmetic here, and no branch.
        """
        probabilities = self._probabilities
        node: i64 = 1
        limit: i64 = 1 << bits
        while node < limit:
            index = (context + node) & self._probability_mask
            state = i64(probabilities[index])
            probability, count = state >> 4, state & _SLOWEST
            split = self._range * (probability + _HALF) >> 16
            if self.encoding:
                bits -= 1
                ones = -((value >> bits) & 1)
                self._point += split & ~ones
            else:
                ones = (self._point - split) >> 63
                self._point -= split & ~ones
            self._range = split & ones | (self._range - split) & ~ones
            probability += ((_CERTAIN ^ ~ones) - probability) >> ((_SHIFTS >> (4 * count)) & 7)
            probabilities[index] = i32(probability << 4 | min(count + 1, _SLOWEST))
            node = 2 * node - ones
            if self._range < _NARROW:
                self._widen()
        return node - limit

    def number(self, value: i64, context: i64) -> i64:
        """Code any 64-bit pattern: its length, and then the bits below the highest, four to a context."""
        wanted = bit_length(value) if self.encoding else i64(0)
        length = self.tree(min(wanted, _LONG_LENGTH), 4, context)
        if length == _LONG_LENGTH:
            length += self.tree(wanted - _LONG_LENGTH, 6, context + 16)
        if length <= 1:
            return length
        if length > 64:
            raise damaged("a number has more than 64 bits")
        result: i64 = 1
        context = mix(context, length)
        left = length - 1
        while left > 0:
            bits = min(left, 4)
            left -= bits
            group = self.tree(value >> left, bits, context)
            result = shifted_in(result, bits, group)
            context = mix(context, group)
        return result

    def byte(self, value: i64) -> i64:
        value = self.tree(value, 8, self.context)
        self.context = mix(self.context, value)
        return value

    def guess(self, token: i64, long: i64, short: i64, field: i64) -> bool:
        """Code whether the token is what either context saw last, and if so leave it in `token`.

        After a miss, the caller spells the token out and passes it to `learn`.
        """
        slot = self._slots[self._short_index(short)]
        confidence = self._confidence(slot, short)
        self.token = slot >> _TOKEN_SHIFT
        if confidence == _SUREST and self.bit(token == self.token, field):
            return True
        self._long, self._short = long, short
        return self._guess_further(token, confidence, field)

    def _guess_further(self, token: i64, confidence: i64, field: i64) -> bool:
        second = self.token
        slot = self._slots[self._long & self._half_mask]
        first, first_confidence = slot >> _TOKEN_SHIFT, self._confidence(slot, self._long)
        state = field + 1 + (first_confidence << 3 | confidence)
        if first_confidence != 0 and (first != second or confidence == 0):
            if self.bit(token == first, state + 64):
                self.token = first
                self.learn(first)
                return True
            state += 128
        if confidence == 0 or confidence == _SUREST or not self.bit(token == second, state):
            return False
        self.learn(second)
        return True

    def learn(self, token: i64) -> None:
        """Tell the contexts of the latest guess what the token was."""
        if 0 <= token < 2 * NAMED:
            self._update(self._long & self._half_mask, self._long, token)
            self._update(self._short_index(self._short), self._short, token)

    def _confidence(self, slot: i64, context: i64) -> i64:
        if (slot ^ (context >> 15)) & _CHECK_MASK != 0:
            return 0
        token = slot >> _TOKEN_SHIFT
        return slot & _SUREST if token < NAMED or self.live[token & LIVE_MASK] == token else i64(0)

    def _short_index(self, context: i64) -> i64:
        """Short contexts have their own half, where the many long ones cannot push them out."""
        return (context & self._half_mask) + self._half_mask + 1

    def _update(self, index: i64, context: i64, token: i64) -> None:
        slot = self._slots[index]
        wanted = token << _TOKEN_SHIFT | (context >> 15) & _CHECK_MASK
        confidence = slot & _SUREST
        if slot - confidence == wanted:
            if confidence < _SUREST:
                self._slots[index] = wanted | max(confidence + 1, 3)
        elif (slot ^ wanted) & _CHECK_MASK != 0:
            self._slots[index] = wanted | 2
        elif confidence > 3:
            self._slots[index] = slot - confidence + (confidence >> 1) + 1
        else:
            self._slots[index] = wanted | 1

    def _widen(self) -> None:
        self._range <<= _STEP_BITS
        if not self.encoding:
            self._point = (self._point << _STEP_BITS | self._next_step()) & _POINT_MASK
            return
        position = len(self._output)
        carry = self._point >> _POINT_BITS
        while carry != 0:
            position -= 1
            carry += i64(self._output[position])
            self._output[position] = u8(carry & 0xFF)
            carry >>= 8
        write_u16_be(self._output, u16((self._point >> (_POINT_BITS - _STEP_BITS)) & 0xFFFF))
        self._point = (self._point & (_NARROW - 1)) << _STEP_BITS

    def _next_step(self) -> i64:
        if self._position >= len(self._input) - 1:
            raise damaged("a section ends too soon")
        self._position += 2
        return i64(read_u16_be(self._input, self._position - 2))


def zigzag(difference: i64) -> i64:
    """Map 0, -1, 1, -2... to 0, 1, 2, 3..."""
    return difference << 1 if difference >= 0 else (-difference << 1) - 1


def unzigzag(token: i64) -> i64:
    """Undo `zigzag`, for differences of up to 33 bits."""
    magnitude = (token >> 1) & (2 * _WORD + 1)
    return magnitude if token & 1 == 0 else i64(NONE) - magnitude
