"""Finish a function with gaps: move its code, its branches' targets and its marks round the assembled text."""

from bisect import bisect_right
from typing import final

from mypy_extensions import i64

from bitmill.codegen.emit import compiled
from bitmill.codegen.emit.compiled import ADDEND_FIELD, KIND_FIELD, MARK_FIELDS, CompiledFunction, Fragment
from bitmill.codegen.emit.finish import resolve_labels
from bitmill.errors import unsupported
from bitmill.inline_asm.dialect import Dialect
from bitmill.support.bits import fits_signed
from bitmill.support.tables import table_of


@final
class _Runs:
    """The runs of code between a function's gaps, and where the assembler put them."""

    def __init__(self, code: Fragment, new_starts: list[int]) -> None:
        marks = code.marks
        gaps = _marks_of_kind(code, compiled.GAP)
        self._starts: list[int] = [0] + [marks[gap] + marks[gap + ADDEND_FIELD] for gap in gaps]
        self._ends: list[int] = [marks[gap] for gap in gaps] + [len(code.data)]
        self._first_marks: list[int] = [0] + [gap + MARK_FIELDS for gap in gaps] + [len(marks)]
        self._new_starts = new_starts

    def moved(self, offset: int) -> int:
        run = bisect_right(self._starts, offset) - 1
        return offset - self._starts[run] + self._new_starts[run]

    def moves(self) -> Fragment:
        """Return all of that, for debug information."""
        pairs = [i64(start) for pair in zip(self._starts, self._new_starts, strict=True) for start in pair]
        return Fragment(compiled.DEBUG_MOVES, b"", 1, table_of(pairs))

    def move(self, code: Fragment, assembled: bytearray) -> None:
        """Copy each run into the assembler's code, and move its marks there."""
        for run, start in enumerate(self._new_starts):
            piece = code.data[self._starts[run] : self._ends[run]]
            assembled[start : start + len(piece)] = piece
            first, end = self._first_marks[run], self._first_marks[run + 1]
            compiled.move_marks(code.marks, first, end, start - self._starts[run])


def fix_up(
    function: CompiledFunction, assembled: bytes, starts: list[int], unwind: bytes, dialect: Dialect
) -> None:
    """Complete a function, given what became of its placeholder: code, the start of each run, and unwind rules.

    Those rules replace the RULE marks, because the text may have added its own.
    """
    code = function.code
    runs, patched = _Runs(code, starts), bytearray(assembled)
    branches = [
        (code.marks[first], code.marks[first] + code.marks[first + ADDEND_FIELD])
        for first in _marks_of_kind(code, compiled.BRANCHES)
    ]
    runs.move(code, patched)
    for position, end in branches:
        while position < end:
            position += _redirect(patched, code.data, position, runs, dialect)
    code.data = bytes(patched)
    function.fragments[:] = [item for item in function.fragments if item.kind != compiled.ASSEMBLY]
    function.fragments.append(Fragment(compiled.UNWIND, unwind))
    function.fragments.append(runs.moves())
    resolve_labels(function)


def _marks_of_kind(code: Fragment, kind: i64) -> list[int]:
    marks = code.marks
    return [first for first in range(0, len(marks), MARK_FIELDS) if marks[first + KIND_FIELD] == kind]


def _redirect(code: bytearray, original: bytes, position: i64, runs: _Runs, dialect: Dialect) -> i64:
    """Make one branch instruction reach its target again, and return its size."""
    field = dialect.branch_field(original, position)
    word: i64 = int.from_bytes(original[position : position + field.size], "little")
    sign: i64 = 1 << (field.bits - 1)
    mask = 2 * sign - 1
    target = position + field.origin + (((word >> field.shift & mask) ^ sign) - sign) * field.unit
    start: i64 = runs.moved(position)
    distance: i64 = runs.moved(target) - start - field.origin
    if distance % field.unit or not fits_signed(distance // field.unit, field.bits):
        raise unsupported("inline assembly that is too large, or of too odd a size, for a branch round it")
    word = word & ~(mask << field.shift) | (distance // field.unit & mask) << field.shift
    code[start : start + field.size] = int(word).to_bytes(field.size, "little")
    return field.size
