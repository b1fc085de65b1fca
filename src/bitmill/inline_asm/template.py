"""Parse the `$` escapes of an inline assembly template.

add$(l$|$) ${1:k}, $0 # why   ->   "addl ", operand 1 as "k", ", ", operand 0
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, printable
from bitmill.inline_asm.constraints import small_number
from bitmill.inline_asm.dialect import Dialect
from bitmill.inline_asm.text import enter_section, statements
from bitmill.ir.constants import InlineAssembly
from bitmill.support.tables import NONE

UNIQUE_NUMBER: Final = -2  # in place of an operand's position

_MARK: Final = b"\0"  # stands on both sides of a reference while comments are removed
_MODIFIER: Final = b"."  # a colon would make a reference look like a label
_SPECIALS: Final = {b":comment": b"//", b":private": b".L", b":uid": _MARK + _MARK}


@final
class Template:
    """A template as texts that alternate with references to operands."""

    def __init__(self, source: InlineAssembly, dialect: Dialect, function: i64, operand_count: i64) -> None:
        if _MARK in source.template:
            raise InvalidInputError("an inline assembly template holds a zero byte")
        marked = _mark_references(source.template, source.intel_syntax, operand_count)
        self.statements = statements(marked, dialect, enter_section(function))
        pieces = b"\n".join(self.statements).split(_MARK)
        if len(pieces) % 2 == 0:
            raise _malformed(source.template)
        self.texts = pieces[0::2]
        references = [piece.partition(_MODIFIER) for piece in pieces[1::2]]
        self.positions = [small_number(word[0]) if word[0] else UNIQUE_NUMBER for word in references]
        self.modifiers = [word[2] for word in references]

    def spelling(self) -> bytes:
        """Return the template on one line, for people."""
        references = [
            b"${:uid}" if position == UNIQUE_NUMBER else b"$%d" % position for position in self.positions
        ]
        pieces = [text + reference for text, reference in zip(self.texts, [*references, b""], strict=True)]
        return b"".join(pieces).replace(b"\n", b"; ")

    def mentions(self, words: list[bytes]) -> bool:
        """Whether any of some lower-case words occurs, even within another."""
        text = b" ".join(self.texts).lower()
        return any(word in text for word in words)


def _mark_references(template: bytes, intel: bool, operand_count: i64) -> bytes:
    """Of `$(a$|b$)`, keep `a`, or `b` in Intel's syntax."""
    kept: list[bytes] = []
    variant: i64 = NONE
    start: i64 = 0
    while start < len(template):
        end = _end_of_token(template, start)
        token = template[start:end]
        start = end
        if token == b"$(":
            variant = 0
        elif token == b"$|" and variant != NONE:
            variant += 1
        elif token == b"$)" and variant != NONE:
            variant = NONE
        elif variant == NONE or variant == (1 if intel else 0):
            kept.append(_escape(token, intel, operand_count) if token.startswith(b"$") else token)
    return b"".join(kept)


def replace_references(template: bytes, texts: dict[int, bytes]) -> bytes:
    """Put a text in place of each reference to some operands, whatever its modifier."""
    kept: list[bytes] = []
    start: i64 = 0
    while start < len(template):
        end = _end_of_token(template, start)
        token = template[start:end]
        start = end
        position = (
            small_number(token[1:].strip(b"{}").partition(b":")[0]) if token.startswith(b"$") else i64(NONE)
        )
        kept.append(texts.get(position, token))
    return b"".join(kept)


def _end_of_token(template: bytes, start: i64) -> i64:
    if template[start : start + 1] != b"$":
        end = template.find(b"$", start)
        return len(template) if end < 0 else end
    if template[start + 1 : start + 2] == b"{":
        end = template.find(b"}", start)
        return len(template) if end < 0 else end + 1
    end = start + 1
    while template[end : end + 1].isdigit():
        end += 1
    return max(end, start + 2)


def _escape(token: bytes, intel: bool, operand_count: i64) -> bytes:
    if token == b"$$":
        return b"" if intel else b"$"
    if token in (b"$|", b"$)"):
        return b"|" if token == b"$|" else b"}"
    reference = token[2:-1] if token.startswith(b"${") and token.endswith(b"}") else token[1:]
    if reference in _SPECIALS:
        return _SPECIALS[reference]
    number, _, modifier = reference.partition(b":")
    if not 0 <= small_number(number) < operand_count or (modifier and not modifier.isalpha()):
        raise _malformed(token)
    return _MARK + number + _MODIFIER + modifier + _MARK


def _malformed(text: bytes) -> InvalidInputError:
    return InvalidInputError(f'"{printable(text[:60])}" in an inline assembly template names no operand')
