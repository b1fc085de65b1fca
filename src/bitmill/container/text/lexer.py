"""Cut text into tokens, one ahead of the parser, and say where in it an error is."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, mypyc_attr, u8

from bitmill.container import limits
from bitmill.container.records import PlacedError
from bitmill.container.text.names import KEYWORDS, Names, word_token
from bitmill.container.text.pool import Table
from bitmill.errors import printable
from bitmill.stream.buffer import PADDING
from bitmill.support.tables import NONE

# Punctuation is its own character, and words are from `names.FIRST_WORD` on. The other tokens, with their `value`:
END: Final = 0
INTEGER: Final = 1  # the number
LONG_INTEGER: Final = 2  # it may not fit 64 bits, so it has only its spelling
FLOAT: Final = 3
STRING: Final = 4
LABEL: Final = 5  # `name:` has the name, as all the following do
LOCAL: Final = 6  # %name
GLOBAL: Final = 7  # @name
COMDAT: Final = 8  # $name
METADATA: Final = 9  # !name
NODE: Final = 10  # !12
GROUP: Final = 11  # #12
DEBUG_RECORD: Final = 12  # #dbg_value

# The classes of characters.
_SPACE: Final = 1
_PUNCTUATION: Final = 2
_DIGIT: Final = 4
_LETTER: Final = 8
_SYMBOL: Final = 16
_IN_NAME: Final = _DIGIT | _LETTER | _SYMBOL
_SURE_DIGITS: Final = 18  # so many always fit 64 bits
_SHOWN_BYTES: Final = 40


def _classes() -> bytes:
    table = bytearray(256)
    letters = b"abcdefghijklmnopqrstuvwxyz"
    for characters, kind in (
        (b" \t\n\r", _SPACE),
        (b"=,*()[]{}<>|^:", _PUNCTUATION),
        (b"0123456789", _DIGIT),
        (letters + letters.upper() + b"_", _LETTER),
        (b"-$.", _SYMBOL),
    ):
        for character in characters:
            table[character] = kind
    return bytes(table)


_CLASSES: Final = _classes()


def place_in(text: bytes, offset: i64) -> str:
    """Return the line and the column of an offset, both from 1. Columns count characters."""
    before = text[:offset].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    line = before.count(b"\n") + 1
    column = len(before[before.rfind(b"\n") + 1 :].decode("utf-8-sig", "replace")) + 1
    return f"line {line}, column {column}"


@final
@mypyc_attr(acyclic=True)
class Lexer:
    """The current token, of text that ends in padding."""

    def __init__(self, text: bytes, start: i64) -> None:
        self.text: Final = text
        self.names: Final = Names(KEYWORDS.pool.copy(), (len(text) >> 4) + 64)
        self.token: i64 = END
        self.value: i64 = 0
        self.start = start
        self.end = start
        self.previous: i64 = END  # the token before
        self._size: Final[i64] = len(text) - len(PADDING)
        self._depth: i64 = 0

    def advance(self) -> None:
        """Move to the next token."""
        text, classes, position = self.text, _CLASSES, self.end
        self.previous = self.token
        while True:
            character: i64 = text[position]
            kind: i64 = classes[character]
            if kind == _SPACE:
                position += 1
            elif character == ord(";") or character == ord("/"):
                position = self._after_comment(position)
            else:
                break
        self.start = position
        if kind == _PUNCTUATION:
            self.token, self.end = character, position + 1
        elif kind == _LETTER:
            self._read_word(position)
        elif character == ord("%"):
            self._read_name(LOCAL, position + 1)
        elif kind == _DIGIT:
            self._read_number(position)
        else:
            self._read_other(character, position)

    def accept(self, token: i64) -> bool:
        """Pass over a token if it is the current one."""
        if self.token != token:
            return False
        self.advance()
        return True

    def expect(self, token: i64) -> None:
        """Pass over a keyword or punctuation that must be there."""
        if self.token != token:
            raise self.expected(f"'{self._spelling_of(token)}'")
        self.advance()

    def take(self, token: i64, what: str) -> i64:
        """Pass over a token of a kind that must be there, and return its value."""
        if self.token != token:
            raise self.expected(what)
        value = self.value
        self.advance()
        return value

    def take_count(self, limit: i64) -> i64:
        """Take a number from zero to a limit."""
        if self.token != INTEGER or not 0 <= self.value <= limit:
            raise self.expected(f"a number from 0 to {int(limit):,}")
        return self.take(INTEGER, "")

    def take_string(self) -> bytes:
        """Take a string."""
        if self.token != STRING:
            raise self.expected("a string")
        string = self._unquoted(self.start, self.end)
        self.advance()
        return string

    def choose(self, words: Table, what: str) -> i64:
        """Take one of a vocabulary's words, and return its number."""
        number = words[self.token]
        if number == NONE:
            raise self.expected(what)
        self.advance()
        return number

    def choose_or(self, words: Table, default: i64) -> i64:
        """Do as `choose` if there is such a word."""
        return default if words[self.token] == NONE else self.choose(words, "")

    def flags(self, words: Table) -> i64:
        """Take any number of a vocabulary's words, and return the union of their bits."""
        flags: i64 = 0
        while (flag := words[self.token]) != NONE:
            flags |= flag
            self.advance()
        return flags

    def has_item(self, opening: i64, closing: i64) -> bool:
        """In a list between brackets, pass over the comma before the next item, or else over the end."""
        if self.accept(closing):
            return False
        if self.previous != opening and not self.accept(ord(",")):
            raise self.expected(f"',' or '{self._spelling_of(closing)}'")
        return True

    def has_operand(self) -> bool:
        """Pass over a comma, and return whether what follows it is other than attached metadata."""
        return self.accept(ord(",")) and self.token != METADATA

    def descend(self) -> None:
        """Count a level of nesting. The parser is recursive, and this bounds its stack."""
        self._depth += 1
        if self._depth > limits.TEXT_NESTING:
            raise self.error(str(limits.exceeded("the nesting of the text", limits.TEXT_NESTING)))

    def ascend(self) -> None:
        """Leave a level of nesting."""
        self._depth -= 1

    def spelling(self) -> bytes:
        """Return the current token as it is written."""
        return self.text[self.start : self.end]

    def shown(self, sigil: str, name: i64) -> str:
        """Return a name for a message."""
        number = self.names.number(name)
        return sigil + (printable(self.names.spelling(name)) if number == NONE else str(number))

    def error(self, complaint: str) -> PlacedError:
        """Return an error at the current token."""
        return self.error_at(self.start, complaint)

    def error_at(self, offset: i64, complaint: str) -> PlacedError:
        """Return an error at an offset."""
        return PlacedError(f"{complaint}, at {place_in(self.text, offset)}")

    def expected(self, what: str) -> PlacedError:
        """Return the error for a current token that cannot be there."""
        if self.token == END:
            return self.error(f"expected {what}, but the text ends")
        found = self.spelling()
        shown = printable(found[:_SHOWN_BYTES]) + ("..." if len(found) > _SHOWN_BYTES else "")
        return self.error(f"expected {what}, not '{shown}'")

    def _spelling_of(self, token: i64) -> str:
        return chr(token) if token < word_token(0) else self.shown("", (token - word_token(0)) << 1)

    def _after_comment(self, position: i64) -> i64:
        text = self.text
        if text[position] == ord(";"):
            while position < self._size and text[position] != ord("\n") and text[position] != ord("\r"):
                position += 1
            return position
        if text[position + 1] != ord("*"):
            raise self.error_at(position, "the character '/' cannot be here: comments start with ';'")
        end: i64 = text.find(b"*/", position + 2)
        if end < 0:
            raise self.error_at(position, "a comment has no end")
        return end + 2

    def _span(self, position: i64, kinds: i64) -> i64:
        """Return where a run of characters of some classes ends."""
        text, classes = self.text, _CLASSES
        while i64(classes[text[position]]) & kinds:
            position += 1
        return position

    def _read_word(self, start: i64) -> None:
        end = self._span(start + 1, _IN_NAME)
        self.value = self.names.of_range(self.text, start, end)
        if self.text[end] == ord(":"):
            self.token, self.end = LABEL, end + 1
        else:
            self.token, self.end = word_token(self.value), end

    def _read_digits(self, start: i64) -> i64:
        """Set `end`, and return the number unless it has too many digits."""
        text, position = self.text, start
        number: i64 = 0
        while 0 <= (digit := i64(text[position]) - ord("0")) <= 9:
            number = (10 * number + digit) & 0x3FFF_FFFF_FFFF_FFFF
            position += 1
        self.end = position
        return number if position - start <= _SURE_DIGITS else i64(NONE)

    def _read_name(self, token: i64, start: i64) -> None:
        self.token = token
        kind: i64 = _CLASSES[self.text[start]]
        if kind == _DIGIT:
            number = self._read_digits(start)
            if number == NONE:
                raise self.error("the number of a name is too large")
            self.value = self.names.of_number(number)
        elif kind & _IN_NAME:
            self.end = self._span(start + 1, _IN_NAME)
            self.value = self.names.of_range(self.text, start, self.end)
        elif self.text[start] == ord('"'):
            self._read_quoted_name(start)
        else:
            raise self.error(f"expected a name after '{chr(self.text[start - 1])}'")

    def _read_quoted_name(self, start: i64) -> None:
        end = self._span(start + 1, _IN_NAME)
        if self.text[end] == ord('"'):
            self.value, self.end = self.names.of_range(self.text, start + 1, end), end + 1
        else:
            self.end = self._after_string(start)
            self._set_name(self._unquoted(start, self.end))

    def _set_name(self, spelling: bytes) -> None:
        if b"\0" in spelling:
            raise self.error("a name has a zero byte")
        self.value = self.names.of_spelling(spelling)

    def _read_number(self, digits: i64) -> None:
        """Read a token whose first digit is at an offset. A sign may precede it."""
        text = self.text
        number = self._read_digits(digits)
        self.token = LONG_INTEGER if number == NONE else INTEGER
        self.value = -number if text[self.start] == ord("-") else number
        end = self._span(self.end, _IN_NAME)
        if text[end] == ord(":"):
            if end == self.end and digits == self.start:
                self._read_name(LABEL, digits)
                self.end += 1
            else:
                self._read_word(self.start)
        elif text[self.end] == ord(".") or (
            text[self.end] == ord("x") and end > self.end + 1 and number == 0
        ):
            has_exponent = text[end] == ord("+") and text[end - 1] | 0x20 == ord("e")
            self.token, self.end = FLOAT, self._span(end + 1, _DIGIT) if has_exponent else end

    def _read_other(self, character: i64, position: i64) -> None:
        following: i64 = _CLASSES[self.text[position + 1]]
        if character == ord("!"):
            self._read_metadata(position + 1, following)
        elif character == ord("@"):
            self._read_name(GLOBAL, position + 1)
        elif character == ord("#"):
            self._read_name(GROUP if following == _DIGIT else DEBUG_RECORD, position + 1)
        elif character == ord('"'):
            self.token, self.end = STRING, self._after_string(position)
            if self.text[self.end] == ord(":"):
                self._read_quoted_name(position)
                self.token, self.end = LABEL, self.end + 1
        elif (character == ord("-") or character == ord("+")) and following == _DIGIT:
            self._read_number(position + 1)
        elif character == ord("$") and self.text[self._span(position, _IN_NAME)] != ord(":"):
            self._read_name(COMDAT, position + 1)
        elif _CLASSES[character] == _SYMBOL:
            self._read_word(position)
        elif position == self._size:
            self.token, self.end = END, position
        else:
            shown = ascii(self.text[position : position + 4].decode("utf-8", "replace")[0])
            raise self.error(f"the character {shown} cannot be here")

    def _read_metadata(self, start: i64, kind: i64) -> None:
        text = self.text
        if kind == _DIGIT:
            self._read_name(NODE, start)
            return
        end = self._span(start, _IN_NAME)
        self.token, self.end = METADATA, end
        while text[self.end] == ord("\\"):
            self.end = self._span(self.end + 1, _IN_NAME)
        if self.end > end:
            self._set_name(_unescaped(text[start : self.end]))
        elif end > start:
            self.value = self.names.of_range(text, start, end)
        else:
            self.token = ord("!")

    def _after_string(self, start: i64) -> i64:
        end: i64 = self.text.find(b'"', start + 1)
        if end < 0:
            raise self.error("a string has no closing quote")
        return end + 1

    def _unquoted(self, start: i64, end: i64) -> bytes:
        """A string that runs over several lines is the same whichever way the text's lines end."""
        string = self.text[start + 1 : end - 1]
        if b"\r\n" in string and self.text[: max(self.text.find(b"\n", 0, start), 0)].endswith(b"\r"):
            string = string.replace(b"\r\n", b"\n")
        return _unescaped(string) if b"\\" in string else string


def _unescaped(string: bytes) -> bytes:
    """A backslash comes before another, or before two hexadecimal digits. Otherwise it is itself."""
    out, padded = BytesWriter(), string + PADDING
    position: i64 = 0
    while position < len(string):
        character: i64 = padded[position]
        position += 1
        if character == ord("\\"):
            high, low = _hex_digit(padded[position]), _hex_digit(padded[position + 1])
            if high != NONE and low != NONE:
                character = high << 4 | low
                position += 2
            elif padded[position] == ord("\\"):
                position += 1
        out.append(u8(character))
    return out.getvalue()


def _hex_digit(character: i64) -> i64:
    if ord("0") <= character <= ord("9"):
        return character - ord("0")
    return (character | 0x20) - ord("a") + 10 if ord("a") <= character | 0x20 <= ord("f") else i64(NONE)
