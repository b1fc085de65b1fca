"""A compiled function: flat data that names no address, ready to cross a pipe or enter a file.

It is a list of *fragments*. All that refers to a place in one is a *mark*: an offset, a kind, a target and an
addend. So moving code is one routine, whatever the marks stand for.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NO_IDS, NONE

# What a fragment holds.
CODE: Final = 0
CONSTANTS: Final = 1  # read-only: literals and jump tables
EXCEPTION_TABLE: Final = 2  # the LSDA
UNWIND: Final = 3  # the call frame instructions of the function's FDE
PREFIX: Final = 4  # lies just before the code
PATCH_SITE: Final = 32  # the distance from the entry to the no-operations that a tool may patch, in decimal
# There may be several of these.
RUNTIME_NAME: Final = 5  # a symbol that the function names itself, such as `memcpy`
ASSEMBLY: Final = 6  # text for a GAP. Until that is filled, the code's marks are provisional
WARNING: Final = 7
# For debug information; see `debug/description.py`. Their `marks` are tables of their own kinds.
DEBUG_TABLE: Final = 8
DEBUG_TEXT: Final = 9
DEBUG_MOVES: Final = 10  # pairs: where a run of code between gaps started, and where the assembler put it

# A mark's kind is the number of a relocation in the target's psABI, or one of these.
DISTANCE: Final = -1  # a relocation of 32 bits: from the field to the target
DISTANCE_TO_POINTER: Final = -2  # the same, to a cell that holds the target's address
LABEL: Final = -3  # the target is defined here
RULE: Final = -4  # a call frame instruction; see `unwind.py`
CALL_SITE: Final = -5  # an invoke returns here. The target is its landing pad, and the addend its action
GAP: Final = -6  # room for the n-th ASSEMBLY, where n is the target. The addend is its size
BRANCHES: Final = -7  # the code branches within itself here, for as many bytes as the addend says
TYPES_END: Final = -8  # in an exception table that has yet to get its call sites

MARK_FIELDS: Final = 4
KIND_FIELD: Final = 1
TARGET_FIELD: Final = 2
ADDEND_FIELD: Final = 3

# A mark's target is an index in `Module.globals`, a label, or one of these.
OWN_CODE: Final = -2
OWN_CONSTANTS: Final = -3
FIRST_RUNTIME_NAME: Final = -4  # the n-th RUNTIME_NAME is FIRST_RUNTIME_NAME - n
FIRST_LABEL: Final = -(1 << 32)
BLOCK_NAME: Final = b"\0block "  # with a function's index and a block, the runtime name of another's block


def is_relocation(kind: i64) -> bool:
    """Whether a mark is a field for the linker to fill."""
    return kind >= DISTANCE_TO_POINTER


def block_label(block: i64) -> i64:
    """Return the label of a block's code."""
    return FIRST_LABEL - 2 * block


def address_label(block: i64) -> i64:
    """Return the label that a `blockaddress` of an IR block stands for: where a computed jump enters it."""
    return FIRST_LABEL - 2 * block - 1


def addressed_block(label: i64) -> i64:
    """Return the IR block of an `address_label`, or NONE for any other label."""
    return (FIRST_LABEL - label) >> 1 if label & 1 else i64(NONE)


def move_marks(marks: vec[i64], first: i64, end: i64, distance: i64) -> None:
    """Move a stretch of marks along with their code."""
    while first < end:
        marks[first] += distance
        first += MARK_FIELDS


@final
@mypyc_attr(acyclic=True)
class Fragment:
    """Bytes bound for one place."""

    def __init__(self, kind: i64, data: bytes, alignment: i64 = 1, marks: vec[i64] = NO_IDS) -> None:
        self.kind: Final = kind
        self.data = data
        self.alignment = alignment
        self.marks = marks


@final
@mypyc_attr(acyclic=True)
class CompiledFunction:
    """All that one function contributes to the output."""

    def __init__(self, symbol: i64, fragments: list[Fragment]) -> None:
        self.symbol: Final = symbol  # its index in `Module.globals`
        self.fragments: Final = fragments  # the code first

    @property
    def code(self) -> Fragment:
        """The CODE."""
        return self.fragments[0]

    def find(self, kind: i64) -> Fragment | None:
        """Return the first fragment of a kind."""
        for fragment in self.fragments:
            if fragment.kind == kind:
                return fragment
        return None

    def texts(self, kind: i64) -> list[bytes]:
        """Return the bytes of each fragment of a kind."""
        return [fragment.data for fragment in self.fragments if fragment.kind == kind]
