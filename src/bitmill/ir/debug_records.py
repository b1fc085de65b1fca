"""What a body says of its source: where each instruction is, and what its variables hold.

None of it is an instruction or counts as a use, so it cannot change the code.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NO_IDS, NONE, Stack

# A location is a row of `Function.locations`. Each instruction that has one has its own, in the order as read.
LINE: Final = 0
COLUMN: Final = 1
SCOPE: Final = 2  # a node
INLINED_AT: Final = 3  # a LOCATION node, or NONE
LOCATION_FIELDS: Final = 4

# What a record says of its variable.
VALUE: Final = 0  # from here on, it has this value
DECLARE: Final = 1  # throughout its scope, it is at this address
ASSIGN: Final = 2  # as VALUE, and it is also at an address if the linked store is still made
LABEL: Final = 3  # it is a label, and is here
MEMORY: Final = 4  # from here on, it is at this address
PROMOTED: Final = 5  # from here on, this value is what its address would have held


@final
@mypyc_attr(acyclic=True)
class DebugRecord:
    """A debug record, or a call of one of the intrinsics that came before those. Most fields are nodes."""

    def __init__(self) -> None:
        self.kind: i64 = VALUE
        self.block: i64 = NONE
        self.position: i64 = NONE  # it precedes the instructions whose `location` is this or later
        self.variable: i64 = NONE
        self.inlined_at: i64 = NONE
        self.expression: i64 = NONE
        self.operands: i64 = NONE  # a VALUE or an ARGUMENT_LIST. If it is NONE, the next is its one operand
        self.value: i64 = NONE  # an id
        # Of an ASSIGN.
        self.assignment: i64 = NONE
        self.address: i64 = NONE
        self.address_expression: i64 = NONE


@final
class DebugRecords:
    """One function's are `items[:count]`, in the order as read."""

    def __init__(self) -> None:
        self.items = vec[DebugRecord]()
        self.count: i64 = 0
        self.ids = NO_IDS  # of the function's own values, by value number less the module's count
        self.arguments: Final = Stack()  # the nodes that calls take, in order
        self.stores: Final = Stack()  # pairs of an instruction and the ASSIGNMENT that is attached to it

    def reset(self) -> None:
        """Start on another function."""
        self.count = self.arguments.size = self.stores.size = 0

    def add(self, kind: i64, block: i64, position: i64, variable: i64, inlined_at: i64) -> DebugRecord:
        """Return a new record without operands."""
        if self.count == len(self.items):
            self.items = append(self.items, DebugRecord())
        record = self.items[self.count]
        self.count += 1
        record.kind, record.block, record.position = kind, block, position
        record.variable, record.inlined_at = variable, inlined_at
        record.expression = record.operands = record.value = NONE
        return record
