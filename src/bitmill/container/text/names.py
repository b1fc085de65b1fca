"""Keywords and names as small integers, so that parsing makes no strings.

A *name* is even for a spelling such as `%sum`, and odd for a number such as `%12`. A bare word is a token of its
own. Every module starts from a copy of the keywords, so their tokens are the same in all.
"""

from typing import Final, final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from mypy_extensions import i64, mypyc_attr

from bitmill.container.text.pool import Pool, Table
from bitmill.stream.buffer import PADDING
from bitmill.support.bits import bit
from bitmill.support.tables import NONE, Stack

FIRST_WORD: Final = 128  # the tokens below are punctuation and the kinds of literal
_WORD_BYTES: Final = 8


@final
@mypyc_attr(acyclic=True)
class Names:
    """A spelling is kept as its bytes, eight to a word, and ends in a zero byte."""

    def __init__(self, pool: Pool, direct_numbers: i64) -> None:
        self.pool: Final = pool
        self._direct_numbers: Final = direct_numbers  # a larger one is interned, so that tables stay small
        self._scratch: Final = Stack()

    def of_range(self, text: bytes, start: i64, end: i64) -> i64:
        """Return the name that is spelled in a range of padded text."""
        scratch = self._scratch
        while end - start >= _WORD_BYTES:
            scratch.push(read_i64_le(text, start))
            start += _WORD_BYTES
        scratch.push(read_i64_le(text, start) & (bit(8 * (end - start)) - 1))
        return self.pool.intern(scratch, 0) << 1

    def of_spelling(self, spelling: bytes) -> i64:
        """Return the name that has a spelling."""
        return self.of_range(spelling + PADDING, 0, len(spelling))

    def of_number(self, number: i64) -> i64:
        """Return the name that is a number."""
        if number < self._direct_numbers:
            return number << 1 | 1
        self._scratch.push(~number)
        return self.pool.intern(self._scratch, 0) << 1

    def number(self, name: i64) -> i64:
        """Return the number that a name is, or NONE."""
        if name & 1:
            return name >> 1
        last = self.pool.words[self.pool.end(name >> 1) - 1]
        return ~last if last < 0 else i64(NONE)

    def spelling(self, name: i64) -> bytes:
        """Return a name as bitcode has it. That is nothing for a number."""
        if self.number(name) != NONE:
            return b""
        out = BytesWriter()
        for index in range(self.pool.start(name >> 1), self.pool.end(name >> 1)):
            write_i64_le(out, self.pool.words[index])
        size: i64 = len(out)
        while size > 0 and out[size - 1] == 0:
            size -= 1
        out.truncate(size)
        return out.getvalue()


KEYWORDS: Final = Names(Pool(), 0)


def word_token(name: i64) -> i64:
    """Return the token of the bare word that is spelled as a name is."""
    return FIRST_WORD + (name >> 1)


def keyword(spelling: bytes) -> i64:
    """Return a keyword's token. Call this only on import, before any text is read."""
    return word_token(KEYWORDS.of_spelling(spelling))


def enumeration(text: bytes) -> dict[bytes, int]:
    """Return the numbers of words that are listed as in C: each has the next, unless it is `word=number`."""
    numbers: dict[bytes, int] = {}
    number = 0
    for entry in text.split():
        word, _, stated = entry.partition(b"=")
        number = int(stated, 0) if stated else number
        numbers[word] = number
        number += 1
    return numbers


def vocabulary(text: bytes) -> Table:
    """Return an enumeration of keywords as a table by token."""
    table = Table()
    for word, number in enumeration(text).items():
        table.put(keyword(word), number)
    return table
