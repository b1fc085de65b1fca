"""Merge narrow loads and stores of neighbouring bytes, which the optimiser leaves to the back end.

    store (trunc (lshr x, 8)), p; store (trunc x), p + 1   ->   store (bswap (trunc x)), p
    or (shl (zext (load p)), 8), (zext (load p + 1))       ->   zext (bswap (load p))

Stores of constants merge too. Nothing is moved across an access that might touch the same memory. The walk
notes which blocks are worth a look, and only those come here.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.ir import opcodes as op
from bitmill.ir.types import I1, I8, I32, POINTER_KIND
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import as_signed, as_unsigned
from bitmill.support.tables import NONE

_LONGEST_RUN: Final = 32  # stores
_NEAR: Final = 1 << 30


@final
@mypyc_attr(acyclic=True)
class _Access:
    """A load or a store at `base + offset`, of the bits of `source` from `shift` up."""

    def __init__(self, edit: Editor, id: i64, size: i64) -> None:
        self.id = id
        self.size = size
        self.address = self.base = edit.value(id).a
        self.offset: i64 = 0
        self.source: i64 = NONE
        self.shift: i64 = 0
        address = edit.value(self.address)
        if address.op == op.ADDRESS and address.b == NONE and -_NEAR < address.imm < _NEAR:
            self.base = address.a
            self.offset = address.imm


def may_merge_stores(edit: Editor, first: Value, second: Value) -> bool:
    """Whether two stores look like neighbours of a kind that merges."""
    one = edit.value(first.b)
    other = edit.value(second.b)
    if one.op != other.op or (one.op != op.INTEGER and one.op != op.TRUNC):
        return False
    if one.type.size + other.type.size > shapes.WORD_BYTES:
        return False
    left = edit.value(first.a)
    right = edit.value(second.a)
    return (left.a if left.op == op.ADDRESS else first.a) == (right.a if right.op == op.ADDRESS else second.a)


def may_merge_loads(edit: Editor, union: Value) -> bool:
    """Whether an OR has an operand that is a shifted load."""
    return _is_shifted_load(edit, edit.value(union.a)) or _is_shifted_load(edit, edit.value(union.b))


def _is_shifted_load(edit: Editor, value: Value) -> bool:
    if value.op != op.SHL:
        return False
    extension = edit.value(value.a)
    return extension.op == op.ZEXT and edit.value(extension.a).op == op.LOAD


def merge_accesses(edit: Editor) -> None:
    """Rebuild the block that has just been closed, if anything in it merges."""
    plans: dict[int, list[_Access]] = {}  # by the instruction to replace; empty to drop it
    run: list[_Access] = []
    settled: i64 = 0
    instructions = edit.function.blocks[edit.block].instructions
    for position in range(len(instructions)):
        id = instructions[position]
        value = edit.value(id)
        if value.op == op.OR:
            _plan_loads(edit, id, settled, position, plans)
        elif value.op > op.LAST_PURE:
            store = _as_store(edit, id, value)
            if run and (store is None or not _extends(run, store)):
                _plan_stores(edit, run, plans)
                run = []
            if store is not None:
                run.append(store)
            if value.op != op.LOAD or value.flags:
                settled = position + 1
    if plans:
        edit.reopen_block()
        for id in instructions:
            _rebuild(edit, id, plans.get(id))
        edit.close_block()


def _as_store(edit: Editor, id: i64, value: Value) -> _Access | None:
    if value.op != op.STORE or value.flags:
        return None
    stored = edit.value(value.b)
    if stored.type.kind > POINTER_KIND or stored.type is I1:
        return None
    store = _Access(edit, id, stored.type.size)
    if stored.op != op.INTEGER:
        store.source = stored.a if stored.op == op.TRUNC else value.b
        shift = edit.value(store.source)
        if shift.op == op.LSHR or shift.op == op.ASHR:
            amount = edit.value(shift.b)
            if amount.op == op.INTEGER and amount.imm + stored.type.bits <= shift.type.bits:
                store.source = shift.a
                store.shift = amount.imm
    return store


def _extends(run: list[_Access], store: _Access) -> bool:
    if store.base != run[0].base or len(run) == _LONGEST_RUN:
        return False
    for other in run:
        if store.offset < other.offset + other.size and other.offset < store.offset + store.size:
            return False
    return True


def _by_offset(accesses: list[_Access]) -> list[_Access]:
    ordered: list[_Access] = []
    for access in accesses:
        position = len(ordered)
        while position and ordered[position - 1].offset > access.offset:
            position -= 1
        ordered.insert(position, access)
    return ordered


def _covered(group: list[_Access]) -> i64:
    """Return how many bytes some accesses cover, if there is no gap and one access could; else 0."""
    size: i64 = 0
    for access in group:
        if access.offset != group[0].offset + size:
            return 0
        size += access.size
    return size if len(group) > 1 and size <= shapes.WORD_BYTES and size & (size - 1) == 0 else i64(0)


def _direction(group: list[_Access]) -> i64:
    """Return 1 if the pieces of a number lie lowest first, -1 if they are bytes that lie highest first, or 0."""
    first = group[0]
    for direction in (1, -1):
        if all(
            access.source == first.source
            and access.shift - first.shift == direction * I8.bits * (access.offset - first.offset)
            and (direction == 1 or access.size == 1)
            for access in group
        ):
            return direction
    return 0


def _pattern(edit: Editor, group: list[_Access]) -> int:
    pattern = 0
    for store in group[::-1]:
        bits: int = I8.bits * store.size
        pattern = pattern << bits | as_unsigned(edit.value(edit.value(store.id).b).imm, bits)
    return pattern


def _pays(edit: Editor, group: list[_Access]) -> bool:
    if any(store.source != NONE for store in group):
        return _direction(group) != 0
    word = as_signed(_pattern(edit, group), shapes.WORD_BITS)
    return len(group) > 2 or _covered(group) < shapes.WORD_BYTES or word == as_signed(word, I32.bits)


def _plan_stores(edit: Editor, run: list[_Access], plans: dict[int, list[_Access]]) -> None:
    ordered = _by_offset(run)
    start = 0
    while start < len(ordered) - 1:
        end = min(len(ordered), start + shapes.WORD_BYTES)
        while end > start + 1 and not (_covered(ordered[start:end]) and _pays(edit, ordered[start:end])):
            end -= 1
        group = ordered[start:end]
        if len(group) > 1:
            members = [store.id for store in run if store in group]
            for id in members:
                plans[id] = group if id == members[-1] else []
        start = end


def _plan_loads(
    edit: Editor, union: i64, settled: i64, position: i64, plans: dict[int, list[_Access]]
) -> None:
    """Plan one load for an OR of bytes that were all loaded since `settled`, when memory last changed."""
    loads: list[_Access] = []
    pending: list[tuple[i64, i64]] = [(union, 0)]
    for _ in range(4 * shapes.WORD_BYTES):
        id, shift = pending.pop()
        value = edit.value(id)
        if value.op == op.OR:
            pending += [(value.a, shift), (value.b, shift)]
        elif value.op == op.SHL and edit.value(value.b).op == op.INTEGER:
            pending.append((value.a, shift + edit.value(value.b).imm))
        elif value.op == op.ZEXT and edit.value(value.a).op == op.LOAD and edit.type(value.a) is not I1:
            loads.append(_Access(edit, value.a, edit.type(value.a).size))
            loads[-1].shift = shift
        else:
            return
        if not pending:
            break
    group = _by_offset(loads)
    size = _covered(group)
    if pending or not size or not _direction(group) or any(load.base != group[0].base for load in group):
        return
    recent = edit.function.blocks[edit.block].instructions[
        max(settled, position - 2 * _LONGEST_RUN) : position
    ]
    bits = edit.type(union).bits
    if I8.bits * size <= bits and all(load.id in recent and load.shift < bits for load in group):
        plans[union] = group


def _rebuild(edit: Editor, id: i64, group: list[_Access] | None) -> None:
    if group is None:
        edit.keep(id)
    if not group:
        return
    type = shapes.integer_type(I8.bits * _covered(group))
    shift = min(group[0].shift, group[-1].shift)
    reverses = group[0].shift > group[-1].shift
    if edit.value(id).op == op.OR:
        loaded = edit.load(type, group[0].address)
        number = edit.resize(edit.unary(op.BYTE_SWAP, loaded) if reverses else loaded, edit.type(id))
        edit.rename_last(edit.immediate(op.SHL, number, shift), id)
    elif group[0].source == NONE:
        edit.store(edit.constant(type, _pattern(edit, group)), group[0].address)
    else:
        number = edit.resize(edit.immediate(op.LSHR, group[0].source, shift), type)
        edit.store(edit.unary(op.BYTE_SWAP, number) if reverses else number, group[0].address)
