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
# A probability has 16 bits. Below it is how often it has moved, up to 15, times four: a place in _SHIFTS.
_COUNT_BITS: Final = 6
_COUNT_MASK: Final = 63
_LAST_COUNT: Final = 60
_SHIFTS: Final = 0x5444_4444_3333_2221  # how slowly it moves: one digit for each count
_EVEN: Final = 1 << 15
_CERTAIN: Final = (1 << 16) - 40
_IMPOSSIBLE: Final = 39
_POINT_BITS: Final = 40
_POINT_MASK: Final = (1 << _POINT_BITS) - 1
_STEP_BITS: Final = 16
_NARROW: Final = 1 << (_POINT_BITS - _STEP_BITS)
_TRAILER: Final = b"\0\0\0\0\0"
_TOKEN_SHIFT: Final = 16  # a slot holds a token, 13 bits to check its context, and 3 of confidence
_CHECK_MASK: Final = 0xFFF8
_SUREST: Final = 7
_RAISED: Final = 0x7765_4333  # what a hit makes of each confidence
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
        self.probabilities: Final = probabilities
        self.slots: Final = slots
        self.memory: Final = memory

    def copy(self, spare: "Tables | None") -> "Tables":
        """Return tables that can go on learning without changing these. Reusing spare ones touches no new page."""
        if spare is None:
            return Tables(self.probabilities[:], self.slots[:], self.memory[:])
        source, destination = self.probabilities, spare.probabilities
        for index in range(min(len(source), len(destination))):
            destination[index] = source[index]
        _copy(self.slots, spare.slots)
        _copy(self.memory, spare.memory)
        return spare


def _copy(source: vec[i64], destination: vec[i64]) -> None:
    for index in range(min(len(source), len(destination))):
        destination[index] = source[index]


def new_tables(bits: i64) -> Tables:
    """Return tables that know nothing."""
    if bits < SMALLEST_TABLE_BITS or bits > LARGEST_TABLE_BITS:
        raise damaged("its model has an impossible size")
    return Tables(
        vec[i32]([_EVEN << _COUNT_BITS] * (2 << bits)), filled(0, 1 << bits), filled(0, 1 << (bits - 2))
    )


def _adapted(state: i64, goal: i64) -> i32:
    """Return a probability and its count once it has moved towards a goal."""
    step = (goal - (state >> _COUNT_BITS)) >> (_SHIFTS >> (state & _COUNT_MASK) & 7)
    return i32((state + (step << _COUNT_BITS) + 4 * i64(state & _COUNT_MASK < _LAST_COUNT)) & 0x7FFFFFFF)


def _updated(slot: i64, context: i64, token: i64) -> i64:
    """Return a slot once its context has seen a token."""
    wanted, confidence = token << _TOKEN_SHIFT | (context >> 15) & _CHECK_MASK, slot & _SUREST
    if slot - confidence == wanted:
        return wanted | _RAISED >> 4 * confidence & _SUREST
    if (slot ^ wanted) & _CHECK_MASK != 0:
        return wanted | 2
    return slot - confidence + (confidence >> 1) + 1 if confidence > 3 else wanted | 1


