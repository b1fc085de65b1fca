"""Look up the row of an intrinsic."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.legalise.intrinsics.signatures import Signature
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes, sse
from bitmill.targets.x86_64.features import FEATURES
from bitmill.targets.x86_64.intrinsics import instructions
from bitmill.targets.x86_64.intrinsics.rows import avx512, scalar, vector

_TEXTS: Final[list[bytes]] = [vector.ROWS, scalar.ROWS, avx512.ROWS]
_BASELINE: Final = FEATURES.resolve(b"", b"")


def _opcode(mnemonic: str) -> i64:
    for names in (vars(instructions), vars(sse), vars(opcodes)):
        if mnemonic in names:
            opcode: i64 = names[mnemonic]
            return opcode
    return NONE


@final
class Row:
    """How the calls of one intrinsic are compiled."""

    def __init__(self, line: bytes) -> None:
        words = line.split()
        self.name: Final = words[0]
        self.signature: Final = Signature(words[1])
        self.features: Final = words[2]
        self.way: Final = words[3]
        self.mnemonic: Final = words[4].decode() if len(words) > 4 and words[4].isupper() else ""
        self.details: Final = words[5:] if self.mnemonic else words[4:]
        self.opcode: Final = _opcode(self.mnemonic)
        self.vex_opcode: Final = _opcode("V" + self.mnemonic)  # if AVX has a different one
        self._choices: Final[list[i64]] = [
            FEATURES.resolve(b"", b"+" + names.replace(b"+", b",+")) & ~_BASELINE
            for names in self.features.split(b"|")
        ]

    def is_allowed(self, features: i64) -> bool:
        """Whether a function with some features may call it."""
        return any(features & wanted == wanted for wanted in self._choices)


_FOUND: Final[dict[bytes, Row]] = {}


def find(name: bytes) -> Row | None:
    """Return the row for a name without `llvm.x86.`, if there is one."""
    row = _FOUND.get(name)
    if row is not None or name.split() != [name]:
        return row
    for text in _TEXTS:
        start = text.find(b"\n" + name + b" ") + 1
        if start:
            row = _FOUND[name] = Row(text[start : text.index(b"\n", start)])
            break
    return row


def all_rows() -> list[Row]:
    """Return the whole table."""
    return [Row(line) for text in _TEXTS for line in text.splitlines() if line]
