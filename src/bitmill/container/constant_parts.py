"""Which operands of a constant's record are other values."""

from typing import Final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.attribute_codes import range_words
from bitmill.container.records import Records
from bitmill.errors import InvalidInputError, unsupported

# For the records of fixed length: the operands that are value numbers, and the one that is a detail.
SHAPES: Final[dict[int, tuple[list[int], int]]] = {
    codes.CONSTANT_BINARY: ([1, 2], 0),
    codes.CONSTANT_CAST: ([2], 0),
    codes.CONSTANT_UNARY: ([1], 0),
    codes.CONSTANT_COMPARE: ([1, 2], 3),
    codes.CONSTANT_SELECT: ([0, 1, 2], 0),
    codes.CONSTANT_EXTRACT_ELEMENT: ([1, 3], 0),
    codes.CONSTANT_INSERT_ELEMENT: ([0, 1, 3], 0),
    codes.CONSTANT_SHUFFLE: ([0, 1, 2], 0),
    codes.CONSTANT_RESIZING_SHUFFLE: ([1, 2, 3], 0),
    codes.CONSTANT_BLOCK_ADDRESS: ([1], 2),
    codes.CONSTANT_LOCAL_EQUIVALENT: ([1], 0),
    codes.CONSTANT_NO_CFI: ([1], 0),
}
_LITERALS: Final = (
    codes.CONSTANT_NULL,
    codes.CONSTANT_UNDEF,
    codes.CONSTANT_POISON,
    codes.CONSTANT_INTEGER,
    codes.CONSTANT_WIDE_INTEGER,
    codes.CONSTANT_FLOAT,
    codes.CONSTANT_STRING,
    codes.CONSTANT_C_STRING,
    codes.CONSTANT_DATA,
    codes.CONSTANT_ASSEMBLY,
    codes.CONSTANT_OLD_ASSEMBLY,
    codes.CONSTANT_OLDER_ASSEMBLY,
)


def part_positions(records: Records, code: i64) -> list[int]:
    """Return the positions of the value numbers in a constant's record."""
    if code in _LITERALS:
        return []
    if code == codes.CONSTANT_AGGREGATE:
        return list(range(records.count))
    return (
        SHAPES[code][0] if code in SHAPES else list(range(gep_operands(records, code) + 1, records.count, 2))
    )


def gep_operands(records: Records, code: i64) -> i64:
    """Return where the pairs of a type and a value start, in any of the five forms of the record."""
    if code == codes.CONSTANT_OLD_GEP or code == codes.CONSTANT_OLD_INBOUNDS_GEP:
        if records.count & 1 == 0:
            raise InvalidInputError("a constant getelementptr has no source type")
        return 1
    if code == codes.CONSTANT_GEP or code == codes.CONSTANT_OLD_RANGED_GEP:
        return 2
    if code == codes.CONSTANT_RANGED_GEP:
        return i64(5) if records.at(2) <= 64 else 4 + range_words(records.at(3))
    raise unsupported(f"a constant with code {code}, from another version of LLVM,")