@final
class Predictor(Channel):
    """Codes one section. It decodes `coded`, or encodes if there is none."""

    def __init__(self, tables: Tables, coded: bytes | None, live: vec[i64]) -> None:
        self.tables: Final = tables
        self.encoding: Final = coded is None
        self.live = live
        self.context: i64 = 0  # of the next `byte`
        self._probabilities: Final = tables.probabilities
        self._slots: Final = tables.slots
        self._half_mask: Final[i64] = (len(tables.slots) >> 1) - 1
        self._memory: Final = tables.memory
        self._long: i64 = 0
        self._long_slot: i64 = 0
        self._short: i64 = 0
        self._range: i64 = _POINT_MASK
        self._point: i64 = 0  # the range's start when encoding, and the code's distance from it when decoding
        self._output: Final = BytesWriter()
        self._input: Final = (coded or b"") + _TRAILER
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
        return self._memory[key & (len(self._memory) - 1)]

    def store(self, key: i64, value: i64) -> None:
        """Remember a value."""
        self._memory[key & (len(self._memory) - 1)] = value

    def bit(self, bit: bool, context: i64) -> bool:
        """Code one decision. Its caller will branch on it, so this may as well."""
        index = (context + 1) & (len(self._probabilities) - 1)
        state = i64(self._probabilities[index])
        split = self._range * (state >> _COUNT_BITS) >> 16
        if not self.encoding:
            bit = self._point < split
        if bit:
            self._range = split
            self._probabilities[index] = _adapted(state, _CERTAIN)
        else:
            self._range -= split
            self._point += split if self.encoding else -split
            self._probabilities[index] = _adapted(state, _IMPOSSIBLE)
        if self._range < _NARROW:
            self._widen()
        return bit

    def tree(self, value: i64, bits: i64, context: i64) -> i64:
        """Code a few bits, highest first, each in the context of those before."""
        node: i64 = 1
        limit, base = node << (bits & 63), context & (len(self._probabilities) - 1)
        if self.encoding or base + 2 * limit > len(self._probabilities):
            return self._tree_by_bits(value, bits, context)
        return self._decode_tree(self._probabilities, base, limit)

    def _decode_tree(self, probabilities: vec[i32], base: i64, limit: i64) -> i64:
        """Decoded bits are unpredictable by design, so they steer arithmetic here, and no branch: a C compiler would
        make one of a conditional expression. Both of the next probabilities are loaded before a bit is known.
        """
        width, point = self._range, self._point
        node: i64 = 1
        state = i64(probabilities[base + node])
        while node < limit:
            if_zero, if_one = i64(probabilities[base + 2 * node]), i64(probabilities[base + 2 * node + 1])
            split = width * (state >> _COUNT_BITS) >> 16
            ones = (point - split) >> 63
            point -= split & ~ones
            width = split + (width - 2 * split & ~ones)
            probabilities[base + node] = _adapted(state, _IMPOSSIBLE ^ ones & (_CERTAIN ^ _IMPOSSIBLE))
            node, state = 2 * node - ones, if_zero ^ ones & (if_zero ^ if_one)
            if width < _NARROW:
                width, point = width << _STEP_BITS, self._stepped(point)
        self._range, self._point = width, point
        return node - limit

    def _tree_by_bits(self, value: i64, bits: i64, context: i64) -> i64:
        node: i64 = 1
        for position in range(bits - 1, -1, -1):
            node = 2 * node + i64(self.bit(value >> position & 1 != 0, context + node - 1))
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

    def guess(self, token: i64, long: i64, short: i64, field: i64) -> i64:
        """Code whether the token is what either context saw last. Return it if so, and otherwise NONE.

        After a miss, the caller spells the token out and passes it to `learn`.
        """
        slot = self._slots[self._short_index(short)]
        self._long_slot = self._slots[long & self._half_mask]  # now, so that the two cache misses overlap
        second, confidence = slot >> _TOKEN_SHIFT, self._confidence(slot, short)
        if confidence == _SUREST and self.bit(token == second, field):
            return second
        self._long, self._short = long, short
        return self._guess_further(token, second, confidence, field)

    def _guess_further(self, token: i64, second: i64, confidence: i64, field: i64) -> i64:
        slot = self._long_slot
        first, first_confidence = slot >> _TOKEN_SHIFT, self._confidence(slot, self._long)
        state = field + 1 + (first_confidence << 3 | confidence)
        if first_confidence != 0 and (first != second or confidence == 0):
            if self.bit(token == first, state + 64):
                return self.learn(first)
            state += 128
        if confidence == 0 or confidence == _SUREST or not self.bit(token == second, state):
            return NONE
        return self.learn(second)

    def learn(self, token: i64) -> i64:
        """Tell the contexts of the latest guess what the token was, and return it."""
        if 0 <= token < 2 * NAMED:
            long, short = self._long & self._half_mask, self._short_index(self._short)
            self._slots[long] = _updated(self._slots[long], self._long, token)
            self._slots[short] = _updated(self._slots[short], self._short, token)
        return token

    def _confidence(self, slot: i64, context: i64) -> i64:
        if (slot ^ (context >> 15)) & _CHECK_MASK != 0:
            return 0
        token = slot >> _TOKEN_SHIFT
        return slot & _SUREST if token < NAMED or self.live[token & LIVE_MASK] == token else i64(0)

    def _short_index(self, context: i64) -> i64:
        """Short contexts have their own half, where the many long ones cannot push them out."""
        return (context & self._half_mask) + self._half_mask + 1

    def _widen(self) -> None:
        self._range <<= _STEP_BITS
        if not self.encoding:
            self._point = self._stepped(self._point)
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

    def _stepped(self, point: i64) -> i64:
        if self._position >= len(self._input) - 1:
            raise damaged("a section ends too soon")
        self._position += 2
        return (point << _STEP_BITS | i64(read_u16_be(self._input, self._position - 2))) & _POINT_MASK


def zigzag(difference: i64) -> i64:
    """Map 0, -1, 1, -2... to 0, 1, 2, 3..."""
    return difference << 1 if difference >= 0 else (-difference << 1) - 1


def unzigzag(token: i64) -> i64:
    """Undo `zigzag`, for differences of up to 33 bits."""
    magnitude = (token >> 1) & (2 * _WORD + 1)
    return magnitude if token & 1 == 0 else i64(NONE) - magnitude
