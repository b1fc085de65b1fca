"""Parse LLVM's constraint strings, such as `=&r,=*m,0,ir|m,~{rcx}`."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, printable, unsupported
from bitmill.support.tables import NONE

ANYTHING: Final = b"X"
MOST_OPERANDS: Final = 256

_HINTS: Final = (b"%", b"*", b"?", b"!", b"#")


@final
class Constraint:
    """What one operand may be: any code of whichever alternative is chosen for the whole statement."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        codes = text.lstrip(b"=*&%")
        prefix = text[: len(text) - len(codes)]
        self.is_output = b"=" in prefix
        self.is_indirect = b"*" in prefix  # its argument is the operand's address
        self.is_early = b"&" in prefix
        self.alternatives = [_split_codes(alternative) for alternative in codes.split(b"|")]

    def codes(self, alternative: i64) -> list[bytes]:
        """Return the codes of an alternative. A constraint that lists fewer keeps its last."""
        return self.alternatives[min(alternative, len(self.alternatives) - 1)]


@final
class Constraints:
    """A statement's operands, outputs first, and what it clobbers."""

    def __init__(self, text: bytes) -> None:
        words = text.split(b",") if text else []
        self.clobbers = [word[1:] for word in words if word.startswith(b"~")]
        if len(words) - len(self.clobbers) > MOST_OPERANDS:
            raise unsupported(f"inline assembly with more than {MOST_OPERANDS} operands")
        self.operands = [Constraint(word) for word in words if not word.startswith(b"~")]

    def tie(self, operand: Constraint, alternative: i64) -> i64:
        """Return the position of the output whose place an operand must share, or NONE."""
        for code in operand.codes(alternative):
            if code.isdigit():
                position = small_number(code)
                if operand.is_output or not 0 <= position < len(self.operands):
                    raise _malformed(operand.text)
                if not self.operands[position].is_output:
                    raise _malformed(operand.text)
                return position
        return NONE


def small_number(digits: bytes) -> i64:
    """Return the value of a few decimal digits, or NONE for anything else."""
    return int(digits) if digits.isdigit() and len(digits) < 10 else NONE


def _split_codes(text: bytes) -> list[bytes]:
    codes: list[bytes] = []
    start: i64 = 0
    while start < len(text):
        first = text[start : start + 1]
        end = start + 1
        if first == b"{":
            end = text.find(b"}", start) + 1
        elif first == b"^":  # two letters
            start, end = end, end + 2
        elif first == b"@":  # a count, then as many letters
            start, end = end + 1, end + 1 + small_number(text[end : end + 1])
        elif first.isdigit():
            while text[end : end + 1].isdigit():
                end += 1
        if not start < end <= len(text):
            raise _malformed(text)
        code = text[start:end]
        if code == b"g":
            codes += [b"i", b"m", b"r"]
        elif code not in _HINTS:
            codes.append(code)
        start = end
    return codes


def join_code(code: bytes) -> bytes:
    """Return a code as a constraint string spells it."""
    if len(code) == 1 or code.isdigit() or code.startswith(b"{"):
        return code
    return b"@%d%s" % (len(code), code)


def _malformed(text: bytes) -> InvalidInputError:
    return InvalidInputError(f'the inline assembly constraint "{printable(text[:60])}" is malformed')
