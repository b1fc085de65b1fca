"""Follow the numbering of types and values through records, without building IR.

Nothing here fails: on records that it does not understand it merely miscounts. The packed format predicts
from these counts, so any change to them needs a new format version.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.records import Records
from bitmill.support.tables import NONE

_MASKED_PARAMETERS: Final = 62
_GLOBAL_TYPE: Final = 2
_IS_DECLARATION: Final = 4
_FLOAT_BYTES: Final = {
    codes.TYPE_HALF: 2,
    codes.TYPE_BFLOAT: 2,
    codes.TYPE_FLOAT: 4,
    codes.TYPE_DOUBLE: 8,
    codes.TYPE_X86_FP80: 10,
    codes.TYPE_FP128: 16,
}
_EFFECTS: Final[i64] = 1 << codes.STORE | 1 << codes.ATOMIC_STORE | 1 << codes.FENCE


@final
class Numbering:
    """What one module's header says about its types and values."""

    def __init__(self) -> None:
        self.value_count: i64 = 0
        self.global_types = vec[i64]()
        self.bodies = vec[i64]()  # the value numbers of the functions that have one
        self._kinds = vec[i64]()  # the record code of each type
        self._widths = vec[i64]()
        self._starts = vec[i64]([0])  # of each function type's result and parameters
        self._members = vec[i64]()
        self._metadata_masks = vec[i64]()

    def note(self, block: i64, code: i64, records: Records) -> None:
        """Take in a record from outside the bodies."""
        if block == codes.TYPE_BLOCK and code != codes.TYPE_COUNT and code != codes.TYPE_NAME:
            self._add_type(code, records)
        elif block == codes.CONSTANTS_BLOCK and code != codes.CONSTANT_SET_TYPE:
            self.value_count += 1
        elif block == codes.MODULE_BLOCK and is_global(code):
            if code == codes.MODULE_FUNCTION and records.optional(_IS_DECLARATION) == 0:
                self.bodies = append(self.bodies, len(self.global_types))
            self.global_types = append(self.global_types, records.optional(_GLOBAL_TYPE))
            self.value_count += 1

    def width(self, type: i64) -> i64:
        """Return the bytes in a number of a type, or in one element of it; or 0."""
        return self._widths[type] if 0 <= type < len(self._widths) else i64(0)

    def member(self, type: i64, position: i64) -> i64:
        """Return a function type's result, at position 0, or a parameter; or NONE."""
        return (
            self._members[self._starts[type] + position] if position < self.member_count(type) else i64(NONE)
        )

    def member_count(self, type: i64) -> i64:
        """Return one more than the number of a function type's parameters, and 0 for other types."""
        return self._starts[type + 1] - self._starts[type] if 0 <= type < len(self._kinds) else i64(0)

    def metadata_mask(self, type: i64) -> i64:
        """Return a bit for each parameter of a function type that is metadata."""
        return self._metadata_masks[type] if 0 <= type < len(self._kinds) else i64(0)

    def signature(self, body: i64) -> i64:
        """Return the type of the function that has the nth body, or NONE."""
        return self.global_types[self.bodies[body]] if 0 <= body < len(self.bodies) else i64(NONE)

    def defines_value(self, code: i64, records: Records) -> bool:
        """Whether an instruction has a result."""
        if code == codes.CALL or code == codes.INVOKE or code == codes.CALL_BRANCH:
            result = self.member(records.optional(signature_position(code, records)), 0)
            return self.kind(result) != codes.TYPE_VOID
        return (
            code > codes.CALL_BRANCH
            or code == codes.CATCH_SWITCH
            or (codes.TERMINATORS | _EFFECTS) >> code & 1 == 0
        )

    def kind(self, type: i64) -> i64:
        """Return the code of a type's record, or NONE."""
        return self._kinds[type] if 0 <= type < len(self._kinds) else i64(NONE)

    def _add_type(self, code: i64, records: Records) -> None:
        width: i64 = _FLOAT_BYTES.get(code, 0)
        mask: i64 = 0
        if code == codes.TYPE_INTEGER and records.optional(0) in (8, 16, 32, 64):
            width = records.at(0) >> 3
        elif code == codes.TYPE_ARRAY or code == codes.TYPE_VECTOR:
            width = self.width(records.optional(1))
        elif code == codes.TYPE_FUNCTION:
            for index in range(1, records.count):
                self._members = append(self._members, records.operands[index])
                is_metadata = self.kind(records.operands[index]) == codes.TYPE_METADATA
                if is_metadata and 0 <= index - 2 < _MASKED_PARAMETERS:
                    mask |= 1 << (index - 2)
        self._kinds = append(self._kinds, code)
        self._widths = append(self._widths, width)
        self._starts = append(self._starts, len(self._members))
        self._metadata_masks = append(self._metadata_masks, mask)


def is_global(code: i64) -> bool:
    """Whether a record of the module block defines a value."""
    return code in (codes.MODULE_VARIABLE, codes.MODULE_FUNCTION, codes.MODULE_ALIAS, codes.MODULE_IFUNC)


def signature_position(code: i64, records: Records) -> i64:
    """Return which operand of a call is its function type. The callee and the arguments follow."""
    if code == codes.CALL:
        return 2 + i64(records.optional(1) & codes.CALL_HAS_FLAGS != 0)
    return i64(4) if code == codes.INVOKE else 4 + (records.optional(3) & codes.VALUE_NUMBER_MASK)
