"""Give equal sequences of words one id. Names, types, constants and attributes are all kept so."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NO_IDS, NONE, Stack, filled, grown

_SEED: Final[i64] = hash(b"bitmill") & 0x3FFF_FFFF_FFFF_FFFF  # Python's is random, so no input can aim at it
_MULTIPLIER: Final = 0x1E37_79B9_7F4A_7C15
_STATE_MASK: Final = 0x3FFF_FFFF_FFFF_FFFF
_ID_BITS: Final = 32
_ID_MASK: Final = 0xFFFFFFFF
_FIRST_SLOTS: Final = 32


@final
@mypyc_attr(acyclic=True)
class Table:
    """Integers by id, all NONE at first."""

    def __init__(self) -> None:
        self._items = NO_IDS

    def __getitem__(self, id: i64) -> i64:
        return self._items[id] if id < len(self._items) else i64(NONE)

    def put(self, id: i64, item: i64) -> None:
        """Set one."""
        if id >= len(self._items):
            # By a quarter: the keywords make every id large.
            self._items = grown(self._items, id * 5 // 8 + 32)
        self._items[id] = item


@final
@mypyc_attr(acyclic=True)
class Pool:
    """An entry is built on top of a scratch stack, and moves from there into the pool."""

    def __init__(self) -> None:
        self.words: Final = Stack()
        self._bounds: Final = Stack()  # the start and the end of each entry
        self._slots = filled(NONE, _FIRST_SLOTS)  # a hash, and below it an id
        self.count: i64 = 0

    def start(self, id: i64) -> i64:
        """Return where an entry's words start."""
        return self._bounds[2 * id]

    def end(self, id: i64) -> i64:
        """Return where they end."""
        return self._bounds[2 * id + 1]

    def word(self, id: i64, index: i64) -> i64:
        """Return one word of an entry."""
        return self.words[self._bounds[2 * id] + index]

    def intern(self, scratch: Stack, start: i64) -> i64:
        """Take the words from a position on, and return the id of the entry that has them."""
        items, slots = scratch.items, self._slots
        state = _SEED
        for index in range(start, scratch.size):
            state = (state ^ items[index]) * _MULTIPLIER & _STATE_MASK
            state ^= state >> _ID_BITS
        hashed = (state * _MULTIPLIER & _STATE_MASK) >> _ID_BITS
        mask: i64 = len(slots) - 1
        place = hashed & mask
        while (slot := slots[place]) != NONE:
            if slot >> _ID_BITS == hashed and self._holds(slot & _ID_MASK, items, start, scratch.size):
                scratch.size = start
                return slot & _ID_MASK
            place = (place + 1) & mask
        id = self.add(scratch, start)
        slots[place] = hashed << _ID_BITS | id
        if 2 * self.count > mask:
            self._spread()
        return id

    def add(self, scratch: Stack, start: i64) -> i64:
        """Take the words as a new entry, which `intern` will never find."""
        self._bounds.push_pair(0, 0)
        self.count += 1
        self.replace(self.count - 1, scratch, start)
        return self.count - 1

    def replace(self, id: i64, scratch: Stack, start: i64) -> None:
        """Give other words to an entry that came from `add`."""
        words, bounds = self.words, self._bounds.items
        bounds[2 * id] = words.size
        for index in range(start, scratch.size):
            words.push(scratch[index])
        bounds[2 * id + 1] = words.size
        scratch.size = start

    def copy(self) -> "Pool":
        """Return a pool that starts with the same entries."""
        other = Pool()
        other.words.items, other.words.size = self.words.items[:], self.words.size
        other._bounds.items, other._bounds.size = self._bounds.items[:], self._bounds.size
        other._slots, other.count = self._slots[:], self.count
        return other

    def _holds(self, id: i64, items: vec[i64], start: i64, end: i64) -> bool:
        shift = self.start(id) - start
        if self.end(id) != end + shift:
            return False
        words = self.words.items
        while start < end and words[start + shift] == items[start]:
            start += 1
        return start == end

    def _spread(self) -> None:
        slots = filled(NONE, 4 * len(self._slots))
        mask: i64 = len(slots) - 1
        for slot in self._slots:
            if slot != NONE:
                place = slot >> _ID_BITS & mask
                while slots[place] != NONE:
                    place = (place + 1) & mask
                slots[place] = slot
        self._slots = slots
