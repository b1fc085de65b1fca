"""Finish a function with gaps: move its code, its branches' targets and its marks round the assembled text."""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import append, vec
from mypy_extensions import i64, u8

from bitmill.codegen.emit import compiled
from bitmill.codegen.emit.compiled import ADDEND_FIELD, KIND_FIELD, MARK_FIELDS, CompiledFunction, Fragment
from bitmill.codegen.emit.finish import resolve_labels
from bitmill.errors import unsupported
from bitmill.inline_asm.dialect import Dialect
from bitmill.support.bits import bit, fits_signed


@final
class _Runs:
    """The runs of code between a function's gaps, and where the assembler put them."""

    def __init__(self, code: Fragment, new_starts: vec[i64]) -> None:
        starts, ends, marks = vec[i64]([0]), vec[i64](), code.marks
        for first in range(i64(0), len(marks), MARK_FIELDS):
            if marks[first + KIND_FIELD] == compiled.GAP:
                starts, ends = (
                    append(starts, marks[first] + marks[first + ADDEND_FIELD]),
                    append(ends, marks[first]),
                )
        self._starts: Final = starts
        self._ends: Final = append(ends, len(code.data))
        self._new_starts: Final = new_starts

    def moved(self, offset: i64) -> i64:
        low, high = i64(0), i64(len(self._starts))
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if self._starts[middle] <= offset else (low, middle)
        return offset + self.distance(low)

    def distance(self, run: i64) -> i64:
        return self._new_starts[run] - self._starts[run]

    def moves(self) -> Fragment:
        """Return all of that, for debug information."""
        pairs = vec[i64]()
        for run in range(len(self._starts)):
            pairs = append(append(pairs, self._starts[run]), self._new_starts[run])
        return Fragment(compiled.DEBUG_MOVES, b"", 1, pairs)

    def merged(self, code: bytes, assembled: bytes) -> BytesWriter:
        """Return the assembler's code with each run in its place."""
        out = BytesWriter()
        for run in range(len(self._starts)):
            if not len(out) <= self._new_starts[run] <= len(assembled):
                raise unsupported("inline assembly that changes the order of the code round it")
            out.write(assembled[len(out) : self._new_starts[run]])
            out.write(code[self._starts[run] : self._ends[run]])
        out.write(assembled[len(out) :])
        return out


def fix_up(
    function: CompiledFunction, assembled: bytes, starts: vec[i64], unwind: bytes, dialect: Dialect
) -> None:
    """Complete a function, given what became of its placeholder: code, the start of each run, and unwind rules.

    Those rules replace the RULE marks, because the text may have added its own.
    """
    code, marks = function.code, function.code.marks
    runs = _Runs(code, starts)
    patched = runs.merged(code.data, assembled)
    run: i64 = 0
    for first in range(i64(0), len(marks), MARK_FIELDS):
        position, kind = marks[first], marks[first + KIND_FIELD]
        end = position + marks[first + ADDEND_FIELD] if kind == compiled.BRANCHES else position
        marks[first] = position + runs.distance(run)
        while position < end:
            position += _redirect(patched, code.data, position, runs, dialect)
        if kind == compiled.GAP:
            run += 1
    code.data = patched.getvalue()
    function.fragments[:] = [item for item in function.fragments if item.kind != compiled.ASSEMBLY]
    function.fragments.append(Fragment(compiled.UNWIND, unwind))
    function.fragments.append(runs.moves())
    resolve_labels(function)


def _redirect(code: BytesWriter, original: bytes, position: i64, runs: _Runs, dialect: Dialect) -> i64:
    """Make one branch instruction reach its target again, and return its size."""
    field = dialect.branch_field(original, position)
    word: i64 = 0
    for index in range(field.size):
        word |= i64(original[position + index]) << 8 * index
    sign = bit(field.bits - 1)
    mask = 2 * sign - 1
    target = position + field.origin + (((word >> field.shift & mask) ^ sign) - sign) * field.unit
    start = runs.moved(position)
    distance = runs.moved(target) - start - field.origin
    if distance % field.unit or not fits_signed(distance // field.unit, field.bits):
        raise unsupported("inline assembly that is too large, or of too odd a size, for a branch round it")
    word = word & ~(mask << field.shift) | (distance // field.unit & mask) << field.shift
    for index in range(field.size):
        code[start + index] = u8(word >> 8 * index & 0xFF)
    return field.size
