"""Merge narrow loads and stores of neighbouring bytes, which the optimiser leaves to the back end.

    store (trunc (lshr x, 8)), p; store (trunc x), p + 1   ->   store (bswap (trunc x)), p
    or (shl (zext (load p)), 8), (zext (load p + 1))       ->   zext (bswap (load p))

Stores of constants merge too. Nothing is moved across an access that might touch the same memory. The walk
notes which blocks are worth a look, and only those come here.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.properties import has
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


_DROPPED: Final[list[_Access]] = []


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


def merge_accesses(edit: Editor, has_stores: bool, has_loads: bool) -> None:
    """Rebuild the block that has just been finished, from the first instruction in it that merges."""
    plans: dict[int, list[_Access]] = {}  # by the instruction to replace; empty to drop it
    if has_stores:
        _find_runs(edit, plans)
    if has_loads:
        _find_unions(edit, plans)
    if not plans:
        return
    rest: list[Value] = []
    missing, id = len(plans), edit.block.last
    while missing:
        rest.append(edit.value(id))
        missing -= int(id in plans)
        id = rest[-1].previous
    edit.take_back(edit.block, rest[-1])
    for value in reversed(rest):
        _rebuild(edit, value, plans.get(value.id))


def _find_runs(edit: Editor, plans: dict[int, list[_Access]]) -> None:
    run: list[_Access] = []
    id = edit.block.first
    while id != NONE:
        value = edit.value(id)
        id = value.next
        if has(value.op, properties.EFFECT):
            store = _as_store(edit, value)
            if run and (store is None or not _extends(run, store)):
                if len(run) > 1:
                    _plan_stores(edit, run, plans)
                run.clear()
            if store is not None:
                run.append(store)


def _find_unions(edit: Editor, plans: dict[int, list[_Access]]) -> None:
    """The last comes first, so that one which is only part of a larger one is left to die."""
    absorbed: list[Value] = []
    id = edit.block.last
    while id != NONE:
        union = edit.value(id)
        id = union.previous
        if union.op != op.OR:
            continue
        is_dead = union.uses == 1 and union in absorbed
        if is_dead:
            absorbed.remove(union)
        if is_dead or _plan_loads(edit, union, plans):
            for operand in (edit.value(union.a), edit.value(union.b)):
                if operand.op == op.OR and operand.uses == 1 and len(absorbed) < _LONGEST_RUN:
                    absorbed.append(operand)


def _as_store(edit: Editor, value: Value) -> _Access | None:
    if value.op != op.STORE or value.flags:
        return None
    stored = edit.value(value.b)
    if stored.type.kind > POINTER_KIND or stored.type is I1:
        return None
    store = _Access(edit, value.id, stored.type.size)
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
    direction: i64 = 1 if group[-1].shift > first.shift else -1
    for access in group:
        if access.source != first.source or (direction < 0 and access.size != 1):
            return 0
        if access.shift - first.shift != direction * I8.bits * (access.offset - first.offset):
            return 0
    return direction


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
    start: i64 = 0
    while start < len(ordered) - 1:
        end = _end_of_word(ordered, start)
        while end > start + 1 and not (_covered(group := ordered[start:end]) and _pays(edit, group)):
            end -= 1
        if end > start + 1:
            members = [store for store in run if store in group]
            for store in members:
                plans[store.id] = group if store is members[-1] else _DROPPED
        start = end


def _end_of_word(ordered: list[_Access], start: i64) -> i64:
    """Return the end of the accesses from one on that leave no gap, and together fit in a word."""
    end, size = start + 1, ordered[start].size
    while end < len(ordered) and ordered[end].offset == ordered[start].offset + size:
        size += ordered[end].size
        if size > shapes.WORD_BYTES:
            break
        end += 1
    return end


def _plan_loads(edit: Editor, union: Value, plans: dict[int, list[_Access]]) -> bool:
    """Plan one load for an OR of bytes that were all loaded since memory last changed, and tell if it is one."""
    loads: list[_Access] = []
    if not _gather(edit, union, union, 0, 2 * shapes.WORD_BYTES, loads):
        return False
    group = _by_offset(loads)
    size = _covered(group)
    if not size or I8.bits * size > union.type.bits or not _direction(group):
        return False
    plans[union.id] = group
    return True


def _gather(edit: Editor, union: Value, term: Value, shift: i64, depth: i64, loads: list[_Access]) -> bool:
    """List the loads that a term of a union is made of, or return False if it has anything else."""
    if depth == 0 or len(loads) == shapes.WORD_BYTES or not 0 <= shift < union.type.bits:
        return False
    if term.op == op.OR:
        is_sound = _gather(edit, union, edit.value(term.b), shift, depth - 1, loads)
        return is_sound and _gather(edit, union, edit.value(term.a), shift, depth - 1, loads)
    if term.op == op.SHL and edit.value(term.b).op == op.INTEGER:
        return _gather(edit, union, edit.value(term.a), shift + edit.value(term.b).imm, depth - 1, loads)
    if term.op != op.ZEXT:
        return False
    load = edit.value(term.a)
    if load.op != op.LOAD or load.flags or load.epoch != union.epoch or load.type is I1:
        return False
    access = _Access(edit, load.id, load.type.size)
    access.shift = shift
    loads.append(access)
    return access.base == loads[0].base


def _rebuild(edit: Editor, value: Value, group: list[_Access] | None) -> None:
    if group is None:
        edit.keep(value)
    if not group:
        return
    type = shapes.integer_type(I8.bits * _covered(group))
    shift = min(group[0].shift, group[-1].shift)
    reverses = group[0].shift > group[-1].shift
    edit.function.location = value.location
    if value.op == op.OR:
        loaded = edit.load(type, group[0].address)
        number = edit.resize(edit.unary(op.BYTE_SWAP, loaded) if reverses else loaded, value.type)
        last = edit.value(edit.immediate(op.SHL, number, shift) if shift else number)
        if last.id == edit.block.last:
            edit.take_back(edit.block, last)
        value.become(last)
        edit.keep(value)
    elif group[0].source == NONE:
        edit.store(edit.constant(type, _pattern(edit, group)), group[0].address)
    else:
        number = edit.resize(edit.immediate(op.LSHR, group[0].source, shift), type)
        edit.store(edit.unary(op.BYTE_SWAP, number) if reverses else number, group[0].address)
