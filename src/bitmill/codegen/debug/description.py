"""What a function's compiler tells the writer of DWARF: flat tables, keyed by metadata numbers and code offsets."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.emit.compiled import DEBUG_MOVES, DEBUG_TABLE, DEBUG_TEXT, CompiledFunction, Fragment
from bitmill.ir.metadata import Metadata
from bitmill.support.tables import NO_IDS, Stack

# A row of the line table is an offset, a FILE, a line with the discriminator above it, and a column above flags.
ROW_FIELDS: Final = 4
DISCRIMINATOR_SHIFT: Final = 32
COLUMN_SHIFT: Final = 2
IS_STATEMENT: Final = 1
ENDS_PROLOGUE: Final = 2

# A range is two offsets, and two more in the expressions: where a variable is while the code is in that range.
RANGE_FIELDS: Final = 4

# An item is a kind, the item that it is inside, a node, a detail, and a stretch of the ranges. Parents come first.
# Items may have the same stretch.
ITEM_FIELDS: Final = 6
FUNCTION: Final = 0  # the first, and no other
BLOCK: Final = 1
INLINED_CALL: Final = 2  # the node is the callee, and the detail the call's LOCATION
VARIABLE: Final = 3  # the detail is 1 if its one range stands for all of its scope
LABEL: Final = 4  # where its range starts, if it has one
# Its range is the instruction. In place of a node, the global. The detail is 1 for a tail call.
CALL: Final = 5
# Of a CALL, in the register that the detail names. Its range's expression gives the value.
ARGUMENT: Final = 6


@final
class Description:
    """One function's, as it is taken from a `CompiledFunction`."""

    def __init__(self, function: CompiledFunction) -> None:
        tables = [fragment for fragment in function.fragments if fragment.kind == DEBUG_TABLE]
        self.symbol: Final = function.symbol
        self.size: Final[i64] = len(function.code.data)
        self.rows: Final = tables[0].marks
        self.items: Final = tables[1].marks
        self.ranges: Final = tables[2].marks
        self.expressions: Final = tables[2].data
        # Pairs of a place in the expressions, and the global whose address goes there.
        self.addresses: Final = tables[5].marks if len(tables) > 5 else NO_IDS
        self._starts: Final = tables[3].marks
        self._pool: Final = tables[4].marks
        self._blobs: Final = function.texts(DEBUG_TEXT)
        if (moves := function.find(DEBUG_MOVES)) is not None:
            _move(self.rows, ROW_FIELDS, 0, moves.marks)
            _move(self.ranges, RANGE_FIELDS, 0, moves.marks)
            _move(self.ranges, RANGE_FIELDS, 1, moves.marks)

    @property
    def subprogram(self) -> i64:
        """The function's node."""
        return self.items[2]

    def first_address(self, start: i64) -> i64:
        """Return the index in `addresses` of the first from some place in the expressions on."""
        low: i64 = 0
        high: i64 = len(self.addresses) >> 1
        while low < high:
            middle = (low + high) >> 1
            if self.addresses[2 * middle] < start:
                low = middle + 1
            else:
                high = middle
        return 2 * low

    def install(self, nodes: Metadata, module: Metadata) -> None:
        """Make a table the function's metadata."""
        nodes.extend(module)
        _lend(nodes.starts, self._starts)
        _lend(nodes.pool, self._pool)
        nodes.end += len(self._starts)
        nodes.blobs.extend(self._blobs)


def attach(
    function: CompiledFunction,
    rows: Stack,
    items: Stack,
    ranges: Stack,
    expressions: bytes,
    addresses: Stack,
    nodes: Metadata,
) -> None:
    """Give a function its description."""
    fragments = function.fragments
    fragments.append(Fragment(DEBUG_TABLE, b"", 1, rows.copy()))
    fragments.append(Fragment(DEBUG_TABLE, b"", 1, items.copy()))
    fragments.append(Fragment(DEBUG_TABLE, expressions, 1, ranges.copy()))
    fragments.append(Fragment(DEBUG_TABLE, b"", 1, nodes.starts.copy()))
    fragments.append(Fragment(DEBUG_TABLE, b"", 1, nodes.pool.copy()))
    if addresses.size:
        fragments.append(Fragment(DEBUG_TABLE, b"", 1, addresses.copy()))
    for blob in nodes.blobs:
        fragments.append(Fragment(DEBUG_TEXT, blob, 1, NO_IDS))


def _lend(stack: Stack, table: vec[i64]) -> None:
    stack.items, stack.size = table, len(table)


def _move(table: vec[i64], stride: i64, field: i64, moves: vec[i64]) -> None:
    """Move offsets as the assembler moved the runs of code that they are in. One within a gap stays within it."""
    for index in range(len(table) // stride):
        offset = table[stride * index + field]
        low: i64 = 0
        high: i64 = len(moves) >> 1
        while high - low > 1:
            middle = (low + high) >> 1
            if moves[2 * middle] <= offset:
                low = middle
            else:
                high = middle
        offset += moves[2 * low + 1] - moves[2 * low]
        table[stride * index + field] = min(offset, moves[2 * high + 1]) if 2 * high < len(moves) else offset
