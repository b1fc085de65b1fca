"""List the rows of a function's line table.

A row is a *statement*, where a debugger stops, if control may reach it from another line. The prologue ends at the
first instruction that has a line, so wherever a shrink-wrapped frame is set up later, that code has its block's line.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.debug.description import COLUMN_SHIFT, DISCRIMINATOR_SHIFT, ENDS_PROLOGUE, IS_STATEMENT
from bitmill.codegen.debug.points import ENTERED, INCIDENTAL, Points
from bitmill.ir import debug_nodes as di
from bitmill.ir.debug_records import COLUMN, LINE, SCOPE
from bitmill.ir.function import Function
from bitmill.ir.metadata import Metadata
from bitmill.support.tables import NONE, Stack

_LINE_MASK: Final = 0x7FFFFFFF


def list_rows(function: Function, points: Points, rows: Stack) -> None:
    """Fill in the rows from the steps."""
    nodes, fields, offsets = function.metadata, function.locations.items, points.step_offsets.items
    scope = function.subprogram
    file = di.file_of(nodes, scope)
    stated = nodes.field(scope, di.SUBPROGRAM_SCOPE_LINE) or nodes.field(scope, di.SUBPROGRAM_LINE)
    stated &= _LINE_MASK
    rows.clear()
    rows.push_pair(0, file)
    rows.push_pair(stated, IS_STATEMENT)
    discriminator: i64 = 0
    due: i64 = IS_STATEMENT | ENDS_PROLOGUE  # the flags that wait for a row with a line
    previous: i64 = NONE
    for step in range(points.step_points.size):
        point = points.step_points[step]
        location = points.locations[point]
        if points.runs[points.step_runs[step]] == step and _is_entered(points, point):
            due |= IS_STATEMENT
        if location == NONE or offsets[step] == offsets[step + 1] or (location == previous and not due):
            continue
        previous = location
        if fields[location + SCOPE] != scope:
            scope = fields[location + SCOPE]
            file, discriminator = di.file_of(nodes, scope), _discriminator(nodes, scope)
        line = fields[location + LINE] & _LINE_MASK
        column = fields[location + COLUMN] << COLUMN_SHIFT
        if line and points.roles[point] != INCIDENTAL:
            column |= due | i64(line != stated or file != rows[rows.size - 3])
            stated, due = line, 0
        elif line:
            previous = NONE
        _add_row(rows, offsets[step], file, line | discriminator if line else i64(0), column)


def _is_entered(points: Points, point: i64) -> bool:
    region = points.regions[point]
    return region != NONE and points.roles[points.starts[region]] == ENTERED


def _discriminator(nodes: Metadata, scope: i64) -> i64:
    if nodes.kind(scope) != di.BLOCK_FILE:
        return 0
    return (nodes.field(scope, di.BLOCK_DISCRIMINATOR) & _LINE_MASK) << DISCRIMINATOR_SHIFT


def _add_row(rows: Stack, offset: i64, file: i64, line: i64, column: i64) -> None:
    last = rows.size - 4
    is_repeated = rows[last + 1] == file and rows[last + 2] == line
    if column & IS_STATEMENT or not is_repeated or (line and (rows[last + 3] ^ column) >> COLUMN_SHIFT):
        rows.push_pair(offset, file)
        rows.push_pair(line, column)
