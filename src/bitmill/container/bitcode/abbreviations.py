"""Abbreviations: the record layouts that a bitstream defines for itself."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.container import limits

# The abbreviation ids that every block has.
END_ID: Final = 0
ENTER_ID: Final = 1
DEFINE_ID: Final = 2
UNABBREVIATED_ID: Final = 3
FIRST_DEFINED_ID: Final = 4

# How a field is encoded. All but LITERAL are numbered as in the bitstream.
LITERAL: Final = 0
FIXED: Final = 1
VBR: Final = 2
ARRAY: Final = 3
CHAR6: Final = 4
BLOB: Final = 5

# The widths of the bitstream's own fields.
TOP_LEVEL_WIDTH: Final = 2
BLOCK_ID_VBR: Final = 8
ID_WIDTH_VBR: Final = 4
FIELD_COUNT_VBR: Final = 5
LITERAL_VBR: Final = 8
ENCODING_BITS: Final = 3
FIELD_WIDTH_VBR: Final = 5
OPERAND_VBR: Final = 6
CHAR6_BITS: Final = 6
WORD_BITS: Final = 32

CHAR6_ALPHABET: Final = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"


@final
@mypyc_attr(acyclic=True)
class Abbreviation:
    """Scalar fields, of which the first is the record code, and then perhaps an array or a blob."""

    def __init__(self, fields: vec[i64]) -> None:
        self.fields = fields  # the encoding of each, then its width or literal value
        count = len(fields) // 2
        if count > limits.ABBREVIATION_FIELDS:
            raise limits.exceeded("the number of fields in an abbreviation", limits.ABBREVIATION_FIELDS)
        self.scalars: i64 = count
        self.tail: i64 = LITERAL  # ARRAY or BLOB, if there is one
        if count >= 2 and fields[2 * count - 2] == BLOB:
            self.scalars, self.tail = count - 1, BLOB
        elif count >= 3 and fields[2 * count - 4] == ARRAY:
            self.scalars, self.tail = count - 2, ARRAY
        self.usable = _is_sound(fields, self.scalars, self.tail)  # Zig defines one that is not


def _is_sound(fields: vec[i64], scalars: i64, tail: i64) -> bool:
    for index in range(scalars):
        if not _is_scalar(fields[2 * index], fields[2 * index + 1]):
            return False
    if tail != ARRAY:
        return scalars > 0
    encoding, width = fields[len(fields) - 2], fields[len(fields) - 1]
    return encoding == CHAR6 or (encoding != LITERAL and width > 0 and _is_scalar(encoding, width))


def _is_scalar(encoding: i64, width: i64) -> bool:
    if encoding == FIXED or encoding == VBR:
        return 0 <= width <= WORD_BITS and (encoding == FIXED or width != 1)
    return encoding == LITERAL or encoding == CHAR6


def with_another(abbreviations: list[Abbreviation], another: Abbreviation) -> list[Abbreviation]:
    """Return a longer list, since blocks share the lists that they start with."""
    if len(abbreviations) >= limits.ABBREVIATIONS:
        raise limits.exceeded("the number of abbreviations in a block", limits.ABBREVIATIONS)
    return [*abbreviations, another]
