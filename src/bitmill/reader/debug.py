"""Read the source locations and debug records of a body. Both follow the instruction that they belong to."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.records import Records
from bitmill.ir import debug_nodes as di
from bitmill.ir import debug_records, metadata
from bitmill.ir.debug_records import LOCATION_FIELDS, DebugRecord, DebugRecords
from bitmill.ir.function import Function
from bitmill.ir.values import Value
from bitmill.reader.operands import Operands
from bitmill.support.tables import NONE

_NODE_MASK: Final = 0xFFFFFFFF


@final
class DebugReader:
    """The part of the body decoder that only a module with debug information needs."""

    def __init__(self, operands: Operands) -> None:
        self._operands: Final = operands
        self._records = DebugRecords()

    def begin(self, function: Function) -> None:
        """Start on a function."""
        self._records = function.records = function.records or DebugRecords()
        self._records.reset()

    def finish(self) -> None:
        """Note which values the records' operands stand for, now that all are defined."""
        self._records.ids = self._operands.own_ids()

    def read(self, records: Records, code: i64, latest: i64) -> None:
        """Read a record of the function block that is no instruction. `latest` is the instruction before it."""
        if latest == NONE:
            return
        function = self._operands.function
        if code == codes.LOCATION or code == codes.SAME_LOCATION:
            _locate(function, function.values[latest], records, code == codes.LOCATION)
        elif code >= codes.DEBUG_VALUE and code != codes.DEBUG_DECLARE_VALUE:
            self._read_operands(self._add(function, function.values[latest], records), records, code)

    def _add(self, function: Function, instruction: Value, records: Records) -> DebugRecord:
        """Each starts with [location, variable]."""
        position = function.locations.size if instruction.location == NONE else instruction.location
        inlined_at = function.metadata.reference(records.at(0), di.LOCATION_INLINED_AT)
        variable = records.at(1) & _NODE_MASK
        return self._records.add(debug_records.VALUE, instruction.block, position, variable, inlined_at)

    def _read_operands(self, record: DebugRecord, records: Records, code: i64) -> None:
        """[..., expression, operands], and for an assignment [..., its node, an expression, the address]"""
        if code == codes.DEBUG_LABEL:
            record.kind = debug_records.LABEL
            return
        record.expression = records.at(2) & _NODE_MASK
        if code == codes.DEBUG_SIMPLE_VALUE:
            self._take_value(record)
            return
        record.operands = records.at(3) & _NODE_MASK
        if code == codes.DEBUG_DECLARE:
            record.kind = debug_records.DECLARE
        elif code == codes.DEBUG_ASSIGN:
            record.kind, record.assignment = debug_records.ASSIGN, records.at(4) & _NODE_MASK
            record.address_expression, record.address = records.at(5) & _NODE_MASK, records.at(6) & _NODE_MASK

    def _take_value(self, record: DebugRecord) -> None:
        """A constant gets a node, since it must not be entered among the function's values."""
        operands, nodes = self._operands, self._operands.function.metadata
        operands.index = 3
        number = operands.take_number()
        if number >= nodes.constant_count:
            record.value = operands.id_of(number)
        else:
            record.operands = nodes.end
            nodes.add(metadata.VALUE, 1)
            nodes.pool.push(number)


def _locate(function: Function, instruction: Value, records: Records, is_new: bool) -> None:
    """[line, column, scope, inlined at, ...]"""
    rows = function.locations
    if is_new:
        rows.push_pair(records.at(0) & _NODE_MASK, records.at(1) & _NODE_MASK)
        rows.push_pair((records.at(2) & _NODE_MASK) - 1, (records.at(3) & _NODE_MASK) - 1)
    elif rows.size:
        previous = rows.size - LOCATION_FIELDS
        rows.push_pair(rows[previous], rows[previous + 1])
        rows.push_pair(rows[previous + 2], rows[previous + 3])
    else:
        return
    instruction.location = rows.size - LOCATION_FIELDS
