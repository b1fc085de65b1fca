"""Abbreviations: the record layouts that a bitstream defines for itself."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.container import limits
from bitmill.support.bits import bit
from bitmill.support.tables import NO_IDS, NONE, filled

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


# A step is a field made ready for decoding: its width, and above that its `largest_plain`.
STEP_SHIFT: Final = 6
STEP_WIDTH: Final = (1 << STEP_SHIFT) - 1


@final
@mypyc_attr(acyclic=True)
class Abbreviation:
    """Scalar fields, of which the first is the record code, and then perhaps an array or a blob."""

    def __init__(self, fields: vec[i64]) -> None:
        count = len(fields) // 2
        if count > limits.ABBREVIATION_FIELDS:
            raise limits.exceeded("the number of fields in an abbreviation", limits.ABBREVIATION_FIELDS)
        scalars = count
        tail: i64 = LITERAL
        element: i64 = LITERAL
        element_bits: i64 = 0
        if count >= 2 and fields[2 * count - 2] == BLOB:
            scalars, tail = count - 1, BLOB
        elif count >= 3 and fields[2 * count - 4] == ARRAY:
            scalars, tail, element = count - 2, ARRAY, fields[2 * count - 2]
            element_bits = i64(CHAR6_BITS) if element == CHAR6 else fields[2 * count - 1]
        usable = _is_sound(fields, scalars, tail)
        self.fields: Final = fields  # the encoding of each, then its width or literal value
        self.scalars: Final = scalars
        self.tail: Final = tail  # ARRAY or BLOB, if there is one
        self.element: Final = element  # the encoding of the array's
        self.element_bits: Final = element_bits
        self.usable: Final = usable  # Zig defines one that is not
        self.code: Final = fields[1] if usable and fields[0] == LITERAL else i64(NONE)
        self.steps: Final = _steps(fields, scalars) if usable else NO_IDS  # of the scalars after the code
        self.is_text: Final = scalars == 1 and (element == FIXED or element == CHAR6) and element_bits <= 8


def largest_plain(encoding: i64, width: i64) -> i64:
    """Return the largest of a field's bit patterns that simply is its value, or NONE."""
    if encoding == FIXED:
        return bit(width) - 1
    return (bit(width) - 1) >> 1 if encoding == VBR else i64(NONE)


def _steps(fields: vec[i64], scalars: i64) -> vec[i64]:
    steps = filled(NONE << STEP_SHIFT, scalars - 1)
    for index in range(1, scalars):
        encoding, width = fields[2 * index], fields[2 * index + 1]
        if encoding == FIXED or encoding == VBR:
            steps[index - 1] = largest_plain(encoding, width) << STEP_SHIFT | width
    return steps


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
