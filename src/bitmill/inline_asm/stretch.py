"""Finish a sketched function: move its code, and all that refers to places in it, round the assembled gaps."""

from bisect import bisect_right
from typing import final

from mypy_extensions import i64

from bitmill.codegen.compiled import OWN_CODE, RELOCATION_FIELDS, CompiledFunction, Sketch
from bitmill.codegen.emit import resolve_labels
from bitmill.codegen.exception_table import move_call_sites
from bitmill.errors import unsupported
from bitmill.inline_asm.dialect import Dialect
from bitmill.support.bits import fits_signed


@final
class _Moves:
    """Where the assembler put each run of code."""

    def __init__(self, sketch: Sketch, starts: list[int]) -> None:
        self._before: list[int] = [sketch.runs[2 * run] for run in range(len(starts))]
        self._after = starts

    def apply(self, position: int) -> int:
        run = bisect_right(self._before, position) - 1
        return position - self._before[run] + self._after[run]


def stretch(
    function: CompiledFunction, sketch: Sketch, assembled: bytes, starts: list[int], dialect: Dialect
) -> None:
    """Complete a function, given the assembler's code for its sketch and the start of each run in that."""
    moves = _Moves(sketch, starts)
    sketched = function.code.data
    code = bytearray(assembled)
    for run, start in enumerate(starts):
        piece = sketched[sketch.runs[2 * run] : sketch.runs[2 * run + 1]]
        code[start : start + len(piece)] = piece
    for index in range(0, len(sketch.branches), 2):
        position = sketch.branches[index]
        while position < sketch.branches[index + 1]:
            position += _redirect(code, sketched, position, moves, dialect)
    function.code.data = bytes(code)
    _move_references(function, sketch, moves)
    if function.exception_table.data:
        move_call_sites(function.exception_table, moves.apply, len(code))


def _redirect(code: bytearray, sketched: bytes, position: i64, moves: _Moves, dialect: Dialect) -> i64:
    """Make one branch instruction reach its target again, and return its size."""
    field = dialect.branch_field(sketched, position)
    word: i64 = int.from_bytes(sketched[position : position + field.size], "little")
    sign: i64 = 1 << (field.bits - 1)
    mask = 2 * sign - 1
    target = position + field.origin + (((word >> field.shift & mask) ^ sign) - sign) * field.unit
    start: i64 = moves.apply(position)
    distance: i64 = moves.apply(target) - start - field.origin
    if distance % field.unit or not fits_signed(distance // field.unit, field.bits):
        raise unsupported("inline assembly that is too large, or of too odd a size, for a branch round it")
    word = word & ~(mask << field.shift) | (distance // field.unit & mask) << field.shift
    code[start : start + field.size] = int(word).to_bytes(field.size, "little")
    return field.size


def _move_references(function: CompiledFunction, sketch: Sketch, moves: _Moves) -> None:
    fields = function.code.relocations
    for first in range(0, len(fields), RELOCATION_FIELDS):
        fields[first] = moves.apply(fields[first])
    function.labels = {block: moves.apply(position) for block, position in function.labels.items()}
    resolve_labels(function)
    fields = function.constants.relocations
    entry: i64 = 0
    for first in range(0, len(fields), RELOCATION_FIELDS):
        if fields[first + 2] == OWN_CODE:
            target = sketch.table_targets[entry]
            fields[first + 3] += moves.apply(target) - target
            entry += 1
