"""Records whose operands are still symbolic.

Text names things before it defines them, and bitcode numbers them in an order of its own. So the parser writes
*words*, each a tag under a payload, and the cursor turns them into numbers as the reader asks for them. Nothing is
patched, and the text is read once.

The payload of a value or a node is a *reference*: an id above a bit that says whether it is the function's own.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.container.text.pool import Pool
from bitmill.support.bits import fits_signed
from bitmill.support.tables import Stack

TAG_BITS: Final = 4
TAG_MASK: Final = 15

# The tags, by the operand that they become.
PLAIN: Final = 0  # the payload itself
RELATIVE: Final = 1  # the distance back to a value
TYPE: Final = 2
BLOCK: Final = 3
SIGNED: Final = 4  # that distance, with its sign in the lowest bit
ABSOLUTE: Final = 5  # a value's number
SUCCEEDING: Final = 6  # that plus one
NODE: Final = 7  # the number of metadata
OPTIONAL_NODE: Final = 8  # that plus one
RELATIVE_NODE: Final = 9  # that, as if it were a value's
LOCATION: Final = 10  # the fields of a DILocation
WIDE: Final = 11  # the next word, whole
NAME: Final = 12  # the characters of a name
DATA: Final = 13  # the elements of a string. The payload has its index, and below that the log of their size

# A record is its head, its size, and its words. Under its offset in the text, a head has:
HEAD_WORDS: Final = 2
CODE_MASK: Final = 0xFF
HAS_RESULT: Final = 1 << 8
OMITTED: Final = 1 << 9
OFFSET_SHIFT: Final = 10

OWN: Final = 1  # the bit of a reference
SIZE_BITS: Final = 2  # of DATA
_SMALLEST: Final[i64] = -0x7FFF_FFFF_FFFF_FFFF - 1


def tagged(tag: i64, payload: i64) -> i64:
    """Return a word."""
    return payload << TAG_BITS | tag


def push_number(words: Stack, number: i64) -> None:
    """Add the words for any 64-bit pattern."""
    if fits_signed(number, 63 - TAG_BITS):
        words.push(tagged(PLAIN, number))
    else:
        words.push_pair(WIDE, number)


def sign_in_lowest_bit(number: i64) -> i64:
    """The inverse of `codes.signed`."""
    if number == _SMALLEST:
        return 1
    magnitude = -number if number < 0 else number
    top: i64 = _SMALLEST if magnitude >> 62 else 0  # spelled out, as only compiled integers wrap
    return top | (magnitude & 0x3FFF_FFFF_FFFF_FFFF) << 1 | i64(number < 0)


@final
@mypyc_attr(acyclic=True)
class Strings:
    """The bytes that DATA words stand for. Equal ones have equal words."""

    def __init__(self) -> None:
        self.items: Final[list[bytes]] = []
        self._indices: Final[dict[bytes, int]] = {}

    def index(self, data: bytes) -> i64:
        """Return the place of a string among the items."""
        index: i64 = self._indices.setdefault(data, len(self.items))
        if index == len(self.items):
            self.items.append(data)
        return index

    def word(self, data: bytes, size_exponent: i64 = 0) -> i64:
        """Return the word for a string's characters, or for its larger elements."""
        return tagged(DATA, self.index(data) << SIZE_BITS | size_exponent)


@final
@mypyc_attr(acyclic=True)
class Listing:
    """A sequence of records, of which the last may be unfinished."""

    def __init__(self) -> None:
        self.words: Final = Stack()
        self.head: i64 = 0  # of the latest record

    def begin(self, offset: i64) -> None:
        """Start a record that comes from an offset in the text."""
        self.head = self.words.size
        self.words.push_pair(offset << OFFSET_SHIFT, 0)

    def add(self, tag: i64, payload: i64) -> None:
        """Add an operand."""
        self.words.push(tagged(tag, payload))

    def plain(self, number: i64) -> None:
        """Add a number of less than 60 bits."""
        self.words.push(tagged(PLAIN, number))

    def extend(self, words: Stack, start: i64, end: i64) -> None:
        """Add a range of words."""
        for index in range(start, end):
            self.words.push(words[index])

    def end(self, code: i64) -> None:
        """Finish the record."""
        items = self.words.items
        items[self.head] |= code
        items[self.head + 1] = self.words.size - self.head

    def add_record(self, code: i64, offset: i64, scratch: Stack, start: i64) -> None:
        """Take the top of a scratch stack as a whole record."""
        self.begin(offset)
        self.extend(scratch, start, scratch.size)
        self.end(code)
        scratch.size = start

    def add_entry(self, pool: Pool, id: i64, code_index: i64, offset: i64) -> None:
        """Add a record from an entry of a pool, whose operands follow its code."""
        self.begin(offset)
        self.extend(pool.words, pool.start(id) + code_index + 1, pool.end(id))
        self.end(pool.word(id, code_index))

    def add_single(self, code: i64, offset: i64, word: i64) -> None:
        """Add a record of one word."""
        self.begin(offset)
        self.words.push(word)
        self.end(code)

    def add_pair(self, code: i64, offset: i64, first: i64, second: i64) -> None:
        """Add a record of two words."""
        self.begin(offset)
        self.words.push_pair(first, second)
        self.end(code)

    def add_listing(self, other: "Listing") -> None:
        """Take all the records of another listing."""
        self.extend(other.words, 0, other.words.size)
        other.words.clear()

    def take(self, block: i64) -> "Part":
        """Return a copy of the records as part of a block, and start afresh."""
        part = Part(block, self.words.copy(), self.words.size)
        self.words.clear()
        return part

    def as_part(self, block: i64) -> "Part":
        """Return the records themselves as part of a block."""
        return Part(block, self.words.items, self.words.size)


@final
@mypyc_attr(acyclic=True)
class Part:
    """Finished records: a whole block, or some of those that are directly in a module or a function."""

    def __init__(self, block: i64, words: vec[i64], size: i64) -> None:
        self.block: Final = block
        self.words: Final = words
        self.size: Final = size


@final
@mypyc_attr(acyclic=True)
class ParsedBody:
    """A function's records, and what its own references stand for."""

    def __init__(self, parts: list[Part], parameters: i64, numbers: vec[i64], names: vec[i64]) -> None:
        self.parts: Final = parts
        self.parameters: Final = parameters
        self.numbers: Final = numbers  # by id: of a block, or of a value from the first parameter on
        self.names: Final = names  # by id. Those of blocks are complemented
        self.instructions: i64 = 0
