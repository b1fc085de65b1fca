"""Mark the accesses that go through x86's `fs` and `gs`, while their pointers still have the types that say so.

Runs on a function as it was read, in a module that has such types and for a target that has the segments. Each access
becomes volatile, so that it is neither merged nor folded, and expansions pass its flags on to the pieces.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import printable, unsupported
from bitmill.ir import attributes, properties, types
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.properties import has
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import is_power_of_two, repeated
from bitmill.legalise.shapes import WORD_BYTES
from bitmill.support.tables import NONE

SEGMENTS: Final[i64] = op.IN_FS | op.IN_GS

_BULK: Final = (b"llvm.memcpy.", b"llvm.memmove.", b"llvm.memset.")
_ONLY_POINTING: Final = (
    b"llvm.ptrmask.",
    b"llvm.objectsize.",
    b"llvm.prefetch",
    b"llvm.is.constant.",
    b"llvm.launder.",
    b"llvm.strip.",
    b"llvm.invariant.",
)
_MOST_BULK_BYTES: Final = 1024


def flags_for(pointer: Type) -> i64:
    """Return the flags of an access through a pointer of a type."""
    if pointer.scalar is types.FS_POINTER:
        return op.IN_FS | op.VOLATILE
    return op.IN_GS | op.VOLATILE if pointer.scalar is types.GS_POINTER else 0


def mark_accesses(module: Module, function: Function) -> None:
    """Mark a function's accesses, and refuse what would read through a segment in any other way."""
    for block in function.graph.order:
        for value in function.instructions(block):
            if has(value.op, properties.ACCESS):
                _mark(function, value)
            elif value.op == op.VA_ARG and flags_for(function.values[value.a].type):
                raise unsupported("a va_list in the segment fs or gs")
            elif value.op in (op.CALL, op.INVOKE, op.UNSUPPORTED):
                _check_call(module, function, value)


def _mark(function: Function, access: Value) -> None:
    flags = flags_for(function.values[access.a].type)
    access.flags |= flags
    type = access.type if access.b == NONE else function.values[access.b].type
    is_single = is_power_of_two(type.size) and type.size <= min(access.imm, WORD_BYTES)
    if flags and access.flags & op.ATOMIC and not is_single:
        raise unsupported("a large or misaligned atomic access through the segment fs or gs")


def _check_call(module: Module, function: Function, call: Value) -> None:
    callee = function.values[call.a]
    name = module.globals[callee.aux].name if callee.op == op.SYMBOL else b""
    pointers = [n for n in range(len(call.args)) if flags_for(function.values[call.args[n]].type)]
    if not pointers:
        return
    if name.startswith(_BULK) and len(call.args) > 2:
        size = function.values[call.args[2]]
        if size.op != op.INTEGER or not 0 <= size.imm <= _MOST_BULK_BYTES:
            raise unsupported(f"a copy through the segment fs or gs that may exceed {_MOST_BULK_BYTES} bytes")
        call.flags |= SEGMENTS
    elif name.startswith(b"llvm.") and not name.startswith(_ONLY_POINTING):
        raise unsupported(f"intrinsic {printable(name)} through the segment fs or gs")
    for position in pointers:
        given = call.attributes.param(position)
        is_memory_operand = callee.op == op.INLINE_ASSEMBLY and given.type is not types.VOID
        if given.flags & (attributes.BY_VALUE | attributes.STRUCT_RETURN) or is_memory_operand:
            raise unsupported("an argument or an assembly operand that lies in the segment fs or gs")


def copy_or_fill(edit: Editor, call: Value, fills: bool) -> None:
    """Expand a marked `memcpy`, `memmove` or `memset`. All is read before any is written."""
    assert call.subject is not None
    target, source, size = call.args[0], call.args[1], edit.value(call.args[2]).imm
    whole = size & -WORD_BYTES
    pieces = [(offset, types.I64) for offset in range(0, whole, WORD_BYTES)]
    pieces += [(offset, types.I8) for offset in range(whole, size)]
    if fills:
        word = edit.immediate(op.MUL, edit.resize(source, types.I64), repeated(1, types.I8.bits, WORD_BYTES))
        values = [edit.resize(word, type) for _, type in pieces]
    else:
        values = [
            edit.load(type, source, offset, flags_for(call.subject.members[2])) for offset, type in pieces
        ]
    for position in range(len(pieces)):
        edit.store(values[position], target, pieces[position][0], flags_for(call.subject.members[1]))
