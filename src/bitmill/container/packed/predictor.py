"""An adaptive binary arithmetic coder, and the guessing that is built on it.

Most operands are whatever they were the last time in the same context. So `guess` tries the value last seen in a
long context and then the one in a short context, at one binary decision each, and only a miss is spelt out.
Like every channel, it encodes and decodes with the same code.
"""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import vec
from mypy_extensions import i32, i64

from bitmill.container.packed.primitives import Channel, damaged, shifted_in
from bitmill.tables import NONE, filled

SMALLEST_TABLE_BITS: Final = 12
LARGEST_TABLE_BITS: Final = 22
NAMED: Final = 1 << 39  # a token with this bit names a value, and is a guess only while it is in `live`
LIVE_MASK: Final = (1 << 12) - 1

_WORD: Final = 0xFFFFFFFF
_HALF: Final = 1 << 15  # probabilities have 16 bits, and are stored less this, above a count of 4 bits
_CERTAIN: Final = (1 << 15) - 40
_SLOWEST: Final = 15
_RATES: Final = b"\xa0\x60\x48\x38\x2e\x26\x20\x1b\x17\x13\x10\x0d\x0b\x09\x07\x04"  # in 256ths, by count
_TOKEN_SHIFT: Final = 16  # a slot holds a token, 13 bits to check its context, and 3 of confidence
_CHECK_MASK: Final = 0xFFF8
_SUREST: Final = 7
_LONG_LENGTH: Final = 15
_SPARE_BYTES: Final = 4
_MEMORY_MASK: Final = (1 << 14) - 1


def mix(context: i64, value: i64) -> i64:
    """Return a 31-bit hash of a 31-bit hash and the low 32 bits of a value."""
    product = (context + (value & _WORD) + 1) * 0x2F0B4C47
    return (product ^ (product >> 29)) & 0x7FFFFFFF


def bit_length(value: i64) -> i64:
    """Return the number of significant bits in a 64-bit pattern."""
    length: i64 = 0 if value >= 0 else i64(64)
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


def new_tables(bits: i64) -> Tables:
    """Return tables that know nothing."""
    if bits < SMALLEST_TABLE_BITS or bits > LARGEST_TABLE_BITS:
        raise damaged("its model has an impossible size")
    return Tables(vec[i32]([0] * (2 << bits)), filled(0, 1 << bits), filled(0, _MEMORY_MASK + 1))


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
        self._slot_mask = len(tables.slots) - 1
        self._long: i64 = 0
        self._short: i64 = 0
        self._low: i64 = 0
        self._high: i64 = _WORD
        self._point: i64 = 0
        self._output = BytesWriter()
        self._input = coded or b""
        self._position: i64 = 0
        for _ in range(0 if self.encoding else 4):
            self._point = self._point << 8 | self._next_byte()

    def finish(self) -> bytes:
        """Return the encoded bytes. The decoder supplies zeros after them."""
        self._output.append(self._high >> 24)
        return self._output.getvalue()

    def recall(self, key: i64) -> i64:
        """Return what was last stored under a hash, or under one that collides with it."""
        return self.tables.memory[key & _MEMORY_MASK]

    def store(self, key: i64, value: i64) -> None:
        """Remember a value."""
        self.tables.memory[key & _MEMORY_MASK] = value

    def bit(self, bit: bool, context: i64) -> bool:
        """Code one decision with the probability that its context has learnt."""
        index = context & self._probability_mask
        state = i64(self._probabilities[index])
        probability, count = state >> 4, state & _SLOWEST
        middle = self._low + ((self._high - self._low) * (probability + _HALF) >> 16)
        if not self.encoding:
            bit = self._point <= middle
        if bit:
            self._high = middle
            probability += (_CERTAIN - probability) * i64(_RATES[count]) >> 8
        else:
            self._low = middle + 1
            probability -= (_CERTAIN + probability) * i64(_RATES[count]) >> 8
        self._probabilities[index] = i32(probability << 4 | (count + 1 if count < _SLOWEST else count))
        if (self._low ^ self._high) >> 24 == 0:
            self._shift()
        return bit

    def tree(self, value: i64, bits: i64, context: i64) -> i64:
        """Code a few bits, highest first, each in the context of those before."""
        node: i64 = 1
        for index in range(bits):
            node = node << 1 | i64(self.bit((value >> (bits - 1 - index)) & 1 != 0, context + node))
        return node - (1 << bits)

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
        """Code whether the token is what either context saw last; if so it is in `token`. `learn` follows."""
        self._long, self._short = long, short
        first, second = self._slots[long & self._slot_mask], self._slots[short & self._slot_mask]
        first_confidence, second_confidence = self._confidence(first, long), self._confidence(second, short)
        first >>= _TOKEN_SHIFT
        second >>= _TOKEN_SHIFT
        state = field + (first_confidence << 3 | second_confidence)
        if first_confidence != 0:
            self.token = first
            if first == second:
                return self.bit(token == first, state)
            if self.bit(token == first, state + 64):
                return True
        self.token = second
        return second_confidence != 0 and self.bit(token == second, state + 128)

    def learn(self, token: i64) -> None:
        """Tell the contexts of the latest guess what the token was."""
        if 0 <= token < 2 * NAMED:
            self._update(self._long, token)
            self._update(self._short, token)

    def _confidence(self, slot: i64, context: i64) -> i64:
        if (slot ^ (context >> 15)) & _CHECK_MASK != 0:
            return 0
        token = slot >> _TOKEN_SHIFT
        return slot & _SUREST if token < NAMED or self.live[token & LIVE_MASK] == token else i64(0)

    def _update(self, context: i64, token: i64) -> None:
        index = context & self._slot_mask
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

    def _shift(self) -> None:
        while (self._low ^ self._high) >> 24 == 0:
            if self.encoding:
                self._output.append(self._high >> 24)
            else:
                self._point = (self._point << 8) & _WORD | self._next_byte()
            self._low = (self._low << 8) & _WORD
            self._high = (self._high << 8) & _WORD | 0xFF

    def _next_byte(self) -> i64:
        self._position += 1
        if self._position <= len(self._input):
            return self._input[self._position - 1]
        if self._position > len(self._input) + _SPARE_BYTES:
            raise damaged("a section ends too soon")
        return 0


def zigzag(difference: i64) -> i64:
    """Map 0, -1, 1, -2... to 0, 1, 2, 3..."""
    return difference << 1 if difference >= 0 else (-difference << 1) - 1


def unzigzag(token: i64) -> i64:
    """Undo `zigzag`, for differences of up to 33 bits."""
    magnitude = (token >> 1) & (2 * _WORD + 1)
    return magnitude if token & 1 == 0 else i64(NONE) - magnitude
