"""What input may not exceed. docs/limits.md states the same figures."""

from typing import Final

from bitmill.errors import InvalidInputError

BLOCK_DEPTH: Final = 32
ABBREVIATIONS: Final = 1024  # in force in one block
ABBREVIATION_FIELDS: Final = 256
INTEGER_BITS: Final = 1 << 16
VECTOR_BITS: Final = 1 << 16
TYPE_BYTES: Final = 1 << 56
NESTING: Final = 1024  # of a type or a constant
TEXT_NESTING: Final = 128  # of types, constants and metadata as they are written
CONSTANT_PARTS: Final = 1 << 26  # of one constant, counting a shared part each time it appears
PARAMETERS: Final = 1 << 16
ATTRIBUTE_POSITIONS: Final = 1 << 24  # in all the attribute lists together
FORWARD_VALUES: Final = 1 << 22  # between a use and the definition that follows it
SECTION_BYTES: Final = 1 << 30  # of a packed file's section, and of its literals once decompressed
LISTED_BYTES: Final = (1 << 31) - 1  # of the records that `pack` and `unpack` hold at once
SECTION_SYMBOLS: Final = 1 << 30  # its entries and modelled operands


def exceeded(what: str, limit: int) -> InvalidInputError:
    """Return the error for input that is past a limit."""
    return InvalidInputError(f"{what} is past bitmill's limit of {limit:,}")
