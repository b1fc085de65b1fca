"""Replace small structs and arrays on the stack by scalars, which mem2reg then promotes.

Runs on a function as it was read. An object qualifies if its address goes only into loads, stores, copies and fills
at constant offsets. It is cut wherever one of those starts or ends.

    %t = alloca {ptr, i64}                     %p = alloca ptr;  %n = alloca i64
    memcpy %t, %from, 16             =>        store (load %from), %p;  store (load %from + 8), %n
    load %t + 8                                load %n

An optimiser leaves few such objects, but Zig and unoptimised Rust pass every struct through several. Each copy would
also stall, since a wide load cannot take its bytes from narrower stores that are still pending.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.types import PTR, VOID, Type
from bitmill.ir.values import Value
from bitmill.legalise.shapes import is_aggregate, stored_bytes
from bitmill.support.bits import count
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled
from bitmill.transform.slices import (
    LARGEST_OBJECT,
    SliceEditor,
    StackObject,
    is_scalar,
    member_count,
    member_of,
)

_OFFSETS: Final = 64  # a *place* is an object's number times this, plus an offset
_MOST_CUTS: Final = 12
_DEEPEST: Final = 3  # of the aggregates within one that is loaded or stored whole
_MOST_MEMBERS: Final = 8

# What a call does.
_OTHER: Final = 0
_MARKS: Final = 1
_COPIES: Final = 2
_FILLS: Final = 3


@final
class ScalarReplacer:
    """Rewrites the functions of one module."""

    def __init__(self, module: Module) -> None:
        self.slices: Stack | None = None  # a log for debug information: an ALLOCA, a slice's, and its offset
        self._module: Final = module
        self._edit: Final = SliceEditor()
        self._objects = vec[StackObject]()
        self._count: i64 = 0
        self._remaining: i64 = 0  # the objects that have not escaped
        self._places = NO_IDS  # by id: where a pointer points
        self._users: Final = Stack()  # the instructions that have such a pointer
        self._phis: Final = Stack()
        self._pieces: Final = Stack()

    def run(self, function: Function) -> None:
        """Rewrite a function in place."""
        self._find_objects(function)
        if self._count == 0:
            return
        self._edit.function = function
        self._find_users(function)
        if self._remaining and self._make_slots():
            for index in range(self._users.size):
                self._rewrite(function, function.values[self._users[index]])
            for number in range(self._count):
                if not self._objects[number].escapes:
                    function.unlink(function.values[self._objects[number].alloca])
            function.location = NONE

    def _find_objects(self, function: Function) -> None:
        self._count = 0
        id = function.graph.entry.first
        while id != NONE:
            value = function.values[id]
            type = value.subject if value.op == op.ALLOCA else None
            is_small = type is not None and is_aggregate(type) and 0 < type.size <= LARGEST_OBJECT
            if type is not None and is_small and function.is_integer(value.a, 1):
                self._add_object(function, id, type.size)
            id = value.next
        self._remaining = self._count

    def _add_object(self, function: Function, alloca: i64, size: i64) -> None:
        number = self._count
        if number == 0:
            self._places = refilled(self._places, NONE, function.count)
        if number == len(self._objects):
            self._objects = append(self._objects, StackObject())
        self._count = number + 1
        self._objects[number].reset(alloca, size)
        self._objects[number].types[0] = VOID
        self._places[alloca] = number * _OFFSETS

    # Finding how objects are used

    def _find_users(self, function: Function) -> None:
        values, places = function.values, self._places
        self._users.clear()
        self._phis.clear()
        for block in function.graph.order:
            id = block.first
            while id != NONE:
                value = values[id]
                id = value.next
                if value.a != NONE and places[value.a] != NONE:
                    self._note_pointer(function, value, places[value.a])
                if value.b != NONE:
                    self._escape(places[value.b])
                    if value.c != NONE:
                        self._escape(places[value.c])
                elif value.op == op.PHI:
                    self._phis.push(value.id)  # its inputs may come later
                elif len(value.args):
                    self._note_arguments(function, value)
            if self._remaining == 0:
                return
        for index in range(self._phis.size):
            for input in values[self._phis[index]].args:
                self._escape(places[input] if input != NONE else i64(NONE))

    def _escape(self, place: i64) -> None:
        if place != NONE and not self._objects[place // _OFFSETS].escapes:
            self._objects[place // _OFFSETS].escapes = True
            self._remaining -= 1

    def _note_pointer(self, function: Function, user: Value, place: i64) -> None:
        whole, offset = self._objects[place // _OFFSETS], place % _OFFSETS
        if whole.escapes:
            return
        self._users.push(user.id)
        if user.op == op.LOAD or user.op == op.STORE:
            type = user.type if user.op == op.LOAD else function.values[user.b].type
            whole.is_used_in_part |= type is not function.values[whole.alloca].subject
            if user.flags or not _note_access(whole, offset, type, _DEEPEST):
                self._escape(place)
        elif user.op == op.ADDRESS and user.b == NONE and 0 <= offset + user.imm < whole.size:
            whole.is_used_in_part = True
            self._places[user.id] = place + user.imm
        elif user.op == op.BITCAST and user.type is PTR:
            whole.is_used_in_part = True
            self._places[user.id] = place
        else:
            self._escape(place)

    def _note_arguments(self, function: Function, user: Value) -> None:
        kind: i64 = NONE
        for position in range(len(user.args)):
            place = self._places[user.args[position]]
            if place == NONE or self._objects[place // _OFFSETS].escapes:
                continue
            if kind == NONE:
                kind = self._kind_of(function, user)
                self._users.push(user.id)
            if kind == _MARKS:
                continue
            whole, offset = self._objects[place // _OFFSETS], place % _OFFSETS
            size = function.values[user.args[2]].imm if kind != _OTHER else i64(0)
            if 0 < size <= whole.size - offset:
                whole.is_used_in_part = True
                whole.cut(offset)
                whole.cut(offset + size)
            else:
                self._escape(place)

    def _kind_of(self, function: Function, call: Value) -> i64:
        values, args = function.values, call.args
        if function.is_lifetime_marker(self._module, call):
            return _MARKS
        if call.op != op.CALL or call.type is not VOID or len(args) != 4 or values[call.a].op != op.SYMBOL:
            return _OTHER
        if (
            values[args[0]].type is not PTR
            or values[args[2]].op != op.INTEGER
            or not function.is_integer(args[3], 0)
        ):
            return _OTHER
        name, source = self._module.globals[values[call.a].aux].name, values[args[1]]
        if name.startswith((b"llvm.memcpy.p", b"llvm.memmove.p")):
            return _COPIES if source.type is PTR else _OTHER
        is_constant = source.op == op.INTEGER or source.op == op.UNDEFINED
        return _FILLS if is_constant and name.startswith(b"llvm.memset.p") else _OTHER

    # Rewriting

    def _make_slots(self) -> bool:
        """Cut the objects that are worth it, and tell whether there are any."""
        for number in range(self._count):
            whole = self._objects[number]
            if not whole.is_used_in_part or count(whole.cuts) > _MOST_CUTS:
                self._escape(number * _OFFSETS)
            if whole.escapes:
                continue
            self._edit.make_slots(whole)
            start: i64 = 0
            while (slices := self.slices) is not None and start < whole.size:
                slices.push(whole.alloca)
                slices.push_pair(whole.slots[start], start)
                start = whole.end_of(start)
        return self._remaining > 0

    def _object_at(self, pointer: i64) -> StackObject | None:
        place = self._places[pointer]
        return (
            None
            if place == NONE or self._objects[place // _OFFSETS].escapes
            else self._objects[place // _OFFSETS]
        )

    def _rewrite(self, function: Function, user: Value) -> None:
        edit = self._edit
        edit.turn_to(user)
        if user.op == op.CALL:
            self._rewrite_call(function, user)
        elif user.a != NONE and (whole := self._object_at(user.a)) is not None:
            offset = self._places[user.a] % _OFFSETS
            if user.op == op.LOAD:
                user.op, user.a, user.imm = op.BITCAST, edit.read(whole, offset, user.type), 0
                return
            if user.op == op.STORE:
                edit.write(whole, offset, user.b)
            function.unlink(user)

    def _rewrite_call(self, function: Function, call: Value) -> None:
        kind, args = self._kind_of(function, call), call.args
        if kind == _OTHER:
            return
        target = self._object_at(args[len(args) - 1 if kind == _MARKS else 0])
        source = self._object_at(args[1]) if kind == _COPIES else None
        if kind == _COPIES and (target is not None or source is not None):
            self._copy(call, target, source, function.values[args[2]].imm)
        elif target is None:
            return
        elif kind == _FILLS and function.values[args[1]].op == op.INTEGER:
            start = self._places[args[0]] % _OFFSETS
            self._edit.fill(target, start, start + function.values[args[2]].imm, function.values[args[1]].imm)
        function.unlink(call)

    def _copy(self, call: Value, target: StackObject | None, source: StackObject | None, size: i64) -> None:
        """Copy by the slices of the target if it has any. All is read first, in case the two overlap."""
        edit, pieces = self._edit, self._pieces
        written, read = self._places[call.args[0]] % _OFFSETS, self._places[call.args[1]] % _OFFSETS
        guide, first = (target, written) if target is not None else (source, read)
        assert guide is not None
        pieces.clear()
        done: i64 = 0
        while done < size:
            type = guide.types[first + done]
            piece = (
                edit.load(type, call.args[1], done)
                if source is None
                else edit.read(source, read + done, type)
            )
            pieces.push_pair(piece, done)
            done += stored_bytes(type)
        for index in range(0, pieces.size, 2):
            if target is None:
                edit.store(pieces[index], call.args[0], pieces[index + 1])
            else:
                edit.write(target, written + pieces[index + 1], pieces[index])


def _note_access(whole: StackObject, offset: i64, type: Type, depth: i64) -> bool:
    """Cut an object round each scalar of a load or a store, if that can be done."""
    if is_scalar(type):
        if offset + stored_bytes(type) > whole.size:
            return False
        whole.cut(offset)
        whole.cut(offset + stored_bytes(type))
        whole.types[offset] = type
        return True
    if not is_aggregate(type) or depth == 0 or member_count(type) > _MOST_MEMBERS or type.size > whole.size:
        return False
    for index in range(member_count(type)):
        member, distance = member_of(type, index)
        if not _note_access(whole, offset + distance, member, depth - 1):
            return False
    return True
