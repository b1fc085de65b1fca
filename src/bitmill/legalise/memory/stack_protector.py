"""Decide, as LLVM does, whether a function has a canary, and which of its variables lie nearest to it.

    ssp        a variable-length allocation, or a character array of `stack-protector-buffer-size` bytes or more
    sspstrong  also any other array, or any variable whose address escapes or may go out of bounds
    sspreq     always

Selection checks the canary before each return and tail call. A call that can only unwind leaves the frame too, so
it is put after a JUMP that asks for the check.
"""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir import attributes, properties, types
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.properties import has
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import control
from bitmill.legalise.editor import Editor
from bitmill.legalise.shapes import stored_bytes
from bitmill.support.tables import NONE

# A variable's rank. The higher lies nearer to the canary, so that an overrun of it cannot reach the lower.
_UNPROTECTED: Final = 0
_ADDRESS_TAKEN: Final = 1
_SMALL_ARRAY: Final = 2
_LARGE_ARRAY: Final = 3

_STRONG: Final = attributes.STACK_PROTECT_STRONG | attributes.STACK_PROTECT_REQUIRED
_DEFAULT_BUFFER_SIZE: Final = 8
_MOST_TYPES_SEARCHED: Final = 256  # past this a variable is taken to hold a large array


def plan(module: Module, function: Function) -> None:
    """Set `guard_ranks` in a function whose variables have not been promoted yet."""
    given = function.attributes.function
    if not given.flags & (attributes.STACK_PROTECT | _STRONG) or given.flags & attributes.NAKED:
        return
    strong = given.flags & _STRONG != 0
    stated = given.strings.get(b"stack-protector-buffer-size", b"")
    large: i64 = int(stated) if stated.isdigit() and len(stated) <= 10 else _DEFAULT_BUFFER_SIZE
    ranks: dict[int, int] = {}
    # Into unranked variables: the ALLOCA, and the bytes from there on.
    pointers: dict[int, tuple[i64, i64]] = {}
    phis: list[Value] = []
    for block in function.graph.order:
        for value in function.instructions(block):
            id = value.id
            if value.op == op.ALLOCA:
                assert value.subject is not None
                if rank := _array_rank(function.values[value.a], value.subject, large, strong):
                    ranks[id] = rank
                elif strong:
                    pointers[id] = (id, value.subject.size)
            elif value.op == op.PHI:
                phis.append(value)
            elif pointers and not function.is_lifetime_marker(module, value):
                followed = value.a in pointers and _stays_in_bounds(function, value, pointers)
                for operand in (i64(NONE) if followed else value.a, value.b, value.c):
                    _take_address(operand, pointers, ranks)
                for operand in value.args:
                    _take_address(operand, pointers, ranks)
    for phi in phis:
        for operand in phi.args:
            _take_address(operand, pointers, ranks)
    if ranks or given.flags & attributes.STACK_PROTECT_REQUIRED:
        function.guard_ranks = ranks


def _array_rank(count: Value, type: Type, large: i64, strong: bool) -> int:
    small = _SMALL_ARRAY if strong else _UNPROTECTED
    if count.op != op.INTEGER or count.imm != 1:
        return small if count.op == op.INTEGER and 0 <= count.imm < large else _LARGE_ARRAY
    rank = _UNPROTECTED
    pending = [type]
    searched: i64 = 0
    while pending:
        member = pending.pop()
        if member.kind == types.STRUCT_KIND:
            searched += len(member.members)
            if searched > _MOST_TYPES_SEARCHED:
                return _LARGE_ARRAY
            pending += member.members
        elif member.kind == types.ARRAY_KIND and (strong or member.element is types.I8):
            if member.size >= large:
                return _LARGE_ARRAY
            rank = small
    return rank


def _take_address(id: i64, pointers: dict[int, tuple[i64, i64]], ranks: dict[int, int]) -> None:
    if id in pointers:
        ranks[pointers[id][0]] = _ADDRESS_TAKEN


def _stays_in_bounds(function: Function, value: Value, pointers: dict[int, tuple[i64, i64]]) -> bool:
    """Whether an instruction uses the pointer `a` safely. One that derives another pointer enters it."""
    variable, room = pointers[value.a]
    if has(value.op, properties.ACCESS):
        type = value.type if value.op == op.LOAD else function.values[value.b].type
        return (stored_bytes(type) or type.size) <= room
    if value.op == op.GEP:
        offset = _constant_offset(function, value.subject, value.args)
    elif value.op == op.BITCAST or (value.op == op.ADDRESS and value.b == NONE):
        offset = value.imm
    else:
        return False
    if not 0 <= offset < room:
        return False
    pointers[value.id] = (variable, room - offset)
    return True


def _constant_offset(function: Function, type: Type | None, indices: vec[i64]) -> int:
    """Return what some indices add to an address, or NONE if one is not a constant."""
    offset = 0
    for position in range(len(indices)):
        index = function.values[indices[position]]
        if index.op != op.INTEGER or type is None:
            return NONE
        if position and type.kind == types.STRUCT_KIND:
            offset += int(type.offsets[index.imm])
            type = type.members[index.imm]
        else:
            type = type.element if position else type
            offset += int(index.imm) * int(type.size)
    return offset


def check_before(edit: Editor, call: Value) -> None:
    """Have the canary checked here, if the function has one and the call that comes next can only unwind."""
    if edit.function.guard_ranks is not None:
        flags = edit.function.call_flags(edit.module, call)
        if flags & (attributes.NO_RETURN | attributes.NO_UNWIND) == attributes.NO_RETURN:
            edit.function.terminator(control.fall_through(edit).source).imm = 1
