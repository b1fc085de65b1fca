"""Keep a module's aggregates of plain numbers as the bytes that they will be in memory.

A C table of small structs has a constant for each row, which nothing but the table uses. So a row gets no object
of its own: a *run* stands for consecutive constants of one type, whose bytes lie in a pool. An initialiser is
taken as those bytes. For any other use, the aggregate is made again from them.
"""

from typing import Final, final

from librt.strings import BytesWriter, write_i64_le
from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.types import Type
from bitmill.reader import literals
from bitmill.support.tables import NONE

RUN: Final = -1  # the `op` of a run. Its `imm` is its first value number, and `aux` where its bytes start
MOST_DEPTH: Final = 4  # of a flat constant, which bounds the recursion that expands it
_MOST_BYTES_FOR_PART: Final = 64  # on average, so that the pool grows no faster than the input


@final
class FlatData:
    """The pool."""

    def __init__(self) -> None:
        self._pool: Final = BytesWriter()
        self._run = Constant(RUN, types.VOID, NONE)  # the latest
        self._next: i64 = NONE  # the value number that would continue it
        self._copy = b""  # of the pool

    def add(
        self, number: i64, type: Type, constants: vec[Constant], parts: vec[i64], start: i64, end: i64
    ) -> Constant | None:
        """Return the run that an aggregate joins, or nothing if it is not plain or not sound."""
        is_struct = type.kind == types.STRUCT_KIND
        count = i64(len(type.members)) if is_struct else type.count
        if not (is_struct or type.kind == types.ARRAY_KIND) or count != end - start:
            return None
        if not 0 < type.size <= _MOST_BYTES_FOR_PART * count or type.unsupported:
            return None
        pool, members = self._pool, type.members
        origin: i64 = len(pool)
        for index in range(count):
            part = constants[parts[start + index]]
            if is_struct:
                self._pad_to(origin + type.offsets[index])
            if part.type is not members[index if is_struct else i64(0)] or not self._write(
                part, parts[start + index]
            ):
                pool.truncate(origin)
                return None
        self._pad_to(origin + type.size)
        if number != self._next or type is not self._run.type:
            self._run = Constant(RUN, type, number)
            self._run.aux = origin
        self._next = number + 1
        return self._run

    def as_bits(self, run: Constant, number: i64) -> Constant:
        """Return a member of a run as BITS. Call this only once all constants have been added."""
        self._copy = self._copy or self._pool.getvalue()
        start = _start(run, number)
        return literals.bits(run.type, self._copy[start : start + run.type.size])

    def as_aggregate(self, run: Constant, number: i64) -> Constant:
        """Return a member of a run as LLVM writes it."""
        start = _start(run, number)
        data = BytesWriter()
        self._copy_to(data, start, run.type.size)
        return _expand(run.type, data.getvalue())

    def _write(self, part: Constant, number: i64) -> bool:
        pool, size = self._pool, part.type.size
        if part.op == op.INTEGER and part.type.bits == 8 * size:
            write_i64_le(pool, part.imm)
            pool.truncate(len(pool) - 8 + size)
        elif part.op == RUN:
            self._copy_to(pool, _start(part, number), size)
        elif part.op == op.BITS:
            pool.write(part.data)
        elif part.op == op.ZERO:
            self._pad_to(len(pool) + size)
        else:
            return False
        return True

    def _copy_to(self, out: BytesWriter, start: i64, size: i64) -> None:
        pool = self._pool
        for position in range(start, start + size):
            out.append(pool[position])

    def _pad_to(self, size: i64) -> None:
        while len(self._pool) < size:
            self._pool.append(0)


def _start(run: Constant, number: i64) -> i64:
    return run.aux + (number - run.imm) * run.type.size


def _expand(type: Type, data: bytes) -> Constant:
    if data.count(0) == len(data):
        return literals.null(type)
    if type.kind == types.POINTER_KIND or (type.kind == types.INTEGER_KIND and type.bits <= 64):
        return literals.integer(type, int.from_bytes(data, "little", signed=True))
    is_struct = type.kind == types.STRUCT_KIND
    if not is_struct and (type.kind != types.ARRAY_KIND or literals.is_plain(type.element)):
        return literals.bits(type, data)
    parts = vec[Constant]()
    for index in range(i64(len(type.members)) if is_struct else type.count):
        member = type.members[index if is_struct else i64(0)]
        offset = type.offsets[index] if is_struct else index * member.size
        parts = append(parts, _expand(member, data[offset : offset + member.size]))
    aggregate = Constant(op.AGGREGATE, type, 0)
    aggregate.parts = parts
    return aggregate
