"""Where an instruction comes from, in terms that a person reads."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import debug_nodes as di
from bitmill.ir import debug_records as row
from bitmill.ir.function import Function
from bitmill.ir.metadata import Metadata
from bitmill.support.tables import NONE


@final
class SourceLocation:
    """A place in one function's source. Line 0 stands for code that belongs to no line."""

    def __init__(self, nodes: Metadata, line: i64, column: i64, scope: i64) -> None:
        file = di.file_of(nodes, scope)
        self.directory: Final = nodes.string(file, di.FILE_DIRECTORY)
        self.file: Final = nodes.string(file, di.FILE_NAME)
        self.line: Final = line
        self.column: Final = column
        self.scope: Final = scope
        self.subprogram: Final = di.subprogram_of(nodes, scope)


def inlining_chain(function: Function, location: i64) -> list[SourceLocation]:
    """Return an instruction's location, and then those of the calls that it was inlined at, outwards."""
    if location == NONE:
        return []
    nodes, rows = function.metadata, function.locations
    line, column, scope = rows[location + row.LINE], rows[location + row.COLUMN], rows[location + row.SCOPE]
    chain = [SourceLocation(nodes, line, column, scope)]
    call = rows[location + row.INLINED_AT]
    while call != NONE:
        if nodes.kind(call) != di.LOCATION or len(chain) > nodes.end:
            raise di.malformed("an inlined call is in no function")
        line, column = nodes.field(call, di.LOCATION_LINE), nodes.field(call, di.LOCATION_COLUMN)
        chain.append(SourceLocation(nodes, line, column, nodes.field(call, di.LOCATION_SCOPE)))
        call = nodes.reference(call, di.LOCATION_INLINED_AT)
    return chain
